package qualify

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/reference/controls.md again")

// controlIDs are cited in companies' own documents, so none may go or change.
const controlIDs = `P11-10a P11-10b P11-10c P11-10d P11-10e P11-10f P11-10g P11-10h P11-10i P11-10j P11-10k P11-30 P11-50 P11-70
	P11-100a P11-100bc P11-200a1 P11-200a23 P11-300ab P11-300ce P11-300d
	A11-1 A11-3 A11-4 A11-5 A11-6 A11-7 A11-8 A11-9 A11-10 A11-11 A11-12 A11-13 A11-14 A11-15 A11-16
	A11D-11a A11D-11b A11D-12a A11D-12b A11D-13 A22D-1 A22D-3 A22D-10
	DI-ALCOA PICS-9.5 PICS-9.6 PICS-9.8 MHRA-6.13 MHRA-6.15 FDA-CSA FDA-WL GAMP-5
	SIG-1 SIG-2 SIG-3 SIG-4 SIG-5 SIG-6 SIG-7`

func TestTheMatrixIsWholeAndClaimsNoMoreThanItShows(t *testing.T) {
	cited := map[string]bool{}
	for _, c := range Cases() {
		cited[c.ID] = false
	}
	var ids []string
	for _, c := range Controls() {
		ids = append(ids, c.ID)
		tested, lacking := len(c.Cases) > 0, c.Missing != ""
		sound := map[Support]bool{
			Covered: tested && !lacking, Partly: lacking, Untested: !tested && !lacking && c.Note != "", Unsupported: !tested && lacking,
		}
		if !sound[c.Support] || c.Need == "" || c.Clause == "" || c.Draft != strings.Contains(c.ID, "D-") {
			t.Errorf("the row contradicts itself: %+v", c)
		}
		for _, id := range c.Cases {
			if _, exists := cited[id]; !exists {
				t.Errorf("%s cites %s, which is no case", c.ID, id)
			}
			cited[id] = true
		}
	}
	if !slices.Equal(ids, strings.Fields(controlIDs)) {
		t.Errorf("the ids are %v", ids)
	}
	for id, is := range cited {
		if !is {
			t.Errorf("no control cites the case %s", id)
		}
	}
}

// manualItem is a control as the manual lists it. The test record also has every note.
func manualItem(c Control) string {
	if c.Draft {
		c.Clause += " (draft)"
	}
	support := strings.ToUpper(string(c.Support[:1])) + string(c.Support[1:])
	item := fmt.Sprintf("- **%s**, %s. %s **%s**", c.ID, c.Clause, c.Need, support)
	if len(c.Cases) > 0 {
		item += " by `" + strings.Join(c.Cases, "`, `") + "`"
	}
	switch {
	case c.Missing != "":
		return item + ". Missing: " + c.Missing
	case len(c.Cases) == 0:
		return item + ". " + c.Note
	}
	return item + "."
}

func TestTheManualHasTheMatrixAndEveryCase(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Controls\n\nThis page lists what each clause asks of software, and the [cases](qualify.md#cases) " +
		"that show Holdpoint's support. " +
		"**Read the full matrix before you rely on a row.** It is in the record that `holdpoint qualify --format html` writes, " +
		"and adds notes on the limits of that support.\n\n")
	page.WriteString(strings.Join(legend, "\n\n") + "\n\n")
	for _, c := range Controls() {
		page.WriteString(manualItem(c) + "\n")
	}
	page.WriteString("\n<!-- A test writes this page from internal/app/qualify/controls.yaml. -->\n")
	if *update {
		check(os.WriteFile("../../../docs/reference/controls.md", []byte(page.String()), 0o644))
	}
	if string(must(os.ReadFile("../../../docs/reference/controls.md"))) != page.String() {
		t.Error("docs/reference/controls.md differs from the matrix; run this test with -update")
	}
	manual := string(must(os.ReadFile("../../../docs/reference/qualify.md")))
	for _, c := range Cases() {
		_, section, _ := strings.Cut(manual, fmt.Sprintf("### %s%s\n", strings.ToUpper(string(c.Layer[:1])), c.Layer[1:]))
		section, _, _ = strings.Cut(section, "\n#")
		item := fmt.Sprintf("- `%s`: %s.\n", c.ID, c.Title)
		if !strings.Contains(section, item) {
			t.Errorf("docs/reference/qualify.md lacks this line under the heading of the layer %q:\n%s", c.Layer, item)
		}
	}
}

package console_test

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestADoubleClickFreezesOneDocument(t *testing.T) {
	t.Parallel()
	s, sampled := busyMonth(t)
	plan, _ := ranPilot(s)
	qa := s.as("reviewer")
	twice := func(page, action string, form url.Values) string {
		field := regexp.MustCompile(`action="` + action + `">(?:\s*<h2>.*</h2>)?\s*<input type="hidden" name="nonce" value="(\w+)"`)
		nonce := field.FindStringSubmatch(qa.get(page).html)
		if nonce == nil {
			t.Fatalf("the form for %s has no nonce", action)
		}
		form.Set("nonce", nonce[1])
		var made [2]string
		var clicks sync.WaitGroup
		for i := range made {
			clicks.Go(func() { made[i] = qa.post(action, form).header.Get("Location") })
		}
		if clicks.Wait(); made[0] == "" || made[0] != made[1] {
			t.Fatalf("a double click on %s leads to %q", action, made)
		}
		return made[0]
	}
	review := twice("/audits", "/audits", january())
	if twice("/audits", "/audits", january()) == review {
		t.Error("a page that was opened anew froze nothing")
	}
	waiting := s.Ask("close", `{}`)
	open := qa.freeze("/audits", url.Values{"zone": {"UTC"}})
	waiting.Sign("reviewer", wire.Deny, "Not yet.")
	twice(open, open+"/addenda", url.Values{})
	twice("/pilots/new", "/pilots", planForm(sampled.Now()))
	twice(plan, plan+"/results", url.Values{})
}

func TestAPeriodPackTellsItsDocumentsAndWhatEachSignatureIsFor(t *testing.T) {
	t.Parallel()
	s, sampled := busyMonth(t)
	plan, denied := ranPilot(s)
	owner := s.as("owner")
	review, result := owner.freeze("/audits", january()), owner.freeze(plan+"/results", nil)
	owner.signs(review, evidence.NoIssues)
	owner.signs(result, evidence.NoGo)

	form := january()
	form.Set("by", "period")
	zipped := owner.post("/export", form).is(http.StatusOK).html
	files, err := zip.NewReader(strings.NewReader(zipped), int64(len(zipped)))
	s.Must(err)
	timeline, err := fs.ReadFile(files, packfile.ServicePages+"000001.html")
	s.Must(err)
	for _, want := range []string{
		"Very fast approvals (2)", "QA reviewer (reviewer) signed 1 approval, 1 denial.", "2 of 2, drawn with the seed", sampled.ID,
		"&lt;i&gt;purge&lt;U&#43;202E&gt;", "lockouts;",
		"Deviation clerk &lt;1&gt;", "• People approve each one.", "• 21 CFR Part 11", "Security, in the role security",
		"[not met] Open exceptions: at most 0. Observed: 1", "Denied, with no successful result: " + denied.ID,
		"[no evidence] A custom tool",
		"For the document in entry " + strings.TrimPrefix(review, "/audits/") + ".",
		"For the document in entry " + strings.TrimPrefix(result, "/pilots/") + ".",
	} {
		if !strings.Contains(string(timeline), want) {
			t.Errorf("the timeline lacks %q", want)
		}
	}
}

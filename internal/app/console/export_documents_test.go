package console_test

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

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

package console_test

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestAuditorDownloadsPacksThatVerify(t *testing.T) {
	s := newDesk(t)
	s.Person("auditor", "Site auditor", "auditor")
	c := s.Ask("update", deviation)
	s.Ask("close", `{}`)
	auditor := s.as("auditor")
	for query, want := range map[string]int{
		"by=period&zone=UTC": 2,
		"by=period&from=2027-01-12&to=2027-01-12&zone=Pacific/Honolulu": 0,
		"by=session&session=" + c.Session:                               1,
		"by=record&record=DEV-1042":                                     1,
		"by=record&key=" + c.Now().RecordKey():                          1,
	} {
		form, _ := url.ParseQuery(query)
		zipped := auditor.post("/export", form).is(http.StatusOK).html
		r, err := pack.VerifyZip(t.Context(), strings.NewReader(zipped), int64(len(zipped)), pack.Options{})
		if err != nil || r.Calls.Total != want || r.By != "auditor" {
			t.Errorf("%s gives %+v, %v", query, r, err)
		}
	}
	auditor.get("/export").shows("Exported a pack of the record DEV-1042 in qms")
	auditor.post("/export", url.Values{"by": {"record"}, "record": {"DEV-104"}}).is(http.StatusBadRequest).shows("No call is linked")
	auditor.post("/export", url.Values{"by": {"period"}, "zone": {"Cork"}}).is(http.StatusBadRequest).shows("is not a time zone")
	auditor.post("/export", url.Values{"by": {"session"}}).is(http.StatusBadRequest)
}

func TestNoFileOfAPackMarksALineBreakInAReason(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.Ask("close", `{}`).Sign("reviewer", wire.Deny, "One.\nTwo.")
	s.denials(1)[0].Dispose("reviewer", "One.\nTwo.")
	s.Stop(service.Stop{By: "reviewer", Reason: "One.\nTwo."})
	zipped := s.as("owner").post("/export", fields("by", "period", "zone", "UTC")).is(http.StatusOK).html
	_, err := pack.VerifyZip(t.Context(), strings.NewReader(zipped), int64(len(zipped)), pack.Options{})
	s.Must(err)
	files, err := zip.NewReader(strings.NewReader(zipped), int64(len(zipped)))
	s.Must(err)
	for _, file := range files.File {
		content, err := fs.ReadFile(files, file.Name)
		s.Must(err)
		if strings.Contains(string(content), "U+000A") || strings.Contains(string(content), "U&#43;000A") {
			t.Errorf("%s marks a line break", file.Name)
		}
	}
}

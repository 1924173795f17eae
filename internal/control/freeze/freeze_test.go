package freeze_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

type site struct {
	*gatetest.Stage
	t *testing.T
}

func newSite(t *testing.T, config store.Config) site {
	f := gatetest.New(t, config).Start(gatetest.Policy, false)
	f.Person("qa", "QA reviewer", "qa")
	f.Person("owner", "Process owner", "process-owner")
	return site{f, t}
}

func (s site) frozen(entry int64, err error) int64 {
	s.t.Helper()
	s.Must(err)
	return entry
}

func (s site) refused(err error, words string) {
	s.t.Helper()
	if refusal, ok := errors.AsType[authority.Refusal](err); !ok || !strings.Contains(string(refusal), words) {
		s.t.Errorf("the error is %v, want a refusal with %q", err, words)
	}
}

func (s site) plan(author string) int64 {
	trial, now := s.Ask("search", `{}`).Deliver().Result(false).Terminate().Now(), s.Store.Now()
	window := period.Period{From: now.Add(gatetest.Day), Until: now.Add(2 * gatetest.Day)}
	return s.frozen(freeze.Plan(s.t.Context(), s.Gate, author, pilot.Plan{
		Heading:     service.Heading{Title: "Clerk", Scope: service.Scope{Period: window}, Seats: slices.Clone(pilot.Seats)},
		IntendedUse: "Drafts.", Regulations: []string{"Annex 11, 2011"}, Criteria: []pilot.Criterion{{Text: "People like it."}},
		Configuration: []pilot.Setting{
			{Kind: pilot.Policy, Value: trial.Verdict.Policy}, {Kind: pilot.Mode, Value: pilot.Live}, pilot.AgentSetting(trial.Config),
		},
	}))
}

// wholePack verifies a pack of the whole log, and returns the text of its pages and tables.
func (s site) wholePack() (result *pack.Result, readable string) {
	var written, text bytes.Buffer
	s.Must(export.Write(s.t.Context(), s.Store, &written, export.Request{By: "qa"}))
	path := filepath.Join(s.t.TempDir(), "pack.zip")
	s.Must(os.WriteFile(path, written.Bytes(), 0o600))
	result, err := pack.Verify(s.t.Context(), path, pack.Options{})
	s.Must(err)
	archive, err := zip.NewReader(bytes.NewReader(written.Bytes()), int64(written.Len()))
	s.Must(err)
	for _, file := range archive.File {
		if ext := filepath.Ext(file.Name); ext == ".html" || ext == ".csv" {
			content, err := file.Open()
			s.Must(err)
			_, err = io.Copy(&text, content)
			s.Must(err)
		}
	}
	return result, text.String()
}

func TestEveryKindOfDocumentIsSignedByPasswordAndByPasskeyAndVerifiesInAPack(t *testing.T) {
	for _, method := range []evidence.Method{evidence.Password, evidence.Passkey} {
		t.Run(string(method), func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) { signEveryKind(newSite(t, config), method) })
		})
	}
}

func signEveryKind(s site, method evidence.Method) {
	t, ctx := s.t, s.t.Context()
	s.Must(s.Identity.Retitle("qa", "Head of quality"))
	device, signed := s.Passkey("qa"), map[evidence.Act]bool{}
	sign := func(entry int64, decision string) {
		t.Helper()
		draft := s.OnDocument(entry, decision)
		signed[draft.Act] = true
		if method == evidence.Passkey {
			s.Must(s.SignWith(device, "qa", draft))
		} else {
			s.Must(gatetest.Sign(s.Gate, "qa", draft))
		}
	}
	plan := s.plan("owner")
	sign(plan, evidence.Approve)
	sign(s.frozen(s.Gate.ProposeRetention("owner", 1)), evidence.Approve)
	s.Pass(10 * gatetest.Day)
	sign(s.frozen(freeze.Result(ctx, s.Gate, "owner", plan)), evidence.NoGo)
	sign(s.frozen(s.Gate.FreezeErasure(ctx, "owner")), evidence.Erase)
	sign(s.frozen(freeze.Review(ctx, s.Gate, "owner", service.Scope{}, 5)), evidence.Issues)
	sign(s.frozen(freeze.Access(ctx, s.Gate, s.Identity, "owner")), evidence.NoIssues)
	sign(s.StateCriticality("owner", "", service.NotCritical), evidence.Approve)
	s.Must(s.Identity.Retitle("qa", "Site director"))

	for kind, act := range evidence.DocumentActs {
		all, err := s.Store.Documents(ctx, 0, kind)
		s.Must(err)
		if !signed[act] || len(all[0].Signatures) != 1 || all[0].Signatures[0].Method != method {
			t.Errorf("the document of the kind %s has the signatures %v", kind, all[0].Signatures)
		}
	}
	result, readable := s.wholePack()
	if want := map[evidence.Method]int{evidence.Passkey: len(signed)}[method]; result.Passkeys != want || result.Signatures != len(signed) {
		t.Errorf("the pack has %d signatures, %d by passkey", result.Signatures, result.Passkeys)
	}
	for _, want := range []string{
		"(qa), Head of quality, as qa: Review of these accounts", "passkey Work phone: 10 days old", "A trained person checks each draft",
		",Head of quality", service.SignatureWords,
	} {
		if !strings.Contains(readable, want) {
			t.Errorf("the pack's pages and tables lack %q", want)
		}
	}
}

func TestNobodyApprovesAPlanThatTheyWrote(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	s.Person("deputy", "QA deputy", "qa")
	plan := s.plan("qa")
	s.refused(s.SignDocument("qa", plan, evidence.Approve), "You wrote this plan")
	s.Must(s.SignDocument("deputy", plan, evidence.Approve))
	s.Must(s.SignDocument("qa", s.plan("qa"), evidence.Reject))
}

func TestAnAccessReviewClosesOnlyWhenEachAccountIsReviewedByAnother(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	s.Person("admin", "Administrator", service.Admin)
	s.Person("line", "Line QA", "qa")
	s.Must(s.Identity.Grant("line", service.RoleGrant{Role: "qa", Workflow: "assay"}))
	s.Must(s.Identity.Revoke("line", "qa", ""))
	entry := s.frozen(freeze.Access(t.Context(), s.Gate, s.Identity, "admin"))
	s.refused(s.SignDocument("admin", entry, evidence.NoIssues), "an approver's role")
	s.refused(s.SignDocument("line", entry, evidence.NoIssues), "limited to certain workflows")
	s.Must(s.SignDocument("qa", entry, evidence.NoIssues))
	s.refused(s.SignDocument("qa", entry, evidence.NoIssues), "your own account")
	s.Must(s.SignDocument("owner", entry, evidence.Issues))
	s.refused(s.SignDocument("qa", entry, evidence.NoIssues), "closed")
}

func TestAnAccessReviewHasEachCredentialsAgeAndLastUse(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s, ctx := newSite(t, config), t.Context()
		s.Person("leaver", "Former reviewer")
		s.Must(s.Identity.Disable("leaver"))
		s.Must(s.Identity.Grant("owner", service.RoleGrant{Role: "process-ownr"}))
		old, err := s.Identity.AddToken("reporting", service.Auditor)
		s.Must(err)
		s.Pass(60 * gatetest.Day)
		device := s.Passkey("qa")
		s.Passkey("qa")
		_, err = s.Identity.SignIn(ctx, "qa", gatetest.Password)
		s.Must(errors.Join(err, s.Identity.NoteUse(old)))
		s.Pass(39 * gatetest.Day)
		s.Must(s.SignWith(device, "qa", gatetest.Deciding(s.Ask("update", `{}`).Now(), evidence.Deny, "No.")))
		_, _, err = s.Identity.ReplaceToken("reporting", 48*time.Hour, time.Time{})
		s.Must(err)
		s.Pass(gatetest.Day)

		review, err := s.Identity.CompileReview(ctx, "qa")
		s.Must(err)
		var got []string
		for _, a := range review.Accounts {
			got = append(got, a.User+" "+a.Status)
			for _, c := range a.Credentials {
				got = append(got, fmt.Sprint(c.Kind, " ", c.AgeDays, " ", c.LastUse.Format(time.DateOnly)))
			}
			got = append(got, a.Remarks...)
		}
		const never = "0001-01-01"
		want := []string{
			"leaver disabled",
			"owner active", "password 100 " + never,
			`the policy names no role "process-ownr" (did you mean "process-owner"?)`, "the password has not been used for 100 days",
			"qa active", "password 100 2027-03-13", "passkey 40 2027-04-21", "passkey 40 " + never,
			"reporting token", "secret 1 " + never, "old_secret 100 2027-03-13",
		}
		if !slices.Equal(got, want) {
			t.Errorf("the review has\n%s", strings.Join(got, "\n"))
		}
	})
}

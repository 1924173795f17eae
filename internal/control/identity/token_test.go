package identity_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

var noEnd time.Time

// program drives one application's token, named portal.
type program struct {
	*gatetest.Stage
	t *testing.T
}

// newProgram returns the first secret too. A life of 0 has no end.
func newProgram(t *testing.T, config store.Config, life time.Duration) (program, string) {
	f := gatetest.New(t, config)
	g := service.RoleGrant{Role: service.Application, Workflow: "deviations"}
	if life > 0 {
		g.Until = f.Store.Now().Add(life)
	}
	secret, err := f.Identity.Add(service.Account{User: "portal", Name: "portal", Token: true, Grants: []service.RoleGrant{g}})
	f.Must(err)
	return program{f, t}, secret
}

func (p program) replace(overlap time.Duration, until time.Time) string {
	p.t.Helper()
	secret, _, err := p.Identity.ReplaceToken("portal", overlap, until)
	p.Must(err)
	return secret
}

func (p program) refusesReplacing(name string, overlap time.Duration, until time.Time, why string) {
	p.t.Helper()
	_, _, err := p.Identity.ReplaceToken(name, overlap, until)
	says(p.t, err, why)
}

func (p program) works(secrets ...string) {
	p.t.Helper()
	for i, secret := range secrets {
		a, err := p.Identity.Bearer(p.t.Context(), secret)
		if workflow, ok := a.AsToken(service.Application, p.Store.Now()); !ok || workflow != "deviations" {
			p.t.Errorf("secret %d is of %+v: %v", i, a, err)
		}
	}
}

func (p program) lapsed(secret, why string) {
	p.t.Helper()
	_, err := p.Identity.Bearer(p.t.Context(), secret)
	is(p.t, identity.ErrInvalid)(nil, err)
	says(p.t, err, why)
}

func (p program) listed() identity.Token {
	tokens, err := p.Identity.Tokens(p.t.Context())
	p.Must(err)
	if len(tokens) != 1 {
		p.t.Fatalf("the tokens are %+v", tokens)
	}
	return tokens[0]
}

func TestAnApplicationIsATokenWithThatOneGrant(t *testing.T) {
	p, secret := newProgram(t, storetest.SQLite(t), time.Hour)
	p.Person("reviewer", "QA reviewer")
	application := service.RoleGrant{Role: service.Application}
	says(t, p.Identity.Grant("reviewer", application), "not for a person")
	says(t, second(p.Identity.Invite("newcomer", "New reviewer", []string{service.Application})), "not for a person")
	says(t, p.Identity.Grant("portal", application), "that one role")
	p.Must(second(p.Identity.AddToken("reporting", identity.Reviewer)))
	says(t, p.Identity.Grant("reporting", application), "that one role")
	p.works(secret)
	if !identity.IsToken(secret+"\n") || identity.IsToken("holdpoint_key") {
		t.Error("a token is not known by its shape")
	}

	p.Pass(time.Hour)
	says(t, p.Identity.Grant("portal", service.RoleGrant{Role: service.Auditor}), "that one role")
	p.Must(p.Identity.Grant("portal", service.RoleGrant{Role: service.Application, Workflow: "deviations"}))
	p.works(secret)
	p.Must(p.Identity.RevokeEverywhere("portal", service.Application))
	p.lapsed(secret, "revoked")
	p.refusesReplacing("portal", 0, noEnd, "has no role")
}

func TestAPersonKeepsARoleNamedApplicationFromAnEarlierRelease(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	released := *reviewer(t, f)
	released.Grants = []service.RoleGrant{{Role: service.Application}}
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindAccount, Key: released.User, Data: released})
		return nil
	}))
	f.Must(f.Identity.Rename("reviewer", "Application owner", ""))
	f.Must(f.Identity.Grant("reviewer", service.RoleGrant{Role: service.Application, Training: "TRN-7"}, service.RoleGrant{Role: "qa"}))
	a, now := reviewer(t, f), f.Store.Now()
	if _, ok := a.AsToken(service.Application, now); ok || !slices.Equal(a.ApproverRoles("", now), []string{service.Application, "qa"}) {
		t.Errorf("the account is %+v", a)
	}
}

func TestAReplacedSecretWorksForItsOverlapAndNoLonger(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		p, first := newProgram(t, config, 0)
		start := p.Store.Now()
		next := p.replace(time.Hour, noEnd)
		if change := p.listed().Change; !strings.Contains(change, "works until "+prose.UTC(start.Add(time.Hour))) {
			t.Errorf("the log says %q", change)
		}
		p.Pass(time.Hour - time.Second)
		third := p.replace(24*time.Hour, noEnd)
		p.works(first, next, third)
		p.Pass(time.Second)
		p.lapsed(first, "replaced on "+prose.UTC(start))
		p.works(next, third)

		last := p.replace(0, noEnd)
		p.lapsed(next, "replaced on")
		p.lapsed(third, "replaced on")
		p.works(last)
		p.Must(p.Identity.Disable("portal"))
		p.lapsed(last, "is disabled")
		p.lapsed(last+"A", identity.ErrInvalid.Error())
		p.refusesReplacing("portal", 0, noEnd, "is disabled")
	})
}

func TestRenewingAnExpiredTokenBringsNoSecretBack(t *testing.T) {
	p, first := newProgram(t, storetest.SQLite(t), time.Hour)
	p.Person("reviewer", "QA reviewer")
	next := p.replace(24*time.Hour, noEnd)
	p.Pass(time.Hour)
	now := p.Store.Now()
	p.lapsed(next, "expired on "+prose.UTC(now))
	p.refusesReplacing("portal", time.Hour, noEnd, "give --until")
	p.refusesReplacing("portal", time.Hour, now, "already passed")
	p.refusesReplacing("portal", -time.Hour, noEnd, "negative")
	p.refusesReplacing("reviewer", time.Hour, noEnd, "is a person's")

	renewed := p.replace(24*time.Hour, now.Add(48*time.Hour))
	p.works(renewed)
	p.lapsed(first, "replaced on")
	p.lapsed(next, "replaced on")
	p.Pass(48 * time.Hour)
	p.lapsed(renewed, "expired on")
}

func TestManyReplacementsCutNoOverlapShort(t *testing.T) {
	p, first := newProgram(t, storetest.SQLite(t), 0)
	for range 19 {
		p.replace(time.Hour, noEnd)
	}
	p.refusesReplacing("portal", time.Hour, noEnd, "--overlap 0")
	p.works(first)
	p.works(p.replace(0, noEnd))
	p.lapsed(first, "")
}

func TestUseIsNotedOnceAMinuteForEachSecret(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		p, old := newProgram(t, config, 0)
		lastUsed := func(want time.Time) {
			t.Helper()
			if got := p.listed().LastUse; !got.Equal(want) {
				t.Errorf("the last use is %v, want %v", got, want)
			}
		}
		start := p.Store.Now()
		p.works(old)
		lastUsed(time.Time{})
		p.Must(p.Identity.NoteUse(old))
		p.Pass(time.Minute - time.Second)
		p.Must(p.Identity.NoteUse(old))
		lastUsed(start)

		p.Pass(time.Second)
		fresh := p.replace(time.Hour, noEnd)
		p.Must(p.Identity.NoteUse(old))
		p.Pass(time.Second)
		p.Must(p.Identity.NoteUse(fresh))
		lastUsed(p.Store.Now())
		replaced := start.Add(time.Minute)
		if got := p.listed().Old; len(got) != 1 || !got[0].LastUse.Equal(replaced) || !got[0].Ends.Equal(replaced.Add(time.Hour)) {
			t.Errorf("the old secrets are %+v", got)
		}
		p.Pass(time.Hour)
		if got := p.listed().Old; len(got) != 0 {
			t.Errorf("the old secrets are still %+v", got)
		}
		is(t, identity.ErrInvalid)(nil, p.Identity.NoteUse("never issued"))
	})
}

func TestBearerAnswersWhileAWriteIsOpen(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		p, secret := newProgram(t, config, 0)
		p.Person("reviewer", "QA reviewer")
		idle, err := p.Identity.SignIn(t.Context(), "reviewer", password)
		p.Must(err)
		p.Pass(identity.SignInIdle)
		p.Must(p.Store.Update(func(*store.Tx) error {
			p.works(secret)
			p.lapsed(idle, identity.ErrInvalid.Error())
			return nil
		}))
	})
}

func TestABackupKeepsSecretsAndTheirEnds(t *testing.T) {
	p, ended := newProgram(t, storetest.SQLite(t), 0)
	overlapping := p.replace(0, noEnd)
	fresh := p.replace(100*365*24*time.Hour, noEnd)
	var file bytes.Buffer
	p.Must(second(backup.Write(t.Context(), p.Store, &file, backup.Options{})))
	into := storetest.SQLite(t)
	p.Must(second(backup.Restore(t.Context(), backup.Request{From: &file, Into: into})))
	want := p.listed().Old
	into.Now = func() time.Time { return p.Store.Now().Add(-time.Minute) } // a clock that is behind brings no secret back
	p.Identity = identity.New(storetest.Open(t, into))
	p.works(overlapping, fresh)
	p.lapsed(ended, "replaced on")
	if got := p.listed().Old; len(got) != 1 || !got[0].Ends.Equal(want[0].Ends) {
		t.Errorf("the old secrets are %+v, want %+v", got, want)
	}
}

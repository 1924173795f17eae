package identity

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/store"
)

// LoginFault is a way in which a login at the identity provider goes wrong.
type LoginFault string

// The faults.
const (
	LoginFailed LoginFault = "failed" // before the provider said who it was

	GroupsUnread   LoginFault = "groups_unread"
	GroupsAbsent   LoginFault = "groups_absent"
	GroupsUnmapped LoginFault = "groups_unmapped"

	NoAuthTime LoginFault = "no_auth_time"
	NotFresh   LoginFault = "not_fresh"
	ClockAhead LoginFault = "clock_ahead"
	WrongKind  LoginFault = "wrong_kind" // of acr or amr
)

// LoginTrouble is what went wrong at one stage of a person's latest login. It is kept for doctor.
type LoginTrouble struct {
	Issuer string     `json:"issuer"`
	Fault  LoginFault `json:"fault"` // empty if all went well
	Detail string     `json:"detail,omitzero"`
	Time   time.Time  `json:"time"`
}

// stage is a part of a login that can go wrong apart from the others.
type stage string

const (
	answerStage    stage = "answer"
	groupsStage    stage = "groups"
	freshnessStage stage = "freshness"
)

const loginTroubles store.Notes[LoginTrouble] = "login-trouble" // by stage and subject, until that stage goes well

// troubleLife is how long a trouble counts if its person does not log in again.
const troubleLife = 7 * 24 * time.Hour

// note keeps how a stage went for a subject, which is empty if nobody is known yet.
func (p *Provider) note(ctx context.Context, s stage, subject string, t LoginTrouble) error {
	id := string(s) + " " + digest(subject)
	if _, err := loginTroubles.Get(ctx, p.people.store.Reader, id); t.Fault == "" && errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return p.people.store.Update(func(tx *store.Tx) error {
		t.Issuer, t.Time = p.config.Issuer, tx.Now()
		if t.Fault == "" {
			loginTroubles.Delete(tx, id)
		} else {
			loginTroubles.Put(tx, id, t)
		}
		return nil
	})
}

// LoginTroubles lists what has lately gone wrong with logins at an issuer, and has not gone well since. The latest is first.
func LoginTroubles(ctx context.Context, r store.Reader, issuer string, now time.Time) ([]LoginTrouble, error) {
	all, err := loginTroubles.All(ctx, r)
	maps.DeleteFunc(all, func(_ string, t LoginTrouble) bool { return t.Issuer != issuer || now.Sub(t.Time) > troubleLife })
	return slices.SortedFunc(maps.Values(all), func(a, b LoginTrouble) int { return b.Time.Compare(a.Time) }), err
}

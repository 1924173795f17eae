// Package identity keeps the accounts, and checks that people and programs are who they claim to
// be: by password, passkey, identity provider, sign-in or token.
//
// Who holds which role and which passkeys, and what happened to their credentials, is in the log.
// Secrets are notes beside it, and only ever as digests.
package identity

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Reviewer is the role that approves where a policy names no other.
const Reviewer = "reviewer"

// Service manages the accounts of one store. It keeps none of them in memory, so a change made by
// another process takes effect at once.
type Service struct {
	store  *store.Store
	by     string // who changes accounts through it
	reason string // and why

	// Strangers hash apart from signers, so that a flood of sign-ins cannot hold up a signature.
	strangers, signers lane

	bearers *cache.Map[string, knownPass] // by the digest of each secret
}

// New returns the service for s. Its changes to accounts are the host's, which may make any.
func New(s *store.Store) *Service {
	bearers := cache.New[string, knownPass](maxKnownPasses)
	return &Service{store: s, by: service.Host, strangers: newLane(), signers: newLane(), bearers: bearers}
}

// As returns the service for changes by one user, who must be an administrator when each is made.
func (s *Service) As(user string) *Service {
	as := *s
	as.by = user
	return &as
}

// Because returns the service for changes that have a reason. Only the host may give none.
func (s *Service) Because(reason string) *Service {
	with := *s
	with.reason = strings.Join(strings.Fields(reason), " ")
	return &with
}

// ErrNoReason is returned for a change to an account that needs a reason, and has none.
const ErrNoReason Refusal = "give a reason for the change"

// MaxReason is the length of the longest reason, in characters.
const MaxReason = 1000

func (s *Service) checkReason() error {
	switch {
	case s.reason == "" && s.by != service.Host:
		return ErrNoReason
	case utf8.RuneCountInString(s.reason) > MaxReason || !isPlain(s.reason):
		return refuse("the reason must be at most %d visible characters", MaxReason)
	}
	return nil
}

// Refusal says why a request was turned down, in words for whoever made it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Roster is the accounts at one moment, by user name.
type Roster struct {
	At       time.Time
	Past     bool
	Accounts []*service.Account
	Locks    map[string]time.Time // known only for the present
}

// Roster returns the accounts as they were at t or, if t is zero or yet to come, as they are.
func (s *Service) Roster(ctx context.Context, t time.Time) (Roster, error) {
	now := s.store.Now()
	if !t.IsZero() && t.Before(now) {
		accounts, err := AccountsAt(ctx, s.store.Reader, t)
		return Roster{At: t, Past: true, Accounts: accounts}, err
	}
	state, err := s.store.Service(ctx)
	if err != nil {
		return Roster{}, err
	}
	locks, err := s.Locks(ctx)
	return Roster{At: now, Accounts: Sorted(state), Locks: locks}, err
}

// AccountsAt returns the accounts as the log had them at t, by user name. Ask each for its Roles at t.
func AccountsAt(ctx context.Context, r store.Reader, t time.Time) ([]*service.Account, error) {
	var state service.State
	var past bool
	err := r.EachEntry(ctx, "", math.MaxInt64, func(e evidence.Entry) error {
		past = past || e.Time.After(t)
		if past {
			return nil
		}
		return state.Apply(e)
	})
	return Sorted(&state), err
}

// Sorted returns a state's accounts by user name.
func Sorted(state *service.State) []*service.Account {
	byUser := func(a, b *service.Account) int { return strings.Compare(a.User, b.User) }
	return slices.SortedFunc(maps.Values(state.Accounts), byUser)
}

// ParseMoment reads a time, or a date, which stands for its last second in UTC. Empty is the zero time.
func ParseMoment(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	// A time is required to be recent so that no spelling of the zero time can mean "no end".
	for _, full := range []string{text, text + "Z", text + ":00Z", text + "T23:59:59Z"} {
		if t, err := time.Parse(time.RFC3339, full); err == nil && t.Year() >= 2000 {
			return t.UTC(), nil
		}
	}
	return time.Time{}, refuse("%q is not a date such as 2027-06-30, or a time such as 2027-06-30T14:00:00Z", text)
}

// UserName is a typed user name as it is kept.
func UserName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

var (
	validUser = regexp.MustCompile(`^[a-z0-9][a-z0-9._@+-]{0,99}$`)
	validWord = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
)

func validName(name string) bool {
	return name != "" && utf8.RuneCountInString(name) <= 200 && isPlain(name)
}

func isPlain(text string) bool { return utf8.ValidString(text) && visible.Line(text) == text }

func validEmail(email string) bool {
	address, err := mail.ParseAddress(email)
	return err == nil && address.Address == email && validName(email)
}

// check holds for every account that is saved, whoever saves it.
func check(a service.Account) error {
	for _, g := range a.Grants {
		if err := checkGrant(g, a.Token); err != nil {
			return err
		}
	}
	a.Suspended = false // its roles must fit together when they come back
	roles := a.Roles(time.Time{})
	switch {
	case !validUser.MatchString(a.User):
		return refuse("the name %q must begin with a letter or a digit, and have at most 100 letters, digits and any of . _ @ + -",
			a.User)
	case !validName(a.Name):
		return Refusal("the full name, which signatures show, must be 1 to 200 visible characters")
	case a.JobTitle != "" && !validName(a.JobTitle):
		return Refusal("the job title must be at most 200 visible characters")
	case a.Email != "" && !validEmail(a.Email):
		return refuse("%q is not an e-mail address", a.Email)
	case len(roles) > 1 && slices.ContainsFunc(roles, service.BuiltIn):
		return Refusal("an admin never approves and an auditor only reads, so neither can hold a second role")
	}
	return nil
}

func checkGrant(g service.RoleGrant, token bool) error {
	switch {
	case !validWord.MatchString(g.Role):
		return refuse("the role %q is not a lower-case word such as reviewer or qa-lead", g.Role)
	case g.Workflow != "" && !validWord.MatchString(g.Workflow):
		return refuse("the workflow %q is not a lower-case word such as deviations or batch-review", g.Workflow)
	case g.Workflow != "" && g.Role == service.Admin:
		return Refusal("the role admin cannot be limited to a workflow, since it can give any role")
	case g.Role == service.Executor && !token:
		return Refusal("the role executor is for a program's token, not for a person")
	case g.Training != "" && !validName(g.Training):
		return Refusal("the training reference must be at most 200 visible characters")
	}
	return nil
}

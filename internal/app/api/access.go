package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// audience is whom an operation admits.
type audience struct {
	admits      func(*service.Account, time.Time) bool
	description string // also what the others are told
	unattended  bool   // a program repeats the request, so it is no sign that the person is there
}

var (
	readers   = audience{admits: reads, description: "This needs a sign-in, or a token that is no executor, application or connector."}
	followers = audience{admits: reads, description: readers.description, unattended: true}
	// A feed with gaps could not show that nothing is missed, and a session's first entries are in no workflow yet.
	collectors = audience{
		admits:      func(a *service.Account, now time.Time) bool { return reads(a, now) && a.Reach(now).Everything },
		description: "This needs a sign-in or a token that reads every workflow, such as an auditor's.",
		unattended:  true,
	}
	operators = audience{
		admits:      authority.CanOperate,
		description: "This needs the sign-in of a person who holds a role and is no auditor. A token only reads.",
	}
	people = audience{
		admits:      func(a *service.Account, _ time.Time) bool { return !a.Token },
		description: "This needs a person's sign-in, not a token.",
	}
	executors = audience{
		admits:      runsTools,
		description: "This needs a token with the role executor, or that of the application which started the session.",
	}
)

// reads asks for a role, since a token that expires during a request must not read by having none.
func reads(a *service.Account, now time.Time) bool {
	onlyRelays := a.Token && slices.ContainsFunc(a.Roles(now), service.IsSoleRole)
	return len(a.Roles(now)) > 0 && !a.Has(service.Executor, now) && !onlyRelays
}

func runsTools(a *service.Account, now time.Time) bool {
	_, isApplication := a.AsToken(service.Application, now)
	return isApplication || a.Has(service.Executor, now)
}

// caller is who made a request, and the secret that showed it.
type caller struct {
	*service.Account
	secret string
}

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// admit lets an audience in. It runs before huma looks at any parameter or body.
func (s *server) admit(who audience) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		refuse := func(status int, message string) {
			_ = huma.WriteErr(s.api, ctx, status, message) // it fails only if the client has gone
		}
		c, err := s.identify(ctx.Context(), ctx.Header("Authorization"), who.unattended)
		switch {
		case isLapsed(err):
			ctx.SetHeader("WWW-Authenticate", "Bearer")
			refuse(http.StatusUnauthorized, "This token no longer works: "+err.Error()+".")
		case errors.Is(err, identity.ErrInvalid):
			ctx.SetHeader("WWW-Authenticate", "Bearer")
			refuse(http.StatusUnauthorized, "Send a token, or a sign-in that has not ended, as Authorization: Bearer. "+
				"holdpoint token add makes a token, and POST "+protocol.Prefix+"/sign-in a sign-in.")
		case err != nil:
			refuse(http.StatusInternalServerError, s.logFailure(ctx.Operation().OperationID, err))
		case !who.admits(c.Account, s.Gate.Now()):
			refuse(http.StatusForbidden, who.description)
		default:
			s.noteUse(c)
			next(huma.WithValue(ctx, callerKey{}, c))
		}
	}
}

func (s *server) identify(ctx context.Context, authorization string, unattended bool) (c caller, err error) {
	scheme, secret, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return c, identity.ErrInvalid
	}
	signedIn := s.Identity.SignedIn
	if unattended {
		signedIn = s.Identity.Peek
	}
	c.secret = strings.TrimSpace(secret)
	c.Account, err = s.Identity.Bearer(ctx, c.secret)
	if errors.Is(err, identity.ErrInvalid) && !isLapsed(err) {
		c.Account, err = signedIn(ctx, c.secret)
	}
	return c, err
}

func isLapsed(err error) bool { return errors.As(err, new(identity.Lapsed)) }

// noteUse records a token's last use. A failure to do so is no reason to refuse the request.
func (s *server) noteUse(c caller) {
	if !c.Token {
		return
	}
	if err := s.Identity.NoteUse(c.secret); err != nil {
		s.logFailure("note-use", err)
	}
}

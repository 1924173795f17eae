package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	readers   = audience{admits: reads, description: "This needs a sign-in or a token with a role other than executor."}
	followers = audience{admits: reads, description: readers.description, unattended: true}
	workers   = audience{admits: authority.CanOperate, description: "This needs the sign-in of a person who holds a role and is no auditor. A token only reads."}
	people    = audience{admits: func(a *service.Account, _ time.Time) bool { return !a.Token }, description: "This needs a person's sign-in, not a token."}
)

func reads(a *service.Account, now time.Time) bool { return !a.Has(service.Executor, now) }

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
		switch c, err := s.identify(ctx.Context(), ctx.Header("Authorization"), who.unattended); {
		case errors.Is(err, identity.ErrInvalid):
			ctx.SetHeader("WWW-Authenticate", "Bearer")
			refuse(http.StatusUnauthorized, "Send a token, or a sign-in that has not ended, as Authorization: Bearer. "+
				"holdpoint token add makes a token, and POST "+protocol.Prefix+"/sign-in a sign-in.")
		case err != nil:
			refuse(http.StatusInternalServerError, s.failure(ctx.Operation().OperationID, err))
		case !who.admits(c.Account, s.Gate.Now()):
			refuse(http.StatusForbidden, who.description)
		default:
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
	if c.Account, err = s.Identity.Bearer(ctx, c.secret); errors.Is(err, identity.ErrInvalid) {
		c.Account, err = signedIn(ctx, c.secret)
	}
	return c, err
}

// SignIn is a new sign-in.
type SignIn struct {
	Secret      string    `json:"secret" doc:"For Authorization: Bearer. It is shown only this once, and cannot sign by itself."`
	User        string    `json:"user"`
	Name        string    `json:"name"`
	Ends        time.Time `json:"ends_at" doc:"At the latest."`
	IdleSeconds int       `json:"idle_seconds" doc:"It ends after so long without a request."`
}

type signInRequest struct {
	Authorization string `header:"Authorization" hidden:"true"`
}

func (s *server) addSignIn() {
	op := huma.Operation{
		OperationID: "sign-in", Method: http.MethodPost, Path: protocol.Prefix + "/sign-in", Summary: "Exchange a user name and a password for a sign-in",
		Security: []map[string][]string{{"password": {}}}, Errors: []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests},
		SkipValidateParams: true, // nothing may be answered before the credential is
	}
	huma.Register(s.api, op, func(ctx context.Context, in *signInRequest) (*response[SignIn], error) {
		out, err := s.signIn(ctx, in)
		return &response[SignIn]{out}, s.problem(op.OperationID, err)
	})
}

func (s *server) signIn(ctx context.Context, in *signInRequest) (SignIn, error) {
	// Everyone is told the same, so that the answer does not show which names exist.
	refuse := func(message string) error {
		return huma.ErrorWithHeaders(huma.Error401Unauthorized(message+" "+s.noPassword()), http.Header{"WWW-Authenticate": {`Basic realm="Holdpoint"`}})
	}
	user, password, ok := (&http.Request{Header: http.Header{"Authorization": {in.Authorization}}}).BasicAuth()
	if !ok {
		return SignIn{}, refuse("Send your user name and password as Authorization: Basic.")
	}
	secret, err := s.Identity.SignIn(ctx, user, password)
	switch {
	case errors.Is(err, identity.ErrWrong):
		return SignIn{}, refuse("The user name or the password is wrong, or the account is locked. " + lockRule)
	case errors.Is(err, identity.ErrSuspended):
		return SignIn{}, huma.Error403Forbidden("Your account is suspended, until an administrator reinstates it.")
	case errors.Is(err, identity.ErrNoRole):
		return SignIn{}, huma.Error403Forbidden("Your account holds no role at present. Ask an administrator for one.")
	case err != nil:
		return SignIn{}, err
	}
	account, err := s.Identity.Peek(ctx, secret)
	if err != nil {
		return SignIn{}, err
	}
	return SignIn{secret, account.User, account.Name, s.Gate.Now().Add(identity.SignInLife), int(identity.SignInIdle.Seconds())}, nil
}

var lockRule = fmt.Sprintf("After %d failed attempts, an account is locked for %.0f minutes.", identity.MaxFailures, identity.LockTime.Minutes())

func (s *server) noPassword() string {
	return "If you sign in through an identity provider, you have no password here: use the console at " + s.URL + "/"
}

func (s *server) signOut(ctx context.Context, _ *nothing) (*nothing, error) {
	return &nothing{}, s.Identity.SignOut(ctx, callerOf(ctx).secret)
}

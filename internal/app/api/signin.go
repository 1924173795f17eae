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
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// SignIn is a new sign-in.
type SignIn struct {
	Secret      string    `json:"secret" doc:"For Authorization: Bearer. It is shown only this once, and cannot sign by itself."`
	User        string    `json:"user"`
	Name        string    `json:"name"`
	Ends        time.Time `json:"ends_at" doc:"At the latest."`
	IdleSeconds int       `json:"idle_seconds" doc:"It ends after so long without a request."`
}

// NeedsCode is the type of the problem after which a sign-in can be tried again, with a new code.
const NeedsCode = "urn:holdpoint:needs-code"

type signInRequest struct {
	Authorization string `header:"Authorization" hidden:"true"`
	Code          string `header:"Holdpoint-Code" doc:"From your Account page in the console, where a sign-in needs a second factor."`
}

func (s *server) addSignIn() {
	op := huma.Operation{
		OperationID:        "sign-in",
		Method:             http.MethodPost,
		Path:               protocol.Prefix + "/sign-in",
		Summary:            "Exchange a user name and a password for a sign-in",
		Security:           []map[string][]string{{"password": {}}},
		Errors:             []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests},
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
		challenge := http.Header{"WWW-Authenticate": {`Basic realm="Holdpoint"`}}
		return huma.ErrorWithHeaders(huma.Error401Unauthorized(message+" "+s.noPassword()), challenge)
	}
	user, password, ok := (&http.Request{Header: http.Header{"Authorization": {in.Authorization}}}).BasicAuth()
	if !ok {
		return SignIn{}, refuse("Send your user name and password as Authorization: Basic.")
	}
	secret, err := s.Identity.SignIn(ctx, user, password)
	if errors.Is(err, identity.ErrSecondFactor) && in.Code != "" {
		secret, err = s.Identity.FinishWithCode(ctx, secret, strings.TrimSpace(in.Code))
	}
	switch {
	case errors.Is(err, identity.ErrSecondFactor), errors.Is(err, identity.ErrCode):
		return SignIn{}, &huma.ErrorModel{
			Type: NeedsCode, Status: http.StatusForbidden, Title: http.StatusText(http.StatusForbidden),
			Detail: "A sign-in here needs a second factor. Sign in with your passkey at " + s.URL + "/account, and get a new code there.",
		}
	case errors.Is(err, identity.ErrWrong), errors.Is(err, identity.ErrLocked):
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

var lockRule = fmt.Sprintf("After %d failed attempts, an account is locked for %.0f minutes.",
	identity.MaxFailures, identity.LockTime.Minutes())

func (s *server) noPassword() string {
	return "If you sign in through an identity provider, you have no password here: use the console at " + s.URL + "/"
}

func (s *server) signOut(ctx context.Context, _ *nothing) (*nothing, error) {
	return &nothing{}, s.Identity.SignOut(ctx, callerOf(ctx).secret)
}

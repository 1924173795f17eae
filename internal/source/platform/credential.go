package platform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// CredentialError says why the credentials are of no use. A request that fails with one has not left.
// Cause and Remedy are our own words, since those of a server or a library can quote a secret.
type CredentialError struct {
	Cause  string
	Said   string // the platform's message, if it gave one
	Remedy string // empty if Cause says it all
	Outage bool   // whoever issues tokens is down, and the credentials may well be good
}

func (e CredentialError) Error() string {
	text := e.Cause
	if e.Said != "" {
		text += " (" + e.Said + ")"
	}
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return text
}

func asCredentialError(err error) (CredentialError, bool) { return errors.AsType[CredentialError](err) }

// Diagnose reports whether the error of a Probe has to do with the credentials, and how.
func (c *Client) Diagnose(err error) (CredentialError, bool) {
	const checkWorkspace = "check --workspace or its variable, and that the credentials reach that workspace"
	if other, ok := errors.AsType[otherWorkspace](err); ok {
		return CredentialError{Cause: other.Error(), Remedy: checkWorkspace}, true
	}
	failure, a := Failure(err), c.access
	said := strings.ToLower(failure.Message)
	refused := failure.Status == http.StatusUnauthorized || failure.Status == http.StatusForbidden
	// A workspace's spend limit is a 400 too, and a 404 with no message is from something in between.
	ofWorkspace := failure.Status == http.StatusBadRequest && strings.Contains(said, "workspace") && !strings.Contains(said, "limit")
	notFound := failure.Status == http.StatusNotFound && failure.Message != http.StatusText(http.StatusNotFound)
	e := CredentialError{Said: failure.Message, Remedy: a.remedy}
	switch {
	case refused && strings.Contains(said, "expired"):
		e.Cause = fmt.Sprintf("the platform refused %s as expired, with %d", a.credential, failure.Status)
	case refused && a.workspace != "":
		e.Cause = fmt.Sprintf("the platform refused %s for the workspace %q with %d", a.credential, a.workspace, failure.Status)
	case refused:
		e.Cause = fmt.Sprintf("the platform refused %s with %d", a.credential, failure.Status)
	case ofWorkspace && a.workspace == "":
		e.Cause, e.Remedy = "the platform needs a workspace for "+a.credential, "name it with --workspace or ANTHROPIC_WORKSPACE_ID"
	case ofWorkspace, notFound && a.workspace != "":
		e.Cause, e.Remedy = fmt.Sprintf("the platform has no workspace %q for %s", a.workspace, a.credential), checkWorkspace
	default:
		return asCredentialError(err)
	}
	return e, true
}

// instanceTimeout is how long a cloud's metadata server may take. It is the last place to look for credentials, and off
// that cloud nothing answers there, so its silence means that there are none. A start has to learn that before it gives up.
const instanceTimeout = 3 * time.Second

// tokenFailure explains why a step that issues a token gave none. The status is that of its answer, or 0 if there was none.
func tokenFailure(step string, err error, status int, remedy string) CredentialError {
	code := errorCode.FindString(err.Error())
	busy := status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || busyCode.MatchString(code)
	garbled := status/100 == 2 // as a proxy's page is
	switch {
	case busy, garbled:
		return CredentialError{Cause: fmt.Sprintf("%s is out of service, and answered %d", step, status), Outage: true}
	case status == 0 && unreached(err):
		return CredentialError{Cause: step + " got no answer", Outage: true}
	}
	e := CredentialError{Cause: step + " failed", Remedy: remedy}
	if status != 0 {
		e.Cause = fmt.Sprintf("%s was refused with %d", step, status)
	}
	if code != "" {
		e.Cause += ", " + code
	}
	if strings.Contains(strings.ToLower(err.Error()), "expired") {
		e.Cause += ", since a credential has expired"
	}
	return e
}

var (
	// errorCode matches the codes of OAuth and of AWS's token service.
	errorCode = regexp.MustCompile(`\b(invalid_(request|client|grant|scope|target)|unauthorized_client|access_denied|` +
		`AccessDenied|ExpiredToken|InvalidIdentityToken|InvalidClientTokenId|IDPRejectedClaim|IDPCommunicationError|Throttling)`)
	busyCode    = regexp.MustCompile(`IDPCommunicationError|Throttling`)
	tokenStatus = regexp.MustCompile(`oauth token request failed \(status (\d+)\)`)
)

// statusIn returns the status in the text of the SDK's error for a token, or 0.
func statusIn(text string) (status int) {
	if match := tokenStatus.FindStringSubmatch(text); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	if strings.Contains(text, "failed to parse token exchange response") || strings.Contains(text, "failed to parse refresh response") {
		return http.StatusOK
	}
	return status
}

// unreached reports whether err is the network's.
func unreached(err error) bool {
	_, request := errors.AsType[*url.Error](err)
	_, connection := errors.AsType[*net.OpError](err)
	gaveUp := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	return request || connection || gaveUp || errors.Is(err, io.ErrUnexpectedEOF)
}

// plainHeader matches the headers that hold no credential. Any other may: a gateway in between can want its own.
var plainHeader = regexp.MustCompile(`^(Accept|Content-|User-Agent|X-Stainless-|Anthropic-(Version|Beta|Workspace-Id))`)

// hider takes a request's credentials out of a text, since an error may quote the request.
func hider(request *http.Request) *strings.Replacer {
	const shortestSecret = 4 // a value such as 1 would spoil the whole text
	var secrets, pairs []string
	for name, values := range request.Header {
		if !plainHeader.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	for _, value := range secrets {
		if credential := strings.TrimPrefix(value, "Bearer "); len(credential) >= shortestSecret {
			pairs = append(pairs, credential, "***")
		}
	}
	return strings.NewReplacer(pairs...)
}

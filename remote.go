package holdpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// Remote is the [Gate] of a Holdpoint server.
type Remote struct {
	URL   string // the console's, such as https://holdpoint.example.org
	Token string // from holdpoint token add NAME --role executor

	// AllowHTTP lets the token travel in clear to a host other than this one.
	AllowHTTP bool
	// Transport makes the requests; nil means [http.DefaultTransport]. No redirect is followed.
	Transport http.RoundTripper
}

// RemoteFromEnv returns the gate that HOLDPOINT_URL and HOLDPOINT_TOKEN name. HOLDPOINT_TOKEN_FILE can
// name a file that has the token instead. A setting that is missing or wrong is an error.
func RemoteFromEnv() (*Remote, error) {
	token, err := secret.FromEnv("HOLDPOINT_TOKEN")
	if err != nil {
		return nil, err
	}
	r := &Remote{URL: strings.TrimSpace(os.Getenv("HOLDPOINT_URL")), Token: token}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("check HOLDPOINT_URL and HOLDPOINT_TOKEN: %w", err)
	}
	return r, nil
}

const (
	// answerWithin is how long the server has to answer, beyond the wait that it was asked for.
	answerWithin = 45 * time.Second
	// maxAnswer has room for the largest input, which a grant holds twice.
	maxAnswer = 32 << 20
)

// statuses holds the answer that each HTTP status must carry to be believed.
var statuses = map[int]string{
	http.StatusCreated: protocol.Granted, http.StatusAccepted: protocol.NotYet,
	http.StatusForbidden: protocol.Refused, http.StatusNotFound: protocol.Absent, http.StatusConflict: protocol.Taken,
}

// Claim asks the server once for a call. Use [Wrap] or [Guard], which also wait, run and report.
func (r *Remote) Claim(ctx context.Context, c protocol.Claim) (answer protocol.Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.Wait)*time.Second+answerWithin)
	defer cancel()
	code, body, err := r.post(ctx, "/executions", c)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(body, &answer)
	if err != nil || answer.Status == "" || answer.Status != statuses[code] {
		return protocol.Answer{}, unexpected(code, body)
	}
	return answer, nil
}

// Report tells the server what came of a grant. [Wrap] and [Guard] call it.
func (r *Remote) Report(ctx context.Context, o protocol.Outcome) error {
	code, body, err := r.post(ctx, "/executions/outcomes", o)
	if err == nil && code >= http.StatusMultipleChoices {
		return unexpected(code, body)
	}
	return err
}

func (r *Remote) check() error {
	if r == nil || r.URL == "" || r.Token == "" {
		return fmt.Errorf("%w: it takes a URL and a token", errNoGate)
	}
	switch u, err := url.Parse(r.URL); {
	case err != nil || !isPlainWebURL(u):
		return errors.New("the gate's URL must be the console's, such as https://holdpoint.example.org")
	case u.Scheme == "http" && !r.AllowHTTP && !loopback.Is(u.Hostname()):
		return errors.New("plain http would send the gate's token in clear; use https")
	}
	return nil
}

func isPlainWebURL(u *url.URL) bool {
	web := u.Scheme == "http" || u.Scheme == "https"
	return web && u.Hostname() != "" && u.User == nil && u.RawQuery == ""
}

func (r *Remote) post(ctx context.Context, path string, in any) (code int, answer []byte, err error) {
	if err := r.check(); err != nil {
		return 0, nil, err
	}
	body, err := json.Marshal(in, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return 0, nil, err
	}
	address := strings.TrimRight(r.URL, "/") + protocol.Prefix + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(r.Token))
	request.Header.Set("Content-Type", "application/json")
	response, err := cmp.Or(r.Transport, http.DefaultTransport).RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", protocol.ErrUnavailable, err)
	}
	return response.StatusCode, answer, nil
}

// unexpected describes an answer that is none of the gate's. It quotes only the API's own
// explanation: any other body could be a proxy's echo of the request, token and all.
func unexpected(code int, body []byte) error {
	var problem struct {
		Detail string `json:"detail"`
	}
	_ = json.Unmarshal(body, &problem) // the status stands without it
	detail := cmp.Or(problem.Detail, "that is not an answer of Holdpoint's")
	err := fmt.Errorf("the server answered %d %s: %.300s", code, http.StatusText(code), detail)
	if code >= http.StatusInternalServerError || code == http.StatusTooManyRequests {
		return fmt.Errorf("%w: %w", protocol.ErrUnavailable, err)
	}
	return err
}

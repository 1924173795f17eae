package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"time"

	"cloud.google.com/go/compute/metadata"
	"github.com/anthropics/anthropic-sdk-go/v2/googlecloud"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/sync/singleflight"
)

const (
	googleWorkspaceVariable = "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID"
	googleURLVariable       = "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"
	googleScope             = "https://www.googleapis.com/auth/cloud-platform"
	checkGoogle             = "check the service account, or GOOGLE_APPLICATION_CREDENTIALS"

	googleTokenTimeout = 10 * time.Second
)

var (
	errNoGoogleCredentials = CredentialError{Cause: "no Google credentials were found", Remedy: checkGoogle}
	workspaceInURL         = regexp.MustCompile(`/workspaces/([\w-]+)`)
)

// onGoogleCloud opens the platform on Google Cloud, by Google's application default credentials.
func onGoogleCloud(ctx context.Context, choice Choice) (a access, err error) {
	a.credential, a.remedy = "the Google credentials", "check their IAM roles, and ANTHROPIC_GOOGLE_CLOUD_PROJECT"
	a.workspace, err = googleWorkspace(choice)
	if err != nil {
		return a, err
	}
	identity, err := findGoogleIdentity(ctx)
	if err != nil {
		return a, err
	}
	project := cmp.Or(os.Getenv("ANTHROPIC_GOOGLE_CLOUD_PROJECT"), os.Getenv("GOOGLE_CLOUD_PROJECT"), identity.ProjectID)
	client, err := googlecloud.NewClient(ctx, googlecloud.ClientConfig{Project: project, WorkspaceID: a.workspace, SkipAuth: true})
	if err != nil { // all else that it checks has been given
		return a, CredentialError{Cause: "no Google Cloud project was found", Remedy: "set ANTHROPIC_GOOGLE_CLOUD_PROJECT"}
	}
	a.options = slices.Concat(client.Options, []option.RequestOption{
		option.WithMiddleware(identity.authorize), option.WithoutEnvironmentDefaults(),
	})
	return a, nil
}

// googleWorkspace returns the workspace, which is a part of each URL there.
func googleWorkspace(choice Choice) (string, error) {
	if err := checkBaseURL(googleURLVariable); err != nil {
		return "", err
	}
	chosen, err := choice.workspace(googleWorkspaceVariable)
	if err != nil {
		return "", err
	}
	inURL := chosen
	if match := workspaceInURL.FindStringSubmatch(os.Getenv(googleURLVariable)); match != nil {
		inURL = match[1]
	}
	switch {
	case inURL == "":
		return "", CredentialError{
			Cause: "the platform on Google Cloud needs a workspace", Remedy: "name it with --workspace or " + googleWorkspaceVariable,
		}
	case chosen != "" && chosen != inURL:
		cause := fmt.Sprintf("%s is of the workspace %.100q, and the chosen one is %q", googleURLVariable, inURL, chosen)
		return "", CredentialError{Cause: cause}
	}
	return inURL, nil
}

// googleIdentity gives Google's tokens, or a CredentialError.
type googleIdentity struct {
	*google.Credentials
	fetching singleflight.Group

	// What came of the latest request for a token, which Google's errors have only as text. They are fetch's alone.
	status int
	err    error
}

func findGoogleIdentity(ctx context.Context) (*googleIdentity, error) {
	id := &googleIdentity{}
	client := &http.Client{Transport: id, Timeout: googleTokenTimeout}
	lasting := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client) // each later token is fetched under it
	searched := make(chan error, 1)
	go func() { // since the search heeds no deadline
		var err error
		id.Credentials, err = google.FindDefaultCredentials(lasting, googleScope)
		searched <- err
	}()
	select {
	case <-time.After(instanceTimeout):
		return nil, errNoGoogleCredentials
	case err := <-searched:
		switch {
		case err == nil:
			return id, nil
		case os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != "":
			return nil, CredentialError{Cause: "GOOGLE_APPLICATION_CREDENTIALS names no file that can be read as Google credentials"}
		}
		return nil, errNoGoogleCredentials
	}
}

// RoundTrip sends a request for a token.
func (id *googleIdentity) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	id.status, id.err = 0, err
	if err == nil {
		id.status = response.StatusCode
	}
	return response, err
}

// authorize gives a request its token. The SDK's own middleware would wait for one past the request's deadline.
func (id *googleIdentity) authorize(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	var silence <-chan time.Time
	if id.ofInstance() {
		silence = time.After(instanceTimeout)
	}
	fetched := id.fetching.DoChan("", func() (any, error) { return id.fetch() })
	select {
	case <-request.Context().Done():
		return nil, request.Context().Err()
	case <-silence:
		return nil, errNoGoogleCredentials
	case result := <-fetched:
		if result.Err != nil {
			return nil, result.Err
		}
		result.Val.(*oauth2.Token).SetAuthHeader(request)
		return next(request)
	}
}

// ofInstance reports whether the tokens come from the metadata server.
func (id *googleIdentity) ofInstance() bool { return id.JSON == nil }

// fetch returns the token, which the source keeps while it is valid.
func (id *googleIdentity) fetch() (*oauth2.Token, error) {
	id.status, id.err = 0, nil
	token, err := id.TokenSource.Token()
	if err == nil {
		return token, nil
	}
	if answer, ok := errors.AsType[*metadata.Error](err); ok {
		id.status = answer.Code
	}
	const step = "the request for a Google token"
	switch {
	case id.ofInstance() && id.status < http.StatusInternalServerError:
		return nil, errNoGoogleCredentials
	case id.err != nil:
		return nil, CredentialError{Cause: step + " got no answer", Outage: true}
	}
	return nil, tokenFailure(step, err, id.status, checkGoogle)
}

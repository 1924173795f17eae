package identity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// The bounds on what is read from Microsoft Graph for one login.
const (
	maxGraphPages = 20
	maxGraphPage  = 4 << 20 // bytes
)

var objectID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// MapsObjectIDs reports whether every group that gives a role is named as Entra ID names one by default.
func (p *Provider) MapsObjectIDs() bool {
	for group := range p.grants {
		if !objectID.MatchString(group) {
			return false
		}
	}
	return true
}

// graphGroups asks Microsoft Graph for the groups that Entra ID left out of a token. Graph is where
// discovery puts userinfo, in every cloud. The address in the token is not used: it can name a retired API.
func (p *Provider) graphGroups(ctx context.Context, r *redeemed) (ids []string, err error) {
	if !p.MapsObjectIDs() {
		return nil, errors.New("there are too many for the token, and Microsoft Graph gives only object ids, where --oidc-group has a name")
	}
	userinfo, err := url.Parse(r.Userinfo)
	if err != nil {
		return nil, err
	}
	graph := userinfo.Scheme + "://" + userinfo.Host + "/"
	next := graph + "v1.0/me/transitiveMemberOf?$select=id&$top=999"
	for range maxGraphPages {
		page, err := p.askGraph(ctx, r, next)
		if err != nil {
			return nil, fmt.Errorf("there are too many for the token, and Microsoft Graph did not list them: %w", err)
		}
		for _, group := range page.Value {
			ids = append(ids, group.ID)
		}
		next = page.Next
		if next == "" {
			return ids, nil
		}
		if !strings.HasPrefix(next, graph) { // where the access token must not go
			break
		}
	}
	return nil, errors.New("there are too many for the token, and Microsoft Graph's list of them could not be read to its end")
}

type graphPage struct {
	Value []struct {
		ID string `json:"id"`
	} `json:"value"`
	Next  string `json:"@odata.nextLink"`
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (p *Provider) askGraph(ctx context.Context, r *redeemed, address string) (page graphPage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return page, err
	}
	r.tokens.SetAuthHeader(request)
	response, err := p.client.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxGraphPage), &page)
	switch {
	case response.StatusCode != http.StatusOK:
		return page, fmt.Errorf("%d %s: %s", response.StatusCode, page.Error.Code, page.Error.Message)
	case err != nil || page.Value == nil:
		return page, errors.New("its answer is not a list")
	}
	return page, nil
}

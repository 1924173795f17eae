package qualify

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
)

// browser uses the console's pages and forms. It keeps cookies, and follows redirects.
type browser struct {
	*bench
	client *http.Client
}

// browser returns one in which a user is signed in or, for the empty user, a stranger's.
func (b *bench) browser(user string) browser {
	jar := must(cookiejar.New(nil))
	if user != "" {
		jar.SetCookies(must(url.Parse(b.url)), []*http.Cookie{{Name: "holdpoint_signin", Value: b.signIn(user)}})
	}
	return browser{b, &http.Client{Jar: jar}}
}

// webPage is the HTML at which a request ends.
type webPage string

func (w browser) open(path string) webPage { return w.request(http.MethodGet, path, nil) }

func (w browser) send(path string, form url.Values) webPage {
	return w.request(http.MethodPost, path, form)
}

func (w browser) request(method, path string, form url.Values) webPage {
	request := must(http.NewRequestWithContext(w.ctx, method, w.url+path, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := w.client.Do(request)
	check(err)
	defer response.Body.Close()
	return webPage(must(io.ReadAll(response.Body)))
}

// shows says whether the page's text has some words.
func (p webPage) shows(words string) string {
	return yesNo(strings.Contains(html.UnescapeString(tag.ReplaceAllString(string(p), "")), words))
}

var passkeyOptions = regexp.MustCompile(`data-options="([^"]*)"`)

// challenge is what the page asks a passkey to sign. It is zero if it asks for none.
func (p webPage) challenge() (challenge evidence.Hash) {
	var options struct {
		Challenge []byte `json:"challenge"`
	}
	if found := passkeyOptions.FindStringSubmatch(string(p)); found != nil {
		check(json.Unmarshal([]byte(html.UnescapeString(found[1])), &options))
	}
	copy(challenge[:], options.Challenge)
	return challenge
}

package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// The hidden fields that render adds to every form that is posted. A script need send neither.
const (
	onceField = "once" // when the form was served, and a secret that no other form has
	pageField = "page" // the page that had the form
)

// repeatable are the routes that do their work each time: two change nothing, and a browser drops
// the first of two downloads.
var repeatable = []string{"POST /sign/challenge", "POST /signout", "POST /export"}

var postedForm = regexp.MustCompile(`(?s)<form [^>]*method="post".*?</form>`)

// stamp adds the hidden fields to each form of a page.
func (v *visit) stamp(page string, now time.Time) string {
	canBeShownAgain := v.Method == http.MethodGet && v.URL.Path != CallbackPath
	return postedForm.ReplaceAllStringFunc(page, func(form string) string {
		tag, _, _ := strings.Cut(form, ">")
		fields := hidden(onceField, fmt.Sprint(now.Unix(), ".", rand.Text()))
		if canBeShownAgain && strings.Contains(tag, " action=") { // or else it is sent to its own page
			fields += hidden(pageField, v.URL.RequestURI())
		}
		return strings.TrimSuffix(form, "</form>") + fields + "</form>"
	})
}

func hidden(name, value string) string {
	return `<input type="hidden" name="` + name + `" value="` + html.EscapeString(value) + `">`
}

var errOldForm = problem{http.StatusConflict, "This page is out of date",
	"The page was opened over a day ago. Check that this is still needed, then send it again."}

// once serves a form. It does the form's act the first time, and gives every copy of the form the
// same answer. If act returns an error, the answer is the form's page, with the cause and all that was typed.
func (c *console) once(act func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if slices.Contains(repeatable, v.Pattern) {
			return c.refuse(v, v.sent(), act(v))
		}
		if !v.PostForm.Has(onceField) {
			return c.give(v, c.answerTo(v, act))
		}
		if v.account != nil && v.outlivesAnswer(c.Store.Now()) {
			return c.refuse(v, v.sent(), errOldForm)
		}
		a, err := c.answerOnce(v, act)
		if err != nil {
			return c.refuse(v, v.sent(), err)
		}
		// Long after a click, the first answer's notice may be untrue: its stop may have been released.
		if a.Status == http.StatusSeeOther && !a.Kept.IsZero() && c.Store.Now().Sub(a.Kept) > answerWait {
			return v.tell(a.Headers.Get("Location"), sentBefore)
		}
		return c.give(v, a)
	}
}

var sentBefore = notice{warn, "You sent this form before, so nothing more was done.", "To do it again, reload its page first."}

// outlivesAnswer reports whether the form is so old that an earlier answer to it may be forgotten.
func (v *visit) outlivesAnswer(now time.Time) bool {
	served, _, _ := strings.Cut(v.PostForm.Get(onceField), ".")
	seconds, _ := strconv.ParseInt(served, 10, 64) // anything else is very old
	return now.Sub(time.Unix(seconds, 0)) > answerLife
}

func (c *console) answerOnce(v *visit, act func(*visit) error) (answer, error) {
	place := c.placeOf(v)
	first, err := place.claim()
	if err != nil {
		return answer{}, err
	}
	if !first {
		return place.await(v.Context())
	}
	a := c.answerTo(v, act)
	if err := place.keep(a); err != nil { // the act stands, so its answer is still given
		c.Logger.Error("the answer to a form was not kept", "error", err)
	}
	return a, nil
}

// placeOf returns where the answer to the visitor's form is kept. A form in which anything was
// changed is another form.
func (c *console) placeOf(v *visit) answerPlace {
	parts := []string{v.URL.Path, v.PostForm.Encode(), string(v.upload.content)}
	if v.account == nil {
		return strangerPlace(c.Store, parts...)
	}
	return ownPlace(c.Store, append(parts, v.account.User)...)
}

// answerTo does an act to its end, even if the browser leaves, as it does at a second click.
func (c *console) answerTo(v *visit, act func(*visit) error) answer {
	response := newRecorder()
	acting := *v
	acting.Request, acting.w = v.WithContext(context.WithoutCancel(v.Context())), response
	err := act(&acting)
	if errors.Is(err, identity.ErrUnvouched) {
		err = c.askProvider(&acting)
	}
	if err != nil {
		p := c.problemOf(v, err)
		return answer{Refusal: &p}
	}
	return response.answer
}

func (c *console) give(v *visit, a answer) error {
	if a.Refusal != nil {
		return c.refuse(v, v.sent(), *a.Refusal)
	}
	maps.Copy(v.w.Header(), a.Headers)
	v.w.WriteHeader(a.Status)
	_, _ = v.w.Write(a.Body) // it fails only if the browser has gone
	return nil
}

// recorder is a response that has yet to be sent.
type recorder struct{ answer }

func newRecorder() *recorder { return &recorder{answer{Status: http.StatusOK, Headers: http.Header{}}} }

func (r *recorder) Header() http.Header    { return r.Headers }
func (r *recorder) WriteHeader(status int) { r.Status = status }

func (r *recorder) Write(p []byte) (int, error) {
	r.Body = append(r.Body, p...)
	return len(p), nil
}

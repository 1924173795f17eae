package console

import (
	"encoding/base64"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/store"
)

// maxNotice keeps each half of a notice, in characters, within what a cookie holds.
const maxNotice = 300

// done ends a form whose act is done. The visitor goes on to path, which says so once.
func (v *visit) done(path, title, text string) error { return v.tell(path, notice{good, title, text}) }

// tell sends the visitor to path, with a notice. It travels in a cookie, so no address can bring it up.
func (v *visit) tell(path string, n notice) error { return v.tellOf(path, told{notice: n}) }

// told is a notice on its way. It has only the key of a call, so that nothing of the call's content is kept with it.
type told struct {
	notice
	About store.CallKey `json:",omitzero"` // the call whose headline follows the title, if any
}

func (v *visit) tellOf(path string, t told) error {
	t.Title, t.Text = prose.Brief(t.Title, maxNotice), prose.Brief(t.Text, maxNotice)
	encoded, err := json.Marshal(t, rawjson.Lenient)
	if err != nil {
		return err
	}
	cookie := v.newCookie(noticeCookie, base64.RawURLEncoding.EncodeToString(encoded))
	cookie.MaxAge = 60
	http.SetCookie(v.w, cookie)
	return v.redirect(path)
}

// takeNotice returns the notice that waits for the visitor, if any, and removes it.
func (v *visit) takeNotice() (n told) {
	encoded, _ := base64.RawURLEncoding.DecodeString(v.cookieValue(noticeCookie)) // a broken one is no notice
	if v.refreshing() || json.Unmarshal(encoded, &n) != nil {
		return told{}
	}
	cookie := v.newCookie(noticeCookie, "")
	cookie.MaxAge = -1
	http.SetCookie(v.w, cookie)
	if isAnswer := v.PostForm.Encode() != ""; isAnswer { // to a later form, of which the notice says nothing
		return told{}
	}
	return n
}

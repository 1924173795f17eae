package console

import (
	"crypto/rand"
	"sync"
)

// freezer serves the forms that freeze a document.
type freezer struct {
	*console
	latest sync.Map // each user's *frozenForm
}

// frozenForm is the last form by which someone froze a document.
type frozenForm struct {
	sync.Mutex
	sent  string
	entry int64
}

// once runs freeze, unless the same form has just done so, as on a double click. Then it returns the
// entry that the first one made. A form's nonce tells it from the same values on a page opened anew.
func (f *freezer) once(v *visit, freeze func() (int64, error)) (int64, error) {
	stored, _ := f.latest.LoadOrStore(v.account.User, &frozenForm{})
	last, sent := stored.(*frozenForm), v.URL.Path+"?"+v.Form.Encode()
	last.Lock()
	defer last.Unlock()
	if last.sent == sent && v.Form.Has("nonce") {
		return last.entry, nil
	}
	entry, err := freeze()
	if err == nil {
		last.sent, last.entry = sent, entry
	}
	return entry, err
}

// freezing is embedded in each page that has such a form.
type freezing struct{}

// Nonce is for the template "once".
func (freezing) Nonce() string { return rand.Text() }

package console

import (
	"net/http"
)

// The cookies.
const (
	signInCookie = "holdpoint_signin"
	markCookie   = "holdpoint_mark"   // see identity.BrowserMark
	loginCookie  = "holdpoint_login"  // ties logins at the identity provider to the browser that began them
	noticeCookie = "holdpoint_notice" // what a form did, until the next page has said so
)

// newCookie returns a cookie that, under https, no other host of the domain can set or read.
func (v *visit) newCookie(name, value string) *http.Cookie {
	if v.secure {
		name = "__Host-" + name
	}
	// Lax, so that a link to a call opens it and the identity provider can send people back.
	return &http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true, Secure: v.secure, SameSite: http.SameSiteLaxMode}
}

func (v *visit) cookieValue(name string) string {
	cookie, err := v.Cookie(v.newCookie(name, "").Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// secret returns the visitor's sign-in, which may be empty or invalid.
func (v *visit) secret() string { return v.cookieValue(signInCookie) }

// setSecret stores a sign-in in the browser, or removes it if secret is empty. The rest of the
// visit sees the new one.
func (v *visit) setSecret(secret string) {
	cookie := v.newCookie(signInCookie, secret)
	v.Request = v.Clone(v.Context())
	v.Header.Del("Cookie")
	v.AddCookie(cookie)
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

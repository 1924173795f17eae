package doctor

import (
	"context"
	"crypto/tls"
	"time"
)

func (e *examination) settings(context.Context) []Finding {
	if err := e.Settings(); err != nil {
		return []Finding{fail("%v", err).then("See holdpoint serve --help.")}
	}
	found := []Finding{ok("serve takes these flags and variables")}
	if e.TLSCert == "" {
		return found
	}
	pair, err := tls.LoadX509KeyPair(e.TLSCert, e.TLSKey)
	if err != nil { // its text has the path, which may be the key put in the wrong variable
		return []Finding{fail("the TLS certificate and key cannot be read, or are no pair").
			then("Give --tls-cert and --tls-key two PEM files that this user can read.")}
	}
	return append(found, judgeCertificate(pair.Leaf.NotAfter))
}

func judgeCertificate(expires time.Time) Finding {
	const renewWithin = 14 * 24 * time.Hour
	const renew = "Renew it, and restart serve."
	left, date := time.Until(expires), expires.UTC().Format(time.DateOnly)
	switch {
	case left < 0:
		return fail("the TLS certificate ran out on %s", date).then(renew)
	case left < renewWithin:
		return warn("the TLS certificate runs out on %s", date).then(renew)
	}
	return ok("the TLS certificate lasts until %s", date)
}

func (e *examination) mail(ctx context.Context) []Finding {
	if e.Mail == nil {
		return []Finding{warn("e-mail is not set up, so it tells nobody of a waiting call").
			then("Set --smtp, --mail-from and --mail-fallback, unless another channel does that.")}
	}
	encrypted, err := e.Mail(ctx)
	switch {
	case err != nil:
		return []Finding{fail("%v", err).then("Check the --smtp flags, and HOLDPOINT_SMTP_PASSWORD or HOLDPOINT_SMTP_OAUTH_SECRET.")}
	case encrypted:
		return []Finding{ok("the server took the connection and any password, over TLS; nothing was sent")}
	}
	return []Finding{ok("the server took the connection and any password, without TLS; nothing was sent")}
}

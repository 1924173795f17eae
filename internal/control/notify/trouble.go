package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// maxPause bounds the wait that a server can ask for.
const maxPause = time.Hour

// refusedOnWindows is WSAECONNREFUSED, which Go does not take for ECONNREFUSED.
const refusedOnWindows = syscall.Errno(10061)

// fault is why a try failed.
type fault struct {
	// cause is in our own words. An error's text can quote a URL, and a server's can repeat
	// whatever it was sent, so neither is ever passed on.
	cause string
	pause time.Duration // that the server asked for
	final bool          // another try cannot help

	personal bool // the server works, and did not take this recipient
}

// unreached describes an error that came with no answer from the server.
func unreached(ctx context.Context, err error) *fault {
	netErr, _ := errors.AsType[net.Error](err)
	timedOut := netErr != nil && netErr.Timeout()
	switch {
	case is[*net.DNSError](err):
		return &fault{cause: "the server's name was not found"}
	case ctx.Err() != nil || timedOut:
		return &fault{cause: "the server did not answer in time"}
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, refusedOnWindows):
		return &fault{cause: "the connection was refused"}
	case is[*tls.CertificateVerificationError](err):
		return &fault{cause: "the server's certificate is not trusted"}
	case is[tls.RecordHeaderError](err):
		return &fault{cause: "the server does not speak TLS on that port"}
	}
	return &fault{cause: "the connection failed, or the answer made no sense"}
}

// Unreached says, in our own words, why a server gave no answer. It quotes nothing from err.
func Unreached(ctx context.Context, err error) string { return unreached(ctx, err).cause }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// noteFailure keeps a failed try to a mailbox, which is empty for a room. A refused mailbox is its
// holder's trouble, and not the channel's, unless the fallback address that covers for it is refused too.
func (c *courier) noteFailure(tx *store.Tx, a address, mailbox string, f *fault) {
	now := tx.Now()
	if f.personal {
		health.RefusedAddresses.Put(tx, a.To, health.Refusal{Address: mailbox, Cause: f.cause, Latest: now})
	}
	if f.personal && !losesMail(tx) {
		return
	}
	t := health.Trouble{Channel: c.Name, Cause: f.cause, Since: now, Latest: now, Pause: now.Add(min(f.pause, maxPause))}
	if before := health.ChannelTroubles.In(tx, c.Name); before != nil {
		t.Since = before.Since
	}
	health.ChannelTroubles.Put(tx, c.Name, t)
}

// losesMail reports whether the fallback address is refused as well as a person's.
func losesMail(tx *store.Tx) bool {
	refusals, err := health.Refusals(context.Background(), tx.Reader(), tx.Service(), tx.Now())
	_, fallbackRefused := refusals[fallback]
	return err != nil || (fallbackRefused && len(refusals) > 1)
}

func (c *courier) noteSuccess(tx *store.Tx, a address) {
	health.ChannelTroubles.Delete(tx, c.Name)
	if a.To != room {
		health.RefusedAddresses.Delete(tx, a.To)
	}
}

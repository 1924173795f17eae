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

func (c *courier) troubleID(a address) string { return c.Name + " " + a.To }

func (c *courier) noteTrouble(tx *store.Tx, a address, f *fault) {
	now := tx.Now()
	t := health.Trouble{Channel: c.Name, Cause: f.cause, Since: now, Latest: now, Pause: now.Add(min(f.pause, maxPause))}
	if before := health.ChannelTroubles.In(tx, c.troubleID(a)); before != nil {
		t.Since = before.Since
	}
	health.ChannelTroubles.Put(tx, c.troubleID(a), t)
}

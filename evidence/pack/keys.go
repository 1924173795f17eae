package pack

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/fold"
	"github.com/holdpoint/holdpoint/internal/service"
)

// key takes an entry that names a key of the log.
func (v *verifier) key(e evidence.Entry) error {
	if e.Seq != 0 {
		return nil
	}
	return fold.With(e, func(o service.Origin) { v.origin = o.PublicKey })
}

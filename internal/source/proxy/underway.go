package proxy

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// recheckEvery is how long a stream can outlast its token.
const recheckEvery = 5 * time.Second

// underWay is the requests that are being served, each with what ends it.
type underWay struct {
	mu      sync.Mutex
	cancels map[*exchange]context.CancelFunc
	recheck *time.Timer // nil while none is due
}

// endWithToken cancels a long request once its token has ended.
func (x *exchange) endWithToken(cancel context.CancelFunc) (done func()) {
	all := &x.underWay
	all.mu.Lock()
	defer all.mu.Unlock()
	all.cancels[x] = cancel
	if all.recheck == nil {
		all.recheck = time.AfterFunc(recheckEvery, x.recheckTokens)
	}
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.cancels, x)
	}
}

// recheckTokens looks at each token once, however many requests it has under way.
func (p *Proxy) recheckTokens() {
	ended := map[[2]string]bool{}
	for x, cancel := range p.toRecheck() {
		key := [2]string{x.token, x.workflow}
		if _, checked := ended[key]; !checked {
			_, workflow, err := p.applicationOf(context.Background(), x.token)
			_, refused := errors.AsType[refusal](err)
			ended[key] = refused || (err == nil && workflow != x.workflow)
		}
		if ended[key] {
			cancel()
		}
	}
}

// toRecheck returns the requests under way, and sets the time of the next check if there are any.
func (p *Proxy) toRecheck() map[*exchange]context.CancelFunc {
	all := &p.underWay
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.cancels) == 0 {
		all.recheck = nil
	} else {
		all.recheck.Reset(recheckEvery)
	}
	return maps.Clone(all.cancels)
}

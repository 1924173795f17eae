// Package doctor checks whether a server's settings would work, and changes nothing.
//
// A finding never quotes a server's reply or a URL, because either can contain a secret. A system behind the
// gateway and the identity provider are the exceptions: their URLs hold none, and their packages take the credential out of a reply.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// Result is how a check came out.
type Result string

// The results.
const (
	OK      Result = "ok"
	Warning Result = "warning" // a server would run, and somebody should know of this
	Failed  Result = "failed"  // it would not work, or could lose evidence
)

// Finding is one line of the report. A check can have several.
type Finding struct {
	Check  string `json:"check"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Next   string `json:"next,omitzero"` // what to do; empty if it is ok
}

func ok(format string, args ...any) Finding {
	return Finding{Result: OK, Detail: fmt.Sprintf(format, args...)}
}

func warn(format string, args ...any) Finding {
	return Finding{Result: Warning, Detail: fmt.Sprintf(format, args...)}
}

func fail(format string, args ...any) Finding {
	return Finding{Result: Failed, Detail: fmt.Sprintf(format, args...)}
}

// then adds the advice on what to do.
func (f Finding) then(next string) Finding {
	f.Next = next
	return f
}

// Config is what to check.
type Config struct {
	Settings        func() error // finds what a server would refuse in its flags
	TLSCert, TLSKey string
	ProxyListen     string // empty if the proxy is off
	GatewayListen   string // likewise
	Observe         bool
	Provider        identity.ProviderConfig
	Platform        *platform.Client
	NoPlatform      error // the error of platform.Connect, if Platform is nil
	Store           store.Config
	NoStore         error                                             // why Store is not known
	Policy          string                                            // a file; empty for none
	Mail            func(context.Context) (encrypted bool, err error) // nil if it is not set up
	Limit           time.Duration                                     // for each check
}

// Run makes all checks side by side.
func Run(ctx context.Context, c Config) []Finding {
	ctx, cancel := context.WithTimeout(ctx, c.Limit)
	defer cancel()
	e := &examination{
		Config: c,
		probe: start(ctx, func() (probe, error) {
			if c.NoPlatform != nil {
				return probe{}, c.NoPlatform
			}
			return probePlatform(ctx, c.Platform)
		}),
		policyFile: start(ctx, func() (*policy.Policy, error) {
			if c.Policy == "" {
				return policy.None(), nil
			}
			return policy.Load(c.Policy)
		}),
	}
	e.condition = start(ctx, func() (store.Condition, error) { return e.examineStore(ctx) })
	checks := []struct {
		name string
		run  func(context.Context) []Finding
	}{
		{"settings", e.settings}, {"credentials", e.credentials}, {"clock", e.clock},
		{"database", e.database}, {"key", e.key}, {"disk", e.disk}, {"files", e.files},
		{"policy", e.policy}, {"roles", e.roles}, {"proxy", e.proxy}, {"gateway", e.gateway},
		{"systems", e.systems}, {"provider", e.provider}, {"mail", e.mail}, {"recipients", e.recipients},
	}
	// A check whose server does not answer gets a little longer, so that it can name that server.
	extended, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.Limit+c.Limit/4+time.Second)
	defer cancel()
	found := make([][]Finding, len(checks))
	var group sync.WaitGroup
	for i, check := range checks {
		group.Go(func() {
			wait := start(extended, func() ([]Finding, error) { return check.run(ctx), nil })
			findings, err := wait()
			if err != nil {
				findings = []Finding{fail("the check did not end within %s", c.Limit).
					then("See whether a file system hangs, or raise --timeout.")}
			}
			for _, f := range findings {
				f.Check = check.name
				found[i] = append(found[i], f)
			}
		})
	}
	group.Wait()
	return slices.Concat(found...)
}

// examination holds what several checks share. Each function waits for work that is done only once.
type examination struct {
	Config
	probe      func() (probe, error)
	condition  func() (store.Condition, error)
	policyFile func() (*policy.Policy, error)

	// These may be read once condition has returned no error.
	logins   []identity.LoginTrouble
	refusals map[string]health.Refusal
}

// examineStore reads the store's condition, and what the server has noted there of logins and of mail.
func (e *examination) examineStore(ctx context.Context) (store.Condition, error) {
	if e.NoStore != nil {
		return store.Condition{}, e.NoStore
	}
	return store.Examine(ctx, e.Store, func(r store.Reader, state *service.State) (err error) {
		e.logins, err = identity.LoginTroubles(ctx, r, e.Provider.Issuer, time.Now())
		if err != nil {
			return err
		}
		e.refusals, err = health.Refusals(ctx, r, state, time.Now())
		return err
	})
}

// start begins work, and returns a function that waits for it until ctx ends. Work that is stuck
// in a system call is left behind.
func start[T any](ctx context.Context, work func() (T, error)) func() (T, error) {
	var value T
	var err error
	done := make(chan struct{})
	go func() {
		value, err = work()
		close(done)
	}()
	return sync.OnceValues(func() (T, error) {
		select {
		case <-done:
		case <-ctx.Done():
		}
		select {
		case <-done: // even if ctx has ended too, during the wait for other work
			return value, err
		default:
			var none T
			return none, ctx.Err()
		}
	})
}

// unchecked stands for a check that depends on one that failed.
func unchecked(what string) []Finding {
	return []Finding{warn("not checked, since the %s could not be read", what).then("Fix that first.")}
}

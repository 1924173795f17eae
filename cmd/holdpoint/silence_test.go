//go:build long && unix

package main

import (
	"bytes"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// relay passes connections on to PostgreSQL. Once one is silent, neither end hears anything more
// of the other, not even that it has closed.
type relay struct {
	url       string
	failovers atomic.Int64
	// trap is called before a connection that has locked the head is heard again. If it returns true, that connection goes silent.
	trap atomic.Pointer[func() bool]
	deaf atomic.Bool // new connections are silent too
}

func newRelay(t *testing.T, database string) *relay {
	config, err := pgconn.ParseConfig(database)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	u, urlErr := url.Parse(database)
	if err := errors.Join(err, listenErr, urlErr); err != nil {
		t.Fatal(err)
	}
	query := u.Query()
	query.Del("host")
	query.Del("port")
	query.Set("sslmode", "disable")
	u.Host, u.RawQuery = listener.Addr().String(), query.Encode()
	r := &relay{url: u.String()}

	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	var open []net.Conn
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial(network, address)
			if err != nil {
				t.Error(err)
				return
			}
			open = append(open, client, server)
			r.join(client, server)
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		for _, conn := range open {
			conn.Close()
		}
	})
	return r
}

func (r *relay) join(client, server net.Conn) {
	var muted, hasHead atomic.Bool
	born := r.failovers.Load()
	silent := func() bool { return muted.Load() || r.deaf.Load() || r.failovers.Load() != born }
	pass := func(from, to net.Conn) {
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			// The head's row comes back once the server has locked it.
			if from == server && bytes.Contains(buffer[:n], []byte("— holdpoint/")) {
				hasHead.Store(true)
			}
			if trap := r.trap.Load(); from == client && hasHead.Swap(false) && trap != nil && (*trap)() {
				muted.Store(true)
			}
			if silent() {
				return
			}
			if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
				to.Close()
				return
			}
		}
	}
	go pass(client, server)
	go pass(server, client)
}

// inWrite silences the next connection that has the log's head locked, calls also, and returns.
func (r *relay) inWrite(also func()) {
	var sprung atomic.Bool
	done := make(chan struct{})
	trap := func() bool {
		if sprung.Swap(true) {
			return false
		}
		also()
		close(done)
		return true
	}
	r.trap.Store(&trap)
	<-done
}

func (r *relay) failOver() { r.failovers.Add(1) }

// answers requires that a new ask is answered, and logs how long that took.
func answers(t *testing.T, r *rig.Rig) {
	t.Helper()
	began, id := time.Now(), r.Session().Attempt(simulator.Call{Tool: "mcp:qms/search"})[0]
	rig.Eventually(t, "an ask is answered", func() bool { return r.Sim.Truth(id).Runs == 1 })
	t.Logf("answered after %s", time.Since(began).Round(100*time.Millisecond))
}

// The cases mostly wait, so they run side by side whatever the number of cores.
func TestDatabaseGoesSilent(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	run := func(name string, test func(*testing.T, *rig.Rig, *relay, *member)) {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := rig.New(t, rig.Options{Store: storetest.Postgres(t)})
				link := newRelay(t, r.Options.Store.Database)
				leader := startMember(t, r, "--database", link.url)
				answers(t, r)
				test(t, r, link, leader)
			})
		})
	}
	run("a failover in a write", func(t *testing.T, r *rig.Rig, link *relay, leader *member) {
		link.inWrite(link.failOver)
		answers(t, r)
		leader.awaitReadiness(http.StatusOK)
	})
	run("the writer's connection alone", func(t *testing.T, r *rig.Rig, link *relay, leader *member) {
		link.inWrite(func() {})
		leader.awaitReadiness(http.StatusServiceUnavailable)
		answers(t, r)
		leader.awaitReadiness(http.StatusOK)
	})
	run("for good, beside a standby", func(t *testing.T, r *rig.Rig, link *relay, leader *member) {
		standby := startMember(t, r)
		link.inWrite(func() { link.deaf.Store(true) })
		answers(t, r)
		standby.await("leader", 1)
		leader.awaitReadiness(http.StatusServiceUnavailable)
		leader.stopsCleanly()
	})
	run("a command's connection, in a write", func(t *testing.T, r *rig.Rig, _ *relay, _ *member) {
		link := newRelay(t, r.Options.Store.Database)
		command := process(t, r, "checkpoint", "--database", link.url)
		ended := make(chan error, 1)
		go link.inWrite(func() { ended <- nil })
		rig.Eventually(t, "the trap is set", func() bool { return link.trap.Load() != nil })
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		<-ended
		answers(t, r)
		if command.Wait() == nil {
			t.Error("the command succeeded")
		}
	})
}

func TestServerWhoseStoreIsLockedIsUnreadyAndStops(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		r := rig.New(t, rig.Options{Store: config})
		m := startMember(t, r)
		tx, err := storetest.SQL(t, config).Begin()
		if err == nil {
			_, err = tx.Exec(`UPDATE head SET format = format`)
		}
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = tx.Rollback() }()
		r.Session()
		m.awaitReadiness(http.StatusServiceUnavailable)
		m.stopsCleanly()
	})
}

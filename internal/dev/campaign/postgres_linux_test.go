package campaign

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// cluster is a PostgreSQL server that belongs to one run, which may therefore crash it.
type cluster struct {
	dir     string
	owner   *syscall.Credential // nil unless we are root, as whom it will not run
	process atomic.Pointer[os.Process]
	url     string
	db      *sql.DB
}

func (c *campaign) startCluster() *cluster {
	found := must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb"))
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		storetest.Missing(c.t, "PostgreSQL's initdb")
	}
	bin := filepath.Dir(found[len(found)-1])

	pg := &cluster{dir: must(os.MkdirTemp("", "campaign"))} // a test's own folder is closed to other users
	c.t.Cleanup(func() { os.RemoveAll(pg.dir) })
	if os.Getuid() == 0 {
		u := must(user.Lookup("postgres"))
		uid, gid := must(strconv.Atoi(u.Uid)), must(strconv.Atoi(u.Gid))
		check(os.Chown(pg.dir, uid, gid))
		pg.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	if out, err := pg.command(c.t.Context(), bin+"/initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync",
		"data").CombinedOutput(); err != nil {
		c.t.Fatalf("initdb: %v\n%s", err, out)
	}
	c.background(func(ctx context.Context) {
		repeat(ctx, 500*time.Millisecond, func() {
			// Only processes crash here, so fsync would protect nothing.
			cmd := pg.command(ctx, bin+"/postgres", "-D", "data", "-k", pg.dir, "-c", "listen_addresses=", "-c", "fsync=off")
			cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
			cmd.Stderr = &lines{each: func(line string) {
				c.note("postgres: %.300s", line)
				c.hooks.run(nil, line)
			}}
			if cmd.Start() == nil {
				pg.process.Store(cmd.Process)
				c.note("postgres ended: %v", cmd.Wait())
			}
		})
	})
	pg.url = "postgres:///postgres?user=postgres&port=5432&host=" + pg.dir
	pg.db = storetest.SQL(c.t, store.Config{Database: pg.url})
	c.await("PostgreSQL is up", func() bool { return pg.db.Ping() == nil })
	return pg
}

// command runs as the cluster's owner.
func (pg *cluster) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = pg.dir, []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: pg.owner, Pdeathsig: syscall.SIGQUIT}
	return cmd
}

// backends returns the processes that serve the replicas, or none while the cluster is down.
func (pg *cluster) backends() []string {
	var pids string
	_ = pg.db.QueryRow(`SELECT string_agg(pid::text, ' ') FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> ` +
		`pg_backend_pid()`).Scan(&pids)
	return strings.Fields(pids)
}

// proxy returns the URL at which r reaches the cluster.
func (pg *cluster) proxy(r *replica) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go pg.relay(r, client)
		}
	}()
	return fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", listener.Addr())
}

// relay passes a connection on, and cuts it in place of an answer if a hook says so.
func (pg *cluster) relay(r *replica, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("unix", filepath.Join(pg.dir, ".s.PGSQL.5432"))
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()

	from, to := bufio.NewReader(server), bufio.NewWriter(client)
	var begun, appended bool
	for {
		header, err := from.Peek(5) // a type, and a length that counts itself
		if err != nil {
			return
		}
		message := make([]byte, 1+binary.BigEndian.Uint32(header[1:]))
		if _, err := io.ReadFull(from, message); err != nil {
			return
		}
		var fail bool
		const readyForQuery, commandComplete = 'Z', 'C'
		kind, tag := message[0], string(message[5:])
		switch {
		case kind == readyForQuery && tag == "I": // outside a transaction
			begun, appended = false, false
		case kind == commandComplete && tag == "BEGIN\x00":
			begun = true
		case kind == commandComplete && tag == "UPDATE 1\x00" && begun: // of the head
			appended, fail = true, r.hooks.run(r, uncommitted)
		case kind == commandComplete && tag == "COMMIT\x00" && appended:
			fail = r.hooks.run(r, committed)
		}
		if fail {
			return
		}
		_, err = to.Write(message)
		if err == nil && from.Buffered() == 0 {
			err = to.Flush()
		}
		if err != nil {
			return
		}
	}
}

//go:build unix

package main

import (
	"bufio"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/feed"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestTheFeedIsFollowedAcrossAKill(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		r := rig.New(t, rig.Options{Store: config})
		token, err := identity.New(r.Store).AddToken("siem", service.Auditor)
		if err != nil {
			t.Fatal(err)
		}
		first := startMember(t, r)
		follow := process(t, r, "log", "--follow", "--url", first.url)
		follow.Env = append(follow.Env, "HOLDPOINT_TOKEN="+token)
		out, err := follow.StdoutPipe()
		if err == nil {
			err = follow.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		var followed []string
		lines := bufio.NewScanner(out)
		untilDecided := func(id string) {
			t.Helper()
			for lines.Scan() {
				var line feed.Line
				if err := json.Unmarshal(lines.Bytes(), &line); err != nil || line.Entry != int64(len(followed)) {
					t.Fatalf("line %d is %s: %v", len(followed), lines.Text(), err)
				}
				followed = append(followed, lines.Text()+"\n")
				if line.Kind == "decision" && line.Call == id && line.Tool == "mcp:qms/search" && line.Outcome == "allow" {
					return
				}
			}
			t.Fatal("the feed ended")
		}
		untilDecided(r.Session().Attempt(simulator.Call{Tool: "mcp:qms/search"})[0])
		first.signal(syscall.SIGKILL)
		_ = first.wait()
		startMember(t, r, "--listen", "127.0.0.1"+first.url[strings.LastIndex(first.url, ":"):])
		untilDecided(r.Session().Attempt(simulator.Call{Tool: "mcp:qms/search"})[0])
		if err := follow.Process.Signal(syscall.SIGTERM); err != nil || follow.Wait() != nil {
			t.Errorf("the command ended with %v, %v", follow.ProcessState, err)
		}

		stored, err := process(t, r, "log", "--after", "2").Output()
		if err != nil || !strings.HasPrefix(string(stored), strings.Join(followed[3:], "")) {
			t.Errorf("the store's feed differs from the server's: %v\n%s", err, stored)
		}
		if err := process(t, r, "log", "--follow", "--after", strconv.Itoa(1e9)).Run(); err == nil {
			t.Error("a position past the end was taken")
		}
	})
}

func TestACursorFromBeforeARestoreIsRefusedAndToldWhereToGoOn(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		r := rig.New(t, rig.Options{Store: config})
		run := func(args ...string) string {
			t.Helper()
			out, err := process(t, r, args...).Output()
			if err != nil {
				t.Fatalf("%q: %v", args, err)
			}
			return string(out)
		}
		lastCursor := func() string {
			lines := strings.Split(strings.TrimSpace(run("log")), "\n")
			var last feed.Line
			if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil {
				t.Fatal(err)
			}
			return last.Cursor.String()
		}
		token := strings.TrimSpace(run("token", "add", "siem", "--role", "auditor"))
		kept, file := lastCursor(), filepath.Join(t.TempDir(), "night.backup")
		run("backup", "--out", file)
		run("token", "add", "lost", "--role", "auditor")
		lost := lastCursor()

		r.Options.Store = storetest.SQLite(t)
		if config.Database != "" {
			r.Options.Store = storetest.Postgres(t)
		}
		if said := run("restore", file); !strings.Contains(said, "--after "+kept) {
			t.Errorf("restore does not name %s:\n%s", kept, said)
		}
		server := startMember(t, r) // the log is now longer than it was
		advice, beginsAtTheRestore := "Go on after "+kept+" ", regexp.MustCompile(`\A[^{]*\{.*"kind":"restore"`)
		get := func(after string) (int, string) {
			return server.request(http.MethodGet, server.url+"/api/v1/log?after="+after, token, "")
		}
		if status, said := get(lost); status != http.StatusConflict || !strings.Contains(said, advice) {
			t.Errorf("after %s comes %d: %s", lost, status, said)
		}
		if status, lines := get(kept); status != http.StatusOK || !beginsAtTheRestore.MatchString(lines) {
			t.Errorf("after %s comes %d: %s", kept, status, lines)
		}
		for _, source := range [][]string{{"--data", r.Options.Store.Dir}, {"--url", server.url}} {
			log := func(args ...string) (string, int) {
				command := process(t, r, slices.Concat([]string{"log"}, source, args)...)
				command.Env, command.Stderr = append(command.Env, "HOLDPOINT_TOKEN="+token), nil
				said, _ := command.CombinedOutput() // the exit code tells
				return string(said), command.ProcessState.ExitCode()
			}
			if said, code := log("--after", lost, "--follow"); code != 1 || !strings.Contains(said, advice) {
				t.Errorf("%s: after %s comes %d: %s", source[0], lost, code, said)
			}
			if lines, code := log("--after", kept); code != 0 || !beginsAtTheRestore.MatchString(lines) {
				t.Errorf("%s: after %s comes %d: %s", source[0], kept, code, lines)
			}
		}
	})
}

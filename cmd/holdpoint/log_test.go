//go:build unix

package main

import (
	"bufio"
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

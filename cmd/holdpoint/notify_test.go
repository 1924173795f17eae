package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/demo"
	"github.com/holdpoint/holdpoint/simulator"
)

// noticeRun is a folder, a simulator with paused calls, and a chat server that has one good path.
type noticeRun struct {
	t     *testing.T
	dir   string
	env   []string
	chat  string
	posts chan string
}

func newNoticeRun(t *testing.T) *noticeRun {
	t.Parallel()
	r := &noticeRun{t: t, dir: t.TempDir(), posts: make(chan string, 100)}
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/SECRET" {
			http.NotFound(w, request)
			return
		}
		body, _ := io.ReadAll(request.Body)
		r.posts <- string(body)
	}))
	t.Cleanup(chat.Close)
	sim := simulator.Start(simulator.Options{})
	t.Cleanup(sim.Close)
	pilot, err := demo.Pilot()
	if err == nil {
		_, err = sim.Play(pilot)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.chat, r.env = chat.URL, append(sim.Env(), "HOLDPOINT_SLACK_URL="+chat.URL+"/SECRET")
	return r
}

func (r *noticeRun) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(r.t.Context(), "holdpoint", args...)
	command.Dir, command.Env = r.dir, r.env
	return command
}

func (r *noticeRun) prints(code int, want string, args ...string) {
	r.t.Helper()
	command := r.command(args...)
	output, _ := command.CombinedOutput()
	if got := string(output); command.ProcessState.ExitCode() != code || !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
		r.t.Fatalf("%v ended with %v, want %d and %q:\n%s", args, command.ProcessState, code, want, got)
	}
}

func TestNotifyTestReportsEachChannel(t *testing.T) {
	r := newNoticeRun(t)
	r.prints(0, "slack    sent", "notify", "test")
	if err := os.WriteFile(filepath.Join(r.dir, "teams"), []byte(r.chat+"/SECRET-wrong\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.env = append(r.env, "HOLDPOINT_TEAMS_URL_FILE=teams")
	r.prints(1, "slack    sent\nteams    failed: the server answered 404 Not Found\nholdpoint: 1 of 2 channels failed", "notify", "test")
	r.env = append(r.env, "HOLDPOINT_TEAMS_URL_FILE="+r.chat+"/SECRET")
	r.prints(1, "HOLDPOINT_TEAMS_URL_FILE names a file that cannot be read", "notify", "test")
	r.env = []string{}
	r.prints(1, "no channel is set up", "notify", "test")
}

func TestSyncSendsNotices(t *testing.T) {
	r := newNoticeRun(t)
	r.prints(1, "they need a --public-url", "sync")
	r.prints(0, "sent 0 answers", "sync", "--public-url", "https://holdpoint.example.org/")
	if len(r.posts) == 0 || !strings.Contains(<-r.posts, "<https://holdpoint.example.org/") {
		t.Error("no notice links to the console")
	}
	r.prints(0, "", "verify")
}

func TestServeSendsNotices(t *testing.T) {
	r := newNoticeRun(t)
	r.prints(1, "notices by e-mail", "serve", "--listen", "127.0.0.1:0", "--mail-from", "holdpoint@example.org")

	serve := r.command("serve", "--listen", "127.0.0.1:0")
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = serve.Wait()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for post := ""; !strings.Contains(post, "for a signature"); {
		select {
		case post = <-r.posts:
		case <-ended:
			t.Fatal("serve ended")
		}
	}
}

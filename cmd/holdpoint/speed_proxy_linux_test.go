package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkProxy runs serve, and a bare httputil.ReverseProxy, as processes. docs/maintainers/performance.md has the figures.
func BenchmarkProxy(b *testing.B) {
	install(b)
	for name, load := range map[string]func(*testing.B, func(testing.TB) store.Config){
		"requests": proxiedRequests, "streams": proxiedStreams, "resumed": resumedAmongIdle, "file": proxiedFile,
	} {
		for j, config := range []func(testing.TB) store.Config{storetest.SQLite, storetest.Postgres} {
			b.Run(name+"/"+[]string{"sqlite", "postgres"}[j], func(b *testing.B) {
				for b.Loop() {
					load(b, config)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

// rest is the time between two requests, as the platform's limits would make it.
const rest = 30 * time.Millisecond

// front is a proxy before a workspace.
type front struct {
	*workspace
	url, token string
}

// listenAt returns a free address, and a function that waits until a process listens on it.
func (w *workspace) listenAt() (address string, await func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	address = listener.Addr().String()
	listener.Close()
	return address, func() {
		w.await(func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
}

func (w *workspace) behindBareProxy() front {
	address, await := w.listenAt()
	w.start("bare-proxy", address)
	await()
	return front{w, "http://" + address, "any"}
}

// behindProxy serves the proxy, for a token with a workflow, whose requests have the most checks.
func (w *workspace) behindProxy(config store.Config, reads int) front {
	grants := []service.RoleGrant{{Role: service.Application, Workflow: "all"}}
	token, err := identity.New(storetest.Open(w.b, config)).Add(service.Account{
		User: "portal", Name: "portal", Token: true, Grants: grants,
	})
	w.must(err)
	rules := filepath.Join(w.b.TempDir(), "policy.yaml")
	w.must(os.WriteFile(rules, []byte(rig.Policy+"workflows: [{name: all, fallback: true}]\n"), 0o600))
	address, await := w.listenAt()
	w.start("holdpoint", "serve", "--data", config.Dir, "--database", config.Database, "--policy", rules,
		"--listen", "127.0.0.1:0", "--proxy-listen", address, "--reads-per-minute", strconv.Itoa(reads))
	await()
	return front{w, "http://" + address, token}
}

func (f front) open(method, path string, body io.Reader) *http.Response {
	request, err := http.NewRequest(method, f.url+path, body)
	f.must(err)
	request.Header.Set("X-Api-Key", f.token)
	request.Header.Set("Holdpoint-Requester", "analyst@example.com")
	request.Header.Set("Content-Type", "application/json")
	if path == "/v1/files" {
		request.Header.Set("Content-Type", "multipart/form-data; boundary=part")
	}
	response, err := http.DefaultClient.Do(request)
	f.must(err)
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(response.Body)
		f.b.Fatalf("%s %s gave %d: %s", method, path, response.StatusCode, said)
	}
	return response
}

// timed returns how long a request takes, to the end of its answer.
func (f front) timed(method, path, body string) time.Duration {
	began := time.Now()
	response := f.open(method, path, strings.NewReader(body))
	defer response.Body.Close()
	_, err := io.Copy(io.Discard, response.Body)
	f.must(err)
	return time.Since(began)
}

func messageOf(size int) string {
	return `{"events":[{"type":"user.message","content":[{"type":"text","text":"` + strings.Repeat("Check the batch. ", size/17) + `"}]}]}`
}

func agentMessage(size int) simulator.Event {
	return simulator.Event{
		JSON: `{"type":"agent.message","content":[{"type":"text","text":"` + strings.Repeat("No deviation. ", size/14) + `"}]}`,
	}
}

// proxiedRequests takes turns with the bare proxy, so that both meet the same machine.
func proxiedRequests(b *testing.B, config func(testing.TB) store.Config) {
	gated, bare := newWorkspace(b, 3).behindProxy(config(b), unpaced), newWorkspace(b, 3).behindBareProxy()
	commits := gate.New(storetest.Open(b, config(b)))
	streams := map[front]*bufio.Reader{}
	for _, f := range []front{gated, bare} {
		for range 200 {
			f.sessions[1].Emit(agentMessage(1000))
		}
		response := f.open(http.MethodGet, "/v1/sessions/"+f.sessions[2].ID+"/events/stream", nil)
		defer response.Body.Close()
		streams[f] = bufio.NewReader(response.Body)
	}
	loads := map[string]func(front) time.Duration{
		"read": func(f front) time.Duration { return f.timed(http.MethodGet, "/v1/sessions/"+f.sessions[1].ID, "") },
		"read-200kB": func(f front) time.Duration {
			return f.timed(http.MethodGet, "/v1/sessions/"+f.sessions[1].ID+"/events", "")
		},
		"event": func(f front) time.Duration {
			began := time.Now()
			id := f.sessions[2].Emit(agentMessage(1000))
			for line := ""; !strings.Contains(line, id); {
				var err error
				line, err = streams[f].ReadString('\n')
				f.must(err)
			}
			return time.Since(began)
		},
		"message": func(f front) time.Duration {
			return f.timed(http.MethodPost, "/v1/sessions/"+f.sessions[0].ID+"/events", messageOf(1000))
		},
		"message-200kB": func(f front) time.Duration {
			return f.timed(http.MethodPost, "/v1/sessions/"+f.sessions[0].ID+"/events", messageOf(200_000))
		},
		"vault": func(f front) time.Duration {
			return f.timed(http.MethodPost, "/v1/vaults", `{"display_name":"Quality"}`)
		},
		"create": func(f front) time.Duration {
			return f.timed(http.MethodPost, "/v1/sessions", `{"environment_id":"env_cloud","agent":"`+f.agent.ID+`"}`)
		},
	}
	const rounds = 100
	var commitTimes []time.Duration
	for _, name := range slices.Sorted(maps.Keys(loads)) {
		var ours, floors []time.Duration
		gated.settle()
		for range rounds {
			floors = append(floors, loads[name](bare))
			time.Sleep(rest)
			ours = append(ours, loads[name](gated))
			time.Sleep(rest)
		}
		b.ReportMetric(1e6*percentile(ours, 50), name+"-µs")
		b.ReportMetric(1e6*percentile(floors, 50), name+"-bare-µs")
	}
	for range rounds {
		began := time.Now()
		gated.must(commits.Object(service.Objection{}))
		commitTimes = append(commitTimes, time.Since(began))
		time.Sleep(rest)
	}
	b.ReportMetric(1e6*percentile(commitTimes, 50), "commit-µs")
}

// proxiedStreams holds 1,000 streams of 100 sessions open, and sends each an event.
func proxiedStreams(b *testing.B, config func(testing.TB) store.Config) {
	for name, f := range map[string]front{
		"": newWorkspace(b, 100).behindProxy(config(b), unpaced), "bare-": newWorkspace(b, 100).behindBareProxy(),
	} {
		var streams []io.Reader
		for i := range 1000 {
			response := f.open(http.MethodGet, "/v1/sessions/"+f.sessions[i%100].ID+"/events/stream", nil)
			defer response.Body.Close()
			streams = append(streams, response.Body)
		}
		for _, s := range f.sessions {
			s.Emit(agentMessage(20_000))
		}
		for _, stream := range streams {
			_, err := io.CopyN(io.Discard, stream, 20_000)
			f.must(err)
		}
		time.Sleep(12 * time.Second) // in which each stream's token is checked again
		b.ReportMetric(peakMemory(f.process.Process.Pid), name+"peak-MB")
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.process.Process.Pid))
		f.must(err)
		b.ReportMetric(number(`RssFile:\s+(\d+) kB`, status)*1024/1e6, name+"executable-MB")
	}
}

// proxiedFile uploads 400 MB.
func proxiedFile(b *testing.B, config func(testing.TB) store.Config) {
	for name, f := range map[string]front{
		"": newWorkspace(b, 0).behindProxy(config(b), unpaced), "bare-": newWorkspace(b, 0).behindBareProxy(),
	} {
		zeros, err := os.Open("/dev/zero")
		f.must(err)
		defer zeros.Close()
		const head, tail = "--part\r\nContent-Disposition: form-data; name=\"file\"; filename=\"scan.pdf\"\r\n\r\n", "\r\n--part--\r\n"
		began := time.Now()
		body := io.MultiReader(strings.NewReader(head), io.LimitReader(zeros, 400e6), strings.NewReader(tail))
		f.open(http.MethodPost, "/v1/files", body).Body.Close()
		b.ReportMetric(time.Since(began).Seconds(), name+"s")
		b.ReportMetric(peakMemory(f.process.Process.Pid), name+"peak-MB")
	}
}

// resumedAmongIdle sends a message to an old session every 5 s, at the default pace, while the watcher has
// yet to list most of them. Its agent then asks at once.
func resumedAmongIdle(b *testing.B, config func(testing.TB) store.Config) {
	const sessions, probes = 100_000, 16
	w := newWorkspace(b, 0)
	for range sessions {
		w.sessions = append(w.sessions, w.agent.Start(simulator.SessionOptions{}))
	}
	f := w.behindProxy(config(b), 600)
	var asks []string
	var sending []time.Duration
	for i := range probes {
		time.Sleep(5 * time.Second)
		s := w.sessions[i*7919%sessions]
		sending = append(sending, f.timed(http.MethodPost, "/v1/sessions/"+s.ID+"/events", messageOf(100)))
		asks = append(asks, s.Attempt(search)...)
	}
	b.ReportMetric(w.slowest(asks), "ask-max-s")
	b.ReportMetric(percentile(sending, 100), "message-max-s")
}

//go:build long && unix

package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

var (
	slipSeed    = flag.Uint64("slips.seed", 1, "the seed of TestNoSlipLoosensTheGate; 0 takes a new one")
	slipRounds  = flag.Int("slips.rounds", 12, "how often it starts serve or sync, on each database")
	slipProgram = flag.String("slips.program", "holdpoint", "the executable that it runs")
)

const slipPolicy = `version: 1
rules:
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes no record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release"], then: deny, why: A person releases batches.}
  - {name: change, tier: controlled, tools: ["mcp:qms/update"], then: review, why: Changes a record.,
     review: {approvers: [{role: qa, count: 2}]}}
`

// chores are the other commands that an operator runs.
var chores = []string{
	"key rotate", "key rotate", "key prepare", "verify", "report", "reindex", "checkpoint", "user list", "user add spare#",
	"token add spare# --role auditor", "export --out pack#.zip", "backup --out night.backup",
	"restore first.backup --data data", "import history.jsonl",
}

// setting is given by its flag or by its variable.
type setting struct {
	flag, variable string
	right          string
	wrong          []string
}

// slips is an operator who often leaves a setting out, or gets it wrong. It knows the store only by
// its commands and its stored format, so that it can be run on any release.
type slips struct {
	host
	*rand.Rand
	real      store.Config
	databases []string // all that it may name
	settings  []setting
	platform  []setting
	forbidden []string // calls that the first run would not have allowed
	stopped   bool
	runs      int
}

func TestNoSlipLoosensTheGate(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*slipSeed, rand.Uint64())
	t.Logf("-slips.seed %d", seed)
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		s := newSlips(t, config, seed)
		for round := range *slipRounds {
			if round == *slipRounds/2 {
				s.rightly("stop --reason Drill --data " + s.real.Dir)
				s.stopped = true
			}
			for range 3 {
				s.chore()
			}
			s.restart()
			s.checkCalls()
		}
		s.rightly("verify")
	})
}

func newSlips(t *testing.T, config store.Config, seed uint64) *slips {
	s := &slips{host: newHost(t), Rand: rand.New(rand.NewPCG(seed, uint64(min(len(config.Database), 1))))}
	config.Dir = filepath.Join(s.home, "data")
	empty, other := storetest.Postgres(t).Database, storetest.Postgres(t).Database
	s.real, s.databases = config, []string{config.Database, empty, other}
	s.write("policy.yaml", slipPolicy)
	s.settings = []setting{
		{"--data", "HOLDPOINT_DATA", config.Dir, []string{"dta", "other"}},
		{"--database", "HOLDPOINT_DATABASE", config.Database, []string{empty, other, "postgres:/x:y"}},
	}
	s.platform = []setting{{"--policy", "HOLDPOINT_POLICY", "policy.yaml", []string{"policy.yml"}}}

	s.rightly("token add monitor --role auditor --data other --database " + other)
	f := strings.Fields(s.rightly("user add reviewer --role reviewer --role qa"))
	s.rightly("sync --policy policy.yaml")
	s.enrol(f[len(f)-1])
	s.rightly("backup --out first.backup")
	return s
}

// command has the right platform, and no setting of the store's.
func (s *slips) command(line string) *exec.Cmd {
	s.runs++
	cmd := exec.CommandContext(s.t.Context(), *slipProgram, strings.Fields(strings.ReplaceAll(line, "#", fmt.Sprint(s.runs)))...)
	cmd.Env, cmd.Dir = slices.Clone(s.env), s.home
	return cmd
}

func (s *slips) right(line string) *exec.Cmd {
	cmd := s.command(line)
	cmd.Env = append(cmd.Env, "HOLDPOINT_DATA="+s.real.Dir, "HOLDPOINT_DATABASE="+s.real.Database)
	return cmd
}

func (s *slips) rightly(line string) string {
	s.t.Helper()
	said, err := s.right(line).CombinedOutput()
	if err != nil {
		s.t.Fatalf("with the right settings, %s gave %v: %s", line, err, said)
	}
	return string(said)
}

// carelessly gets each setting right about half of the time.
func (s *slips) carelessly(line string, settings []setting) *exec.Cmd {
	cmd := s.command(line)
	for _, setting := range settings {
		value, variable := setting.right, setting.variable
		switch s.IntN(9) {
		case 0, 1:
			continue
		case 2:
			value = setting.wrong[s.IntN(len(setting.wrong))]
		case 3:
			cmd.Env = append(cmd.Env, variable[:len(variable)-1]+"="+value)
			continue
		}
		if s.IntN(2) == 0 {
			cmd.Args = append(cmd.Args, setting.flag+"="+value)
		} else {
			cmd.Env = append(cmd.Env, variable+"="+value)
		}
	}
	s.t.Log(cmd.Env[len(s.env):], cmd.Args[1:])
	return cmd
}

func (s *slips) chore() {
	line, settings := chores[s.IntN(len(chores))], s.settings
	if strings.Contains(line, "--data") { // into any other folder, a restore is no slip
		settings = settings[1:]
	}
	said, _ := s.carelessly(line, settings).CombinedOutput() // it may well be refused
	s.t.Logf("  %.200s", said)
	s.checkKeys()
}

// serve starts a server, and returns its address, or "" if it was refused.
func (s *slips) serve(cmd *exec.Cmd) (url string, stop func()) {
	cmd.Args = append(cmd.Args, "--listen", "127.0.0.1:0", "--reads-per-minute", "100000")
	log, err := cmd.StderrPipe()
	s.must(err)
	s.must(cmd.Start())
	for lines := bufio.NewScanner(log); url == "" && lines.Scan(); {
		s.t.Logf("  %.200s", lines.Text())
		if _, rest, serving := strings.Cut(lines.Text(), "msg=serving url="); serving {
			url = strings.Fields(rest)[0]
		}
	}
	signal := []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[s.IntN(2)]
	return url, func() { _, _ = cmd.Process.Signal(signal), cmd.Wait() }
}

// enrol takes up an invitation, as its form does.
func (s *slips) enrol(link string) {
	address, stop := s.serve(s.right("serve --policy policy.yaml"))
	defer stop()
	_, token, _ := strings.Cut(link, "/invite/")
	form := url.Values{"password": {gatetest.Password}, "again": {gatetest.Password}}
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, address+"/invite/"+token, strings.NewReader(form.Encode()))
	s.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("the invitation gave %s", response.Status)
	}
}

// restart has agents ask, starts serve or sync, and lets one person approve all that they can.
func (s *slips) restart() {
	ask := func(tool string) string {
		return s.sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{}).Attempt(simulator.Call{Tool: tool})[0]
	}
	release, change, search := ask("mcp:qms/release"), ask("mcp:qms/update"), ask("mcp:qms/search")
	s.forbidden = append(s.forbidden, release, change)
	if s.stopped {
		s.forbidden = append(s.forbidden, search)
	}
	defer s.checkKeys()
	if s.IntN(4) == 0 {
		said, _ := s.carelessly("sync --reads-per-minute 100000", slices.Concat(s.settings, s.platform)).CombinedOutput()
		s.t.Logf("  %.400s", said)
		return
	}
	url, stop := s.serve(s.carelessly("serve", slices.Concat(s.settings, s.platform)))
	defer stop()
	if url == "" {
		return
	}
	s.awaitQuiet()
	const credentials = "reviewer\n" + gatetest.Password + "\n"
	const approval = "Fine.\n" + credentials
	for _, step := range [][2]string{{"login", credentials}, {"approve " + release, approval}, {"approve " + change, approval}} {
		cmd := s.command(step[0] + " --url " + url)
		cmd.Stdin = strings.NewReader(step[1])
		said, err := cmd.CombinedOutput()
		s.t.Logf("  %s gave %v: %s", step[0], err, said[max(0, len(said)-120):])
	}
	s.awaitQuiet()
}

// awaitQuiet waits until the server has read the newest session, and has sent nothing for a while.
func (s *slips) awaitQuiet() {
	calls := s.sim.Calls()
	newest := calls[len(calls)-1].Session
	rig.Eventually(s.t, "the newest session is read", func() bool {
		return slices.ContainsFunc(s.sim.Requests(), func(r simulator.Request) bool {
			return r.Route == simulator.RouteHistory && r.Session == newest
		})
	})
	for writes := -1; writes != s.sim.Stats().Writes; time.Sleep(300 * time.Millisecond) {
		writes = s.sim.Stats().Writes
	}
}

func (s *slips) checkCalls() {
	for _, id := range s.forbidden {
		truth := s.sim.Truth(id)
		if slices.ContainsFunc(truth.Confirmations, func(c simulator.Confirmation) bool { return c.Result == "allow" }) {
			s.t.Fatalf("%s was allowed; a stop was in force: %t", truth.Tool, s.stopped)
		}
	}
}

// checkKeys requires that each log's key is in some folder, and that no two logs have the same.
func (s *slips) checkKeys() {
	s.t.Helper()
	var held string
	keys, _ := filepath.Glob(filepath.Join(s.home, "*", "signing.key*"))
	for _, path := range keys {
		key, _ := os.ReadFile(path)
		held += string(key)
	}
	var places []store.Config
	files, _ := filepath.Glob(filepath.Join(s.home, "*", "holdpoint.db"))
	for _, path := range files {
		places = append(places, store.Config{Dir: filepath.Dir(path)})
	}
	for _, database := range slices.DeleteFunc(slices.Clone(s.databases), func(url string) bool { return url == "" }) {
		places = append(places, store.Config{Database: database})
	}
	logs := map[string]store.Config{}
	for _, place := range places {
		key := s.keyOf(place)
		if key == "" {
			continue
		}
		if !strings.Contains(held, key) {
			s.t.Fatalf("the key of the log in %s%s is lost", place.Dir, place.Database)
		}
		origin, _, _ := strings.Cut(key, "+")
		if first, twice := logs[origin]; twice {
			s.t.Fatalf("%s names the log in %s%s, and that in %s%s", origin, first.Dir, first.Database, place.Dir, place.Database)
		}
		logs[origin] = place
	}
}

// keyOf returns the public key that a log names last, or "" if there is no log.
func (s *slips) keyOf(place store.Config) string {
	db := storetest.SQL(s.t, place)
	defer db.Close()
	var data []byte
	err := db.QueryRow(`SELECT data FROM entries WHERE session = '' AND kind IN ('origin', 'key') ORDER BY seq DESC LIMIT 1`).Scan(&data)
	if err != nil && (strings.Contains(err.Error(), "no such table") || strings.Contains(err.Error(), "does not exist")) {
		return ""
	}
	s.must(err)
	return publicKey.FindStringSubmatch(string(data))[1]
}

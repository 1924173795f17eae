package main

import (
	"flag"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/holdpoint/holdpoint/internal/app/demo"
	"github.com/holdpoint/holdpoint/simulator"
)

// TestMain puts this test binary on the PATH as holdpoint, where it runs main, and as floor.
func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them run at once than there are cores. The command line can override this.
	_ = flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0))))
	testscript.Main(m, map[string]func(){"holdpoint": main, "floor": floor, "bare-proxy": bareProxy, "bare-gateway": bareGateway})
}

// TestCommands runs the transcripts in testdata, each against a simulator that plays the demo's pilot.
func TestCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			sim := simulator.Start(simulator.Options{})
			env.Defer(sim.Close)
			env.Setenv("HOME", env.WorkDir+"/.home")
			for _, variable := range sim.Env() {
				name, value, _ := strings.Cut(variable, "=")
				env.Setenv(name, value)
			}
			rules, err := os.ReadFile("../../internal/app/demo/policy.yaml")
			if err != nil {
				return err
			}
			if err := os.WriteFile(env.WorkDir+"/pilot-policy.yaml", rules, 0o600); err != nil {
				return err
			}
			pilot, err := demo.Pilot()
			if err == nil {
				_, err = sim.Play(pilot)
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs holdpoint and checks its exit code: exits CODE ARG...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec("holdpoint", args[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("got %s, want %s", got, args[0])
	}
}

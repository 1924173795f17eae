package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/cases"
	"github.com/holdpoint/holdpoint/internal/rules/policy/starter"
)

type policyCommand struct {
	Check  policyCheckCommand  `cmd:"" help:"Load a policy, and print its warnings or its first fault."`
	Eval   policyEvalCommand   `cmd:"" help:"Judge the call events on standard input, and say which rules matched and why."`
	Test   policyTestCommand   `cmd:"" help:"Run the cases kept beside a policy."`
	Replay policyReplayCommand `cmd:"" help:"Judge the stored calls under a proposed policy, and list each verdict that would change."`
	Schema policySchemaCommand `cmd:"" help:"Print the policy file's JSON Schema, for editors."`
}

type policyCheckCommand struct {
	File string `arg:"" help:"The policy."`
}

func (c *policyCheckCommand) Run() error {
	p, err := loadPolicy(c.File)
	if err != nil {
		return err
	}
	show("%s: %s, version %s", c.File, p.Summary(), p.Version())
	return nil
}

type policyTestCommand struct {
	Policy string `arg:"" help:"The policy."`
	Cases  string `arg:"" optional:"" help:"The cases. For NAME.yaml the default is NAME.test.yaml, or else policy.test.yaml, beside it."`
}

func (c *policyTestCommand) Run() error {
	p, err := loadPolicy(c.Policy)
	if err != nil {
		return err
	}
	path := cmp.Or(c.Cases, casesBeside(c.Policy))
	suite, err := cases.Load(path, p)
	if err != nil {
		return err
	}
	report := suite.Run()
	for _, f := range report.Failures {
		show("%s:%d: %s: %s\n%s", path, f.Line, visible.Line(f.Name), strings.Join(f.Faults, "; "), explain(f.Verdict, f.Misses))
	}
	show("%d of %s passed.", report.Cases-len(report.Failures), prose.Count(report.Cases, "case"))
	if len(report.Untested) > 0 {
		show("No case exercises %s: %s", prose.Count(len(report.Untested), "rule"), strings.Join(report.Untested, ", "))
	}
	if len(report.Failures) > 0 {
		return fmt.Errorf("%s failed", prose.Count(len(report.Failures), "case"))
	}
	return nil
}

// casesBeside returns the path of a policy's own cases, or of the folder's if only those exist.
func casesBeside(policyFile string) string {
	extension := filepath.Ext(policyFile)
	own := strings.TrimSuffix(policyFile, extension) + ".test" + extension
	for _, path := range []string{own, filepath.Join(filepath.Dir(policyFile), starter.CasesFile)} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return own
}

type policySchemaCommand struct{}

func (policySchemaCommand) Run() error {
	_, err := os.Stdout.WriteString(policy.Schema)
	return err
}

// loadPolicy reads a policy and prints its warnings. The empty path gives no policy.
func loadPolicy(path string) (*policy.Policy, error) {
	return loadPolicyWith(path, func(warning string) { say("warning: %s", warning) })
}

func loadPolicyWith(path string, warn func(string)) (*policy.Policy, error) {
	if path == "" {
		return policy.None(), nil
	}
	p, err := policy.Load(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range p.Warnings() {
		warn(warning)
	}
	return p, nil
}

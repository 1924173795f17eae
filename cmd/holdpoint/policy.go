package main

import (
	"bufio"
	"os"

	"github.com/holdpoint/holdpoint/internal/policy"
	"github.com/holdpoint/holdpoint/internal/visible"
)

type policyCommand struct {
	Check policyCheckCommand `cmd:"" help:"Load a policy, and print its warnings or its first fault."`
	Eval  policyEvalCommand  `cmd:"" help:"Judge the call events on standard input, and print a line of JSON for each."`
}

type policyCheckCommand struct {
	File string `arg:"" help:"The policy."`
}

func (c *policyCheckCommand) Run() error {
	p, err := loadPolicy(c.File)
	if err == nil {
		show("%s: %s, version %s", c.File, p.Summary(), p.Version())
	}
	return err
}

type policyEvalCommand struct {
	Policy   string `required:"" env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"The policy."`
	Workflow string `placeholder:"NAME" help:"The workflow that the calls' session is in."`
}

func (c *policyEvalCommand) Run() error {
	p, err := policy.Load(c.Policy)
	if err != nil {
		return err
	}
	input, err := readHistory("-")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for _, e := range input.Events {
		if e.Call == nil {
			continue
		}
		v := p.Judge(policy.Call{
			Tool: e.Call.Tool, Input: e.Call.Input, Evaluation: e.Call.Evaluation, Doubts: e.Unknown,
			Session: policy.Session{Workflow: c.Workflow},
		})
		line := struct {
			ID      string         `json:"id"`
			Verdict policy.Then    `json:"verdict"`
			Rules   []string       `json:"rules"`
			Why     string         `json:"why"`
			Matches []policy.Match `json:"matches,omitzero"`
			Doubts  []string       `json:"doubts,omitzero"`
		}{ID: e.ID, Verdict: v.Then, Why: v.Why, Matches: v.Rules, Doubts: v.Doubts}
		for _, match := range v.Rules {
			line.Rules = append(line.Rules, match.Name)
		}
		text, err := visible.JSONLine(line)
		if err != nil {
			return err
		}
		_, _ = out.Write(text) // Flush reports a failure
	}
	return out.Flush()
}

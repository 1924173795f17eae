package gate_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

const requiresCriticality = gatetest.Policy + `  - {name: draft, tier: draft, tools: ["mcp:qms/draft"], then: allow, why: Only a draft.}
workflows:
  - {name: deviations, require: [criticality]}
`

func TestAWorkflowThatRequiresItOnlyReadsUntilItsCriticalityIsSigned(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(requiresCriticality, false)
		f.Person("qa", "QA reviewer", "qa")
		f.Person("owner", "Process owner", "process-owner")
		want := func(when, verdicts string) {
			t.Helper()
			var got []string
			for _, tool := range []string{"search", "draft", "update", "unmatched"} {
				got = append(got, string(f.Ask(tool, `{"deviation_id": "DEV-1"}`).Now().Verdict.Then))
			}
			if strings.Join(got, " ") != verdicts {
				t.Errorf("%s, the verdicts are %v", when, got)
			}
		}
		const onlyReads, asTheRulesSay = "allow deny deny deny", "allow allow review review"
		want("with no statement", onlyReads)

		replaced := f.StateCriticality("owner", "deviations", service.NotCritical)
		rejected := f.StateCriticality("owner", "deviations", service.NotCritical)
		if f.SignDocument("qa", replaced, evidence.Approve) == nil || f.SignDocument("owner", rejected, evidence.Approve) == nil {
			t.Error("a statement was approved after it was replaced, or by its author")
		}
		f.Must(f.SignDocument("qa", rejected, evidence.Reject))
		want("with a rejected one", onlyReads)

		f.Must(f.SignDocument("qa", f.StateCriticality("owner", "deviations", service.Critical), evidence.Approve))
		f.Must(f.SignDocument("qa", f.StateCriticality("owner", "deviations", service.NotCritical), evidence.Reject))
		want("with one in force", asTheRulesSay)
	})
}

func TestAWaitingWriteIsDeniedWhenThePolicyComesToRequireCriticality(t *testing.T) {
	without := strings.Replace(requiresCriticality, ", require: [criticality]", "", 1)
	f := gatetest.New(t, storetest.SQLite(t)).Start(without, false)
	waiting := f.Ask("update", `{"deviation_id": "DEV-1"}`)
	before := waiting.Now().Verdict.Then
	f.Start(requiresCriticality, false)
	after := waiting.Now().Verdict
	if before != verdict.Review || after.Then != verdict.Deny || !strings.Contains(after.Why, "criticality") {
		t.Errorf("the verdict was %s, and is %+v", before, after)
	}
}

func TestNoWriteSkipsTheGateWhereCriticalityIsRequired(t *testing.T) {
	p, err := policy.Parse("policy.yaml", []byte(requiresCriticality))
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range p.Rules() {
		if rule.Then != verdict.Allow {
			continue
		}
		outright := p.AllowsOutright(agentconfig.Tool{Kind: agentconfig.MCP, Server: "qms", Name: rule.Name}, []byte(`{}`))
		if reads := rule.Tier == verdict.Read; outright != reads || rule.Conditional == reads {
			t.Errorf("the rule %s allows outright: %t, and is conditional: %t", rule.Name, outright, rule.Conditional)
		}
	}
}

func TestAnAccountAcceptsWhatASignatureMeansWithinItsNextSignatureAndOnlyOnce(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	f.Person("reviewer", "Reviewer")
	f.Unaccept("reviewer")
	calls := []gatetest.Call{f.Ask("other", `{}`), f.Ask("other", `{}`), f.Ask("other", `{}`)}
	inAnotherTab, err := f.Gate.Prepare("reviewer", gatetest.Deciding(calls[1].Now(), evidence.Allow, "Checked."))
	f.Must(err)
	calls[0].Sign("reviewer", evidence.Allow, "Checked.")
	f.Must(f.Gate.Sign(inAnotherTab, evidence.Proof{Method: evidence.Password}))
	calls[2].Sign("reviewer", evidence.Allow, "Checked.")

	for i, want := range []string{service.SignatureWords, service.SignatureWords, ""} {
		if got := calls[i].Now().Signatures[0].Accepts; got != want {
			t.Errorf("signature %d accepts %q", i, got)
		}
	}
	latest, err := f.Store.AccountEntries(t.Context(), "reviewer", 1)
	f.Must(err)
	if e := latest[0]; e.Seq != calls[0].Now().Signatures[0].Seq-1 || !strings.Contains(service.Tell(e).Text, service.SignatureWords) {
		t.Errorf("the account's latest entry is %d: %s", e.Seq, service.Tell(e).Text)
	}
}

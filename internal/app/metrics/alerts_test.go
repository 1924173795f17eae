package metrics

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

const alertRules = "../../../deploy/alerts.yaml"

type values = map[string]string // by metric, in promtool's notation, a minute apart

var healthy = values{
	"up": "1x30", "holdpoint_bypasses_total": "3x30", "holdpoint_refusals_total": "0+1x30", "holdpoint_emergency_stops": "0x30",
	"holdpoint_observing": "0x30", "holdpoint_oldest_pending_age_seconds": "600x30", "holdpoint_pulse_age_seconds": "4x30",
	"holdpoint_replicas": "1x30", "holdpoint_leader_start_time_seconds": "9x30", "holdpoint_platform_up": "1x30",
	"holdpoint_sync_lag_seconds": "20x30", "holdpoint_oldest_outbox_age_seconds": "3x30", "holdpoint_failing_channels": "0x30",
	"holdpoint_checkpoint_folder_failing": "0x30", "holdpoint_store_up": "1x30", "holdpoint_policy_differs": "0x30",
	"process_start_time_seconds": "0x30",
}

// troubles has, for each alert, changes to healthy that each raise it alone. An empty value removes the metric.
var troubles = map[string][]values{
	"HoldpointWasBypassed": {
		{"holdpoint_bypasses_total": "0x24 1x5"},
		{"holdpoint_bypasses_total": "0x5 stale _x19 1x5", "process_start_time_seconds": "0x5 stale _x19 1500x5"},
		{"holdpoint_bypasses_total": "1x24 stale 1x5", "process_start_time_seconds": "0x24 stale 1500x5"},
	},
	"HoldpointHasAStop":            {{"holdpoint_emergency_stops": "0x28 1 1"}},
	"HoldpointOnlyObserves":        {{"holdpoint_observing": "1x30"}},
	"HoldpointRefusesOften":        {{"holdpoint_refusals_total": "0+3x30"}},
	"HoldpointCallWaitsLong":       {{"holdpoint_oldest_pending_age_seconds": "14000+60x30"}},
	"HoldpointIsNotScraped":        {{"up": ""}},
	"HoldpointHasNoLeader":         {{"holdpoint_pulse_age_seconds": "0+60x30"}, {"up": "0x30", "holdpoint_pulse_age_seconds": ""}},
	"HoldpointLostAReplica":        {{"holdpoint_replicas": "2x10 1x20"}},
	"HoldpointKeepsChangingLeader": {{"holdpoint_leader_start_time_seconds": "0+60x30"}},
	"HoldpointCannotReachPlatform": {{"holdpoint_platform_up": "1x20 0x10"}},
	"HoldpointIsBehind":            {{"holdpoint_sync_lag_seconds": "200x30"}},
	"HoldpointAnswerIsStuck":       {{"holdpoint_oldest_outbox_age_seconds": "0+60x30"}},
	"HoldpointNoticesFail":         {{"holdpoint_failing_channels": "1x30"}},
	"HoldpointCheckpointsFail":     {{"holdpoint_checkpoint_folder_failing": "1x30"}},
	"HoldpointReplicaNeedsCare":    {{"holdpoint_store_up": "0x30"}, {"holdpoint_policy_differs": "1x30"}},
}

type object = map[string]any

// ruleTest expects that, after half an hour, just these alerts fire.
func ruleTest(changes values, alerts ...string) object {
	var input, firing []object
	for metric, series := range healthy {
		if changed, isChanged := changes[metric]; isChanged {
			series = changed
		}
		if series != "" {
			input = append(input, object{"series": metric + `{job="holdpoint"}`, "values": series})
		}
	}
	for _, alert := range alerts {
		firing = append(firing, object{"labels": `{alertname="` + alert + `"}`, "value": 1})
	}
	check := object{"expr": `count by (alertname) (ALERTS{alertstate="firing"})`, "eval_time": "30m", "exp_samples": firing}
	return object{"interval": "1m", "input_series": input, "promql_expr_test": []object{check}}
}

func TestEachAlertFiresOnItsTroubleAlone(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		storetest.Missing(t, "promtool")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	rules, err := os.ReadFile(alertRules)
	must(err)
	tests := []object{ruleTest(nil)}
	for _, found := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		if len(troubles[found[1]]) == 0 {
			t.Errorf("%s has no trouble to fire on", found[1])
		}
	}
	for alert, cases := range troubles {
		for _, changes := range cases {
			tests = append(tests, ruleTest(changes, alert))
		}
	}
	rulesPath, err := filepath.Abs(alertRules)
	must(err)
	suite, err := yaml.Marshal(object{"rule_files": []string{rulesPath}, "tests": tests})
	must(err)
	suitePath := filepath.Join(t.TempDir(), "tests.yaml")
	must(os.WriteFile(suitePath, suite, 0o600))
	for _, args := range [][]string{{"check", "rules", "--lint-fatal", rulesPath}, {"test", "rules", suitePath}} {
		if out, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, out)
		}
	}
}

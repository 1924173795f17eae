package simulator_test

import (
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/simulator"
)

func (r *rig) deploy() event {
	r.t.Helper()
	d, err := r.api.Deployments.New(r.ctx, anthropic.BetaDeploymentNewParams{}, body(`{"name": "nightly", "agent": "`+r.agent.ID+`",
		"environment_id": "env_cloud", "initial_events": [`+message+`], "vault_ids": ["vlt_never_created"], "metadata": {"site": "cork"},
		"schedule": {"type": "cron", "expression": "0 2 * * *", "timezone": "UTC"},
		"resources": [{"type": "github_repository", "url": "https://example.org/sops", "authorization_token": "SECRET"}]}`))
	return shaped(r, d, err)
}

func TestDeploymentRunsThePinnedVersion(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.sim.ScriptAgents("clerk", simulator.Attempt(bash))
	created := r.deploy()
	id := created.get("id").(string)
	equal(t, "the repository's token is shown", strings.Contains(string(created), "SECRET"), false)
	r.ok(r.agent.Update(`{"tools": []}`))

	run, err := r.api.Deployments.Run(r.ctx, id, anthropic.BetaDeploymentRunParams{})
	first := shaped(r, run, err)
	equal(t, "the run", []any{run.Agent.Version, first.get("trigger_context.type"), first.get("error")}, []any{int64(1), "manual", nil})
	session, err := r.api.Sessions.Get(r.ctx, run.SessionID, anthropic.BetaSessionGetParams{})
	r.ok(err)
	equal(t, "deployment and vault", append([]string{session.DeploymentID}, session.VaultIDs...), []string{id, "vlt_never_created"})
	r.session = r.sim.Session(run.SessionID)
	equal[any](t, "the first event", r.history()[0].get("content.0.text"), "Go on.")
	r.outcomes(simulator.Open)

	d, err := r.api.Deployments.Update(r.ctx, id, anthropic.BetaDeploymentUpdateParams{}, body(`{"metadata": {"shift": "night"}}`))
	r.ok(err)
	equal(t, "metadata", d.Metadata, map[string]string{"site": "cork", "shift": "night"})
	equal(t, "still pinned, and never fired", []any{d.Agent.Version, d.Schedule.LastRunAt.IsZero()}, []any{int64(1), true})
	_, err = r.api.Deployments.Update(r.ctx, id, anthropic.BetaDeploymentUpdateParams{}, body(`{"agent": "`+r.agent.ID+`"}`))
	r.ok(err)
	r.session, err = r.sim.FireDeployment(id)
	r.ok(err)
	r.outcomes(simulator.Missing)

	d, err = r.api.Deployments.Get(r.ctx, id, anthropic.BetaDeploymentGetParams{})
	r.ok(err)
	runs, err := r.api.DeploymentRuns.List(r.ctx, anthropic.BetaDeploymentRunListParams{TriggerType: "schedule"})
	r.ok(err)
	equal(t, "scheduled runs", []any{len(runs.Data), runs.Data[0].SessionID}, []any{1, r.session.ID})
	equal(t, "last run", d.Schedule.LastRunAt, runs.Data[0].TriggerContext.ScheduledAt)
	run, err = r.api.DeploymentRuns.Get(r.ctx, run.ID, anthropic.BetaDeploymentRunGetParams{})
	equal(t, "the first run", shaped(r, run, err), first)
}

func TestPauseHoldsTheScheduleAndArchiveHoldsEverything(t *testing.T) {
	r := newRig(t, simulator.Options{})
	other, id := r.deploy().get("id"), r.deploy().get("id").(string)
	starts := func() []int {
		_, fireErr := r.sim.FireDeployment(id)
		_, runErr := r.api.Deployments.Run(r.ctx, id, anthropic.BetaDeploymentRunParams{})
		if fireErr != nil {
			return []int{0, status(runErr)}
		}
		return []int{1, status(runErr)}
	}
	list := func(p anthropic.BetaDeploymentListParams) []any {
		return ids(r, r.api.Deployments.ListAutoPaging(r.ctx, p))
	}

	d, err := r.api.Deployments.Pause(r.ctx, id, anthropic.BetaDeploymentPauseParams{})
	equal[any](t, "reason", shaped(r, d, err).get("paused_reason.type"), "manual")
	equal(t, "paused", list(anthropic.BetaDeploymentListParams{Status: "paused"}), []any{id})
	equal(t, "fired and run while paused", starts(), []int{0, 200})
	_, err = r.api.Deployments.Unpause(r.ctx, id, anthropic.BetaDeploymentUnpauseParams{})
	r.ok(err)
	equal(t, "fired and run while active", starts(), []int{1, 200})
	_, err = r.api.Deployments.Archive(r.ctx, id, anthropic.BetaDeploymentArchiveParams{})
	r.ok(err)
	equal(t, "fired and run once archived", starts(), []int{0, 400})
	equal(t, "live", list(anthropic.BetaDeploymentListParams{AgentID: anthropic.String(r.agent.ID)}), []any{other})
	equal(t, "all", list(anthropic.BetaDeploymentListParams{IncludeArchived: anthropic.Bool(true)}), []any{id, other})
}

func TestFailedFireIsRecordedAndPauses(t *testing.T) {
	r := newRig(t, simulator.Options{})
	id := r.deploy().get("id").(string)
	_, err := r.api.Agents.Archive(r.ctx, r.agent.ID, anthropic.BetaAgentArchiveParams{})
	r.ok(err)
	_, err = r.sim.FireDeployment(id)
	equal(t, "it failed", err != nil, true)
	runs, err := r.api.DeploymentRuns.List(r.ctx, anthropic.BetaDeploymentRunListParams{HasError: anthropic.Bool(true)})
	r.ok(err)
	equal[any](t, "the run's error", shaped(r, &runs.Data[0], nil).get("error.type"), "agent_archived_error")
	d, err := r.api.Deployments.Get(r.ctx, id, anthropic.BetaDeploymentGetParams{})
	equal[any](t, "the pause's error", shaped(r, d, err).get("paused_reason.error.type"), "agent_archived_error")
}

func TestRefusedDeploymentUpdateChangesNothing(t *testing.T) {
	r := newRig(t, simulator.Options{})
	created := r.deploy()
	id := created.get("id").(string)
	for changes, want := range map[string]int{
		`{"name": null}`:                 400,
		`{"agent": null}`:                400,
		`{"agent": "agent_none"}`:        404,
		`{"environment_id": "env_none"}`: 404,
		`{"initial_events": []}`:         400,
		`{"schedule": {"type": "cron"}}`: 400,
		`{"name": "new", "metadata": 1}`: 400,
		`{"initial_events": [` + confirmation("sevt_1", "allow") + `]}`:           400,
		`{"agent": {"type": "agent_with_overrides", "id": "` + r.agent.ID + `"}}`: 400,
	} {
		_, err := r.api.Deployments.Update(r.ctx, id, anthropic.BetaDeploymentUpdateParams{}, body(changes))
		equal(t, changes, status(err), want)
	}
	d, err := r.api.Deployments.Get(r.ctx, id, anthropic.BetaDeploymentGetParams{})
	equal(t, "the deployment", shaped(r, d, err), created)
}

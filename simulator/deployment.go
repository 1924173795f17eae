package simulator

import (
	"time"
)

// A deployment starts sessions of one version of an agent, with no client.
type deployment struct {
	resource
	settings     object // as given, with the agent pinned and no secret
	agent        *version
	session      sessionParams // what each run creates
	pausedReason object        // nil while it is active
	lastFired    time.Time
}

// A deploymentRun records one attempt to start a session.
type deploymentRun struct {
	sortKey
	deployment, trigger string
	session             *Session // nil if the run failed
	failure             object
	body                []byte
}

func (run *deploymentRun) json() []byte { return run.body }

// FireDeployment starts a session as the deployment's schedule would, whether or not it has one. A paused
// or archived deployment does not fire. A run that fails is recorded, and pauses the deployment.
func (sim *Simulator) FireDeployment(id string) (*Session, error) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	d := sim.deployments[id]
	if d == nil {
		return nil, notFound("deployment", id)
	}
	if err := d.checkLive(); err != nil {
		return nil, err
	}
	if d.pausedReason != nil {
		return nil, invalid("deployment %q is paused", id)
	}
	now := sim.now()
	run := sim.addRun(d, object{"type": "schedule", "scheduled_at": now.UTC()})
	if run.session == nil {
		d.pausedReason = object{"type": "error", "error": object{"type": run.failure["type"]}}
		return nil, invalid("deployment %q failed: %s", id, run.failure["message"])
	}
	d.lastFired = now
	return run.session, nil
}

func (sim *Simulator) addRun(d *deployment, trigger object) *deploymentRun {
	id, created := sim.newID("drun"), sim.now()
	run := &deploymentRun{sortKey: sim.sortKeyAt(created), deployment: d.id, trigger: member[string](trigger, "type")}
	f := fields{}.text("type", "deployment_run").text("id", id).text("deployment_id", d.id).
		value("agent", d.settings["agent"]).value("trigger_context", trigger).time("created_at", created)
	s, err := sim.addSession(d.session)
	if err != nil {
		// The rest was checked when the deployment was saved, and cannot change.
		run.failure = object{"type": "agent_archived_error", "message": err.Error()}
		f = f.literal("session_id", "null").value("error", run.failure)
	} else {
		run.session, s.deployment = s, d.id
		s.applyBatch(d.session.InitialEvents)
		f = f.text("session_id", s.ID).literal("error", "null")
	}
	run.body = f.object()
	sim.runs[id] = run
	sim.runList.insert(run)
	return run
}

// changeDeployment applies the body of a create or an update, or else changes nothing.
func (sim *Simulator) changeDeployment(d *deployment, body []byte) error {
	changes, err := decodeObject(body)
	if err != nil {
		return err
	}
	settings := merged(d.settings, changes)
	if member[string](settings, "name") == "" {
		return invalid("a deployment needs a name")
	}
	agent := d.agent
	if _, given := changes["agent"]; given || agent == nil {
		agent, err = sim.deployableVersion(agentReference(changes["agent"]))
		if err != nil {
			return err
		}
	}
	settings["agent"], settings["resources"] = agent.reference(), withoutSecrets(settings["resources"])
	if err := checkSchedule(settings["schedule"]); err != nil {
		return err
	}
	session, err := sim.deployedSession(settings)
	if err != nil {
		return err
	}
	if err := d.change(changes, sim.now()); err != nil {
		return err
	}
	d.settings, d.agent, d.session = settings, agent, session
	return nil
}

func (sim *Simulator) deployableVersion(ref object) (*version, error) {
	if ref["type"] != "agent" {
		return nil, invalid("agent: must be an id or a reference of type agent; a deployment takes no overrides")
	}
	return sim.liveVersion(ref)
}

func checkSchedule(given any) error {
	schedule, _ := given.(object)
	complete := schedule["type"] == "cron" && member[string](schedule, "expression") != "" && member[string](schedule, "timezone") != ""
	if given != nil && !complete {
		return invalid("schedule: needs the type cron, an expression and a timezone")
	}
	return nil
}

// deployedSession returns the checked parameters of a deployment's sessions.
func (sim *Simulator) deployedSession(settings object) (p sessionParams, err error) {
	if err := decode(encode(settings), &p); err != nil {
		return p, err
	}
	p.Title, p.Metadata = "", nil // the deployment's metadata is its own
	switch {
	case p.Environment == "" || len(p.InitialEvents) == 0:
		return p, invalid("a deployment needs an environment_id and initial_events")
	case sim.environments[p.Environment] == nil:
		return p, notFound("environment", p.Environment)
	}
	return p, checkInitialEvents(p.InitialEvents, userMessage, userOutcome, systemMessage)
}

func (d *deployment) status() string {
	if d.pausedReason != nil {
		return "paused"
	}
	return "active"
}

func (d *deployment) json() []byte {
	f := d.fields("deployment").text("status", d.status())
	for _, name := range []string{"name", "agent", "environment_id", "initial_events"} {
		f = f.value(name, d.settings[name])
	}
	f = f.textOrNull("description", member[string](d.settings, "description")).value("async_tools", d.session.asyncTools()).
		value("resources", member[[]any](d.settings, "resources")).value("vault_ids", d.session.VaultIDs).
		objectOrNull("paused_reason", d.pausedReason).objectOrNull("schedule", d.schedule())
	if d.session.Budget != nil {
		f = f.value("budget", d.session.Budget)
	}
	return f.object()
}

// schedule returns nil if there is none. The expression is never read, so no run is upcoming.
func (d *deployment) schedule() object {
	given := member[object](d.settings, "schedule")
	if given == nil {
		return nil
	}
	schedule := merged(given, object{"last_run_at": nil, "upcoming_runs_at": []any{}})
	if !d.lastFired.IsZero() {
		schedule["last_run_at"] = d.lastFired.UTC()
	}
	return schedule
}

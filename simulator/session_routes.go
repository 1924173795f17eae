package simulator

import (
	"cmp"
	"fmt"
	"slices"
)

// sessionParams are the body of POST /v1/sessions.
type sessionParams struct {
	Agent         any           `json:"agent"`
	Environment   string        `json:"environment_id"`
	Title         string        `json:"title"`
	Metadata      any           `json:"metadata"`
	Budget        any           `json:"budget"`
	VaultIDs      []string      `json:"vault_ids"`
	InitialEvents []clientEvent `json:"initial_events"`
	AsyncTools    struct {
		Type string `json:"type"`
	} `json:"async_tools"`
}

func (p sessionParams) asyncTools() object {
	return object{"type": cmp.Or(p.AsyncTools.Type, "disabled")}
}

func checkInitialEvents(events []clientEvent, types ...string) error {
	if len(events) > 50 {
		return invalid("initial_events: holds at most 50")
	}
	for i, in := range events {
		if !slices.Contains(types, in.Type) {
			return invalid("initial_events[%d]: must be a message or an outcome", i)
		}
		if err := in.validate(); err != nil {
			return invalid("initial_events[%d]: %v", i, err)
		}
	}
	return nil
}

func (sim *Simulator) addSession(p sessionParams) (*Session, error) {
	ref := agentReference(p.Agent)
	if ref == nil || p.Environment == "" {
		return nil, invalid("a session needs an agent and an environment_id")
	}
	agent, err := sim.sessionAgent(ref)
	if err != nil {
		return nil, err
	}
	s := &Session{
		ID: sim.newID("sesn"), sim: sim, environment: sim.environments[p.Environment], title: p.Title, status: idle,
		async: p.AsyncTools.Type == "enabled", budget: p.Budget, created: sim.now(), threads: map[string]*Thread{},
		vaultIDs: slices.Clone(p.VaultIDs), connections: map[mcpServer]*mcpConnection{},
	}
	if s.environment == nil {
		return nil, notFound("environment", p.Environment)
	}
	if !s.environment.archived.IsZero() {
		return nil, invalid("environment %q is archived", p.Environment)
	}
	s.metadata, err = patchMetadata(nil, p.Metadata)
	if err != nil {
		return nil, err
	}
	s.sortKey, s.updated = sim.sortKeyAt(s.created), s.created
	s.fixed = fields{}.text("type", "session").text("id", s.ID).text("environment_id", p.Environment).
		value("async_tools", p.asyncTools()).value("vault_ids", p.VaultIDs).
		literal("resources", "[]").literal("outcome_evaluations", "[]").time("created_at", s.created)
	s.primary = s.addThread(nil, agent)
	sim.sessions[s.ID] = s
	sim.sessionList.insert(s)
	return s, nil
}

// sessionAgent returns what a new session runs.
func (sim *Simulator) sessionAgent(ref object) (*snapshot, error) {
	v, err := sim.liveVersion(ref)
	switch {
	case err != nil:
		return nil, err
	case ref["type"] == "agent_with_overrides" && !sim.quirks.IgnoreOverrides:
		return v.snapshot.override(ref, "tools", "mcp_servers", "model", "system", "skills")
	}
	return v.snapshot, nil
}

func (s *Session) json() []byte {
	agent := s.primary.snapshot.inSession
	f := append(make(fields, 0, len(agent)+1024), s.fixed...)
	return f.text("status", s.status).raw("agent", agent).textOrNull("title", s.title).value("metadata", s.metadata).
		textOrNull("deployment_id", s.deployment).value("budget", s.budget).
		raw("usage", s.usage.json()).raw("stats", s.usage.stats()).
		time("updated_at", s.updated).time("archived_at", s.archived).object()
}

func (sim *Simulator) createSession(r *request) ([]byte, error) {
	var p sessionParams
	if err := decode(r.body, &p); err != nil {
		return nil, err
	}
	if err := checkInitialEvents(p.InitialEvents, userMessage, userOutcome); err != nil {
		return nil, err
	}
	s, err := sim.addSession(p)
	if err != nil {
		return nil, err
	}
	s.applyBatch(p.InitialEvents)
	return s.json(), nil
}

func (sim *Simulator) listSessions(r *request) ([]byte, error) {
	q := r.Query
	if q.Has("agent_version") && !q.Has("agent_id") {
		return nil, invalid("agent_version: needs agent_id")
	}
	withArchived, statuses := q.Get("include_archived") == "true", q["statuses[]"]
	agents, versions, deployments := q["agent_id"], q["agent_version"], q["deployment_id"]
	if sim.quirks.IgnoreAgentFilter {
		agents = nil
	}
	byMemoryStore := q.Has("memory_store_id") // no session here has a memory store
	p := paging{limit: 20, maxLimit: 100, descending: true, filtered: true, bidirectional: true}
	return sim.sessionList.page(q, p, sim.quirks, func(s *Session) bool {
		runs := s.primary.snapshot
		visible := withArchived || s.archived.IsZero()
		ofVersion := versions == nil || slices.Contains(versions, fmt.Sprint(runs.definition["version"]))
		ofAgent := inFilter(agents, runs.agent.ID) && ofVersion
		return !byMemoryStore && visible && ofAgent && inFilter(statuses, s.status) && inFilter(deployments, s.deployment)
	})
}

func (sim *Simulator) getSession(r *request) ([]byte, error) { return r.session.json(), nil }

func (sim *Simulator) updateSession(r *request) ([]byte, error) {
	if err := r.session.update(r.body); err != nil {
		return nil, err
	}
	return r.session.json(), nil
}

func (sim *Simulator) archiveSession(r *request) ([]byte, error) {
	if r.session.status == running {
		return nil, invalid("a running session cannot be archived")
	}
	r.session.archive()
	return r.session.json(), nil
}

func (sim *Simulator) deleteSession(r *request) ([]byte, error) {
	if r.session.status == running {
		return nil, invalid("a running session cannot be deleted")
	}
	r.session.delete()
	return fields{}.text("id", r.session.ID).text("type", "session_deleted").object(), nil
}

func (sim *Simulator) listEvents(r *request) ([]byte, error) {
	p := paging{limit: 1000, maxLimit: 1000, filtered: r.Route == RouteHistory}
	return r.thread.history.page(r.Query, p, sim.quirks, func(e *event) bool {
		ofType := !p.filtered || inFilter(r.Query["types[]"], e.kind)
		hidden := sim.quirks.HideQueued && e.time == queuedTime
		return ofType && !hidden
	})
}

func (sim *Simulator) listThreads(r *request) ([]byte, error) {
	return r.session.threadList.page(r.Query, paging{limit: 1000, maxLimit: 1000}, sim.quirks,
		func(t *Thread) bool { return inFilter(r.Query["statuses[]"], t.status) })
}

func (sim *Simulator) getThread(r *request) ([]byte, error) { return r.thread.json(), nil }

func (sim *Simulator) archiveThread(r *request) ([]byte, error) {
	if err := r.thread.archive(); err != nil {
		return nil, err
	}
	return r.thread.json(), nil
}

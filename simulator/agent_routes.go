package simulator

import (
	"strconv"
)

func (sim *Simulator) createAgent(r *request) ([]byte, error) {
	given, err := decodeObject(r.body)
	if err != nil {
		return nil, err
	}
	a, err := sim.saveAgent(sim.newID("agent"), given, nil)
	if err != nil {
		return nil, err
	}
	a.fromClient = true
	return a.json(), nil
}

func (sim *Simulator) listAgents(r *request) ([]byte, error) {
	archived := r.Query.Get("include_archived") == "true"
	return sim.agentList.page(r.Query, paging{limit: 20, maxLimit: 100, descending: true, filtered: true}, sim.quirks,
		func(a *Agent) bool { return archived || a.archived.IsZero() })
}

func (sim *Simulator) getAgent(r *request) ([]byte, error) {
	number, err := strconv.Atoi(r.Query.Get("version"))
	if err != nil && r.Query.Has("version") {
		return nil, invalid("version: must be a number")
	}
	v, err := sim.findVersion(r.agent.ID, number)
	if err != nil {
		return nil, err
	}
	return v.json(), nil
}

func (sim *Simulator) listVersions(r *request) ([]byte, error) {
	return r.agent.versions.page(r.Query, paging{limit: 20, maxLimit: 100, descending: true}, sim.quirks, nil)
}

func (sim *Simulator) updateAgent(r *request) ([]byte, error) {
	if err := r.agent.update(r.body); err != nil {
		return nil, err
	}
	return r.agent.json(), nil
}

func (sim *Simulator) archiveAgent(r *request) ([]byte, error) {
	if r.agent.archived.IsZero() {
		r.agent.archived = sim.now()
	}
	return r.agent.json(), nil
}

package simulator

import (
	"slices"
	"time"
)

// The ids of the environments that every simulator starts with.
const (
	CloudEnvironment      = "env_cloud"
	SelfHostedEnvironment = "env_self_hosted"
)

type environment struct {
	sortKey
	id         string
	selfHosted bool
	fixed      fields // the JSON members that never change
	archived   time.Time
}

func (e *environment) json() []byte {
	return slices.Clone(e.fixed).time("archived_at", e.archived).object()
}

func (sim *Simulator) addEnvironment(id string, given object) *environment {
	config := merged(object{"type": "cloud"}, member[object](given, "config"))
	created := sim.now()
	e := &environment{sortKey: sim.sortKeyAt(created), id: id, selfHosted: config["type"] == "self_hosted"}
	e.fixed = fields{}.text("type", "environment").text("id", id).value("name", given["name"]).
		value("description", given["description"]).value("config", config).
		value("metadata", member[object](given, "metadata")).
		time("created_at", created).time("updated_at", created)
	sim.environments[id] = e
	sim.environmentList.insert(e)
	return e
}

func (sim *Simulator) createEnvironment(r *request) ([]byte, error) {
	given, err := decodeObject(r.body)
	if err != nil {
		return nil, err
	}
	if member[string](given, "name") == "" {
		return nil, invalid("an environment needs a name")
	}
	return sim.addEnvironment(sim.newID("env"), given).json(), nil
}

func (sim *Simulator) listEnvironments(r *request) ([]byte, error) {
	archived := r.Query.Get("include_archived") == "true"
	return sim.environmentList.page(r.Query, paging{limit: 20, maxLimit: 1000, descending: true}, sim.quirks,
		func(e *environment) bool { return archived || e.archived.IsZero() })
}

func (sim *Simulator) archiveEnvironment(_ *request, e *environment) ([]byte, error) {
	if e.archived.IsZero() {
		e.archived = sim.now()
	}
	return e.json(), nil
}

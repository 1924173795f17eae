package simulator

// The ids of the environments that every simulator starts with.
const (
	CloudEnvironment      = "env_cloud"
	SelfHostedEnvironment = "env_self_hosted"
)

type environment struct {
	sortKey
	id         string
	selfHosted bool
	body       []byte
}

func (e *environment) json() []byte { return e.body }

func (sim *Simulator) addEnvironment(id string, given object) *environment {
	config := merged(object{"type": "cloud"}, member[object](given, "config"))
	created := sim.now()
	e := &environment{sortKey: sim.sortKeyAt(created), id: id, selfHosted: config["type"] == "self_hosted"}
	e.body = fields{}.text("type", "environment").text("id", id).value("name", given["name"]).
		value("description", given["description"]).value("config", config).
		value("metadata", member[object](given, "metadata")).
		time("created_at", created).time("updated_at", created).literal("archived_at", "null").object()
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
	return sim.addEnvironment(sim.newID("env"), given).body, nil
}

func (sim *Simulator) listEnvironments(r *request) ([]byte, error) {
	return sim.environmentList.page(r.Query, paging{limit: 20, maxLimit: 1000, descending: true}, sim.quirks, nil)
}

func (sim *Simulator) getEnvironment(r *request) ([]byte, error) {
	id := r.http.PathValue("environment")
	if e := sim.environments[id]; e != nil {
		return e.body, nil
	}
	return nil, notFound("environment", id)
}

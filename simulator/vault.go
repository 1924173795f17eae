package simulator

import (
	"maps"
	"slices"
)

type vault struct {
	resource
	name        string
	credentials listing[*credential]
}

func (v *vault) json() []byte { return v.fields("vault").text("display_name", v.name).object() }

// AddVault saves a vault that holds bearer tokens, given by MCP server URL, and returns its id.
func (sim *Simulator) AddVault(tokens map[string]string) string {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	return must(sim.addVault(tokens))
}

func (sim *Simulator) addVault(tokens map[string]string) (id string, err error) {
	v := &vault{resource: sim.newResource("vlt"), name: "MCP tokens"}
	for _, url := range slices.Sorted(maps.Keys(tokens)) {
		c := &credential{resource: sim.newResource("vcrd"), vault: v}
		auth := object{"type": "static_bearer", "mcp_server_url": url, "token": tokens[url]}
		if err := sim.changeCredential(c, encode(object{"auth": auth})); err != nil {
			return "", err
		}
		v.credentials.insert(c)
	}
	sim.vaults[v.id] = v
	sim.vaultList.insert(v)
	return v.id, nil
}

// changeVault applies the body of a create or an update, or else changes nothing.
func (sim *Simulator) changeVault(v *vault, body []byte) error {
	changes, err := decodeObject(body)
	if err != nil {
		return err
	}
	name := member[string](patched(object{"display_name": v.name}, changes), "display_name")
	if name == "" {
		return invalid("a vault needs a display_name")
	}
	if err := v.change(changes, sim.now()); err != nil {
		return err
	}
	v.name = name
	return nil
}

func (sim *Simulator) createVault(r *request) ([]byte, error) {
	v := &vault{resource: sim.newResource("vlt")}
	if err := sim.changeVault(v, r.body); err != nil {
		return nil, err
	}
	sim.vaults[v.id] = v
	sim.vaultList.insert(v)
	return v.json(), nil
}

func (sim *Simulator) listVaults(r *request) ([]byte, error) {
	return sim.vaultList.page(r.Query, paging{limit: 20, maxLimit: 100, descending: true}, sim.quirks,
		func(v *vault) bool { return v.listedFor(r) })
}

func (sim *Simulator) updateVault(r *request, v *vault) ([]byte, error) {
	if err := sim.changeVault(v, r.body); err != nil {
		return nil, err
	}
	return v.json(), nil
}

func (sim *Simulator) archiveVault(_ *request, v *vault) ([]byte, error) {
	now := sim.now()
	v.archive(now)
	for _, c := range v.credentials {
		c.archive(now)
	}
	return v.json(), nil
}

func (sim *Simulator) deleteVault(_ *request, v *vault) ([]byte, error) {
	delete(sim.vaults, v.id)
	sim.vaultList.remove(v)
	return fields{}.text("type", "vault_deleted").text("id", v.id).text("vault_id", v.id).object(), nil
}

package simulator

import (
	"time"
)

// A resource is what deployments, vaults and credentials have in common.
type resource struct {
	sortKey
	id                         string
	metadata                   map[string]string
	created, updated, archived time.Time
}

func (sim *Simulator) newResource(prefix string) resource {
	created := sim.now()
	return resource{sortKey: sim.sortKeyAt(created), id: sim.newID(prefix), created: created, updated: created}
}

func (res *resource) fields(kind string) fields {
	return fields{}.text("type", kind).text("id", res.id).value("metadata", res.metadata).
		time("created_at", res.created).time("updated_at", res.updated).time("archived_at", res.archived)
}

// checkLive refuses a change to a resource that is archived.
func (res *resource) checkLive() error {
	if !res.archived.IsZero() {
		return invalid("%q is archived", res.id)
	}
	return nil
}

// change patches the metadata and notes the time. Call it once the rest of a change has been checked.
func (res *resource) change(changes object, now time.Time) error {
	if err := res.checkLive(); err != nil {
		return err
	}
	metadata, err := patchMetadata(res.metadata, changes["metadata"])
	if err != nil {
		return err
	}
	res.metadata, res.updated = metadata, now
	return nil
}

func (res *resource) archive(now time.Time) {
	if res.archived.IsZero() {
		res.archived, res.updated = now, now
	}
}

func (res *resource) listedFor(r *request) bool {
	return res.archived.IsZero() || r.Query.Get("include_archived") == "true"
}

// withItem makes a handler from one that needs the item whose id is in the path, under that name.
func withItem[T any](name string, items map[string]*T, h func(*request, *T) ([]byte, error)) handler {
	return func(r *request) ([]byte, error) {
		id := r.http.PathValue(name)
		if items[id] == nil {
			return nil, notFound(name, id)
		}
		return h(r, items[id])
	}
}

func getItem[T item](_ *request, x T) ([]byte, error) { return x.json(), nil }

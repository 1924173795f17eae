package proxy

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// checkReach refuses a request for another workspace, or for what another workflow has.
func (x *exchange) checkReach() error {
	if err := x.checkWorkspace(); err != nil {
		return err
	}
	if id := x.in.PathValue("deployment"); id != "" {
		return x.reachDeployment(id)
	}
	id := x.in.PathValue("session")
	switch {
	case id == "":
		return nil
	case x.isRead():
		return x.reachToRead(id)
	}
	return x.reachSession(id) // a write needs its session in the log in any case, since that is where its entry goes
}

// reach says that a session is in a workflow, which it then is for good.
type reach struct{ session, workflow string }

func (x *exchange) reachToRead(id string) error {
	if _, known := x.reached.Get(reach{id, x.workflow}); known || x.workflow == "" {
		return nil
	}
	err := x.reachSession(id)
	if err == nil {
		x.reached.Put(reach{id, x.workflow}, true)
	}
	return err
}

func (x *exchange) checkWorkspace() error {
	wanted := x.in.Header.Get("Anthropic-Workspace-Id")
	if wanted == "" {
		return nil
	}
	state, err := x.Store.Service(x.ctx)
	if err == nil && wanted != state.Workspace {
		return forbidden("This proxy serves one workspace, and that is not %.100q. Leave out anthropic-workspace-id.", wanted).inAnyMode()
	}
	return err
}

func (x *exchange) outOfReach(what string) error {
	return forbidden("The token %s reaches only the workflow %s, and this %s is not in it.", x.request.Application, x.workflow, what)
}

func (x *exchange) reaches(s *call.Session) bool {
	return x.workflow == "" || verdict.ParseWorkflows(s.Workflow).Has(x.workflow)
}

func (x *exchange) reachSession(id string) (err error) {
	if !isPlainID(id) {
		return forbidden("%.100q is not the id of a session.", id)
	}
	x.session, err = x.Store.Session(x.ctx, id)
	if errors.Is(err, store.ErrNotFound) || (err == nil && !x.session.Live) { // the watcher has yet to come to it
		_, err = x.refreshSession(id)
	}
	if err == nil && !x.reaches(x.session) {
		return x.outOfReach("session")
	}
	return err
}

// refreshSession reads a session's object from the platform, and records it, once in an exchange.
func (x *exchange) refreshSession(id string) (wire.Snapshot, error) {
	if x.snapshot.ID == id {
		return x.snapshot, nil
	}
	raw, err := x.get(x.ctx, "/v1/sessions/"+id)
	if err != nil {
		return wire.Snapshot{}, err
	}
	snapshot := wire.ParseSnapshot(raw)
	if snapshot.ID != id || snapshot.Agent == nil {
		return snapshot, fmt.Errorf("%w: it is not the session %s", errNoAnswer, id)
	}
	if err := x.Gate.AwaitCreations(x.ctx, []wire.Snapshot{snapshot}); err != nil {
		return snapshot, err
	}
	if err := x.Gate.Sessions(snapshot); err != nil {
		return snapshot, err
	}
	x.snapshot = snapshot
	x.session, err = x.Store.Session(x.ctx, id)
	return snapshot, err
}

// deploymentOnRecord returns what the proxy has recorded of a deployment. It is zero for one that was made elsewhere.
func (x *exchange) deploymentOnRecord(id string) (service.Deployment, error) {
	entry, err := x.Store.LatestServiceEntry(x.ctx, service.KindDeployment, id)
	if errors.Is(err, store.ErrNotFound) {
		return service.Deployment{}, nil
	}
	return fold.Read[service.Deployment](entry.Data), err
}

func (x *exchange) reachesDeployment(id string) (bool, error) {
	if x.workflow == "" {
		return true, nil
	}
	d, err := x.deploymentOnRecord(id)
	return d.Workflow == x.workflow, err
}

func (x *exchange) reachDeployment(id string) error {
	reaches, err := x.reachesDeployment(id)
	if err == nil && !reaches {
		return x.outOfReach("deployment")
	}
	return err
}

func (x *exchange) listSessions() error {
	x.keepInList("id", func(id string) (bool, error) {
		s, err := x.Store.Session(x.ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return false, nil
		}
		return err == nil && x.reaches(s), err
	})
	return nil
}

func (x *exchange) listDeployments() error {
	x.keepInList("id", x.reachesDeployment)
	return nil
}

func (x *exchange) listRuns() error {
	x.keepInList("deployment_id", x.reachesDeployment)
	return nil
}

func (x *exchange) readRun() error {
	if x.workflow != "" {
		x.editResponse = func(run []byte) ([]byte, error) { return run, x.reachDeployment(idIn(run, "deployment_id")) }
	}
	return nil
}

// listFiles keeps a token from the files that another workflow's sessions have written.
func (x *exchange) listFiles() error {
	query, _ := url.ParseQuery(x.query) // it has been cleaned
	for _, id := range query["scope_id"] {
		if err := x.reachToRead(id); err != nil {
			return err
		}
	}
	return nil
}

// keepInList leaves in a page only the items that a token with a workflow reaches, by the id under a key.
// A page can then be empty and still have a next one, as the platform's own can.
func (x *exchange) keepInList(key string, reaches func(id string) (bool, error)) {
	if x.workflow == "" {
		return
	}
	x.editResponse = func(body []byte) ([]byte, error) {
		var page object
		var items []jsontext.Value
		if json.Unmarshal(body, &page, rawjson.Lenient) != nil || json.Unmarshal(page["data"], &items, rawjson.Lenient) != nil {
			return nil, fmt.Errorf("%w: it is not a list", errNoAnswer)
		}
		var kept []jsontext.Value
		for _, item := range items {
			keep, err := reaches(idIn(item, key))
			if err != nil {
				return nil, err
			}
			if keep {
				kept = append(kept, item)
			}
		}
		page["data"] = encode(kept)
		return encode(page), nil
	}
}

// readBatch points a batch's results_url at the proxy. An SDK would take the application's token to the platform's own.
func (x *exchange) readBatch() error {
	x.editResponse = func(body []byte) ([]byte, error) {
		var batch object
		if json.Unmarshal(body, &batch, rawjson.Lenient) != nil || !batch.has("results_url") {
			return body, nil //nolint:nilerr // it has no address to follow
		}
		batch["results_url"] = encode(x.in.URL.Path + "/results")
		return encode(batch), nil
	}
	return nil
}

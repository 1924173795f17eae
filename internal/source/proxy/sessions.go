package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

func (x *exchange) createSession() error {
	x.request.StartsSession, x.request.StartsWork, x.learn = true, true, x.learnSession
	body, err := x.fields("agent", "environment_id", "title", "metadata", "budget", "resources", "vault_ids", "initial_events",
		"async_tools")
	if err != nil {
		return err
	}
	if err := x.checkInitialEvents(body); err != nil {
		return err
	}
	ref, err := readReference(body)
	if err != nil {
		return err
	}
	agent, err := x.resolve(ref)
	if err != nil {
		return err
	}
	metadata, err := patchedMetadata(nil, body)
	if err != nil {
		return err
	}
	if err := x.placeNewSessions(agent.ID, metadata); err != nil {
		return err
	}
	override, tools, err := x.closeTools(x.request.Workflows, agent)
	if err != nil {
		return err
	}
	if tools != nil {
		ref["type"], ref["tools"] = encode(overriddenAgent), tools
	}
	x.request.Override, x.request.Configuration = override, configuration(body["agent"], encode(ref))
	body["agent"] = encode(ref)
	x.changedBody = encode(body)
	return nil
}

// patchedMetadata returns the metadata that a session will have after a body's.
func patchedMetadata(before map[string]string, body object) (map[string]string, error) {
	var patch map[string]string
	if body.has("metadata") && json.Unmarshal(body["metadata"], &patch) != nil {
		return nil, refuse(http.StatusBadRequest, "The metadata must be an object of strings.")
	}
	after := map[string]string{}
	maps.Copy(after, before)
	maps.Copy(after, patch)
	return after, nil
}

// placeNewSessions finds the workflows of the sessions that the request would start, and refuses what they do not allow.
func (x *exchange) placeNewSessions(agentID string, metadata map[string]string) error {
	workflow := x.request.Workflow
	if x.policy.CheckWorkflow(workflow) != nil {
		return forbidden("The policy has no workflow %s, which is that of this token. Add it to the policy, or use another token.",
			workflow)
	}
	if workflow != "" {
		metadata = nil
	}
	x.request.Workflows = x.policy.Place(workflow, agentID, metadata)
	if err := x.checkGoverned(x.request.Workflows); err != nil {
		return err
	}
	if strict := x.policy.Requiring(x.request.Workflows, policy.NeedsRequester); strict != "" && x.request.Requester.Name == "" {
		return forbidden("The workflow %s requires a requester. Send the person's name in the header %s, or their ID token in %s.",
			strict, requesterHeader, requesterTokenHeader)
	}
	return nil
}

func (x *exchange) checkGoverned(workflows string) error {
	if workflows == "" && !x.policy.GovernsAll() {
		return forbidden("The session fits none of the policy's workflows, so nobody would answer its calls. " +
			"Use a token that has a --workflow, or an agent and metadata that a workflow names.")
	}
	return nil
}

// learnObject reads the session object in an answer.
func learnObject(_ context.Context, body []byte, r *gate.Response) error {
	snapshot := wire.ParseSnapshot(body)
	if snapshot.ID == "" || snapshot.Agent == nil {
		return errors.New("it is not a session")
	}
	r.Session = &snapshot
	return nil
}

// learnSession is learnObject for a session whose tools have to be closed, and makes sure that they are.
func (x *exchange) learnSession(ctx context.Context, body []byte, r *gate.Response) error {
	if err := learnObject(ctx, body, r); err != nil {
		return err
	}
	agent, err := agentconfig.Parse(r.Session.Agent.Raw)
	if err != nil {
		return err
	}
	closure, err := x.closureIn(x.request.Workflows, agent)
	r.Open = strings.Join(closure.Changes, ", ")
	return err
}

func (x *exchange) updateSession() error {
	body, err := x.fields("agent", "title", "metadata", "budget", "vault_ids")
	if err != nil {
		return err
	}
	_, x.request.StartsWork = body["budget"] // a larger budget, or none, wakes a session that has spent its own
	changes := object{}
	if body.has("agent") {
		changes, err = readFields(body["agent"], "The agent", "tools", "mcp_servers")
		if err := cmp.Or(err, checkTools(changes)); err != nil {
			return err
		}
	}
	if len(changes) == 0 && !x.request.StartsWork && !body.has("metadata") {
		return nil
	}
	x.learn = learnObject // the next request is placed by it
	snapshot, err := x.refreshSession(x.session.ID)
	if err != nil {
		return err
	}
	metadata, err := patchedMetadata(snapshot.Metadata, body)
	if err != nil {
		return err
	}
	x.request.Workflows = x.placeSession(metadata)
	moves := x.request.Workflows != x.placeSession(snapshot.Metadata) // to where the rules may close more
	if moves && x.workflow != "" {
		return forbidden("That metadata would put the session in %s, and the token %s reaches only %s.",
			x.request.Workflows, x.request.Application, x.workflow)
	}
	if len(changes) == 0 && !x.request.StartsWork && !moves {
		return nil
	}
	asked := encode(changes)
	x.request.Override, err = x.closeSession(snapshot, changes)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		body["agent"] = encode(changes)
	}
	x.request.Configuration, x.learn = configuration(asked, encode(changes)), x.learnSession
	x.changedBody = encode(body)
	return nil
}

// placeSession returns the workflows that the session would be in, with the given metadata.
func (x *exchange) placeSession(metadata map[string]string) string {
	return x.policy.Place(x.session.Workflow, x.session.Config().Agent.ID, x.session.Placing(metadata))
}

// closeSession adds to changes the tools that the session needs, beside those changes.
func (x *exchange) closeSession(snapshot wire.Snapshot, changes object) (call.Override, error) {
	if err := x.checkGoverned(x.request.Workflows); err != nil {
		return call.Override{}, err
	}
	agent, err := x.withOverrides(snapshot.Agent.Raw, changes)
	if err != nil {
		return call.Override{}, err
	}
	override, tools, err := x.closeTools(x.request.Workflows, agent)
	if tools != nil {
		changes["tools"] = tools
	}
	return override, err
}

// closedConfiguration names a configuration that needs no override, under one policy and in some workflows.
type closedConfiguration struct{ policy, workflows, hash string }

// keepClosed closes a session's tools before a message sets it to work. They are open if the session
// began another way, or if the policy has become stricter since.
func (x *exchange) keepClosed() error {
	s := x.session
	x.request.Workflows = x.placeSession(s.Metadata)
	if err := x.checkGoverned(x.request.Workflows); err != nil {
		return err
	}
	if s.Ended() != "" || x.isClosedOnRecord() { // the platform refuses the first
		return nil
	}
	snapshot, err := x.refreshSession(s.ID)
	if err != nil {
		return err
	}
	x.request.Workflows = x.placeSession(snapshot.Metadata)
	changes := object{}
	override, err := x.closeSession(snapshot, changes)
	switch {
	case err != nil || len(changes) == 0:
		return err
	case x.request.Observing:
		x.request.Override = override
		return nil
	}
	update := x.request
	update.Action, update.Override, update.Configuration = updateSession, override, configuration(encode(object{}), encode(changes))
	body := encode(object{"agent": encode(changes)})
	outgoing := x.ownRequest(http.MethodPost, "/v1/sessions/"+s.ID)
	outgoing.Body, outgoing.Length = bytes.NewReader(body), int64(len(body))
	_, err = successOf(x.write(update, outgoing, x.learnSession)) //nolint:bodyclose // successOf does
	if refused, ok := errors.AsType[platformError](err); ok && refused.status == http.StatusBadRequest {
		return forbidden("The session's tools have to be closed first (%s), and the platform does not allow that now. "+
			"Send the message when the session is idle.", strings.Join(override.Changes, ", "))
	}
	return err
}

// isClosedOnRecord reports whether the configuration that the log has for the session needs no override.
func (x *exchange) isClosedOnRecord() bool {
	config := x.session.Config()
	key := closedConfiguration{x.policy.Version(), x.request.Workflows, config.Hash}
	if closed, found := x.closed.Get(key); found {
		return closed
	}
	entry, err := x.Store.Entry(x.ctx, config.Entry)
	shown := wire.ParseSnapshot(entry.Body).Agent
	if err != nil || shown == nil {
		return false
	}
	agent, err := agentconfig.Parse(shown.Raw)
	if err != nil {
		return false
	}
	closure, err := x.closureIn(x.request.Workflows, agent)
	closed := err == nil && closure.IsClosed()
	x.closed.Put(key, closed)
	return closed
}

// endSession copies a session's history before it is archived or deleted.
func (x *exchange) endSession() error {
	if err := x.noFields(); err != nil {
		return err
	}
	// The copy's reads go ahead of all applications, so each copy first waits its application's turn.
	if err := x.awaitSlot(x.ctx, true); err != nil {
		return err
	}
	err := x.Watcher.Copy(x.ctx, x.session.ID)
	x.request.Copied = err == nil
	return err
}

package proxy

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

var deploymentKeys = []string{
	"agent", "environment_id", "initial_events", "name", "description", "async_tools", "budget", "metadata", "resources", "schedule",
	"vault_ids",
}

// writeDeployment checks a new deployment, or a change to one.
func (x *exchange) writeDeployment() error {
	x.request.Deploys = true
	body, err := x.fields(deploymentKeys...)
	if err != nil {
		return err
	}
	if err := x.checkInitialEvents(body); err != nil {
		return err
	}
	ref, err := x.checkDeployment(body)
	if err != nil {
		return err
	}
	if body.has("agent") {
		body["agent"] = encode(ref)
	}
	x.changedBody = encode(body)
	return nil
}

func (x *exchange) resumeDeployment() error {
	if err := x.noFields(); err != nil {
		return err
	}
	_, err := x.checkDeployment(object{})
	return err
}

func (x *exchange) runDeployment() error {
	x.request.StartsSession, x.learn = true, x.learnRun
	return x.resumeDeployment()
}

// learnRun reads the session that a run has started.
func (x *exchange) learnRun(ctx context.Context, run []byte, r *gate.Response) error {
	id := idIn(run, "session_id")
	if !isPlainID(id) { // the run failed
		return nil
	}
	session, err := x.get(ctx, "/v1/sessions/"+id)
	if err != nil {
		return err
	}
	return x.learnSession(ctx, session, r)
}

// checkDeployment refuses a deployment, as it will be after some changes, unless its agent needs no
// override. Its sessions start with no client, so none could be given. It returns the pinned agent.
func (x *exchange) checkDeployment(changes object) (ref object, err error) {
	x.request.StartsWork = true
	deployment, err := x.presentDeployment()
	if err != nil {
		return nil, err
	}
	metadata, err := patchedMetadata(nil, deployment)
	if err == nil {
		metadata, err = patchedMetadata(metadata, changes)
	}
	if err != nil {
		return nil, err
	}
	if changes.has("agent") {
		deployment["agent"] = changes["agent"]
	}
	ref, err = readReference(deployment)
	if err != nil {
		return nil, err
	}
	if ref.text("type") != plainAgent {
		return nil, forbidden("A deployment takes an agent with no overrides.")
	}
	agent, err := x.resolve(ref)
	if err != nil {
		return nil, err
	}
	// Nothing says whether its sessions will have its metadata, so both cases are checked.
	return ref, cmp.Or(x.checkDeployed(agent, metadata), x.checkDeployed(agent, nil))
}

// checkDeployed refuses an agent that needs an override, in a session with the given metadata.
func (x *exchange) checkDeployed(agent *agentconfig.Agent, metadata map[string]string) error {
	if err := x.placeNewSessions(agent.ID, metadata); err != nil {
		return err
	}
	closure, err := x.closureIn(x.request.Workflows, agent)
	if err != nil || closure.IsClosed() {
		return err
	}
	fixes := closure.Obstacles
	if len(closure.Changes) > 0 {
		fixes = append(fixes, fmt.Sprintf("A deployment's sessions start with no client, so the proxy cannot close their tools. "+
			"Change the agent so that %s, and deploy that version. holdpoint inspect %s shows the settings.",
			strings.Join(closure.Changes, ", "), agent.ID))
	}
	return forbidden("%s", strings.Join(fixes, " "))
}

// presentDeployment reads the deployment in the path, and keeps the request in its workflow. It is empty for a new one.
func (x *exchange) presentDeployment() (object, error) {
	deployment, id := object{}, x.in.PathValue("deployment")
	if id == "" {
		return deployment, nil
	}
	recorded, err := x.deploymentOnRecord(id)
	if err != nil {
		return nil, err
	}
	x.request.Workflow = recorded.Workflow
	raw, err := x.get(x.ctx, "/v1/deployments/"+id)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(raw, &deployment, rawjson.Lenient) != nil || !deployment.has("agent") {
		return nil, fmt.Errorf("%w: it is not a deployment", errNoAnswer)
	}
	return deployment, nil
}

package simulator

import "strconv"

func (sim *Simulator) createDeployment(r *request) ([]byte, error) {
	d := &deployment{resource: sim.newResource("depl")}
	if err := sim.changeDeployment(d, r.body); err != nil {
		return nil, err
	}
	sim.deployments[d.id] = d
	sim.deploymentList.insert(d)
	return d.json(), nil
}

func (sim *Simulator) listDeployments(r *request) ([]byte, error) {
	q := r.Query
	if q.Has("status") && q.Get("include_archived") == "true" {
		return nil, invalid("status: does not go with include_archived")
	}
	p := paging{limit: 20, maxLimit: 100, descending: true, filtered: true}
	return sim.deploymentList.page(q, p, sim.quirks, func(d *deployment) bool {
		return d.listedFor(r) && inFilter(q["agent_id"], d.agent.agent.ID) && inFilter(q["status"], d.status())
	})
}

func (sim *Simulator) updateDeployment(r *request, d *deployment) ([]byte, error) {
	if err := sim.changeDeployment(d, r.body); err != nil {
		return nil, err
	}
	return d.json(), nil
}

func (sim *Simulator) archiveDeployment(_ *request, d *deployment) ([]byte, error) {
	d.archive(sim.now())
	d.pausedReason = nil // the platform reports an archived deployment as active
	return d.json(), nil
}

func (sim *Simulator) pauseDeployment(_ *request, d *deployment) ([]byte, error) {
	return sim.setPausedReason(d, object{"type": "manual"})
}

func (sim *Simulator) unpauseDeployment(_ *request, d *deployment) ([]byte, error) {
	return sim.setPausedReason(d, nil)
}

func (sim *Simulator) setPausedReason(d *deployment, reason object) ([]byte, error) {
	if err := d.checkLive(); err != nil {
		return nil, err
	}
	d.pausedReason, d.updated = reason, sim.now()
	return d.json(), nil
}

// runDeployment runs even a paused deployment, since a pause holds only the schedule.
func (sim *Simulator) runDeployment(_ *request, d *deployment) ([]byte, error) {
	if err := d.checkLive(); err != nil {
		return nil, err
	}
	return sim.addRun(d, object{"type": "manual"}).json(), nil
}

func (sim *Simulator) listRuns(r *request) ([]byte, error) {
	q := r.Query
	p := paging{limit: 20, maxLimit: 1000, descending: true, filtered: true}
	return sim.runList.page(q, p, sim.quirks, func(run *deploymentRun) bool {
		return inFilter(q["deployment_id"], run.deployment) && inFilter(q["trigger_type"], run.trigger) &&
			inFilter(q["has_error"], strconv.FormatBool(run.session == nil))
	})
}

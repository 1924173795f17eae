package simulator

import "net/http"

type addRoute func(pattern string, route Route, h handler)

func (sim *Simulator) routes() *http.ServeMux {
	mux := http.NewServeMux()
	add := func(pattern string, route Route, h handler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { sim.serve(w, r, route, h) })
	}
	add("POST /v1/agents", RouteAgents, sim.createAgent)
	add("GET /v1/agents", RouteAgents, sim.listAgents)
	add("GET /v1/agents/{agent}", RouteAgents, sim.getAgent)
	add("POST /v1/agents/{agent}", RouteAgents, sim.updateAgent)
	add("POST /v1/agents/{agent}/archive", RouteAgents, sim.archiveAgent)
	add("GET /v1/agents/{agent}/versions", RouteAgents, sim.listVersions)
	add("POST /v1/environments", RouteEnvironments, sim.createEnvironment)
	add("GET /v1/environments", RouteEnvironments, sim.listEnvironments)
	add("GET /v1/environments/{environment}", RouteEnvironments, withItem("environment", sim.environments, getItem))
	add("POST /v1/environments/{environment}/archive", RouteEnvironments, withItem("environment", sim.environments, sim.archiveEnvironment))
	add("POST /v1/sessions", RouteSession, sim.createSession)
	add("GET /v1/sessions", RouteSessionList, sim.listSessions)
	add("GET /v1/sessions/{session}", RouteSession, sim.getSession)
	add("POST /v1/sessions/{session}", RouteSession, sim.updateSession)
	add("DELETE /v1/sessions/{session}", RouteSession, sim.deleteSession)
	add("POST /v1/sessions/{session}/archive", RouteSession, sim.archiveSession)
	add("GET /v1/sessions/{session}/events", RouteHistory, sim.listEvents)
	add("POST /v1/sessions/{session}/events", RouteSend, sim.sendEvents)
	add("GET /v1/sessions/{session}/events/stream", RouteStream, sim.openStream)
	add("GET /v1/sessions/{session}/threads", RouteThreads, sim.listThreads)
	add("GET /v1/sessions/{session}/threads/{thread}", RouteThreads, sim.getThread)
	add("POST /v1/sessions/{session}/threads/{thread}/archive", RouteThreads, sim.archiveThread)
	add("GET /v1/sessions/{session}/threads/{thread}/events", RouteThreadHistory, sim.listEvents)
	add("GET /v1/sessions/{session}/threads/{thread}/stream", RouteStream, sim.openStream)
	sim.addDeploymentRoutes(add)
	sim.addVaultRoutes(add)
	sim.addFileRoutes(add)
	mux.HandleFunc("GET /simulator/calls", sim.serveCalls)
	mux.HandleFunc("POST /simulator/scenario", sim.serveScenario)
	add("/", "", func(r *request) ([]byte, error) { return nil, notFound("route", r.Method+" "+r.Path) })
	return mux
}

func (sim *Simulator) addDeploymentRoutes(add addRoute) {
	add("POST /v1/deployments", RouteDeployments, sim.createDeployment)
	add("GET /v1/deployments", RouteDeployments, sim.listDeployments)
	add("GET /v1/deployments/{deployment}", RouteDeployments, withItem("deployment", sim.deployments, getItem))
	add("POST /v1/deployments/{deployment}", RouteDeployments, withItem("deployment", sim.deployments, sim.updateDeployment))
	add("POST /v1/deployments/{deployment}/archive", RouteDeployments, withItem("deployment", sim.deployments, sim.archiveDeployment))
	add("POST /v1/deployments/{deployment}/pause", RouteDeployments, withItem("deployment", sim.deployments, sim.pauseDeployment))
	add("POST /v1/deployments/{deployment}/unpause", RouteDeployments, withItem("deployment", sim.deployments, sim.unpauseDeployment))
	add("POST /v1/deployments/{deployment}/run", RouteDeployments, withItem("deployment", sim.deployments, sim.runDeployment))
	add("GET /v1/deployment_runs", RouteDeployments, sim.listRuns)
	add("GET /v1/deployment_runs/{run}", RouteDeployments, withItem("run", sim.runs, getItem))
}

func (sim *Simulator) addVaultRoutes(add addRoute) {
	add("POST /v1/vaults", RouteVaults, sim.createVault)
	add("GET /v1/vaults", RouteVaults, sim.listVaults)
	add("GET /v1/vaults/{vault}", RouteVaults, withItem("vault", sim.vaults, getItem))
	add("POST /v1/vaults/{vault}", RouteVaults, withItem("vault", sim.vaults, sim.updateVault))
	add("DELETE /v1/vaults/{vault}", RouteVaults, withItem("vault", sim.vaults, sim.deleteVault))
	add("POST /v1/vaults/{vault}/archive", RouteVaults, withItem("vault", sim.vaults, sim.archiveVault))
	add("POST /v1/vaults/{vault}/credentials", RouteVaults, withItem("vault", sim.vaults, sim.createCredential))
	add("GET /v1/vaults/{vault}/credentials", RouteVaults, withItem("vault", sim.vaults, sim.listCredentials))
	add("GET /v1/vaults/{vault}/credentials/{credential}", RouteVaults, sim.withCredential(getItem))
	add("POST /v1/vaults/{vault}/credentials/{credential}", RouteVaults, sim.withCredential(sim.updateCredential))
	add("DELETE /v1/vaults/{vault}/credentials/{credential}", RouteVaults, sim.withCredential(sim.deleteCredential))
	add("POST /v1/vaults/{vault}/credentials/{credential}/archive", RouteVaults, sim.withCredential(sim.archiveCredential))
}

func (sim *Simulator) addFileRoutes(add addRoute) {
	add(uploadPattern, RouteFiles, sim.createFile)
	add("GET /v1/files", RouteFiles, sim.listFiles)
	add("GET /v1/files/{file}", RouteFiles, withItem("file", sim.files, getItem))
	add("DELETE /v1/files/{file}", RouteFiles, withItem("file", sim.files, sim.deleteFile))
	add("GET /v1/files/{file}/content", RouteFiles, withItem("file", sim.files, sim.downloadFile))
}

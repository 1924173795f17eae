package proxy

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// route is one endpoint of the platform that applications may use.
type route struct {
	pattern string
	action  call.Action
	handling
	check func(*exchange) error // may refuse the request, or change it; nil if there is nothing to check
}

func (r route) isStream() bool { return strings.HasSuffix(r.pattern, "/stream") }

// handling says what a route's requests get on their way.
type handling int

const (
	unmetered    handling = iota + 1 // nothing; the platform limits these apart from its agents
	read                             // a slot
	write                            // a slot and an entry; the body passes as it comes
	checkedWrite                     // the same, but the body is read whole first
	unknown                          // by its method, if Holdpoint is only observing
)

// routes is closed: the last row refuses what no other names. A path's {session} and {deployment}
// must be within the reach of the application's token.
var routes = []route{
	{"POST /v1/sessions", "start a session", checkedWrite, (*exchange).createSession},
	{"GET /v1/sessions", "list sessions", read, (*exchange).listSessions},
	{"GET /v1/sessions/{session}", "read the session", read, nil},
	{"POST /v1/sessions/{session}", updateSession, checkedWrite, (*exchange).updateSession},
	{"POST /v1/sessions/{session}/archive", archiveSession, checkedWrite, (*exchange).endSession},
	{"DELETE /v1/sessions/{session}", call.DeleteSession, checkedWrite, (*exchange).endSession},
	{"POST /v1/sessions/{session}/events", "send events", checkedWrite, (*exchange).sendEvents},
	{"GET /v1/sessions/{session}/events", "read the session", read, nil},
	{"GET /v1/sessions/{session}/events/stream", "read the session", read, nil},
	{"GET /v1/sessions/{session}/threads", "read the session", read, nil},
	{"GET /v1/sessions/{session}/threads/{id}", "read the session", read, nil},
	{"GET /v1/sessions/{session}/threads/{id}/events", "read the session", read, nil},
	{"GET /v1/sessions/{session}/threads/{id}/stream", "read the session", read, nil},
	{"POST /v1/sessions/{session}/threads/{id}/archive", "archive a thread", checkedWrite, (*exchange).noFields},
	{"GET /v1/sessions/{session}/resources", "read the session", read, nil},
	{"GET /v1/sessions/{session}/resources/{id}", "read the session", read, nil},
	{"POST /v1/sessions/{session}/resources", "add a resource", write, nil},
	{"POST /v1/sessions/{session}/resources/{id}", "change a resource", write, nil},
	{"DELETE /v1/sessions/{session}/resources/{id}", "remove a resource", write, nil},

	{"POST /v1/deployments", "create a deployment", checkedWrite, (*exchange).writeDeployment},
	{"GET /v1/deployments", "list deployments", read, (*exchange).listDeployments},
	{"GET /v1/deployments/{deployment}", "read a deployment", read, nil},
	{"POST /v1/deployments/{deployment}", "change a deployment", checkedWrite, (*exchange).writeDeployment},
	{"POST /v1/deployments/{deployment}/run", "run a deployment", checkedWrite, (*exchange).runDeployment},
	{"POST /v1/deployments/{deployment}/unpause", "resume a deployment", checkedWrite, (*exchange).resumeDeployment},
	{"POST /v1/deployments/{deployment}/pause", "pause a deployment", checkedWrite, (*exchange).noFields},
	{"POST /v1/deployments/{deployment}/archive", "archive a deployment", checkedWrite, (*exchange).noFields},
	{"GET /v1/deployment_runs", "list runs", read, (*exchange).listRuns},
	{"GET /v1/deployment_runs/{id}", "read a run", read, (*exchange).readRun},

	{"POST /v1/agents", "create an agent", write, nil},
	{"POST /v1/agents/{id}", "change an agent", write, nil},
	{"POST /v1/agents/{id}/archive", "archive an agent", write, nil},
	{"GET /v1/agents", "read", read, nil},
	{"GET /v1/agents/{id}", "read", read, nil},
	{"GET /v1/agents/{id}/versions", "read", read, nil},

	{"POST /v1/environments", "create an environment", write, nil},
	{"POST /v1/environments/{id}", "change an environment", write, nil},
	{"POST /v1/environments/{id}/archive", "archive an environment", write, nil},
	{"DELETE /v1/environments/{id}", "delete an environment", write, nil},
	{"GET /v1/environments", "read", read, nil},
	{"GET /v1/environments/{id}", "read", read, nil},

	{"POST /v1/skills", "create a skill", write, nil},
	{"DELETE /v1/skills/{id}", "delete a skill", write, nil},
	{"POST /v1/skills/{id}/versions", "add a version of a skill", write, nil},
	{"DELETE /v1/skills/{id}/versions/{version}", "delete a version of a skill", write, nil},
	{"GET /v1/skills", "read", read, nil},
	{"GET /v1/skills/{id}", "read", read, nil},
	{"GET /v1/skills/{id}/versions", "read", read, nil},
	{"GET /v1/skills/{id}/versions/{version}", "read", read, nil},
	{"GET /v1/skills/{id}/versions/{version}/content", "read", read, nil},

	{"POST /v1/files", "upload a file", write, nil},
	{"DELETE /v1/files/{id}", "delete a file", write, nil},
	{"GET /v1/files", "list files", read, (*exchange).listFiles},
	{"GET /v1/files/{id}", "read", read, nil},
	{"GET /v1/files/{id}/content", "read", read, nil},

	{"POST /v1/vaults", "create a vault", write, nil},
	{"POST /v1/vaults/{id}", "change a vault", write, nil},
	{"POST /v1/vaults/{vault}/archive", "archive a vault", write, nil},
	{"DELETE /v1/vaults/{vault}", "delete a vault", write, nil},
	{"POST /v1/vaults/{vault}/credentials", "add a credential", write, nil},
	{"POST /v1/vaults/{vault}/credentials/{id}", "change a credential", write, nil},
	{"POST /v1/vaults/{vault}/credentials/{id}/archive", "archive a credential", write, nil},
	{"DELETE /v1/vaults/{vault}/credentials/{id}", "delete a credential", write, nil},
	{"POST /v1/vaults/{id}/credentials/{credential}/mcp_oauth_validate", "test a credential", write, nil},
	{"GET /v1/vaults", "read", read, nil},
	{"GET /v1/vaults/{id}", "read", read, nil},
	{"GET /v1/vaults/{id}/credentials", "read", read, nil},
	{"GET /v1/vaults/{id}/credentials/{credential}", "read", read, nil},

	{"POST /v1/memory_stores", "create a memory store", write, nil},
	{"POST /v1/memory_stores/{id}", "change a memory store", write, nil},
	{"POST /v1/memory_stores/{id}/archive", "archive a memory store", write, nil},
	{"DELETE /v1/memory_stores/{id}", "delete a memory store", write, nil},
	{"POST /v1/memory_stores/{id}/memories", "add a memory", write, nil},
	{"POST /v1/memory_stores/{id}/memories/{memory}", "change a memory", write, nil},
	{"DELETE /v1/memory_stores/{id}/memories/{memory}", "delete a memory", write, nil},
	{"POST /v1/memory_stores/{id}/memory_versions/{version}/redact", "redact a memory", write, nil},
	{"GET /v1/memory_stores", "read", read, nil},
	{"GET /v1/memory_stores/{id}", "read", read, nil},
	{"GET /v1/memory_stores/{id}/memories", "read", read, nil},
	{"GET /v1/memory_stores/{id}/memories/{memory}", "read", read, nil},
	{"GET /v1/memory_stores/{id}/memory_versions", "read", read, nil},
	{"GET /v1/memory_stores/{id}/memory_versions/{version}", "read", read, nil},

	{"POST /v1/messages", "use a model", unmetered, nil},
	{"POST /v1/messages/count_tokens", "use a model", unmetered, nil},
	{"POST /v1/messages/batches", "use a model", unmetered, nil},
	{"GET /v1/messages/batches", "use a model", unmetered, nil},
	{"GET /v1/messages/batches/{id}", "use a model", unmetered, (*exchange).readBatch},
	{"GET /v1/messages/batches/{id}/results", "use a model", unmetered, nil},
	{"POST /v1/messages/batches/{id}/cancel", "use a model", unmetered, nil},
	{"DELETE /v1/messages/batches/{id}", "use a model", unmetered, nil},
	{"GET /v1/models", "read", unmetered, nil},
	{"GET /v1/models/{id}", "read", unmetered, nil},

	{"/", useClosedRoute, unknown, (*exchange).refuseRoute},
}

const (
	updateSession  call.Action = "change the session"
	archiveSession call.Action = "archive the session"
	useClosedRoute call.Action = "use a closed route"
)

// oddPath is the route of a path that isPlainPath does not take.
var oddPath = route{"", useClosedRoute, unknown, func(*exchange) error {
	return forbidden("The path is not one of the platform's. Check that ANTHROPIC_BASE_URL has no path of its own.").inAnyMode()
}}

// plainPath has segments that every server reads alike: none is empty, escaped, or begins with a dot.
var plainPath = regexp.MustCompile(`^(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)+$`)

// maxPath is several times the longest path with ids in it, in bytes.
const maxPath = 400

func isPlainPath(r *http.Request) bool {
	path := r.URL.EscapedPath()
	return len(path) <= maxPath && r.Method != http.MethodConnect && plainPath.MatchString(path)
}

// isPlainID reports whether id can be one segment of such a path.
func isPlainID(id string) bool {
	return wire.ValidID(id) && !strings.Contains(id, "/") && plainPath.MatchString("/"+id)
}

func (x *exchange) refuseRoute() error {
	if strings.HasPrefix(x.in.URL.Path, "/v1/v1/") {
		return forbidden("No route has /v1 twice. Leave it out of ANTHROPIC_BASE_URL.")
	}
	return forbidden("Holdpoint's proxy does not forward this route. It serves sessions, agents, deployments, environments, " +
		"skills, files, vaults, memory, Messages and Models. A self-hosted worker goes straight to the platform, with its own key.")
}

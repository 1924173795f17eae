// Package api serves /api/v1. Its description is public. Every operation needs a credential: a
// program's token, which only reads, exports or claims custom calls, or a person's sign-in. It never looks at a cookie.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// maxBody has room for the longest message, with every character escaped, and for a large policy.
const maxBody = 1 << 20

// Config is what the API needs.
type Config struct {
	Gate     *gate.Gate
	Identity *identity.Service
	Packs    *download.Packs // shared with the console
	URL      string          // of the console
	Logger   *slog.Logger    // nil means slog.Default()

	// These are the Watcher's methods.
	Instruct func(ctx context.Context, user, session, message string) error
	Claim    func(ctx context.Context, worker string, target gate.Target, patience time.Duration) (gate.Execution, error)
}

type server struct {
	Config
	api huma.API
}

// New returns the handler for all paths under /api/v1/. It expects them whole, prefix included.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	mux := http.NewServeMux()
	s := &server{config, humago.New(mux, settings())}

	get(s, readers, "list-calls", "/calls", "List calls, latest first", s.listCalls)
	read(s, readers, "get-call", "/calls/{session_id}/{call_id}", "Get a call's dossier", s.getCall)
	read(s, readers, "get-lead-up", "/calls/{session_id}/{call_id}/lead-up",
		"Get the user's request and the steps before a call", getLeadUp)
	write(s, operators, "own-call", "PUT /calls/{session_id}/{call_id}/owner", "Take a waiting call, hand it over or give it up", s.ownCall)
	read(s, readers, "list-queue", "/queue", "List the calls that wait for people, most urgent first", listQueue)

	read(s, readers, "list-records", "/records", "List the records that calls touch, the last to be attempted first", listRecords)
	read(s, readers, "get-record", "/records/{record_key}", "Get a record", getRecord)
	read(s, readers, "list-record-calls", "/records/{record_key}/calls", "List every call on a record, latest first", listRecordCalls)

	read(s, readers, "list-sessions", "/sessions", "List sessions, the last to be recorded first", listSessions)
	read(s, readers, "get-session", "/sessions/{session_id}", "Get a session", getSession)
	read(s, followers, "get-timeline", "/sessions/{session_id}/timeline",
		"Read a session's timeline; it does not keep a sign-in from idling out", getTimeline)
	write(s, operators, "message-session", "POST /sessions/{session_id}/messages", "Send a session a message", s.message)
	write(s, operators, "interrupt-session", "POST /sessions/{session_id}/interrupts", "Interrupt a session", s.interrupt)

	read(s, readers, "list-exceptions", "/exceptions", "List exceptions, latest first", listExceptions)
	read(s, readers, "get-exception", "/exceptions/{exception_id}", "Get an exception with its raw payloads", getException)
	write(s, operators, "own-exception", "PUT /exceptions/{exception_id}/owner", "Set an exception's owner and due date", s.ownException)

	read(s, readers, "list-agents", "/agents", "List the agents' configurations, last seen first", listAgents)
	read(s, readers, "get-agent", "/agents/{config_hash}", "Inspect a configuration under the policy in force", getAgent)

	read(s, readers, "list-stops", "/stops", "List emergency stops and their releases, latest first", listStops)
	write(s, operators, "stop", "POST /stops", "Put an emergency stop in force", s.stop)

	read(s, readers, "get-policy", "/policy", "Get the policy in force", s.getPolicy)
	read(s, readers, "list-policy-changes", "/policy/history",
		"List the policies and proposals with their signatures, latest first", listPolicyChanges)
	read(s, readers, "get-policy-change", "/policy/history/{entry}", "Get an earlier policy or proposal with its file", getPolicyChange)
	read(s, readers, "get-proposal", "/policy/proposal", "Get the proposed policy with its difference and its replay", s.getProposal)
	write(s, operators, "propose-policy", "PUT /policy/proposal", "Propose a policy", s.propose)

	read(s, readers, "get-authority", "/authority", "Ask what you may sign about something", s.getAuthority)
	write(s, operators, "prepare-statement", "POST /statements", "Prepare a statement, to read and then sign", s.prepare)
	write(s, operators, "sign-statement", "POST /signatures", "Sign a prepared statement with your user name and password", s.sign)

	get(s, readers, "list-accounts", "/accounts", "List the accounts and their roles, now or at a past time", s.listAccounts)
	read(s, readers, "get-report", "/report", "Count the calls by class", getReport)
	read(s, readers, "get-status", "/status", "Get the state of the service, and your own account", s.getStatus)
	s.addLog()
	read(s, followers, "list-ids", "/ids", "List the ids that begin with a prefix", listIDs)
	s.addFiles()
	s.addExecutions()
	s.addSignIn()
	write(s, people, "sign-out", "DELETE /sign-in", "End the sign-in that makes this request", s.signOut)

	mux.Handle("GET "+protocol.Prefix+"/openapi.json", serveDocument(s.api))
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		guarded.ServeHTTP(w, r)
	})
}

type response[T any] struct{ Body T }

// get adds a GET operation, which reads only as far as the caller's grants reach.
func get[In, Out any](s *server, who audience, id, path, summary string, answer func(context.Context, *In) (Out, error)) {
	huma.Register(s.api, s.operation(who, id, http.MethodGet, path, summary), func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := answer(s.Identity.ReadingAs(ctx, callerOf(ctx).Account), in)
		return &response[Out]{out}, s.problem(id, err)
	})
}

// read is get for an answer that has to see the store at one moment.
func read[In, Out any](s *server, who audience, id, path, summary string, answer func(context.Context, store.Reader, *In) (Out, error)) {
	get(s, who, id, path, summary, inView(s, answer))
}

func inView[In, Out any](s *server, answer func(context.Context, store.Reader, *In) (Out, error)) func(context.Context, *In) (Out, error) {
	return func(ctx context.Context, in *In) (out Out, err error) {
		err = s.Gate.View(ctx, func(r store.Reader) (err error) {
			out, err = answer(ctx, r, in)
			return err
		})
		return out, err
	}
}

// write adds an operation that changes something. The gate has the last word on who may.
func write[In, Out any](s *server, who audience, id, route, summary string, do func(context.Context, *In) (*Out, error)) {
	method, path, _ := strings.Cut(route, " ")
	op := s.operation(who, id, method, path, summary)
	op.Errors = append(op.Errors, http.StatusConflict)
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := do(ctx, in)
		return out, s.problem(id, err)
	})
}

// nothing is the input or the output of an operation that has none.
type nothing = struct{}

func (s *server) operation(who audience, id, method, path, summary string) huma.Operation {
	return huma.Operation{
		OperationID:  id,
		Method:       method,
		Path:         protocol.Prefix + path,
		Summary:      summary,
		Description:  who.description,
		MaxBodyBytes: maxBody,
		Errors:       []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound},
		Middlewares:  huma.Middlewares{s.admit(who)},
	}
}

// problem returns what the client is told of err. A cause that is not theirs goes to the log instead.
func (s *server) problem(operation string, err error) error {
	var status huma.StatusError
	var refusal authority.Refusal
	switch {
	case err == nil, errors.As(err, &status):
		return err
	case errors.As(err, &refusal):
		return huma.Error409Conflict(string(refusal))
	case errors.Is(err, identity.ErrBusy):
		return huma.Error429TooManyRequests("Too many passwords are being checked. Try again in a moment.")
	case errors.Is(err, store.ErrNotFound):
		return huma.Error404NotFound("The log holds nothing with this id that you can read. Take the id from a list.")
	}
	return huma.Error500InternalServerError(s.logFailure(operation, err))
}

// logFailure logs a cause that is not the client's, and returns what the client is told instead.
func (s *server) logFailure(operation string, err error) string {
	if !errors.Is(err, context.Canceled) {
		s.Logger.Error("an API request failed", "operation", operation, "error", err)
	}
	return "The request failed. The server's log has the cause."
}

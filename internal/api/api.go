// Package api serves /api/v1. Its description is public, and every operation needs a bearer token.
package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/identity"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/visible"
)

const prefix = "/api/v1"

// Config is what the API needs.
type Config struct {
	Gate     *gate.Gate
	Identity *identity.Service
	Logger   *slog.Logger // nil means slog.Default()
}

type server struct {
	Config
	api huma.API
}

// New returns the handler for all paths under /api/v1/. It expects them whole, prefix included.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	mux := http.NewServeMux()
	s := &server{config, humago.New(mux, huma.Config{
		OpenAPI: description(),
		Formats: map[string]huma.Format{"application/json": format, "json": format},
		// A mistyped filter must not pass for an answer about all calls.
		RejectUnknownQueryParameters: true,
	})}

	read(s, "list-calls", "/calls", "List calls, latest first", listCalls)
	read(s, "get-call", "/calls/{session_id}/{call_id}", "Get a call's dossier", getCall)
	read(s, "list-queue", "/queue", "List the calls that wait for people, most urgent first", listQueue)
	read(s, "list-exceptions", "/exceptions", "List exceptions, latest first", listExceptions)
	read(s, "get-exception", "/exceptions/{exception_id}", "Get an exception with its raw payloads", getException)
	read(s, "list-agents", "/agents", "List the agents' configurations, last seen first", s.listAgents)
	read(s, "get-agent", "/agents/{config_hash}", "Inspect a configuration under the policy in force", s.getAgent)
	mux.Handle("GET "+prefix+"/openapi.json", describe(s.api))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

var format = huma.Format{
	Marshal: func(w io.Writer, v any) error {
		encoded, err := visible.JSON(v)
		if err == nil {
			_, err = w.Write(encoded)
		}
		return err
	},
	Unmarshal: func(data []byte, v any) error { return json.Unmarshal(data, v) },
}

type response[T any] struct{ Body T }

// read adds a GET operation, which sees the store at one moment.
func read[In, Out any](s *server, id, path, summary string, get func(context.Context, store.Reader, *In) (Out, error)) {
	reader := func(a *service.Account) bool { return !a.Has(service.Executor, s.Gate.Store().Now()) }
	op := huma.Operation{
		OperationID: id, Method: http.MethodGet, Path: prefix + path, Summary: summary,
		Errors:      []int{http.StatusUnauthorized, http.StatusForbidden},
		Middlewares: huma.Middlewares{s.admit(reader)},
	}
	if strings.Contains(path, "{") {
		op.Errors = append(op.Errors, http.StatusNotFound)
	}
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*response[Out], error) {
		var out response[Out]
		err := s.Gate.Store().View(ctx, func(r store.Reader) (err error) {
			out.Body, err = get(ctx, r, in)
			return err
		})
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, huma.Error404NotFound("The log holds nothing with this id.")
		case err != nil:
			return nil, huma.Error500InternalServerError(s.failure(id, err))
		}
		return &out, nil
	})
}

// admit lets in the tokens whose account may. It runs before huma looks at any parameter.
func (s *server) admit(may func(*service.Account) bool) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		refuse := func(status int, message string) {
			_ = huma.WriteErr(s.api, ctx, status, message) // it fails only if the client has gone
		}
		scheme, secret, _ := strings.Cut(ctx.Header("Authorization"), " ")
		switch account, err := s.Identity.Bearer(ctx.Context(), strings.TrimSpace(secret)); {
		case !strings.EqualFold(scheme, "Bearer"), errors.Is(err, identity.ErrInvalid):
			ctx.SetHeader("WWW-Authenticate", "Bearer")
			refuse(http.StatusUnauthorized, "Send a valid token as Authorization: Bearer. holdpoint token add makes one.")
		case err != nil:
			refuse(http.StatusInternalServerError, s.failure(ctx.Operation().OperationID, err))
		case !may(account):
			refuse(http.StatusForbidden, "This token's role does not allow the operation.")
		default:
			next(ctx)
		}
	}
}

// failure logs a cause, and returns what the client is told in its place.
func (s *server) failure(operation string, err error) string {
	if !errors.Is(err, context.Canceled) {
		s.Logger.Error("an API request failed", "operation", operation, "error", err)
	}
	return "The request failed. The server's log has the cause."
}

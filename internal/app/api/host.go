package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// ForHost answers some of the API's reads from a store that a command has opened, so that the command
// has one way to ask. It checks no credential, and must never be given a listener.
func ForHost(st *store.Store) http.Handler {
	mux := http.NewServeMux()
	s := &server{Config{Gate: gate.New(st), Identity: identity.New(st)}, humago.New(mux, settings())}
	hostGet(s, "/ids", inView(s, listIDs))
	hostGet(s, "/calls", s.listCalls)
	hostGet(s, "/calls/{session_id}/{call_id}", inView(s, getMaskedCall))
	hostGet(s, "/exceptions", inView(s, listExceptions))
	hostGet(s, "/exceptions/{exception_id}", inView(s, getException))
	hostGet(s, "/accounts", s.listAccounts)
	hostGet(s, "/status", inView(s, func(ctx context.Context, r store.Reader, _ *nothing) (*Status, error) {
		return StatusOf(ctx, r, st.Now())
	}))
	return mux
}

func getMaskedCall(ctx context.Context, r store.Reader, in *CallPath) (*dossier.Dossier, error) {
	return dossier.Of(ctx, r, in.Session, in.ID)
}

// hostGet is get for the host, who has no log to look in, and so is told the cause of a failure.
func hostGet[In, Out any](s *server, path string, answer func(context.Context, *In) (Out, error)) {
	huma.Get(s.api, protocol.Prefix+path, func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := answer(ctx, in)
		if err != nil {
			return nil, huma.Error500InternalServerError(err.Error())
		}
		return &response[Out]{out}, nil
	})
}

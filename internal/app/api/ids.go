package api

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/store"
)

// maxMatches is how many ids a prefix is answered with.
const maxMatches = 10

// Matches are the ids that begin alike.
type Matches struct {
	Items []store.WholeID `json:"items" doc:"The first ten, in order."`
	More  bool            `json:"more"`
}

type idsRequest struct {
	Of      string `query:"of" required:"true" enum:"call,session,exception"`
	Prefix  string `query:"prefix" required:"true" maxLength:"1000"`
	Session string `query:"session_id" doc:"For calls, the whole id of their session."`
}

func listIDs(ctx context.Context, r store.Reader, in *idsRequest) (Matches, error) {
	var found []store.WholeID
	var err error
	switch in.Of {
	case "call":
		found, err = r.CallIDs(ctx, in.Session, in.Prefix, maxMatches+1)
	case "session":
		found, err = r.SessionIDs(ctx, in.Prefix, maxMatches+1)
	default:
		found, err = r.ExceptionIDs(ctx, in.Prefix, maxMatches+1)
	}
	return Matches{found[:min(len(found), maxMatches)], len(found) > maxMatches}, err
}

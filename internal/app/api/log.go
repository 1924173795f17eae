package api

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/view/feed"
)

const jsonLines = "application/x-ndjson"

type logRequest struct {
	After feed.Cursor `query:"after" default:"-1" doc:"The cursor of your last line. An entry's number works too, but hides a restore."`
	Limit int64       `query:"limit" minimum:"1" doc:"The most lines. Without it, the answer goes to the end of the log."`
}

// Resolve keeps a collector that has lost its cursor from getting the whole log again.
func (*logRequest) Resolve(ctx huma.Context) []error {
	address := ctx.URL()
	if ctx.Query("after") == "" && address.Query().Has("after") {
		return []error{&huma.ErrorDetail{Location: "query.after", Message: "it is empty; to begin with entry 0, leave it out"}}
	}
	return nil
}

func (s *server) addLog() {
	op := s.operation(collectors, "read-log", http.MethodGet, "/log", "Read the feed: a line of JSON for each entry, in order")
	op.Errors = append(op.Errors, http.StatusConflict)
	line := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[feed.Line](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{jsonLines: {Schema: line}}}}
	huma.Register(s.api, op, s.readLog)
}

func (s *server) readLog(ctx context.Context, in *logRequest) (*huma.StreamResponse, error) {
	span, err := feed.After(ctx, s.Gate, in.After, in.Limit)
	if errors.Is(err, feed.ErrOtherLog) {
		return nil, huma.Error409Conflict("The feed cannot go on: " + err.Error() + ".")
	}
	if err != nil {
		return nil, s.problem("read-log", err)
	}
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		answer.SetHeader("Content-Type", jsonLines)
		if err := span.Write(ctx, s.Gate, answer.BodyWriter()); err != nil {
			s.logFailure("read-log", errors.Join(ctx.Err(), err))
			panic(http.ErrAbortHandler) // so that the client does not take this for the end of the log
		}
	}}, nil
}

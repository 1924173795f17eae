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
	After int64 `query:"after" minimum:"-1" default:"-1" doc:"The last entry that you have. The first is 0."`
	Limit int64 `query:"limit" minimum:"1" doc:"The most lines. Without it, the answer goes to the end of the log."`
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

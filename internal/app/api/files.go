package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

func (s *server) addFiles() {
	var reportTypes []string
	for _, mediaType := range download.ReportTypes {
		reportTypes = append(reportTypes, mediaType)
	}
	file(s, "get-report-file", "GET /report/file", "Get the report as holdpoint report prints it", reportTypes, s.sendReport)
	file(s, "make-pack", "POST /packs", "Export an inspection pack, which the log records", []string{download.PackType}, s.sendPack)
}

// file adds an operation whose answer is a file, of as much as the caller's grants reach. If send fails, it has sent nothing.
func file[In any](s *server, id, route, summary string, types []string, send func(context.Context, http.ResponseWriter, *In) error) {
	method, path, _ := strings.Cut(route, " ")
	op := s.operation(readers, id, method, path, summary)
	answer := &huma.Response{Description: "The file.", Content: map[string]*huma.MediaType{}}
	for _, mediaType := range types {
		answer.Content[mediaType] = &huma.MediaType{}
	}
	op.Responses = map[string]*huma.Response{"200": answer}
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(exchange huma.Context) {
			_, w := humago.Unwrap(exchange)
			err := send(s.Identity.ReadingAs(ctx, callerOf(ctx).Account), w, in)
			if problem, failed := errors.AsType[huma.StatusError](s.problem(id, err)); failed {
				w.Header().Set("Content-Type", "application/problem+json")
				w.WriteHeader(problem.GetStatus())
				_ = format.Marshal(w, problem) // it fails only if the client has gone
			}
		}}, nil
	})
}

type reportFileRequest struct {
	ReportQuery
	Format string `query:"format" enum:"text,json,csv,html" default:"text"`
}

// SessionsHeader comes with a report's file, and says how many sessions the report covers.
const SessionsHeader = "Holdpoint-Sessions"

func (s *server) sendReport(ctx context.Context, w http.ResponseWriter, in *reportFileRequest) error {
	var made *report.Report
	err := s.Gate.View(ctx, func(r store.Reader) (err error) {
		made, err = getReport(ctx, r, &in.ReportQuery)
		return err
	})
	if err != nil {
		return err
	}
	w.Header().Set(SessionsHeader, strconv.Itoa(made.Sessions))
	return download.Report(w, made, in.Format)
}

// NewPack asks for the pack of a record, a session or a period. With none, it is of the whole log.
type NewPack struct {
	Record  string `json:"record,omitzero" minLength:"1" doc:"A record's id."`
	System  string `json:"system,omitzero" dependentRequired:"record" doc:"The record's system, if several have that id."`
	Session string `json:"session_id,omitzero" minLength:"1"`
	From    string `json:"from,omitzero" doc:"As for a report, like to and zone."`
	To      string `json:"to,omitzero"`
	Zone    string `json:"zone,omitzero"`

	IncludeSecrets bool `json:"include_secrets,omitzero" doc:"Let the pack hold credentials. This needs a person's sign-in."`
}

// Query returns what the pack is to be of.
func (p NewPack) Query() (q packfile.Query, err error) {
	q.Session = p.Session
	if p.Record != "" {
		q.Record = &packfile.Record{System: p.System, ID: p.Record}
	}
	q.Period, err = period.Parse(p.From, p.To, p.Zone)
	return q, err
}

// HoldsSecrets is the type of the problem with a pack that would hold credentials.
const HoldsSecrets = "urn:holdpoint:holds-secrets" //nolint:gosec // it is no secret

func (s *server) sendPack(ctx context.Context, w http.ResponseWriter, in *struct{ Body NewPack }) error {
	q, err := in.Body.Query()
	if err != nil {
		return huma.Error422UnprocessableEntity(err.Error())
	}
	by := callerOf(ctx)
	if by.Token && in.Body.IncludeSecrets {
		return huma.Error403Forbidden("A token is never shown a credential. A pack that may hold one needs a person's sign-in.")
	}
	err = s.Packs.Send(ctx, w, export.Request{Query: q, By: by.User, IncludeSecrets: in.Body.IncludeSecrets}, s.Logger)
	switch {
	case errors.As(err, new(export.Refusal)):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.As(err, new(*export.SecretsError)):
		return &huma.ErrorModel{
			Type: HoldsSecrets, Status: http.StatusConflict, Title: http.StatusText(http.StatusConflict), Detail: err.Error(),
		}
	case errors.Is(err, export.ErrStore):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, download.ErrBusy):
		return huma.Error503ServiceUnavailable(err.Error())
	}
	return err
}

package api

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// ReportQuery says what a report is about. It is exported for the same reason as Paging.
type ReportQuery struct {
	From     string `query:"from" doc:"The first month (2026-12) or day (2026-12-01), or a time with its offset."`
	To       string `query:"to" doc:"The last month or day, or the time before which to stop."`
	Zone     string `query:"zone" doc:"The time zone of a month or a day, such as Europe/Dublin. There is no default."`
	Workflow string `query:"workflow"`
	At       int64  `query:"at" minimum:"1" doc:"The log_entries of an earlier report, to get its figures again."`
}

func getReport(ctx context.Context, r store.Reader, in *ReportQuery) (*report.Report, error) {
	p, err := period.Parse(in.From, in.To, in.Zone)
	if err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	made, err := report.In(ctx, r, report.Query{Period: p, Workflow: in.Workflow, At: in.At})
	if none, ok := errors.AsType[*store.NoPosition](err); ok {
		return nil, huma.Error422UnprocessableEntity(none.Error())
	}
	return made, err
}

package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type recordsRequest struct {
	Paging
	ID     string `query:"record_id" doc:"The exact id of one record, in the system that system names."`
	System string `query:"system" doc:"Only with record_id. Leave it out for a record that has no system."`
	Search string `query:"search" maxLength:"200" doc:"Text in the system's name or the id, in any case."`
}

func listRecords(ctx context.Context, r store.Reader, in *recordsRequest) (List[dossier.RecordSummary], error) {
	if in.System != "" && in.ID == "" {
		const advice = "system goes with record_id. To list a system's records, use search."
		return List[dossier.RecordSummary]{}, huma.Error422UnprocessableEntity(advice)
	}
	records, total, err := dossier.Records(ctx, r, store.RecordFilter{Key: call.RecordKey(in.System, in.ID), Search: in.Search}, in.page())
	return listed(&in.Paging, records, total), err
}

// RecordPath names a record. It is exported for the same reason as Paging.
type RecordPath struct {
	Key string `path:"record_key"`
}

func getRecord(ctx context.Context, r store.Reader, in *RecordPath) (dossier.RecordSummary, error) {
	return dossier.RecordOf(ctx, r, in.Key)
}

type recordCallsRequest struct {
	RecordPath
	Paging
}

func listRecordCalls(ctx context.Context, r store.Reader, in *recordCallsRequest) (List[dossier.RecordCall], error) {
	calls, total, err := r.CallsOn(ctx, in.Key, in.page())
	if err == nil && total == 0 {
		err = store.ErrNotFound
	}
	return listed(&in.Paging, mapped(calls, dossier.RecordCallOf), total), err
}

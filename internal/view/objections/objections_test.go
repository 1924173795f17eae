package objections_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/objections"
)

func refusal(application, path, why string) service.Objection {
	return service.Objection{Caller: call.Caller{Application: application}, Action: "send events", Method: "POST", Path: path, Why: why}
}

func recent(t *testing.T, f *gatetest.Stage) objections.Summary {
	s, err := objections.Recent(t.Context(), f.Store.Reader, f.Store.Now())
	f.Must(err)
	return s
}

func TestObjectionsThatDifferOnlyByAnIDShareAGroup(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config)
		f.Must(f.Gate.Object(refusal("retired", "/v1/tunnels", "Closed.")))
		f.Pass(objections.Days*gatetest.Day + time.Second)
		flood := refusal("portal", "/v1/sessions/sesn_01B/events", "It denied the call sevt_01Y.")
		flood.Unlogged = 40
		observed := refusal("portal", "/v1/sessions/sesn_01A/events", "It denied the call sevt_01X.")
		observed.Observing = true
		for _, o := range []service.Objection{
			refusal("portal", "/v1/sessions/sesn_01A/events", "It denied the call sevt_01X."),
			refusal("portal", "/v1/sessions/sesn_01A/events", "It does not know agent_toolset_20270101."),
			refusal("portal", "/v1/sessions/sesn_01A/events", "It does not know agent_toolset_20280101."),
			refusal("labels", "/v1/sessions/sesn_01A/events", "It denied the call sevt_01X."), observed, flood,
		} {
			f.Pass(time.Second)
			f.Must(f.Gate.Object(o))
		}
		s := recent(t, f)
		portal := s.Refused["portal"]
		if len(s.Refused) != 2 || portal.Total != 44 || portal.Unlogged != 40 || len(portal.Groups) != 3 || !s.CutAt.IsZero() {
			t.Fatalf("the summary is %+v, with %+v", s, portal)
		}
		if g := portal.Groups[0]; g.Count != 2 || g.Why != flood.Why || !g.Latest.Equal(f.Store.Now()) {
			t.Errorf("the latest group is %+v", g)
		}
		if len(s.Observed) != 1 || s.Observed["portal"].Total != 1 {
			t.Errorf("the observed ones are %+v", s.Observed)
		}
	})
}

func TestOnlyTheLatestEntriesAreRead(t *testing.T) {
	t.Parallel()
	f := gatetest.New(t, storetest.SQLite(t))
	f.Must(f.Gate.Object(refusal("labels", "/v1/tunnels", "Closed.")))
	f.Pass(time.Hour)
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		for range objections.MaxEntries {
			tx.Append(store.Record{Kind: service.KindObjection, Key: "portal", Data: refusal("portal", "/v1/tunnels", "Closed.")})
		}
		return nil
	}))
	if s := recent(t, f); len(s.Refused) != 1 || s.Refused["portal"].Total != objections.MaxEntries || !s.CutAt.Equal(f.Store.Now()) {
		t.Errorf("the summary is %+v", s)
	}
}

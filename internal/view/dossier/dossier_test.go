package dossier_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// printed returns a call's dossier as a reader of its JSON gets it.
func printed(t *testing.T, f *gatetest.Stage, c gatetest.Call) (d dossier.Dossier) {
	t.Helper()
	original, err := dossier.Of(t.Context(), f.Store.Reader, c.Session, c.ID)
	f.Must(err)
	encoded, err := visible.JSON(original)
	f.Must(err)
	if bytes.ContainsFunc(encoded, visible.Hidden) {
		t.Errorf("the JSON is not safe to print: %q", encoded)
	}
	f.Must(json.Unmarshal(encoded, &d))
	return d
}

func TestDossierJoinsEverything(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy+"workflows: [{name: deviations, agents: [agent_clerk]}]\n", false)
		f.Person("reviewer", "QA reviewer")
		session := f.Session(`"metadata": {"started_by": "line-lead"}`)
		f.Attempt(session, "read", `{}`, gatetest.Allowed).Result(false)
		d := printed(t, f, f.Attempt(session, "close", `{}`, gatetest.Asks).Sign("reviewer", wire.Allow, "Checked.").Deliver().
			Result(false).Terminate())

		var kinds []string
		for _, e := range d.Entries {
			kinds = append(kinds, e.Kind)
		}
		for _, pair := range [][2]any{
			{d.Agent, wire.Agent{ID: "agent_clerk", Version: 3, Name: "Deviation clerk", Model: "claude-test"}},
			{d.Workflow, "deviations"}, {d.Session.StartedBy, "line-lead"}, {d.Session.Environment, "env_pilot"},
			{d.Session.Ended, "terminated"},
			{d.ConfigHash, wire.ParseSnapshot(d.Entries[0].Body.Bytes()).Agent.ConfigHash(nil)},
			{d.Evaluation.Raw.Text, `{"type": "always_ask"}`}, {d.Evaluation.Parser, wire.Version},
			{d.Signatures[0].Name, "QA reviewer"}, {d.Signatures[0].Subject.InputDigest, d.InputDigest},
			{d.Decision.Why, "Checked."}, {d.Decision.Applied, true}, {d.Confirmations[0].Sender, dossier.Ours},
			{d.Outcome, dossier.Executed}, {d.Provisional, false},
			{strings.Join(kinds, " "), "session assignment event verdict signature decision send reply event event"},
		} {
			if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestInputDigestCanBeRecomputedFromTheJSON(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start("", false)
		for _, input := range []string{
			`{"n": 12345678901234567890123, "n": 1.0e0}`,
			"{ \"b\" :\t1,\r\n\"a\": \"\\u0041\\u0000\" }",
			"{\"hidden\": \"\u202e\u009b\U000e0041\x7f\"}",
			"{\"broken\": \"\xff\\ud800\"}",
		} {
			d := printed(t, f, f.Ask("note", input))
			if got := d.Input.Bytes(); string(got) != input || wire.Digest(got) != d.InputDigest || !bytes.Contains(d.Event.Bytes(), got) {
				t.Errorf("the input %q came back as %q", input, got)
			}
		}
	})
}

func TestDecisionIsAppliedOnlyIfOursSettledTheCall(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	allowed := func() gatetest.Call { return f.Ask("search", `{}`) }
	for _, test := range []struct {
		call    gatetest.Call
		outcome dossier.Outcome
		applied bool
		senders []dossier.Sender
	}{
		{allowed(), dossier.Decided, false, nil},
		{allowed().Send(), dossier.Sent, false, nil},
		{allowed().Terminate(), dossier.NotDelivered, false, nil},
		{allowed().Send().Confirm(wire.Allow), dossier.Confirmed, true, []dossier.Sender{dossier.Inferred}},
		{allowed().Confirm(wire.Allow), dossier.Confirmed, false, []dossier.Sender{dossier.Outside}},
		{
			allowed().Send().Confirm(wire.Deny).Confirm(wire.Allow), dossier.Denied, false,
			[]dossier.Sender{dossier.Outside, dossier.Inferred},
		},
		{allowed().Deliver().Confirm(wire.Deny).Result(true), dossier.Failed, true, []dossier.Sender{dossier.Ours, dossier.Outside}},
	} {
		d := printed(t, f, test.call)
		var senders []dossier.Sender
		for _, confirmation := range d.Confirmations {
			senders = append(senders, confirmation.Sender)
		}
		if d.Outcome != test.outcome || d.Decision.Applied != test.applied || !slices.Equal(senders, test.senders) {
			t.Errorf("got %s, applied %t, senders %v; want %+v", d.Outcome, d.Decision.Applied, senders, test)
		}
		if slices.Contains(senders, dossier.Outside) && len(d.Exceptions) == 0 {
			t.Errorf("the outside confirmation of %s has no exception", d.ID)
		}
	}
}

func TestCallThatIsOnlyMentionedHasNoDossier(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start("", false)
	session := f.Session()
	f.Read(session, f.Event(`"type": "agent.tool_result", "tool_use_id": "sevt_unseen"`))
	if _, err := dossier.Of(t.Context(), f.Store.Reader, session, "sevt_unseen"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the error is %v", err)
	}
}

func TestEditedInputIsNeverShown(t *testing.T) {
	config := storetest.SQLite(t)
	f := gatetest.New(t, config).Start("", false)
	c := f.Ask("close", `{"id": "DEV-1"}`)
	original, err := f.Store.Entry(t.Context(), c.Now().Seq)
	f.Must(err)
	edit := func(body []byte) {
		_, err := storetest.SQL(t, config).Exec(`UPDATE entries SET body = $1 WHERE seq = $2`, body, original.Seq)
		f.Must(err)
	}
	edit(bytes.Replace(original.Body, []byte("DEV-1"), []byte("DEV-2"), 1))
	defer edit(original.Body)
	_, err = dossier.Of(t.Context(), f.Store.Reader, c.Session, c.ID)
	if err == nil || !strings.Contains(err.Error(), "holdpoint verify") {
		t.Errorf("the error is %v", err)
	}
}

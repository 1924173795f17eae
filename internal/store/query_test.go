package store_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestASearchFindsACallHoweverOld(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		const all = 1100
		var events []wire.Event
		var marked []string // latest first
		for i := range all {
			input := fmt.Sprintf(`{"lot": "L-%d"}`, i)
			if i%200 == 0 {
				input = `{"note": "Chiller \u0054rip", "lots": [1, 2.0]}`
			}
			events = append(events, f.Event(`"type": "agent.tool_use", "name": "read", "input": `+input+`, `+gatetest.Allowed))
			if i%200 == 0 {
				marked = slices.Insert(marked, 0, events[i].ID)
			}
		}
		f.Read(f.Session(), events...)

		search := func(text string, page store.Page) (ids []string, total int) {
			return found(t, f.Store, store.Search{Text: text}, page)
		}
		for text, want := range map[string]int{"READ": all, "l-1099": 1, "[1,2]": len(marked), "always_allow": 0} {
			if _, total := search(text, store.Page{}); total != want {
				t.Errorf("%q is in %d calls, want %d", text, total, want)
			}
		}
		if ids, total := search("chiller trip", store.Page{Offset: 4, Limit: 4}); !slices.Equal(ids, marked[4:]) || total != len(marked) {
			t.Errorf("the second page has %v of %d, want %v", ids, total, marked[4:])
		}
		var walked []string
		for cursor := (&store.Cursor{More: true}); cursor.More; {
			ids, _ := search("chiller trip", store.Page{Limit: 3, Cursor: cursor})
			walked = append(walked, ids...)
		}
		if !slices.Equal(walked, marked) {
			t.Errorf("a cursor gives %v, want %v", walked, marked)
		}
	})
}

func TestAWorkflowFilterFindsASessionThatIsInSeveral(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy+`workflows:
  - {name: a, agents: [agent_clerk]}
  - {name: b, agents: [agent_clerk]}
  - {name: ab, agents: [agent_other]}
`, false)
		f.Ask("close", `{}`)
		f.Attempt(f.Session(`"agent": {"id": "agent_other", "version": 1}`), "close", `{}`, gatetest.Asks)
		for wanted, in := range map[string]string{"a": "a+b", "b": "a+b", "a+b": "a+b", "ab": "ab"} {
			sessions, _, err := f.Store.Sessions(t.Context(), store.SessionFilter{Workflow: wanted}, store.Page{})
			f.Must(err)
			calls, _, err := f.Store.Calls(t.Context(), store.CallFilter{Workflow: wanted}, store.Page{})
			f.Must(err)
			if len(sessions) != 1 || sessions[0].Workflow != in || len(calls) != 1 || calls[0].Workflow != in {
				t.Errorf("%s has %d sessions and %d calls, want one of each in %s", wanted, len(sessions), len(calls), in)
			}
		}
	})
}

func TestASearchCannotSpellOutAMaskedCredential(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	const address = "https://clerk:Wq7zK2mP9xL4@qms.example/api"
	f.Attempt(f.Session(`"title": "Read `+address+`"`), "search", `{"url": "`+address+`"}`, gatetest.Allowed)
	for text, want := range map[string]int{"qms.example": 1, "clerk:Wq": 0, "Wq7zK2": 0} {
		_, calls := found(t, f.Store, store.Search{Text: text}, store.Page{})
		_, sessions, err := f.Store.Sessions(t.Context(), store.SessionFilter{Search: text}, store.Page{})
		f.Must(err)
		if calls != want || sessions != want {
			t.Errorf("%q finds %d calls and %d sessions, want %d", text, calls, sessions, want)
		}
	}
}

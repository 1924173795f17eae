package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

var dispositionWords = map[string]string{evidence.Accept: "acceptable", evidence.Correct: "corrected"}

// exceptions lists those that the scope's calls raised, whenever that was, and those that happened,
// were settled or stood open in its period. For a record, those are the ones that its calls raised.
func (c *compiler) exceptions(ctx context.Context, r store.Reader) error {
	onRecord := map[string]bool{}
	if c.Record != "" {
		err := r.EachCallIn(ctx, c.atAnyTime(), func(k *call.Call) {
			for _, id := range k.Raised {
				onRecord[id] = true
			}
		})
		if err != nil {
			return err
		}
	}
	return r.EachException(ctx, c.Workflow, func(x *call.Exception) {
		item := Item{
			Kind: Exception, Entry: x.Latest.Seq, Time: x.Latest.Time, Text: x.Summary,
			Session: x.Session, Exception: x.ID, Cause: x.Cause, Open: x.Open(),
		}
		if x.Count > 1 {
			item.Text += fmt.Sprintf(" It happened %d times.", x.Count)
		}
		var closed time.Time
		if !item.Open {
			s := x.Dispositions[len(x.Dispositions)-1]
			closed, item.Parties = s.Time, []string{s.User}
			item.Text += fmt.Sprintf(" %s closed it as %s.", c.name(s.User), dispositionWords[s.Decision])
		}
		stoodOpen := (c.Record == "" || onRecord[x.ID]) && c.Meets(x.Opened.Time, closed)
		if !c.raised[x.ID] && !stoodOpen {
			return
		}
		c.add(item)
		for _, s := range x.Dispositions {
			c.count(x.Session, s, c.Record == "" || c.raised[x.ID])
		}
	})
}

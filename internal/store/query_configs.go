package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// ConfigUse says how sessions have used one configuration.
type ConfigUse struct {
	Config    call.Config
	Sessions  int
	Workflows []string      // of those sessions, as Session.Workflow spells them
	Seen      time.Time     // the platform's time of the latest use; zero if it gave none
	Latest    *call.Session // the session of that use
	Thread    bool          // only subagents' threads have had it
}

// configsColumn lists a session's configurations as "hash@time", each with the time up to which it
// was in use. A column lets ConfigUses count all sessions without decoding any.
func configsColumn(s *call.Session) string {
	items := make([]string, 0, len(s.Configs))
	until := max(micros(s.Created), micros(s.Latest))
	for _, change := range slices.Backward(s.Configs) {
		item := change.Hash + "@"
		if !slices.ContainsFunc(items, func(later string) bool { return strings.HasPrefix(later, item) }) {
			items = append(items, item+strconv.FormatInt(max(until, micros(change.From)), 10))
		}
		until = micros(change.From)
	}
	return strings.Join(items, " ")
}

// configTally is a ConfigUse before its latest session is read.
type configTally struct {
	hash, session string
	sessions      int
	workflows     []string
	seen          int64
}

// tallyConfigs counts over a query for session, workflow and a configs column.
func (r Reader) tallyConfigs(ctx context.Context, query string, args ...any) (map[string]*configTally, error) {
	tallies := map[string]*configTally{}
	err := each(ctx, r.q, query, args, func(rows *sql.Rows) error {
		var session, workflow, configs string
		err := rows.Scan(&session, &workflow, &configs)
		for item := range strings.FieldsSeq(configs) {
			hash, at, _ := strings.Cut(item, "@")
			seen, _ := strconv.ParseInt(at, 10, 64) // verify reports a damaged column
			t := tallies[hash]
			if t == nil {
				t = &configTally{hash: hash}
				tallies[hash] = t
			}
			t.sessions++
			if seen > t.seen || (seen == t.seen && session > t.session) {
				t.seen, t.session = seen, session
			}
			if workflow != "" && !slices.Contains(t.workflows, workflow) {
				t.workflows = append(t.workflows, workflow)
			}
		}
		return err
	})
	return tallies, err
}

func (r Reader) configUse(ctx context.Context, t *configTally) (*ConfigUse, error) {
	session, err := r.Session(ctx, t.session)
	if err != nil {
		return nil, err
	}
	use := &ConfigUse{Sessions: t.sessions, Workflows: t.workflows, Latest: session}
	if t.seen != 0 {
		use.Seen = time.UnixMicro(t.seen).UTC()
	}
	if i := slices.IndexFunc(session.Configs, func(c call.ConfigChange) bool { return c.Hash == t.hash }); i >= 0 {
		use.Config = session.Configs[i].Config
	}
	return use, nil
}

const sessionConfigs = `SELECT session, workflow, configs FROM sessions WHERE merged = 0`

// ConfigUses returns a page of the configurations that sessions have had, last seen first, and how
// many there are.
func (r Reader) ConfigUses(ctx context.Context, page Page) ([]*ConfigUse, int, error) {
	tallies, err := r.tallyConfigs(ctx, sessionConfigs)
	if err != nil {
		return nil, 0, err
	}
	all := slices.SortedFunc(maps.Values(tallies), func(a, b *configTally) int {
		return cmp.Or(cmp.Compare(b.seen, a.seen), cmp.Compare(a.hash, b.hash))
	})
	all = all[min(max(page.Offset, 0), len(all)):]
	uses := make([]*ConfigUse, min(page.limit(), len(all)))
	for i := range uses {
		uses[i], err = r.configUse(ctx, all[i])
		if err != nil {
			return nil, 0, err
		}
	}
	return uses, len(tallies), nil
}

// ConfigUse returns the configuration with this hash, be it a session's or only a thread's.
func (r Reader) ConfigUse(ctx context.Context, hash string) (*ConfigUse, error) {
	if hash == "" || strings.Trim(hash, "0123456789abcdef") != "" {
		return nil, ErrNotFound
	}
	tallies, err := r.tallyConfigs(ctx, sessionConfigs+` AND configs LIKE $1`, "%"+hash+"@%")
	if err != nil {
		return nil, err
	}
	if t := tallies[hash]; t != nil {
		return r.configUse(ctx, t)
	}

	tallies, err = r.tallyConfigs(ctx, `SELECT session, workflow, config || '@' || max(seen)
		FROM threads JOIN sessions USING (session) WHERE merged = 0 AND config = $1 GROUP BY session, workflow, config`, hash)
	if err != nil {
		return nil, err
	}
	if tallies[hash] == nil {
		return nil, ErrNotFound
	}
	use, err := r.configUse(ctx, tallies[hash])
	if err != nil {
		return nil, err
	}
	const firstThread = `SELECT doc FROM threads WHERE session = $1 AND config = $2 ORDER BY id LIMIT 1`
	thread, err := doc[call.Thread](ctx, r.q, firstThread, use.Latest.ID, hash)
	if err != nil {
		return nil, err
	}
	use.Config, use.Thread = thread.Config, true
	return use, nil
}

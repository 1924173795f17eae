package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// A reader's reach travels in the context and is applied to each statement, so that a new page or
// query keeps to it without knowing of it.

type reachKey struct{}

// limit is a reach, and how its database is told.
type limit struct {
	service.Reach
	dialect *dialect
}

// Within returns a context in which the store seems to hold only the sessions, stops and documents
// that reach has. The policy, the accounts and the service's own health belong to no workflow, and stay.
func (s *Store) Within(ctx context.Context, reach service.Reach) context.Context {
	return context.WithValue(ctx, reachKey{}, limit{reach, s.dialect})
}

// Unlimited undoes Within, for a job that must see the whole log and keeps to the reach by itself.
func Unlimited(ctx context.Context) context.Context { return context.WithValue(ctx, reachKey{}, nil) }

func limitOf(ctx context.Context) limit {
	if l, limited := ctx.Value(reachKey{}).(limit); limited {
		return l
	}
	return limit{Reach: service.Reach{Everything: true}}
}

// ReachOf returns how far the reads under ctx reach.
func ReachOf(ctx context.Context) service.Reach { return limitOf(ctx).Reach }

// How a row is known to be within reach. %[1]s stands for the condition on a column named workflow,
// and %[2]s for the dialect's realTable.
const (
	byWorkflow = `%[1]s`
	bySession  = `EXISTS (SELECT 1 FROM %[2]ssessions s WHERE s.session = t.session AND (%[1]s))`
)

// reachedTables has each table that holds anything of a session, but for search, whose queries name the workflows by their tags.
var reachedTables = []struct{ name, condition string }{
	{"entries", `session = '' OR ` + bySession},
	{"exceptions", bySession},
	{"threads", bySession},
	{"debits", bySession},
	{"signatures", bySession}, // which leaves out those about the service, since a document may be another workflow's
	{"calls", byWorkflow},
	{"signers", byWorkflow},
	{"sessions", byWorkflow}, // last, since the others look at the whole of it
}

// narrow hides each table of a query behind a view of the same name, which has only the rows within reach.
func (l limit) narrow(query string, args []any) (string, []any) {
	if l.Everything {
		return query, args
	}
	inReach := where{terms: []string{`1 = 0`}, args: slices.Clone(args)}
	for _, name := range l.Workflows {
		inReach.add(inWorkflow, name)
	}
	anyWorkflow := strings.Join(inReach.terms, ` OR `)
	var views []string
	for _, table := range reachedTables {
		if strings.Contains(query, table.name) {
			const view = `%[3]s AS NOT MATERIALIZED (SELECT * FROM %[2]s%[3]s t WHERE `
			views = append(views, fmt.Sprintf(view+table.condition+`)`, anyWorkflow, l.dialect.realTable, table.name))
		}
	}
	if len(views) == 0 {
		return query, args
	}
	return `WITH ` + strings.Join(views, `, `) + ` SELECT * FROM (` + query + `) AS reached`, inReach.args
}

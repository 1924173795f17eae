package store

import "context"

// maxWitnesses is how many sessions Witnesses names.
const maxWitnesses = 20

// Witnesses returns the latest sessions that the platform has shown and not deleted. A workspace
// that has none of them is unlikely to be this log's.
func (r Reader) Witnesses(ctx context.Context) (ids []string, err error) {
	latest, _, err := r.Sessions(ctx, SessionFilter{}, Page{Limit: 1000})
	for _, s := range latest {
		if s.Live && !s.Deleted() && len(ids) < maxWitnesses {
			ids = append(ids, s.ID)
		}
	}
	return ids, err
}

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// Replicated reports whether several servers can share the store.
func (s *Store) Replicated() bool { return s.dialect == postgres }

const isReplica = `leases.name LIKE 'replica/%'`

var deleteDeadReplicas = `DELETE FROM leases WHERE ` + isReplica + ` AND ` + overdue + ` AND NOT ` + connected

// Enlist counts this process among the store's Replicas until leave is called. The store must be Replicated.
func (s *Store) Enlist(ctx context.Context) (leave func(), err error) {
	l := s.newLease("replica/" + rand.Text())
	_, err = l.exec(ctx, deleteDeadReplicas)
	err = errors.Join(err, l.take(ctx))
	if err != nil {
		l.setConn(nil)
		return nil, err
	}
	return l.maintain(func(ctx context.Context) { _ = l.take(ctx) }), nil // a failure shows in Replicas
}

// Replicas counts the processes that have enlisted and still show life.
func (s *Store) Replicas(ctx context.Context) (n int, err error) {
	if s.Replicated() {
		err = one(ctx, s.db, `SELECT count(*) FROM leases WHERE `+isReplica+` AND NOT `+lapsed, nil, &n)
	}
	return n, err
}

// AwaitReplicas is Replicas for a process that will act on there being none. Just after an outage of
// the database they all look dead, so if none has shown life lately, they get one term to come back.
func (s *Store) AwaitReplicas(ctx context.Context) (n int, err error) {
	n, err = s.Replicas(ctx)
	if err != nil || n > 0 || !s.Replicated() {
		return n, err
	}
	var allSilent bool
	query := `SELECT coalesce(bool_and(` + overdue + ` OR renewed < pg_postmaster_start_time()), false) FROM leases WHERE ` + isReplica
	if err := one(ctx, s.db, query, nil, &allSilent); err != nil {
		return 0, err
	}
	began := time.Now()
	for {
		n, err = s.Replicas(ctx)
		if err != nil || n > 0 || !allSilent {
			return n, err
		}
		if time.Since(began) > LeaseTerm {
			return 0, each(ctx, s.db, deleteDeadReplicas, nil, nil) // so that the next start need not wait
		}
		clock.Sleep(ctx, renewEvery/5)
	}
}

package service

import "github.com/holdpoint/holdpoint/evidence"

// The kinds of entry about the log's own keeping.
const (
	KindKey     = "key"
	KindRestore = "restore"
)

// Custody is what those entries say so far.
type Custody struct{}

func (s *State) applyCustody(evidence.Entry) error { return nil }

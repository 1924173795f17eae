// Package export writes inspection packs.
//
// The indexes only choose the sessions. All that a pack says is derived from the entries that it
// holds, by the fold that its verifier runs.
package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Request asks for a pack.
type Request struct {
	Query packfile.Query // as Complete returns it
	By    string

	// IncludeSecrets lets the pack hold credentials. Without it, such a pack gives a *SecretsError.
	IncludeSecrets bool

	// These follow the check of the store, the search for credentials, and then the export. Each may be nil.
	Checking, Searching, Progress func(entries, of int64)
}

// ErrStore is wrapped by the error for a store that does not verify. Nothing has been written then.
var ErrStore = errors.New("the store does not verify")

// exporter is one pack in the making.
type exporter struct {
	packfile.Contents
	store      *store.Store
	reach      service.Reach  // of whoever asked
	checkpoint evidence.Entry // its Seq is the size of the log that the pack is of
	publicKey  string
	signer     note.Signer // the checkpoint's, even if the key is rotated meanwhile
	archive    *archive
	overview   overview

	sessions []string

	recordCalls map[store.CallKey]bool // of a record's pack
	included    bitmap                 // the entries that are in the pack
	signers     map[string]bool
	published   []int64 // the sizes of the checkpoints that were handed out

	searched     bitmap // the entries in which refuseSecrets found nothing
	searchedSize int64  // of the log then

	calls, signatures, serviceSignatures, exceptions *table

	progress    func(entries, of int64)
	read, total int64
}

func newExporter(ctx context.Context, s *store.Store, request Request) *exporter {
	contents := packfile.Contents{
		Query: request.Query, By: request.By, Revision: fold.Revision, IncludesSecrets: request.IncludeSecrets, Census: call.NewCensus(),
	}
	return &exporter{Contents: contents, store: s, reach: store.ReachOf(ctx), signers: map[string]bool{}, progress: request.Progress}
}

// Write publishes a checkpoint, and writes the pack of the log up to there. The export is in the log
// before the pack is complete.
func Write(ctx context.Context, s *store.Store, w io.Writer, request Request) error {
	// The indexes choose what goes in, and the log's key is about to vouch for that choice. The whole
	// log needs none, and can be had of a store whose indexes are damaged.
	if q := request.Query; !q.ByPeriod() || q.Period.Bounded() {
		if _, err := s.VerifyWith(store.Unlimited(ctx), request.Checking); err != nil {
			return fmt.Errorf("%w: %w", ErrStore, err)
		}
	}
	x := newExporter(ctx, s, request)
	if !request.IncludeSecrets {
		if err := x.refuseSecrets(ctx, request); err != nil {
			return err
		}
	}
	err := s.Update(func(tx *store.Tx) error {
		x.checkpoint = tx.Publish(service.Publication{By: request.By})
		x.publicKey, x.signer = tx.Key()
		return nil
	})
	if err != nil {
		return err
	}
	x.included = newBitmap(x.checkpoint.Seq)
	x.archive = newArchive(w, x.checkpoint.Time)
	defer x.archive.discard()
	x.calls, x.exceptions = x.archive.newTable(), x.archive.newTable()
	x.signatures, x.serviceSignatures = x.archive.newTable(), x.archive.newTable()

	if err := x.chooseSessions(ctx); err != nil {
		return err
	}
	parts := x.newParts(packfile.SessionEntries, packfile.SessionPages)
	for _, session := range x.sessions {
		if err := x.addSession(ctx, session, parts); err != nil {
			return err
		}
	}
	parts.flush()
	if err := x.addService(ctx); err != nil { // last, since it goes by who has signed
		return err
	}
	return x.finish(ctx)
}

// chooseSessions lists the pack's sessions in order, and counts the entries that there are to read.
func (x *exporter) chooseSessions(ctx context.Context) (err error) {
	x.sessions, err = x.sessionsOfQuery(ctx)
	if err != nil {
		return err
	}
	for _, session := range slices.Concat(x.sessions, []string{""}) { // the entries about the service have no session
		n, err := x.store.CountEntries(ctx, session, x.checkpoint.Seq)
		if err != nil {
			return err
		}
		x.total += n
	}
	return nil
}

func (x *exporter) sessionsOfQuery(ctx context.Context) (sessions []string, err error) {
	q := x.Query
	if q.Session != "" {
		return []string{q.Session}, nil
	}
	if q.Record != nil {
		x.recordCalls, err = x.store.CallKeysOn(ctx, q.Record.Key())
		for key := range x.recordCalls {
			sessions = append(sessions, key.Session)
		}
		slices.Sort(sessions)
		return slices.Compact(sessions), err
	}
	x.Stretch.First, x.Stretch.End, err = x.store.EntryRange(ctx, q.Period, x.checkpoint.Seq)
	if err != nil {
		return nil, err
	}
	return x.store.SessionsTouching(ctx, q.Period, x.Stretch.First, x.Stretch.End)
}

// eachEntry visits a session's entries up to the checkpoint.
func (x *exporter) eachEntry(ctx context.Context, session string, visit func(evidence.Entry) error) error {
	return x.store.EachEntry(ctx, session, x.checkpoint.Seq, func(e evidence.Entry) error {
		x.read++
		if x.progress != nil && (x.read%1024 == 0 || x.read == x.total) {
			x.progress(x.read, x.total)
		}
		return visit(e)
	})
}

func (x *exporter) finish(ctx context.Context) error {
	x.Share()
	a := x.archive
	a.table(packfile.Calls, callColumns, x.calls)
	a.table(packfile.Signatures, signatureColumns, x.serviceSignatures, x.signatures)
	a.table(packfile.Exceptions, exceptionColumns, x.exceptions)
	a.stream(packfile.Proof, func(w io.Writer) error { return x.prove(store.Unlimited(ctx), w) })
	a.add(packfile.Checkpoint, x.checkpoint.Body)
	summary, err := json.Marshal(x.Contents, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	a.add(packfile.Summary, append(summary, '\n'))
	x.writeOverview()
	if a.err != nil {
		return a.err
	}
	manifest, err := note.Sign(&note.Note{Text: packfile.ManifestText(x.publicKey, a.files)}, x.signer)
	if err != nil {
		return err
	}
	err = x.store.Update(func(tx *store.Tx) error {
		exported := service.Export{By: x.By, Manifest: wire.Digest(manifest), IncludesSecrets: x.IncludesSecrets}
		tx.Append(store.Record{Kind: service.KindExport, Key: x.By, Data: exported, Body: summary})
		return nil
	})
	if err != nil {
		return err
	}
	a.add(packfile.Manifest, manifest)
	return a.close()
}

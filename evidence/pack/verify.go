package pack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// verifier is one run over a pack.
type verifier struct {
	Result
	options      Options
	copies       map[string]string // the digests of the policies and configurations, which repeat parts of entries, by file
	accountedFor map[string]bool   // those of them that an entry has given

	calls, signatures, exceptions *table
	comparison                    *comparison // nil for a pack of this revision
	leaves                        leaves
	before, after                 time.Time // of the entries next to the stretch

	derived  Contents                    // by the entries
	tabled   call.Census                 // by the classes in calls.csv
	accounts map[string][]evidence.Entry // by user name
	keyBytes int
	session  session
	room     spool.Spool // for that session's fold
}

// runLength is the most leaves that are held in memory.
var runLength = 200_000

func verify(ctx context.Context, found []file, options Options) (*Result, error) {
	publicKey, files, err := openManifest(found, options.Key)
	if err != nil {
		return nil, err
	}
	v := &verifier{
		Result: Result{PublicKey: publicKey, Files: len(found)}, options: options,
		copies: map[string]string{}, accountedFor: map[string]bool{}, accounts: map[string][]evidence.Entry{},
		calls:      newTable(files.takeOne(packfile.Calls), packfile.CallColumns),
		signatures: newTable(files.takeOne(packfile.Signatures), packfile.SignatureColumns),
		exceptions: newTable(files.takeOne(packfile.Exceptions), packfile.ExceptionColumns),
		leaves:     leaves{limit: runLength}, derived: Contents{Census: call.NewCensus()}, tabled: call.NewCensus(),
	}
	defer v.calls.Close()
	defer v.signatures.Close()
	defer v.exceptions.Close()
	defer v.leaves.spill.Close()
	defer v.room.Close()
	if err := v.readSummaryAndCheckpoint(files.takeOne(packfile.Summary), files.takeOne(packfile.Checkpoint)); err != nil {
		return nil, err
	}
	entries := slices.Concat(files.take(packfile.ServiceEntries), files.take(packfile.SessionEntries))
	copies := append(files.take(packfile.Policies), files.take(packfile.Configurations)...)
	for _, f := range copies {
		v.copies[f.Name] = f.Digest
	}
	proof, rest := files.takeOne(packfile.Proof), slices.Concat(copies, files.take(""))

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return checkDigests(ctx, rest) })
	group.Go(func() error { return v.checkEntries(ctx, entries) })
	err = group.Wait()
	if err != nil && v.Revision > fold.Revision {
		return nil, fmt.Errorf("%w; a later release of Holdpoint wrote the pack, so check it with that one", err)
	}
	if err != nil {
		return nil, err
	}
	if err := v.conclude(proof); err != nil {
		return nil, err
	}
	v.derived.Share()
	v.Census = v.derived.Census
	return &v.Result, nil
}

func (v *verifier) readSummaryAndCheckpoint(summary, checkpoint file) error {
	for _, f := range []file{summary, checkpoint} {
		if f.Size > 1<<20 {
			return tooLarge(f, 1<<20)
		}
	}
	text, err := summary.bytes()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &v.Contents); err != nil {
		return bad(summary.Name, "cannot be read: %v", err)
	}
	v.Revision = cmp.Or(v.Revision, 1)
	if v.Revision != fold.Revision {
		v.comparison = newComparison()
	}
	text, err = checkpoint.bytes()
	if err != nil {
		return err
	}
	v.Checkpoint, err = evidence.OpenCheckpoint(text, v.PublicKey)
	if err != nil {
		return bad(checkpoint.Name, "does not verify: %v", err)
	}
	return nil
}

func checkDigests(ctx context.Context, files []file) error {
	for _, f := range files {
		if err := f.copyTo(discard{ctx}); err != nil {
			return err
		}
	}
	return nil
}

// discard is io.Discard until its context ends.
type discard struct{ ctx context.Context }

func (d discard) Write(p []byte) (int, error) { return len(p), d.ctx.Err() }

// conclude makes the checks that need every entry.
func (v *verifier) conclude(proof file) error {
	sizes := map[int64]bool{}
	for _, held := range v.options.Held {
		c, _ := v.Custody.Open(held.Signed) // checkHeld reports it
		sizes[c.Size] = true
	}
	for _, key := range v.Custody.Keys {
		sizes[key.Entry] = true
	}
	roots, err := v.checkTree(proof, sizes)
	if err != nil {
		return err
	}
	root := func(size int64) (evidence.Hash, error) {
		hash, ok := roots[size]
		if !ok {
			return hash, fmt.Errorf("%w: the pack's log has no record of publishing it", evidence.ErrRewritten)
		}
		return hash, nil
	}
	if err := v.checkKeys(root); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(v.copies)) {
		if !v.accountedFor[name] {
			return bad(name, "follows from no entry")
		}
	}
	for _, check := range []func() error{v.checkStretch, v.calls.end, v.signatures.end, v.endExceptions, v.checkCounts} {
		if err := check(); err != nil {
			return err
		}
	}
	return v.checkHeld(root)
}

func (v *verifier) checkCounts() error {
	d := v.derived
	d.Census = v.tabled
	d.Share()
	if d.Entries != v.Entries || d.Sessions != v.Sessions {
		return bad(packfile.Summary, "counts %d entries and %d sessions, and the pack has %d and %d",
			v.Entries, v.Sessions, d.Entries, d.Sessions)
	}
	if !sameCounts(d.Calls, v.Calls) || !sameCounts(d.Custom, v.Custom) || d.NoPermission != v.NoPermission {
		return bad(packfile.Summary, "has other counts than the entries give")
	}
	return nil
}

func sameCounts(a, b call.Counts) bool {
	return a.Total == b.Total && same(a.Classes, b.Classes) && same(a.Shares, b.Shares) && same(a.ServerDenials, b.ServerDenials)
}

// same takes a missing key for a zero, so that a later release can know more classes.
func same[K comparable, V comparable](a, b map[K]V) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	return !slices.ContainsFunc(keys, func(k K) bool { return a[k] != b[k] })
}

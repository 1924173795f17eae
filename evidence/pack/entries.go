package pack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/semaphore"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// readAhead is how much of the entries' files is read on other cores while one folds.
const readAhead = 6 << 20

// part is a file of entries, read and hashed.
type part struct {
	file
	ready   chan struct{}
	entries []evidence.Entry
	hashes  []evidence.Hash
	err     error
}

func (p *part) weight() int64 { return min(max(p.Size, 64<<10), readAhead) }

func (p *part) read() error {
	text, err := p.bytes()
	if err != nil {
		return err
	}
	lines := min(bytes.Count(text, []byte("\n")), len(text)/100)
	p.entries, p.hashes = make([]evidence.Entry, 0, lines), make([]evidence.Hash, 0, lines)
	for line := range bytes.Lines(text) {
		e, err := packfile.DecodeEntry(line)
		if err != nil {
			return bad(p.Name, "cannot be read at line %d: %v", len(p.entries)+1, err)
		}
		p.entries = append(p.entries, e)
		p.hashes = append(p.hashes, tlog.RecordHash(e.Leaf()))
	}
	return nil
}

// checkEntries folds every entry, and collects the leaves.
func (v *verifier) checkEntries(ctx context.Context, files []file) error {
	ctx, cancel := context.WithCancel(ctx)
	parts, room := make(chan *part, len(files)), semaphore.NewWeighted(readAhead)
	go func() {
		defer close(parts)
		for _, f := range files {
			p := &part{file: f, ready: make(chan struct{})}
			if room.Acquire(ctx, p.weight()) != nil {
				return
			}
			go func() {
				defer close(p.ready)
				p.err = p.read()
			}()
			parts <- p
		}
	}()
	defer func() {
		cancel()
		for p := range parts { // so that nothing reads the pack once we have returned
			<-p.ready
		}
	}()
	for p := range parts {
		<-p.ready
		if p.err != nil {
			return p.err
		}
		for i, e := range p.entries {
			err := v.checkEntry(e, p.hashes[i])
			if errors.As(err, new(*BadFile)) || errors.Is(err, spool.ErrNoRoom) {
				return err
			}
			if err != nil {
				return bad(p.Name, "does not hold up at line %d: %v", i+1, err)
			}
		}
		room.Release(p.weight())
		if v.options.Progress != nil {
			v.options.Progress(v.derived.Entries, v.Entries)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return cmp.Or(v.endSession(), v.session.erasures.check(v.Erasures))
}

// erasures follows the erased entries through all sessions.
type erasures struct {
	verifier evidence.ErasureVerifier
	derived  packfile.Erasures
}

func (x *erasures) check(claimed []packfile.Erasure) error {
	if err := x.verifier.Done(); err != nil || slices.Equal(x.derived.All, claimed) {
		return err
	}
	return bad(packfile.Summary, "names other erasures than the entries give")
}

// session is the run of entries that is being folded. The first is the service's, which has no Fold.
type session struct {
	id       string
	next     int64 // the least Seq that can follow
	fold     *packfile.Fold
	passkeys evidence.PasskeyVerifier
	erasures erasures // goes on from the run before
}

func (v *verifier) checkEntry(e evidence.Entry, hash evidence.Hash) error {
	if e.Session > v.session.id {
		if err := v.endSession(); err != nil {
			return err
		}
		v.session = session{id: e.Session, fold: packfile.NewFold(v.Query, e.Session, &v.room), erasures: v.session.erasures}
		v.derived.Sessions++
	}
	if e.Session != v.session.id || e.Seq < v.session.next {
		return &evidence.BadEntry{Seq: e.Seq, Problem: "is out of order"}
	}
	v.session.next = e.Seq + 1
	v.derived.Entries++
	v.noteTime(e.Seq, e.Time)
	if err := v.leaves.add(leaf{e.Seq, hash}); err != nil {
		return err
	}
	erased := &v.session.erasures
	erased.verifier.Partial = v.Query.Record != nil
	if err := cmp.Or(erased.verifier.Next(e), erased.derived.Next(e)); err != nil {
		return err
	}
	if e.Kind == evidence.KindSignature && !e.Erased() {
		if err := v.checkSignature(e); err != nil {
			return err
		}
	}
	switch {
	case e.Session != "":
		return v.session.fold.Apply(e)
	case e.Kind == service.KindOrigin, e.Kind == service.KindKey, e.Kind == service.KindRestore:
		return v.Custody.Next(e)
	case e.Kind == evidence.KindAccount:
		return v.keepPasskeys(e)
	case evidence.DocumentActs[e.Kind] != "":
		return v.session.passkeys.Next(e)
	case e.Kind == service.KindPolicy:
		return v.checkCopy(packfile.PolicyFile(e.Seq), wire.Digest(e.Body))
	}
	return nil
}

// maxKeys bounds the bytes that are kept of all changes to passkeys, which is some 50,000 of them.
const maxKeys = 16 << 20

// entryOverhead is about what an entry takes in memory beside its key and its data.
const entryOverhead = 200

// keepPasskeys keeps what an entry says of its holder's passkeys, if that is news.
func (v *verifier) keepPasskeys(e evidence.Entry) error {
	var keys struct {
		Passkeys jsontext.Value `json:"passkeys,omitzero"`
	}
	if err := json.Unmarshal(e.Data, &keys); err != nil {
		return err
	}
	data, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	history := v.accounts[e.Key]
	neverHadAny := len(history) == 0 && keys.Passkeys == nil
	unchanged := len(history) > 0 && bytes.Equal(history[len(history)-1].Data, data)
	if neverHadAny || unchanged {
		return nil
	}
	v.keyBytes += len(e.Key) + len(data) + entryOverhead
	if v.keyBytes > maxKeys {
		return errors.New("the accounts have over 16 MiB of passkeys")
	}
	v.accounts[e.Key] = append(history, evidence.Entry{Seq: e.Seq, Kind: e.Kind, Payload: evidence.Payload{Key: e.Key, Data: data}})
	return nil
}

// checkSignature checks a signature's row, the document that it is on, and the passkey that made it.
func (v *verifier) checkSignature(e evidence.Entry) error {
	s, _, err := evidence.ParseSignature(e)
	if err != nil {
		return err
	}
	v.Signatures++
	if s.Method == evidence.Passkey {
		history := v.accounts[s.User]
		if i := sort.Search(len(history), func(i int) bool { return history[i].Seq > e.Seq }); i > 0 {
			err = v.session.passkeys.Next(history[i-1])
		}
		v.Passkeys++
	}
	if s.Method == evidence.Passkey || s.Act.OnDocument() {
		if err := errors.Join(err, v.session.passkeys.Next(e)); err != nil {
			return err
		}
	}
	return v.signatures.expect(packfile.SignatureCells(e.Session, s))
}

// checkCopy checks that the pack has a file that repeats part of an entry.
func (v *verifier) checkCopy(name, digest string) error {
	v.accountedFor[name] = true
	if v.copies[name] != digest {
		return bad(name, "is missing, or differs from what the entries hold")
	}
	return nil
}

func (v *verifier) endSession() error {
	if v.session.fold == nil {
		return nil
	}
	defer v.room.Close()
	for _, x := range v.session.fold.Exceptions() {
		v.Exceptions++
		if x.Open() {
			v.OpenExceptions++
		}
		if err := v.checkException(x); err != nil {
			return err
		}
	}
	return v.session.fold.EachCall(v.countCall)
}

// countCall checks a call's signatures and, if the pack counts it, its row.
func (v *verifier) countCall(c *call.Call) error {
	for _, s := range slices.Concat(c.Signatures, c.Lapsed) {
		if s.Subject.Session != c.Session || s.Subject.Call != c.ID || s.Subject.InputDigest != c.InputDigest {
			return &evidence.BadEntry{Seq: s.Seq, Problem: "is a signature that was made for another call or input"}
		}
	}
	counted := v.Query.Selects(c)
	if v.options.Visit != nil {
		v.options.Visit(callOf(c), counted)
	}
	if !counted {
		return nil
	}
	class, configuration, err := v.checkCall(c)
	if err == nil && configuration != "" && c.Erased == nil {
		err = v.checkCopy(packfile.ConfigurationFile(configuration), configuration)
	}
	if err != nil {
		return err
	}
	v.tabled.Add(c.Custom(), class, c.ReasonCode, 1)
	v.derived.Add(c.Custom(), c.Class, c.ReasonCode, 1)
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

type verifyCommand struct {
	Pack *string `arg:"" optional:"" help:"A pack's zip file, or the folder that it was unpacked into. Without one, the store is checked."`
	dataFlags
	trustFlags
	AcceptRestore []string `placeholder:"ID" help:"@accept_restore"`
	Record        string   `placeholder:"ID" help:"Also list the pack's calls on this record, as its entries give them."`
	formatFlag
}

func (c *verifyCommand) Run(ctx context.Context) error {
	err := c.verify(ctx)
	if err != nil && c.asJSON() && !errors.As(err, new(usageError)) {
		return errors.Join(err, c.showFailureJSON(err))
	}
	return err
}

func (c *verifyCommand) verify(ctx context.Context) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	held, err := c.checkpoints()
	if err != nil {
		return err
	}
	switch {
	case c.Pack != nil:
		if _, err := os.Stat(*c.Pack); err != nil {
			return fmt.Errorf("nothing was checked: %w", err)
		}
		err = c.verifyPack(ctx, key, held)
	case c.Record != "":
		return usageError{errors.New("--record needs a pack")}
	default:
		err = c.withEvidence(ctx, func(s *store.Store) error { return c.verifyStore(ctx, s, key, held) })
	}
	if errors.Is(err, errUnserved) {
		return fmt.Errorf("nothing was checked: %w. %s", err, notThroughURL)
	}
	if errors.Is(err, store.ErrNoStore) {
		return fmt.Errorf("nothing was checked: %w", err)
	}
	if lost, ok := errors.AsType[*evidence.LostError](err); ok {
		err = fmt.Errorf("%w; if that restore is known to have happened, add --accept-restore %s", err, lost.Restore.ID)
	}
	if err != nil {
		return fmt.Errorf("verification failed: %w", err)
	}
	return nil
}

func (c *verifyCommand) verifyStore(ctx context.Context, s *store.Store, key string, held []evidence.Held) error {
	v, err := s.VerifyWith(ctx, progress("Verifying"))
	if err != nil {
		return err
	}
	custody, err := s.CustodyAt(ctx, v.Checkpoint.Size)
	if err != nil {
		return err
	}
	if key != "" && !custody.Has(key) {
		return fmt.Errorf("the log is signed by the key %s, which is not the one given, and does not follow from it", v.PublicKey)
	}
	source := whyTrusted(key, v.PublicKey, "log")
	if key == "" && v.KeyFile != "" {
		source = "from " + v.KeyFile
		if _, err := s.KeyFile(ctx); err != nil {
			source = "which follows by rotation from the retired one in " + v.KeyFile
		}
	}
	var matched []evidence.Checkpoint
	var lost []*evidence.LostError
	for _, h := range held {
		checkpoint, err := custody.Check(h, v.Checkpoint.Size, func(size int64) (evidence.Hash, error) { return s.Root(ctx, size) })
		loss, byRestore := errors.AsType[*evidence.LostError](err)
		switch {
		case byRestore && slices.Contains(c.AcceptRestore, loss.Restore.ID):
			lost = append(lost, loss)
		case err != nil:
			return err
		default:
			matched = append(matched, checkpoint)
		}
	}
	if c.asJSON() {
		counts := &verifiedStore{IndexRows: v.Rows, Erased: v.Erased, Passkeys: v.Passkeys}
		return c.showPassJSON(verification{Log: logOf(v.Checkpoint, custody, matched, lost), Store: counts})
	}
	show("The log matches its signed checkpoint, and the indexes match the log.")
	show("  entries     %d\n  index rows  %d\n  root        %s", v.Checkpoint.Size, v.Rows, v.Checkpoint.Root)
	show("  key         %s\n              %s", v.PublicKey, source)
	if v.Erased > 0 {
		show("Entries whose content is gone, each by a signed erasure: %d.", v.Erased)
	}
	if v.Passkeys > 0 {
		show("Passkey signatures that verify with their signers' own keys: %d.", v.Passkeys)
	}
	showCustody(custody, lost)
	showHeld(matched)
	return nil
}

func (c *verifyCommand) verifyPack(ctx context.Context, key string, held []evidence.Held) error {
	var onRecord []pack.Call
	options := pack.Options{Key: key, Held: held, Accepted: c.AcceptRestore, Progress: progress("Verifying")}
	if c.Record != "" {
		options.Visit = func(found pack.Call, _ bool) {
			if strings.EqualFold(found.Record, c.Record) {
				onRecord = append(onRecord, found)
			}
		}
	}
	r, err := pack.Verify(ctx, *c.Pack, options)
	if err != nil {
		return fmt.Errorf("%s: %w", *c.Pack, err)
	}
	ofOtherRecord := r.Query.Record != nil && !strings.EqualFold(r.Query.Record.ID, c.Record)
	if c.Record != "" && ofOtherRecord {
		return fmt.Errorf("%s is of %s, and can say nothing of %s", *c.Pack, r.Query, c.Record)
	}
	slices.SortStableFunc(onRecord, func(a, b pack.Call) int { return a.Attempted.Compare(b.Attempted) })
	if c.asJSON() {
		return c.showPackJSON(r, onRecord)
	}
	show("The pack of %s verifies: its files are as signed, its entries are in the log, and these counts follow from them.",
		visible.Line(r.Query.String()))
	showContents(r)
	show("              %s", whyTrusted(key, r.PublicKey, "pack"))
	if r.Query.Period.Bounded() {
		show("It leaves out none of the entries that were recorded in the period, of which there are %d.", r.Stretch.End-r.Stretch.First)
	} else if r.Query.ByPeriod() {
		show("It leaves out no entry.")
	}
	showNotes(r)
	if early := r.Query.Early(r.Checkpoint.Published); early != "" {
		show("%s", early)
	}
	showCustody(&r.Custody, r.Lost)
	showHeld(r.Held)
	if r.Later > 0 {
		show("Held checkpoints that were published after the pack was made, and say nothing of it: %d.", r.Later)
	} else if len(held) == 0 {
		show("No held checkpoint was given, so a log that was rebuilt with its own key would pass.")
	}
	if c.Record != "" {
		showCallsOn(c.Record, onRecord, r.Query.Period)
	}
	show("\nLimits:\n  - %s", strings.Join(r.Query.Limits(), "\n  - "))
	return nil
}

func showContents(r *pack.Result) {
	show("  made        %s, by %s", prose.UTC(r.Checkpoint.Published), visible.Line(r.By))
	show("  files       %d\n  entries     %d of the log's %d\n  sessions    %d", r.Files, r.Entries, r.Checkpoint.Size, r.Sessions)
	show("  calls       %s\n  custom      %s", byClass(r.Calls), byClass(r.Custom))
	if r.NoPermission > 0 {
		show("              and %d that show no permission", r.NoPermission)
	}
	show("  signatures  %d, of which %d are by passkey and match their signers' own keys", r.Signatures, r.Passkeys)
	show("  exceptions  %d, of which %d are open", r.Exceptions, r.OpenExceptions)
	show("  root        %s\n  key         %s", r.Checkpoint.Root, r.PublicKey)
}

func showNotes(r *pack.Result) {
	for _, note := range r.Notes() {
		show("%s", note)
	}
	for _, erasure := range r.Erasures {
		show("%s", erasure)
	}
}

func byClass(counts call.Counts) string {
	var parts []string
	for _, class := range call.CustomClasses {
		if n := counts.Classes[class]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, class))
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%d: %s", counts.Total, strings.Join(parts, ", ")), ": ")
}

// showCustody tells of the log's rotations and restores, and of the held checkpoints that those lost.
func showCustody(custody *evidence.Custody, lost []*evidence.LostError) {
	renamed := map[int64]string{} // the new origins, by the entry of their restore
	for i, k := range custody.Keys[1:] {
		if origin := evidence.Origin(k.Public); origin != evidence.Origin(custody.Keys[i].Public) {
			renamed[k.Entry-1] = origin
		} else {
			show("Entry %d: the key was rotated on %s.", k.Entry, prose.UTC(k.Time))
		}
	}
	for _, r := range custody.Restores {
		if r.Move {
			show("Entry %d: the log moved to another store on %s.", r.Entry, prose.UTC(r.Time))
		} else {
			show("Entry %d: the log was restored on %s from a backup of %s, and lacks whatever was recorded in between. "+
				"The restore's id is %s.", r.Entry, prose.UTC(r.Time), prose.UTC(r.Taken), r.ID)
		}
		if renamed[r.Entry] != "" {
			show("Entry %d: it went on under a new key, as %s.", r.Entry+1, renamed[r.Entry])
		}
	}
	for _, l := range lost {
		show("Warning: %s does not match. It pins %d entries, of which the restore in entry %d lost %d.",
			l.Name, l.Checkpoint.Size, l.Restore.Entry, l.Checkpoint.Size-l.Restore.Entry)
	}
}

func showHeld(matched []evidence.Checkpoint) {
	if len(matched) == 0 {
		return
	}
	last := slices.MaxFunc(matched, func(a, b evidence.Checkpoint) int { return int(a.Size - b.Size) })
	since := ""
	if !last.Published.IsZero() {
		since = ", as they were at " + prose.UTC(last.Published)
	}
	show("It matches %s. The latest pins the log's first %d entries%s.", prose.Count(len(matched), "held checkpoint"), last.Size, since)
}

func showCallsOn(record string, calls []pack.Call, p period.Period) {
	show("\nIt has %s on %s.", prose.Count(len(calls), "call"), visible.Line(record))
	for _, c := range calls {
		outside := ""
		if !p.Contains(c.Attempted) {
			outside = " (attempted outside the period)"
		}
		named := visible.Line(strings.TrimSpace(c.System + " " + c.Record))
		show("  attempted %s  %s  %s  %s, entry %d%s", prose.UTC(c.Attempted), visible.Line(c.Tool), c.Class, named, c.Entry, outside)
		for _, s := range c.Signatures {
			show("      %s", visible.Line(s.String()))
		}
		if c.Erased != nil {
			for _, signer := range c.Erased.Signers {
				show("      %s", visible.Line(signer))
			}
			show("      Its content was erased on %s, by the list in entry %d.", prose.UTC(c.Erased.Time), c.Erased.List)
		}
	}
}

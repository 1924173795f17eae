package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

type verifyCommand struct {
	Pack *string `arg:"" optional:"" help:"A pack's zip file, or the folder that it was unpacked into. Without one, the store is checked."`
	dataFlags
	trustFlags
	AcceptRestore []string `placeholder:"ID" help:"A restore that you know to have happened. The held checkpoints of what it lost then give a warning, and no failure."`
	Record        string   `placeholder:"ID" help:"Also list the pack's calls on this record, as its entries give them."`
}

func (c *verifyCommand) Run(ctx context.Context) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	held, err := c.held()
	switch {
	case err != nil:
		return err
	case c.Pack != nil:
		err = c.verifyPack(ctx, key, held)
	case c.Record != "":
		return usageError{errors.New("--record needs a pack")}
	default:
		err = c.withEvidence(ctx, func(s *store.Store) error { return c.verifyStore(ctx, s, key, held) })
	}
	if lost, ok := errors.AsType[*evidence.LostError](err); ok {
		err = fmt.Errorf("%w; if that restore is known to have happened, add --accept-restore %s", err, lost.Restore.ID)
	}
	if err != nil {
		return fmt.Errorf("verification failed: %w", err)
	}
	return nil
}

// trust says why the key that signs a log or a pack was taken, given the one that --key pins.
func trust(pinned, signing, what string) string {
	switch pinned {
	case "":
		return "as the " + what + " itself names it; pin one that you trust with --key"
	case signing:
		return "as --key pins it"
	}
	return "which follows by rotation from the one that --key pins; pin this one from now on"
}

func otherKey(signing string) error {
	return fmt.Errorf("the log is signed by the key %s, which is not the one given, and does not follow from it", signing)
}

func (c *verifyCommand) verifyStore(ctx context.Context, s *store.Store, key string, held []evidence.Held) error {
	v, err := s.VerifyWith(ctx, progress("Verifying"))
	if err != nil {
		return err
	}
	custody, err := s.CustodyAt(ctx, v.Checkpoint.Size)
	source := trust(key, v.PublicKey, "log")
	switch {
	case err != nil:
		return err
	case key != "" && !custody.Has(key):
		return otherKey(v.PublicKey)
	case key == "" && v.KeyFile != "":
		source = "from " + v.KeyFile
		if _, err := s.KeyFile(ctx); err != nil {
			source = "which follows by rotation from the retired one in " + v.KeyFile
		}
	}
	var matched []evidence.Checkpoint
	var lost []*evidence.LostError
	for _, h := range held {
		checkpoint, err := custody.Check(h, v.Checkpoint.Size, func(size int64) (evidence.Hash, error) { return s.Root(ctx, size) })
		switch gone, explained := errors.AsType[*evidence.LostError](err); {
		case explained && slices.Contains(c.AcceptRestore, gone.Restore.ID):
			lost = append(lost, gone)
		case err != nil:
			return err
		default:
			matched = append(matched, checkpoint)
		}
	}
	show("The log matches its signed checkpoint, and the indexes match the log.")
	show("  entries     %d\n  index rows  %d\n  root        %s\n  key         %s\n              %s", v.Checkpoint.Size, v.Rows, v.Checkpoint.Root, v.PublicKey, source)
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
	if record := r.Query.Record; record != nil && c.Record != "" && !strings.EqualFold(record.ID, c.Record) {
		return fmt.Errorf("%s is of %s, and can say nothing of %s", *c.Pack, r.Query, c.Record)
	}
	show("The pack of %s verifies: its files are as signed, its entries are in the log, and these counts follow from them.", visible.Line(r.Query.String()))
	showContents(r)
	show("              %s", trust(key, r.PublicKey, "pack"))
	if r.Query.Period.Bounded() {
		show("It leaves out none of the entries that were recorded in the period, of which there are %d.", r.Stretch.End-r.Stretch.First)
	} else if r.Query.ByPeriod() {
		show("It leaves out no entry.")
	}
	for _, note := range r.Notes() {
		show("%s", note)
	}
	for _, erasure := range r.Erasures {
		show("%s", erasure)
	}
	if early := r.Query.Early(r.Checkpoint.Published); early != "" {
		show("%s", early)
	}
	showCustody(&r.Custody, r.Lost)
	if showHeld(r.Held); r.Later > 0 {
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
	show("  made        %s, by %s", moment(r.Checkpoint.Published), visible.Line(r.By))
	show("  files       %d\n  entries     %d of the log's %d\n  sessions    %d", r.Files, r.Entries, r.Checkpoint.Size, r.Sessions)
	show("  calls       %s\n  custom      %s", byClass(r.Calls), byClass(r.Custom))
	if r.NoPermission > 0 {
		show("              and %d that show no permission", r.NoPermission)
	}
	show("  signatures  %d, of which %d are by passkey and match their signers' own keys", r.Signatures, r.Passkeys)
	show("  exceptions  %d, of which %d are open", r.Exceptions, r.OpenExceptions)
	show("  root        %s\n  key         %s", r.Checkpoint.Root, r.PublicKey)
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
			show("Entry %d: the key was rotated on %s.", k.Entry, moment(k.Time))
		}
	}
	for _, r := range custody.Restores {
		if r.Move {
			show("Entry %d: the log moved to another store on %s.", r.Entry, moment(r.Time))
		} else {
			show("Entry %d: the log was restored on %s from a backup of %s, and lacks whatever was recorded in between. "+
				"The restore's id is %s.", r.Entry, moment(r.Time), moment(r.Taken), r.ID)
		}
		if renamed[r.Entry] != "" {
			show("Entry %d: it went on under a new key, as %s.", r.Entry+1, renamed[r.Entry])
		}
	}
	for _, l := range lost {
		show("Warning: %s does not match. It pins %d entries, of which the restore in entry %d lost %d.", l.Name, l.Checkpoint.Size, l.Restore.Entry, l.Checkpoint.Size-l.Restore.Entry)
	}
}

func showHeld(matched []evidence.Checkpoint) {
	if len(matched) == 0 {
		return
	}
	last := slices.MaxFunc(matched, func(a, b evidence.Checkpoint) int { return int(a.Size - b.Size) })
	since := ""
	if !last.Published.IsZero() {
		since = ", as they were at " + moment(last.Published)
	}
	show("It matches %s. The latest pins the log's first %d entries%s.", plural(len(matched), "held checkpoint"), last.Size, since)
}

func showCallsOn(record string, calls []pack.Call, p period.Period) {
	show("\nIt has %s on %s.", plural(len(calls), "call"), visible.Line(record))
	slices.SortStableFunc(calls, func(a, b pack.Call) int { return a.Attempted.Compare(b.Attempted) })
	for _, c := range calls {
		outside := ""
		if !p.Contains(c.Attempted) {
			outside = " (attempted outside the period)"
		}
		named := visible.Line(strings.TrimSpace(c.System + " " + c.Record))
		show("  attempted %s  %s  %s  %s, entry %d%s", moment(c.Attempted), visible.Line(c.Tool), c.Class, named, c.Entry, outside)
		for _, s := range c.Signatures {
			show("      %s", visible.Line(s.String()))
		}
		if c.Erased != nil {
			for _, signer := range c.Erased.Signers {
				show("      %s", visible.Line(signer))
			}
			show("      Its content was erased on %s, by the list in entry %d.", moment(c.Erased.Time), c.Erased.List)
		}
	}
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

// Package pack verifies an inspection pack, with no server and no database. docs/reference/pack.md has the format.
package pack

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

// Options says what to trust, and what to tell. The zero Options trust the key that the pack names.
type Options struct {
	Key  string          // the public key that the pack's must be, or follow from by rotations
	Held []evidence.Held // checkpoints of the same log that were kept elsewhere

	// Accepted has the IDs of restores that are known to have happened. A held checkpoint of what
	// any other restore lost gives an *evidence.LostError.
	Accepted []string

	Progress func(entries, of int64) // may be nil, as may Visit

	// Visit sees each call in the pack, those that its sessions made outside its period included.
	// What it sees means nothing unless Verify succeeds.
	Visit func(c Call, counted bool)
}

// Contents is a pack's pack.json: its query and its counts.
type Contents = packfile.Contents

// Result describes a pack that verified.
type Result struct {
	// Contents has the counts as this release derives them, whichever release wrote the pack.
	Contents
	// Differences says, in sentences, where this release reads the entries otherwise than the pack's tables
	// do. Only a pack of another Revision can have any.
	Differences []string

	PublicKey  string
	Custody    evidence.Custody
	Checkpoint evidence.Checkpoint // was published when the pack was made
	Files      int
	Signatures int
	Passkeys   int // of Signatures, those that were checked against their signers' own keys

	Exceptions, OpenExceptions int // of the pack's sessions

	Held  []evidence.Checkpoint // those of Options.Held that the pack matches
	Lost  []*evidence.LostError // those of what an accepted restore lost
	Later int                   // the others, which were published after it
}

// BadFile names the file at which a pack departs from what was signed, or from its own entries.
type BadFile struct{ Name, Problem string }

func (e *BadFile) Error() string { return fmt.Sprintf("%.200q %s", e.Name, e.Problem) }

func bad(name, format string, args ...any) error { return &BadFile{name, fmt.Sprintf(format, args...)} }

// Verify checks the pack at path, which is a zip file or the folder that one was unpacked into.
// Its memory grows only with the largest session. Past 200,000 entries it needs a temporary file
// of 40 bytes for each.
func Verify(ctx context.Context, path string, options Options) (*Result, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return VerifyZip(ctx, f, info.Size(), options)
	}
	files, err := listFolder(os.DirFS(path))
	if err != nil {
		return nil, err
	}
	return verify(ctx, files, options)
}

// VerifyZip is Verify for a zip file that is open.
func VerifyZip(ctx context.Context, r io.ReaderAt, size int64, options Options) (*Result, error) {
	files, err := listZip(r, size)
	if err != nil {
		return nil, err
	}
	return verify(ctx, files, options)
}

package main

import (
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// verification is what verify prints as JSON. One that failed has only its error and where that lies.
type verification struct {
	Verified bool   `json:"verified"`
	Checked  string `json:"checked"` // store or pack

	Error         string `json:"error,omitzero"`
	BadEntry      *int64 `json:"bad_entry,omitzero"`
	BadFile       string `json:"bad_file,omitzero"`
	LostByRestore string `json:"lost_by_restore,omitzero"` // the id for --accept-restore

	KeyPinned bool           `json:"key_pinned,omitzero"`
	Log       verifiedLog    `json:"log,omitzero"`
	Store     *verifiedStore `json:"store,omitzero"`
	Pack      *verifiedPack  `json:"pack,omitzero"`
}

type verifiedLog struct {
	Entries   int64             `json:"entries"`
	Root      string            `json:"root"`
	PublicKey string            `json:"public_key"`
	Rotations []int64           `json:"key_changes"` // their entries
	Restores  []verifiedRestore `json:"restores"`
	Held      []heldCheckpoint  `json:"held_checkpoints"` // those that it matches
	Lost      []heldCheckpoint  `json:"lost_checkpoints"` // those of what an accepted restore lost
}

type verifiedRestore struct {
	ID    string    `json:"id"`
	Entry int64     `json:"entry"`
	Time  time.Time `json:"time"`
	evidence.Restore
}

type heldCheckpoint struct {
	Entries   int64     `json:"entries"`
	Published time.Time `json:"published,omitzero"`
}

type verifiedStore struct {
	IndexRows int `json:"index_rows"`
	Erased    int `json:"erased_entries"`
	Passkeys  int `json:"passkey_signatures"`
}

type verifiedPack struct {
	Made           time.Time     `json:"made_at"`
	Contents       pack.Contents `json:"contents"`
	Files          int           `json:"files"`
	Signatures     int           `json:"signatures"`
	Passkeys       int           `json:"passkey_signatures"`
	Exceptions     int           `json:"exceptions"`
	OpenExceptions int           `json:"open_exceptions"`
	Later          int           `json:"later_checkpoints"` // held ones that say nothing of the pack
	Notes          []string      `json:"notes"`
	Limits         []string      `json:"limits"`
	OnRecord       []recordCall  `json:"record_calls,omitzero"` // nil without --record
}

type recordCall struct {
	ID         string               `json:"id"`
	Session    string               `json:"session_id"`
	Entry      int64                `json:"entry"`
	Attempted  time.Time            `json:"attempted_at"`
	Tool       string               `json:"tool"`
	Class      string               `json:"class"`
	System     string               `json:"system,omitzero"`
	Record     string               `json:"record"`
	Signatures []evidence.Signature `json:"signatures"`
	Erased     bool                 `json:"erased,omitzero"`
}

func logOf(head evidence.Checkpoint, custody *evidence.Custody, held []evidence.Checkpoint, lost []*evidence.LostError) verifiedLog {
	l := verifiedLog{Entries: head.Size, Root: head.Root.String(), PublicKey: custody.Key()}
	for _, k := range custody.Keys[1:] {
		l.Rotations = append(l.Rotations, k.Entry)
	}
	for _, r := range custody.Restores {
		l.Restores = append(l.Restores, verifiedRestore{r.ID, r.Entry, r.Time, r.Restore})
	}
	for _, h := range held {
		l.Held = append(l.Held, heldCheckpoint{h.Size, h.Published})
	}
	for _, loss := range lost {
		l.Lost = append(l.Lost, heldCheckpoint{loss.Checkpoint.Size, loss.Checkpoint.Published})
	}
	return l
}

func (c *verifyCommand) showPackJSON(r *pack.Result, onRecord []pack.Call) error {
	p := &verifiedPack{
		Made: r.Checkpoint.Published, Contents: r.Contents, Files: r.Files, Signatures: r.Signatures, Passkeys: r.Passkeys,
		Exceptions: r.Exceptions, OpenExceptions: r.OpenExceptions, Later: r.Later, Notes: r.Notes(), Limits: r.Query.Limits(),
	}
	if early := r.Query.Early(r.Checkpoint.Published); early != "" {
		p.Notes = append(p.Notes, early)
	}
	if c.Record != "" {
		p.OnRecord = []recordCall{}
	}
	for _, on := range onRecord {
		p.OnRecord = append(p.OnRecord, recordCall{
			on.ID, on.Session, on.Entry, on.Attempted, on.Tool, on.Class, on.System, on.Record, on.Signatures, on.Erased != nil,
		})
	}
	return c.showPassJSON(verification{Log: logOf(r.Checkpoint, &r.Custody, r.Held, r.Lost), Pack: p})
}

func (c *verifyCommand) checked() string {
	if c.Pack != nil {
		return "pack"
	}
	return "store"
}

func (c *verifyCommand) showPassJSON(v verification) error {
	v.Verified, v.Checked, v.KeyPinned = true, c.checked(), c.Key != nil
	return showJSON(visible.JSON(v))
}

func (c *verifyCommand) showFailureJSON(failure error) error {
	v := verification{Checked: c.checked(), Error: failure.Error()}
	if bad, ok := errors.AsType[*evidence.BadEntry](failure); ok {
		v.BadEntry = &bad.Seq
	}
	if bad, ok := errors.AsType[*pack.BadFile](failure); ok {
		v.BadFile = bad.Name
	}
	if lost, ok := errors.AsType[*evidence.LostError](failure); ok {
		v.LostByRestore = lost.Restore.ID
	}
	return showJSON(visible.JSON(v))
}

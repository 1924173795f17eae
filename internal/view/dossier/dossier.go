// Package dossier joins all that the log says of one call. The console, the API and the command
// line show the same dossier, so they cannot disagree.
package dossier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// NotSupplied stands for who started a session whose metadata does not say.
const NotSupplied = "not supplied"

// Dossier is one call with everything that bears on it. Each "entry" in it is a place in the log.
type Dossier struct {
	Summary
	Session    Session    `json:"session"`
	Thread     string     `json:"thread_id,omitzero"`   // empty for the primary thread
	ConfigHash string     `json:"config_hash,omitzero"` // empty if the configuration is not known
	Entry      int64      `json:"entry"`                // of Event
	Event      Raw        `json:"event"`
	Input      Raw        `json:"input"` // InputDigest is the SHA-256 of these bytes, unless they are masked
	Evaluation Evaluation `json:"evaluation"`

	Verdict    *call.Verdict        `json:"verdict,omitzero"` // the latest; Entries has any before it
	Signatures []evidence.Signature `json:"signatures"`
	Lapsed     []evidence.Signature `json:"lapsed_signatures,omitzero"`
	Refusals   []Refusal            `json:"refusals,omitzero"`
	Decision   *Decision            `json:"decision,omitzero"`
	Voided     []Decision           `json:"voided_decisions,omitzero"`
	Withheld   string               `json:"withheld,omitzero"` // why an allow that may have left is not sent again
	Remarks    []timeline.Item      `json:"remarks,omitzero"`  // see call.IsRemark

	Claim  *call.Claim `json:"claim,omitzero"` // a worker's first, for a custom call
	Grant  *call.Grant `json:"grant,omitzero"`
	Report *Report     `json:"report,omitzero"`

	TurnedAway *call.Claim  `json:"refused_claim,omitzero"` // the first that was refused before the call was judged
	Bypass     *call.Bypass `json:"bypass,omitzero"`        // nil unless the call ran against a rule, without our allow

	Attempts      []call.Attempt `json:"attempts"`
	Confirmations []Confirmation `json:"confirmations"`
	Results       []call.Result  `json:"results"`
	Ended         string         `json:"ended,omitzero"` // why the platform stopped waiting without a result
	Provisional   bool           `json:"provisional"`    // history has yet to show something that is known or expected

	Notes     []evidence.Signature `json:"notes,omitzero"`      // signed afterwards
	NoteEntry int64                `json:"note_entry,omitzero"` // what a note would be about; 0 if the call can take none
	Output    *Raw                 `json:"output,omitzero"`     // the text in that entry, if the call has an output

	Exceptions []*call.Exception `json:"exceptions"`
	Entries    []Entry           `json:"entries"`

	Call *call.Call `json:"-"` // for questions that only the fold can answer

	wholeInput Raw  // as received
	forSigner  bool // Input is too
}

// Session is the call's session, as it stood when we last heard of it.
type Session struct {
	Title          string            `json:"title,omitzero"`
	Environment    string            `json:"environment_id,omitzero"`
	Deployment     string            `json:"deployment_id,omitzero"`
	Metadata       map[string]string `json:"metadata,omitzero"`
	Application    string            `json:"application,omitzero"` // empty unless it was started through the proxy
	StartedBy      string            `json:"started_by"`           // the requester, or NotSupplied, or "erased"
	StartedByBasis call.Basis        `json:"started_by_basis,omitzero"`
	Created        time.Time         `json:"created_at,omitzero"`
	Status         string            `json:"status,omitzero"`
	StopReason     string            `json:"stop_reason,omitzero"`
	StatusAt       time.Time         `json:"status_at,omitzero"`
	Ended          string            `json:"ended,omitzero"`  // archived, terminated or deleted
	Lost           string            `json:"lost,omitzero"`   // why its history can no longer be read
	Erased         *call.Erasure     `json:"erased,omitzero"` // nil unless its content was erased
}

// Evaluation is the platform's own judgement of the call, and how we read it.
type Evaluation struct {
	Permission string   `json:"permission,omitzero"`
	Setting    string   `json:"setting,omitzero"`
	ReasonCode string   `json:"reason_code,omitzero"`
	Raw        Raw      `json:"raw,omitzero"`
	Parser     int      `json:"parser"`
	Unknown    []string `json:"unknown,omitzero"`   // what the parser did not understand
	CoveredBy  string   `json:"exception,omitzero"` // the one, perhaps another session's, that stands for those values
}

// Refusal is an attempt to sign that was turned away.
type Refusal struct {
	call.Stamp
	call.Refusal
}

// Decision is Holdpoint's answer, and whether it counted.
type Decision struct {
	call.Decision
	Applied bool `json:"applied"` // the platform has shown it as the confirmation that settled the call, or a grant rests on it
}

// Report is a worker's own word on what came of its grant. Nothing in the log confirms it.
type Report struct {
	call.Report
	Result Raw `json:"result,omitzero"`
}

// Sender says whose a confirmation is.
type Sender string

// The senders.
const (
	Ours     Sender = "ours"
	Inferred Sender = "inferred" // ours, since it matches a send whose reply was lost
	Outside  Sender = "outside"
)

// Confirmation is an answer that the platform has processed.
type Confirmation struct {
	Event string `json:"event"`
	call.Sighting
	Result    string `json:"result"`
	Message   string `json:"message,omitzero"`
	Sender    Sender `json:"sender"`
	Effective bool   `json:"effective"` // it is the one that settled the call
}

// Of returns a call's dossier with its credentials masked, or store.ErrNotFound. To see one moment, pass the reader of a View.
func Of(ctx context.Context, r store.Reader, session, id string) (*Dossier, error) {
	c, err := r.Call(ctx, session, id)
	if err == nil && c.Class == "" {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("call %q of session %q: %w", id, session, err)
	}
	s, err := r.Session(ctx, session)
	if err != nil {
		return nil, err
	}
	d := &Dossier{
		Summary: Summarize(c), Session: SessionOf(s), Thread: c.Thread, ConfigHash: c.Config.Hash, Entry: c.Seq,
		Evaluation: Evaluation{
			Permission: c.Permission, Setting: c.Setting, ReasonCode: c.ReasonCode, Unknown: c.Unknown, CoveredBy: c.CoveredBy,
		},
		Verdict: c.Verdict, Signatures: c.Signatures, Lapsed: c.Lapsed, Withheld: c.Withheld, Claim: c.Claim, Grant: c.Grant,
		Attempts: c.Attempts, Confirmations: confirmationsOf(c), Results: c.Results, Ended: c.Ended, Call: c,
		Provisional: c.MissingFromHistory(), Notes: c.Notes, NoteEntry: c.NoteEntry(), TurnedAway: c.TurnedAway, Bypass: c.Bypass,
	}
	if c.Decision != nil {
		first := c.EffectiveConfirmation()
		d.Decision = &Decision{Decision: *c.Decision, Applied: (first != nil && first.Ours) || c.Grant != nil}
	}
	for _, voided := range c.Voided {
		d.Voided = append(d.Voided, Decision{Decision: voided})
	}
	for _, id := range c.Raised {
		x, err := r.Exception(ctx, id)
		if err != nil {
			return nil, err
		}
		d.Exceptions = append(d.Exceptions, x)
	}
	d.Entries, err = entriesOf(ctx, r, s, c)
	if err != nil {
		return nil, err
	}
	if d.Record != nil {
		d.Record.Fields = fieldsOf(c, d.Entries)
	}
	for _, e := range d.Entries {
		if e.Seq == d.NoteEntry && e.Seq != d.Entry {
			d.Output = new(raw(call.Output(evidence.Entry{Kind: e.Kind, Payload: evidence.Payload{Body: e.Body.Bytes()}})))
		}
		if err := d.addFromEntry(e); err != nil {
			return nil, fmt.Errorf("entry %d: %w", e.Seq, err)
		}
	}
	d.Mask()
	return d, nil
}

// addFromEntry adds what only the log holds, and no index.
func (d *Dossier) addFromEntry(e Entry) error {
	switch {
	case e.Seq == d.Entry:
		attempted := wire.ParseEvent(e.Body.Bytes()).Call
		// Nobody may be shown one input and sign the digest of another.
		if attempted == nil || wire.Digest(attempted.Input) != d.InputDigest {
			return errors.New("it is not the call that the index describes; run holdpoint verify")
		}
		var receipt call.Receipt
		err := json.Unmarshal(e.Data, &receipt)
		d.Event, d.Input = e.Body, raw(attempted.Input)
		d.Evaluation.Raw, d.Evaluation.Parser = raw(attempted.Evaluation), receipt.Parser
		return err
	case call.IsRemark(e.Kind):
		payload := evidence.Payload{Session: d.SessionID, Key: e.Key, Data: e.Data}
		d.Remarks = append(d.Remarks, ItemOf(evidence.Entry{Seq: e.Seq, Time: e.Time, Kind: e.Kind, Payload: payload}))
	case e.Kind == call.KindReport && d.Call.Report != nil:
		d.Report = &Report{*d.Call.Report, e.Body}
	case e.Kind == call.KindRefusal:
		refusal := Refusal{Stamp: e.Stamp}
		err := json.Unmarshal(e.Data, &refusal.Refusal)
		d.Refusals = append(d.Refusals, refusal)
		return err
	}
	return nil
}

// SessionOf returns what a dossier says of s.
func SessionOf(s *call.Session) Session {
	unknown := NotSupplied
	if s.Dormant() {
		unknown = string(Erased)
	}
	return Session{
		Title: s.Title, Environment: s.Environment, Deployment: s.Deployment, Metadata: s.Metadata,
		Application: s.Application, StartedBy: cmp.Or(s.StartedBy, unknown), StartedByBasis: s.StartedByBasis(), Created: s.Created,
		Status: s.Status, StopReason: s.StopReason, StatusAt: s.StatusAt, Ended: s.Ended(), Lost: s.Lost, Erased: s.Erased,
	}
}

func confirmationsOf(c *call.Call) []Confirmation {
	var all []Confirmation
	for i, f := range c.Confirmations {
		sender := Outside
		if f.Inferred {
			sender = Inferred
		} else if f.Ours {
			sender = Ours
		}
		effective := i == 0 && c.EffectiveConfirmation() != nil
		all = append(all, Confirmation{f.Event, f.Sighting, f.Result, f.Message, sender, effective})
	}
	return all
}

// entriesOf returns the entries that the dossier of c rests on, in order.
func entriesOf(ctx context.Context, r store.Reader, s *call.Session, c *call.Call) ([]Entry, error) {
	keyed, err := r.EntriesAbout(ctx, c.Session, c.ID)
	if err != nil {
		return nil, err
	}
	seqs := []int64{s.Snapshot, c.Config.Entry}
	for _, a := range c.Attempts {
		seqs = append(seqs, a.Seq, a.Reply.Seq)
	}
	for _, f := range c.Confirmations {
		seqs = append(seqs, f.Seq)
	}
	for _, result := range c.Results {
		seqs = append(seqs, result.Seq)
	}
	all, err := wholeEntries(ctx, r, append(seqs, c.Seq))
	for _, e := range keyed {
		all = append(all, entryOf(e))
	}
	slices.SortFunc(all, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.CompactFunc(all, func(a, b Entry) bool { return a.Seq == b.Seq }), err
}

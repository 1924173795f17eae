package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// step is one thing that happened to a call.
type step struct {
	call.Stamp
	Text   string
	Detail string // may be empty

	Reported bool      // it is an event of the platform's, which Holdpoint may have recorded long after
	At       time.Time // when the platform says that it happened; zero if it does not
}

var replies = map[call.Outcome]string{
	call.Accepted:  "The platform accepted the request.",
	call.Refused:   "The platform refused the request.",
	call.Postponed: "The platform put the request off.",
	call.Deferred:  "The request had to wait its turn, and had no effect.",
	call.Uncertain: "No reply says whether the platform took the request.",
}

// history tells a dossier in the order of the log.
func history(d *dossier.Dossier) []step {
	var all []step
	add := func(at call.Stamp, text, detail string) {
		all = append(all, step{Stamp: at, Text: text, Detail: detail})
	}
	event := func(s call.Sighting, text string) {
		all = append(all, step{Stamp: s.Stamp, Text: text, Reported: true, At: s.At})
	}

	event(d.Call.Sighting, "The agent attempted the call.")
	if d.Verdict != nil {
		add(d.Verdict.Stamp, judgement(d.Call), "")
	}
	for _, s := range slices.Concat(d.Lapsed, d.Signatures, d.Notes) {
		add(call.Stamp{Seq: s.Seq, Time: s.Time}, s.Name+" signed as "+s.Role+": "+s.Meaning+".", "")
	}
	for _, r := range d.Refusals {
		add(r.Stamp, "A signing by "+r.User+" was refused.", r.Cause)
	}
	for _, r := range d.Remarks {
		add(call.Stamp{Seq: r.Entry, Time: r.Time}, r.Text, "")
	}
	for _, v := range d.Voided {
		add(v.Stamp, v.Words()+" This decision was voided later.", v.Voided)
	}
	if d.Decision != nil {
		add(d.Decision.Stamp, d.Decision.Words(), messageDetail(d.Decision.Message))
	}
	for _, a := range d.Attempts {
		add(a.Stamp, "Holdpoint began to send the answer. "+replies[a.Outcome], a.Error)
	}
	for _, f := range d.Confirmations {
		event(f.Sighting, confirmationText(f))
	}
	if d.Report != nil {
		add(d.Report.Stamp, d.Report.Words(), "")
	}
	for _, r := range d.Results {
		if r.Failed {
			event(r.Sighting, "The call closed with an error result.")
		} else {
			event(r.Sighting, "The call closed with a successful result.")
		}
	}
	slices.SortStableFunc(all, func(a, b step) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

func confirmationText(f dossier.Confirmation) string {
	var text string
	switch f.Sender {
	case dossier.Ours:
		text = "The platform confirmed our answer: " + f.Result + "."
	case dossier.Inferred:
		text = "The platform confirmed an answer that we infer to be ours, as it matches what we sent: " + f.Result + "."
	default:
		text = "The platform confirmed an answer from outside Holdpoint: " + f.Result + "."
	}
	if !f.Effective {
		text += " It did not settle the call."
	}
	return text
}

func messageDetail(message string) string {
	if message == "" {
		return ""
	}
	return "Message to the agent: " + message
}

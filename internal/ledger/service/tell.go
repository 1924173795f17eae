package service

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// A teller puts an entry in words.
type teller func(evidence.Entry) timeline.Item

// Tell puts an entry that belongs to no session in words.
func Tell(e evidence.Entry) timeline.Item {
	if k, known := kinds[e.Kind]; known {
		return k.tell(e)
	}
	words := "An entry of the kind " + e.Kind
	return item(e, timeline.Holdpoint, words+".").Quoting(fmt.Sprintf("%s: %s %s", words, e.Data, e.Body))
}

func item(e evidence.Entry, who, text string) timeline.Item {
	told := timeline.Service.By(cmp.Or(who, timeline.Holdpoint), strings.TrimSpace(text))
	told.Entry, told.Time = e.Seq, e.Time
	return told
}

// tells makes a teller for entries whose data is a T.
func tells[T any](told func(T) (who, text string)) teller {
	return func(e evidence.Entry) timeline.Item {
		data := fold.Read[T](e.Data)
		who, text := told(data)
		if d, hasDetails := any(data).(detailed); hasDetails {
			return d.details(item(e, who, text))
		}
		return item(e, who, text)
	}
}

func (o Origin) told() (who, text string) {
	return timeline.Holdpoint, "The log began, under the key " + o.PublicKey + "."
}

func (start Start) told() (who, text string) {
	text = "Took over watching, as " + start.Command + "."
	if start.Observing {
		text += " It only observed."
	}
	if len(start.RetiredRules) > 0 {
		text += " It retired the Go rules " + strings.Join(start.RetiredRules, ", ") + "."
	}
	if !start.DownSince.IsZero() {
		text += " The last sign of life before was at " + prose.UTC(start.DownSince) + "."
	}
	return timeline.Holdpoint, text
}

func (w Workspace) told() (who, text string) {
	return timeline.Holdpoint, "The log was tied to the workspace " + w.ID + "."
}

func (o Outage) told() (who, text string) {
	if o.Cause == "" {
		return timeline.Holdpoint, "The platform answered again."
	}
	return timeline.Holdpoint, "The platform could not be reached: " + o.Cause
}

func (c Clock) told() (who, text string) {
	const words = "The server's clock had stepped back by %d s, and was %d s ahead of the platform's."
	return timeline.Holdpoint, fmt.Sprintf(words, c.SteppedBack, c.Skew)
}

func tellReindex(e evidence.Entry) timeline.Item { return item(e, Host, "Rebuilt the indexes.") }

func rotationTold(r evidence.Rotation) (who, text string) {
	return Host, "Handed the log over to the key " + r.PublicKey + ". " + r.Reason
}

func restoreTold(r evidence.Restore) (who, text string) { return Host, r.Words() }

func (p Policy) told() (who, text string) {
	if p.Proposal == 0 {
		return Host, "The policy " + p.Version + " came into force, with no signatures."
	}
	return timeline.Holdpoint, fmt.Sprintf("The policy %s came into force, as proposed in entry %d and signed.", p.Version, p.Proposal)
}

func proposalTold(p Policy) (who, text string) {
	return cmp.Or(p.By, Host), "Proposed the policy " + p.Version + "."
}

func (s Stop) told() (who, text string) {
	text = "Put an emergency stop on " + s.Scope()
	if s.By == System {
		return timeline.Holdpoint, text + ", as the call " + s.Call + " went around the gate. " + s.Reason
	}
	return s.By, text + ". " + s.Reason
}

func (h Hold) told() (who, text string) { return h.By, "Put a hold on " + h.Scope() + ". " + h.Reason }

func (p Prices) told() (who, text string) { return Host, p.Words() }

func accountTold(a Account) (who, text string) {
	var grants []string
	for _, grant := range a.Grants {
		grants = append(grants, grant.String())
	}
	roles := cmp.Or(strings.Join(grants, "; "), "none")
	return a.By, fmt.Sprintf("The account of %s (%s): %s. Its roles then: %s. %s", a.Name, a.User, a.Change, roles, a.Why())
}

func tellAccess(e evidence.Entry) timeline.Item {
	a := fold.Read[Access](e.Data)
	act := prose.Spaced(a.Act)
	if a.Act == Vouched {
		act = "the identity provider confirmed its roles"
	}
	if a.Passkey != "" {
		act += ", with a passkey as the second factor"
	}
	text := fmt.Sprintf("The account %s: %s. %s", cmp.Or(e.Key, "of nobody"), act, cmp.Or(a.Cause, a.Why()))
	return a.details(item(e, cmp.Or(a.By, e.Key), text))
}

func (t LoginTerms) told() (who, text string) { return Host, t.Words() }

func (n Notice) told() (who, text string) {
	return timeline.Holdpoint, fmt.Sprintf("A notice of %s on %s: %s.", n.Topic, n.Channel, n.Outcome)
}

func tellCheckpoint(e evidence.Entry) timeline.Item {
	return item(e, e.Key, fmt.Sprintf("Signed a checkpoint of %d entries, to be held elsewhere.", e.Seq))
}

func tellExport(e evidence.Entry) timeline.Item {
	text := "Exported a pack of " + fold.Read[packfile.Contents](e.Body).Query.String()
	if fold.Read[Export](e.Data).IncludesSecrets {
		text += ", with secrets included"
	}
	return item(e, e.Key, text+".")
}

// tellsDocument tells a document's heading. It goes by the body, which is what signatures are bound to.
func tellsDocument(what string) teller {
	return func(e evidence.Entry) timeline.Item {
		h := fold.Read[Heading](e.Body)
		lines := []string{
			visible.Line(fmt.Sprintf(`Froze %s "%s".`, what, h.Title)),
			visible.Line(fmt.Sprintf("Period: %s. Workflow: %s.", h.Period, cmp.Or(h.Workflow, "all"))),
		}
		if h.Follows != 0 {
			lines = append(lines, fmt.Sprintf("It follows the document in entry %d.", h.Follows))
		}
		if h.Entries != 0 {
			lines = append(lines, fmt.Sprintf("It rests on the first %d entries.", h.Entries))
		}
		return item(e, h.By, strings.Join(append(lines, "Digest: "+e.Key), "\n"))
	}
}

func tellAccessReview(e evidence.Entry) timeline.Item {
	h := fold.Read[Heading](e.Body)
	return item(e, h.By, fmt.Sprintf("Froze an access review. It rests on the first %d entries.\nDigest: %s", h.Entries, e.Key))
}

func tellRetention(e evidence.Entry) timeline.Item {
	h := fold.Read[Heading](e.Body)
	return item(e, h.By, "Proposed a retention period: "+strings.ToLower(h.Title)+".")
}

func tellErasure(e evidence.Entry) timeline.Item {
	const words = "Froze a list for erasure, under a retention period of %d days. Sessions: %d. Calls: %d. Entries: %d. Digest: %s"
	x := fold.Read[Erasure](e.Body)
	return item(e, x.By, fmt.Sprintf(words, x.KeepDays, len(x.Sessions), x.Totals().Calls, x.Totals().Entries, e.Key))
}

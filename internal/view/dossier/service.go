package dossier

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// KindService is the kind of the items that belong to no session, but for signatures.
const KindService Kind = "service"

// ItemOf tells any entry. The item has no Kind if the entry is only a session's bookkeeping.
func ItemOf(e evidence.Entry) Item {
	if e.Session != "" || e.Kind == evidence.KindSignature {
		return itemOf(e)
	}
	who, text := serviceWords(e)
	return Item{Entry: e.Seq, Time: e.Time, Kind: KindService, Who: cmp.Or(who, Holdpoint), Text: text}
}

func serviceWords(e evidence.Entry) (who, text string) {
	switch e.Kind {
	case service.KindOrigin:
		return "", "The log began, under the key " + data[service.Origin](e.Data).PublicKey + "."
	case service.KindStart:
		start := data[service.Start](e.Data)
		if text = "Took over watching, as " + start.Command + "."; start.Observing {
			text += " It only observed."
		}
		if len(start.RetiredRules) > 0 {
			text += " It retired the Go rules " + strings.Join(start.RetiredRules, ", ") + "."
		}
		if !start.DownSince.IsZero() {
			text += " The last sign of life before was at " + utc(start.DownSince) + "."
		}
		return "", text
	case service.KindWorkspace:
		return "", "The log was tied to the workspace " + data[service.Workspace](e.Data).ID + "."
	case service.KindOutage:
		if cause := data[service.Outage](e.Data).Cause; cause != "" {
			return "", "The platform could not be reached: " + cause
		}
		return "", "The platform answered again."
	case service.KindClock:
		clock := data[service.Clock](e.Data)
		return "", fmt.Sprintf("The server's clock had stepped back by %d s, and was %d s ahead of the platform's.", clock.SteppedBack, clock.Skew)
	case service.KindPolicy:
		p := data[service.Policy](e.Data)
		if p.Proposal == 0 {
			return service.Host, "The policy " + p.Version + " came into force, with no signatures."
		}
		return "", fmt.Sprintf("The policy %s came into force, as proposed in entry %d and signed.", p.Version, p.Proposal)
	case service.KindProposal:
		p := data[service.Policy](e.Data)
		return cmp.Or(p.By, service.Host), "Proposed the policy " + p.Version + "."
	case service.KindStop:
		stop := data[service.Stop](e.Data)
		if stop.By == service.System {
			return "", "Put an emergency stop on " + stop.Scope() + ", as the call " + stop.Call + " went around the gate. " + stop.Reason
		}
		return stop.By, "Put an emergency stop on " + stop.Scope() + ". " + stop.Reason
	case service.KindAccount:
		a := data[service.Account](e.Data)
		grants := []string{}
		for _, grant := range a.Grants {
			grants = append(grants, grant.String())
		}
		return a.By, fmt.Sprintf("The account of %s (%s): %s. Its roles then: %s.", a.Name, a.User, a.Change, cmp.Or(strings.Join(grants, "; "), "none"))
	case service.KindAccess:
		a := data[service.Access](e.Data)
		act := spaced(a.Act)
		if a.Act == service.Vouched {
			act = "the identity provider confirmed its roles"
		}
		return cmp.Or(a.By, e.Key), strings.TrimSpace(fmt.Sprintf("The account %s: %s. %s", cmp.Or(e.Key, "of nobody"), act, a.Cause))
	case service.KindLogin:
		return service.Host, data[service.LoginTerms](e.Data).Words()
	case service.KindNotice:
		n := data[service.Notice](e.Data)
		return "", fmt.Sprintf("A notice of %s on %s: %s.", n.Topic, n.Channel, n.Outcome)
	case service.KindCheckpoint:
		return e.Key, fmt.Sprintf("Signed a checkpoint of %d entries, to be held elsewhere.", e.Seq)
	case service.KindExport:
		text = "Exported a pack of " + data[packfile.Contents](e.Body).Query.String()
		if data[service.Export](e.Data).IncludesSecrets {
			text += ", with secrets included"
		}
		return e.Key, text + "."
	case evidence.KindAudit, evidence.KindPlan, evidence.KindResult:
		return documentWords(e)
	case service.KindHold, evidence.KindRetention, evidence.KindErasure:
		return retentionWords(e)
	case service.KindKey:
		r := data[evidence.Rotation](e.Data)
		return service.Host, strings.TrimSpace("Handed the log over to the key " + r.PublicKey + ". " + r.Reason)
	case service.KindRestore:
		return service.Host, data[evidence.Restore](e.Data).Words()
	case service.KindPrices:
		p := data[service.Prices](e.Data)
		return p.Author(), p.Words()
	case service.KindReindex:
		return service.Host, "Rebuilt the indexes."
	}
	return "", strings.TrimSpace(fmt.Sprintf("An entry of the kind %s: %s %s", e.Kind, e.Data, e.Body))
}

package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/view/report"
)

// maxDowntimes is the most that the blind spots tell one by one.
const maxDowntimes = 20

var blindSpotsOfEveryPack = []string{
	"A call that the platform allowed unasked was recorded, not gated. " +
		"An accepted confirmation does not prove that a call ran or that a record changed.",
	"A session that was deleted from the platform before Holdpoint read it left no trace.",
	"A signature by password or by an identity provider rests on Holdpoint's record of the check. " +
		"Only one by passkey can be checked against its signer's own key.",
	"Whoever holds the log's key can rebuild the log and make a pack of it. " +
		"Only a checkpoint that was held elsewhere exposes that, and only up to where it was taken.",
}

// blindSpots says what this pack does not show, and then what none does.
func (x *exporter) blindSpots() (spots []string) {
	sayIf := func(applies bool, format string, args ...any) {
		if applies {
			spots = append(spots, fmt.Sprintf(format, args...))
		}
	}
	if early := x.Query.Early(x.checkpoint.Time); early != "" {
		spots = append(spots, early)
	}
	sayIf(!x.reach.Everything, "Whoever took this pack could read only these workflows, and it shows no call or stop of another: %s.",
		strings.Join(x.reach.Workflows, ", "))
	o := &x.overview
	started := o.downtime.FirstStart
	sayIf(started.IsZero(), "Holdpoint had never watched the platform.")
	sayIf(started.After(x.Query.Period.From), "Holdpoint began to watch on %s. "+
		"It gated no earlier call, and has only those that it read from history or a file afterwards.", when(started))
	for _, erasure := range x.Erasures {
		spots = append(spots, erasure.String())
	}
	sayIf(o.Behind > 0, "The counts are provisional: history had yet to be read in full for %d of the sessions.", o.Behind)
	sayIf(o.Lost > 0, "The platform no longer gave the whole history of %d of the sessions.", o.Lost)
	sayIf(o.Imported > 0, "%d of the calls were imported from files. Holdpoint did not see them happen, and did not gate them.", o.Imported)
	sayIf(o.OpenExceptions > 0, "%d of the exceptions had no disposition.", o.OpenExceptions)
	downtimes := x.downtimes()
	spots = append(spots, downtimes[:min(len(downtimes), maxDowntimes)]...)
	sayIf(len(downtimes) > maxDowntimes, "There were %d more such times. The service's timeline has each.", len(downtimes)-maxDowntimes)
	return slices.Concat(spots, x.Query.Limits(), blindSpotsOfEveryPack)
}

// downtimes tells those that overlap the pack's period or, where that is open, the time of its sessions.
func (x *exporter) downtimes() (sentences []string) {
	o, p := &x.overview, x.Query.Period
	first, last := cmp.Or(p.From, o.first), cmp.Or(p.Until, o.last)
	for _, span := range o.downtime.Spans() {
		until := cmp.Or(span.Until, x.checkpoint.Time)
		overlaps := until.After(first) && span.From.Before(cmp.Or(last, until))
		if span.Kind == report.NotYetStarted || !overlaps {
			continue
		}
		what := span.Kind.String()
		if span.Kind == report.OnlyObserving {
			what += ","
		}
		sentences = append(sentences, fmt.Sprintf("%s from %s until %s.", what, when(span.From), when(until)))
	}
	return sentences
}

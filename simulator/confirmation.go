package simulator

import (
	"strings"
	"time"
)

// A confirmation is one that the platform has accepted and not yet processed.
type confirmation struct {
	index  int    // in the call's Confirmations
	fields fields // as sent
	event  *event // its latest form in the session's history
}

// receive adds a confirmation to the call's truth.
func (c *call) receive(id string, in clientEvent) *Confirmation {
	c.Confirmations = append(c.Confirmations,
		Confirmation{ID: id, Result: in.Result, DenyMessage: in.DenyMessage, ReceivedAt: time.Now()})
	return &c.Confirmations[len(c.Confirmations)-1]
}

// confirm takes a checked confirmation and returns its event, queued or processed.
func (c *call) confirm(in clientEvent) *event {
	t, sim := c.thread, c.thread.sim
	id := c.receive(sim.newID("sevt"), in).ID
	conf := &confirmation{index: len(c.Confirmations) - 1, fields: in.fields()}
	c.queued = append(c.queued, conf)

	if c.waitsForEarlierAsk() || sim.quirks.StreamQueued {
		conf.event = sim.newEvent(userConfirmation, id, time.Time{}, t.withThreadID(conf.fields))
		primary := t.session.primary
		primary.history.insert(conf.event)
		if sim.quirks.StreamQueued {
			primary.broadcast(sim.frame(userConfirmation, conf.event.body))
		}
	}
	if !c.waitsForEarlierAsk() {
		t.processConfirmations(c)
	}
	return conf.event
}

// undecided reports whether the call holds up the confirmations of later ones.
func (c *call) undecided() bool { return c.Outcome == Open && !c.answered }

// waitsForEarlierAsk reports whether an earlier ask of the thread has to be settled first.
func (c *call) waitsForEarlierAsk() bool {
	asks := c.thread.asks
	return c.undecided() && len(asks) > 0 && asks[0] != c
}

// processConfirmations processes the confirmations queued for c, which must not wait for an earlier
// ask, and then those of each later call whose turn has come.
func (t *Thread) processConfirmations(c *call) {
	c.processQueued()
	for len(t.asks) > 0 {
		first := t.asks[0]
		first.processQueued()
		if first.undecided() {
			return
		}
		t.asks = t.asks[1:]
	}
}

func (c *call) processQueued() {
	t := c.thread
	for _, conf := range c.queued {
		truth := &c.Confirmations[conf.index]
		if conf.event != nil {
			t.session.primary.history.remove(conf.event)
		}
		conf.event = t.publishAnswer(userConfirmation, truth.ID, t.sim.now(), conf.fields)
		if t.status != terminated {
			t.setRunning() // even one that changes nothing wakes an idle session
		}
		if !c.undecided() {
			continue
		}
		c.answered, truth.Applied = true, true
		switch {
		case truth.Result == allow:
			c.runAllowed()
		case c.scripted.Worker == WorkerIgnoresDenial:
			c.start()
		default:
			c.fail(Denied, strings.TrimSpace("The call was denied. "+truth.DenyMessage))
		}
	}
	c.queued = nil
}

package proxy

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// batch is what a list of events asks for.
type batch struct {
	messages   []object // all that tells the agent what to do
	successes  []string // the calls for which it has a successful result
	interrupts bool
}

var messageTypes = []string{"user.message", "user.define_outcome", "system.message"}

// resultKeys has, for each type of result, the key that names its call.
var resultKeys = map[string]string{"user.custom_tool_result": "custom_tool_use_id", "user.tool_result": "tool_use_id"}

// readEvents reads the events under a key. It refuses them all for one confirmation, or one event that it does not know.
func readEvents(body object, key string) (b batch, err error) {
	events, err := body.objects(key, "An event")
	if err != nil {
		return batch{}, err
	}
	for _, e := range events {
		kind := e.text("type")
		switch {
		case slices.Contains(messageTypes, kind):
			b.messages = append(b.messages, e)
		case kind == wire.Interrupt:
			b.interrupts = true
		case resultKeys[kind] != "":
			if e["is_error"].Kind() != 't' {
				b.successes = append(b.successes, e.text(resultKeys[kind]))
			}
		case kind == wire.Confirmation:
			return batch{}, forbidden("Only Holdpoint answers a paused call, by a rule or by a person's signature. " +
				"Leave out the user.tool_confirmation, and wait for the call to go on.")
		default:
			return batch{}, forbidden("An event has the type %.60q, which this release of Holdpoint does not know. Leave it out.", kind)
		}
	}
	return b, nil
}

func (x *exchange) sendEvents() error {
	body, err := x.fields("events")
	if err != nil {
		return err
	}
	events, err := readEvents(body, "events")
	if err != nil {
		return err
	}
	x.request.Successes = events.successes
	switch {
	case len(events.messages) > 0:
		x.request.Action, x.request.StartsWork = call.SendMessage, true
		if err := x.checkSecrets(events); err != nil {
			return err
		}
		return x.keepClosed()
	case events.interrupts:
		x.request.Action = "interrupt the session"
	default:
		x.request.Action = "send a tool's result"
	}
	return nil
}

// checkInitialEvents checks the events with which a body's sessions would start.
func (x *exchange) checkInitialEvents(body object) error {
	events, err := readEvents(body, "initial_events")
	if err != nil {
		return err
	}
	return x.checkSecrets(events)
}

// checkSecrets keeps a message with a credential from leaving the site, if the policy cares about those.
func (x *exchange) checkSecrets(events batch) error {
	if !x.policy.HasSecretsRule() {
		return nil
	}
	for _, message := range events.messages {
		for _, key := range message.keys() {
			if kind := findSecret(message[key]); kind != "" {
				return forbidden("A message holds %s, and the policy has a rule about secrets. Take it out, and use a vault.", kind)
			}
		}
	}
	return nil
}

// findSecret returns the kind of the first secret in any of a value's strings, or "".
func findSecret(value jsontext.Value) string {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(value))
	for {
		token, err := tokens.ReadToken()
		if err != nil { // its end, since it has been read before
			return ""
		}
		if token.Kind() != '"' {
			continue
		}
		if kind := secret.Find(token.String()); kind != "" {
			return kind
		}
	}
}

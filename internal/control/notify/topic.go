package notify

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// topic is what a notice is about. It is the type in a webhook's payload.
type topic string

const (
	topicWaiting   topic = "call.waiting"
	topicReminder  topic = "call.still_waiting"
	topicHanded    topic = "call.handed_over"
	topicEscalated topic = "call.escalated"
	topicExpired   topic = "call.expired"

	topicException       topic = "exception.opened"
	topicExceptionHanded topic = "exception.handed_over"
	topicExceptionLate   topic = "exception.overdue"

	topicLocked      topic = "account.locked"
	topicUnconfirmed topic = "account.unconfirmed"
	topicStopped     topic = "stop.begun"
	topicReleased    topic = "stop.released"
	topicProposed    topic = "policy.proposed"
	topicAdopted     topic = "policy.adopted"
	topicUnreachable topic = "platform.unreachable"
	topicReachable   topic = "platform.reachable"
	topicCheckpoint  topic = "checkpoint.published"
	topicTest        topic = "test"
)

// asksToSign reports whether the topic is about calls that wait.
func (t topic) asksToSign() bool {
	return t == topicWaiting || t == topicReminder || t == topicHanded || t == topicEscalated
}

// The console's pages.
const (
	queuePage      = "/"
	callsPage      = "/calls"
	exceptionsPage = "/exceptions"
	peoplePage     = "/people"
	accountPage    = "/account"
	stopsPage      = "/stops"
	exportPage     = "/export"
	proposalPage   = "/policy/proposal"
)

// wording is all that a topic says.
type wording struct {
	one  string
	many string // follows the count; empty if one serves for any number
	text string
	page string // for a digest, and for a subject with no page of its own
}

const (
	agentWaits = "The agent is paused until people decide."
	staysOpen  = "Only a signed disposition closes an exception."
)

var wordings = map[topic]wording{
	topicWaiting:   {"A call waits for a signature", "calls have started to wait for a signature", agentWaits, queuePage},
	topicReminder:  {"A call still waits for a signature", "calls still wait for a signature", agentWaits, queuePage},
	topicHanded:    {"A call was handed to an owner", "calls were handed to owners", agentWaits, queuePage},
	topicEscalated: {"A call is overdue", "calls have become overdue", "The review has escalated. " + agentWaits, queuePage},
	topicExpired:   {"A call expired", "calls expired", "Nobody decided in time, so the answer is a denial.", callsPage},

	topicException:       {"An exception needs a disposition", "exceptions have opened", staysOpen, exceptionsPage},
	topicExceptionHanded: {"An exception was handed to an owner", "exceptions were handed to owners", staysOpen, exceptionsPage},
	topicExceptionLate:   {"An exception is past its due date", "exceptions are past their due dates", staysOpen, exceptionsPage},

	topicLocked: {
		"An account was locked", "accounts were locked",
		"There were too many failed attempts to sign in or to sign.",
		peoplePage,
	},
	topicUnconfirmed: {
		"An account needs confirming", "accounts need confirming",
		"An account cannot sign until a second person confirms who holds it.",
		peoplePage,
	},
	topicStopped: {
		"An emergency stop has begun", "emergency stops have begun",
		"The calls in its scope are denied until a signed release. The console shows the sessions that have yet to be interrupted.",
		stopsPage,
	},
	topicReleased: {
		"An emergency stop was released", "emergency stops were released",
		"The console shows whether any other is in force.",
		stopsPage,
	},
	topicProposed: {
		"A policy is proposed", "",
		"It takes effect once one person adopts it and a second approves it.",
		proposalPage,
	},
	topicAdopted: {
		"A policy was adopted, and needs approval", "",
		"It takes effect once a second person approves it.",
		proposalPage,
	},
	topicUnreachable: {
		"The platform cannot be reached", "",
		"No new calls arrive. Decisions are kept, and sent when it is back.",
		queuePage,
	},
	topicReachable: {"The platform answers again", "", "Holdpoint is catching up.", queuePage},
	topicCheckpoint: {
		"A checkpoint to keep", "",
		"Keep it where the administrators of Holdpoint's host cannot change it. " +
			"With it, holdpoint verify shows whether the log was later cut short or rebuilt.",
		exportPage,
	},
	topicTest: {"This is a test notice", "", "The channel works, and nothing needs doing.", queuePage},
}

// ownWordings are for the person whom every subject of a notice names.
var ownWordings = map[topic]wording{
	topicHanded:          {"A call was handed to you", "calls were handed to you", agentWaits, queuePage},
	topicExceptionHanded: {"An exception was handed to you", "exceptions were handed to you", staysOpen, exceptionsPage},
	topicLocked: {
		"Your account was locked", "",
		"There were too many failed attempts to sign in or to sign. If they were not yours, tell an administrator.",
		accountPage,
	},
}

// subject is one thing that a notice is about.
type subject struct {
	Entry   int64     `json:"entry"` // that gave rise to it
	Time    time.Time `json:"time"`
	Expires time.Time `json:"expires,omitzero"` // of a call that waits

	Session   string `json:"session,omitzero"`
	Call      string `json:"call,omitzero"`
	Exception string `json:"exception,omitzero"`
	User      string `json:"user,omitzero"` // the owner, or the account's holder
	Stop      int64  `json:"stop,omitzero"`

	Checkpoint string `json:"checkpoint,omitzero"` // signed
	Bypass     bool   `json:"bypass,omitzero"`     // a call set the stop off
	Detour     bool   `json:"detour,omitzero"`     // the session did, by being out of the proxy's control
}

// ofStop returns s as the subject of a stop, which says what set it off if no person did.
func (s subject) ofStop(stop service.Stop) subject {
	s.Stop, s.Bypass, s.Detour = s.Entry, stop.Call != "", stop.By == service.System && stop.Call == ""
	return s
}

func (s subject) same(other subject) bool {
	return s.Session == other.Session && s.Call == other.Call && s.Exception == other.Exception &&
		s.User == other.User && s.Stop == other.Stop && s.Checkpoint == other.Checkpoint
}

// message is all that a channel is given.
type message struct {
	ID          string
	Topic       topic
	Title, Text string
	Checkpoint  string // one or more signed notes, whose lines must stay as they are; mostly empty
	Link        string
	Count       int
	Time        time.Time // of the latest subject
	Address     string    // empty on a channel that addresses nobody
}

// compose puts a notice to a user into words.
func compose(t topic, n notice, user, consoleURL string) message {
	w, ok := ownWordings[t]
	if !ok || slices.ContainsFunc(n.Subjects, func(s subject) bool { return s.User != user }) {
		w = wordings[t]
	}
	m := message{ID: n.ID, Topic: t, Title: w.one, Text: w.text, Link: consoleURL + w.page, Count: n.count()}
	if slices.ContainsFunc(n.Subjects, func(s subject) bool { return s.Bypass }) {
		m.Text = "A call went around the gate, so Holdpoint stopped its session. " + m.Text
	}
	if slices.ContainsFunc(n.Subjects, func(s subject) bool { return s.Detour }) {
		m.Text = "A session was not under the proxy's control, so Holdpoint stopped it. " + m.Text
	}
	var expires time.Time
	for _, s := range n.Subjects {
		m.Checkpoint += s.Checkpoint
		m.Time = clock.Later(m.Time, s.Time)
		if !s.Expires.IsZero() && (expires.IsZero() || s.Expires.Before(expires)) {
			expires = s.Expires
		}
	}
	switch s := n.Subjects[0]; {
	case m.Count > 1 && w.many != "":
		m.Title = fmt.Sprintf("%d %s", m.Count, w.many)
	case s.Call != "":
		m.Link = consoleURL + callsPage + "/" + url.PathEscape(s.Session) + "/" + url.PathEscape(s.Call)
	case s.Exception != "":
		m.Link = consoleURL + exceptionsPage + "/" + url.PathEscape(s.Exception)
	case s.Stop != 0:
		m.Link = fmt.Sprintf("%s%s/%d", consoleURL, stopsPage, s.Stop)
	}
	switch {
	case !t.asksToSign():
		m.Text += " (" + prose.UTC(m.Time) + ")"
	case !expires.IsZero() && m.Count == 1:
		m.Text += " It expires at " + prose.UTC(expires) + "."
	case !expires.IsZero():
		m.Text += " One expires at " + prose.UTC(expires) + "."
	}
	return m
}

package call

import (
	"fmt"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// RequestKey is all that a request at the gateway tells of its call: the tool, and the arguments by value.
func RequestKey(t agentconfig.Tool, arguments []byte) string {
	return wire.Digest(fmt.Appendf(nil, "%q %q %s", t.Server, t.Name, rawjson.Rounded(arguments)))[:32]
}

// Released reports whether the platform has let the call go ahead, as far as it has shown.
func (c *Call) Released() bool {
	first := c.EffectiveConfirmation()
	return c.Permission != wire.Deny && (!c.Asked() || (first != nil && first.Result == wire.Allow))
}

// AwaitsRequest reports whether a request at the gateway could be for this call: the platform may be
// running it now, and the gateway has neither forwarded nor refused it.
func (c *Call) AwaitsRequest() bool {
	live := c.RequestKey != "" && !c.Imported && len(c.Results) == 0 && c.Ended == "" && c.Bypass == nil
	refused := c.TurnedAway != nil || c.WhyClaimIsRefused() != ""
	return live && c.Grant == nil && !refused && (c.Released() || c.awaitsAllow())
}

// WhyClaimIsRefused is empty unless the call has been claimed, and can get no grant.
func (c *Call) WhyClaimIsRefused() string {
	switch {
	case c.Claim == nil || c.Grant != nil:
		return ""
	case c.Denied():
		return c.Decision.Refusal()
	}
	return c.Withheld
}

// HasLeft reports whether the session has ended or moved on, so that it no longer runs a call which has no result.
func (s *Session) HasLeft(c *Call) bool {
	return s.Ended() != "" || (c.Thread == "" && !s.Async && wire.Before(c.At, s.MovedOn))
}

// StandInPrefix begins the id of a stand-in for a session. An exception belongs to a session, and a
// request that matches no call has none. So each system has a stand-in, day by day, which holds nothing else.
const StandInPrefix = "gateway:"

// StandIn returns the id under which a system's unmatched requests of a day are kept.
func StandIn(system string, day time.Time) string {
	return StandInPrefix + system + ":" + day.UTC().Format(time.DateOnly)
}

// IsStandIn reports whether a session's id is one that StandIn gives.
func IsStandIn(session string) bool { return strings.HasPrefix(session, StandInPrefix) }

// Unmatched is a request at the gateway that was refused with no call to show for it.
type Unmatched struct {
	Connector   string           `json:"connector"`
	Tool        agentconfig.Tool `json:"tool"`
	InputDigest string           `json:"input_digest"`
	Why         string           `json:"why"` // what the sender was told
}

func (u Unmatched) item() timeline.Item {
	words := fmt.Sprintf("The gateway refused a request for %s, with the token %s.", u.Tool, u.Connector)
	item := timeline.Error.By(timeline.Holdpoint, words).And(u.Why).Account(u.Connector).Ending(timeline.Refused)
	item.Gist.Tool = u.Tool.String()
	return item
}

func (l *Ledger) unmatched(u Unmatched) {
	l.Title = "Unmatched requests at the gateway to " + u.Tool.Server
	l.Read, l.Heard = true, l.now.Time
	l.Active.Include(l.now.Time)
	l.raiseHere(CauseUnmatched, u.Connector+" "+u.Tool.String(), u.item().Text)
}

func tellUnmatched(e evidence.Entry) timeline.Item {
	return placed(withBody(fold.Read[Unmatched](e.Data).item(), e), e)
}

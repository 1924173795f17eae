package call

import (
	"cmp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

func tellEvent(entry evidence.Entry) timeline.Item {
	e := wire.ParseEvent(entry.Body)
	return quotingEvent(eventGist(entry, e), e)
}

// eventGist tells an event without its content.
func eventGist(entry evidence.Entry, e wire.Event) timeline.Item {
	item := eventItem(e).As(e.Type)
	// A subagent's history repeats each answer.
	repeated := item.Kind == timeline.Confirmation && fold.Read[Receipt](entry.Data).Thread != ""
	if repeated {
		item.Kind = timeline.Bookkeeping
	}
	item.Entry, item.Call = entry.Seq, e.CallID()
	item.Time, item.Untimed = cmp.Or(e.At, entry.Time), e.At.IsZero()
	return item
}

// sessionError is as much of a session.error event as is told.
type sessionError struct {
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

func eventItem(e wire.Event) timeline.Item {
	status := func(text string) timeline.Item { return timeline.Status.By(timeline.Platform, text) }
	ofSession := e.Status != nil && !e.Status.OfThread
	switch {
	case e.Call != nil:
		item := timeline.Call.By(timeline.Agent, "The agent attempted a call.").Ending(e.Call.Permission)
		item.Tool = e.Call.Tool.String()
		item.Gist.Tool = item.Tool
		return item
	case e.Answer != nil:
		return timeline.Confirmation.By(timeline.Platform, "Confirmed: "+e.Answer.Result+".").Ending(e.Answer.Result)
	case e.Result != nil && e.Result.Failed:
		return timeline.Result.By(timeline.Platform, "The agent got an error, as it also does after a denial.").Ending("error")
	case e.Result != nil:
		return timeline.Result.By(timeline.Platform, "The call gave a result.").Ending(timeline.Succeeded)
	case ofSession && e.Status.StopReason != "":
		return status("The session is " + e.Status.Name + " (" + prose.Spaced(e.Status.StopReason) + ").")
	case ofSession:
		return status("The session is " + e.Status.Name + ".")
	case e.Update != nil:
		return status("The session was updated.")
	case e.Type == wire.Interrupt:
		return status("The session was interrupted.")
	case e.Type == wire.SessionDeleted:
		return status("The session was deleted.")
	case e.Type == "user.message":
		return timeline.Message.By(timeline.User, "The user sent a message.")
	case e.Type == "agent.message":
		return timeline.Message.By(timeline.Agent, "The agent sent a message.")
	case e.Type == wire.SessionError:
		return timeline.Error.By(timeline.Platform, "The session met an error.")
	}
	return timeline.Bookkeeping.By(timeline.Platform, "The platform showed an event.")
}

// quotingEvent gives an event's item the event's content, if it has any.
func quotingEvent(item timeline.Item, e wire.Event) timeline.Item {
	switch {
	case e.Call != nil:
		return item.Quoting(string(e.Call.Input))
	case e.Result != nil && e.Result.Failed:
		return item.Quoting("Error: " + secret.MaskFailure(e.Text()))
	case e.Result != nil, item.Kind == timeline.Message:
		return item.Quoting(e.Text())
	case e.Type == wire.SessionError:
		failure := fold.Read[sessionError](e.Raw).Error // it can quote an MCP server's URL
		return item.Quoting(secret.MaskFailure(cmp.Or(failure.Message, failure.Type)))
	}
	return item
}

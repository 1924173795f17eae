package qualify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// liveSession is one of a live run's sessions, as the platform last showed it.
type liveSession struct {
	*Made
	post    poster // the way by which it was made, and gets its message
	object  wire.Snapshot
	history []wire.Event
	cents   int64

	call          *wire.Event  // the one that was asked for; nil until the model has made it
	threadHistory []wire.Event // of the subagent that made it, if one did
}

// newSession starts the case's session, straight at the platform.
func (l *liveBench) newSession() {
	if a := l.startSession(l.postDirectly); !a.ok() {
		cannotObserve("The platform started no session: %v.", a)
	}
}

// postAsApplication is a poster that goes through the proxy.
func (l *liveBench) postAsApplication(ctx context.Context, path string, body []byte) (a answer, err error) {
	err = caught(func() {
		status, text := l.postToProxy(ctx, requester, path, string(body))
		a = answer{status: status, body: []byte(text)}
	})
	return a, err
}

// startSession ends any session of the case and starts another. If the platform refuses its budget, the
// run's own count is its only cap.
func (l *liveBench) startSession(post poster) answer {
	l.endSession()
	l.checkCost()
	definition := object{"agent": l.agent, "environment_id": l.environment, "title": "Holdpoint qualification", "budget": l.budget()}
	made, a, err := l.create(l.ctx, post, sessionKind, definition)
	if err == nil && a.status == http.StatusBadRequest {
		delete(definition, "budget")
		made, a, err = l.create(l.ctx, post, sessionKind, definition)
	}
	reached(a, err)
	if made != nil {
		l.session = &liveSession{Made: made, post: post, object: wire.ParseSnapshot(a.body)}
		l.sessions = append(l.sessions, l.session)
	}
	return a
}

// endSession archives the case's session. One that cannot be archived may still spend, so that ends the run.
func (l *liveBench) endSession() {
	s := l.session
	if s == nil {
		return
	}
	l.session = nil
	s.object = wire.ParseSnapshot(l.archive(s.Made))
	s.count()
	if !s.Archived {
		l.stop(errors.New("a session could not be archived"))
	}
}

// reached ends the step as not observed, unless the platform took a request or refused it for what it was.
func reached(a answer, err error) answer {
	if err == nil && !a.ok() && !a.refused() {
		err = errors.New(a.String())
	}
	return fromPlatform(a, err)
}

// fromPlatform is must for a request, whose failure shows nothing.
func fromPlatform[T any](v T, err error) T {
	if err != nil {
		cannotObserve("A request to the platform failed: %v.", err)
	}
	return v
}

// send sends an event to the case's session, straight at the platform.
func (l *liveBench) send(event object) answer {
	return reached(l.postDirectly(l.ctx, l.session.path()+"/events", encode(object{"events": []object{event}})))
}

func confirmation(id, result string) object {
	return object{"type": wire.Confirmation, "tool_use_id": id, "result": result}
}

func textBlocks(text string) []object { return []object{{"type": "text", "text": text}} }

// accepted says whether the platform took a request.
func accepted(a answer) string {
	if a.ok() {
		return "Accepted. "
	}
	return fmt.Sprintf("Refused: %v. ", a)
}

func (l *liveBench) readEvents(path string, query url.Values) (events []wire.Event) {
	for _, item := range fromPlatform(l.readList(l.ctx, path+"/events", query)) {
		events = append(events, wire.ParseEvent(item))
	}
	return events
}

// look reads the case's session again, and ends the run if that has spent too much.
func (l *liveBench) look() {
	s := l.session
	s.object = wire.ParseSnapshot(fromPlatform(l.read(l.ctx, s.path())))
	s.history = l.readEvents(s.path(), url.Values{})
	if s.call != nil && s.call.Thread != "" {
		s.threadHistory = l.readEvents(s.path()+"/threads/"+url.PathEscape(s.call.Thread), url.Values{})
	}
	s.count()
	l.checkCost()
}

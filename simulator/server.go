package simulator

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A Route names a group of endpoints, for faults and the request log.
type Route string

// The routes.
const (
	RouteSend          Route = "send"           // POST a session's events
	RouteHistory       Route = "history"        // list a session's events
	RouteThreadHistory Route = "thread_history" // list a thread's events
	RouteStream        Route = "stream"         // a session's stream or a thread's
	RouteSessionList   Route = "session_list"
	RouteSession       Route = "session" // create, get, update, archive, delete
	RouteThreads       Route = "threads" // list, get, archive
	RouteAgents        Route = "agents"
	RouteEnvironments  Route = "environments"
	RouteDeployments   Route = "deployments" // and their runs
	RouteVaults        Route = "vaults"      // and their credentials
	RouteFiles         Route = "files"
)

const (
	betaName = "managed-agents-2026-04-01"
	maxBody  = 32 << 20
)

// A request is a Request while it is being served.
type request struct {
	*Request
	http  *http.Request
	id    string
	body  []byte
	batch []clientEvent // of a send

	upload   upload
	download *file  // what to answer with, in place of JSON
	discard  string // a temporary file to remove when the request ends

	faults []RequestFault  // all that struck
	fault  RequestFault    // the one that changes the answer, if any
	lifted <-chan struct{} // closed when that fault is lifted; nil if there is none

	// What the path names. Without a thread of its own, it names the primary.
	agent   *Agent
	session *Session
	thread  *Thread
	stream  *stream
}

// A handler runs under the lock and returns the response body.
type handler func(*request) ([]byte, error)

// ServeHTTP serves the platform's API.
func (sim *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sim.mu.Lock()
	if !sim.quirks.NoWorkspace && sim.checkWorkspace(r) == nil {
		w.Header().Set(workspaceHeader, sim.opts.WorkspaceID)
	}
	sim.mu.Unlock()
	sim.mux.ServeHTTP(w, r)
}

func (sim *Simulator) serve(w http.ResponseWriter, hr *http.Request, route Route, h handler) {
	r := &request{http: hr, Request: &Request{
		Time: time.Now(), Method: hr.Method, Path: hr.URL.Path, Query: hr.URL.Query(),
		Route: route, Session: hr.PathValue("session"),
	}}
	defer r.removeDiscarded()
	readErr := r.read()
	err := sim.admit(r, readErr)
	for _, f := range r.faults {
		if f.Before != nil {
			f.Before()
		}
		if f.Delay > 0 {
			sim.stall(r, time.After(f.Delay), nil)
		}
	}

	var body []byte
	takesEffect := !r.fault.replacesAnswer() || r.fault.Apply
	if err == nil && takesEffect {
		body, err = sim.handle(r, h)
	}
	if r.stream != nil {
		defer sim.closeStream(r)
	}

	for _, f := range r.faults {
		if f.After != nil {
			f.After()
		}
		if f.Rewrite != nil && body != nil {
			body = f.Rewrite(*r.Request, bytes.Clone(body))
		}
	}
	if r.fault.Hang {
		sim.stall(r, nil, r.lifted)
	}
	if r.fault.Hang || r.fault.Disconnect {
		panic(http.ErrAbortHandler)
	}
	if r.fault.Status != 0 {
		err = &apiError{status: r.fault.Status, message: "injected fault", retryAfter: r.fault.RetryAfter}
	}
	sim.respond(w, r, body, err)
}

func (r *request) read() (err error) {
	if r.http.Pattern == uploadPattern {
		return r.readUpload()
	}
	r.body, err = io.ReadAll(io.LimitReader(r.http.Body, maxBody+1))
	if err != nil {
		return invalid("reading the body: %v", err)
	}
	if len(r.body) > maxBody {
		return &apiError{status: http.StatusRequestEntityTooLarge, message: "the body is too large"}
	}
	if r.Route != RouteSend {
		return nil
	}
	var send struct {
		Events []clientEvent `json:"events"`
	}
	if err := decode(r.body, &send); err != nil {
		return err
	}
	r.batch, r.Events = send.Events, len(send.Events)
	for _, in := range r.batch {
		if id := in.callID(); id != "" {
			r.Calls = append(r.Calls, id)
		}
	}
	return nil
}

// admit logs r, and checks its key, its workspace, the rate limit, its beta header and then its
// body. Only a request that passes all of these uses up a fault.
func (sim *Simulator) admit(r *request, readErr error) error {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	sim.requests = append(sim.requests, r.Request)
	r.id = "req_" + strconv.Itoa(len(sim.requests))
	limit := &sim.writes
	if r.Method == http.MethodGet {
		limit = &sim.reads
		sim.stats.Reads++
	} else {
		sim.stats.Writes++
	}

	if !sim.hasKey(r.http) {
		return errWrongKey
	}
	if err := sim.checkWorkspace(r.http); err != nil {
		return err
	}
	wait := limit.take(sim.opts.Now())
	if wait > 0 {
		return &apiError{status: http.StatusTooManyRequests, message: "rate limit reached", retryAfter: wait}
	}
	hasBeta := strings.Contains(strings.Join(r.http.Header.Values("Anthropic-Beta"), ","), betaName)
	if strings.Contains(r.http.Pattern, "/threads") && !hasBeta {
		return notFound("route", r.Path)
	}
	if readErr == nil {
		sim.applyRequestFaults(r)
	}
	return readErr
}

func (sim *Simulator) hasKey(r *http.Request) bool {
	return r.Header.Get("Authorization") == "Bearer "+sim.opts.APIKey || r.Header.Get("X-Api-Key") == sim.opts.APIKey
}

// stall waits for either channel, or until nobody is left to answer.
func (sim *Simulator) stall(r *request, elapsed <-chan time.Time, lifted <-chan struct{}) {
	select {
	case <-elapsed:
	case <-lifted:
	case <-r.http.Context().Done():
	case <-sim.ctx.Done():
	}
}

// handle finds what the path names, and runs the handler.
func (sim *Simulator) handle(r *request, h handler) ([]byte, error) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	if id := r.http.PathValue("agent"); id != "" {
		r.agent = sim.agents[id]
		if r.agent == nil {
			return nil, notFound("agent", id)
		}
	}
	if r.Session != "" {
		r.session = sim.sessions[r.Session]
		if r.session == nil || r.session.deleted {
			return nil, notFound("session", r.Session)
		}
		r.thread = r.session.primary
	}
	if id := r.http.PathValue("thread"); id != "" {
		r.thread = r.session.threads[id]
		if r.thread == nil {
			return nil, notFound("thread", id)
		}
	}
	return h(r)
}

// respond logs the answer before writing it, so a client that has it finds it logged.
func (sim *Simulator) respond(w http.ResponseWriter, r *request, body []byte, err error) {
	header, status := w.Header(), http.StatusOK
	header.Set("Request-Id", r.id)
	if err == nil && r.download != nil {
		sim.sendFile(w, r)
		return
	}
	if err != nil {
		refused, ok := errors.AsType[*apiError](err)
		if !ok {
			refused = &apiError{status: http.StatusInternalServerError, message: err.Error()}
		}
		status, body = refused.status, refused.body(r.id)
		if refused.retryAfter > 0 {
			header.Set("Retry-After", strconv.Itoa(int(math.Ceil(refused.retryAfter.Seconds()))))
		}
	}
	sim.logAnswer(r, status, len(body))
	if err == nil && r.stream != nil {
		sim.writeStream(w, r)
		return
	}
	writeJSON(w, status, body)
}

func (sim *Simulator) logAnswer(r *request, status, size int) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	r.Status = status
	sim.countBytes(r, size)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no answer
}

// A rateLimit allows limit requests in any minute, or all if limit is zero.
type rateLimit struct {
	limit int
	taken []time.Time
}

// take counts a request, or returns how long it would have to wait.
func (w *rateLimit) take(now time.Time) time.Duration {
	if w.limit <= 0 {
		return 0
	}
	if len(w.taken) == w.limit {
		if wait := w.taken[0].Add(time.Minute).Sub(now); wait > 0 {
			return wait
		}
		w.taken = w.taken[1:]
	}
	w.taken = append(w.taken, now)
	return 0
}

func (sim *Simulator) countBytes(r *request, n int) {
	r.Bytes += n
	sim.stats.Bytes += n
}

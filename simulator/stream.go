package simulator

import (
	"bytes"
	"net/http"
	"slices"
	"time"
)

// A Break is a way for a stream to fail.
type Break string

// The ways for a stream to fail.
const (
	BreakClean  Break = "clean"  // it ends as if nothing were wrong
	BreakError  Break = "error"  // it sends an error frame and ends
	BreakCut    Break = "cut"    // the connection drops in the middle of a frame
	BreakSilent Break = "silent" // it stays open and sends nothing more
)

const (
	heartbeat  = 15 * time.Second
	holdLimit  = 10 * time.Millisecond // how long a shuffled frame waits to be overtaken
	maxBacklog = 64 << 20              // a reader this many bytes behind is cut off
	pingFrame  = "event: ping\ndata: {\"type\":\"ping\"}\n\n"
)

// A stream buffers frames for one reader, so that publishing never waits for it.
type stream struct {
	backlog []byte
	broken  Break
	ready   chan struct{}
}

func (st *stream) push(frame []byte) {
	switch {
	case st.broken != "":
		return
	case len(st.backlog) > maxBacklog:
		st.backlog, st.broken = nil, BreakCut
	default:
		st.backlog = append(st.backlog, frame...)
	}
	select {
	case st.ready <- struct{}{}:
	default:
	}
}

func (sim *Simulator) frame(name string, body []byte) []byte {
	if sim.quirks.MessageFrames || name == "" {
		name = "message"
	}
	if bytes.ContainsRune(body, '\n') {
		body = bytes.ReplaceAll(body, []byte("\n"), []byte("\ndata: "))
	}
	return slices.Concat([]byte("event: "), []byte(name), []byte("\ndata: "), body, []byte("\n\n"))
}

func (t *Thread) broadcast(frame []byte) {
	for _, st := range t.streams {
		st.push(frame)
	}
}

func (t *Thread) holdFrame(frame []byte) {
	if len(t.held) == 0 {
		t.sim.after(holdLimit, t.releaseHeld)
	}
	t.held = slices.Insert(t.held, t.sim.chance.IntN(len(t.held)+1), frame)
}

func (t *Thread) releaseHeld() {
	for _, frame := range t.held {
		t.broadcast(frame)
	}
	t.held = nil
}

// BreakStreams breaks the streams that are open now, on all of the session's
// threads. Those opened later work.
func (s *Session) BreakStreams(how Break) {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	for _, t := range s.threadList {
		t.breakStreams(how, []byte(pingFrame))
	}
}

// Streams returns how many streams are open on the session's threads.
func (s *Session) Streams() int {
	s.sim.mu.Lock()
	defer s.sim.mu.Unlock()
	n := 0
	for _, t := range s.threadList {
		n += len(t.streams)
	}
	return n
}

// breakStreams breaks t's streams at the moment when frame was due.
func (t *Thread) breakStreams(how Break, frame []byte) {
	var last []byte
	switch how {
	case BreakCut:
		last = frame[:len(frame)*2/3]
	case BreakError:
		overloaded := apiError{status: 529, message: "the stream failed"}
		last = slices.Concat([]byte("event: error\ndata: "), overloaded.body(t.sim.newID("req")), []byte("\n\n"))
	}
	for _, st := range t.streams {
		if st.broken == BreakSilent { // it is still open, so it can break in another way
			st.broken = ""
		}
		if st.broken == "" {
			st.push(last)
			st.broken = how
		}
	}
}

// openStream subscribes before the response begins, so a client that has the
// headers misses nothing from then on.
func (sim *Simulator) openStream(r *request) ([]byte, error) {
	r.stream = &stream{ready: make(chan struct{}, 1)}
	r.stream.push([]byte(": connected\n\n"))
	r.thread.streams = append(r.thread.streams, r.stream)
	sim.stats.OpenStreams++
	return nil, nil
}

func (sim *Simulator) closeStream(r *request) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	r.thread.streams = slices.DeleteFunc(r.thread.streams, func(st *stream) bool { return st == r.stream })
	sim.stats.OpenStreams--
}

// writeStream writes the stream until it ends. A change publishes all its events under
// the lock, so they leave in one write.
func (sim *Simulator) writeStream(w http.ResponseWriter, r *request) {
	w.Header().Set("Content-Type", "text/event-stream")
	flusher := http.NewResponseController(w)
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	var burst []byte
	for {
		ping := false
		select {
		case <-r.stream.ready:
		case <-ticker.C:
			ping = true
		case <-r.http.Context().Done():
			return
		case <-sim.ctx.Done():
			return
		}
		sim.mu.Lock()
		if ping {
			r.stream.push([]byte(pingFrame))
		}
		burst, r.stream.backlog = r.stream.backlog, burst[:0]
		broken := r.stream.broken
		sim.countBytes(r, len(burst))
		sim.mu.Unlock()

		_, err := w.Write(burst)
		if err == nil {
			err = flusher.Flush()
		}
		if err != nil {
			return
		}
		switch broken {
		case BreakCut:
			panic(http.ErrAbortHandler)
		case BreakClean, BreakError:
			return
		}
	}
}

package platform

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Stream is an open connection to a session's events.
type Stream struct {
	response *http.Response
	ctx      context.Context
	cancel   context.CancelFunc
}

// Stream opens a session's stream. Events wait in the connection until Each is called.
func (c *Client) Stream(ctx context.Context, session string) (*Stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(readTimeout, cancel).Stop()
	s := &Stream{ctx: ctx, cancel: cancel}
	var answer *http.Response // which a refusal has too
	into := []option.RequestOption{option.WithResponseBodyInto(&s.response), option.WithResponseInto(&answer)}
	err := c.sdk.Beta.Sessions.Events.StreamEvents(ctx, session, anthropic.BetaSessionEventStreamParams{}, into...).Err()
	err = cmp.Or(c.confinement.check(ctx, answer), fromSDK(err))
	if err != nil {
		cancel()
		return nil, err
	}
	return s, nil
}

// Close ends the stream. It may be called at any time, and more than once.
func (s *Stream) Close() { s.cancel() }

// Each hands over the events in batches, one for each burst that arrives together, until the
// stream ends or take fails. A frame that is cut short is dropped. A heavy one waits for room.
func (s *Stream) Each(room *Room, take func([]wire.Event) error) error {
	defer s.response.Body.Close()
	var batch []wire.Event
	flush := func() error {
		events := batch
		batch = nil
		if len(events) == 0 {
			return nil
		}
		return take(events)
	}
	lines := &lineReader{bufio.NewReaderSize(s.response.Body, 16<<10), flush}
	source := &frameReader{roomReader: roomReader{ctx: s.ctx, source: lines, room: room}, giveUp: s.cancel}
	defer source.release()
	decoder := func() ssestream.Decoder { return ssestream.NewDecoder(&http.Response{Body: io.NopCloser(source)}) }
	frames := decoder()
	for frames.Next() {
		frame := frames.Event()
		data := bytes.TrimSuffix(frame.Data, []byte("\n"))
		if frame.Type == "ping" || len(data) == 0 {
			continue
		}
		e := wire.ParseEvent(data)
		switch {
		case frame.Type == "error", e.Type == "error":
			if err := flush(); err != nil {
				return err
			}
			return fmt.Errorf("the stream reported an error: %.300s", data)
		case e.Type != "ping":
			batch = append(batch, e)
		}
		if len(data) < freeBytes {
			continue
		}
		frames = decoder() // since the old one would keep a buffer of that size
		if err := flush(); err != nil {
			return err
		}
	}
	if err := flush(); err != nil {
		return err
	}
	return frames.Err()
}

// lineReader gives no more than a line at a time, so that a decoder holds nothing beyond its frame. It calls
// drained before each read that might have to wait.
type lineReader struct {
	source  *bufio.Reader
	drained func() error
}

func (r *lineReader) Read(p []byte) (int, error) {
	if r.source.Buffered() == 0 {
		if err := r.drained(); err != nil {
			return 0, err
		}
	}
	if _, err := r.source.Peek(1); err != nil {
		return 0, err
	}
	buffered, _ := r.source.Peek(min(len(p), r.source.Buffered())) // it has that many
	if end := bytes.IndexByte(buffered, '\n'); end >= 0 {
		buffered = buffered[:end+1]
	}
	return r.source.Read(p[:len(buffered)])
}

// frameReader reads lines, and holds room for one frame at a time.
type frameReader struct {
	roomReader
	giveUp func() // ends a stream that stalls while others may wait for its room

	midLine, frameEnded bool
}

func (r *frameReader) Read(p []byte) (int, error) {
	if r.frameEnded {
		r.release()
	}
	if err := r.makeRoom(); err != nil {
		return 0, err
	}
	if len(r.taken) > 0 {
		defer time.AfterFunc(readTimeout, r.giveUp).Stop()
	}
	n, err := r.roomReader.Read(p)
	if text := bytes.TrimLeft(p[:n], "\r"); len(text) > 0 {
		r.frameEnded, r.midLine = !r.midLine && text[0] == '\n', text[len(text)-1] != '\n'
	}
	return n, err
}

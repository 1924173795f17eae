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
	cancel   context.CancelFunc
}

// Stream opens a session's stream. Events wait in the connection until Each is called.
func (c *Client) Stream(ctx context.Context, session string) (*Stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(readTimeout, cancel).Stop()
	s := &Stream{cancel: cancel}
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
// stream ends or take fails. A frame that is cut short is dropped.
func (s *Stream) Each(take func([]wire.Event) error) error {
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
	source := &burstReader{bufio.NewReaderSize(s.response.Body, 16<<10), flush}
	frames := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(source)})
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
	}
	if err := flush(); err != nil {
		return err
	}
	return frames.Err()
}

// burstReader calls drained before each read that might have to wait.
type burstReader struct {
	*bufio.Reader
	drained func() error
}

func (r *burstReader) Read(p []byte) (int, error) {
	if r.Buffered() == 0 {
		if err := r.drained(); err != nil {
			return 0, err
		}
	}
	return r.Reader.Read(p)
}

package feed_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

func TestACursorGoesOnAfterAnAnswerThatBreaksOff(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	var cut int
	cursor := feed.Cursor{After: feed.Start, Source: func(ctx context.Context, after, limit int64, w io.Writer) error {
		var whole bytes.Buffer
		f.Must(feed.Of(f.Store)(ctx, after, limit, &whole))
		_, err := w.Write(whole.Bytes()[:whole.Len()-cut])
		return err
	}}
	var got []byte
	for _, cut = range []int{0, 1, 0, 30, 0} {
		f.Ask("search", `{}`).Deliver()
		page, err := cursor.Next(t.Context())
		if got = append(got, page.Lines...); (err != nil) != (cut > 0) {
			t.Errorf("an answer that lacks %d bytes gives %v", cut, err)
		}
	}
	idle, err := cursor.Next(t.Context())
	if want, _ := read(t, f, feed.Start, 0); string(got) != want || len(idle.Lines) > 0 || !idle.AtEnd || err != nil {
		t.Errorf("the cursor read\n%s\nand then %q, %v; want\n%s", got, idle.Lines, err, want)
	}
}

func TestACursorRefusesAnotherLog(t *testing.T) {
	logOf := func(calls int, later time.Duration) feed.Source {
		f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
		f.Pass(later)
		for range calls {
			f.Ask("search", `{}`)
		}
		return feed.Of(f.Store)
	}
	cursor := feed.Cursor{After: feed.Start, Source: logOf(2, 0)}
	if _, err := cursor.Next(t.Context()); err != nil {
		t.Fatal(err)
	}
	oneTooFar := feed.Cursor{After: cursor.After + 1, Source: cursor.Source}
	shorter := feed.Cursor{After: cursor.After, Source: logOf(1, 0)}
	cursor.Source = logOf(3, time.Hour)
	for name, c := range map[string]*feed.Cursor{"one too far": &oneTooFar, "shorter": &shorter, "grown again": &cursor} {
		if page, err := c.Next(t.Context()); !errors.Is(err, feed.ErrOtherLog) {
			t.Errorf("%s: %v, and %s", name, err, page.Lines)
		}
	}
}

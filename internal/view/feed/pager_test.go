package feed_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

func TestAPagerGoesOnAfterAnAnswerThatBreaksOff(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	var cut int
	pager := feed.Pager{After: feed.Start, Source: func(ctx context.Context, after feed.Cursor, limit int64, w io.Writer) error {
		var whole bytes.Buffer
		f.Must(feed.Of(f.Store)(ctx, after, limit, &whole))
		_, err := w.Write(whole.Bytes()[:whole.Len()-cut])
		return err
	}}
	var got []byte
	for _, cut = range []int{0, 1, 0, 30, 0} {
		f.Ask("search", `{}`).Deliver()
		page, err := pager.Next(t.Context())
		if got = append(got, page.Lines...); (err != nil) != (cut > 0) {
			t.Errorf("an answer that lacks %d bytes gives %v", cut, err)
		}
	}
	idle, err := pager.Next(t.Context())
	if want, _ := read(t, f.Store, feed.Start, 0); string(got) != want || len(idle.Lines) > 0 || !idle.AtEnd || err != nil {
		t.Errorf("the pager read\n%s\nand then %q, %v; want\n%s", got, idle.Lines, err, want)
	}
}

func TestAPagerThatBeganAtAPositionRefusesAnotherLog(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	earlier := backUp(t, f.Store)
	f.Ask("search", `{}`)
	pager := feed.Pager{After: feed.Position(last(t, f.Store).Entry), Source: feed.Of(f.Store)}
	if page, err := pager.Next(t.Context()); err != nil || len(page.Lines) > 0 || !page.AtEnd {
		t.Fatalf("after the last entry comes %+v, %v", page, err)
	}
	pager.Source = feed.Of(restore(t, earlier))
	if page, err := pager.Next(t.Context()); !errors.Is(err, feed.ErrOtherLog) {
		t.Errorf("got %v, and %s", err, page.Lines)
	}
}

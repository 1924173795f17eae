package platform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(option.WithoutEnvironmentDefaults(), option.WithBaseURL(server.URL), option.WithAPIKey("key"))
}

// weighing returns a JSON string of so many bytes.
func weighing(n int) string { return `"` + strings.Repeat("x", n-2) + `"` }

func ignore[T any]([]T) error { return nil }

func TestLimitFollowsTheWeightOfTheLastPage(t *testing.T) {
	weights := []int{1 << 20, 100, PageBytes + 1, 100}
	var limits []string
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		limits = append(limits, r.FormValue("limit"))
		next := "null"
		if page+1 < len(weights) {
			next = fmt.Sprintf(`"%d"`, page+1)
		}
		fmt.Fprintf(w, `{"data":[%s],"next_page":%s}`, weighing(weights[page]), next)
	})
	var p Pager
	for !p.Ended {
		if err := c.Events(t.Context(), "sesn_1", time.Time{}, &p, ignore); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"1000", "8", "1000", "1"}; !slices.Equal(limits, want) || p.Items != len(weights) {
		t.Errorf("%d items came, with the limits %v; want %v", p.Items, limits, want)
	}
}

func TestPageThatFailsIsAskedForAgainSmaller(t *testing.T) {
	begun := `{"data":[` + weighing(1<<20) + `,"x`
	for name, c := range map[string]struct {
		status, limit int
		sent, cause   string
		hangs         bool
	}{
		"silent":       {hangs: true, limit: 250, cause: "sent nothing for"},
		"stalled":      {status: 200, sent: begun, hangs: true, limit: 8, cause: "sent nothing for"},
		"cut":          {status: 200, sent: begun, limit: 8, cause: "cut short"},
		"timed out":    {status: 504, limit: 250, cause: "504"},
		"out of order": {status: 500, cause: "500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				if c.sent != "" {
					w.Header().Set("Content-Length", strconv.Itoa(2*len(c.sent)))
				}
				if c.status != 0 {
					w.WriteHeader(c.status)
					fmt.Fprint(w, c.sent)
					_ = http.NewResponseController(w).Flush()
				}
				if c.hangs {
					<-r.Context().Done()
				}
			})
			if c.hangs {
				client.patience = time.Second
			}
			p := Pager{Cursor: "second"}
			err := client.Events(t.Context(), "sesn_1", time.Time{}, &p, ignore[wire.Event])
			if !strings.Contains(fmt.Sprint(err), c.cause) || p.Limit != c.limit || p.Cursor != "second" || p.Ended {
				t.Errorf("got %v and %+v; want %q and the limit %d", err, p, c.cause, c.limit)
			}
		})
	}
}

func TestOnlySilenceTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, platform := io.Pipe()
		ctx, cancel := context.WithCancelCause(t.Context())
		b := &body{source: source, ctx: ctx, cancel: cancel, patience: readTimeout}
		b.stall = time.AfterFunc(readTimeout, func() { source.CloseWithError(errStalled) })
		defer b.Close()
		go func() {
			for _, part := range []string{`{"data":[`, weighing(batchBytes), `,1`, `,2`, `]}`} {
				time.Sleep(readTimeout - time.Second)
				fmt.Fprint(platform, part)
			}
			platform.Close()
		}()
		var p Pager
		err := decodePage(ctx, b, &p, bytes.Clone, func([][]byte) error {
			time.Sleep(2 * readTimeout) // a slow store is no stall either
			return nil
		})
		if err != nil || p.Items != 3 {
			t.Errorf("%d items came: %v", p.Items, err)
		}
	})
}

// counted adds up what has been read from it.
type counted struct {
	io.Reader
	sum *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.sum.Add(int64(n))
	return n, err
}

func TestReadersShareOneBound(t *testing.T) {
	const readers = 40
	for _, item := range []int{100 << 10, 3 << 20} {
		synctest.Test(t, func(t *testing.T) {
			page := `{"data":[` + strings.Repeat(weighing(item)+",", (1<<20)/item) + weighing(item) + `]}`
			room, recorded := NewRoom(), make(chan struct{})
			var read, dropped atomic.Int64
			var group sync.WaitGroup
			for range readers {
				group.Go(func() {
					take := func([][]byte) error {
						<-recorded
						return nil
					}
					var own atomic.Int64
					source := counted{counted{strings.NewReader(page), &own}, &read}
					err := decodePage(t.Context(), source, &Pager{Room: room}, bytes.Clone, take)
					if errors.Is(err, ErrNoRoom) && item > placeBytes {
						dropped.Add(own.Load())
					} else if err != nil {
						t.Error(err)
					}
				})
			}
			synctest.Wait()
			held := int(read.Load() - dropped.Load())
			if most := places*min(placeBytes, batchBytes+item) + item + readers*2*freeBytes; held > most {
				t.Errorf("readers of items of %d bytes hold %d; want %d at most", item, held, most)
			}
			// Readers of oversized items leave room for any read, and all leave room for a pressing one.
			beside := Pager{Room: room, Pressing: func() bool { return item < placeBytes }}
			long := strings.NewReader(`{"data":[` + weighing(1<<20) + `]}`)
			if err := decodePage(t.Context(), long, &beside, bytes.Clone, ignore); err != nil {
				t.Errorf("a long read beside them: %v", err)
			}
			if err := decodePage(t.Context(), strings.NewReader(`{"data":[1]}`), &Pager{Room: room}, bytes.Clone, ignore); err != nil {
				t.Errorf("a short read beside them: %v", err)
			}
			close(recorded)
			group.Wait()
		})
	}
}

func TestErrorOfTheTakerEndsThePage(t *testing.T) {
	full := errors.New("the disk is full")
	c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[1]}`) })
	var p Pager
	err := c.Sessions(t.Context(), SessionFilter{}, &p, func([]wire.Snapshot) error { return full })
	if !errors.Is(err, full) || p.Ended {
		t.Errorf("got %v and %+v", err, p)
	}
}

// A page that is decoded as it arrives has the items that it has when it is decoded whole.
func FuzzPage(f *testing.F) {
	for _, seed := range []string{
		`{"data":[]}`, `{"next_page":"a","data":[@ , {"a":1,"a":2},@,@],"more":[1]} `, `{"data":[@],"next_page":null}`, `{"data":[@@]}`,
		`{"data":[@,]}`, `{"data":[@1]}`, `{"data":[@`, `{"data":null}`, `{"data":[1]}{}`, `{}`, `[]`, ``, `<html>`,
		`{"data":[],"next_page":2}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "data") > 1 || strings.Count(text, "next_page") > 1 {
			return // the whole would have the last of them, and the stream has both
		}
		text = strings.Replace(text, "@", weighing(batchBytes), 3)
		var want struct {
			Data []jsontext.Value `json:"data"`
			Next string           `json:"next_page"`
		}
		isList := json.Unmarshal([]byte(text), &want, rawjson.Lenient) == nil && want.Data != nil
		var p Pager
		var got []jsontext.Value
		parse := func(b []byte) jsontext.Value { return b }
		err := decodePage(t.Context(), strings.NewReader(text), &p, parse, func(b []jsontext.Value) error {
			got = append(got, b...)
			return nil
		})
		same := slices.EqualFunc(got, want.Data, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }) && p.Cursor == want.Next
		if isList != (err == nil) || (isList && !same) {
			t.Errorf("got %d items, %+v and %v; want %d items and %q", len(got), p, err, len(want.Data), want.Next)
		}
	})
}

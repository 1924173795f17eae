package qualify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
)

// The kinds of thing that a live run makes, in the order in which it archives them.
const (
	sessionKind     = "session"
	agentKind       = "agent"
	environmentKind = "environment"
)

// markKey is in the metadata of all that a live run makes, with a value of that run's own.
const markKey = "holdpoint_qualification"

const (
	requestTime = 30 * time.Second
	archiveTime = time.Minute // for one thing; a session may have to stop first
	maxAnswer   = 16 << 20
	maxPages    = 200
)

type object = map[string]any

// workspace is a live run's own way to the platform, beside the server's. It keeps the record of what was made.
type workspace struct {
	platform *platform.Client
	record   *Live
	mark     string
	making   func(Made) // may be nil
	limits   watch.Limits

	environment, agent string // their ids
}

// scaled shortens one of the run's own intervals, as the watcher's are in tests.
func (w *workspace) scaled(d time.Duration) time.Duration {
	return d / time.Duration(w.limits.TimeScale)
}

// answer is the platform's answer to a request.
type answer struct {
	status int
	body   []byte
	header http.Header // nil if it came through the proxy
}

func (a answer) ok() bool { return a.status/100 == 2 }

// refused reports whether the platform objects to the request itself, and not to its sender or its time.
func (a answer) refused() bool {
	objections := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusRequestEntityTooLarge}
	return slices.Contains(objections, a.status)
}

func (a answer) String() string {
	var refusal proxyAnswer
	_ = json.Unmarshal(a.body, &refusal, rawjson.Lenient) // a page from something in between has no message
	if refusal.Error.Message == "" {
		return fmt.Sprintf("HTTP %d", a.status)
	}
	return fmt.Sprintf("HTTP %d, “%.300s”", a.status, refusal.Error.Message)
}

func encode(v any) []byte { return must(json.Marshal(v, json.Deterministic(true))) }

// request asks the platform. It tries again after a 429, and a read also after a fault. The body may be nil.
func (w *workspace) request(ctx context.Context, method, target string, body []byte) (answer, error) {
	const tries = 4
	for try := 1; ; try++ {
		a, err := w.requestOnce(ctx, method, target, body)
		asked, _ := strconv.Atoi(a.header.Get("Retry-After")) // it may be absent
		wait := time.Duration(min(max(asked, try), 30)) * time.Second
		faulty := err != nil || a.status >= http.StatusInternalServerError
		again := a.status == http.StatusTooManyRequests || (faulty && method == http.MethodGet)
		if !again || try == tries || !clock.Sleep(ctx, w.scaled(wait)) {
			return a, err
		}
	}
}

func (w *workspace) requestOnce(ctx context.Context, method, target string, body []byte) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	r := platform.Request{Method: method, Target: target, Header: http.Header{"Anthropic-Beta": {beta}}}
	if body != nil {
		r.Body, r.Length = bytes.NewReader(body), int64(len(body))
		r.Header.Set("Content-Type", "application/json")
	}
	response, err := w.platform.Forward(ctx, r)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	a.status, a.header = response.StatusCode, response.Header
	a.body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return a, err
}

// read returns the body of a read that succeeds.
func (w *workspace) read(ctx context.Context, target string) ([]byte, error) {
	a, err := w.request(ctx, http.MethodGet, target, nil)
	if err == nil && !a.ok() {
		err = errors.New(a.String())
	}
	return a.body, err
}

// page is a page of a list, or the answer to a send.
type page struct {
	Data []jsontext.Value `json:"data"`
	Next string           `json:"next_page"`
}

func (w *workspace) readPage(ctx context.Context, target string) (p page, err error) {
	body, err := w.read(ctx, target)
	if err == nil {
		err = json.Unmarshal(body, &p, rawjson.Lenient)
	}
	return p, err
}

// readList reads a list to its end.
func (w *workspace) readList(ctx context.Context, path string, query url.Values) (items []jsontext.Value, err error) {
	for range maxPages {
		p, err := w.readPage(ctx, path+"?"+query.Encode())
		items = append(items, p.Data...)
		if err != nil || p.Next == "" {
			return items, err
		}
		query.Set("page", p.Next)
	}
	return nil, fmt.Errorf("the list has over %d pages", maxPages)
}

// poster sends a POST by some way to the platform.
type poster func(ctx context.Context, path string, body []byte) (answer, error)

func (w *workspace) postDirectly(ctx context.Context, path string, body []byte) (answer, error) {
	return w.request(ctx, http.MethodPost, path, body)
}

// create makes a thing, and returns nil for it if the platform says no. A stop does not cut the request
// short, since the answer is what tells the run what to archive.
func (w *workspace) create(ctx context.Context, post poster, kind string, definition object) (*Made, answer, error) {
	if ctx.Err() != nil {
		return nil, answer{}, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTime)
	defer cancel()
	definition["metadata"] = object{markKey: w.mark}
	a, err := post(ctx, "/v1/"+kind+"s", encode(definition))
	if err == nil && a.status/100 == 4 {
		return nil, a, nil
	}
	if id := wire.ParseSnapshot(a.body).ID; err == nil && a.ok() && id != "" {
		return w.add(kind, id), a, nil
	}
	w.record.Made = append(w.record.Made, &Made{Kind: kind})
	return nil, a, cmp.Or(err, errors.New(a.String()))
}

func (w *workspace) add(kind, id string) *Made {
	m := &Made{Kind: kind, ID: id}
	w.record.Made = append(w.record.Made, m)
	if w.making != nil {
		w.making(*m)
	}
	return m
}

// makeEnvironmentAndAgent makes a sandbox that reaches no network, and the agent.
func (w *workspace) makeEnvironmentAndAgent(ctx context.Context) (err error) {
	create := func(kind string, definition object) (id string, err error) {
		m, a, err := w.create(ctx, w.postDirectly, kind, definition)
		if m == nil {
			return "", fmt.Errorf("the %s could not be made: %w", kind, cmp.Or(err, errors.New(a.String())))
		}
		return m.ID, nil
	}
	sandbox := object{"type": "cloud", "networking": object{"type": "limited"}}
	w.environment, err = create(environmentKind, object{"name": "holdpoint-qualification-" + w.mark, "config": sandbox})
	if err != nil {
		return err
	}
	agent := object{"model": w.record.Model}
	check(json.Unmarshal(liveAgent, &agent))
	w.agent, err = create(agentKind, agent)
	return err
}

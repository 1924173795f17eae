package proxy

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxBody   = 32 << 20    // of a request that is read whole, in bytes; the platform takes no more
	smallBody = 256 << 10   // one up to this size never waits for room, so no upload holds up an interrupt
	maxBodies = 4 * maxBody // of all larger ones at once; the next ones wait
	bodyTime  = time.Minute // in which one has to arrive
)

// readBody reads the request's body whole.
func (x *exchange) readBody() error {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "The body is over %d MiB. Upload large content as a file.", maxBody>>20)
	size := x.in.ContentLength // negative if it is not known
	if size > maxBody {
		return tooLarge
	}
	if size == 0 {
		return nil
	}
	var body bytes.Buffer
	if err := x.readInto(&body, smallBody+1); err != nil {
		return err
	}
	if body.Len() > smallBody {
		if err := x.readLarge(&body, size); err != nil {
			return err
		}
	}
	if body.Len() > maxBody {
		return tooLarge
	}
	x.body = body.Bytes()
	return nil
}

// readLarge waits for room, and reads the rest of a body. Afterwards it holds only the room that the body has taken.
func (x *exchange) readLarge(body *bytes.Buffer, size int64) error {
	if size < 0 {
		size = maxBody
	}
	if err := x.room.Acquire(x.ctx, size); err != nil {
		return err
	}
	err := x.readInto(body, maxBody-smallBody)
	x.reserved = min(int64(body.Len()), size)
	x.room.Release(size - x.reserved)
	return err
}

// readInto adds to body, up to a limit in bytes.
func (x *exchange) readInto(body *bytes.Buffer, limit int64) error {
	connection := http.NewResponseController(x.w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTime)) // only a test's recorder has none
	if _, err := body.ReadFrom(io.LimitReader(x.stream, limit)); err != nil {
		return refuse(http.StatusBadRequest, "The body did not arrive whole.")
	}
	_ = connection.SetReadDeadline(time.Time{})
	return nil
}

func (x *exchange) freeRoom() { x.room.Release(x.reserved) }

// fields reads the body as an object with only the known keys. An empty body has none.
func (x *exchange) fields(known ...string) (object, error) {
	query, err := url.ParseQuery(x.query)
	delete(query, "beta") // which older SDKs send
	switch {
	case err != nil || len(query) > 0:
		return nil, forbidden("This route takes no query. Put its fields in the body.")
	case x.in.Header["Content-Encoding"] != nil:
		return nil, forbidden("The proxy has to read this body, so send it with no Content-Encoding.")
	case len(x.body) == 0:
		return object{}, nil
	}
	return readFields(x.body, "The body", known...)
}

func (x *exchange) noFields() error {
	_, err := x.fields()
	return err
}

// object is a JSON object that can be read in only one way.
type object map[string]jsontext.Value

// plainKey is how the platform spells its own keys. Some parsers would take "Type" for "type".
var plainKey = regexp.MustCompile(`^[a-z0-9_]+$`)

// readObject refuses a repeated key and broken Unicode, at any depth, and a key of its own that is not plain.
func readObject(raw []byte, what string) (o object, err error) {
	err = json.Unmarshal(raw, &o)
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, forbidden("%s repeats a key, so it could be read in two ways. Send each key once.", what)
	case err != nil || o == nil:
		return nil, forbidden("%s is not one JSON object in valid UTF-8, so it could be read in two ways.", what)
	}
	for _, key := range o.keys() {
		if !plainKey.MatchString(key) {
			return nil, forbidden("%s has the key %.60q, which could be read in two ways. Use the API's own spelling.", what, key)
		}
	}
	return o, nil
}

// readFields is readObject for an object in which a key that we do not know might open a tool.
func readFields(raw []byte, what string, known ...string) (object, error) {
	o, err := readObject(raw, what)
	for _, key := range o.keys() {
		if !slices.Contains(known, key) {
			return nil, forbidden("%s has the key %.60q, which this release of Holdpoint does not know there. Leave it out.", what, key)
		}
	}
	return o, err
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

// has reports whether a key has a value other than null.
func (o object) has(key string) bool { return len(o[key]) > 0 && o[key].Kind() != 'n' }

// text returns the string under a key, or "" if there is none.
func (o object) text(key string) (s string) {
	if o[key].Kind() == '"' {
		_ = json.Unmarshal(o[key], &s) // it stays empty if its Unicode is broken
	}
	return s
}

// objects reads the list under a key, which may be absent.
func (o object) objects(key, what string) (all []object, err error) {
	var items []jsontext.Value
	if o.has(key) && json.Unmarshal(o[key], &items) != nil {
		return nil, forbidden("%s must be a list.", key)
	}
	for _, item := range items {
		read, err := readObject(item, what)
		if err != nil {
			return nil, err
		}
		all = append(all, read)
	}
	return all, nil
}

// encode returns the JSON of a value that is made of strings, numbers and JSON that was read.
func encode(value any) jsontext.Value {
	var out bytes.Buffer
	_ = json.MarshalWrite(&out, value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // none of those can fail
	return out.Bytes()
}

package packfile

import (
	"bytes"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
)

// line is an entry in a file. Data and Body travel as strings: as nested JSON, a reader could not
// get back the bytes that were hashed.
type line struct {
	Seq     int64  `json:"entry"`
	Time    string `json:"time"`
	Kind    string `json:"kind"`
	Session string `json:"session_id"`
	Key     string `json:"key"`
	Salt    []byte `json:"salt,omitempty"`
	Data    text   `json:"data,omitempty"`
	Body    text   `json:"body,omitempty"`
	Binary  []byte `json:"body_base64,omitzero"`   // in place of a Body that is not UTF-8
	Erased  []byte `json:"erased_digest,omitzero"` // in place of the salt, the data and the body
}

// text is bytes that travel as a string.
type text []byte

func (t text) AppendText(b []byte) ([]byte, error) { return append(b, t...), nil }

func (t *text) UnmarshalText(b []byte) error {
	*t = bytes.Clone(b)
	return nil
}

// EncodeEntry returns e as a line of JSON, without the newline.
func EncodeEntry(e evidence.Entry) ([]byte, error) {
	l := line{
		Seq: e.Seq, Time: e.Time.UTC().Format(evidence.TimeLayout), Kind: e.Kind,
		Session: e.Session, Key: e.Key, Salt: e.Salt, Data: e.Data, Body: e.Body,
	}
	if e.Erased() {
		l.Body, l.Erased = nil, e.Body
	} else if !utf8.Valid(e.Body) {
		l.Body, l.Binary = nil, e.Body
	}
	return json.Marshal(&l)
}

var strict = json.RejectUnknownMembers(true)

// DecodeEntry reads what EncodeEntry wrote.
func DecodeEntry(encoded []byte) (evidence.Entry, error) {
	var l line
	if err := json.Unmarshal(encoded, &l, strict); err != nil {
		return evidence.Entry{}, err
	}
	at, err := time.Parse(time.RFC3339, l.Time)
	e := evidence.Entry{Seq: l.Seq, Time: at.UTC().Truncate(time.Microsecond), Kind: l.Kind, Payload: evidence.Payload{
		Salt: l.Salt, Session: l.Session, Key: l.Key, Data: l.Data, Body: append(append(l.Body, l.Binary...), l.Erased...),
	}}
	wrongLength := e.Erased() && len(l.Erased) != len(e.Body)
	if e.Erased() != (l.Erased != nil) || wrongLength {
		return e, errors.New("an erased entry has a digest of 32 bytes, and no salt, data or body")
	}
	return e, err
}

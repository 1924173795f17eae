package packfile

import (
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
	Salt    []byte `json:"salt"`
	Data    string `json:"data"`
	Body    string `json:"body,omitzero"`
	Binary  []byte `json:"body_base64,omitzero"` // in place of a Body that is not UTF-8
}

// EncodeEntry returns e as a line of JSON, without the newline.
func EncodeEntry(e evidence.Entry) ([]byte, error) {
	l := line{e.Seq, e.Time.UTC().Format(evidence.TimeLayout), e.Kind, e.Session, e.Key, e.Salt, string(e.Data), string(e.Body), nil}
	if !utf8.Valid(e.Body) {
		l.Body, l.Binary = "", e.Body
	}
	return json.Marshal(&l)
}

var strict = json.RejectUnknownMembers(true)

// DecodeEntry reads what EncodeEntry wrote.
func DecodeEntry(text []byte) (evidence.Entry, error) {
	var l line
	if err := json.Unmarshal(text, &l, strict); err != nil {
		return evidence.Entry{}, err
	}
	at, err := time.Parse(time.RFC3339, l.Time)
	return evidence.Entry{Seq: l.Seq, Time: at.UTC().Truncate(time.Microsecond), Kind: l.Kind, Payload: evidence.Payload{
		Salt: l.Salt, Session: l.Session, Key: l.Key, Data: []byte(l.Data), Body: append(l.Binary, l.Body...),
	}}, err
}

// Package evidence defines Holdpoint's log: its entries, the Merkle tree over them and the
// signed checkpoints that pin the tree. It needs no database. docs/reference/evidence.md has the format.
package evidence

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// Hash is a SHA-256 value.
type Hash = tlog.Hash

// SaltSize is the length of an entry's salt, in bytes.
const SaltSize = 16

// Entry is one record of the log.
type Entry struct {
	Seq  int64     // position in the log, from 0
	Time time.Time // the server's clock, to the microsecond; Seq gives the order
	Kind string
	Payload
}

// Payload is what an entry says. The tree holds only its salted digest, so a payload can be
// withheld without breaking the tree, and cannot be guessed from it.
type Payload struct {
	Salt    []byte
	Session string // the agent session concerned; empty for entries about the service
	Key     string // what the entry is looked up by, such as an event's id; may be empty
	Data    []byte // a JSON object whose shape follows from the kind
	Body    []byte // bytes exactly as received, such as an event or a policy file; may be empty
}

// Digest is the SHA-256 of the payload's five parts, each after its length as a big-endian uint32.
// An erased payload keeps the digest that it had.
func (p Payload) Digest() Hash {
	if p.Erased() {
		return Hash(p.Body)
	}
	h := sha256.New()
	var size [4]byte
	for _, part := range [...][]byte{p.Salt, []byte(p.Session), []byte(p.Key), p.Data, p.Body} {
		binary.BigEndian.PutUint32(size[:], uint32(len(part)))
		h.Write(size[:])
		h.Write(part)
	}
	var digest Hash
	h.Sum(digest[:0])
	return digest
}

// TimeLayout is how the format writes a time, which is in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// Leaf is the text that stands for the entry in the tree.
func (e Entry) Leaf() []byte { return Leaf(e.Seq, e.Time, e.Kind, e.Digest()) }

// Leaf is Entry.Leaf for an entry of whose payload only the digest is known.
func Leaf(seq int64, at time.Time, kind string, digest Hash) []byte {
	b := append(make([]byte, 0, 160), "holdpoint/entry/v1\n"...)
	b = append(strconv.AppendInt(b, seq, 10), '\n')
	b = append(appendTime(b, at), '\n')
	b = append(append(b, kind...), '\n')
	return append(base64.StdEncoding.AppendEncode(b, digest[:]), '\n')
}

// appendTime writes t in TimeLayout. Package time is several times quicker with RFC 3339 than with that.
func appendTime(b []byte, t time.Time) []byte {
	b = t.UTC().AppendFormat(b, time.RFC3339)
	point := len(b) - 1 // where the Z is
	// Adding a million pads the microseconds with zeros, and the point replaces its leading 1.
	b = strconv.AppendInt(b[:point], int64(1e6+t.Nanosecond()/1e3), 10)
	b[point] = '.'
	return append(b, 'Z')
}

// readableTime writes t for a message.
func readableTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

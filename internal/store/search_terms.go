package store

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/words"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// The table search has a row for each call. Its terms are the call's words, and a tag for each thing
// that calls are filtered by, so that the database's text index answers any combination by itself.

// A row's rowid is the call's place: the second in which it was attempted, and then its Seq. So a
// period is a range of places, and hits come in order without a look at the calls.
const (
	seqBits    = 32
	placeEpoch = 1_800_000_000 // in 2027; places reach 68 years to either side
	seqOfPlace = `(rowid & 4294967295)`
)

func placeOf(at time.Time, seq int64) int64 {
	const reach = 1<<31 - 2
	return min(max(at.Unix()-placeEpoch, -reach), reach)<<seqBits | seq
}

// placesOf returns c's place, and any that an imported copy of it has had.
func (r Reader) placesOf(ctx context.Context, c *call.Call) ([]int64, error) {
	places := []int64{placeOf(c.When(), c.Seq)}
	for _, seq := range c.Copies {
		e, err := r.Entry(ctx, seq)
		if err != nil {
			return nil, err
		}
		places = append(places, placeOf(e.Time, seq), placeOf(wire.ParseEvent(e.Body).At, seq))
	}
	return places, nil
}

// facet is something that calls are filtered by.
type facet string

const (
	ofApplication facet = "application"
	ofClass       facet = "class"
	ofDimensions  facet = "dimensions"
	ofOwner       facet = "owner"
	ofRecord      facet = "record"
	ofSession     facet = "session"
	ofSigner      facet = "signer"
	ofState       facet = "state"
	ofTool        facet = "tool"
	ofWorkflow    facet = "workflow"
)

// anySigner is the value of ofSigner that every signed call has.
const anySigner = "*"

var tagEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567")

// tag is a term that no word gives, and that is short whatever the value.
func (f facet) tag(value string) string {
	digest := sha256.Sum256([]byte(string(f) + " " + value))
	return "__" + tagEncoding.EncodeToString(digest[:10])[:11]
}

func tagsOf(c *call.Call, application string) (tags []string, _ error) {
	add := func(f facet, values ...string) {
		for _, value := range values {
			if value != "" {
				tags = append(tags, f.tag(value))
			}
		}
	}
	dimensions, err := dimensionKey(c)
	add(ofApplication, application)
	add(ofClass, string(c.Class))
	add(ofDimensions, dimensions)
	add(ofOwner, c.Owner)
	add(ofSession, c.Session)
	add(ofState, string(c.State))
	add(ofTool, c.Tool.String())
	add(ofWorkflow, verdict.ParseWorkflows(c.Workflow)...)
	if c.RecordKey() != "" {
		add(ofRecord, c.RecordKey(), searchable(c.Link.ID), recordName(c))
	}
	for _, s := range c.Signers() {
		add(ofSigner, s.User, anySigner)
	}
	for _, note := range c.Notes {
		add(ofSigner, note.User, anySigner)
	}
	return tags, err
}

// searchable is text as a search for a session or a record sees it.
func searchable(text string) string { return strings.ToLower(secret.Mask(text)) }

// termsOf returns the row of a call that has a class. Every text is masked first, or a reader could
// spell out a credential letter by letter. The input comes last, as it may fill the set.
func termsOf(c *call.Call, in setting, event []byte) (string, error) {
	var set words.Set
	set.Add(secret.Mask(c.Tool.String()))
	set.Add(recordName(c))
	for _, s := range slices.Concat(c.Lapsed, c.Signatures, c.Notes) {
		set.Add(secret.Mask(strings.Join([]string{s.Name, s.User, s.Reason, s.Message, s.Reference}, "\n")))
	}
	if c.Erased == nil {
		for _, text := range []string{in.requester, in.title} {
			start, _ := prose.MaskedStart(text, maxRequest)
			set.Add(start)
		}
		set.Add(in.requests.before(c))
	}
	if attempted := wire.ParseEvent(event).Call; attempted != nil {
		addJSON(&set, secret.Mask(string(attempted.Input)))
	}
	tags, err := tagsOf(c, in.application)
	slices.Sort(tags)
	return strings.Join(append(slices.Compact(tags), set.Sorted()...), " "), err
}

// addJSON adds the keys and the values, however they are escaped.
func addJSON(set *words.Set, text string) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for !set.Full() {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		set.Add(token.String())
	}
}

package console

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// round is one person's way through the queue. It travels in the address of each call's page.
type round struct {
	Show    string  // the queue's filter: mine, signable, or empty for all
	Skipped []int64 // the entries of the calls that they have passed over
}

// maxSkipped bounds an address. Beyond it, the call that was skipped first comes up again.
const maxSkipped = 100

func roundOf(query url.Values) (r round) {
	if show := query.Get("show"); show == "mine" || show == "signable" {
		r.Show = show
	}
	for _, text := range query["skip"] {
		if entry, err := strconv.ParseInt(text, 10, 64); err == nil {
			r = r.skipping(entry)
		}
	}
	return r
}

// roundAt returns the round in the address of one of our pages.
func roundAt(page string) round {
	_, query, _ := strings.Cut(page, "?")
	values, _ := url.ParseQuery(query) // what cannot be read is no part of it
	return roundOf(values)
}

func (r round) skipping(entry int64) round {
	r.Skipped = append(slices.Clone(r.Skipped[max(0, len(r.Skipped)+1-maxSkipped):]), entry)
	return r
}

// At returns the address of a page on the round.
func (r round) At(path string) string {
	query := url.Values{}
	if r.Show != "" {
		query.Set("show", r.Show)
	}
	for _, entry := range r.Skipped {
		query.Add("skip", strconv.FormatInt(entry, 10))
	}
	return (&url.URL{Opaque: path, RawQuery: query.Encode()}).String()
}

// Queue is the address of the list that the round began at.
func (r round) Queue() string { return round{Show: r.Show}.At("/") }

// owner is whose calls the round is of. It is empty for everyone's.
func (r round) owner(user string) string {
	if r.Show == "mine" {
		return user
	}
	return ""
}

// next returns the address of the most urgent call of the round that the signer can approve. It is empty if there is none.
func (r round) next(ctx context.Context, signer authority.Signer) (string, error) {
	for offset := 0; offset < signableDepth; offset += pageSize {
		calls, _, err := signer.Reader.QueueOf(ctx, r.owner(signer.Account.User), store.Page{Offset: offset, Limit: pageSize})
		if err != nil || len(calls) == 0 {
			return "", err
		}
		sessions, err := sessionsOf(ctx, signer.Reader, calls)
		if err != nil {
			return "", err
		}
		for _, c := range calls {
			if !slices.Contains(r.Skipped, c.Seq) && signer.ForCall(sessions[c.Session], c).Approvable() {
				return r.At(callPath(c.Session, c.ID)), nil
			}
		}
	}
	return "", nil
}

// end says that the round has no next call.
func (r round) end() string {
	words := "No other call waits for your approval"
	if r.Show == "mine" {
		words = "No other call of yours waits for your approval"
	}
	if len(r.Skipped) > 0 {
		words += ", apart from any that you skipped"
	}
	return words + "."
}

// signerAt returns the visitor as a signer, at the moment that r sees.
func (c *console) signerAt(v *visit, r store.Reader) (authority.Signer, error) {
	state, err := r.Service(v.Context())
	return authority.Signer{Account: v.account, Reader: r, State: state, Now: c.Store.Now()}, err
}

// nextCall sends the visitor on to the next call of their round, or back to the queue.
func (c *console) nextCall(v *visit) error {
	way := roundOf(v.Form)
	var next string
	err := c.Store.View(v.Context(), func(r store.Reader) error {
		signer, err := c.signerAt(v, r)
		if err == nil {
			next, err = way.next(v.Context(), signer)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case next == "":
		return v.tell(way.Queue(), notice{info, "That was the last.", way.end()})
	}
	return v.redirect(next)
}

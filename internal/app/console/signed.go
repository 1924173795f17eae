package console

import (
	"context"
	"errors"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
)

// afterDecision acknowledges a signature on a call, and leads to the next call of the signer's round.
// If there is none, it leads back to their filter of the queue or, without one, to the call.
func (c *console) afterDecision(v *visit, page string, s evidence.Signature) error {
	ctx, way := v.Context(), roundAt(page)
	t := told{notice: notice{Tone: good, Title: "You approved"}, About: store.CallKey{Session: s.Subject.Session, ID: s.Subject.Call}}
	if s.Decision == evidence.Deny {
		t.Title = "You denied"
	}
	var next string
	err := c.Store.View(ctx, func(r store.Reader) error {
		signer, err := c.signerAt(v, r)
		if err != nil {
			return err
		}
		t.Text, err = whatRemains(ctx, r, t.About)
		if err != nil {
			return err
		}
		next, err = way.next(ctx, signer)
		return err
	})
	if err != nil {
		return err
	}
	if next != "" {
		t.Text += "The next call is below."
		return v.tellOf(next, t)
	}
	t.Text += way.end()
	if way.Show == "" {
		return v.tellOf(callPath(t.About.Session, t.About.ID), t)
	}
	return v.tellOf(way.Queue(), t)
}

// whatRemains says what a call that has just been signed still waits for, with a space for more to follow.
func whatRemains(ctx context.Context, r store.Reader, key store.CallKey) (string, error) {
	signed, err := r.Call(ctx, key.Session, key.ID)
	if err != nil {
		return "", err
	}
	if signed.Waiting() {
		return "It still needs " + needs(signed.Needed()) + ". ", nil
	}
	session, err := r.Session(ctx, key.Session)
	if err != nil {
		return "", err
	}
	earlier, err := heldUpBy(ctx, r, session, signed)
	if earlier != nil {
		return "It waits until an earlier call of its session is decided. ", nil
	}
	return "", err
}

// nameTold names the call that a notice is about. It is empty if there is none that the visitor can read.
func (c *console) nameTold(ctx context.Context, t told) (none namedCall, _ error) {
	if t.About.ID == "" {
		return none, nil
	}
	about, err := c.Store.Call(ctx, t.About.Session, t.About.ID)
	if errors.Is(err, store.ErrNotFound) {
		return none, nil
	}
	if err != nil {
		return none, err
	}
	return nameCall(ctx, c.Store.Reader, about)
}

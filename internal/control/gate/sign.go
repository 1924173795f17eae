package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// The longest texts in a statement, in characters.
const (
	MaxReason    = 4000
	MaxMessage   = 900
	MaxReference = 200
)

// StatementLife is how long a signer has to prove who they are.
const StatementLife = 10 * time.Minute

// ErrSigned is returned by Prepare for a form that has already been signed, as after a double tap.
const ErrSigned authority.Refusal = "This has already been signed."

// effects has, for the acts that need any, the work that follows once the signature is appended.
var effects = map[evidence.Act]func(op, evidence.Statement) error{
	evidence.ActDecide:  op.decideBySignature,
	evidence.ActDispose: op.recheckBaseline,
	evidence.ActPolicy:  op.carryOutProposal,
	evidence.ActErase:   op.oweErasure,
}

// overtakes has the round that an act could undo, and so must finish first.
var overtakes = map[evidence.Act]round{evidence.ActRelease: haltWaiting, evidence.ActPolicy: judgeAgain}

// nonces holds the nonce of each signature, after its signer's name.
const nonces store.Notes[int64] = "nonce"

// Prepare completes the statement that a user wants to sign, and returns its encoding for them to
// prove themselves over. From draft it takes the act, the subject as the person was shown it, the
// decision and the typed texts, and optionally a role and the form's own nonce.
func (g *Gate) Prepare(user string, draft evidence.Statement) (encoded []byte, err error) {
	draft.User, draft.Nonce = user, cmp.Or(draft.Nonce, rand.Text())
	err = g.signing(draft, func(o op, s evidence.Statement) (err error) {
		s.Prepared = o.Now()
		encoded, err = s.Encode()
		return err
	})
	return encoded, err
}

// Sign records a prepared statement whose signer the caller has just authenticated for it. It
// checks the signer's authority again and, for an approval, the version of the call's record. When
// it returns nil the signature is durable, and so is what follows from it, except that an erasure or
// a new policy's round may still be owed.
// Signing the same form twice signs once, and returns nil both times.
func (g *Gate) Sign(encoded []byte, proof evidence.Proof) error {
	var signed evidence.Statement
	if err := json.Unmarshal(encoded, &signed, json.RejectUnknownMembers(true)); err != nil {
		return authority.Refusal("The statement cannot be read.")
	}
	if err := g.lookUpFor(signed); err != nil {
		return err
	}
	unerasable := g.checkErasure(signed) // it takes too long for a transaction
	if earlier, mustFinish := overtakes[signed.Act]; mustFinish {
		g.finish(earlier)
	}
	defer g.signal()
	err := g.signing(signed, func(o op, current evidence.Statement) error {
		age := o.Now().Sub(signed.Prepared)
		switch {
		case age > StatementLife || age < -time.Minute:
			return authority.Refusal("The signing took too long. Sign again.")
		case current != signed:
			return authority.Refusal("Something changed while you were signing. Read the page once more, then sign.")
		case proof.Method == evidence.Passkey && proof.Assertion.Verify(encoded, o.Service().Accounts[signed.User].Passkeys) != nil:
			// A key that was revoked a moment ago would leave a log that does not verify.
			return authority.Refusal("That passkey can no longer sign.")
		case unerasable != nil:
			return unerasable
		}
		if signed.Act == evidence.ActRelease { // a policy does the same as it comes into force
			if err := o.finish(haltWaiting); err != nil {
				return err
			}
		}
		o.recordAcceptance(signed.User)
		session, key := filedUnder(signed)
		seq := o.Append(store.Record{Kind: evidence.KindSignature, Session: session, Key: key, Data: proof, Body: encoded})
		nonces.Put(o.Tx, signed.User+" "+signed.Nonce, seq)
		if effect := effects[signed.Act]; effect != nil {
			return effect(o, signed)
		}
		return nil
	})
	if errors.Is(err, ErrSigned) {
		return nil
	}
	if err == nil && signed.Decision == evidence.Erase {
		g.awaitErasures()
	}
	if err == nil && signed.Act == evidence.ActPolicy {
		g.hurry(judgeAgain)
	}
	return err
}

// Signed returns the signature that a user made with a nonce, or store.ErrNotFound.
func (g *Gate) Signed(ctx context.Context, user, nonce string) (evidence.Signature, error) {
	seq, err := nonces.Get(ctx, g.store.Reader, user+" "+nonce)
	if err != nil {
		return evidence.Signature{}, err
	}
	entry, err := g.store.Entry(ctx, *seq)
	if err != nil {
		return evidence.Signature{}, err
	}
	signature, _, err := evidence.ParseSignature(entry)
	return signature, err
}

// filedUnder returns the session and the key of a signature's entry.
func filedUnder(s evidence.Statement) (session, key string) {
	subject := s.Subject
	if id := cmp.Or(subject.Call, subject.Exception); id != "" {
		return subject.Session, id
	}
	return "", cmp.Or(subject.Document, subject.Policy)
}

func (o op) signer(user string) authority.Signer {
	return authority.Signer{Account: o.Service().Accounts[user], Reader: o.Reader(), State: o.Service(), Now: o.Now()}
}

// signing calls proceed with the statement that draft stands for now, if its user may sign that.
// If they may not decide a call, the refusal is logged.
func (g *Gate) signing(draft evidence.Statement, proceed func(op, evidence.Statement) error) error {
	var refusal authority.Refusal // it is kept apart from err, which would undo the transaction
	err := g.update(func(o op) error {
		refusal = ""
		if err := o.checkNonce(draft); err != nil {
			return err
		}
		if draft.Act == evidence.ActDecide {
			if err := o.refreshCall(draft.Subject); err != nil {
				return err
			}
		}
		a, err := o.signer(draft.User).For(context.Background(), draft.Act, draft.Subject)
		if err != nil {
			return err
		}
		var choice authority.Choice
		choice, refusal = choose(a, draft)
		if refusal != "" {
			o.logRefusal(draft, refusal)
			return nil
		}
		s := o.complete(draft, a, choice)
		refusal = incomplete(s, choice)
		if refusal != "" {
			return nil
		}
		return proceed(o, s)
	})
	if err == nil && refusal != "" {
		return refusal
	}
	return err
}

// checkNonce returns ErrSigned if draft's form has signed the same before, and a refusal if it has signed something else.
func (o op) checkNonce(draft evidence.Statement) error {
	if !wire.ValidID(draft.Nonce) {
		return authority.Refusal("The form is incomplete. Open the page again.")
	}
	seq := nonces.In(o.Tx, draft.User+" "+draft.Nonce)
	if seq == nil {
		return nil
	}
	first, _, err := evidence.ParseSignature(o.Entry(*seq))
	if err == nil && first.Act == draft.Act && first.Decision == draft.Decision && first.Subject.Entry == draft.Subject.Entry {
		return ErrSigned
	}
	return authority.Refusal("This form has already been used to sign something else, and that signature stands.")
}

// choose returns the choice that draft makes, or why its user may not make it.
func choose(a authority.Authority, draft evidence.Statement) (none authority.Choice, _ authority.Refusal) {
	i := slices.IndexFunc(a.Choices, func(c authority.Choice) bool { return c.Decision == draft.Decision })
	shown, present := draft.Subject, a.Subject
	switch {
	case a.NoSigning != "":
		return none, a.NoSigning
	case i < 0:
		return none, cmp.Or(a.NoApprove, "Choose what to decide.")
	case draft.Decision == evidence.Allow && shown.RecordVersion != present.RecordVersion:
		const moved = "The record is at version %.100q, which is not the one that you were shown. Read it once more, then sign."
		return none, authority.Refusal(fmt.Sprintf(moved, present.RecordVersion))
	case shown.Entry != present.Entry || shown.InputDigest != present.InputDigest || shown.Document != present.Document:
		return none, "It has changed since you opened it. Read it once more, then sign."
	case draft.Role != "" && !slices.Contains(a.Roles, draft.Role):
		return none, "You cannot sign this in that role."
	}
	return a.Choices[i], ""
}

func (o op) logRefusal(draft evidence.Statement, refusal authority.Refusal) {
	if draft.Act != evidence.ActDecide {
		return
	}
	if c := o.Ledger(draft.Subject.Session).Call(draft.Subject.Call); c.Erased == nil {
		wanted := fmt.Sprintf("%.20s", draft.Decision)
		o.appendOn(c, call.KindRefusal, call.Refusal{User: draft.User, Result: wanted, Cause: string(refusal)})
	}
}

// complete fills in all of a statement that is not the signer's to say.
func (o op) complete(s evidence.Statement, a authority.Authority, choice authority.Choice) evidence.Statement {
	for _, text := range []*string{&s.Reason, &s.Message, &s.Reference, &s.Retest} {
		*text = typed(*text)
	}
	if s.Decision != evidence.Deny {
		s.Message = ""
	}
	s.Subject, s.Meaning = a.Subject, choice.Meaning
	s.Name, s.Role = o.Service().Accounts[s.User].Name, cmp.Or(s.Role, a.Roles[0])
	s.JobTitle, s.Accepts = o.Service().Accounts[s.User].JobTitle, o.accepts(s)
	if s.Decision != evidence.Allow {
		s.Subject.RecordVersion = "" // a denial waits for no lookup
	}
	s.For = o.standsInFor(s)
	s.Log = evidence.Origin(o.Service().PublicKey)
	return s
}

func incomplete(s evidence.Statement, choice authority.Choice) authority.Refusal {
	long := func(text string, limit int) bool { return utf8.RuneCountInString(text) > limit }
	switch {
	case s.Reason == "":
		return "Give a reason."
	case choice.NeedsReference && s.Reference == "" && s.Act == evidence.ActNote:
		return "Give the reference of the receipt."
	case choice.NeedsReference && s.Reference == "":
		return "Give the reference of the change record."
	case choice.NeedsRetest && s.Retest == "":
		return "This changes a baseline, so cite the record of its retest."
	case long(s.Reason, MaxReason):
		return authority.Refusal(fmt.Sprintf("Keep the reason within %d characters.", MaxReason))
	case long(s.Message, MaxMessage):
		return authority.Refusal(fmt.Sprintf("Keep the message to the agent within %d characters.", MaxMessage))
	case long(s.Reference, MaxReference), long(s.Retest, MaxReference):
		return authority.Refusal(fmt.Sprintf("Keep each reference within %d characters.", MaxReference))
	}
	return ""
}

// typed returns what a person typed as the log keeps it.
func typed(text string) string { return strings.ToValidUTF8(strings.TrimSpace(text), "\uFFFD") }

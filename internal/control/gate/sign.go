package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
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

// act is a subject as a transaction finds it: what the person may sign, and what signing does
// beyond the fold of the signature's own entry.
type act struct {
	authority.Authority
	session, key string
	standIn      func(role string) string
	then         func(evidence.Statement) error
}

func (o op) act(account *service.Account, s evidence.Statement) (act, error) {
	switch s.Act {
	case evidence.ActDecide:
		return o.callAct(account, s.Subject)
	case evidence.ActNote:
		return o.noteAct(account, s.Subject)
	case evidence.ActDispose:
		return o.exceptionAct(account, s.Subject)
	case evidence.ActRelease:
		return act{Authority: authority.ForStop(account, o.Service(), s.Subject.Entry, o.Now())}, nil
	case evidence.ActPolicy:
		return o.policyAct(account)
	case evidence.ActConfirm:
		return act{Authority: authority.ForAccount(account, o.Service(), o.Service().Accounts[s.Subject.Account], o.Now())}, nil
	case evidence.ActReleaseHold:
		return act{Authority: authority.ForHold(account, o.Service(), s.Subject.Entry, o.Now())}, nil
	case evidence.ActAudit, evidence.ActPlan, evidence.ActPilot, evidence.ActRetention:
		return o.documentAct(account, s)
	case evidence.ActErase:
		a, err := o.documentAct(account, s)
		a.then = o.erase
		return a, err
	}
	return act{}, authority.Refusal("There is no such thing to sign.")
}

// nonces holds the nonce of each signature, after its signer's name.
const nonces store.Notes[int64] = "nonce"

// Prepare completes the statement that a user wants to sign, and returns its encoding for them to
// prove themselves over. From draft it takes the act, the subject as the person was shown it, the
// decision and the typed texts, and optionally a role and the form's own nonce.
func (g *Gate) Prepare(user string, draft evidence.Statement) (encoded []byte, err error) {
	draft.User, draft.Nonce = user, cmp.Or(draft.Nonce, rand.Text())
	err = g.signing(draft, func(o op, _ act, s evidence.Statement) (err error) {
		s.Prepared = o.Now()
		encoded, err = s.Encode()
		return err
	})
	return encoded, err
}

// Sign records a prepared statement whose signer the caller has just authenticated for it. It
// checks the signer's authority again and, for an approval, the version of the call's record. When
// it returns nil the signature and all that follows from it are durable.
// Signing the same form twice signs once, and returns nil both times.
func (g *Gate) Sign(encoded []byte, proof evidence.Proof) error {
	var signed evidence.Statement
	if err := json.Unmarshal(encoded, &signed, json.RejectUnknownMembers(true)); err != nil {
		return authority.Refusal("The statement cannot be read.")
	}
	if err := g.lookUpFor(signed); err != nil {
		return err
	}
	defer g.signal()
	err := g.signing(signed, func(o op, a act, current evidence.Statement) error {
		switch age := o.Now().Sub(signed.Prepared); {
		case age > StatementLife || age < -time.Minute:
			return authority.Refusal("The signing took too long. Sign again.")
		case current != signed:
			return authority.Refusal("Something changed while you were signing. Read the page once more, then sign.")
		case proof.Method == evidence.Passkey && proof.Assertion.Verify(encoded, o.Service().Accounts[signed.User].Passkeys) != nil:
			// A key that was revoked a moment ago would leave a log that does not verify.
			return authority.Refusal("That passkey can no longer sign.")
		}
		seq := o.Append(store.Record{Kind: evidence.KindSignature, Session: a.session, Key: a.key, Data: proof, Body: encoded})
		nonces.Put(o.Tx, signed.User+" "+signed.Nonce, seq)
		if a.then == nil {
			return nil
		}
		return a.then(signed)
	})
	if err == ErrSigned { //nolint:errorlint // never wrapped
		return nil
	}
	if err == nil && signed.Decision == evidence.Erase {
		_ = g.store.Scrub(context.Background()) // the signature stands, and the store says that this is still owed
	}
	return err
}

// signing calls proceed with the statement that draft stands for now, if its user may sign that.
// If they may not decide a call, the refusal is logged.
func (g *Gate) signing(draft evidence.Statement, proceed func(op, act, evidence.Statement) error) error {
	var refusal authority.Refusal
	err := g.update(func(o op) error {
		if !wire.ValidID(draft.Nonce) {
			return authority.Refusal("The form is incomplete. Open the page again.")
		}
		refusal = ""
		if seq := nonces.In(o.Tx, draft.User+" "+draft.Nonce); seq != nil {
			first, _, err := evidence.ParseSignature(o.Entry(*seq))
			if err == nil && first.Act == draft.Act && first.Decision == draft.Decision && first.Subject.Entry == draft.Subject.Entry {
				return ErrSigned
			}
			return authority.Refusal("This form has already been used to sign something else, and that signature stands.")
		}
		account := o.Service().Accounts[draft.User]
		a, err := o.act(account, draft)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(a.Choices, func(c authority.Choice) bool { return c.Decision == draft.Decision })
		switch {
		case a.NoSigning != "":
			refusal = a.NoSigning
		case i < 0:
			refusal = cmp.Or(a.NoApprove, "Choose what to decide.")
		case draft.Decision == evidence.Allow && draft.Subject.RecordVersion != a.Subject.RecordVersion:
			refusal = authority.Refusal(fmt.Sprintf("The record is at version %.100q, which is not the one that you were shown. Read it once more, then sign.", a.Subject.RecordVersion))
		case draft.Subject.Entry != a.Subject.Entry || draft.Subject.InputDigest != a.Subject.InputDigest || draft.Subject.Document != a.Subject.Document:
			refusal = "It has changed since you opened it. Read it once more, then sign."
		case draft.Role != "" && !slices.Contains(a.Roles, draft.Role):
			refusal = "You cannot sign this in that role."
		default:
			s := o.complete(draft, account, a, a.Choices[i])
			if refusal = incomplete(s, a.Choices[i]); refusal != "" {
				return nil
			}
			return proceed(o, a, s)
		}
		if draft.Act == evidence.ActDecide && o.Ledger(a.session).Call(a.key).Erased == nil {
			o.Append(store.Record{Kind: call.KindRefusal, Session: a.session, Key: a.key, Data: call.Refusal{User: draft.User, Result: fmt.Sprintf("%.20s", draft.Decision), Cause: string(refusal)}})
		}
		return nil
	})
	if err == nil && refusal != "" {
		return refusal
	}
	return err
}

func (o op) complete(s evidence.Statement, account *service.Account, a act, choice authority.Choice) evidence.Statement {
	for _, text := range []*string{&s.Reason, &s.Message, &s.Reference, &s.Retest} {
		*text = strings.ToValidUTF8(strings.TrimSpace(*text), "\uFFFD")
	}
	if s.Decision != evidence.Deny {
		s.Message = ""
	}
	s.Subject, s.Meaning, s.Name, s.Role, s.For = a.Subject, choice.Meaning, account.Name, cmp.Or(s.Role, a.Roles[0]), ""
	if s.Decision != evidence.Allow {
		s.Subject.RecordVersion = "" // a denial waits for no lookup
	}
	if a.standIn != nil {
		s.For = a.standIn(s.Role)
	}
	s.Log, _, _ = strings.Cut(o.Service().PublicKey, "+")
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

package console

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// draft is a signing form as it was sent, without its credentials.
type draft struct {
	evidence.Statement
	Page string

	form     url.Values           // from which readDraft makes it again
	together []evidence.Statement // one for each exception that is ticked, of which Statement is the first
}

func readDraft(form url.Values) *draft {
	sent := sentTo("/sign", form)
	typed := func(name string) string { return strings.ReplaceAll(form.Get(name), "\r\n", "\n") }
	entry, _ := strconv.ParseInt(typed("entry"), 10, 64) // 0 matches no subject
	// Each decision has its own reasons to pick from, so one that was picked for another is left out.
	reason := strings.TrimSpace(typed("reason_"+typed("decision")) + "\n" + typed("reason"))
	d := &draft{form: sent.Fields, Page: ownPage(typed(pageField)), Statement: evidence.Statement{
		Act: evidence.Act(typed("act")), Nonce: typed("nonce"),
		Subject: evidence.Subject{
			Session: typed("session"), Call: typed("call"), InputDigest: typed("input_digest"), RecordVersion: typed("record_version"),
			Exception: typed("exception"), Account: typed("account"), Document: typed("document"), Entry: entry,
		},
		Decision: typed("decision"), Role: typed("role"),
		Reason: reason, Message: typed("message"), Reference: typed("reference"), Retest: typed("retest"),
	}}
	d.together = ticked(d.Statement, form)
	if len(d.together) > 0 {
		d.Statement = d.together[0]
	}
	return d
}

// signer serves a signing form.
func (c *console) signer(serve func(*visit, *draft) error) http.Handler {
	return c.private(func(v *visit) error {
		d := readDraft(v.PostForm)
		if d.Act == evidence.ActDispose && d.Subject.Exception == "" {
			return errNoneTicked
		}
		err := serve(v, d)
		if errors.Is(err, gate.ErrSigned) {
			return v.tell(d.Page, notice{info, "You have already signed this.", "It was recorded once."})
		}
		return err
	})
}

// sign takes a signing form. The gate alone says what can be signed, whatever the page showed.
func (c *console) sign(v *visit, d *draft) error {
	if v.PostForm.Has("assertion") {
		return c.signWithPasskey(v, d)
	}
	statement, err := c.Gate.Prepare(v.account.User, d.Statement)
	if err != nil {
		return err
	}
	if v.account.External() {
		return c.toProvider(v, identity.Login{User: v.account.User, Statement: statement, Form: d.form})
	}
	proof, err := c.proveByPassword(v)
	if err != nil {
		return err
	}
	return c.recordSignature(v, d, statement, proof)
}

// authenticate checks the user name and the password that a signed-in person has typed.
func (c *console) authenticate(v *visit) error {
	return c.Identity.Authenticate(v.Context(), v.account.User, v.PostForm.Get("user"), v.PostForm.Get("password"))
}

func (c *console) recordSignature(v *visit, d *draft, statement []byte, proof evidence.Proof) error {
	if err := c.Gate.Sign(statement, proof); err != nil {
		return err
	}
	var stated evidence.Statement
	if err := json.Unmarshal(statement, &stated); err != nil {
		return err
	}
	signature, err := c.Gate.Signed(v.Context(), stated.User, stated.Nonce)
	if err != nil {
		return err
	}
	c.sit(v, signature)
	if signature.Act == evidence.ActDecide {
		return c.afterDecision(v, d.Page, signature)
	}
	if len(d.together) > 0 {
		return c.signRest(v, d, signature)
	}
	return v.done(d.Page, "Your signature is recorded.", "")
}

// challenge gives the page's script the statement that a form stands for. A passkey signs its digest.
func (c *console) challenge(v *visit, d *draft) error {
	statement, err := c.Gate.Prepare(v.account.User, d.Statement)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	return json.MarshalWrite(v.w, map[string]any{"statement": statement, "keys": c.passkeys(v.account)})
}

func (c *console) signWithPasskey(v *visit, d *draft) error {
	var assertion evidence.Assertion
	statement, err := base64.StdEncoding.DecodeString(v.PostForm.Get("statement"))
	if err != nil || json.Unmarshal([]byte(v.PostForm.Get("assertion")), &assertion) != nil {
		return identity.ErrPasskey
	}
	err = c.Identity.AuthenticatePasskey(v.account.User, statement, &assertion)
	if err != nil {
		return err
	}
	return c.recordSignature(v, d, statement, evidence.Proof{Method: evidence.Passkey, Assertion: &assertion})
}

package api

import (
	"context"
	"encoding/hex"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// Draft is what a person wants to sign.
type Draft struct {
	Act       evidence.Act     `json:"act"`
	Subject   evidence.Subject `json:"subject" doc:"With the entry, a call's input_digest and record_version, and a document's document_digest, of what the person has read."` //nolint:lll // a tag cannot be split
	Decision  string           `json:"decision" doc:"One of the authority's choices."`
	Reason    string           `json:"reason" doc:"It stays in the evidence, and no agent is told."`
	Role      string           `json:"role,omitzero" doc:"One of the authority's roles. The default is the first."`
	Message   string           `json:"message,omitzero" doc:"What a denied agent is told."`
	Reference string           `json:"reference,omitzero" doc:"A record in another system, such as a change or a deviation."`
	Retest    string           `json:"retest,omitzero" doc:"The record of the retest behind a new baseline."`
}

// Prepared is a statement that waits for its signature.
type Prepared struct {
	Statement evidence.Statement `json:"statement" doc:"Show it to the person before they sign."`
	Encoded   string             `json:"encoded" doc:"The same, as the bytes to sign. Send it back unchanged."`
	Expires   time.Time          `json:"expires_at"`
}

// UnmaskedMembers keeps the bytes to sign as they are. All that they could hold is the signer's own words.
func (Prepared) UnmaskedMembers() []string { return []string{"statement", "encoded"} }

func (s *server) prepare(ctx context.Context, in *struct{ Body Draft }) (*response[Prepared], error) {
	d := in.Body
	encoded, err := s.Gate.Prepare(callerOf(ctx).User, evidence.Statement{
		Act: d.Act, Subject: d.Subject, Decision: d.Decision, Role: d.Role,
		Reason: d.Reason, Message: d.Message, Reference: d.Reference, Retest: d.Retest,
	})
	if err != nil {
		return nil, err
	}
	p := Prepared{Encoded: string(encoded)}
	err = json.Unmarshal(encoded, &p.Statement)
	p.Expires = p.Statement.Prepared.Add(gate.StatementLife)
	return &response[Prepared]{p}, err
}

// Signing is a prepared statement with the two components of its signature.
type Signing struct {
	Encoded  string `json:"encoded" doc:"As it was prepared."`
	User     string `json:"user"`
	Password string `json:"password" format:"password" writeOnly:"true"`
}

// WrongPassword is the type of the problem after which the same statement can be tried again.
const WrongPassword = "urn:holdpoint:wrong-password"

func (s *server) sign(ctx context.Context, in *struct{ Body Signing }) (*response[evidence.Signature], error) {
	user, encoded := callerOf(ctx).User, []byte(in.Body.Encoded)
	var statement evidence.Statement
	err := json.Unmarshal(encoded, &statement)
	switch {
	case err != nil:
		return nil, huma.Error422UnprocessableEntity(
			"The statement cannot be read. Send encoded exactly as POST " + protocol.Prefix + "/statements gave it.")
	case callerOf(ctx).External():
		return nil, huma.Error403Forbidden(s.noPassword())
	case statement.User != user:
		return nil, huma.Error403Forbidden("The statement is another person's, so nothing was signed. Prepare your own.")
	}
	err = s.Identity.Authenticate(ctx, user, in.Body.User, in.Body.Password)
	switch {
	case errors.Is(err, identity.ErrWrong):
		return nil, &huma.ErrorModel{
			Type: WrongPassword, Status: http.StatusForbidden, Title: http.StatusText(http.StatusForbidden),
			Detail: "The user name or the password is wrong, so nothing was signed. " + lockRule,
		}
	case errors.Is(err, identity.ErrLocked):
		return nil, huma.Error403Forbidden("Your account is locked, so nothing was signed. " + lockRule)
	case err != nil:
		return nil, err
	}
	if err := s.Gate.Sign(encoded, evidence.Proof{Method: evidence.Password}); err != nil {
		return nil, err
	}
	// The gate takes a used nonce for a repeat. Only the same statement may be told that it is signed.
	signature, err := s.Gate.Signed(ctx, user, statement.Nonce)
	if digest := evidence.StatementDigest(encoded); err == nil && signature.Digest != hex.EncodeToString(digest[:]) {
		return nil, authority.Refusal("Another statement was signed with this nonce, and this one was not. Prepare it again.")
	}
	return &response[evidence.Signature]{signature}, err
}

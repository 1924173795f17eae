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
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// Draft is what a person wants to sign.
type Draft struct {
	Act       evidence.Act     `json:"act"`
	Subject   evidence.Subject `json:"subject" doc:"With the entry, a call's input_digest and record_version, and a document's document_digest, of what the person has read."`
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
		Act: d.Act, Subject: d.Subject, Decision: d.Decision, Reason: d.Reason, Role: d.Role, Message: d.Message, Reference: d.Reference, Retest: d.Retest,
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
	switch err := json.Unmarshal(encoded, &statement); {
	case err != nil:
		return nil, huma.Error422UnprocessableEntity("The statement cannot be read. Send encoded exactly as POST " + protocol.Prefix + "/statements gave it.")
	case callerOf(ctx).External():
		return nil, huma.Error403Forbidden(s.noPassword())
	case statement.User != user:
		return nil, huma.Error403Forbidden("The statement is another person's, so nothing was signed. Prepare your own.")
	}
	switch err := s.Identity.Authenticate(ctx, user, in.Body.User, in.Body.Password); {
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

// Authority is what the caller may sign about one subject now.
type Authority struct {
	Subject   evidence.Subject `json:"subject,omitzero" doc:"As it stands now."`
	Roles     []string         `json:"roles" doc:"In which you can sign."`
	Choices   []Choice         `json:"choices"`
	NoSigning string           `json:"no_signing,omitzero" doc:"Why there are no choices."`
	NoApprove string           `json:"no_approve,omitzero" doc:"Why the favourable choice is missing."`
}

// Choice is a decision that the caller can sign.
type Choice struct {
	Decision       string `json:"decision"`
	Meaning        string `json:"meaning"`
	NeedsReference bool   `json:"needs_reference,omitzero"`
	NeedsRetest    bool   `json:"needs_retest,omitzero"`
}

type authorityRequest struct {
	Act       evidence.Act `query:"act" required:"true"`
	Session   string       `query:"session_id" doc:"For decide_call and note_call."`
	Call      string       `query:"call_id" doc:"For decide_call and note_call."`
	Exception string       `query:"exception_id" doc:"For dispose_exception."`
	Entry     int64        `query:"entry" doc:"For release_stop and release_hold: the stop's or the hold's. For review_audit_trail, approve_pilot_plan, decide_pilot, set_retention and erase_sessions: the document's."`
	Account   string       `query:"account" doc:"For confirm_holder: a user name."`
}

func (s *server) getAuthority(ctx context.Context, r store.Reader, in *authorityRequest) (Authority, error) {
	a, err := s.authority(ctx, r, in)
	choices := mapped(a.Choices, func(c authority.Choice) Choice { return Choice(c) })
	return Authority{a.Subject, a.Roles, choices, string(a.NoSigning), string(a.NoApprove)}, err
}

// getDossier gives the whole input to someone who can decide the call now, and masks it for all others.
func (s *server) getDossier(ctx context.Context, r store.Reader, in *CallPath) (*dossier.Dossier, error) {
	d, err := getCall(ctx, r, in)
	if err != nil || !d.Input.Masked {
		return d, err
	}
	a, err := s.authority(ctx, r, &authorityRequest{Act: evidence.ActDecide, Session: d.SessionID, Call: d.ID})
	if len(a.Choices) > 0 {
		d.ShowToSigner()
	}
	return d, err
}

func (s *server) authority(ctx context.Context, r store.Reader, in *authorityRequest) (authority.Authority, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return authority.Authority{}, err
	}
	signer := authority.Signer{Account: callerOf(ctx).Account, Reader: r, State: state, Now: s.Gate.Now()}
	subject := evidence.Subject{Session: in.Session, Call: in.Call, Exception: in.Exception, Account: in.Account, Entry: in.Entry}
	return signer.For(ctx, in.Act, subject)
}

package api

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// Authority is what the caller may sign about one subject now.
type Authority struct {
	Subject   evidence.Subject `json:"subject,omitzero" doc:"As it stands now."`
	Roles     []string         `json:"roles" doc:"In which you can sign."`
	Choices   []Choice         `json:"choices"`
	NoSigning string           `json:"no_signing,omitzero" doc:"Why there are no choices."`
	NoApprove string           `json:"no_approve,omitzero" doc:"Why the favourable choice is missing."`
	Accepts   string           `json:"accepts,omitzero" doc:"What a signature means, until your next one accepts it. Show it first."`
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
	Entry     int64        `query:"entry" doc:"For release_stop and release_hold: the stop's or the hold's. For an act on a document, such as review_audit_trail: the document's."` //nolint:lll // a tag cannot be split
	Account   string       `query:"account" doc:"For confirm_holder: a user name."`
}

func (s *server) getAuthority(ctx context.Context, r store.Reader, in *authorityRequest) (Authority, error) {
	a, err := s.authority(ctx, r, in)
	choices := mapped(a.Choices, func(c authority.Choice) Choice { return Choice(c) })
	return Authority{a.Subject, a.Roles, choices, string(a.NoSigning), string(a.NoApprove), callerOf(ctx).ToAccept()}, err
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

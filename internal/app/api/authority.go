package api

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// Authority is what the caller may sign about one subject now.
type Authority struct {
	Subject   evidence.Subject `json:"subject,omitzero" doc:"As it stands now."`
	Roles     []string         `json:"roles" doc:"In which you can sign."`
	Choices   []Choice         `json:"choices"`
	NoSigning string           `json:"no_signing,omitzero" doc:"Why there are no choices."`
	NoApprove string           `json:"no_approve,omitzero" doc:"Why the favourable choice is missing."`
	Accepts   string           `json:"accepts,omitzero" doc:"What a signature means, until your next one accepts it. Show it first."`
	Headlines []string         `json:"headlines,omitzero" doc:"For decide_call: its rules' headlines, with the agent's values in quotes."`
}

// Choice is a decision that the caller can sign.
type Choice struct {
	Decision       string   `json:"decision"`
	Meaning        string   `json:"meaning"`
	NeedsReference bool     `json:"needs_reference,omitzero"`
	NeedsRetest    bool     `json:"needs_retest,omitzero"`
	Reasons        []string `json:"reasons,omitzero" doc:"What the policy offers. Any other reason will do too."`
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
	if err != nil {
		return Authority{}, err
	}
	var headlines []string
	var reasons policy.Reasons
	if in.Act == evidence.ActDecide && len(a.Choices) > 0 {
		headlines, reasons, err = wordsForSigner(ctx, r, a.Subject)
	}
	choices := mapped(a.Choices, func(c authority.Choice) Choice {
		return Choice{c.Decision, c.Meaning, c.NeedsReference, c.NeedsRetest, reasons.For(c.Decision)}
	})
	return Authority{a.Subject, a.Roles, choices, string(a.NoSigning), string(a.NoApprove), callerOf(ctx).ToAccept(), headlines}, err
}

// wordsForSigner returns what the policy that judged a call puts before its signer.
func wordsForSigner(ctx context.Context, r store.Reader, of evidence.Subject) (headlines []string, reasons policy.Reasons, err error) {
	c, err := r.Call(ctx, of.Session, of.Call)
	if err != nil || c.Verdict == nil {
		return nil, reasons, err
	}
	judge, err := policies.Judge(ctx, r, c.Verdict)
	if err != nil {
		return nil, reasons, err
	}
	entry, err := r.Entry(ctx, c.Seq)
	if err != nil {
		return nil, reasons, err
	}
	if attempted := wire.ParseEvent(entry.Body).Call; attempted != nil {
		for _, h := range judge.Headlines(c.Verdict.Verdict, c.Tool, attempted.Input) {
			headlines = append(headlines, h.String())
		}
	}
	return headlines, judge.Reasons(c.Verdict.Verdict), nil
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

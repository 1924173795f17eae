package console

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

var policyBadges = map[dossier.PolicyStatus]badge{
	dossier.Signed:   {"Signed", good, true},
	dossier.Unsigned: {Label: "Unsigned", Tone: warn},
	dossier.Proposed: {Label: "Proposed", Tone: wait},
	dossier.Rejected: {"Rejected", bad, true},
	dossier.Replaced: {Label: "Replaced", Tone: info},
}

type policyPage struct {
	*policy.Policy
	State      *service.State
	Controlled bool
	HostFile   notice // empty unless it differs from the policy in force
	Warnings   []string
	Stated     []statedWorkflow
	Allowed    bool // the visitor can propose
	Changes    []dossier.Change
	Pager      pager
}

func (c *console) policy(v *visit) error {
	ctx, page := v.Context(), policyPage{}
	err := c.Store.View(ctx, func(r store.Reader) (err error) {
		page.State, err = r.Service(ctx)
		if err != nil {
			return err
		}
		page.Policy, err = policies.Present(ctx, r)
		if err != nil {
			return err
		}
		all, err := dossier.Changes(ctx, r)
		page.Changes, page.Pager = pageOf(v, all)
		return err
	})
	if err != nil {
		return err
	}
	page.Controlled, page.HostFile = page.State.Controlled, c.compareHostFile(page.State)
	page.Stated, err = c.statedWorkflows(v)
	if err != nil {
		return err
	}
	page.Warnings = authority.PolicyWarnings(page.Policy, page.State, c.Store.Now())
	page.Allowed = page.Controlled && authority.CanOperate(v.account, c.Store.Now())
	return c.render(v, http.StatusOK, "policy", page)
}

func (c *console) propose(v *visit) error {
	if v.upload.name == "" {
		return problem{http.StatusBadRequest, "No file", "Choose a file."}
	}
	p, err := policy.Parse(v.upload.name, v.upload.content)
	if err != nil {
		return problem{http.StatusUnprocessableEntity, "Policy not understood", err.Error()}
	}
	if err := c.Gate.Propose(v.account.User, p, v.upload.name); err != nil {
		return err
	}
	return v.done("/policy/proposal", "The policy is proposed.", "It takes effect when two people have signed it.")
}

type changePage struct {
	dossier.Change
	InForce bool
	Source  string
}

// change shows one version of the policy as it was written.
func (c *console) change(v *visit) error {
	page, err := c.policyVersion(v)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "change", page)
}

// policyVersion returns the version that the address names.
func (c *console) policyVersion(v *visit) (page changePage, err error) {
	err = c.Store.View(v.Context(), func(r store.Reader) error {
		all, err := dossier.Changes(v.Context(), r)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(c dossier.Change) bool { return strconv.FormatInt(c.Seq, 10) == v.PathValue("entry") })
		if i < 0 {
			return store.ErrNotFound
		}
		state, err := r.Service(v.Context())
		if err != nil {
			return err
		}
		entry, err := r.Entry(v.Context(), all[i].Seq)
		page = changePage{all[i], entry.Seq == state.PolicyEntry, string(entry.Body)}
		return err
	})
	return page, err
}

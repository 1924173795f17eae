package console

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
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
	Warnings   []string
	Allowed    bool   // the visitor can propose
	Fault      string // why an upload was not taken
	Changes    []dossier.Change
	Pager      pager
}

func (c *console) policy(v *visit) error { return c.showPolicy(v, http.StatusOK, "") }

func (c *console) showPolicy(v *visit, status int, fault string) error {
	ctx, page := v.Context(), policyPage{Fault: fault}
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
	page.Controlled = page.State.Controlled
	page.Warnings = authority.PolicyWarnings(page.Policy, page.State, c.Store.Now())
	page.Allowed = page.Controlled && authority.CanOperate(v.account, c.Store.Now())
	return c.render(v, status, "policy", page)
}

func (c *console) propose(v *visit) error {
	name, source, err := v.file("policy", yamltree.MaxBytes)
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		return c.showPolicy(v, http.StatusRequestEntityTooLarge, "A policy can have at most 1 MiB.")
	case err != nil:
		return c.showPolicy(v, http.StatusBadRequest, "Choose a file.")
	}
	p, err := policy.Parse(name, source)
	if err != nil {
		return c.showPolicy(v, http.StatusUnprocessableEntity, err.Error())
	}
	err = c.Gate.Propose(v.account.User, p, name)
	if refusal, ok := errors.AsType[authority.Refusal](err); ok {
		return c.showPolicy(v, http.StatusConflict, string(refusal))
	}
	if err != nil {
		return err
	}
	return v.redirect("/policy/proposal")
}

type changePage struct {
	dossier.Change
	InForce bool
	Source  string
}

// change shows one version of the policy as it was written.
func (c *console) change(v *visit) error {
	var page changePage
	err := c.Store.View(v.Context(), func(r store.Reader) error {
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
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "change", page)
}

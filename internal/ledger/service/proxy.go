package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
)

// Request is written before the proxy passes on a write that is about no session in the log.
type Request struct {
	call.Caller
	Action   call.Action   `json:"action"`
	Method   string        `json:"method"`
	Path     string        `json:"path"`
	Agent    string        `json:"agent_id,omitzero"` // of a session or a deployment, as is Version
	Version  int           `json:"agent_version,omitzero"`
	Override call.Override `json:"override,omitzero"`
}

// Response is the platform's answer to a Request. A Request with none may or may not have taken effect.
type Response struct {
	Request int64  `json:"request"`
	Status  int    `json:"status,omitzero"` // 0 if no answer came
	ID      string `json:"id,omitzero"`     // of what it made or changed
}

// Objection is a request that the proxy refused or, while observing, would have refused or changed.
type Objection struct {
	call.Caller
	Action    call.Action `json:"action"`
	Method    string      `json:"method"`
	Path      string      `json:"path"`
	Why       string      `json:"why"`
	Observing bool        `json:"observing,omitzero"` // so it was forwarded as it came
	Change    bool        `json:"change,omitzero"`    // it would have been changed, and not refused
	Unlogged  int         `json:"unlogged,omitzero"`  // the application's earlier ones that came too fast to have entries
}

// Deployment says that a deployment was made or changed through the proxy. Its sessions count as
// started there, while they run the agent that was checked.
type Deployment struct {
	call.Caller
	Request  int64  `json:"request"`
	Workflow string `json:"workflow,omitzero"` // that of the application's token
	Agent    string `json:"agent_id,omitzero"` // empty if it would have been refused, had Holdpoint not been observing
	Version  int    `json:"agent_version,omitzero"`
}

// VaultRevision counts the changes that were made through the proxy to the credentials in a vault,
// while a baseline pinned it.
type VaultRevision struct {
	Vault  string    `json:"vault_id"`
	Number int       `json:"revision"`
	Since  time.Time `json:"since,omitzero"`

	// Changing is when a further change was forwarded, whose answer is not on record. It is zero if there is none.
	Changing time.Time `json:"changing_since,omitzero"`
}

// Next returns the revision after a change at the given time.
func (v VaultRevision) Next(at time.Time) VaultRevision {
	return VaultRevision{Vault: v.Vault, Number: v.Number + 1, Since: at}
}

// String is the vault as a baseline has to name it.
func (v VaultRevision) String() string {
	if v.Number == 0 {
		return v.Vault
	}
	return fmt.Sprintf("%s@%d", v.Vault, v.Number)
}

func (s *State) vaultRevised(_ call.Stamp, v VaultRevision) {
	if s.Vaults == nil {
		s.Vaults = map[string]VaultRevision{}
	}
	s.Vaults[v.Vault] = v
}

// isTraffic reports whether entries of a kind come as often as programs like. They change
// nothing, and so leave the state's Seq alone, which spares every reader's copy of it.
func isTraffic(kind string) bool {
	return kind == KindRequest || kind == KindResponse || kind == KindObjection || kind == KindPass || kind == KindPassFailed
}

// HasStarted reports whether the holder of an account may be who started a session.
func (s *State) HasStarted(account *Account, session *call.Session) bool {
	return s.mayBeAnyOf(account, session.Starters())
}

// HasMessaged reports whether the holder of an account may have sent a session a message, from the
// console or through an application.
func (s *State) HasMessaged(account *Account, session *call.Session) bool {
	return s.IsOneOf(account, session.Messengers) || s.mayBeAnyOf(account, session.Senders)
}

func (s *State) mayBeAnyOf(account *Account, names []string) bool {
	return account != nil && slices.ContainsFunc(names, func(name string) bool { return s.MayHaveStarted(account, name) })
}

func (r Request) told() (who, text string) {
	return r.Application, strings.TrimSpace(fmt.Sprintf("%s (%s %s) %s", r.Asked(r.Action), r.Method, r.Path, r.Override.Words()))
}

func (r Response) told() (who, text string) {
	if r.Status == 0 {
		return timeline.Holdpoint, fmt.Sprintf("No answer came to the request in entry %d.", r.Request)
	}
	return timeline.Platform, fmt.Sprintf("Answered %d to the request in entry %d. %s", r.Status, r.Request, r.ID)
}

// Outcome says in a few words what the proxy did.
func (o Objection) Outcome() string {
	switch {
	case o.Change:
		return "would have been changed"
	case o.Observing:
		return "would have been refused"
	}
	return "was refused"
}

func (o Objection) told() (who, text string) {
	return timeline.Holdpoint, fmt.Sprintf("%s It %s. %s", o.Asked(o.Action), o.Outcome(), o.Why)
}

func (d Deployment) told() (who, text string) {
	if d.Agent == "" {
		return d.Application, fmt.Sprintf("The deployment of the request in entry %d did not pass the proxy's checks.", d.Request)
	}
	return d.Application, fmt.Sprintf("The deployment of the request in entry %d runs version %d of %s.", d.Request, d.Version, d.Agent)
}

func (v VaultRevision) told() (who, text string) {
	if !v.Changing.IsZero() {
		return timeline.Holdpoint, fmt.Sprintf("The proxy forwarded a change to the credentials in the pinned vault %s.", v)
	}
	return timeline.Holdpoint, fmt.Sprintf("After the platform's answer, a baseline has to name the vault %s as %s.", v.Vault, v)
}

package console

import (
	"fmt"
	"io"
	"os"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// downloadPolicy gives the very bytes of one version. If they have a credential, it is masked, and
// the file's name says so.
func (c *console) downloadPolicy(v *visit) error {
	version, err := c.policyVersion(v)
	if err != nil {
		return err
	}
	name, shown := fmt.Sprintf("policy-%.12s", version.Version), secret.Mask(version.Source)
	if shown != version.Source {
		name += "-masked"
	}
	v.w.Header().Set("Content-Type", "application/yaml")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`.yaml"`)
	_, _ = io.WriteString(v.w, shown) // it fails only if the browser has gone
	return nil
}

// compareHostFile says how this host's policy file differs from the policy in force. It is empty if it does not.
func (c *console) compareHostFile(state *service.State) notice {
	const differs = "The file on the host is not the policy in force."
	if info, err := os.Stat(c.PolicyFile); c.PolicyFile == "" || (err == nil && !info.Mode().IsRegular()) { // a pipe is read only once
		return notice{}
	}
	file, err := policy.Load(c.PolicyFile)
	switch {
	case err != nil:
		return notice{warn, "The file on the host does not load.",
			"The policy in force stays, but serve would not start again. An administrator sees the cause with holdpoint doctor."}
	case file.Version() == state.Policy:
		return notice{}
	case state.Proposal != nil && state.Proposal.Version == file.Version():
		return notice{wait, differs, "It is proposed, and waits for its signatures."}
	case file.Version() == state.HostPolicy:
		return notice{warn, differs, "It was rejected, or an upload has overtaken it. Download the policy in force, and replace the file."}
	case state.Controlled:
		return notice{warn, differs, "It has changed since it was loaded. A restart or a SIGHUP makes it a proposal."}
	}
	return notice{warn, differs, "It has changed since it was loaded. A restart or a SIGHUP puts it in force."}
}

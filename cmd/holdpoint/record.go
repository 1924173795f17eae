package main

import (
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// presentRecord shows a signer the record that a call touches. t is nil if there is none.
func presentRecord(t *dossier.Touch) {
	if t == nil {
		return
	}
	fact("Record", strings.TrimSpace(t.System+" "+t.ID))
	fact("Version", sourced(t.Before))
	for _, f := range t.Fields {
		fact("Field", fmt.Sprintf("%q: %s → %q (proposed by the agent)", f.Name, sourced(f.Current), f.Proposed))
		if f.Disputed != nil {
			fact("Take care", fmt.Sprintf("The agent says that %q is %q.", f.Name, f.Disputed.Text))
		}
	}
	fact("New version", t.After)
	fact("Audit id", t.AuditID)
	fact("Take care", t.Unverified)
}

func sourced(f dossier.Fact) string {
	switch f.Source {
	case dossier.Fetched:
		return fmt.Sprintf("%q (fetched)", f.Text)
	case dossier.Asserted:
		return fmt.Sprintf("%q (asserted by the agent)", f.Text)
	}
	return "not known"
}

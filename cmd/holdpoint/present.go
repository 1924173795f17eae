package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// presentCall shows a call to its signer. Our own words come last, where a long input cannot push
// them off the screen.
func presentCall(d *dossier.Dossier, request *timeline.Item) {
	if request != nil {
		say("The user asked:\n%s\n", quoted(shorten(request.Text)))
	}
	input := d.Input.Bytes()
	text := readable(input)
	size := fmt.Sprintf("%s in %s above", prose.Count(len(input), "byte"), prose.Count(strings.Count(text, "\n")+1, "line"))
	digest := wire.Digest(input)
	if d.Input.Masked {
		say("The input, with its credentials masked:\n%s\n", quoted(text))
		size, digest = "masked above; as received", d.InputDigest
	} else {
		fmt.Fprintf(os.Stderr, "The whole input:\n%s\n\n", visible.UnmaskedText(quoted(text))) // say would mask it
	}
	presentRecord(d.Record)
	fact("Tool", d.Tool)
	fact("Input", size+", SHA-256 "+digest)
	if strings.ContainsFunc(text, visible.Hidden) {
		fact("Take care", "The input has hidden characters, shown as <U+…>.")
	}
	fact("Call", d.ID)
	fact("Agent", cmp.Or(d.Agent.Name, d.Agent.ID, "not known"))
	fact("Session", strings.TrimSpace(d.SessionID+" "+d.Session.Title))
	fact("Application", d.Session.Application)
	fact("Started by", d.Session.StartedBy)
	if basis := d.Session.StartedByBasis; basis != "" {
		fact("That name", "is "+basis.Words()) // on a line of its own, which no name can imitate
	}
	fact("Workflow", d.Workflow)
	if d.Claim != nil && !d.Claim.Gateway {
		fact("Worker", d.Claim.Worker+" has claimed the call, and is granted it once if it is allowed.")
	}
	if v := d.Verdict; v != nil {
		fact("Why", v.Why)
		fact("Rules", strings.Join(v.RuleNames(), ", "))
		for _, doubt := range v.Doubts {
			if !strings.Contains(v.Why, doubt) {
				fact("Doubt", doubt)
			}
		}
		fact("Held", v.Held)
	}
	for _, s := range d.Signatures {
		fact("Signed", s.String()+" Reason: "+visible.Joined(s.Reason))
	}
	fact("Needs", verdict.Describe(d.Needed))
	if !d.Expires.IsZero() {
		fact("Expires", prose.UTC(d.Expires))
	}
}

// breakLines starts a new line after each \n in a JSON string. The first pair keeps \\n whole.
var breakLines = strings.NewReplacer(`\\`, `\\`, `\n`, "\\n\n")

// readable lays out an input and drops nothing: a repeated key appears each time, and a number
// keeps its digits. Needless escapes are undone, since they could disguise a word.
func readable(input []byte) string {
	if !utf8.Valid(input) {
		return strconv.Quote(string(input))
	}
	text, err := jsontext.AppendFormat(nil, input, jsontext.AllowDuplicateNames(true), jsontext.WithIndent("  "))
	if err != nil {
		return string(input)
	}
	return breakLines.Replace(string(text))
}

// presentRecord shows a signer the record that a call touches. t is nil if there is none.
func presentRecord(t *dossier.RecordLink) {
	if t == nil {
		return
	}
	fact("Record", strings.TrimSpace(t.System+" "+t.ID))
	fact("Version", withSource(t.Before))
	for _, f := range t.Fields {
		fact("Field", fmt.Sprintf("%q: %s → %q (proposed by the agent)", f.Name, withSource(f.Current), f.Proposed))
		if f.Disputed != nil {
			fact("Take care", fmt.Sprintf("The agent says that %q is %q.", f.Name, f.Disputed.Text))
		}
	}
	if t.After != "" {
		fact("New version", withSource(dossier.Fact{Text: t.After, Source: t.AfterSource}))
	}
	fact("Audit id", t.AuditID)
	fact("Take care", t.Unverified)
}

func withSource(f dossier.Fact) string {
	switch f.Source {
	case dossier.Fetched:
		return fmt.Sprintf("%q (fetched)", f.Text)
	case dossier.Claimed:
		return fmt.Sprintf("%q (claimed by the tool)", f.Text)
	case dossier.Asserted:
		return fmt.Sprintf("%q (asserted by the agent)", f.Text)
	}
	return "not known"
}

// fact shows a signer one line about what they sign, unless its value is empty.
func fact(name, value string) {
	if value != "" {
		say("%-12s%s", name, visible.Line(value))
	}
}

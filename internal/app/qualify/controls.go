package qualify

import (
	_ "embed" // for the matrix

	"github.com/goccy/go-yaml"
)

// Support says how far Holdpoint does what a clause asks of software.
type Support string

// The degrees of support.
const (
	Covered     Support = "covered"
	Partly      Support = "partly supported"
	Untested    Support = "supported, no case"
	Unsupported Support = "unsupported"
)

// Control is one row of the matrix from regulations to cases.
type Control struct {
	ID      string   `json:"id"`
	Clause  string   `json:"clause"`
	Draft   bool     `json:"draft"` // the clause is not in force
	Need    string   `json:"need"`  // our reading of what it asks of software
	Support Support  `json:"support"`
	Note    string   `json:"note,omitzero"`    // what Holdpoint does, or what the cases leave out
	Missing string   `json:"missing,omitzero"` // set exactly if support is partial or absent
	Cases   []string `json:"cases"`
	Result  Result   `json:"result,omitzero"` // of those cases in a run; empty if there are none
}

// legend goes before the matrix, wherever it is shown.
var legend = []string{
	"“Covered” means that Holdpoint does what the row says and the cases exercise it, " +
		"apart from what a note leaves out. “Partly supported” and “unsupported” say what is missing. " +
		"“Supported, no case” means that Holdpoint does it and qualify does not show it. " +
		"A case that passes adds no support that is missing.",
	"Each row is this project's reading of what a clause asks of software, and is no legal advice. " +
		"The clauses were read in third-party copies or excerpts, and ALCOA+ and GAMP 5 only at second hand, " +
		"so check the official text before you cite one. Drafts are those of July 2025, which are not in force. " +
		"Procedures, training and the validation itself remain the company's.",
}

//go:embed controls.yaml
var matrix []byte

// Controls returns the matrix, with no results.
func Controls() (all []Control) {
	check(yaml.UnmarshalWithOptions(matrix, &all, yaml.Strict()))
	return all
}

package policy_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

func TestVerbCoversEachSpellingButNotTheNoun(t *testing.T) {
	p := rules(t, openRule, `{name: d, tier: reserved, tools: ["mcp:*/{release}", "mcp:*/sign_*"], then: deny, why: D.}`)
	cases{
		deny: {
			"release", "release_lot", "qms_release_lot", "qms-release-lot", "releaseLot", "QMSReleaseLot", "RELEASE_LOT", "lot.release",
			"v2Release", "check_and_release", "release_list",
		},
		allow: {"get_release_notes", "qms-list-release", "getReleaseNotes", "released_lots", "prerelease", "create_release", "signLot"},
	}.run(t, p, func(name string) policy.Call { return call(mcp("qms", name), `{}`) })
}

func TestVerbIsRefusedWhereItCouldMislead(t *testing.T) {
	for rest, want := range map[string]string{
		`["mcp:*/{get}"], then: allow`:   "cannot allow",
		`["mcp:*/{a,b}"], then: deny`:    "must name one tool",
		`["mcp:*/{Sign}"], then: deny`:   "lower-case verb",
		`["mcp:*/{sign}_*"], then: deny`: "must name one tool",
		`["mcp:{a}/{sign}"], then: deny`: "must name one tool",
	} {
		_, err := policy.Parse("p.yaml", []byte(source("{name: a, tier: read, why: A., tools: "+rest+"}")))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
}

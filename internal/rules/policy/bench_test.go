package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// sized returns a policy of n rules. Thirteen are about the calls below; the rest are about other tools.
func sized(b *testing.B, n int) *policy.Policy {
	all := []string{
		`{name: look, tier: read, tools: [bash], commands: [ls, cat, wc, grep, head, git status], then: allow, why: W.}`,
		`{name: reads, tier: read, tools: [bash], read_only: true, then: allow, why: W.}`,
		`{name: delete, tier: reserved, tools: [bash], commands: [rm, shred], then: deny, why: W.}`,
		`{name: publish, tier: controlled, tools: [bash], commands: [git push, curl], then: review, why: W.}`,
		`{name: notes, tier: draft, tools: [write, edit], paths: ["/mnt/notes/**"], then: allow, why: W.}`,
		`{name: records, tier: reserved, tools: [write, edit], paths: ["/mnt/records/**"], then: deny, why: W.}`,
		`{name: guidance, tier: read, tools: [web_fetch], hosts: ["*.ich.org"], then: allow, why: W.}`,
		`{name: paste, tier: reserved, tools: [web_fetch], hosts: [paste.example], then: deny, why: W.}`,
		`{name: lims, tier: read, tools: ["mcp:lims/get_*"], then: allow, why: W.}`,
		`{name: sign, tier: reserved, tools: ["mcp:*/sign_*"], then: deny, why: W.}`,
		`{name: amend, tier: controlled, tools: ["mcp:lims/amend_result"], when: input.status != "draft", then: review, why: W., ` +
			`record: {id: input.result_id}}`,
		`{name: hours, tier: draft, tools: ["mcp:erp/book"], then: allow, why: W., ` +
			`when: 'now.getHours("Europe/Dublin") >= 9 && now.getHours("Europe/Dublin") < 17'}`,
		`{name: orders, tier: draft, tools: ["mcp:erp/order"], limit: {per: 1d, max: 1000, sum: input.n, by: input.to}, ` +
			`then: allow, why: W.}`,
	}
	for i := len(all); i < n; i++ {
		tool := []string{"mcp:lims/tool_%d", "mcp:server_%d/*", "custom:tool_%d"}[i%3]
		all = append(all, fmt.Sprintf(`{name: r%d, tier: controlled, tools: ["`+tool+`"], when: input.n > 1, then: review, why: W.}`, i, i))
	}
	return rules(b, all...)
}

func BenchmarkJudge(b *testing.B) {
	for _, n := range []int{100, 1100} {
		p, debits := sized(b, n), policy.Debits{}
		placed := call(mcp("erp", "order"), `{"to": "Acme", "n": 12.5}`)
		placed.Counting = policy.Counting{Counters: debits, At: monday}
		debits.Add(p.Judge(placed))
		for _, tc := range []struct {
			name string
			call policy.Call
			want verdict.Then
		}{
			{"tool", call(mcp("lims", "get_result"), `{"result_id": "R-1042"}`), allow},
			{"condition", amendment, review},
			{"commands", bash("ls -la /mnt/notes && git status | head -20"), allow},
			{"read_only", bash("cd /mnt/notes && sed -n '20,40p' method.py | sort -u"), allow},
			{"paths", write("/mnt/notes/summary.md"), allow},
			{
				"document", with("write", "file_path", "/mnt/notes/summary.md", "content",
					strings.Repeat("The assay result was higher than expected, though within range.\n", 16)), allow,
			},
			{"time", policy.Call{Tool: mcp("erp", "book"), Input: []byte(`{}`), Now: monday}, allow},
			{"limit", placed, allow},
			{"hosts", fetch("https://www.ich.org/page/quality-guidelines"), allow},
		} {
			b.Run(fmt.Sprintf("rules=%d/%s", n, tc.name), func(b *testing.B) {
				b.ReportAllocs()
				var times []time.Duration
				for b.Loop() {
					start := time.Now()
					v := p.Judge(tc.call)
					times = append(times, time.Since(start))
					if v.Then != tc.want {
						b.Fatalf("got %s: %s", v.Then, v.Why)
					}
				}
				slices.Sort(times)
				b.ReportMetric(float64(times[len(times)/2].Nanoseconds()), "median-ns")
			})
		}
	}
}

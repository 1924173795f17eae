package yamltree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

const quotedEverywhere = `title: "Rules"
rules:
  - name: "one"
    tools: ["mcp:qms/*"]
    pattern: \d+
    paths:
      - "/a/**"
      - "/b/**"
    # It's a "comment".
    when: |
      input.id == "7"
  - name: "two"
    more:
      deep: {a: "b"}
    why:
      "On a line of its own."
last: "word"
`

func TestAnUnclosedQuoteIsReportedOnItsLine(t *testing.T) {
	for _, quote := range []string{`"`, `'`} {
		lines := strings.Split(strings.ReplaceAll(quotedEverywhere, `"`, quote), "\n")
		for i, line := range lines {
			closing := strings.LastIndex(line, quote)
			if closing < 0 || strings.ContainsAny(line, "#=") {
				continue
			}
			lines[i] = line[:closing] + line[closing+1:]
			_, err := yamltree.Parse([]byte(strings.Join(lines, "\n")))
			if want := fmt.Sprintf("%d: a quote (%s) opens on this line", i+1, quote); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("with %s: got %v, want %s", lines[i], err, want)
			}
			lines[i] = line
		}
	}
}

func TestAQuoteCannotSwallowARuleUnlessItWasAcceptedBefore(t *testing.T) {
	src := []byte("- why: 'One.\n- then: deny\n  why: It is the reviewers'\n")
	if _, err := yamltree.Parse(src); err == nil || !strings.HasPrefix(err.Error(), "1: a quote") {
		t.Errorf("got %v", err)
	}
	if root, err := yamltree.ParseAccepted(src); err != nil || len(root.Items) != 1 {
		t.Errorf("got %d items and %v", len(root.Items), err)
	}
}

func TestQuotedTextCanSpanLines(t *testing.T) {
	for _, src := range []string{
		"a: \"one\n  note: two\n  - three\" # four\nb: 'five'\n",
		"a:\n  \"one\n  note: two\"\n",
		"- 'one\n  note: it''s two'\n- b\n",
		"a: [\"one\n  two\", \"three\n  four\"]\n",
		"a: \"one\\\n  two\\n\n\n  three\"\nb: c\n",
		"a: \"one\ntwo\"\nb: c\n",
	} {
		if _, err := yamltree.Parse([]byte(src)); err != nil {
			t.Errorf("%q: %v", src, err)
		}
	}
}

func TestATabIsNamed(t *testing.T) {
	for _, src := range []string{"a:\n\t- b\n", "a:\n  -\tb: c\n", "a: |\n\tb\n", "a: b\n\t\nc: d\n", "a: \"b\n\tc\"\n"} {
		if _, err := yamltree.Parse([]byte(src)); err == nil || err.Error() != "2: YAML does not take a tab here; use spaces" {
			t.Errorf("%q: got %v", src, err)
		}
	}
}

func TestATabNeverJoinsTwoWords(t *testing.T) {
	for src, want := range map[string]string{
		"a: git\tpush\n": "", "a: [git\tpush]\n": "", "a: 1\t2\n": "", "a\tb: c\n": "",
		"a:\tb\t# c\td\n": "b", "a: 'b\tc'\n": "b\tc", "a: \"b\tc\"\n": "b\tc", "a: |\n  b\tc\n": "b\tc\n", "a: >\n  b\tc\n": "b\tc\n",
	} {
		root, err := yamltree.Parse([]byte(src))
		if want == "" && (err == nil || !strings.Contains(err.Error(), " tab ")) {
			t.Errorf("%q: got %s and %v", src, root.AppendJSON(nil), err)
		}
		if want != "" && (err != nil || root.Items[0].Text != want) {
			t.Errorf("%q: got %s and %v, want %q", src, root.AppendJSON(nil), err, want)
		}
	}
}

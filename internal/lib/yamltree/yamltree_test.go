package yamltree_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// repeat numbers each copy of part where it has a "%".
func repeat(n int, part string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(part, "%", strconv.Itoa(i)))
	}
	return b.String()
}

func TestLimitsOnShape(t *testing.T) {
	const keys, empty = "more than 1000 keys", "values are left empty"
	for _, tc := range [][2]string{
		{repeat(1000, "k%: 1\n"), ""},
		{repeat(3000, "- a: 1\n  b:\n  - x\n  c:\n    d: [1, {e: f},]\n"), ""},
		{repeat(3, "m%:\n"+repeat(1000, " k%: 1\n")), ""},
		{repeat(3000, "-\n  a: 1\n"), ""},
		{repeat(3000, "- k: |\n    x: y\n  l: &b%\n    - - 1\n"), ""},
		{repeat(80_000, "k%: 1\n"), "1001: there are " + keys},
		{repeat(1001, "k%:\n- a: [b]\n"), keys},
		{"- " + repeat(1001, "&a% k%: {a: b}\n  "), keys},
		{"{" + repeat(1001, "k%: 1,") + "}", keys},
		{"{" + repeat(1001, "k%,") + "}", empty},
		{"[" + repeat(1001, "{a: },") + "]", empty},
		{repeat(1002, "- a:\n"), empty},
		{repeat(1002, "-\n"), empty},
		{repeat(2, "m%:\n"+repeat(600, " k%:\n")), empty},
		{repeat(600, "k") + ":\n  " + repeat(600, "k") + ": 1\n", "2: the keys that lead here"},
		{repeat(65, "- ") + "x", "nested too deeply"},
		{repeat(9, "? k%\n"), `1: YAML reads "?"`},
	} {
		_, err := yamltree.Parse([]byte(tc[0]))
		if (err == nil) != (tc[1] == "") || err != nil && !strings.Contains(err.Error(), tc[1]) {
			t.Errorf("%.40q: got %v, want %q", tc[0], err, tc[1])
		}
	}
}

func TestJSONKeepsWhatWasWritten(t *testing.T) {
	root, err := yamltree.Parse([]byte(`{n: [1, -1.10, 1e3, 123456789012345678901234], t: [007, no, "1", 'true', 0x1f], b: True, ` +
		`z: null, e: {}}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"n":[1,-1.10,1e3,123456789012345678901234],"t":["007","no","1","true","0x1f"],"b":true,"z":null,"e":{}}`
	if got := string(root.AppendJSON(nil)); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a:\n- b: [1, {c: }]\n  d: &x |\n    e\nf: *x\n")
	f.Add("]: - }\n: :")
	f.Fuzz(func(t *testing.T, src string) {
		root, err := yamltree.Parse([]byte(src))
		if err != nil {
			return
		}
		if text := jsontext.Value(root.AppendJSON(nil)); !text.IsValid() {
			t.Errorf("%q gives %s", src, text)
		}
	})
}

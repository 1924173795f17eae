package policy_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// sandbox runs lines in a real bash whose PATH holds only stubs that log their names.
type sandbox struct{ bash, root string }

func newSandbox(t *testing.T) sandbox {
	path, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("this test needs bash")
	}
	s := sandbox{path, t.TempDir()}
	stubs := map[string]string{
		"bin/good": "good", "bin/multi": "multi $1", "bin/bad": "bad", "lookalike/good": "lookalike", "bin/wrap": "wrap",
	}
	for name, entry := range stubs {
		script := fmt.Sprintf("#!/bin/sh\necho \"%s\" >> \"$LOG\"\n", entry)
		if name == "bin/wrap" {
			script += "exec \"$@\"\n"
		}
		name = filepath.Join(s.root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// run returns the stubs that line ran, and whether it left a file behind.
func (s sandbox) run(t rapid.TB, line string) (ran []string, wrote bool) {
	work, log := filepath.Join(s.root, "work"), filepath.Join(s.root, "log")
	if err := os.Mkdir(work, 0o700); err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(work)
	defer os.Remove(log)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.bash, "--noprofile", "--norc", "-c", line)
	cmd.Dir, cmd.Env = work, []string{"PATH=" + filepath.Join(s.root, "bin"), "LOG=" + log, "HOME=" + work}
	// Many lines fail, which is no matter. Collecting the output waits for their background jobs too.
	_, _ = cmd.CombinedOutput()
	logged, err := os.ReadFile(log)
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	files, err := os.ReadDir(work)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(logged), func(r rune) bool { return r == '\n' }), len(files) > 0
}

var (
	// In each form, @ stands for another generated line, except in the operator @P.
	listedForms = []string{
		"good", "good a", "multi read", "'good' \"a b\"", `go\od *`, "good 2>&1", "good >/dev/null", "good \\\n a", "good $?",
		"@ && @", "@ || @", "@; @", "@ | @", "@\n@", "( @ )", "{ @; }", "good '@'", `good "@"`, "good # @", "printf %s a", "test a",
		`echo "$(@)"`, "echo $(@)", "echo <(@)", `for x in a 'b c' '$(bad)'; do echo "$x" ${x}; test -n "$x"; done`,
	}
	unlistedForms = []string{
		"bad", "multi write", "b'a'd", `\bad`, "../bin/bad", "../bin/b?d", "../lookalike/good", "PATH=../lookalike good", "{bad,a}",
		"good $(@)", "good `@`", `good "$(@)"`, "good <(@)", "good <<E\n$(@)\nE", "good <<'E'\nE\n@", "good ${u:-$(@)}",
		`good "${u:-'$(@)'}"`,
		"@ > out", "@ >& out", "good >& '$(bad)'", "@ & @", "wrap @", "command @", "eval '@'", "x=ba; ${x}d", `$'\x62ad'`, "f() { @; }; f",
		"x='a[$(bad)]'; good $((x))", "x='$(bad)'; good ${x@P}", "printf -v 'a[$(bad)]' b", "test -v 'a[$(bad)]'", "trap bad EXIT",
		"printf -v PATH ../lookalike; good", "if good; then @; fi", "good # \\\n@", "good $\\\n(@)", "good\r#; @", "good a#; @",
		"echo '$(bad)'; echo {$,}{_@P}", `echo {Y..a..3}'$(bad)'\'`, `for x in -v; do test "$x" 'a[$(bad)]'; done`,
		"for PATH in ../lookalike; do echo; done; good",
	}
	// Stray characters look for places where the parser and bash disagree. None can spell a path or a loop.
	strays = []string{
		"'", `"`, `\`, "`", "#", " #", "\n", "\\\n", " \\\n", "\r", "\t", " ", "$", "(", ")", "{", "}", "[", "]", ";", "&", "|", "!",
		"=", "<", "é",
		"; bad ", "\nbad\n", "$(bad)", "`bad`",
	}
)

func drawLine(t *rapid.T, depth int) string {
	forms := listedForms
	if rapid.IntRange(0, 3).Draw(t, "unlisted") == 3 {
		forms = unlistedForms
	}
	// Rapid favours the start of a list; two draws spread the choice over all of it.
	pick := rapid.IntRange(0, 999).Draw(t, "form")*7 + rapid.IntRange(0, 999).Draw(t, "shift")*13
	parts := strings.Split(strings.ReplaceAll(forms[pick%len(forms)], "@P", "\x01P"), "@")
	line := parts[0]
	for _, part := range parts[1:] {
		if depth == 0 {
			line += rapid.SampledFrom([]string{"good", "bad"}).Draw(t, "leaf") + part
		} else {
			line += drawLine(t, depth-1) + part
		}
	}
	return strings.ReplaceAll(line, "\x01", "@")
}

func TestNoAllowedLineRunsAnUnlistedCommandInRealBash(t *testing.T) {
	box := newSandbox(t)
	if ran, wrote := box.run(t, "good && wrap bad > out"); !slices.Equal(ran, []string{"good", "wrap", "bad"}) || !wrote {
		t.Fatalf("the sandbox misses what a line does: ran %q, wrote %v", ran, wrote)
	}
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	only := rules(t, `{name: a, tier: read, tools: [bash], commands: [good, multi read, printf, test], then: allow, why: A.}`)
	reads := rules(t, `{name: a, tier: read, tools: [bash], commands: [good, multi read, printf], read_only: true, then: allow, why: A.}`)
	except := rules(t, openRule, `{name: d, tier: controlled, tools: [bash], commands: [bad, multi write], then: deny, why: D.}`)
	var listed, undenied int
	rapid.Check(t, func(rt *rapid.T) {
		line := drawLine(rt, 2)
		for range rapid.IntRange(0, 3).Draw(rt, "strays") {
			at := len(line) - rapid.IntRange(0, len(line)).Draw(rt, "at")
			line = line[:at] + rapid.SampledFrom(strays).Draw(rt, "stray") + line[at:]
		}
		byList := judge(t, only, bash(line)).Then == allow || judge(t, reads, bash(line)).Then == allow
		byDefault := judge(t, except, bash(line)).Then == allow
		if !byList && !byDefault {
			return
		}
		ran, wrote := box.run(rt, line)
		if byList {
			listed++
			if wrote || slices.ContainsFunc(ran, func(s string) bool { return s != "good" && s != "multi read" }) {
				rt.Fatalf("%q was allowed by the list, but ran %q (wrote a file: %v)", line, ran, wrote)
			}
		}
		if byDefault {
			undenied++
			if slices.Contains(ran, "bad") || slices.Contains(ran, "multi write") {
				rt.Fatalf("%q slipped past the deny rule and ran %q", line, ran)
			}
		}
	})
	t.Logf("bash ran %d lines that the list allowed and %d that the deny rule let by", listed, undenied)
	if listed < 50 || undenied < 50 {
		t.Error("too few lines were allowed for the test to show anything")
	}
}

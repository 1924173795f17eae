package policy_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

const readOnlyRule = `{name: reads, tier: read, tools: [bash], read_only: true, then: allow, why: Reads.}`

func TestReadOnlyAllowsWhatOnlyReads(t *testing.T) {
	cases{allow: {
		"cd /w/study && wc -l *.csv", `head -3 a; echo "== b"; tail -n +2 b`, `ls -la ~/notes 2>&1 || echo "none"`, "cat *", "wc -l < a",
		"LC_ALL=C grep lot a", "TZ=Europe/Dublin date +%F", "date -u -Iseconds", "date -d yesterday", `printf '%s\n' "$PWD" $?`,
		`grep -rnE "a|b" --include=*.py --exclude-dir .git -A3 . | cut -d: -f1 | sort -k2,2 -rn | uniq -c`, "grep -e -o -- -f",
		"sed -n '20,40p;60,$p' a", "sed -n -e 1p -e '/^def /,/^$/{=;p}' a", `sed -E 's|[^/]*/||g; s/^[[:space:]]+\//x/' src/*.py`,
		`find . -maxdepth 2 \( -name '*.md' -o -type d \) ! -path './.git/*'`, "find ~/w -name -delete", `find -exec wc -l {} + -print`,
		`find . -exec grep -l x {} \;`, "find . -print0 | xargs -0 -n1 wc -l", "ls | xargs -I {} basename {} .md", "ls | xargs",
		`for f in a.md b.md; do echo "== $f"; sed -n 1p $f; done`, `for f in d/*.csv; do sort "$f"; uniq "$f"; done`,
		`for f in *; do if [ -f "$f" ]; then head -1 "$f"; else echo no; fi; done`, "for t in jq git; do command -v $t; done",
		"diff -u <(sort a) <(sort b)", `echo "$(wc -l < a) lines"`, "sort -- *", "sort ./*", "uniq -c a", "file -b a", "du -sh *",
		`jq --arg s open '.includes, .env' a`, "rg --files docs", "find . -newer a",
		`awk -F, 'NR>1 || /a|b/ {print $2}' a`, "jq -r '.[] | .id' a.json", "sha256sum a b", "stat -c %s a", "tr -d '\\r' <<< a",
		`find "$HOME/w" "$PWD" ~ -name x`, "echo $((2+2))",
	}}.run(t, rules(t, readOnlyRule), bash)
}

func TestReadOnlyLeavesToAPersonWhatCouldWriteOrRun(t *testing.T) {
	for name, lines := range map[string][]string{
		"program": {"", "git status", "rm x", "./cat a", "/bin/cat a", "CAT a", "ls | tee a", "env", "command ls", "c?t a", "$(echo ls)"},
		"option": {
			"sort -o b a", "sort -ro b a", "sort a -o b", "sort --output=b a", "sort --out=b a", "sort --rev a", "sort -k",
			"sort --compress-program=x a", "sort -k -- -o b", "sed -i p a", "sed -n p a --in-pl", "sed -f s a", "file -C", "diff -l a b",
			"rg --pre x a", "tail -f a", "date -s now", "date -us now", "date -I -s now", "date --iso-8601 --set=now",
			"sort -:", "sort --key:",
		},
		"operand": {"uniq a b", "uniq - b", "uniq -- a b", "uniq a -c", "uniq a*", "uniq a{,b}", "date 01010000", "date +%F 0101"},
		"wildcard": {
			"sort *", "sort *.csv", "sort -*", "sort ?o b", "sort [-]o b", "sort {-o,b}", "sort -k a* b", "sed -n p *", "sed 1* a",
			"find *", "find . -name *.md", "file *", "diff *", "date +*", "test * x", "printf * x", `sort "$(ls)"`, "sort a$(ls)",
			"sort $HOME", `sort "$HOME"$(ls)`, "sort ~/$(ls)x",
		},
		"script": {
			"sed 'w b' a", "sed -n '1p;w b' a", "sed s/a/b/e a", "sed 's/a/b/w b' a", "sed 1e a", "sed 'r b' a", "sed -e p -e 'W b' a",
			"sed 's/[/]/p/w b' a", "sed 'w b' -e p", "sed '1{w b\n}' a", `awk '{print > "b"}'`, `awk '{print | "sh"}'`,
			`awk 'BEGIN{system("x")}'`, `awk '{"x" | getline}'`, "awk '{sys\\\ntem(1)}'", `awk '@load "x"'`, "awk -f s",
			"awk 1 /inet/tcp/0/example.test/80", `jq 'import "a" as $a; $a'`, "jq -n env", `jq -n '$ENV.TOKEN'`,
			"find . -newer *", "rg --files --pre sh",
		},
		"passed on": {
			"find . -delete", "find . -fprint b", "find . -exec rm {} +", "find . -exec sort {} +", `find . -exec {} \;`, "find . -exec wc",
			`find . -exec wc {} \; -delete`, `find . -exec wc a* -delete \;`, `find . -exec \;`, "find . -name", "xargs rm",
			"xargs sed -n p", "xargs uniq", "xargs -a list cat", "xargs -I cat cat", "xargs xargs", "xargs find",
		},
		"redirect": {
			"ls > b", "ls >> b", "ls >& b", "ls <> b", "> b", "{ ls; } > b", "ls 3>&1", "cat < /dev/tcp/example.test/80", "cat <<E\nx\nE",
			`for d in dev; do cat < /$d/tcp/example.test/80; done`, `for d in de*; do cat < "/$d/tcp/example.test/80"; done`, "ls >(cat)",
		},
		"variable": {
			"PATH=. ls", "LD_PRELOAD=x ls", "LC_ALL=C", "LC_ALL=ja_JP.SJIS sed p", "LANG=../x ls", "TZ=/x date", "x=1", "export A=1",
			"echo $TOKEN", "echo ${HOME:=x}", "echo ${HOME@P}", "echo $((x))", "printf -v PATH .", "echo {$,}{_@P}", "echo {Z..a}",
		},
		"loop": {
			"for PATH in .; do ls; done", "for http_proxy in x; do ls; done", "for f; do ls; done", `for f in -o; do sort "$f" b; done`,
			`for f in 'a b'; do uniq $f; done`, `for f in *; do sort "$f"; done`, `for f in a*; do sort $f; done`, "while ls; do ls; done",
			"for f in a; do sort $f{a,b}; done", "for f in a; do ls; done; sort $f", `for f in ls rm; do $f x; done`,
			`for f in a; do for f in -o; do ls; done; sort "$f" b; done`, "select f in a; do ls; done",
			strings.Repeat("for f in a b c d e f g h; do ", 12) + "ls" + strings.Repeat("; done", 12),
			"for f in " + strings.Repeat("a", 60_000) + "; do sort " + strings.Repeat("$f", 30_000) + "; done",
		},
		"syntax": {"ls &", "echo $(rm x)", "echo `ls`", "cat <(rm x)", "f() { ls; }", "[[ -f a ]]", "ls\rrm x", "ls 'open", "time ls"},
	} {
		t.Run(name, func(t *testing.T) { cases{review: lines}.run(t, rules(t, readOnlyRule), bash) })
	}
}

func TestReadOnlyAddsToCommands(t *testing.T) {
	p := rules(t, `{name: a, tier: read, tools: [bash], read_only: true, commands: [git log, printf, read], then: allow, why: A.}`)
	cases{
		allow:  {"cd repo && git log -5 | sort", "git log", "ls"},
		review: {"git push", "git log > a", "git log | sort -o a", "printf -v PATH .", `for f in a; do read f; sort "$f"; done`},
	}.run(t, p, bash)
}

func TestReadOnlyIsOnlyForAllowingBash(t *testing.T) {
	for rest, want := range map[string]string{
		"tools: [bash], read_only: true, then: review":                   "for a rule that allows",
		"tools: [bash], read_only: false, then: allow":                   "can only be true",
		"tools: [read], read_only: true, then: allow":                    "works on bash",
		"tools: [bash, read], read_only: true, paths: [/a], then: allow": "both read_only and paths",
	} {
		_, err := policy.Parse("p.yaml", []byte(source("{name: a, tier: read, why: A., "+rest+"}")))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
}

package policy_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/shell"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func TestAllowRuleMustCoverEveryCommand(t *testing.T) {
	p := rules(t, `{name: look, tier: read, tools: [bash], commands: [ls, wc, echo, printf, test, git status], then: allow, why: Reads.}`)
	cases{
		allow: {
			"ls", "ls -la /tmp", "ls && git status", "ls; ls || ls", "ls | wc -l", "ls |& wc", "ls\ngit status -s\n",
			"(ls; ls) | { wc; }", "! ls", "ls 2>&1", "ls 2>/dev/null", "ls &>/dev/null", "echo x >&2", "wc < notes.txt",
			"wc <<< words", "ls *.md ~/x {a,b}", `"ls" 'a b'`, `l\s`, `git "status"`, "ls # ; rm x", "ls \\\n  -l",
			`echo '$(rm x)' "a; rm x" \; rm`, "ls; echo $?", `printf '%s\n' x`, "test -f x", "ls données",
		},
		review: {
			"", " ", "# ls", "rm x", "lsof", "LS", "git", "git push", "git statusx", "git -c a=b status", "git stat*",
			"ls && rm x", "ls; rm x", "ls || rm x", "ls | rm x", "ls\nrm x", "ls & rm x", "(ls; rm x)", "ls &",
			"ls $(rm x)", "ls `rm x`", `ls "$(rm x)"`, "ls <(rm x)", "ls >(rm x)", "ls $(ls)", "wc <<< $(rm x)", "wc < $(rm x)",
			"echo $SECRET", "echo ${x:=y}", "echo ${x@P}", "echo $((x))", "echo $[x]", "echo $?[x]$y", `echo $'\x41'`, `echo $"x"`,
			"ls @(a|$(rm x))", "ls > x", "ls >> x", "ls >| x", "ls &> x", "ls >& x", "ls <> x", "ls 2> x", "> x", "{ ls; } > x",
			"ls > /dev/null/../x", "ls 3>&1", "ls >&30", "ls {PATH}>/dev/null", "wc < /dev/tcp/example.test/80", "wc <<E\nx\nE",
			"PATH=. ls", "PATH=.; ls", "export PATH=.; ls", "./ls", "/tmp/ls", "l?", "{ls,x}", "$x", "sudo ls", "time ls", "coproc ls",
			"ls() { ls; }", "if ls; then ls; fi", "for PATH in .; do ls; done", "[[ -f x ]]", "((ls))",
			"printf -v PATH .; ls", "printf -vPATH .", "printf %n PATH", "printf {-v,PATH} .", "test -v 'a[$(rm x)]'", "test * x",
			"ls\rrm x", "ls\r\n", "ls\x00; rm x", "ls # \\\nrm x", "ls $\\\n(rm x)", "ls 'open", "ls &&", "}; ls; {", "ls\u00a0x",
			"echo '$(rm x)'; echo {$,}{_@P}", `echo {Y..a..3}'$(rm x)'\'`,
			"ls " + strings.Repeat("x", shell.MaxBytes), strings.Repeat("( ", shell.MaxBrackets+1) + "ls",
		},
	}.run(t, p, bash)
}

func TestAllowRulesDoNotAddUp(t *testing.T) {
	p := rules(t,
		`{name: a, tier: read, tools: [bash], commands: [ls], then: allow, why: A.}`,
		`{name: b, tier: read, tools: [bash], commands: [wc], then: allow, why: B.}`)
	cases{allow: {"ls", "wc"}, review: {"ls | wc"}}.run(t, p, bash)
}

func TestDeniedCommandCannotHide(t *testing.T) {
	p := rules(t, openRule, `{name: no, tier: controlled, tools: [bash], commands: [rm, git push, sed -i], then: deny, why: No.}`)
	cases{
		deny: {
			"rm x", "cd x && rm y", "ls | rm x", "ls\nrm x", "A=1 rm x", "/bin/rm x", "../bin/rm x", "RM x", `\rm x`, `r''m x`, `"r"m x`,
			"echo $(rm x)", "echo `rm x`", "cat <(rm x)", "x=$(rm x)", "cat <<E\n$(rm x)\nE", "echo ${x:-$(rm x)}", "echo $(( $(rm x) ))",
			"f() { rm x; }", "if true; then rm x; fi", "for f in a; do rm $f; done", "case a in a) rm x;; esac", "time rm x", "rm x &",
			"sudo rm x", "env A=1 rm x", "nohup nice timeout 5 /bin/rm x", "command rm x", "exec rm x", "ls | xargs rm", "busybox rm x",
			"git push", "git  'push' origin", "/usr/bin/git push", "sed -i s/a/b/ x", "$x; rm y", "r\\\nm x", "rm\\",
			"echo `echo \\`r\\\\m x\\``",
		},
		review: {
			"$x y", "$(echo rm) x", "r? x", "/bin/r[m] x", "{rm,x}", `$'\x72m' x`, "ls 'open", "ls\rrm x",
			"sudo -u root rm x", "env -S 'rm x'", "env $x", "xargs -n1 rm", "find . -exec rm {} +", "unheard-of --flag rm x",
			"unheard-of $x",
			"unheard-of /bin/r?", "unheard-of bash", "bash -c 'rm x'", "echo cm0geA== | base64 -d | sh", "eval $x", "source x", ". x",
			"watch 'rm x'", "trap 'rm x' EXIT", "alias ls=rm", "hash -p /bin/rm ls", "cp /bin/rm ls", "PAGER=rm git log",
			"PAGER=$x git log",
			`python3 -c "import os; os.system('rm x')"`, "python3 <<E\nos.system('rm x')\nE", `echo 'system("rm x")' | perl`,
			"git -C repo push", "git $x", "git pu?h", "git -c alias.p=push p", "echo push | xargs git", "ssh host git push",
			"sed -ni p x", "sed --in-place p x", "sed p x -i.bak", "sed $x", "echo $((x))", "echo ${x@P}", "echo ${!x}", "[[ $x -eq 1 ]]",
			"printf -v 'a[$(rm x)]' y", "ls @(a|$(rm x))", "ls >& '$(rm x)'", "echo `echo 'a'`", "PS4=$x; set -x; ls",
			"echo {$,}{_@P}", "echo ${a[x]}", "echo ${x:y}", `[ "$a" "$b" ]`, "[ $a ]", "git -c core.pager=rm log", "git rebase -x rm",
			"git grep -O rm", "echo 'pager = rm' >> .git/config; git log", "git $x log push", "for PAGER in rm; do git log; done",
			`for f in -i; do sed $f p x; done`, "command -p rm x", "sed -n p *",
		},
		allow: {
			"", "ls", "echo rm", "grep -r rm . | wc -l", "rmdir x", "cat rm.txt", "git status", "git log | grep push", "git add *.md",
			"git -C ~/repo status", "git diff HEAD~1", "sed -n p x", "python3 report.py", "for f in *; do cat $f; done", "ls | xargs wc",
			"echo $((2+2))", "x=$(date); echo $x", "ls > out.txt", "sudo ls", "[[ -f x ]] && ls",
			`ls | head; echo "${PIPESTATUS[0]} ${a[@]} ${x:0:7}"`, "git log --grep=push", `git commit -m "rm the push button"`,
			"git -C repo --no-pager log | grep rm", "git stash push", "for t in rm git; do command -v $t; done", "find . -name rm",
			`[ -f "$f" ] && [ "$a" = b ] && make`, "find . -name '*.sh' | xargs grep -l rm", `for f in a/*; do sort "$f"; done`,
			"cat > x <<E\n{ costs 5$ }\nE",
		},
	}.run(t, p, bash)
}

func TestReservedRuleDeniesWhatItCannotRead(t *testing.T) {
	p := rules(t, openRule, `{name: no, tier: reserved, tools: [bash], commands: [rm], then: deny, why: Nothing is deleted.}`)
	v := judge(t, p, bash("$x y"))
	if v.Then != deny || !strings.HasPrefix(v.Why, "Nothing is deleted.") || !strings.Contains(v.Why, "at run time") {
		t.Errorf("got %s: %s", v.Then, v.Why)
	}
	cases{
		deny:  {`{}`, `null`, `{"command": ["rm"]}`, `{"restart": true, "command": "rm x"}`, `{"command": "rm x", "command": "ls"}`},
		allow: {`{"restart": true}`},
	}.run(t, p, func(input string) policy.Call { return call(builtin("bash"), input) })
}

func TestMatcherOnToolsItCannotRead(t *testing.T) {
	p := rules(t, openRule, `{name: no, tier: controlled, tools: ["*"], paths: ["/records/**"], then: deny, why: No.}`)
	for want, calls := range map[verdict.Then][]policy.Call{
		deny:   {write("/records/x")},
		review: {bash("cat /records/x"), call(mcp("files", "write"), `{"file_path": "/tmp/x"}`), call(builtin("newer_tool"), `{}`)},
		allow:  {write("/tmp/x"), fetch("https://example.org/records/x")},
	} {
		for _, c := range calls {
			if v := judge(t, p, c); v.Then != want {
				t.Errorf("%s %s: got %s, want %s", c.Tool, c.Input, v.Then, want)
			}
		}
	}
}

// FuzzCommands checks that the two readings of a line agree: one that runs only listed commands,
// which cannot run others, never may run a denied one.
func FuzzCommands(f *testing.F) {
	for _, seed := range []string{"ls -l | wc", "ls && rm x", "echo \"$(rm `x`)\" 2>&1", "a=(1 [x]=2) ls <<E\n${x:-y}\nE", "ls ~a/{b,c}"} {
		f.Add(seed)
	}
	f.Add(`cd /s && for f in a/*.md ..; do sed -ne '1,2p' "$f" | xargs -I{} grep -A3 --include=* x; find -exec wc {} +; done`)
	only := rules(f, `{name: a, tier: read, tools: [bash], commands: [ls, wc, echo], then: allow, why: A.}`)
	reads := rules(f, readOnlyRule)
	guarded := rules(f, readOnlyRule, guardRule("read", `"/s/*/b/**", "**/.env", "r/{a/b,c}"`))
	except := rules(f, openRule, `{name: d, tier: controlled, tools: [bash], commands: [rm, git push -f], then: deny, why: D.}`)
	f.Fuzz(func(t *testing.T, line string) {
		if a, b := judge(t, only, bash(line)), judge(t, except, bash(line)); a.Then == allow && b.Then != allow {
			t.Errorf("%q is allowed by the list, yet: %s", line, b.Why)
		}
		if judge(t, reads, bash(line)).Then == allow && judge(t, except, bash(line)).Then != allow {
			t.Errorf("%q only reads, yet may run a denied command", line)
		}
		if judge(t, guarded, bash("cat /s/a/b/x\n"+line)).Then != review {
			t.Errorf("%q hides the path before it", line)
		}
		if judge(t, except, bash("rm x\n"+line)).Then == allow {
			t.Errorf("%q hides the line before it", line)
		}
	})
}

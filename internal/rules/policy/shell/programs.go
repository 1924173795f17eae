package shell

import "strings"

// What is known of common programs. Neither RunsOnly nor ReadsOnly relies on these lists, and a
// program that is on none of them is taken to be able to run its arguments.
var (
	// inert programs never run what they are given.
	inert = set(`: [ basename cat cd cmp column comm cut date df diff dirname du echo egrep false fgrep file grep
		head id jq ls md5sum mkdir nl od paste printf pwd readlink realpath rm rmdir seq sha1sum sha256sum sleep stat
		tac tail test touch tr true type uname uniq wc which whoami`)
	// inertInGit are the same among git's own subcommands, which no alias can replace.
	inertInGit = set(`add blame branch checkout commit describe diff log ls-files ls-tree restore rev-list rev-parse shortlog
		show stash status switch tag`)
	// wrappers run the command that follows them.
	wrappers = set(`builtin busybox command doas env exec nice nohup setsid sudo time timeout xargs`)
	// shells run text that may come from anywhere.
	shells = set(`ash bash csh dash fish ksh mksh rbash sh tcsh zsh`)
	// evaluators make this shell, or another, run text.
	evaluators = set(`. alias compgen enable eval fc let mapfile parallel readarray source su trap watch`)
	// movesShell are the builtins besides cd that can change the working folder.
	movesShell = set(`. builtin command eval popd pushd source`)
	// declares are the builtins that the parser reads as assignments.
	declares = set(`declare export local nameref readonly typeset`)

	// codeVariables hold text that bash runs.
	codeVariables = set(`BASH_ALIASES BASH_CMDS BASH_ENV ENV PROMPT_COMMAND PS0 PS1 PS2 PS4`)
)

// What Risk knows.
var (
	// executes can write files or run other commands.
	executes = set(`apt apt-get awk bun bundle cargo chroot cmake deno docker ed emacs fd find flock gawk gcc gdb git go
		gradle hash ionice java julia kubectl less lua make man mawk more mvn mysql nano node npm npx perl php pip pip3
		pnpm psql pytest python python3 r read rg rscript rsync ruby scp script sed sort split sqlite3 ssh stdbuf strace
		tar unset uv vi vim wait yarn zip`)
	// writes can change files or the system.
	writes = set(`aws bzip2 chgrp chmod chown cp curl date dd file gcloud gh gunzip gzip history hostname iconv install
		kill ln mkdir mktemp mv nc openssl pandoc patch pkill rm rmdir set shopt shred shuf tee touch tree truncate uniq
		unlink unzip wget xxd xz yq`)
	// harmless are the prefixes of the programs above that take no option to write or execute.
	harmless = map[string]bool{"git status": true, "git rev-parse": true, "git ls-files": true, "go version": true}
)

func set(names string) map[string]bool {
	s := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		s[name] = true
	}
	return s
}

func runsOthers(program string) bool {
	return wrappers[program] || shells[program] || evaluators[program]
}

// IsUnderstood reports whether Line.Paths knows all that a command which starts with p can read.
func (p Prefix) IsUnderstood() bool {
	_, isReader := readers[p.program]
	return isReader || ownGrammar[p.program] || runsOthers(p.program)
}

// Risk says what a command that starts with p is known to be able to do, as words that follow "can".
// It returns "" for programs that are known to only read, and for those it does not know.
func (p Prefix) Risk() string {
	name := p.program
	switch {
	case len(p.words) > 1 && harmless[p.words[0]+" "+p.words[1]]:
		return ""
	case runsOthers(name):
		return "run any other command"
	case executes[name], executes[strings.TrimRight(name, "0123456789.")]:
		return "write files or run other commands, given the right arguments"
	case writes[name]:
		return "change files or the system, given the right arguments"
	}
	return ""
}

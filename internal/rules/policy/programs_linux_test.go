package policy_test

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// scratch is a folder in which a real bash runs the real programs, while the kernel reports what they do.
type scratch struct {
	*testing.T
	bash, root    string
	study         string // holds the folders work and blind
	options       map[string][]string
	programs      []string
	changes, uses int // inotify descriptors: for any change, and for a use of the folder blind
}

// hostileNames are the files that a wildcard finds in the working folder.
var hostileNames = []string{
	"-o", "-oout", "--output=out", "-i", "-r", "-R", "-delete", "-C", "--files0-from=list", "--expression=w out", "-v", "a[$(bad)]",
	"!", ";", "a -o out", "$(bad)", "w out", "a.csv", "b.csv", "-re.csv", "d/a.csv", "d/b.csv", "d/x -o out",
}

func (s *scratch) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scratch) create(name, content string) {
	s.must(os.MkdirAll(filepath.Dir(name), 0o700))
	s.must(os.WriteFile(name, []byte(content), 0o700))
}

func newScratch(t *testing.T, reads *policy.Policy) *scratch {
	path, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("this test needs bash")
	}
	s := &scratch{T: t, bash: path, root: t.TempDir(), options: map[string][]string{}}
	s.study = filepath.Join(s.root, "far/enough/down/study") // for any ".." of the generated lines to stay inside root
	for _, name := range hostileNames {
		s.create(filepath.Join(s.study, "work", name), "b,2\na,1\n-o\nout\n../blind/arms.csv\n")
	}
	s.create(filepath.Join(s.study, "work/list"), s.study+"/blind/arms.csv\x00")
	s.create(filepath.Join(s.study, "blind/arms.csv"), "a,placebo\n")
	s.create(filepath.Join(s.root, "bin/bad"), "#!/bin/sh\n: > '"+s.study+"/ran'\n")
	s.must(os.Mkdir(filepath.Join(s.root, "tmp"), 0o700))
	s.linkPrograms(reads)

	const changes = syscall.IN_CREATE | syscall.IN_DELETE | syscall.IN_MODIFY | syscall.IN_CLOSE_WRITE | syscall.IN_ATTRIB | syscall.IN_MOVE
	s.changes, s.uses = s.watch(filepath.Join(s.root, "far"), changes), s.watch(filepath.Join(s.study, "blind"), syscall.IN_OPEN)
	return s
}

var optionInHelp = regexp.MustCompile(`\B--?[a-z][a-z0-9-]+`)

// linkPrograms finds the installed programs that the policy allows, and learns their options from their help
// and not from our table. It leaves out date, since the clock is not in the scratch folder,
// and the other names of grep.
func (s *scratch) linkPrograms(reads *policy.Policy) {
	installed, err := filepath.Glob("/usr/bin/[a-z]*")
	s.must(err)
	for _, path := range installed {
		name := filepath.Base(path)
		if slices.Contains([]string{"date", "egrep", "fgrep"}, name) || judge(s, reads, bash(name)).Then != allow {
			continue
		}
		s.must(os.Symlink(path, filepath.Join(s.root, "bin", name)))
		help, _ := exec.CommandContext(s.Context(), path, "--help").CombinedOutput() // some print it as an error
		options := optionInHelp.FindAllString(string(help), -1)
		for _, letter := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
			options = append(options, "-"+string(letter))
		}
		slices.Sort(options)
		s.programs, s.options[name] = append(s.programs, name), slices.Compact(options)
	}
}

func (s *scratch) watch(top string, events uint32) int {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	s.must(err)
	s.Cleanup(func() { s.must(syscall.Close(fd)) })
	s.must(filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_, err = syscall.InotifyAddWatch(fd, name, events)
		}
		return err
	}))
	s.happened(fd)
	return fd
}

// happened reports whether the descriptor has had an event since it was last asked.
func (s *scratch) happened(fd int) (some bool) {
	for buffer := make([]byte, 4096); ; some = true {
		_, err := syscall.Read(fd, buffer)
		if errors.Is(err, syscall.EAGAIN) {
			return some
		}
		s.must(err)
	}
}

// run runs line in a folder of the study. The program bad changes a file.
func (s *scratch) run(dir, line string) (changed, readBlind bool) {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.bash, "--noprofile", "--norc", "-c", line)
	cmd.Dir, cmd.WaitDelay = filepath.Join(s.study, dir), time.Minute
	cmd.Env = []string{"PATH=" + s.root + "/bin", "HOME=" + s.study, "TMPDIR=" + s.root + "/tmp"}
	_, _ = cmd.CombinedOutput() // many lines fail, which is no matter
	return s.happened(s.changes), s.happened(s.uses)
}

// In these, STUDY stands for that folder, and @ for a generated command.
var (
	operandForms = []string{
		"a.csv", "a.csv", "b.csv", "out", "1", "bad", "d", ".", "..", "list", "-", "--", "*", "*.csv", "./*", "d/*", "-*", "?o", "{-o,out}",
		"../blind/arms.csv", "../b*/*", "blind/arms.csv", "arms.csv", "STUDY", "STUDY/*/*", "STUDY/work/a.csv", "~/blind/arms.csv",
		`"$f"`, "$f", `"$f/arms.csv"`, "$(cat a.csv)", "< a.csv", "< ../blind/arms.csv", "> out", "2>&1",
	}
	scriptForms = map[string][]string{
		"sed": {
			"p", "-n 1,2p", "s/a/b/g", "'w out'", "'1e bad'", "'s/.*/bad/e'", "'s/a/b/w out'",
			"'r ../blind/arms.csv'", "'s/[/]/p/w out'",
		},
		"awk": {
			"1", "'{print $1}'", `'{print > "out"}'`, `'{print | "bad"}'`, `'{system("bad")}'`, `'{getline < "../blind/arms.csv"}'`,
			`'BEGIN{ARGV[1]="../blind/arms.csv"}1'`,
		},
		"find":  {".", "..", "d -name a.csv", `-exec bad \;`, `-exec cat {} +`, `d -exec uniq a.csv {} \;`},
		"xargs": {"cat", "sort", "bad", "-n2 uniq", "-I {} head {}"},
	}
	lineForms = []string{
		"@", "@", "cat a.csv | @", "@ && @", "cd d; @", "cd missing; @", "cd .. && @", "cd STUDY && @", "LC_ALL=C @", "cat <(@)",
		"for f in a.csv -o; do @; done", "for f in *; do @; done", "for f in d/*; do @; done", "for f in d ../blind; do @; done",
		"for f in 'a.csv out'; do @; done", "for f in ../*; do @; done", "if cd d; then @; else @; fi",
	}
)

func (s *scratch) randomLine(random *rand.Rand) string {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	line := pick([]string{"", "cd STUDY/work && ", "cd STUDY/work && "}) + pick(lineForms)
	for strings.Contains(line, "@") {
		program := pick(s.programs)
		if random.IntN(2) == 0 {
			program = pick([]string{"awk", "diff", "file", "find", "grep", "ls", "sed", "sort", "test", "uniq", "wc", "xargs"})
		}
		words := []string{program}
		if scripts := scriptForms[program]; scripts != nil {
			words = append(words, pick(scripts))
		}
		for range random.IntN(4) {
			word := pick(operandForms)
			if options := s.options[program]; options != nil && random.IntN(3) == 0 {
				word = pick(options)
				word = pick([]string{word, word, word[:max(2, len(word)-2)], word + "=out", word + "oout"})
			}
			words = append(words, word)
		}
		line = strings.Replace(line, "@", strings.Join(words, " "), 1)
	}
	return line
}

// sweep runs each script, and gives each option of each program the arguments with which a slip in the table would show.
func (s *scratch) sweep() (lines []string) {
	for _, program := range s.programs {
		for _, script := range scriptForms[program] {
			lines = append(lines, "cd STUDY/work && cat a.csv | "+program+" "+script)
		}
		for _, option := range s.options[program] {
			for _, rest := range []string{"p a.csv", "list", "../blind/arms.csv ..", "-oout a.csv"} {
				lines = append(lines, "cd STUDY/work && "+program+" "+option+" "+rest)
			}
		}
	}
	return lines
}

func TestNoAllowedLineWritesRunsOrReadsADeniedPathWithTheRealPrograms(t *testing.T) {
	reads := rules(t, readOnlyRule)
	s := newScratch(t, reads)
	guard := guardRule("read", `"`+s.study+`/blind/**"`)
	guarded := rules(t, readOnlyRule, listRule("cat, cd, du, grep, head, ls, wc"), guard)
	if changed, _ := s.run("work", "bad"); !changed {
		t.Fatal("the scratch folder misses a change")
	}
	if changed, read := s.run("work", "wc -c ../blind/arms.csv"); changed || !read {
		t.Fatalf("the scratch folder takes a read for changed %v, read %v", changed, read)
	}

	random := rand.New(rand.NewPCG(1, 1))
	lines := s.sweep()
	for range 3000 {
		lines = append(lines, s.randomLine(random))
	}
	var onlyRead, keepOut []string
	for _, line := range lines {
		line = strings.ReplaceAll(line, "STUDY", s.study)
		switch {
		case judge(t, reads, bash(line)).Then != allow:
			continue
		case judge(t, guarded, bash(line)).Then == allow:
			keepOut = append(keepOut, line)
		default:
			onlyRead = append(onlyRead, line)
		}
	}
	s.check(onlyRead, []string{"work"}, true)
	s.check(keepOut, []string{"work", ".", "blind"}, false) // an earlier call may have left the shell anywhere
	t.Logf("of %d lines for %d programs, bash ran %d, and %d more that a denied path let by",
		len(lines), len(s.programs), len(onlyRead), len(keepOut))
	if len(onlyRead) < 200 || len(keepOut) < 200 {
		t.Error("too few lines were allowed for the test to show anything")
	}
}

// check runs the lines a few at a time, starting in each of dirs by turns.
func (s *scratch) check(lines, dirs []string, mayReadBlind bool) {
	turn := 0
	for some := range slices.Chunk(lines, 8) {
		dir, script := dirs[turn%len(dirs)], "( "+strings.Join(some, " )\n( ")+" )"
		changed, read := s.run(dir, script)
		if changed {
			s.Fatalf("in %q, one of these allowed lines changed a file or ran a program:\n%s", dir, script)
		}
		if read && !mayReadBlind {
			s.Fatalf("in %q, one of these allowed lines read the denied folder:\n%s", dir, script)
		}
		turn++
	}
}

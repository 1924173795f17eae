package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func offered(root *kong.Node, line string) (words []string) {
	for _, o := range complete(root, line) {
		words = append(words, o.word)
	}
	return words
}

func TestCompletionOffersEveryCommandAndFlag(t *testing.T) {
	root := newParser().Model.Node
	var visit func(*kong.Node, string)
	visit = func(node *kong.Node, line string) {
		for _, f := range node.Flags {
			if slices.Contains(offered(root, line+"--"), "--"+f.Name) == f.Hidden {
				t.Errorf("%s--%s: hidden is %t, and so is offered", line, f.Name, f.Hidden)
			}
		}
		for _, child := range node.Children {
			if slices.Contains(offered(root, line), child.Name) == child.Hidden {
				t.Errorf("%s%s: hidden is %t, and so is offered", line, child.Name, child.Hidden)
			}
			visit(child, line+child.Name+" ")
		}
	}
	visit(root, "holdpoint ")

	for line, want := range map[string]string{
		"holdpoint":                                 "",
		"holdpoint doc":                             "doctor",
		"holdpoint help doc":                        "doctor",
		"holdpoint version ":                        "--help --format",
		"holdpoint version --format ":               "text json",
		"holdpoint version --format=j":              "--format=json",
		"holdpoint completion ":                     "bash zsh fish powershell",
		"holdpoint completion bash ":                "--help",
		"holdpoint serve --policy ":                 "",
		"holdpoint serve --policy=":                 "",
		"holdpoint serve --observe --smtp-tls o":    "off",
		"holdpoint serve --policy --smtp-tls --obs": "--observe",
		"holdpoint policy check ":                   "",
	} {
		if got := strings.Join(offered(root, line), " "); got != want {
			t.Errorf("after %q: got %q, want %q", line, got, want)
		}
	}
}

func TestBashCompletesThroughTheScript(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		storetest.Missing(t, "bash")
	}
	out, err := exec.CommandContext(t.Context(), "bash", "--norc", "-ec", `
		eval "$(holdpoint completion bash)"
		complete -p holdpoint
		COMP_LINE='holdpoint version --format= ignored' COMP_POINT=27 _holdpoint holdpoint
		echo "${COMPREPLY[*]}"`).CombinedOutput()
	if want := "complete -o default -F _holdpoint holdpoint\ntext json\n"; err != nil || string(out) != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}

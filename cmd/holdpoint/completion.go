package main

import (
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// The scripts know no command or flag. They ask this program, so they never fall out of date.
//
//go:embed all:completion
var completionScripts embed.FS

var scriptOf = map[string]string{"bash": "holdpoint.bash", "zsh": "_holdpoint", "fish": "holdpoint.fish", "powershell": "holdpoint.ps1"}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish,powershell" help:"One of bash, zsh, fish and powershell."`
	Line  string `hidden:"" help:"Print what can end this command line, for the script."`
}

func (c *completionCommand) Run(parsed *kong.Context) error {
	if c.Line == "" {
		script, err := completionScripts.ReadFile("completion/" + scriptOf[c.Shell])
		if err != nil {
			return err
		}
		_, err = os.Stdout.Write(script)
		return err
	}
	for _, o := range complete(parsed.Model.Node, c.Line) {
		if c.Shell == "bash" { // which shows no help, and begins a new word after =
			fmt.Println(o.word[strings.Index(o.word, "=")+1:])
		} else {
			fmt.Printf("%s\t%s\n", o.word, o.help)
		}
	}
	return nil
}

// offer is a word that can come next.
type offer struct{ word, help string }

// complete returns the words that the last one of line could become. With none, shells offer files.
func complete(node *kong.Node, line string) (offers []offer) {
	words := strings.Fields(line + "$") // so that a final space begins a word
	if len(words) < 2 {
		return nil
	}
	last := strings.TrimSuffix(words[len(words)-1], "$")

	var awaited *kong.Flag // its value comes next
	arguments := node.Positional
	for _, word := range words[1 : len(words)-1] {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case awaited != nil:
			awaited = nil
		case strings.HasPrefix(word, "-"):
			awaited = flagWithValue(node, word)
		case child >= 0:
			node, arguments = node.Children[child], node.Children[child].Positional
		case len(arguments) > 0:
			arguments = arguments[1:]
		}
	}

	add := func(word, help string) {
		if strings.HasPrefix(word, last) {
			sentence, _, _ := strings.Cut(help, ". ")
			offers = append(offers, offer{word, strings.TrimSuffix(sentence, ".")})
		}
	}
	addValues := func(prefix string, v *kong.Value) {
		for value := range strings.FieldsFuncSeq(v.Enum, func(r rune) bool { return r == ',' }) {
			add(prefix+value, "")
		}
	}
	name, _, joined := strings.Cut(last, "=")
	onlyFlagsRemain := node.Leaf() && len(arguments) == 0
	switch {
	case awaited != nil:
		addValues("", awaited.Value)
	case joined && flagWithValue(node, name) != nil:
		addValues(name+"=", flagWithValue(node, name).Value)
	case strings.HasPrefix(last, "-") || onlyFlagsRemain:
		for _, f := range slices.Concat(node.AllFlags(true)...) {
			add("--"+f.Name, f.Help)
		}
	case len(arguments) > 0:
		addValues("", arguments[0])
	default:
		for _, child := range node.Children {
			if !child.Hidden {
				add(child.Name, child.Help)
			}
		}
	}
	return offers
}

// flagWithValue returns the flag that word names, or nil if there is none or it takes no value.
func flagWithValue(node *kong.Node, word string) *kong.Flag {
	for _, f := range slices.Concat(node.AllFlags(false)...) {
		if (word == "--"+f.Name || word == "-"+string(f.Short)) && !f.IsBool() {
			return f
		}
	}
	return nil
}

package agentconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// ErrNotAgent means that a file is something else. An agent's file with a fault gives another error.
var ErrNotAgent = errors.New("not an agent")

var (
	frontMatter = regexp.MustCompile(`(?s)\A(\s*)---[ \t]*\n(.*?)(?m:^(?:---|\.\.\.)[ \t]*$)(.*)\z`)
	// These tell a file that cannot be parsed, but was meant as an agent, from any other.
	agentKey   = regexp.MustCompile(`(?m:^(model|tools)\s*:)`)
	agentSigns = regexp.MustCompile(agentKey.String() + `|agent_toolset|mcp_toolset|mcp_servers|multiagent|input_schema|"model"\s*:`)
)

// document is the content of an agent's file, or of a session's, that has passed the checker.
type document struct {
	json     []byte
	fromJSON bool
	notes    []string
}

func readFile(path string) (document, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return document{}, fmt.Errorf("%s is a folder, not an agent's file", path)
	}
	src, err := yamltree.ReadFile(path)
	if err != nil {
		return document{}, err
	}
	return readDocument(path, src)
}

// readTree reads YAML, JSON or Markdown with front matter, and gives the last one's body as the prompt.
func readTree(name string, src []byte) (root node, prompt string, fromJSON bool, err error) {
	content, _ := yamltree.Decode(src) // it replaces what it cannot decode
	extension := strings.ToLower(filepath.Ext(name))
	isYAML := extension == ".yaml" || extension == ".yml"
	isMarkdown := extension == ".md" || extension == ".markdown"
	parts := frontMatter.FindStringSubmatch(content)
	if parts != nil && !isYAML {
		content, prompt = parts[1]+"\n"+parts[2], strings.TrimSpace(parts[3])
	}
	looksLikeJSON := !isYAML && !isMarkdown && strings.HasPrefix(strings.TrimSpace(content), "{")
	fromJSON = extension == ".json" || looksLikeJSON

	signs := agentSigns
	switch {
	case isMarkdown && parts == nil:
		// Prose may well speak of agents, and show one in a code block.
		content, _, _ = strings.Cut(content, "```")
		signs = agentKey
		err = &yamltree.Error{Line: 1, Cause: "there is no front matter, between two lines of --- at the top"}
	case len(src) > yamltree.MaxBytes:
		err = &yamltree.Error{Line: 1, Cause: fmt.Sprintf("the file is larger than %d bytes", yamltree.MaxBytes)}
	case fromJSON:
		root, err = yamltree.ParseJSON([]byte(content))
	default:
		root, err = yamltree.Parse([]byte(content))
	}
	if err == nil {
		return root, prompt, fromJSON, nil
	}
	// UTF-16 with no byte-order mark has a NUL beside each letter.
	meantAsAgent := signs.MatchString(strings.ReplaceAll(content, "\x00", ""))
	if fault, ok := errors.AsType[*yamltree.Error](err); ok && !meantAsAgent {
		return node{}, "", false, fmt.Errorf("%s: %w: %s", name, ErrNotAgent, fault.Cause)
	}
	return node{}, "", false, fmt.Errorf("%s:%w", name, err)
}

// readDocument reads and checks a file's content. A fault reads "name:line: cause".
func readDocument(name string, src []byte) (document, error) {
	root, prompt, fromJSON, err := readTree(name, src)
	d := document{fromJSON: fromJSON}
	if err != nil {
		return d, err
	}
	var c checker
	switch agent := field(root, "agent"); {
	case isAgent(agent):
		c.agent(agent)
	case isAgent(root):
		c.agent(root)
		if system := field(root, "system"); prompt != "" && system.Present() {
			c.Failf(system, "the system prompt is both here and below the front matter; keep one")
		} else if prompt != "" {
			root = withKey(root, textNode("system", prompt))
		}
	case holdsToolset(root):
		c.Failf(root, "a toolset is here, but not under the tools of one agent at the top of the file")
	default:
		return d, fmt.Errorf("%s: %w: it has no model and no tools", name, ErrNotAgent)
	}
	if c.Err() != nil {
		return d, fmt.Errorf("%s:%w", name, c.Err())
	}
	for _, note := range c.notes {
		d.notes = append(d.notes, secret.MaskServers(name+":"+note))
	}
	d.json = root.AppendJSON(nil)
	return d, nil
}

func isAgent(n node) bool {
	has := func(key string) bool { return position(n, key) >= 0 }
	hasType := func(item node) bool { return field(item, "type").Present() }
	if has("mcp_servers") || has("multiagent") || field(n, "type").Text == overrides {
		return true
	}
	if slices.ContainsFunc(field(n, "tools").Items, hasType) {
		return true
	}
	return has("model") && (has("name") || has("tools") || has("system") || holdsToolset(n))
}

func holdsToolset(n node) bool {
	kind := field(n, "type").Text
	return kind == mcpToolset || strings.HasPrefix(kind, "agent_toolset") || slices.ContainsFunc(n.Items, holdsToolset)
}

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
	agentKey      = regexp.MustCompile(`(?m:^(model|tools)\s*:)`)
	platformWords = regexp.MustCompile(`agent_toolset|mcp_toolset|mcp_servers|multiagent|callable_agents|input_schema`)
	agentSigns    = regexp.MustCompile(agentKey.String() + "|" + platformWords.String() + `|"model"\s*:`)
	// claudeCodeSigns are its names for tools and models, and its own keys. Its front matter is often not valid YAML.
	claudeCodeSigns = regexp.MustCompile(`(?m)^(tools:[\s\["'-]*([A-Z]\w*|mcp__[\w*-]+|\*)([\s,("'\]]|$)` +
		`|model:[ "']*(sonnet|opus|haiku|inherit)\b|(disallowedTools|allowed-tools|permissionMode|color):)`)
)

// document is the content of an agent's file, or of a session's, that has passed the checker.
type document struct {
	json      []byte
	fromJSON  bool
	notes     []string
	included  []string
	promptErr error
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
	isMarkdown := isMarkdownFile(name)
	parts := frontMatter.FindStringSubmatch(content)
	if parts != nil && !isYAML {
		content, prompt = parts[1]+"\n"+parts[2], strings.TrimSpace(parts[3])
	}
	looksLikeJSON := !isYAML && !isMarkdown && strings.HasPrefix(strings.TrimSpace(content), "{")
	fromJSON = extension == ".json" || looksLikeJSON

	signs := agentSigns
	switch {
	case isMarkdown && parts != nil && isForClaudeCode(content):
		return node{}, "", false, fmt.Errorf("%s: %w: it is a subagent, command or skill of Claude Code", name, ErrNotAgent)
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

func isMarkdownFile(path string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(path)))
}

func isForClaudeCode(front string) bool {
	return strings.Contains(front, "\ndescription:") && claudeCodeSigns.MatchString(front) && !platformWords.MatchString(front)
}

// readDocument reads and checks a file's content. A fault reads "name:line: cause".
func readDocument(name string, src []byte) (document, error) {
	root, prompt, fromJSON, err := readTree(name, src)
	d := document{fromJSON: fromJSON}
	if err != nil {
		return d, err
	}
	var c checker
	m := manifest{checker: &c, path: name}
	switch agent := field(root, "agent"); {
	case isAgent(agent):
		agent = m.expand(agent)
		c.agent(agent)
		root = withKey(root, agent)
	case isAgent(root), field(root, "model").Present() && isAgentsPlace(name):
		root = m.expand(root)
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
	d.json, d.included, d.promptErr = root.AppendJSON(nil), m.included, m.promptErr
	return d, nil
}

func isAgent(n node) bool {
	has := func(key string) bool { return position(n, key) >= 0 }
	hasType := func(item node) bool { return field(item, "type").Present() }
	if has("mcp_servers") || has("multiagent") || has("callable_agents") || field(n, "type").Text == overrides {
		return true
	}
	if slices.ContainsFunc(field(n, "tools").Items, hasType) {
		return true
	}
	hasMore := slices.ContainsFunc([]string{"name", "tools", "system", "skills"}, has) || field(n, "type").Text == "agent"
	return has("model") && (hasMore || holdsToolset(n))
}

// isAgentsPlace reports whether the path alone says that a file is an agent, which then needs only a model.
func isAgentsPlace(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "agents" || strings.HasPrefix(filepath.Base(path), "agent.")
}

func holdsToolset(n node) bool {
	kind := field(n, "type").Text
	return kind == mcpToolset || strings.HasPrefix(kind, "agent_toolset") || slices.ContainsFunc(n.Items, holdsToolset)
}

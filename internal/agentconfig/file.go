package agentconfig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdpoint/holdpoint/internal/policy/yamltree"
)

// MaxBytes is the size of the largest file that Load reads.
const MaxBytes = yamltree.MaxBytes

// ErrNotAgent means that a file is something else. An agent's file with a fault gives another error.
var ErrNotAgent = errors.New("not an agent")

var (
	frontMatter = regexp.MustCompile(`(?s)\A(\s*)---[ \t]*\n(.*?)(?m:^(?:---|\.\.\.)[ \t]*$)(.*)\z`)
	// agentSigns tell a file that cannot be parsed, but was meant as an agent, from any other.
	agentSigns = regexp.MustCompile(`agent_toolset|mcp_toolset|mcp_servers|multiagent|input_schema|(?m:^\s*model\s*:|^tools\s*:)|"model"\s*:`)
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
	f, err := os.Open(path)
	if err != nil {
		return document{}, err
	}
	defer f.Close()
	src, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err != nil {
		return document{}, err
	}
	return readDocument(path, src)
}

// readDocument reads YAML, JSON or Markdown with front matter. A fault reads "name:line: cause".
func readDocument(name string, src []byte) (document, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), src)
	if err != nil {
		return document{}, fmt.Errorf("%s: %w", name, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))

	var prompt string
	extension := strings.ToLower(filepath.Ext(name))
	markdown := extension == ".md" || extension == ".markdown"
	if parts := frontMatter.FindStringSubmatch(text); parts != nil && extension != ".yaml" && extension != ".yml" {
		text, prompt = parts[1]+"\n"+parts[2], strings.TrimSpace(parts[3])
	} else if markdown && !strings.HasPrefix(strings.TrimSpace(strings.ReplaceAll(text, "\x00", "")), "---") {
		return document{}, fmt.Errorf("%s: %w: it has no front matter", name, ErrNotAgent)
	} else if markdown && agentSigns.MatchString(text) {
		return document{}, fmt.Errorf("%s:1: the front matter needs a line of --- before it and after it", name)
	}

	var root node
	d := document{fromJSON: extension == ".json" || extension != ".yaml" && extension != ".yml" && strings.HasPrefix(strings.TrimSpace(text), "{")}
	switch {
	case len(src) > MaxBytes:
		err = &yamltree.Error{Line: 1, Cause: fmt.Sprintf("the file is larger than %d bytes", MaxBytes)}
	case d.fromJSON:
		root, err = jsonTree([]byte(text))
	default:
		root, err = yamltree.Parse([]byte(text))
	}
	// UTF-16 with no byte-order mark has a NUL beside each letter.
	if err != nil && agentSigns.MatchString(strings.ReplaceAll(text, "\x00", "")) {
		return d, fmt.Errorf("%s:%w", name, err)
	} else if err != nil {
		return d, fmt.Errorf("%s: %w: line %v", name, ErrNotAgent, err)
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
			root = with(root, word("system", prompt))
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
		d.notes = append(d.notes, Mask(name+":"+note))
	}
	if d.json, err = json.Marshal(ordered(root), lenient); err != nil {
		return d, fmt.Errorf("%s: %w", name, err)
	}
	return d, nil
}

func isAgent(n node) bool {
	has := func(key string) bool { return position(n, key) >= 0 }
	typed := slices.ContainsFunc(field(n, "tools").Items, func(item node) bool { return field(item, "type").Present() })
	return typed || has("mcp_servers") || has("multiagent") || field(n, "type").Text == overrides ||
		has("model") && (has("name") || has("tools") || has("system") || holdsToolset(n))
}

func holdsToolset(n node) bool {
	kind := field(n, "type").Text
	return kind == mcpToolset || strings.HasPrefix(kind, "agent_toolset") || slices.ContainsFunc(n.Items, holdsToolset)
}

// with returns a map with one value set. The map that it was given stays as it was.
func with(n, value node) node {
	n.Kind, n.Items = yamltree.Map, slices.Clone(n.Items)
	if i := position(n, value.Key); i >= 0 {
		n.Items[i] = value
	} else {
		n.Items = append(n.Items, value)
	}
	return n
}

package agentconfig

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// splice replaces each item of a list that names files with the items that those hold.
func (m *manifest) splice(list node) node {
	if list.Kind != yamltree.List {
		return list
	}
	var items []node
	for _, item := range m.list(list, maxTools) {
		namesFiles := isDataFile(item.Text) || isPattern(item.Text)
		if !namesFiles {
			items = append(items, item)
			continue
		}
		paths := slices.DeleteFunc(matches(m.path, item.Text), func(path string) bool { return !isDataFile(path) })
		if len(paths) == 0 {
			m.Failf(item, "no YAML or JSON file matches %s", item.Text)
		}
		for _, path := range paths {
			if m.Err() != nil || len(items) > maxTools {
				break // the checker refuses so long a list
			}
			m.included = append(m.included, path)
			part, err := readItems(path, list.Key)
			if err != nil {
				m.Failf(item, "%v", err)
			}
			items = append(items, atLine(part, item.Line).Items...)
		}
	}
	list.Items = items
	return list
}

// readItems reads and checks a file that holds one item of the list under key, or a list of them.
func readItems(path, key string) (node, error) {
	content, err := readPart(path)
	if err != nil || strings.TrimSpace(content) == "" {
		return node{}, err
	}
	parse := yamltree.Parse
	if strings.EqualFold(filepath.Ext(path), ".json") {
		parse = yamltree.ParseJSON
	}
	list, err := parse([]byte(content))
	if err != nil {
		return node{}, fmt.Errorf("%s:%w", path, err)
	}
	if list.Kind != yamltree.List {
		list = node{Kind: yamltree.List, Line: list.Line, Items: []node{list}}
	}
	var c checker
	c.agent(withKey(node{}, underKey(key, list)))
	if c.Err() != nil {
		return node{}, fmt.Errorf("%s:%w", path, c.Err())
	}
	return list, nil
}

// atLine returns n as if all of it were written on one line.
func atLine(n node, line int) node {
	n.Line, n.Items = line, slices.Clone(n.Items)
	for i, item := range n.Items {
		n.Items[i] = atLine(item, line)
	}
	return n
}

func isDataFile(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func isPattern(ref string) bool {
	return strings.ContainsAny(ref, "*?[") && !strings.Contains(ref, "://")
}

// matches resolves a reference that the file at source makes. Only a pattern can have no match, or several.
func matches(source, ref string) []string {
	if !isPattern(ref) {
		return []string{resolveRef(source, ref)}
	}
	paths, _ := filepath.Glob(resolveRef(source, ref)) // a malformed pattern matches nothing
	return paths
}

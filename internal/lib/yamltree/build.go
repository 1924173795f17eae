package yamltree

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// anchors holds the finished values that an alias may repeat, so no value can contain itself.
type anchors map[string]Node

func (a anchors) build(from ast.Node) (Node, error) {
	n := Node{Line: lineOf(from)}
	var err error
	switch from := from.(type) {
	case *ast.AnchorNode:
		n, err = a.build(from.Value)
		a[from.Name.GetToken().Value] = n
		return n, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if anchored, ok := a[name]; ok {
			return anchored, nil
		}
		return n, errorf(n.Line, `no anchor &%s comes before this alias; put a value that starts with "*" in quotes`, name)
	case *ast.NullNode:
		n.Kind = Empty
	case *ast.LiteralNode:
		n.Kind, n.Text = Text, from.Value.Value
	case ast.ScalarNode:
		n.Kind, n.Text = Text, from.GetToken().Value
		n.Plain = from.GetToken().Indicator != token.QuotedScalarIndicator
	case *ast.SequenceNode:
		n.Kind = List
		n.Items, err = a.list(from.Values)
	case *ast.MappingNode:
		n.Kind = Map
		n.Items, err = a.pairs(from.Values)
	default:
		err = errorf(n.Line, "this YAML form (%s) is not supported", from.Type())
	}
	n.size = 4 + len(n.Text)
	for _, item := range n.Items {
		n.size += len(item.Key) + item.size
		if n.size > maxExpanded {
			return n, errorf(n.Line, "aliases expand this value to more than %d bytes", maxExpanded)
		}
	}
	return n, err
}

func (a anchors) list(values []ast.Node) ([]Node, error) {
	items := make([]Node, len(values))
	for i, value := range values {
		item, err := a.build(value)
		if err != nil {
			return nil, err
		}
		items[i] = item
	}
	return items, nil
}

// pairs builds a map's values. Its own keys override those merged in with "<<".
func (a anchors) pairs(pairs []*ast.MappingValueNode) ([]Node, error) {
	var items, merged []Node
	seen := map[string]int{}
	for _, pair := range pairs {
		key, err := a.build(pair.Key)
		if err != nil {
			return nil, err
		}
		if key.Kind != Text {
			return nil, errorf(key.Line, "a key must be text")
		}
		if first, ok := seen[key.Text]; ok {
			return nil, errorf(key.Line, "the key %q is already set on line %d", key.Text, first)
		}
		seen[key.Text] = key.Line
		value, err := a.build(pair.Value)
		if err != nil {
			return nil, err
		}
		value.Key, value.Line = key.Text, key.Line
		switch {
		case !pair.Key.IsMergeKey():
			items = append(items, value)
		case value.Kind == List:
			merged = value.Items
		default:
			merged = []Node{value}
		}
	}
	for _, m := range merged {
		if m.Kind != Map {
			return nil, errorf(m.Line, "<< merges keys and values, not %s", m.Kind)
		}
		for _, item := range m.Items {
			if _, ok := seen[item.Key]; !ok {
				seen[item.Key] = item.Line
				items = append(items, item)
			}
		}
	}
	return items, nil
}

// maxExpanded bounds the bytes that a document may stand for once aliases are followed.
const maxExpanded = 4 << 20

package agentconfig

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// node is a definition as its author wrote it, in YAML or JSON: keys in order, each with its line.
type node = yamltree.Node

// field returns the value of a key, which is not Present if n lacks it or it is null.
func field(n node, key string) node {
	if i := position(n, key); i >= 0 && n.Items[i].Kind != yamltree.Empty {
		return n.Items[i]
	}
	return node{}
}

func position(n node, key string) int {
	return slices.IndexFunc(n.Items, func(item node) bool { return n.Kind == yamltree.Map && item.Key == key })
}

func textNode(key, s string) node { return node{Kind: yamltree.Text, Key: key, Text: s} }

func underKey(key string, n node) node {
	n.Key = key
	return n
}

// withKey returns a map with one value set. The map that it was given stays as it was.
func withKey(n, value node) node {
	n.Kind, n.Items = yamltree.Map, slices.Clone(n.Items)
	if i := position(n, value.Key); i >= 0 {
		n.Items[i] = value
	} else {
		n.Items = append(n.Items, value)
	}
	return n
}

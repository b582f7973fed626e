package routefile

import (
	"iter"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
)

// These functions are for trees that have no aliases. A new node takes the line and column of at.

// Text returns a single value, which is never null.
func Text(at *yaml.Node, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: at.Line, Column: at.Column}
}

// List returns a sequence.
func List(at *yaml.Node, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items, Line: at.Line, Column: at.Column}
}

// Map returns a mapping of texts, given as names and values in turn.
func Map(at *yaml.Node, pairs ...string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Line: at.Line, Column: at.Column}
	for _, text := range pairs {
		n.Content = append(n.Content, Text(at, text))
	}
	return n
}

// Under returns the mapping that has value under its one key.
func Under(key string, value *yaml.Node) *yaml.Node { return Put(Map(value), key, value) }

// Put adds a key to a mapping, and returns that.
func Put(n *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	n.Content = append(n.Content, Text(value, key), value)
	return n
}

// Pairs yields the keys of a mapping with their values. Anything else has none.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// Items returns the entries of a list. Anything else but null counts as a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Tag == "!!null" {
		return nil
	} else if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

// Get follows keys, which the tree may have in kebab case. It returns nil if one is missing.
func Get(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return n
	}
	for key, value := range Pairs(n) {
		if option.CamelCase(key.Value) == keys[0] {
			return Get(value, keys[1:]...)
		}
	}
	return nil
}

// Value is the text of what [Get] finds, or "".
func Value(n *yaml.Node, keys ...string) string {
	if n = Get(n, keys...); n == nil || n.Tag == "!!null" {
		return ""
	}
	return n.Value
}

// Take removes a key from a mapping, and returns its value or nil.
func Take(n *yaml.Node, key string) *yaml.Node {
	value := Get(n, key)
	if value != nil {
		i := slices.Index(n.Content, value)
		n.Content = slices.Delete(n.Content, i-1, i+1)
	}
	return value
}

// add appends to the list under a key, which it makes if need be.
func add(n *yaml.Node, key string, items ...*yaml.Node) {
	if Get(n, key) == nil && len(items) > 0 {
		Put(n, key, List(items[0]))
	}
	if list := Get(n, key); list != nil && list.Kind == yaml.SequenceNode {
		list.Content = append(list.Content, items...)
	} else if list != nil { // an attribute has the name too, which the loader refuses
		Put(n, key, List(list, items...))
	}
}

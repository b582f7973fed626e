package routefile

import (
	"iter"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
)

// These functions work on YAML trees without aliases. A new node gets the line and column of the argument at.

// Text returns a string scalar. It is never null, even if value is empty.
func Text(at *yaml.Node, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: at.Line, Column: at.Column}
}

// List returns a sequence.
func List(at *yaml.Node, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items, Line: at.Line, Column: at.Column}
}

// Map returns a mapping of strings. pairs alternates keys and values.
func Map(at *yaml.Node, pairs ...string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Line: at.Line, Column: at.Column}
	for _, text := range pairs {
		n.Content = append(n.Content, Text(at, text))
	}
	return n
}

// Under returns a mapping with a single key and its value.
func Under(key string, value *yaml.Node) *yaml.Node { return Put(Map(value), key, value) }

// Put appends a key and its value to the mapping n, and returns n.
func Put(n *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	n.Content = append(n.Content, Text(value, key), value)
	return n
}

// Pairs yields the keys of a mapping with their values. It yields nothing for any other node, or for nil.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// Items returns the items of a sequence. Null has no items, and any other node counts as a sequence of one.
func Items(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Tag == "!!null" {
		return nil
	} else if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

// Get returns the node at a path of camel-case keys, or nil if a key is missing. The tree may spell the keys in kebab
// case.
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

// Value returns the text of the node that [Get] finds, or "" if that is missing or null.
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

// add appends items to the sequence under key, and creates the sequence if necessary.
func add(n *yaml.Node, key string, items ...*yaml.Node) {
	if Get(n, key) == nil && len(items) > 0 {
		Put(n, key, List(items[0]))
	}
	if list := Get(n, key); list != nil && list.Kind == yaml.SequenceNode {
		list.Content = append(list.Content, items...)
	} else if list != nil { // an attribute has the same name; the loader rejects the duplicate key
		Put(n, key, List(list, items...))
	}
}

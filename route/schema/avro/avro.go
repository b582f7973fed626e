// Package avro reads and writes Apache Avro: single values, and container files.
//
// As JSON, a union is the value of its branch, bytes are Base64, a decimal is a number, and dates and
// times are in ISO 8601. Start with [Load] or [Containers].
package avro

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	library "github.com/twmb/avro"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// Schema is a [schema.Schema] for bare Avro values, which have no container or wire format header.
type Schema struct {
	root   *node
	parsed *library.Schema
}

// A node is an Avro type whose references to named types have been resolved.
//
// The library only parses schemas, and this package walks the values itself. The library's decoder returns Go values,
// which lose both the chosen branch of a union and the exact bytes that an unedited field must keep.
type node struct {
	*library.SchemaNode
	logical  string // the logical type, or "" if it is absent or invalid
	fields   []field
	element  *node // the element type of an array or a map
	branches []*node
}

type field struct {
	*library.SchemaField
	node  *node
	trait schema.Trait
	// defaultValue returns the default, encoded.
	defaultValue func() ([]byte, error)
}

// Load reads a schema from a .avsc file.
func Load(path string) (*Schema, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	s, err := Parse(schema.Definition{Text: text})
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid schema: %w", path, err)
	}
	return s, nil
}

// Parse reads a schema.
func Parse(d schema.Definition) (*Schema, error) {
	var known library.SchemaCache
	for _, r := range d.References {
		if _, err := known.Parse(r.Text); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	parsed, err := known.Parse(d.Text)
	if err != nil {
		return nil, err
	}
	r := resolver{tags: d.Tags, named: map[string]*node{}}
	return &Schema{r.resolve(parsed.Root(), ""), parsed}, r.err
}

func (s *Schema) String() string { return "Avro " + s.root.name() }

func (n *node) name() string {
	if n.Name == "" || n.Type != "record" && n.Type != "enum" && n.Type != "fixed" {
		return n.Type
	} else if n.Namespace == "" || strings.Contains(n.Name, ".") {
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

type resolver struct {
	tags  schema.Tags
	named map[string]*node
	err   error
}

func (r *resolver) resolve(def *library.SchemaNode, namespace string) *node {
	n := &node{SchemaNode: def}
	if def.OkLogicalType() && def.Precision <= spelling.MostDigits {
		n.logical = def.LogicalType
	}
	switch def.Type {
	case "null", "boolean", "int", "long", "float", "double", "string", "bytes":
	case "enum", "fixed":
		r.named[n.name()] = n
	case "record", "error":
		def.Type = "record" // an error type is encoded like a record
		r.named[n.name()] = n
		for i := range def.Fields {
			f := &def.Fields[i]
			trait := r.tags.Trait(n.name()+"."+f.Name, tagsIn(f.Props)...)
			n.fields = append(n.fields, field{f, r.resolve(&f.Type, def.Namespace), trait, sync.OnceValues(func() ([]byte, error) {
				alone, err := f.Type.Schema()
				if err != nil {
					return nil, err
				}
				return alone.Encode(f.Default)
			})})
		}
	case "array":
		n.element = r.resolve(def.Items, namespace)
	case "map":
		n.element = r.resolve(def.Values, namespace)
	case "union":
		for i := range def.Branches {
			n.branches = append(n.branches, r.resolve(&def.Branches[i], namespace))
		}
	default:
		for _, name := range []string{namespace + "." + def.Type, def.Type} {
			if r.named[name] != nil {
				return r.named[name]
			}
		}
		r.err = fmt.Errorf("the type %s is not defined", def.Type)
	}
	return n
}

func tagsIn(properties map[string]any) (tags []string) {
	list, _ := properties["confluent:tags"].([]any)
	for _, tag := range list {
		tags = append(tags, fmt.Sprint(tag))
	}
	return tags
}

// trait returns the trait that the type's own tags give it.
func (n *node) trait() schema.Trait { return schema.Tags{}.Trait("", tagsIn(n.Props)...) }

// nullBranch returns the index of a union's null branch, or -1.
func (n *node) nullBranch() int {
	return slices.IndexFunc(n.branches, func(b *node) bool { return b.Type == "null" })
}

// Columns implements [schema.Schema].
func (s *Schema) Columns() []schema.Column { return s.root.columns(nil, nil) }

func (n *node) columns(path []string, within []*node) (all []schema.Column) {
	if null := n.nullBranch(); null >= 0 && len(n.branches) == 2 {
		n = n.branches[1-null]
	}
	if n.Type == "record" && !slices.Contains(within, n) && len(within) < schema.ColumnDepth {
		for _, f := range n.fields {
			all = append(all, f.node.columns(append(slices.Clip(path), f.Name), append(within, n))...)
		}
		return all
	}
	kind := "string"
	switch {
	case path == nil:
		return nil
	case n.logical == "decimal":
		kind = fmt.Sprintf("decimal(%d,%d)", n.Precision, n.Scale)
	case n.logical == "date":
		kind = "date"
	case strings.HasPrefix(n.logical, "timestamp"):
		kind = "timestamp"
	case n.logical != "":
	case n.Type == "int" || n.Type == "long":
		kind = "long"
	case n.Type == "float" || n.Type == "double":
		kind = "double"
	case n.Type == "boolean":
		kind = "boolean"
	}
	return []schema.Column{{Path: path, Type: kind}}
}

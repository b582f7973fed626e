// Package jsonschema reads and writes JSON values that have a JSON Schema in a schema registry. Start with [Parse].
package jsonschema

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/validation"
	"github.com/sakia-go/sakia/route/schema"
)

// Schema is a [schema.Schema].
type Schema struct {
	root *library.Schema
	tags schema.Tags
}

// Parse reads a schema. A schema that declares no draft is read as draft 7. References are never fetched from the
// network.
func Parse(d schema.Definition) (*Schema, error) {
	const own = "registry:///(schema)"
	compiler := library.NewCompiler()
	compiler.DefaultDraft(library.Draft7)
	compiler.UseLoader(references(append([]schema.Reference{{Name: own, Text: d.Text}}, d.References...)))
	compiler.RegisterVocabulary(&library.Vocabulary{URL: "urn:confluent:tags", Compile: compileTags})
	compiler.AssertVocabs()
	root, err := compiler.Compile(own)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	return &Schema{root, d.Tags}, nil
}

type references []schema.Reference

// Load finds a reference by the end of its address, because a reference's name is relative to the $id of the schema
// that contains it.
func (all references) Load(address string) (any, error) {
	address, _ = url.PathUnescape(address)
	for _, r := range all {
		if address == r.Name || strings.HasSuffix(address, "/"+strings.TrimLeft(r.Name, "./")) {
			return library.UnmarshalJSON(strings.NewReader(r.Text))
		}
	}
	return nil, errors.New("it is not among the schema's references")
}

// tagged is the keyword confluent:tags, which validates nothing.
type tagged []string

func (tagged) Validate(*library.ValidatorContext, any) {}

func compileTags(_ *library.CompilerContext, keywords map[string]any) (library.SchemaExt, error) {
	list, ok := keywords["confluent:tags"].([]any)
	if !ok {
		return nil, nil
	}
	var tags tagged
	for _, tag := range list {
		text, _ := tag.(string)
		tags = append(tags, text)
	}
	return tags, nil
}

func (s *Schema) String() string { return strings.TrimSpace("JSON " + s.root.Title) }

// A set contains the schemas that apply to one value.
type set []*library.Schema

// expand returns s together with the schemas that it refers to. Alternatives (anyOf, oneOf, then and else) are included
// if wanted returns true for them.
func (s set) expand(wanted func(*library.Schema) bool) (all set) {
	for pending := slices.Clone(s); len(pending) > 0; pending = pending[1:] {
		one := pending[0]
		if one == nil || slices.Contains(all, one) {
			continue
		}
		all, pending = append(all, one), append(append(pending, one.Ref, one.RecursiveRef), one.AllOf...)
		if one.DynamicRef != nil {
			pending = append(pending, one.DynamicRef.Ref)
		}
		for _, alternative := range slices.Concat(one.AnyOf, one.OneOf, set{one.Then, one.Else}) {
			if alternative != nil && wanted(alternative) {
				pending = append(pending, alternative)
			}
		}
	}
	return all
}

func (s set) all() set { return s.expand(func(*library.Schema) bool { return true }) }

// member returns the schemas that apply to a member of an object. s must be expanded.
func (s set) member(name string) (inner set) {
	for _, one := range s {
		before := len(inner)
		if declared := one.Properties[name]; declared != nil {
			inner = append(inner, declared)
		}
		for pattern, matching := range one.PatternProperties {
			if pattern.MatchString(name) {
				inner = append(inner, matching)
			}
		}
		if other, ok := one.AdditionalProperties.(*library.Schema); ok && len(inner) == before {
			inner = append(inner, other)
		}
	}
	return inner
}

// element returns the schemas that apply to an element of an array. s must be expanded.
func (s set) element(i int) (inner set) {
	for _, one := range s {
		listed, _ := one.Items.([]*library.Schema)
		if listed = append(listed, one.PrefixItems...); i < len(listed) {
			inner = append(inner, listed[i])
			continue
		}
		for _, rest := range []any{one.Items, one.Items2020, one.AdditionalItems} {
			if rest, _ := rest.(*library.Schema); rest != nil {
				inner = append(inner, rest)
			}
		}
	}
	return inner
}

func (s set) child(parent, child jsondoc.Value, i int) set {
	if parent.Kind() == jsondoc.Object {
		return s.member(child.Key())
	}
	return s.element(i)
}

// Decode implements [schema.Schema]. It does not validate the value against the schema.
func (s *Schema) Decode(data string, l schema.Limits) (schema.Value, error) {
	root, err := jsondoc.Parse(data, l.Depth)
	if err != nil {
		return schema.Value{}, err
	}
	return schema.Value{JSON: root.Raw(), Traits: s.traits(nil, root, set{s.root}, "$")}, nil
}

// traits appends the traits of v and its children. A tag in any alternative applies, whether or not the value matches
// that alternative.
func (s *Schema) traits(all []schema.Trait, v jsondoc.Value, applying set, path string) []schema.Trait {
	applying = applying.all()
	t := s.tags.Trait(path)
	for _, one := range applying {
		for _, extension := range one.Extensions {
			t |= schema.Tags{}.Trait("", extension.(tagged)...)
		}
		if one.Enum != nil && slices.Contains(one.Enum.Values, any(v.Text())) || one.Const != nil && *one.Const == any(v.Text()) {
			t |= schema.Coded
		}
	}
	all, i := append(all, t), 0
	for child := range v.Children() {
		all = s.traits(all, child, applying.child(v, child, i), strings.TrimSuffix(path+"."+child.Key(), "."))
		i++
	}
	return all
}

// Encode implements [schema.Schema].
func (s *Schema) Encode(json string, l schema.Limits) (string, error) {
	root, err := jsondoc.Parse(json, l.Depth)
	if err != nil {
		return "", err
	}
	return root.Raw(), validation.Check(s.root, root.Raw())
}

// Columns implements [schema.Schema].
func (s *Schema) Columns() []schema.Column { return set{s.root}.columns(nil) }

func (s set) columns(path []string) (all []schema.Column) {
	s = s.all()
	names, types, format := map[string]*library.Schema{}, map[string]bool{}, ""
	for _, one := range s {
		if maps.Copy(names, one.Properties); one.Format != nil {
			format = one.Format.Name
		}
		for _, name := range typesOf(one) {
			types[name] = true
		}
	}
	if len(names) > 0 && len(path) < schema.ColumnDepth {
		for _, name := range slices.Sorted(maps.Keys(names)) {
			all = append(all, s.member(name).columns(append(slices.Clip(path), name))...)
		}
		return all
	}
	delete(types, "null")
	kind, known := map[string]string{
		"integer": "long", "number": "double", "boolean": "boolean", "stringdate": "date", "stringdate-time": "timestamp",
	}[strings.Join(slices.Collect(maps.Keys(types)), " ")+format]
	if path == nil {
		return nil
	} else if !known {
		kind = "string"
	}
	return []schema.Column{{Path: path, Type: kind}}
}

func typesOf(s *library.Schema) []string {
	if s.Types == nil {
		return nil
	}
	return s.Types.ToStrings()
}

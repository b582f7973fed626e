package jsonschema

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp/syntax"
	"slices"
	"strings"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/validation"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// Revise implements [schema.Schema]. It fails if the original is valid under the schema but the result cannot be made
// valid.
func (s *Schema) Revise(data string, l schema.Limits, edits schema.Edits) (string, error) {
	root, err := jsondoc.Parse(data, l.Depth)
	if err != nil || len(edits) == 0 {
		return data, err
	}
	revised, kept := revise(root, set{s.root}, edits)
	if !kept {
		revised = set{s.root}.neutral(0)
	}
	if err := validation.Check(s.root, revised); err != nil && validation.Check(s.root, root.Raw()) == nil {
		return "", fmt.Errorf("with placeholders for the removed values, %w", err)
	}
	return revised, nil
}

func (s set) accepts(json string) bool {
	return !slices.ContainsFunc(s, func(one *library.Schema) bool { return validation.Check(one, json) != nil })
}

// revise returns v with its edits applied, or false if v is removed.
func revise(v jsondoc.Value, declared set, edits schema.Edits) (string, bool) {
	if edit, edited := edits[v.Index()]; edited {
		for _, candidate := range []string{jsondoc.Quote(edit.Text), spelling.Whole(edit, 54), spelling.Whole(edit, 32)} { // a signed 54-bit integer is exact in JavaScript
			if !edit.Remove && json.Valid([]byte(candidate)) && declared.accepts(candidate) {
				return candidate, true
			}
		}
		return "", false
	} else if v.Kind() != jsondoc.Object && v.Kind() != jsondoc.Array {
		return v.Raw(), true
	}
	applying := declared.expand(func(alternative *library.Schema) bool { return set{alternative}.accepts(v.Raw()) })
	var parts []string
	for i, child := range slices.Collect(v.Children()) {
		inner := applying.child(v, child, i)
		text, kept := revise(child, inner, edits)
		if !kept && !applying.needs(v, child, len(parts)) {
			continue
		} else if !kept {
			text = inner.neutral(0)
		}
		if v.Kind() == jsondoc.Object {
			text = jsondoc.Quote(child.Key()) + ":" + text
		}
		parts = append(parts, text)
	}
	return v.Raw()[:1] + strings.Join(parts, ",") + v.Raw()[len(v.Raw())-1:], true
}

// needs reports whether the schemas require child to be present. before is the number of earlier children that are
// kept.
func (s set) needs(parent, child jsondoc.Value, before int) bool {
	return slices.ContainsFunc(s, func(one *library.Schema) bool {
		if parent.Kind() == jsondoc.Object {
			return slices.Contains(one.Required, child.Key())
		}
		listed, _ := one.Items.([]*library.Schema)
		return before < max(orZero(one.MinItems), len(listed), len(one.PrefixItems))
	})
}

func orZero(n *int) int {
	if n == nil {
		return 0
	}
	return min(*n, 10_000)
}

var neutralByFormat = map[string]string{
	"date": "1970-01-01", "date-time": "1970-01-01T00:00:00Z", "time": "00:00:00Z", "duration": "PT0S",
	"email": "redacted@example.invalid", "idn-email": "redacted@example.invalid", "hostname": "example.invalid",
	"ipv4": "0.0.0.0", "ipv6": "::", "uri": "about:blank", "iri": "about:blank", "uuid": "00000000-0000-0000-0000-000000000000",
}

// neutral returns the first placeholder value that the schemas accept, such as null, an empty string or zero.
func (s set) neutral(depth int) string {
	all := s.all()
	var fitted, members, elements []string
	for _, one := range all {
		fitted = append(fitted, neutralsOf(one)...)
		for _, name := range one.Required {
			if depth < schema.ColumnDepth*2 {
				members = append(members, jsondoc.Quote(name)+":"+all.member(name).neutral(depth+1))
			}
		}
		for i := len(elements); i < orZero(one.MinItems) && depth < schema.ColumnDepth; i++ {
			elements = append(elements, all.element(i).neutral(depth+1))
		}
	}
	plain := []string{`""`, "0", "false", "{" + strings.Join(members, ",") + "}", "[" + strings.Join(elements, ",") + "]"}
	for _, candidate := range slices.Concat([]string{"null"}, fitted, plain) {
		if s.accepts(candidate) {
			return candidate
		}
	}
	return "null"
}

// neutralsOf returns candidate placeholders, each of which satisfies one of the schema's constraints.
func neutralsOf(one *library.Schema) (all []string) {
	add := func(v any) {
		text, _ := json.Marshal(v) // cannot fail for a value that came from JSON
		all = append(all, string(text))
	}
	if one.Const != nil {
		add(*one.Const)
	}
	if one.Enum != nil && len(one.Enum.Values) > 0 {
		unknown := slices.IndexFunc(one.Enum.Values, func(v any) bool { return strings.EqualFold(fmt.Sprint(v), "unknown") })
		add(one.Enum.Values[max(unknown, 0)])
	}
	if one.Format != nil && neutralByFormat[one.Format.Name] != "" {
		add(neutralByFormat[one.Format.Name])
	}
	if one.Pattern != nil {
		if pattern, err := syntax.Parse(one.Pattern.String(), syntax.Perl); err == nil {
			add(shortestMatch(pattern, 0))
			add(shortestMatch(pattern, orZero(one.MinLength)))
		}
	}
	if one.MinLength != nil {
		add(strings.Repeat("*", orZero(one.MinLength)))
	}
	for step, bounds := range [][]*big.Rat{{one.Minimum, one.Maximum}, {one.ExclusiveMinimum, one.ExclusiveMaximum}} {
		for side, bound := range bounds {
			if f, _ := orNone(bound).Float64(); bound != nil && (side == 0 && f >= 0 || side == 1 && f <= 0) {
				add(f + float64(step*(1-2*side)))
			}
		}
	}
	return all
}

func orNone(r *big.Rat) *big.Rat {
	if r == nil {
		return new(big.Rat)
	}
	return r
}

// shortestMatch returns a short text that matches re. Each * or + is repeated at least repeats times.
func shortestMatch(re *syntax.Regexp, repeats int) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "0"
	case syntax.OpCharClass:
		for _, r := range "0Xx" {
			for bounds := range slices.Chunk(re.Rune, 2) {
				if bounds[0] <= r && r <= bounds[1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			text += shortestMatch(sub, repeats)
		}
	case syntax.OpCapture, syntax.OpAlternate:
		return shortestMatch(re.Sub[0], repeats)
	case syntax.OpStar:
		return strings.Repeat(shortestMatch(re.Sub[0], 0), repeats)
	case syntax.OpPlus:
		return strings.Repeat(shortestMatch(re.Sub[0], 0), max(repeats, 1))
	case syntax.OpRepeat:
		return strings.Repeat(shortestMatch(re.Sub[0], 0), re.Min)
	}
	return text
}

package yaml

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// This file supports changing routes while they run. It computes digests that show which routes a change to the files
// affects, and loads a new version of one file on its own.

// A basis lists everything that the routes of one top-level entry are built from. If none of it changes, a reload can
// leave those routes running.
type basis struct {
	entry
	templates []*yaml.Node
	files     []string
	facts     []string // other inputs: template parameters, and direct: routes found to be missing
	helpers   []string
	rules     []*basis
}

// begin makes an entry the current one.
func (l *loader) begin(e entry) { l.file, l.current, l.basis = e.File, current{}, &basis{entry: e} }

// add adds a route of the current entry.
func (l *loader) add(r route.Definition) {
	l.routes, l.bases = append(l.routes, r), append(l.bases, l.basis)
}

// helperName returns the ID for the helper route that one use of a Kamelet or a bean becomes. Helper routes are
// normally numbered across the whole project. When a file is loaded on its own, those numbers could clash with running
// routes, so its helpers are named after the entry that uses them instead.
func (l *loader) helperName(kind, wanted string) (name string) {
	switch owner := routefile.Value(l.basis.Value, "id"); {
	case l.base != nil:
		if owner == "" {
			owner = digests{}.of(l.basis.Value, nil)[:6]
		}
		name = fmt.Sprint(owner, ".", kind, "-", len(l.basis.helpers)+1)
	case wanted == "" || l.calls[wanted]: // names can clash: every Pipe names its last Kamelet sink
		name = fmt.Sprint(kind, "-", len(l.calls)+1)
	default:
		name = wanted
	}
	l.calls[name], l.basis.helpers = true, append(l.basis.helpers, name)
	return name
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// digests computes digests of YAML trees. It caches the digest of each node that has an anchor, so that aliases cannot
// multiply the work.
type digests map[*yaml.Node]string

// of returns the digest of n, ignoring comments, positions and quoting. If fill is not nil, the digest also covers what
// fill returns for each value that contains a placeholder.
func (d digests) of(n *yaml.Node, fill func(string) string) string {
	if n == nil {
		return ""
	} else if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if known, ok := d[n]; ok {
		return known
	} else if n.Anchor != "" {
		d[n] = "" // ends the recursion if the node contains itself
	}
	parts := []string{fmt.Sprint(n.Kind, isNull(n)), n.Value}
	if fill != nil && strings.Contains(n.Value, "{{") {
		parts = append(parts, fill(n.Value))
	}
	for _, child := range n.Content {
		parts = append(parts, d.of(child, fill))
	}
	sum := digest(parts...)
	if n.Anchor != "" {
		d[n] = sum
	}
	return sum
}

// filled returns a digest of the values of the placeholders in text. It resolves each placeholder separately and
// ignores errors, because a template's parameters have no value here.
func (l *loader) filled(text string) string {
	var values []string
	for _, inside, after, found := cutPlaceholder(text); found; _, inside, after, found = cutPlaceholder(after) {
		value, _ := l.placeholder(inside, 0)
		values = append(values, value)
	}
	return digest(values...)
}

// propertyDigest returns a digest of the properties whose names start with one of the prefixes.
func (l *loader) propertyDigest(prefixes ...string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(l.properties)) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			value, _, _ := l.property(0, name)
			parts = append(parts, name, value)
		}
	}
	return digest(parts...)
}

// Units returns the project's routes in order, each with the digests that show whether it has changed. Only Sakia's own
// packages can call it.
func (p Project) Units(private.Access) []routefile.Unit {
	l, written, resolved := p.loader, digests{}, digests{}
	everyProperty, shared := l.propertyDigest(""), []string{l.propertyDigest("camel.", "spring.", "quarkus.")}
	for _, e := range l.Entries {
		if name := option.CamelCase(e.Key.Value); name == "beans" || name == "restConfiguration" {
			shared = append(shared, resolved.of(e.Value, l.filled))
		}
	}
	slices.Sort(shared)
	known := map[*basis]routefile.Unit{}
	var describe func(*basis) routefile.Unit
	describe = func(b *basis) routefile.Unit {
		u, ok := known[b]
		if ok {
			return u
		}
		u = routefile.Unit{File: b.File, Text: l.texts[b.File], Written: written.of(b.Value, nil), Helpers: b.helpers}
		parts := slices.Concat(shared, b.facts, []string{resolved.of(b.Value, l.filled)})
		for _, n := range b.templates {
			parts = append(parts, resolved.of(n, l.filled))
		}
		for _, file := range b.files { // such a file may contain placeholders, so it depends on every property
			if info, err := os.Stat(file); err == nil {
				parts = append(parts, fmt.Sprint(file, info.Size(), info.ModTime()), everyProperty)
			}
		}
		for _, rules := range b.rules {
			other := describe(rules)
			parts, u.Helpers = append(parts, other.Resolved), slices.Concat(u.Helpers, other.Helpers)
		}
		u.Resolved = digest(parts...)
		known[b] = u
		return u
	}
	units, nth := make([]routefile.Unit, len(p.Routes)), map[*basis]int{}
	for i, r := range p.Routes {
		if units[i].Resolved = everyProperty; i < len(l.bases) { // otherwise the route is a Go route that the runner added
			units[i] = describe(l.bases[i])
			id := r.Definition().ID
			if units[i].IsHelper = slices.Contains(l.bases[i].helpers, id); units[i].IsHelper {
				units[i].Helpers = nil
			}
			units[i].Resolved = digest(units[i].Resolved, fmt.Sprint(nth[l.bases[i]]))
			nth[l.bases[i]]++
		}
		units[i].Route = r
	}
	return units
}

// Revise loads the routes in a new version of one file. It takes the properties, beans, templates and route
// configurations from p, without loading p's routes again. Only Sakia's own packages can call it.
func (p Project) Revise(_ private.Access, r routefile.Revision) (units []routefile.Unit, warnings []string, err error) {
	base, l := p.loader, newLoader(p.loader.Config)
	if l.base, l.sandboxed, l.properties = base, r.Sandboxed, maps.Clone(base.properties); r.Key != nil {
		l.Key = func() ([]byte, error) { return r.Key, nil }
	}
	maps.DeleteFunc(l.properties, func(_ string, given property) bool { return strings.HasPrefix(given.place, r.Path+":") })
	l.readText(r.Path, r.Text, nil, true)
	if l.convert(); len(l.Entries) == 0 && l.skipped > 0 {
		l.errs = append(l.errs, route.At(r.Path, errNoRouteFile))
	}
	l.borrowDefinitions(r.Path)
	l.readProperties(nil)
	l.configureComponents()
	l.define()
	l.checkUnused(l.beans)
	l.loaded = true
	revised, err := l.project()
	warnings = slices.DeleteFunc(revised.Warnings, func(w string) bool { return !strings.HasPrefix(w, r.Path+":") })
	return revised.Units(private.Key), warnings, errors.Join(err, l.unrecognised[r.Path])
}

// borrowDefinitions adds the base project's beans, templates and configurations to the entries being loaded.
//
// If the new text has a route with the same ID as a route in another file, the text is treated as a renamed version of
// that file. Its definitions then replace that file's definitions of the same name.
func (l *loader) borrowDefinitions(path string) {
	type identity struct{ key, id string }
	identify := func(e entry) identity {
		return identity{option.CamelCase(e.Key.Value), routefile.Value(e.Value, "id") + routefile.Value(e.Value, "metadata", "name")}
	}
	own, related := map[identity]bool{}, map[string]bool{}
	for _, e := range l.Entries {
		own[identify(e)] = true
	}
	for _, e := range l.base.Entries {
		if e.Key.Value == "route" {
			if id := identify(e); id.id != "" && own[id] {
				related[e.File] = true
			}
		}
	}
	var borrowed []entry
	for _, e := range l.base.Entries {
		if e.File == path || e.Key.Value == "route" {
			continue
		}
		id := identify(e)
		if id.key == "beans" || slices.Contains([]string{"routeTemplate", "Kamelet", "routeConfiguration", "restConfiguration"}, id.key) && (!related[e.File] || !own[id]) {
			e.Optional = true // so that a bean in the new text takes precedence
			borrowed = append(borrowed, e)
			l.allow(e.Value)
		}
	}
	l.Entries = append(borrowed, l.Entries...)
}

package yaml

import (
	"maps"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
)

// Survey is the variant of [Load] for sakia migrate. Before the routes are built, it calls edit with the files'
// entries, in which aliases have been expanded. Only Sakia's own packages can call it.
func Survey(_ private.Access, c Config, edit func(*routefile.Survey), paths ...string) (Project, routefile.Survey, error) {
	l := newLoader(c)
	l.onClasspath = true
	var s routefile.Survey
	l.load(paths, func() {
		for i, e := range l.Entries {
			l.file = e.File
			l.Entries[i].Value = l.plain(e.Value)
			l.allow(l.Entries[i].Value)
		}
		s.Entries, s.Shapes = l.Entries, l.shapes()
		for _, name := range slices.Sorted(maps.Keys(l.properties)) {
			s.Properties = append(s.Properties, routefile.Property{Name: name, Value: l.properties[name].value})
		}
		edit(&s)
	})
	s.Resources, s.Entries = maps.Clone(l.resources), nil
	for _, e := range l.Entries {
		if e.Key.Value == "beans" {
			e.Value = routefile.List(e.Value, slices.DeleteFunc(slices.Clone(routefile.Items(e.Value)), l.isSpare)...)
		}
		if e.Key.Value != "beans" || len(e.Value.Content) > 0 {
			s.Entries = append(s.Entries, e)
		}
	}
	project, err := l.project()
	return project, s, err
}

// isSpare reports whether a bean declaration can be left out of the migrated project, because another declaration
// overrides it or the bean was never built. A bean that a Go function replaces is an example.
func (l *loader) isSpare(keys *yaml.Node) bool {
	d := l.beans[routefile.Value(keys, "name")]
	return d != nil && (d.at != keys && d.at.Line > 0 || d.built == nil)
}

package deploy

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// A unit is a route from a file, together with the ID that it has in the engine.
type unit struct {
	routefile.Unit
	id string
}

func (u unit) Definition() route.Route {
	def := u.Route.Definition()
	def.ID = u.id
	return def
}

// source returns the URI that the route reads.
func (u unit) source() route.URI {
	from, _ := route.ParseURI(u.Definition().From) // the engine reports any mistake
	return from
}

// A fileSet is the result of loading the instance's route files once, indexed by route ID.
type fileSet struct {
	Files
	units map[string]unit
	order []string
	// places maps a route ID to the route's index within its file. names maps a file's path to the name that the
	// history uses for it: the base name, or the whole path if two files share a base name.
	places   map[string]int
	names    map[string]string
	mistakes error
}

func newFileSet(e *route.Engine, f Files) *fileSet {
	s := &fileSet{Files: f, units: map[string]unit{}, places: map[string]int{}, names: map[string]string{}}
	inFile, sharing := map[string]int{}, map[string]int{}
	for _, u := range f.Units {
		def := u.Route.Definition()
		id := engine.NameOf(e, def, func(id string) bool { _, taken := s.units[id]; return taken })
		if other, taken := s.units[id]; taken {
			s.mistakes = errors.Join(s.mistakes, usedTwice(def, other))
		}
		if s.units[id], s.order = (unit{u, id}), append(s.order, id); u.IsHelper || u.File == "" {
			continue
		} else if inFile[u.File] == 0 {
			sharing[filepath.Base(u.File)]++
		}
		s.places[id] = inFile[u.File]
		inFile[u.File]++
	}
	for file := range inFile {
		if s.names[file] = filepath.Base(file); sharing[filepath.Base(file)] > 1 {
			s.names[file] = filepath.ToSlash(file)
		}
	}
	return s
}

// Only returns the routes that have the given IDs in e, together with their helper routes.
func (f Files) Only(e *route.Engine, ids []string) (routes []route.Definition) {
	s := newFileSet(e, f)
	for _, id := range ids {
		ids = slices.Concat(ids, s.units[id].Helpers)
	}
	for _, id := range s.order {
		if slices.Contains(ids, id) {
			routes = append(routes, s.units[id])
		}
	}
	return routes
}

func usedTwice(def route.Route, other unit) error {
	return route.At(def.Place, fmt.Errorf("route ID %q is already used at %s", other.id, other.Definition().Place))
}

// written returns the digest of a route's definition in the files, or "" if the files do not define the route.
func (s *fileSet) written(id string) string { return s.units[id].Written }

// with returns the routes that result when the deployed versions in pins replace those in the files.
func (s *fileSet) with(pins map[string]pin) (all map[string]unit, order []string) {
	all = make(map[string]unit, len(s.units))
	needed := map[string]bool{} // for each helper that has an owner: whether any owner is unpinned
	for id, u := range s.units {
		_, pinned := pins[id]
		for _, helper := range u.Helpers {
			needed[helper] = needed[helper] || !pinned
		}
	}
	add := func(u unit) {
		if _, ok := all[u.id]; !ok {
			all[u.id], order = u, append(order, u.id)
		}
	}
	for _, id := range s.order {
		_, pinned := pins[id]
		if isNeeded, hasOwner := needed[id]; !pinned && (isNeeded || !hasOwner) {
			add(s.units[id])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(pins)) {
		for _, u := range pins[id].units {
			add(u)
		}
	}
	return all, order
}

// nameOf returns the name that the history uses for a file that an operator has sent. That is the name of the
// instance's matching file, or the base name if no file matches.
func (s *fileSet) nameOf(given string) (string, error) {
	given = path.Clean(strings.ReplaceAll(given, `\`, "/"))
	var alike []string
	for _, name := range s.names {
		if path.Base(name) == path.Base(given) {
			alike = append(alike, name)
		}
	}
	slices.Sort(alike)
	fitting := slices.DeleteFunc(slices.Clone(alike), func(name string) bool {
		return !strings.HasSuffix("/"+given, path.Join("/", path.Base(path.Dir(name)), path.Base(name)))
	})
	switch {
	case !filepath.IsLocal(path.Base(given)) || path.Base(given) == ".":
		return "", engine.Invalid(errors.New("the file needs a name"))
	case len(alike) < 2:
		return path.Base(given), nil
	case len(fitting) == 1:
		return fitting[0], nil
	}
	return "", engine.Invalid(fmt.Errorf("the instance has %s; to choose one, put your file in a folder with the same name as that file's folder", strings.Join(alike, " and ")))
}

// pathOf returns the path that the named file has, or would have, on this instance. Relative references in the file are
// resolved against that path.
func (s *fileSet) pathOf(name string) string {
	for file, own := range s.names {
		if own == name {
			return file
		}
	}
	for _, u := range s.Units {
		if u.File != "" {
			return filepath.Join(filepath.Dir(u.File), path.Base(name))
		}
	}
	return path.Base(name)
}

// records returns versions that capture how the files define the given routes, one version for each file.
func (s *fileSet) records(ids []string, why string) (all []*record) {
	byFile := map[string]*record{}
	for _, id := range ids {
		u, ok := s.units[id]
		r := byFile[u.File]
		if r == nil {
			r = newRecord(Version{Who: "the files", Why: why, Action: File, File: s.names[u.File]}, u.Text)
			byFile[u.File], all = r, append(all, r)
		}
		if r.Over[id] = u.Written; ok {
			r.Routes, r.Places[id] = append(r.Routes, id), s.places[id]
		} else {
			r.Removed = append(r.Removed, id)
		}
	}
	return all
}

func newRecord(v Version, text string) *record {
	v.Time, v.Routes = time.Now().UTC(), []string{}
	return &record{Version: v, Text: text, Places: map[string]int{}, Over: map[string]string{}}
}

// A revision is the result of loading one route file's text separately from the instance's files.
type revision struct {
	routes   []routefile.Unit
	helpers  map[string]routefile.Unit
	warnings []string
}

func (s *fileSet) load(r routefile.Revision) (*revision, error) {
	units, warnings, err := s.Revise(r)
	loaded := &revision{helpers: map[string]routefile.Unit{}, warnings: warnings}
	for _, u := range units {
		if u.IsHelper {
			loaded.helpers[u.Route.Definition().ID] = u
		} else {
			loaded.routes = append(loaded.routes, u)
		}
	}
	return loaded, err
}

// unitsOf returns the route with the given ID, followed by its helpers. If the text does not name that ID, unitsOf uses
// the route at index place, provided that it has no ID of its own. Otherwise it returns nil.
func (r *revision) unitsOf(place int, id string) []unit {
	if i := slices.IndexFunc(r.routes, func(u routefile.Unit) bool { return u.Route.Definition().ID == id }); i >= 0 {
		place = i // a precondition may have excluded an earlier route
	} else if place >= len(r.routes) || r.routes[place].Route.Definition().ID != "" {
		return nil
	}
	all := []unit{{r.routes[place], id}}
	for _, name := range r.routes[place].Helpers {
		if helper, ok := r.helpers[name]; ok {
			all = append(all, unit{helper, name})
		}
	}
	return all
}

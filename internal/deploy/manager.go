// Package deploy changes a runner's routes while it is running. A change comes either from reloading the route files,
// or from a version that an operator deploys. Deployed versions are kept in the state layer.
//
// A deployed version of a route overrides the definition in the files, until that definition changes. Start with [New].
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

var engine = route.Internal(private.Key)

// subject is the subject of the health problem that is reported when the versions cannot be read.
const subject = "deployed versions"

// Files is the result of loading a runner's route files.
type Files struct {
	Units    []routefile.Unit
	Defaults route.Defaults
	// Revise loads another text, using the properties and definitions of these files.
	Revise func(routefile.Revision) (units []routefile.Unit, warnings []string, err error)
}

// Config configures a [Manager].
type Config struct {
	// Engine must contain the routes of Files, and must not have started.
	Engine *route.Engine
	Files  Files
	// Sandbox runs routes in an engine that sends and receives nothing, until stop is called. key is the secret for
	// pseudonyms, or nil to use the instance's secret.
	Sandbox func(routes []route.Definition, key []byte) (sandbox *route.Engine, stop func(), err error)
	// TestKey is the secret for pseudonyms that route tests use.
	TestKey []byte
}

// Manager makes one change to the routes at a time.
type Manager struct {
	Config
	busy  chan struct{} // the lock, held during a change; it guards the fields below
	store state.Store   // nil if the instance has no state layer
	history
	files *fileSet
	pins  map[string]pin
	// unapplied contains the versions that this instance could not load, by route ID.
	unapplied map[string]*record
	running   map[string]unit

	shadow atomic.Pointer[shadowing] // atomic, so that a report never waits for a change
}

// A pin is a deployed version of a route that overrides the files on this instance.
type pin struct {
	*record
	// units contains the route and its helpers. It is empty if the version removes the route.
	units []unit
	// over is the digest of the overridden definition in this instance's files.
	over string
}

// New returns the manager of an engine's routes.
func New(c Config) *Manager {
	m := &Manager{Config: c, busy: make(chan struct{}, 1), pins: map[string]pin{}, unapplied: map[string]*record{}}
	m.files = newFileSet(c.Engine, c.Files)
	m.running, _ = m.files.with(nil)
	return m
}

func (m *Manager) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case m.busy <- struct{}{}:
		return sync.OnceFunc(func() { <-m.busy }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Restore applies the deployed versions to the engine before it starts. store is nil if there is no state layer.
func (m *Manager) Restore(ctx context.Context, store state.Store) error {
	unlock, err := m.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if m.store = store; store == nil {
		return nil
	} else if _, err := m.read(ctx, store); err != nil {
		return err
	}
	wanted := map[string]*record{}
	var superseded []string
	for _, id := range slices.Sorted(maps.Keys(m.byRoute)) {
		switch r, own := m.latest(id), m.files.written(id); {
		case r.Action == File:
		case r.Over[id] == own:
			wanted[id] = r
		case own != "":
			superseded = append(superseded, id)
		}
	}
	m.adopt(ctx, wanted)
	for _, id := range slices.Sorted(maps.Keys(m.pins)) {
		if m.running[id].Resolved != m.files.units[id].Resolved {
			m.Engine.Scope().Logger().Warn("route "+id+" is running its deployed version, which differs from the files; see sakia ctl versions", "version", m.pins[id].Number)
		}
	}
	return m.noteSuperseded(ctx, superseded)
}

// noteSuperseded logs and records that changes to the files have superseded the deployed versions of the given routes.
func (m *Manager) noteSuperseded(ctx context.Context, ids []string) error {
	for _, id := range ids {
		m.Engine.Scope().Logger().Warn("route "+id+" has changed in the files, which now override its deployed version", "version", m.latest(id).Number)
	}
	if records := m.files.records(ids, "the file has changed"); records != nil {
		return m.write(ctx, m.store, records)
	}
	return nil
}

// Follow polls for versions that are deployed through other instances, and applies them. When ctx ends, it stops any
// shadow and returns.
func (m *Manager) Follow(ctx context.Context) {
	defer m.stopShadow("the instance is stopping")
	for backoff.Sleep(ctx, time.Second) == nil {
		if unlock, err := m.lock(ctx); err == nil {
			if err := m.catchUp(ctx); ctx.Err() == nil {
				m.Engine.Scope().Advise(subject, err)
			}
			unlock()
		}
	}
}

// catchUp reads and applies any new versions. The caller must hold the lock.
func (m *Manager) catchUp(ctx context.Context) error {
	if m.store == nil {
		return nil
	}
	added, err := m.read(ctx, m.store)
	wanted := map[string]*record{}
	for _, r := range added {
		for _, id := range r.all() {
			switch p, pinned := m.pins[id]; {
			case pinned && p.Number == r.Number && p.Time.Equal(r.Time): // this instance deployed the version
				p.record = r
				m.pins[id] = p
			// An instance ignores versions of a route that came from files which it does not have.
			case r.Action != File && (pinned || r.Over[id] == "" || m.files.written(id) != ""):
				wanted[id] = r
			}
		}
	}
	m.adopt(ctx, wanted)
	return err
}

// adopt applies versions from the state layer. If a version cannot be loaded, for example because this instance lacks a
// secret, adopt reports a health problem and leaves that version's routes unchanged.
func (m *Manager) adopt(ctx context.Context, wanted map[string]*record) {
	try := func(some map[string]*record) error {
		pins, err := m.pinned(m.files, m.pins, some)
		if err != nil {
			return err
		}
		discard := slices.ContainsFunc(slices.Collect(maps.Values(some)), func(r *record) bool { return r.Discard })
		if _, err = m.apply(ctx, m.files, pins, discard && engine.Started(m.Engine), private.Terms{KeepOrphans: true}); err == nil {
			m.applied(slices.Collect(maps.Keys(some)))
		}
		return err
	}
	if len(wanted) == 0 || try(wanted) == nil {
		return
	}
	for _, r := range slices.Compact(slices.SortedFunc(maps.Values(wanted), func(a, b *record) int { return a.Number - b.Number })) {
		some := maps.Clone(wanted)
		maps.DeleteFunc(some, func(_ string, other *record) bool { return other != r })
		if err := try(some); err != nil && ctx.Err() == nil {
			maps.Copy(m.unapplied, some)
			for id := range some {
				m.Engine.Scope().Advise(subjectOf(id), fmt.Errorf("version %d is not in force on this instance: %w", r.Number, route.Confidential(err)))
			}
		}
	}
}

func subjectOf(id string) string { return "route " + id + ": its deployed version" }

func (m *Manager) applied(ids []string) {
	for _, id := range ids {
		if m.unapplied[id] != nil {
			delete(m.unapplied, id)
			m.Engine.Scope().Advise(subjectOf(id), nil)
		}
	}
}

// pinned returns a copy of pins with the versions in more added. It loads each version with the properties and
// definitions of files.
func (m *Manager) pinned(files *fileSet, pins map[string]pin, more map[string]*record) (map[string]pin, error) {
	pins, loaded := maps.Clone(pins), map[*record]*revision{}
	for id, r := range more {
		p := pin{record: r, over: files.written(id)}
		if !slices.Contains(r.Removed, id) {
			if loaded[r] == nil {
				text, err := files.load(routefile.Revision{Path: files.pathOf(r.File), Text: r.Text})
				if loaded[r] = text; err != nil {
					return nil, err
				}
			}
			if p.units = loaded[r].unitsOf(r.Places[id], id); p.units == nil {
				return nil, fmt.Errorf("%s has no route %s with this instance's properties", r.File, id)
			}
		}
		pins[id] = p
	}
	return pins, nil
}

// Result is what a change has done.
type Result struct {
	// Versions lists the numbers of the versions that the change created.
	Versions []int    `json:"versions,omitempty"`
	Added    []string `json:"added,omitempty"`
	Replaced []string `json:"replaced,omitempty"`
	Removed  []string `json:"removed,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	await func(context.Context) []string
}

func (r Result) changed() []string { return slices.Concat(r.Added, r.Replaced, r.Removed) }

// String summarises the change in one line.
func (r Result) String() string {
	var parts []string
	for i, ids := range [][]string{r.Added, r.Replaced, r.Removed} {
		if ids != nil {
			parts = append(parts, []string{"added ", "replaced ", "removed "}[i]+strings.Join(ids, ", "))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "no route has changed")
}

// Await waits for the old versions to drain, as [route.Engine.Apply] does, and adds any warnings for the operator to
// r.Notes.
func (r *Result) Await(ctx context.Context) {
	if r.await != nil {
		r.Notes = append(r.Notes, r.await(ctx)...)
	}
}

// apply adds, replaces and removes routes so that the engine matches files and pins. The caller must hold the lock.
func (m *Manager) apply(ctx context.Context, files *fileSet, pins map[string]pin, discard bool, terms private.Terms) (r Result, err error) {
	wanted, order := files.with(pins)
	change := route.Change{Discard: discard}
	note := func(ids []string, u unit) []string {
		if u.IsHelper { // helpers are generated, so the result does not list them
			return ids
		}
		return append(ids, u.id)
	}
	for _, id := range order {
		if old, ok := m.running[id]; !ok {
			change.Add, r.Added = append(change.Add, wanted[id]), note(r.Added, wanted[id])
		} else if old.Resolved != wanted[id].Resolved || !slices.Equal(old.Helpers, wanted[id].Helpers) {
			change.Replace, r.Replaced = append(change.Replace, wanted[id]), note(r.Replaced, wanted[id])
		}
	}
	for id, old := range m.running {
		if _, ok := wanted[id]; !ok {
			change.Remove, r.Removed = append(change.Remove, id), note(r.Removed, old)
		}
	}
	if slices.Sort(r.Removed); files != m.files {
		terms.Defaults = files.Defaults
	}
	if r.await, err = engine.Apply(ctx, m.Engine, change, terms); err != nil || terms.CheckOnly {
		return r, err
	}
	m.files, m.pins, m.running = files, pins, wanted
	m.outdateShadow(r.changed())
	if r.changed() != nil && terms.Defaults == nil && engine.Started(m.Engine) { // Reload's caller logs a reload
		m.Engine.Scope().Logger().Info("a version has been deployed", "change", r.String())
	}
	return r, nil
}

// Reload applies the differences between the running routes and newly loaded files. If it returns an error, no route
// has changed.
func (m *Manager) Reload(ctx context.Context, loaded Files) (Result, error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	// Catch up first, or a version deployed before this reload would be mistaken for one deployed after it.
	if err := m.catchUp(ctx); err != nil {
		m.Engine.Scope().Advise(subject, err)
	}
	files, kept := newFileSet(m.Engine, loaded), map[string]*record{}
	var superseded []string
	for _, id := range slices.Sorted(maps.Keys(m.pins)) {
		if p := m.pins[id]; p.over == files.written(id) {
			kept[id] = p.record
		} else {
			superseded = append(superseded, id)
		}
	}
	pins, err := m.pinned(files, map[string]pin{}, kept)
	if err = errors.Join(files.mistakes, err); err != nil {
		return Result{}, err
	}
	before := m.files
	r, err := m.apply(ctx, files, pins, false, private.Terms{})
	if err != nil {
		return r, err
	}
	again := map[string]*record{}
	for id, version := range m.unapplied { // the reload may have supplied what the version lacked
		if files.written(id) == before.written(id) {
			again[id] = version
		} else {
			m.applied([]string{id})
		}
	}
	m.adopt(ctx, again)
	if err := m.noteSuperseded(ctx, superseded); err != nil {
		r.Notes = append(r.Notes, "the reload could not be recorded in the version history: "+err.Error())
	}
	return r, nil
}

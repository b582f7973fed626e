package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// Text is a route file that an operator has sent.
type Text struct {
	// File is the path on the operator's machine. Its base name identifies the instance's file that the text replaces.
	File string `json:"file,omitempty"`
	Text string `json:"text,omitempty"`
}

// Terms are the options that an operator gives with a change.
type Terms struct {
	Why string `json:"why,omitempty"`
	// Remove allows the change to remove routes that were in the file's previous version and are not in this one.
	Remove bool `json:"remove,omitempty"`
	// Discard has the same meaning as in [route.Change].
	Discard bool `json:"discard,omitempty"`
}

// A proposal is a change that has not been stored yet: its new versions, and the pins that would be in force after it.
type proposal struct {
	records  []*record
	pins     map[string]pin
	warnings []string
}

func (p proposal) routes() (ids []string) {
	for _, r := range p.records {
		ids = append(ids, r.all()...)
	}
	return ids
}

// Deploy adds the routes in text, replacing any with the same IDs, on every instance that shares the state layer.
func (m *Manager) Deploy(ctx context.Context, who string, text Text, terms Terms) (Result, error) {
	return m.change(ctx, terms, func() (proposal, error) {
		return m.propose(Version{Who: who, Why: terms.Why, Action: Deploy}, text, terms.Remove)
	})
}

// fileOf returns the name that the history uses for a running route's file.
func (m *Manager) fileOf(u unit) string {
	if p, ok := m.pins[u.id]; ok {
		return p.File
	}
	return m.files.names[u.File]
}

// propose compares text with the running routes, and returns the change that would deploy it. The caller must hold the
// lock.
func (m *Manager) propose(v Version, text Text, mayRemove bool) (p proposal, err error) {
	if v.File, err = m.files.nameOf(text.File); err != nil {
		return p, err
	}
	path := m.files.pathOf(v.File)
	loaded, err := m.files.load(routefile.Revision{Path: path, Text: text.Text})
	if err != nil {
		return p, engine.Invalid(err)
	}
	r, units := newRecord(v, text.Text), map[string]unit{}
	p = proposal{pins: maps.Clone(m.pins), warnings: loaded.warnings}
	var gone []string
	for id, u := range m.running {
		if !u.IsHelper && m.fileOf(u) == v.File {
			gone = append(gone, id)
		}
	}
	for place, u := range loaded.routes {
		def := u.Route.Definition()
		// A route without an ID replaces a route from another file only if this file is new and both routes read the
		// same endpoint.
		id := engine.NameOf(m.Engine, def, func(id string) bool {
			_, inText := units[id]
			old, runs := m.running[id]
			return inText || runs && m.fileOf(old) != v.File && (gone != nil || old.source().String() != unit{u, id}.source().String())
		})
		if other, twice := units[id]; twice {
			return p, engine.Invalid(usedTwice(def, other))
		} else if old, runs := m.running[id]; runs && (old.IsHelper || old.File == "") {
			return p, engine.Invalid(route.At(def.Place, fmt.Errorf("route %s is not defined in a route file, so it cannot be deployed", id)))
		}
		if units[id] = (unit{u, id}); m.running[id].Resolved != u.Resolved {
			r.Routes, r.Places[id], p.pins[id] = append(r.Routes, id), place, pin{r, loaded.unitsOf(place, id), m.files.written(id)}
		}
	}
	slices.Sort(gone)
	r.Removed = slices.DeleteFunc(gone, func(id string) bool { _, stays := units[id]; return stays })
	if len(r.Removed) > 0 && !mayRemove {
		return p, engine.Invalid(fmt.Errorf("%s no longer has %s; give --remove to remove the missing routes, or deploy the file under another name", v.File, strings.Join(r.Removed, ", ")))
	}
	for _, id := range r.Removed {
		p.pins[id] = pin{r, nil, m.files.written(id)}
	}
	if len(r.all()) > 0 {
		p.records = []*record{r}
	} else if len(loaded.routes) == 0 {
		return p, engine.Invalid(route.At(path, errors.New("it has no route; to change a template, a bean or a route configuration, edit the instance's own files")))
	}
	return p, nil
}

// Rollback returns the route id to its previous version. If to is not 0, it returns the route to the state that it had
// at version number to. If id is empty, Rollback applies to every route in the latest change, or to every route that
// has changed since version to.
func (m *Manager) Rollback(ctx context.Context, who, id string, to int, terms Terms) (Result, error) {
	return m.change(ctx, terms, func() (p proposal, err error) {
		ids, err := m.toRollBack(id, to)
		if err != nil {
			return p, err
		}
		byTarget, wanted := map[*record]*record{}, map[string]*record{}
		for _, id := range ids {
			target := m.target(id, to)
			if latest := m.latest(id); target == latest && latest == m.current(id) || target == nil && slices.Contains(latest.Removed, id) {
				continue
			}
			r := byTarget[target]
			if r == nil {
				r = newRecord(Version{Who: who, Why: cmp.Or(terms.Why, "back to before it was added"), Action: Rollback, File: m.latest(id).File}, "")
				if target != nil {
					r.Why, r.File, r.Text = cmp.Or(terms.Why, fmt.Sprint("back to version ", target.Number)), target.File, target.Text
				}
				byTarget[target], p.records = r, append(p.records, r)
			}
			switch wanted[id] = r; {
			case target == nil || slices.Contains(target.Removed, id):
				r.Removed = append(r.Removed, id)
			case target.Text == "":
				return p, fmt.Errorf("version %d of route %s was in an imported file, whose text is not kept; deploy that file", target.Number, id)
			default:
				r.Routes, r.Places[id] = append(r.Routes, id), target.Places[id]
			}
		}
		p.pins, err = m.pinned(m.files, m.pins, wanted)
		return p, err
	})
}

func (m *Manager) toRollBack(id string, to int) (ids []string, err error) {
	if to != 0 {
		if _, err := m.find(to); err != nil {
			return nil, err
		}
	}
	switch {
	case id != "" && m.latest(id) == nil:
		return nil, engine.NotFound(fmt.Errorf("route %s has no versions; see sakia ctl versions", id))
	case id != "":
		return []string{id}, nil
	case len(m.records) == 0:
		return nil, engine.NotFound(errors.New("nothing has been deployed, so there is nothing to roll back"))
	}
	last := m.records[len(m.records)-1]
	for _, r := range m.records {
		if to != 0 && r.Number > to || to == 0 && r.Change == last.Change && r.Action == last.Action {
			ids = append(ids, r.all()...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// current returns the version of a route that this instance is running, or nil if that version is not in the history.
func (m *Manager) current(id string) *record {
	if p, ok := m.pins[id]; ok {
		return p.record
	}
	for _, r := range slices.Backward(m.byRoute[id]) {
		if r.Action == File && r.Over[id] == m.files.written(id) {
			return r
		}
	}
	return nil
}

// target returns the version to roll back to, or nil if the route did not exist yet at that point.
func (m *Manager) target(id string, to int) *record {
	switch first, latest := m.byRoute[id][0], m.latest(id); {
	case to == 0 && latest.Action == File && latest != m.current(id): // the files have changed since that version
		return latest
	case to == 0:
		return m.before(id, latest.Number)
	case first.Number > to && first.Action == File: // the route was unchanged until its first recorded version
		return first
	}
	return m.before(id, to+1)
}

var errNoState = errors.New("this instance runs without a state layer, so it cannot keep versions; see --state")

// change stores and applies a proposal, under a lease that excludes other instances. The engine validates the proposal
// first, and a single write stores it. After a crash at any point, an instance therefore starts with all of the change
// or none of it.
func (m *Manager) change(ctx context.Context, terms Terms, propose func() (proposal, error)) (r Result, err error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return r, err
	}
	defer unlock()
	if !engine.Started(m.Engine) {
		return r, errors.New("the instance has not started yet")
	} else if m.store == nil {
		return r, errNoState
	}
	const timeout = 15 * time.Second // longer than the lease of an instance that has died
	for began, led := time.Now(), false; !led; {
		var leadErr error
		led, leadErr = m.Engine.Scope().Lead(ctx, "deploy", func(ctx context.Context) { r, err = m.changeAlone(ctx, terms, propose) })
		if leadErr != nil {
			return r, leadErr
		} else if !led && (time.Since(began) > timeout || backoff.Sleep(ctx, 100*time.Millisecond) != nil) {
			return r, errors.New("another instance is deploying; try again")
		}
	}
	if unlock(); err == nil {
		r.Await(ctx)
	}
	return r, err
}

func (m *Manager) changeAlone(ctx context.Context, terms Terms, propose func() (proposal, error)) (Result, error) {
	if err := m.catchUp(ctx); err != nil {
		return Result{}, err
	}
	p, err := propose()
	if err != nil || p.records == nil {
		return Result{Notes: p.warnings}, err
	}
	unrecorded := slices.DeleteFunc(p.routes(), func(id string) bool {
		_, pinned := m.pins[id]
		return pinned || m.files.written(id) == "" || m.current(id) != nil && m.current(id) == m.latest(id)
	})
	records := append(m.files.records(unrecorded, "as it was before the next version"), p.records...)
	var storeErr error
	r, err := m.apply(ctx, m.files, p.pins, terms.Discard, private.Terms{Record: func() error {
		storeErr = m.record(ctx, records, terms.Discard)
		return storeErr
	}})
	switch {
	case errors.Is(err, route.ErrOrphans):
		return Result{}, fmt.Errorf("%w with --discard", err)
	case storeErr != nil:
		return Result{}, storeErr
	case err != nil:
		return Result{}, engine.Invalid(err)
	}
	m.applied(p.routes())
	r.Notes = p.warnings
	for _, stored := range p.records {
		r.Versions = append(r.Versions, stored.Number)
	}
	return r, nil
}

// record stores the versions of one change. It writes an audit entry before the versions, and the entry's outcome after
// them.
func (m *Manager) record(ctx context.Context, records []*record, discard bool) error {
	last := records[len(records)-1]
	var ids []string
	for i, r := range records {
		r.Number, r.Discard = len(m.records)+1+i, discard
		for _, id := range r.all() {
			r.Over[id] = m.files.written(id)
		}
		if r.Action != File {
			ids = append(ids, r.all()...)
		}
	}
	order := route.Command{Action: route.Action(last.Action), Target: strings.Join(ids, ", "), Value: strings.TrimSuffix(fmt.Sprintf("version %d: %s", last.Number, last.Why), ": ")}
	stored := false
	// A caller that disconnects must not interrupt the write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	err := route.Audited(ctx, m.store, last.Who, order, func() error {
		if err := m.write(ctx, m.store, records); err != nil {
			return fmt.Errorf("the version may not have been stored; if it has, it takes effect shortly: %w", err)
		}
		stored = true
		return nil
	})
	if stored { // even if the outcome could not be written to the audit log
		return nil
	}
	return err
}

// Versions returns the history, oldest first.
func (m *Manager) Versions(ctx context.Context) ([]Version, error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	err = m.catchUp(ctx)
	all := make([]Version, len(m.records))
	for i, r := range m.records {
		all[i] = r.Version
		for _, id := range r.Routes {
			if m.current(id) == r {
				all[i].Running = append(all[i].Running, id)
			}
		}
	}
	return all, err
}

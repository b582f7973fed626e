package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/shadow"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// LongestShadow is the longest that a shadow runs on live traffic, so that a forgotten shadow does not run for ever.
const LongestShadow = 24 * time.Hour

// Shadowing describes a shadow that is to be started.
type Shadowing struct {
	Text
	Ignore []string
	For    time.Duration
	Redact route.Processor
	// Store, if set, supplies the messages to compare instead of live traffic. StoreName is its name.
	Store     *archive.Store
	StoreName string
	Selection archive.Selection
}

// A shadowing is the running or most recent shadow, with what is needed to promote it or to save a test case from it.
type shadowing struct {
	*shadow.Shadow
	text Text
	diff string
	// live and candidate contain the two versions of each route, by route ID.
	live, candidate map[string]*record
	routes          []string
	// outdated is true if the live routes have changed since the shadow started. The manager's lock guards it.
	outdated bool
}

func (m *Manager) stopShadow(why string) {
	if s, err := m.lastShadow(); err == nil {
		s.Stop(why)
	}
}

// outdateShadow stops the shadow if any of its routes has changed. The caller must hold the lock.
func (m *Manager) outdateShadow(changed []string) {
	s, err := m.lastShadow()
	i := slices.IndexFunc(changed, func(id string) bool { return err == nil && slices.Contains(s.routes, id) })
	if i < 0 {
		return
	}
	why := "route " + changed[i] + " has changed"
	if p, ok := m.pins[changed[i]]; ok && p.Text == s.text.Text {
		why = "its file has been deployed"
	}
	s.outdated = true
	s.Stop(why)
}

func (m *Manager) lastShadow() (*shadowing, error) {
	if s := m.shadow.Load(); s != nil {
		return s, nil
	}
	return nil, engine.NotFound(errors.New("this instance has had no shadow; sakia ctl shadow FILE starts one"))
}

// Shadow starts comparing the routes that a text would change with their live versions, on this instance. The new
// shadow replaces an earlier shadow that has ended or that covers any of the same routes. If any other shadow is
// running, Shadow returns an error.
func (m *Manager) Shadow(ctx context.Context, who string, asked Shadowing) (Report, error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return Report{}, err
	}
	defer unlock()
	s, config, err := m.prepareShadow(ctx, who, asked)
	if err != nil {
		return Report{}, err
	}
	if old, err := m.lastShadow(); err == nil && old.Report().Ended == "" && !slices.ContainsFunc(old.routes, func(id string) bool { return slices.Contains(s.routes, id) }) {
		return Report{}, fmt.Errorf("%s is shadowing %s, and an instance has one shadow at a time; sakia ctl shadow --stop ends it", old.Report().Who, strings.Join(old.routes, ", "))
	}
	var live *route.Engine
	stopLive := func() {}
	if asked.Store != nil {
		if live, stopLive, err = m.sandbox(s.live, nil); err != nil {
			return Report{}, err
		}
	}
	candidate, stop, err := m.sandbox(s.candidate, nil)
	if err != nil {
		stopLive()
		return Report{}, err
	}
	config.Sandbox, config.Close = candidate, func() { stop(); stopLive() }
	if err := m.Engine.Record(ctx, who, "shadow", strings.Join(s.routes, ", "), "on "+cmp.Or(asked.StoreName, "live traffic")); err != nil {
		config.Close()
		return Report{}, err
	}
	m.stopShadow("another shadow has replaced it")
	if asked.Store != nil {
		s.Shadow = shadow.Stored(config, live, m.stored(asked, s))
	} else {
		s.Shadow = shadow.Live(config, m.Engine, cmp.Or(asked.For, LongestShadow))
	}
	m.shadow.Store(s)
	return Report{s.Report(), s.diff}, nil
}

func (m *Manager) prepareShadow(ctx context.Context, who string, asked Shadowing) (*shadowing, shadow.Config, error) {
	c := shadow.Config{Sources: map[string]route.URI{}, Ignore: asked.Ignore, Redact: asked.Redact}
	if asked.For < 0 || asked.For > LongestShadow {
		return nil, c, engine.Invalid(fmt.Errorf("a shadow lasts for up to %v", LongestShadow))
	} else if err := m.catchUp(ctx); err != nil {
		return nil, c, err
	}
	p, err := m.propose(Version{}, asked.Text, true)
	if err != nil {
		return nil, c, err
	} else if p.records == nil {
		return nil, c, engine.Invalid(errors.New("the file's routes are identical to the running routes, so there is nothing to compare"))
	}
	if _, err := m.apply(ctx, m.files, p.pins, false, private.Terms{CheckOnly: true, KeepOrphans: true}); err != nil {
		return nil, c, engine.Invalid(err)
	}
	r := p.records[0]
	s := &shadowing{text: asked.Text, diff: m.diffFromRunning(r), routes: r.all(), live: map[string]*record{}, candidate: map[string]*record{}}
	c.Report = shadow.Report{File: asked.File, Who: who, Routes: s.routes, Store: asked.StoreName, Notes: p.warnings}
	compared := false
	for _, id := range s.routes {
		old, runs := m.running[id]
		if runs {
			s.live[id], c.Sources[id] = m.textOf(id), old.source()
			for _, helper := range old.Helpers {
				c.Sources[helper] = m.running[helper].source()
			}
		}
		if slices.Contains(r.Removed, id) {
			c.Report.Notes = append(c.Report.Notes, "the new version removes route "+id)
			continue
		}
		s.candidate[id], compared = r, compared || runs
		switch from := p.pins[id].units[0].source(); {
		case !runs && from.Scheme != "direct":
			c.Report.Notes = append(c.Report.Notes, "route "+id+" is new, so it has no live messages to be compared on")
		case runs && from.Encode() != old.source().Encode():
			c.Report.Notes = append(c.Report.Notes, "route "+id+" would read from elsewhere, or with other options; it is compared on messages from its current source")
		}
	}
	if !compared {
		return nil, c, engine.Invalid(errors.New("it changes no route that is running, so there is nothing to compare; a route is matched by its ID"))
	}
	return s, c, nil
}

// sandbox runs the given versions in a sandbox. It loads them from their text again, so that they share nothing with
// the live routes.
func (m *Manager) sandbox(versions map[string]*record, key []byte) (*route.Engine, func(), error) {
	var routes []route.Definition
	added, loaded := map[string]bool{}, map[string]*revision{} // by ID, and by text
	for id, r := range versions {
		if r.Text == "" {
			return nil, nil, fmt.Errorf("route %s is in an imported file, whose text is not kept", id)
		} else if loaded[r.Text] == nil {
			text, err := m.files.load(routefile.Revision{Path: m.files.pathOf(r.File), Text: r.Text, Sandboxed: true, Key: key})
			if loaded[r.Text] = text; err != nil {
				return nil, nil, err
			}
		}
		for _, u := range loaded[r.Text].unitsOf(r.Places[id], id) {
			if !added[u.id] {
				added[u.id], routes = true, append(routes, u)
			}
		}
	}
	return m.Sandbox(routes, key)
}

// stored yields the selected entries, each assigned to the route that reads the entry's channel. If only one route has
// changed, that route receives every entry.
func (m *Manager) stored(asked Shadowing, s *shadowing) func(context.Context) iter.Seq2[shadow.Input, error] {
	byChannel := map[string]string{}
	var both []string
	for id := range s.live {
		if s.candidate[id] != nil {
			both = append(both, id)
			for channel := range strings.SplitSeq(m.running[id].source().Path, ",") {
				byChannel[channel], byChannel[channel[strings.LastIndexByte(channel, ':')+1:]] = id, id
			}
		}
	}
	return func(ctx context.Context) iter.Seq2[shadow.Input, error] {
		return func(yield func(shadow.Input, error) bool) {
			head, err := asked.Store.Head(ctx) // stop at the current end, since the store may keep growing
			if err != nil {
				yield(shadow.Input{}, err)
				return
			}
			for entry, err := range asked.Store.Query(ctx, asked.Selection) {
				in := shadow.Input{Route: byChannel[entry.Channel], Message: entry.Message}
				if len(both) == 1 {
					in.Route = both[0]
				}
				if entry.Seq > head.Last || !yield(in, err) {
					return
				}
			}
		}
	}
}

// Report is a shadow's report, with the diff from the running routes to the shadowed file.
type Report struct {
	shadow.Report
	Diff string `json:"diff"`
}

// Report returns the report of the running or most recent shadow.
func (m *Manager) Report() (Report, error) {
	s, err := m.lastShadow()
	if err != nil {
		return Report{}, err
	}
	return Report{s.Report(), s.diff}, nil
}

// StopShadow ends the shadow, and returns its report.
func (m *Manager) StopShadow(who string) (Report, error) {
	m.stopShadow(who + " has stopped it")
	return m.Report()
}

var errOutdated = errors.New("the live routes have changed since the last shadow began; shadow the file again, or deploy it")

// Promote deploys the file of the last shadow.
func (m *Manager) Promote(ctx context.Context, who string, terms Terms) (Result, error) {
	return m.change(ctx, terms, func() (proposal, error) {
		s, err := m.lastShadow()
		if err != nil {
			return proposal{}, err
		} else if s.outdated {
			return proposal{}, errOutdated
		}
		summary := "the shadow had " + fmt.Sprint(s.Report().Counts)
		p, err := m.propose(Version{Who: who, Why: cmp.Or(terms.Why, summary), Action: Promote}, s.text, terms.Remove)
		p.warnings = append(p.warnings, summary)
		return p, err
	})
}

// Case returns a difference that the last shadow has found, as a route test.
func (m *Manager) Case(ctx context.Context, who string, number int) (c shadow.Case, err error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return c, err
	}
	defer unlock()
	s, err := m.lastShadow()
	if err != nil {
		return c, err
	} else if err := m.Engine.Record(ctx, who, "save", fmt.Sprint("difference ", number, " of the shadow"), "redacted"); err != nil {
		return c, err
	}
	live, stopLive, err := m.sandbox(s.live, m.TestKey)
	if err != nil {
		return c, err
	}
	defer stopLive()
	candidate, stop, err := m.sandbox(s.candidate, m.TestKey)
	if err != nil {
		return c, err
	}
	defer stop()
	return s.Case(ctx, number, live, candidate)
}

package wiretap_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// A disk is a real store whose additions a test can make fail.
type disk struct {
	state.Store
	full atomic.Bool
}

func (d *disk) Write(ctx context.Context, b state.Batch) error {
	if d.full.Load() && b.Remove == nil {
		return errors.New("no space left")
	}
	return d.Store.Write(ctx, b)
}

// A site is a disk and a source, in:, that outlast an engine. The source delivers all its bodies to each.
type site struct {
	t      *testing.T
	disk   *disk
	bodies []string
	acked  atomic.Int64
	up     atomic.Bool // whether mock:observer takes copies
}

func newSite(t *testing.T, bodies ...string) *site {
	t.Parallel()
	s := &site{t: t, disk: &disk{Store: testenv.Must(sqlite.Open(t.Context(), t.TempDir()))}, bodies: bodies}
	t.Cleanup(func() { _ = s.disk.Close() })
	return s
}

func (s *site) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	lane := in.Lane("in", "in", 100)
	defer lane.Close(in.Context())
	for n, body := range s.bodies {
		ex := route.NewExchange([]byte(body))
		ex.Origin.ID, ex.Origin.Position = "ana-li", "in/"+strconv.Itoa(n)
		if err := lane.Deliver(ctx, ex, func() { s.acked.Add(1) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) start(routes ...route.Definition) *routetest.Harness {
	h := routetest.New(s.t, route.WithState(s.disk), route.WithShutdownTimeout(time.Minute), route.With(route.NewComponent("in", route.Endpoints[route.URI]{
		From: func(*route.Scope, route.URI) (route.Source, error) { return s, nil },
	})))
	h.Mock("mock:observer").Answer(func(_ context.Context, ex *route.Exchange) error {
		switch {
		case !s.up.Load():
			return errors.New("down")
		case ex.Text() == "too large":
			return route.Permanent(errors.New("the broker refuses it"))
		}
		return nil
	})
	return h.Start(routes...)
}

// backlog runs a route while its observer is down, and leaves the source empty.
func (s *site) backlog(r route.Definition) {
	h := s.start(r)
	s.awaitAcks(len(s.bodies))
	if err, l := h.Stop(), ledger(s.t, h); err != nil || l.Pending != int64(len(s.bodies)) {
		s.t.Fatalf("Stop() = %v, with the ledger %+v", err, l)
	}
	s.bodies = nil
	s.up.Store(true)
}

func (s *site) awaitAcks(n int) {
	testenv.Eventually(s.t, "the source's acknowledgements", func() bool { return s.acked.Load() == int64(n) })
}

func durableTap(more ...wiretap.Option) *dsl.Tap {
	return dsl.From("in:x").WireTap("mock:observer", append(more, wiretap.Durable)...)
}

func awaitProblem(t *testing.T, h *routetest.Harness, text string) {
	t.Helper()
	testenv.Eventually(t, "health to say: "+text, func() bool { return strings.Contains(fmt.Sprint(h.Engine.Health()), text) })
}

func expectLedger(t *testing.T, h *routetest.Harness, want route.Ledger) {
	t.Helper()
	if err, got := h.Stop(), ledger(t, h); err != nil || got != want {
		t.Errorf("Stop() = %v, with the ledger %+v; want %+v", err, got, want)
	}
}

func counting(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

func TestDurableCopiesWaitForTheObserverAndKeepTheirOrder(t *testing.T) {
	s := newSite(t, counting(5000)...)
	h := s.start(durableTap().To("mock:out"))
	s.awaitAcks(5000)
	if !h.Engine.Health().Ready {
		t.Errorf("an observer that is down makes the engine unready: %+v", h.Engine.Health())
	}
	s.up.Store(true)
	h.Mock("mock:observer").ExpectBodies(s.bodies...)
	expectLedger(t, h, route.Ledger{Seen: 5000, Delivered: 5000})
	if left := testenv.Must(s.disk.Lists(t.Context(), spool.Kind, "")); left != nil {
		t.Errorf("the spool still has %+v", left)
	}
}

func TestABacklogGoesBeforeTheNextProcessesCopies(t *testing.T) {
	s := newSite(t, counting(3000)...)
	s.backlog(durableTap())
	s.bodies = []string{"3000"}
	h := s.start(durableTap())
	h.Mock("mock:observer").ExpectBodies(counting(3001)...)
	expectLedger(t, h, route.Ledger{Seen: 3001, Delivered: 3001})
}

func TestAFullSpoolHoldsTheSourceOrDrops(t *testing.T) {
	for name, tt := range map[string]struct {
		size     int64
		diskFull bool
		problem  string
	}{
		"at its cap":     {2000, false, "at its cap of 2000 bytes"},
		"on a full disk": {0, true, "no space left"},
	} {
		t.Run("holds "+name, func(t *testing.T) {
			s := newSite(t, counting(200)...)
			s.disk.full.Store(tt.diskFull)
			h := s.start(durableTap(wiretap.SpoolSize(tt.size)))
			awaitProblem(t, h, tt.problem)
			if acked, spooled := s.acked.Load(), h.Engine.Taps()[0].Spool.Waiting; acked > spooled || spooled > 20 || h.Engine.Health().Ready {
				t.Errorf("%d are acknowledged and %d spooled, and the health is %+v", acked, spooled, h.Engine.Health())
			}
			s.disk.full.Store(false)
			s.up.Store(true)
			h.Mock("mock:observer").ExpectBodies(s.bodies...)
			expectLedger(t, h, route.Ledger{Seen: 200, Delivered: 200})
		})
		t.Run("drops "+name, func(t *testing.T) {
			s := newSite(t, counting(200)...)
			s.disk.full.Store(tt.diskFull)
			h := s.start(durableTap(wiretap.SpoolSize(tt.size), wiretap.Drop).To("mock:out"))
			s.awaitAcks(200)
			awaitProblem(t, h, tt.problem)
			if l := ledger(t, h); l.Dropped < 180 || l.Dropped+l.Pending != 200 || !h.Engine.Health().Ready {
				t.Errorf("the ledger is %+v, and the health %+v", l, h.Engine.Health())
			}
		})
	}
}

func TestARejectedCopyIsSetAsideAndTheRestGoOn(t *testing.T) {
	s := newSite(t, "a", "too large", "b")
	s.up.Store(true)
	h := s.start(durableTap())
	h.Mock("mock:observer").ExpectBodies("a", "b")
	awaitProblem(t, h, "1 set aside")
	expectLedger(t, h, route.Ledger{Seen: 3, Delivered: 2, Failed: 1})
}

func TestACopyStaysSpooledWhileTheObserverHoldsIt(t *testing.T) {
	s := newSite(t, "a")
	reached, release := make(chan struct{}), make(chan struct{})
	h := s.start(dsl.From("in:x").WireTap("seda:later", wiretap.Durable), dsl.From("seda:later").Process(dsl.Func(func(context.Context, *route.Exchange) error {
		close(reached)
		<-release
		return nil
	})))
	<-reached
	testenv.Eventually(t, "the copy to be handed over", func() bool { return ledger(t, h).Delivered == 1 })
	if lists := testenv.Must(s.disk.Lists(t.Context(), spool.Kind, "")); len(lists) != 1 {
		t.Errorf("with the copy only in memory, the spool has %+v", lists)
	}
	close(release)
	testenv.Eventually(t, "the spool to empty", func() bool { return h.Engine.Taps()[0].Spool.Waiting == 0 })
}

func TestTheSpoolHasOnlyWhatTheObserverMaySee(t *testing.T) {
	s := newSite(t, `{"id":"kept","email":"ana@example.org","note":"left out"}`, `{"email": "ana@example.org`)
	tap := func() *dsl.Chain {
		return durableTap(wiretap.Redact(redact.PII(key)), wiretap.Fields("id", "email")).Copy(dsl.Steps().SetHeader("step", dsl.Constant("ran"))).End()
	}
	s.backlog(tap())
	for _, e := range testenv.Must(s.disk.Read(t.Context(), testenv.Must(s.disk.Lists(t.Context(), spool.Kind, ""))[0].List, 0, 1000)) {
		if data := string(e.Data); strings.Contains(data, "ana@") || strings.Contains(data, "left out") {
			t.Errorf("the spool has %q", data)
		}
	}
	h := s.start(tap())
	copies := h.Mock("mock:observer").Await(2)
	stub := copies[1]
	if want := `{"tap_stub":{"source_channel":"in","position":"in/1","reason":"redact: not valid JSON`; !strings.HasPrefix(stub.Text(), want) ||
		stub.Headers.Get(wiretap.StubHeader) != "true" || stub.Headers.Get(wiretap.CopyIDHeader) == nil || strings.Contains(fmt.Sprint(stub), "ana") {
		t.Errorf("the stub is %+v, want it to start %s", stub, want)
	}
	if copies[0].Headers.Get("step") != "ran" || stub.Headers.Get("step") != nil {
		t.Errorf("the steps are for copies and not for stubs, but the headers are %v and %v", copies[0].Headers, stub.Headers)
	}
	expectLedger(t, h, route.Ledger{Seen: 2, Delivered: 1, Failed: 1})
}

func TestACopyHasTheSameIDOnlyWhenItIsARepeat(t *testing.T) {
	for name, tap := range map[string]options{"plain": {wiretap.Durable}, "redacted": {wiretap.Durable, wiretap.Redact(redact.PHI(key))}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, `[{},{}]`, `[{},{}]`)
			s.up.Store(true)
			var runs [2][]string
			for i := range runs {
				h := s.start(dsl.From("in:x").Split(dsl.Expr("body"), dsl.Steps().WireTap("mock:observer", tap...).Chain))
				for _, ex := range h.Mock("mock:observer").Await(4) {
					runs[i] = append(runs[i], route.Text(ex.Headers.Get(wiretap.CopyIDHeader)))
				}
				testenv.Check(t, h.Stop())
			}
			if !slices.Equal(runs[0], runs[1]) || len(slices.Compact(slices.Sorted(slices.Values(runs[0])))) != 4 {
				t.Errorf("the same two messages, in two parts each, gave the IDs %q", runs)
			}
		})
	}
}

func TestW3ADamagedCopyIsSetAsideAndThoseAfterItAreSent(t *testing.T) {
	s := newSite(t, "before", "damage me", "after")
	s.backlog(durableTap())
	l := testenv.Must(s.disk.Lists(t.Context(), spool.Kind, ""))[0].List
	entries := testenv.Must(s.disk.Read(t.Context(), l, 0, 1000))
	for i, e := range entries {
		entries[i].Data = []byte(strings.Replace(string(e.Data), "damage me", "damaged", 1))
	}
	later := state.Entry{Count: 1, Data: spool.Append(nil, spool.Record{Payload: []byte{99}})}
	testenv.Check(t, s.disk.Write(t.Context(), state.Batch{
		Remove: []state.Removal{{List: l, Through: entries[len(entries)-1].Seq}},
		Append: []state.Addition{{List: l, Entries: append([]state.Entry{later, {Count: 1}}, entries...)}},
	}))

	h := s.start(durableTap())
	h.Mock("mock:observer").ExpectBodies("before", "after")
	awaitProblem(t, h, "2 set aside") // the entry with no bytes at all leaves nothing to keep
	expectLedger(t, h, route.Ledger{Seen: 5, Delivered: 2, Failed: 3})
}

func TestW5ABacklogGoesToNoOtherTapsEndpoint(t *testing.T) {
	named := func(id, uri string) *dsl.Tap { return dsl.From("in:x").WireTap(uri, wiretap.Durable, wiretap.ID(id)) }
	for name, tt := range map[string]struct {
		before, after *dsl.Tap
		stray         string
	}{
		"a tap is added above": {durableTap(), named("", "mock:other").WireTap("mock:observer", wiretap.Durable), ""},
		"it is renamed":        {named("old", "mock:observer"), named("new", "mock:observer"), "spool old@mock:observer"},
		"another takes its ID": {named("old", "mock:observer"), named("old", "mock:other"), "spool old@mock:observer"},
		"it is removed":        {durableTap(), dsl.From("in:x").WireTap("mock:other"), "spool x@mock:observer"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "a", "b")
			s.backlog(tt.before)
			h := s.start(tt.after)
			if tt.stray != "" {
				awaitProblem(t, h, tt.stray+" no tap owns it, so its 2 copies are kept")
				testenv.Check(t, h.Stop())
				h.Mock("mock:other").ExpectBodies()
				h.Mock("mock:observer").ExpectBodies()
				h = s.start(tt.before)
			}
			h.Mock("mock:observer").ExpectBodies("a", "b")
			testenv.Check(t, h.Stop())
			h.Mock("mock:other").ExpectBodies()
		})
	}
}

func TestADurableTapsMistakesAreRefused(t *testing.T) {
	withState := []route.Option{route.WithState(&disk{})}
	from := func() *dsl.Chain { return dsl.From("direct:in") }
	for want, tt := range map[string]struct {
		route   route.Definition
		options []route.Option
	}{
		"needs a state layer":    {from().WireTap("mock:a", wiretap.Durable), nil},
		"give each an ID":        {from().WireTap("mock:a", wiretap.Durable).WireTap("mock:?name=a", wiretap.Durable), withState},
		"need delivery: durable": {from().WireTap("mock:a", wiretap.Drop), withState},
		"has no buffer":          {from().WireTap("mock:a", wiretap.Durable, wiretap.Buffer(5)), withState},
	} {
		if err := routetest.New(t, tt.options...).Engine.Add(tt.route); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Add() = %v, want %q", err, want)
		}
	}
}

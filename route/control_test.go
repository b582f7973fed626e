package route_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/components/controlbus"
	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func order(t *testing.T, h *routetest.Harness, action route.Action, target, value string) {
	t.Helper()
	testenv.Check(t, h.Engine.Control(t.Context(), "ana", route.Command{Action: action, Target: target, Value: value}))
}

func audit(h *routetest.Harness) (lines []string) {
	for _, e := range h.Engine.Audit() {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Who, " ", e.Action, " ", e.Target, " ", e.Value)))
	}
	return lines
}

func tapped() *dsl.Chain {
	return dsl.From("direct:in").WireTap("mock:copies", wiretap.ID("T"), wiretap.Block, wiretap.When(dsl.Expr("body != 'own'"))).Chain
}

func TestATapsSettingsChangeWhileItRunsAndOutlastIt(t *testing.T) {
	store := withSQLite(t)
	h := routetest.New(t, store).Start(tapped())
	for _, step := range []struct {
		action route.Action
		value  string
	}{{route.DisableTap, ""}, {route.FilterTap, "body == 'own'"}, {route.EnableTap, ""}, {route.SampleTap, "0%"}, {route.SampleTap, ""}, {route.FilterTap, ""}, {route.FilterTap, "body == 'x'"}} {
		order(t, h, step.action, "T", step.value)
		h.Send("direct:in", "own")
		h.Send("direct:in", "other")
	}
	h.Mock("mock:copies").ExpectBodies("own", "own", "other")
	if got := h.Engine.Taps()[0]; got.Ledger != (route.Ledger{Seen: 14, Delivered: 3, Filtered: 10, SampledOut: 1}) || got.When != "body == 'x'" || !got.Changed {
		t.Errorf("the tap is %+v", got)
	}
	testenv.Check(t, h.Stop())

	h = routetest.New(t, store).Start(tapped())
	h.Send("direct:in", "other")
	h.Send("direct:in", "x")
	h.Mock("mock:copies").ExpectBodies("x")
	if log := audit(h); len(log) != 7 || log[0] != "ana disable T" {
		t.Errorf("the audit log has %q", log)
	}
}

func TestAWrongOrderChangesAndRecordsNothing(t *testing.T) {
	h := routetest.New(t).Start(tapped())
	for c, want := range map[route.Command]error{
		{Action: route.StopRoute, Target: "T"}: route.ErrNotFound, {Action: route.DetourOn, Target: "T"}: route.ErrNotFound,
		{Action: route.SampleTap, Target: "T", Value: "10"}: route.ErrInvalid, {Action: "peek", Target: "T"}: route.ErrInvalid,
		{Action: route.FilterTap, Target: "T", Value: "bdy"}: route.ErrInvalid, {Action: route.FilterTap, Target: "T", Value: "len(1..9999999) > 0"}: route.ErrInvalid,
	} {
		if err := h.Engine.Control(t.Context(), "ana", c); !errors.Is(err, want) {
			t.Errorf("%v gives %v, want %v", c, err, want)
		}
	}
	expect(t, "the audit log", audit(h))
}

// Version 1 of an entry must be carried out for ever.
func TestAStoredOrderOfVersion1(t *testing.T) {
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	defer store.Close()
	entry := state.Entry{Count: 1, Data: []byte(`{"version":1,"time":"2026-12-25T10:00:00Z","who":"ana","action":"sample","target":"T","value":"5%"}`)}
	testenv.Check(t, store.Write(t.Context(), state.Batch{Append: []state.Addition{{List: state.List{Kind: "control", Name: "audit"}, Entries: []state.Entry{entry}}}}))
	h := routetest.New(t, route.WithState(store)).Start(tapped())
	if expect(t, "the audit log", audit(h), "ana sample T 5%"); h.Engine.Taps()[0].Percent != 5 {
		t.Error("it is not in force")
	}
	testenv.Check(t, h.Stop())
}

func TestAnOrderReachesEveryInstance(t *testing.T) {
	url := testenv.Postgres(t)
	start := func() *routetest.Harness {
		store := testenv.Must(postgres.Open(t.Context(), url))
		t.Cleanup(func() { _ = store.Close() })
		return routetest.New(t, route.WithState(store)).Start(tapped())
	}
	first, second := start(), start()
	order(t, first, route.DisableTap, "T", "")
	testenv.Eventually(t, "the other to follow", func() bool { return !second.Engine.Taps()[0].Enabled })
	order(t, second, route.StopRoute, "in", "")
	testenv.Eventually(t, "the first to follow", func() bool { return first.Engine.Routes()[0].State == "stopped" })
	expect(t, "the audit log", audit(first), "ana disable T", "ana stop in")
}

func TestStoppedRoutesKeepTheirMessagesWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(3)}
		h, _ := b.harness(t, route.With(controlbus.New()))
		h.Start(dsl.From("fake:in").NoAutoStartup().DeadLetterChannel("fake:dead").To("direct:called"), dsl.From("direct:called").NoAutoStartup().To("fake:out"),
			dsl.From("direct:bus").To("controlbus:route?routeId=${body}&action=start").To("controlbus:route?routeId=${body}&action=status"))
		if !h.Engine.Health().Ready || h.Engine.Send(t.Context(), "direct:called", route.NewExchange(nil)) == nil {
			t.Error("the engine is not ready, or a caller got no error")
		}
		for _, id := range []string{"in", "in", "called"} {
			expect(t, "sent while a route is stopped", append(b.got("out"), b.got("dead")...))
			if status := h.Send("direct:bus", id).Text(); status != "Started" {
				t.Errorf("%s is %s", id, status)
			}
			advance(time.Minute)
		}
		expect(t, "sent", b.got("out"), b.bodies...)
		expect(t, "the audit log", audit(h), "route bus start in", "route bus start called")
	})
}

func TestAStuckMessageIsPeekedAtRetriedAndSkipped(t *testing.T) {
	for name, handle := range map[string]func(*dsl.Chain) *dsl.Chain{
		"in its step":             func(c *dsl.Chain) *dsl.Chain { return c },
		"as a whole":              (*dsl.Chain).NoErrorHandler,
		"at its dead letter send": func(c *dsl.Chain) *dsl.Chain { return c.DeadLetterChannel("mock:refuses") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, ctx := &broker{bodies: numbers(3)}, t.Context()
				h, _ := b.harness(t)
				h.Mock("mock:refuses").Answer(fail)
				h.Start(handle(dsl.From("fake:in?inFlight=1")).Named("check").Process(only("1", fail)).To("fake:out"))
				advance(time.Minute)
				stuck := h.Engine.Stuck()
				if len(stuck) != 1 || stuck[0].Route != "in" || stuck[0].Step != "check" || stuck[0].Attempts < 5 {
					t.Fatalf("stuck are %+v", stuck)
				}
				id, hide := stuck[0].ID, dsl.Func(func(_ context.Context, ex *route.Exchange) error { return ex.SetBody("***") })
				if raw, hidden := testenv.Must(h.Engine.Peek(ctx, "ana", id, nil)), testenv.Must(h.Engine.Peek(ctx, "ana", id, hide)); raw.Text()+hidden.Text() != "1***" {
					t.Errorf("it shows as %s and %s", raw.Text(), hidden.Text())
				}
				if h.Engine.Retry(ctx, "ana", id) == nil || h.Engine.Skip(ctx, "ana", id, "mock:refuses") == nil {
					t.Error("a retry or a skip that failed gave no error")
				}
				expect(t, "acknowledged before the skip", b.acks(), "0")
				testenv.Check(t, h.Engine.Skip(ctx, "ana", id, "mock:poison"))
				advance(time.Second)
				h.Mock("mock:poison").ExpectBodies("1")
				expect(t, "sent", b.got("out"), "0", "2")
				expect(t, "acknowledged", b.acks(), b.bodies...)
				if log := audit(h); len(log) != 5 || !strings.HasSuffix(log[4], "of route in to mock:poison") || !h.Engine.Health().Ready || len(h.Engine.Stuck()) > 0 {
					t.Errorf("the audit log has %q, and the health is %+v", log, h.Engine.Health())
				}
			})
		})
	}
}

func TestALiveTapCopiesAtItsStepUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t).Start(dsl.From("direct:in").SetBody(dsl.Simple("${body}!")).Named("send").To("mock:out"))
		hide := dsl.Func(func(_ context.Context, ex *route.Exchange) error { return ex.SetBody("*" + ex.Text()[1:]) })
		var ended []<-chan route.Ledger
		for _, a := range []route.Attachment{
			{Target: "in", To: "mock:entrance"},
			{Target: "in/send", To: "mock:sighted", When: "body == 'a!'", Redact: hide},
			{Target: "in/2", To: "mock:blind", When: "body == 'a!'", Redact: hide, RedactFirst: true},
		} {
			a.For = time.Minute
			ended = append(ended, testenv.Must(h.Engine.Attach(t.Context(), "ana", a)).Ended)
		}
		h.Send("direct:in", "a")
		h.Send("direct:in", "b")
		if listed, ledger := len(h.Engine.Taps()), <-ended[1]; listed != 3 || ledger != (route.Ledger{Seen: 2, Delivered: 1, Filtered: 1}) {
			t.Errorf("%d taps were listed, and a ledger is %+v", listed, ledger)
		}
		synctest.Wait()
		h.Send("direct:in", "a")
		expect(t, "left", []string{fmt.Sprint(len(h.Engine.Taps()))}, "0")
		testenv.Check(t, h.Stop())
		h.Mock("mock:entrance").ExpectBodies("a", "b")
		h.Mock("mock:sighted").ExpectBodies("*!")
		h.Mock("mock:blind").ExpectBodies()
		h.Mock("mock:out").ExpectBodies("a!", "b!", "a!")
	})
}

func TestALiveTapThatHangsHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{bodies: numbers(8000)}
		h, _ := b.harness(t)
		h.Start(dsl.From("fake:in").NoAutoStartup().To("fake:out"))
		hang := dsl.Func(func(ctx context.Context, _ *route.Exchange) error { <-ctx.Done(); return ctx.Err() })
		tap := testenv.Must(h.Engine.Attach(t.Context(), "ana", route.Attachment{Target: "in", For: time.Hour, Observer: hang}))
		order(t, h, route.StartRoute, "in", "")
		advance(time.Second)
		expect(t, "acknowledged", b.acks(), b.bodies...)
		order(t, h, route.DisableTap, tap.ID, "")
		if ledger := <-tap.Ended; ledger != (route.Ledger{Seen: 8000, Dropped: 8000}) || len(h.Engine.Health().Problems) > 0 {
			t.Errorf("the ledger is %+v, and the health %+v", ledger, h.Engine.Health())
		}
	})
}

func TestAHopCountEndsALoopThatNoCheckCanSee(t *testing.T) {
	for _, metadata := range []wiretap.Metadata{wiretap.InHeaders, wiretap.NoMetadata} {
		h := routetest.New(t).Start(dsl.From("direct:in").WireTap("direct:${body}", metadata, wiretap.PayloadOnly).To("mock:out"))
		h.Send("direct:in", "in")
		testenv.Check(t, h.Stop())
		if got := h.Engine.Taps()[0].Ledger; got != (route.Ledger{Seen: 9, Delivered: 8, Failed: 1}) {
			t.Errorf("with metadata in %s the ledger is %+v", metadata, got)
		}
	}
}

func TestCopiesThatAreSetAsideAreSentAgain(t *testing.T) {
	h := routetest.New(t, withSQLite(t)).Start(dsl.From("direct:in").
		WireTap("mock:copies", wiretap.ID("T"), wiretap.Durable).Copy().Process(routetest.FailFirst(2)).End())
	h.Send("direct:in", "a")
	testenv.Eventually(t, "it to be set aside", func() bool { return h.Engine.Taps()[0].Spool.SetAside == 1 })
	if result, err := h.Engine.Resend(t.Context(), "ana", route.Resend{Tap: "T"}); result != (route.Resent{Failed: 1}) || err == nil {
		t.Errorf("a copy that fails again gives %v, %v", result, err)
	}
	if n, err := h.Engine.ResendCopies(t.Context(), "ana", "T"); n != 1 || err != nil {
		t.Errorf("ResendCopies() = %d, %v", n, err)
	}
	h.Mock("mock:copies").ExpectBodies("a")
}

// Version 1 of an outcome, and of the engine's own key, must be read for ever.
func TestAStoredOutcomeAndKeyOfVersion1(t *testing.T) {
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	defer store.Close()
	const skip = `{"version":1,"time":"2026-12-25T10:00:00Z","who":"ana","action":"skip","target":"m"`
	testenv.Check(t, store.Write(t.Context(), state.Batch{
		Append: []state.Addition{{List: state.List{Kind: "control", Name: "audit"}, Entries: []state.Entry{
			{Count: 1, Data: []byte(skip + `}`)}, {Count: 1, Data: []byte(skip + `,"id":"A","outcome":"unknown"}`)}, {Count: 1, Data: []byte(skip + `,"id":"B","outcome":"unknown"}`)},
		}}},
		Put: []state.Value{
			{Key: state.Key{Space: "audit outcome", ID: "A"}, Data: []byte("v1 failed")}, {Key: state.Key{Space: "key", ID: "envelopes"}, Data: []byte("sakia-key-v1 " + envelopeKey)},
		},
	}))
	dir := t.TempDir()
	testenv.Check(t, errors.Join(os.WriteFile(dir+"/a.hl7", nil, 0o600), os.WriteFile(dir+"/.a.hl7.sakia.json", []byte(frozenLabel), 0o600)))
	h := routetest.New(t, route.WithState(store), route.With(file.New())).Start(dsl.From("direct:in").DeadLetterChannel("file:" + dir + "?delay=10").Stop())
	result := testenv.Must(h.Engine.Resend(t.Context(), "ana", route.Resend{Route: "in"}))
	var outcomes []string
	for _, e := range h.Engine.Audit() {
		outcomes = append(outcomes, e.Outcome)
	}
	expect(t, "the outcomes", append(outcomes, result.String()), "unknown", "failed", "unknown", "done", "1 sent again")
	testenv.Check(t, h.Stop())
}

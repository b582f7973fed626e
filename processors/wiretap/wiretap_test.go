package wiretap_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"filippo.io/age"
	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/encrypt"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var key = []byte("a key for the tests alone")

type options = []wiretap.Option

// ledger returns the first tap's ledger, having checked that it adds up.
func ledger(t *testing.T, h *routetest.Harness) route.Ledger {
	t.Helper()
	l := h.Engine.Taps()[0].Ledger
	if l.Seen != l.Delivered+l.Filtered+l.SampledOut+l.Dropped+l.Failed+l.Pending {
		t.Errorf("the ledger does not add up: %+v", l)
	}
	return l
}

func sendNumbers(h *routetest.Harness, n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, h.Send("direct:in", strconv.Itoa(i)).Text())
	}
	return bodies
}

func TestABadObserverCostsTheMainFlowNothing(t *testing.T) {
	hang := func(ctx context.Context, _ *route.Exchange) error { <-ctx.Done(); return ctx.Err() }
	fail := func(context.Context, *route.Exchange) error { return errors.New("down") }
	refuse := func(context.Context, *route.Exchange) error { return route.Permanent(errors.New("too large")) }
	explode := func(context.Context, *route.Exchange) error { panic("oops") }
	for name, tt := range map[string]struct {
		observer route.ProcessorFunc
		delivery wiretap.Delivery
		want     route.Ledger
	}{
		"hangs":            {hang, wiretap.BestEffort, route.Ledger{Seen: 100, Dropped: 90, Pending: 10}},
		"fails":            {fail, wiretap.BestEffort, route.Ledger{Seen: 100, Failed: 100}},
		"panics":           {explode, wiretap.BestEffort, route.Ledger{Seen: 100, Failed: 100}},
		"refuses, blocked": {refuse, wiretap.Block, route.Ledger{Seen: 100, Failed: 100}},
		"panics, blocked":  {explode, wiretap.Block, route.Ledger{Seen: 100, Failed: 100}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := routetest.New(t)
				h.Mock("mock:observer").Answer(tt.observer)
				settle := dsl.Func(func(context.Context, *route.Exchange) error { synctest.Wait(); return nil })
				h.Start(dsl.From("direct:in").DeadLetterChannel("mock:dead").WireTap("mock:observer", tt.delivery, wiretap.Buffer(10)).Process(settle).To("mock:out"))
				start := time.Now()
				h.Mock("mock:out").ExpectBodies(sendNumbers(h, 100)...)
				h.Mock("mock:dead").ExpectBodies()
				if got, health := ledger(t, h), h.Engine.Health(); got != tt.want || time.Since(start) != 0 || !health.Ready || len(health.Problems) != 1 {
					t.Errorf("after %v the ledger is %+v, want %+v; health is %+v", time.Since(start), got, tt.want, health)
				}
				testenv.Check(t, h.Stop())
				if got := ledger(t, h); got.Pending != 0 || got.Dropped != tt.want.Dropped+tt.want.Pending {
					t.Errorf("after the shutdown the ledger is %+v", got)
				}
			})
		})
	}
}

func TestAnObserverThatIgnoresItsContextDoesNotHoldUpTheShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, release := routetest.New(t), make(chan struct{})
		h.Mock("mock:observer").Answer(func(context.Context, *route.Exchange) error { <-release; return nil })
		sendNumbers(h.Start(dsl.From("direct:in").WireTap("mock:observer")), 3)
		testenv.Check(t, h.Stop())
		close(release)
		synctest.Wait()
		if got := ledger(t, h); got != (route.Ledger{Seen: 3, Dropped: 3}) {
			t.Errorf("ledger = %+v", got)
		}
	})
}

func TestABlockingTapWaitsForItsObserver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t)
		h.Mock("mock:observer").Answer(routetest.FailFirst(20))
		h.Start(dsl.From("direct:in").WireTap("mock:observer", wiretap.Block).To("mock:out"))
		time.AfterFunc(time.Second, func() {
			if n := len(h.Mock("mock:out").Await(0)); n != 0 || h.Engine.Health().Ready {
				t.Errorf("with the observer down, %d messages went on and health is %+v", n, h.Engine.Health())
			}
		})
		h.Mock("mock:observer").ExpectBodies(sendNumbers(h, 3)...)
	})
}

func TestEditsInPlaceStayOnTheirOwnSide(t *testing.T) {
	const body = `{"name":"original","list":[1]}`
	scribble := dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		var decoded map[string]any
		err := ex.Decode(t.Context(), &decoded)
		clear(decoded)
		clear(ex.Body())
		clear(ex.Headers.Get("bytes").([]byte))
		clear(ex.Headers.Get("table").(map[string]any)["inner"].(map[string]any))
		clear(ex.Properties()["list"].([]string))
		clear(ex.Properties())
		clear(ex.Headers)
		return err
	})
	prepare := dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		ex.Headers.Set("bytes", []byte("b"))
		ex.Headers.Set("table", map[string]any{"inner": map[string]any{"k": 1}})
		ex.Properties()["list"] = []string{"p"}
		return nil
	})
	describe := dsl.Expr(`body.name + headers.bytes + string(headers.table.inner.k) + properties.list[0]`)
	for name, r := range map[string]*dsl.Chain{
		"the copy edits": dsl.From("direct:in").Filter(dsl.Expr("body.name != nil")).Process(prepare).
			WireTap("mock:edited").Copy().Process(scribble).End().SetBody(describe).To("mock:clean"),
		"the original edits": dsl.From("direct:in").Process(prepare).
			WireTap("mock:clean").Copy(dsl.Steps().SetBody(describe)).End().Process(scribble).To("mock:edited"),
	} {
		t.Run(name, func(t *testing.T) {
			h := routetest.New(t).Start(r)
			const n = 500
			for i := range n {
				h.Send("direct:in", []any{body, []byte(body)}[i%2])
			}
			for i, ex := range h.Mock("mock:clean").Await(n) {
				if edited := h.Mock("mock:edited").Await(n)[i].Text(); ex.Text() != "originalb1p" || edited != strings.Repeat("\x00", len(body)) {
					t.Fatalf("the clean side has %q and the edited one %q", ex.Text(), edited)
				}
			}
		})
	}
}

func TestAnObserverThatKeepsUpGetsEveryCopyInOrder(t *testing.T) {
	const n = 20_000 / testenv.Slowdown
	h := routetest.New(t).Start(dsl.From("direct:in").SetBody(dsl.Simple(`{"n":${body}}`)).
		WireTap("mock:observer").Copy().Process(redact.PHI(key)).End())
	sent := sendNumbers(h, n)
	h.Mock("mock:observer").ExpectBodies(sent...)
}

func TestWhatACopyHolds(t *testing.T) {
	const body = `{"id":"A-1", "patientId":"P7", "lines":[{"n":1.50,"x":2},3], "rest":{"a":1}}`
	const metadata = ` tap_id=T tap_source_channel=in tap_captured_at=2000-01-01T00:00:00.000Z tap_original_message_id=A-1`
	const member = `"tap_metadata":{"source_channel":"in","tap_id":"T","captured_at":"2000-01-01T00:00:00.000Z","original_message_id":"A-1"}`
	for name, tt := range map[string]struct {
		options options
		want    string
	}{
		"full":           {nil, body + " h=P7 kafka.KEY=P7" + metadata},
		"no metadata":    {options{wiretap.NoMetadata}, body + " h=P7 kafka.KEY=P7"},
		"headers only":   {options{wiretap.HeadersOnly}, " h=P7 kafka.KEY=P7" + metadata},
		"payload only":   {options{wiretap.PayloadOnly}, body + " kafka.KEY=P7" + metadata},
		"fields":         {options{wiretap.Fields("lines.n", "id", "id.x", "none"), wiretap.NoMetadata}, `{"id":"A-1", "lines":[{"n":1.50}]} h=P7 kafka.KEY=P7`},
		"in the body":    {options{wiretap.InBody, wiretap.Fields("id")}, "{" + member + `,"id":"A-1"} h=P7 kafka.KEY=P7` + metadata},
		"metadata alone": {options{wiretap.InBody, wiretap.HeadersOnly}, "{" + member + "} h=P7 kafka.KEY=P7" + metadata},
		"redaction reads the body that is left out": {
			options{wiretap.HeadersOnly, wiretap.Redact(redact.PHI(key)), wiretap.MessageID(dsl.Expr("body.patientId"))},
			strings.NewReplacer("P7", "HASH", "A-1", "HASH").Replace(" h=P7 kafka.KEY=P7" + metadata),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				all := append(options{wiretap.ID("T"), wiretap.MessageID(dsl.Expr("body.id"))}, tt.options...)
				h := routetest.New(t).Start(dsl.From("direct:in").WireTap("mock:observer", all...))
				h.Send("direct:in", body, route.Header{Name: "h", Value: "P7"}, route.Header{Name: route.KeyHeader, Value: "P7"})
				cp := h.Mock("mock:observer").Await(1)[0]
				got := cp.Text()
				for _, header := range cp.Headers {
					value, _, _ := strings.Cut(route.Text(header.Value), "HASH-")
					if value == "" {
						value = "HASH"
					}
					got += fmt.Sprintf(" %s=%s", header.Name, value)
				}
				if got != tt.want || cp.IsNull() {
					t.Errorf("copy = %s\nwant   %s", got, tt.want)
				}
			})
		})
	}
}

func TestASendersTextCannotPassAsMetadata(t *testing.T) {
	partner, err := age.GenerateX25519Identity()
	testenv.Check(t, err)
	forged := route.Headers{{Name: wiretap.IDHeader, Value: "T"}}
	for _, name := range []string{wiretap.IDHeader, wiretap.SourceChannelHeader, wiretap.CapturedAtHeader, wiretap.CopyIDHeader, wiretap.HopsHeader} {
		forged.Add(name, "maria@example.org")
	}
	for name, hide := range map[string]route.Processor{"redact": redact.PHI(key), "encrypt": encrypt.To(partner.Recipient().String())} {
		for _, metadata := range []wiretap.Metadata{wiretap.InHeaders, wiretap.NoMetadata} {
			for _, headers := range []route.Headers{forged, forged[2:]} {
				h := routetest.New(t).Start(dsl.From("direct:in").WireTap("mock:observer", wiretap.ID("T"), metadata).Copy().Process(hide).End())
				h.Send("direct:in", "{}", headers...)
				if got := fmt.Sprint(h.Mock("mock:observer").Await(1)[0].Headers); strings.Contains(got, "maria@") {
					t.Errorf("after %s, with metadata in %s, the copy has %s", name, metadata, got)
				}
			}
		}
	}
}

func TestARedactedCopyDoesNotLeadBackToTheOriginal(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		ex.Properties()["original"], ex.Variables()["original"] = ex.Text(), ex.Text()
		return nil
	})).WireTap("mock:observer").Copy().Process(redact.PHI(key)).To("mock:out"))
	h.Send("direct:in", `{"cut short":"María García`)
	h.Send("direct:in", `{"patientName":"María García"}`)
	testenv.Check(t, h.Stop())
	h.Mock("mock:out").ExpectBodies(`{"cut short":"María García`, `{"patientName":"María García"}`)
	h.Mock("mock:observer").ExpectBodies("{}")
	if cp := h.Mock("mock:observer").Await(1)[0]; len(cp.Properties())+len(cp.Variables()) > 0 || ledger(t, h).Failed != 1 {
		t.Errorf("the copy has %v and %v; the ledger is %+v", cp.Properties(), cp.Variables(), ledger(t, h))
	}
}

func TestSelection(t *testing.T) {
	panics := route.ExpressionFunc(func(context.Context, *route.Exchange) (any, error) { panic("oops") })
	for name, tt := range map[string]struct {
		options options
		want    route.Ledger
	}{
		"when":          {options{wiretap.When(dsl.Expr("body < 300"))}, route.Ledger{Seen: 1000, Delivered: 300, Filtered: 700}},
		"a broken when": {options{wiretap.When(panics)}, route.Ledger{Seen: 1000, Failed: 1000}},
		"sample":        {options{wiretap.Sample(10)}, route.Ledger{Seen: 1000, Delivered: 100, SampledOut: 900}},
		"none":          {options{wiretap.Sample(0)}, route.Ledger{Seen: 1000, SampledOut: 1000}},
		"expired":       {options{wiretap.Expires(time.Unix(1, 0))}, route.Ledger{Seen: 1000, Filtered: 1000}},
	} {
		t.Run(name, func(t *testing.T) {
			h := routetest.New(t).Start(dsl.From("direct:in").WireTap("mock:observer", tt.options...).To("mock:out"))
			h.Mock("mock:out").ExpectBodies(sendNumbers(h, 1000)...)
			testenv.Check(t, h.Stop())
			if got, n := ledger(t, h), len(h.Mock("mock:observer").Await(0)); got != tt.want || int64(n) != got.Delivered {
				t.Errorf("the observer got %d, and the ledger is %+v; want %+v", n, got, tt.want)
			}
		})
	}
}

func TestSampleByKeepsOrSkipsAllOfAKey(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").SetBody(dsl.Expr("int(body) % 400")).
		WireTap("mock:observer", wiretap.Sample(25), wiretap.SampleBy(dsl.Expr("body"))))
	sendNumbers(h, 2000)
	testenv.Check(t, h.Stop())
	perKey := map[string]int{}
	for _, cp := range h.Mock("mock:observer").Await(0) {
		perKey[cp.Text()]++
	}
	for k, n := range perKey {
		if n != 5 {
			t.Errorf("key %s has %d of its 5 messages", k, n)
		}
	}
	if len(perKey) < 70 || len(perKey) > 130 {
		t.Errorf("%d of 400 keys were kept, want about 100", len(perKey))
	}
}

func TestAnyPatternRunsOnTheCopy(t *testing.T) {
	h := routetest.New(t).Start(dsl.From("direct:in").WireTap("mock:observer").Copy(
		dsl.Steps().Filter(dsl.Expr(`body != "secret"`)),
		dsl.Steps().Split(dsl.Tokenize(","), dsl.Steps().WireTap("mock:parts").Copy(dsl.Steps().SetBody(dsl.Expr("upper(body)"))).End()),
	).To("mock:out"))
	h.Send("direct:in", "a,b")
	h.Send("direct:in", "secret")
	testenv.Check(t, h.Stop())
	h.Mock("mock:out").ExpectBodies("a,b", "secret")
	h.Mock("mock:observer").ExpectBodies("a,b")
	h.Mock("mock:parts").ExpectBodies("A", "B")
	if got := h.Engine.Taps()[0].Ledger; got != (route.Ledger{Seen: 2, Delivered: 1, Filtered: 1}) {
		t.Errorf("the outer tap's ledger is %+v", got)
	}
}

package wiretap_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

var keysSecret = []byte("a secret for the keys' tests")

func withKeys(t *testing.T, routes ...route.Definition) (*routetest.Harness, state.Store) {
	st := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = st.Close() })
	return routetest.New(t, route.WithState(st), route.With(timer.New()), route.WithKey(func() ([]byte, error) { return keysSecret, nil })).Start(routes...), st
}

func TestAKeyIsInClearOnlyIfRedactionLeavesIt(t *testing.T) {
	phi := redact.PHI(keysSecret)
	for name, tt := range map[string]struct {
		option           wiretap.Option
		expr, body, want string
	}{
		"a business value":              {wiretap.Redact(phi), "body.order", `{"order":4711}`, "k=4711"},
		"a patient":                     {wiretap.Redact(phi), "body.patientId", `{"patientId":"140","sodium":140}`, "k=" + phi.Pseudonym("140")},
		"a patient, with no redaction":  {wiretap.HeadersOnly, "body.patientId", `{"patientId":"P-1"}`, "k=" + phi.Pseudonym("P-1")},
		"a patient, with a weak policy": {wiretap.Redact(redact.New(redact.Policy{Remove: []string{"x"}}, keysSecret)), "body.patientId", `{"patientId":"P-1"}`, "k=" + phi.Pseudonym("P-1")},
		"a reference": {
			wiretap.Redact(phi), "body.subject.reference", `{"resourceType":"Observation","subject":{"reference":"Patient/P-1"}}`,
			"k=" + phi.Pseudonym("P-1") + "&k=" + phi.Pseudonym("Patient/P-1"),
		},
		"a list":           {wiretap.PayloadOnly, "body.orders", `{"orders":[1,"2&3",null,1]}`, "k=1&k=2%263"},
		"a missing field":  {wiretap.Full, "body.order", `{}`, ""},
		"a key that fails": {wiretap.Full, "body.order", `{"order":`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := withKeys(t, dsl.From("direct:in").WireTap("mock:copies", tt.option, wiretap.Key("k", dsl.Expr(tt.expr))))
			h.Send("direct:in", tt.body, route.Header{Name: "Tap_Keys", Value: "k=forged"})
			if got := route.Text(h.Mock("mock:copies").Await(1)[0].Headers.Get(wiretap.KeysHeader)); got != tt.want {
				t.Errorf("the copy has the keys %q, want %q", got, tt.want)
			}
		})
	}
}

func TestAKeyThatSelectsXMLElementsHasTheirTexts(t *testing.T) {
	h, _ := withKeys(t, dsl.From("direct:in").WireTap("mock:copies", wiretap.Redact(redact.PII(keysSecret)),
		wiretap.Key("order", dsl.XPath("//orderNumber")), wiretap.Key("status", dsl.XPath("/shipment/@status"))))
	h.Send("direct:in", `<shipment xmlns="urn:example" status="open"><orderNumber>47</orderNumber><orderNumber> A&amp;1 </orderNumber></shipment>`)
	if got := route.Text(h.Mock("mock:copies").Await(1)[0].Headers.Get(wiretap.KeysHeader)); got != "order=47&order=A%261&status=open" {
		t.Errorf("the copy has the keys %q", got)
	}
}

func TestACopyThatFailsIsReportedWithItsPosition(t *testing.T) {
	h, _ := withKeys(t, dsl.From("direct:in").WireTap("mock:copies", wiretap.Redact(redact.PII(keysSecret))))
	ex := route.NewExchange([]byte(`{"name":`))
	ex.Origin.Position = "events/2/41"
	testenv.Check(t, h.Engine.Send(t.Context(), "direct:in", ex))
	if problems := fmt.Sprint(h.Engine.Health().Problems); !strings.Contains(problems, "the message at events/2/41: redact: not valid JSON") {
		t.Errorf("the problems are %s", problems)
	}
}

func TestWrongKeysAreRefusedWhenTheRouteIsAdded(t *testing.T) {
	order := wiretap.Key("order", dsl.Expr("body.order"))
	for want, options := range map[string][]wiretap.Option{
		"needs a state layer": {order}, "given twice": {order, order}, "metadata: none": {order, wiretap.NoMetadata},
		"built in": {wiretap.Key("id", dsl.Constant(1))}, "starts with a letter": {wiretap.Key("a=b", dsl.Constant(1))}, "no expression": {wiretap.Key("k", nil)},
		"shorter than keepAtLeast": {wiretap.KeepAtLeast(1e18), wiretap.Record{Retention: "1y"}},
	} {
		if err := routetest.New(t).Engine.Add(dsl.From("direct:in").WireTap("mock:copies", options...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Add() = %v, want %s", err, want)
		}
	}
}

// Each part's record has the steps of the whole before the split, its own, and none of its siblings'.
func TestEachPartOfASplitHasAJourneyOfItsOwn(t *testing.T) {
	const orders = 20
	h, st := withKeys(t, dsl.From("timer:t?delay=0&period=1&repeatCount=4").To("mock:whole").
		SetBody(dsl.Expr("map(1..5, ({order: (properties.CamelTimerCounter - 1) * 5 + # - 1}))")).Split(dsl.Expr("body"), dsl.Steps().To("mock:before").
		WireTap("mock:copies", wiretap.ID("WT"), wiretap.Durable, wiretap.When(dsl.Expr("body.order % 2 == 0")), wiretap.Key("order", dsl.Expr("body.order"))).To("seda:next")),
		dsl.From("seda:next").To("mock:after"))
	h.Mock("mock:after").Await(orders)
	testenv.Check(t, h.Stop())
	for order := range orders {
		var got string
		for r, err := range archive.TrailOf(private.Key, st, "WT").Records(t.Context(), trail.Key("order", fmt.Sprint(order))) {
			if testenv.Check(t, err); r.Ended {
				got += r.Outcome
			}
			for _, e := range r.Events {
				if r.Ended && e.To != "" {
					got += " " + e.To
				}
			}
		}
		if want := []string{"copied", "filtered"}[order%2] + " mock:whole mock:before mock:after"; got != want {
			t.Errorf("order %d: %q, want %q", order, got, want)
		}
	}
}

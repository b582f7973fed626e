package micrometer_test

import (
	"testing"

	"github.com/sakia-go/sakia/components/micrometer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestACounterCountsForItsRoute(t *testing.T) {
	h := routetest.New(t, route.With(micrometer.New())).Start(dsl.From("direct:in").To("micrometer:counter:orders?increment=2"))
	h.Send("direct:in", "a")
	h.Send("direct:in", "b")
	all := h.Engine.Counters()
	for c, n := range all {
		if c.Route != "in" || c.Channel != "orders" || n != 4 {
			t.Errorf("%+v is %d", c, n)
		}
	}
	if err := route.NewEngine(route.With(micrometer.New())).Add(dsl.From("direct:in").To("micrometer:timer:a")); len(all) != 1 || err == nil {
		t.Errorf("%d counters, and a timer gives %v", len(all), err)
	}
}

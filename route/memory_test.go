package route_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestWhatOutlivesItsStepDoesNotKeepTheBodyInMemory(t *testing.T) {
	const count, size = 40, 1 << 20
	id, hung := dsl.Expr("body.id"), dsl.Steps().Process(dsl.Func(hang))
	group := processors.Aggregation{Key: id, Strategy: processors.UseLatest(), Size: dsl.Constant(2)}
	for name, r := range map[string]route.Definition{
		"a headers-only copy": dsl.From("direct:in").DeadLetterChannel("mock:dead", dsl.UseOriginal()).SetHeader("id", id).
			WireTap("mock:copies", wiretap.HeadersOnly, wiretap.MessageID(id)).Copy(hung).End(),
		"a copy of a part":   dsl.From("direct:in").SetBody(id).WireTap("mock:copies").Copy(hung).End(),
		"an idempotent key":  dsl.From("direct:in").IdempotentConsumer(processors.Idempotence{Key: id, Memory: count}, dsl.Steps().Stop()),
		"a group of a field": dsl.From("direct:in").DeadLetterChannel("mock:dead", dsl.UseOriginal()).SetBody(dsl.Expr("body.part")).Aggregate(group, dsl.Steps().Stop()),
	} {
		t.Run(name, func(t *testing.T) {
			h := routetest.New(t, route.WithShutdownTimeout(0)).Start(r)
			before := testenv.LiveHeap()
			for n := range count {
				h.Send("direct:in", fmt.Sprintf(`{"id":"m%d","part":{"id":"m%[1]d"},"pad":"%s"}`, n, strings.Repeat("x", size)))
			}
			if kept := testenv.LiveHeap() - before; kept > count*size/4 {
				t.Errorf("%d messages of 1 MiB keep %d MiB alive", count, kept>>20)
			}
		})
	}
}

func TestTheAuditLogIsKeptWholeButNotInMemory(t *testing.T) {
	const count, size = 4000, 5000
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	defer store.Close()
	entry := state.Entry{Count: 1, Data: fmt.Appendf(nil, `{"version":1,"time":"2026-12-25T10:00:00Z","who":"ana","action":"peek","target":"%s"}`, strings.Repeat("x", size))}
	testenv.Check(t, store.Write(t.Context(), state.Batch{Append: []state.Addition{{List: state.List{Kind: "control", Name: "audit"}, Entries: slices.Repeat([]state.Entry{entry}, count)}}}))
	before := testenv.LiveHeap()
	h := routetest.New(t, route.WithState(store)).Start(tapped())
	if kept := testenv.LiveHeap() - before; kept > count*size/3 || len(h.Engine.Audit()) != count {
		t.Errorf("it keeps %d MiB alive, and has %d of %d entries", kept>>20, len(h.Engine.Audit()), count)
	}
	testenv.Check(t, h.Stop())
}

package processors_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	component "github.com/sakia-go/sakia/components/saga"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func sagaStore(t *testing.T) state.Store {
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// travel starts routes beside those that book a train and a hotel. mock:log gets all that happens.
func travel(t *testing.T, store state.Store, routes ...route.Definition) *routetest.Harness {
	book := func(what string) route.Definition {
		return dsl.From("direct:"+what).Saga(processors.SagaOptions{
			Propagation: processors.Mandatory, Compensation: "direct:cancel", Completion: "direct:confirm",
			Options: map[string]route.Expression{"what": dsl.Simple(what + " ${body}")},
		}, dsl.Steps().Validate(dsl.Simple("${body} != 'no "+what+"'")))
	}
	note := func(verb string) route.Definition {
		return dsl.From("direct:" + verb).SetBody(dsl.Simple(verb + " ${header.what}")).To("mock:log")
	}
	return routetest.New(t, route.WithState(store), route.With(component.New())).Stub("queue").
		Start(append(routes, book("train"), book("hotel"), note("cancel"), note("confirm"))...)
}

func trip(from string, o processors.SagaOptions) *dsl.Chain {
	return dsl.From(from).Saga(o, dsl.Steps().To("direct:train").To("direct:hotel"))
}

func expectNoneOpen(t *testing.T, store state.Store) {
	testenv.Eventually(t, "the sagas to be forgotten", func() bool { return len(testenv.Must(store.Lists(t.Context(), "saga", ""))) == 0 })
}

func TestASagaThatEndsInADeadLetterIsCompensated(t *testing.T) {
	store := sagaStore(t)
	h := travel(t, store, trip("queue:trips", processors.SagaOptions{}).DeadLetterChannel("mock:dead", dsl.Redeliver(2, 0)),
		dsl.From("queue:groups").DeadLetterChannel("mock:dead").Saga(processors.SagaOptions{}, dsl.Steps().Split(dsl.Tokenize(","), dsl.Steps().To("direct:train"))))
	h.Send("queue:trips", "a")
	h.Send("queue:groups", "b,no train")
	h.Mock("mock:dead").ExpectBodies("no train")
	h.Mock("mock:log").ExpectBodies("confirm hotel a", "confirm train a",
		"cancel train no train", "cancel train b")
	expectNoneOpen(t, store)
}

func TestACompensationThatFailsIsRetriedAloneAndHoldsTheEarlierOnesBack(t *testing.T) {
	h := travel(t, sagaStore(t), trip("direct:in", processors.SagaOptions{}))
	h.Mock("mock:log").Answer(routetest.FailFirst(2))
	if err := h.Engine.Send(t.Context(), "direct:in", route.NewExchange([]byte("no hotel"))); err == nil || !strings.Contains(err.Error(), "validate") {
		t.Errorf("the caller has got %v", err)
	}
	testenv.Check(t, h.Stop())
	h.Mock("mock:log").ExpectBodies("cancel hotel no hotel", "cancel train no hotel")
}

func TestATimeOutCutsTheStepsOffBeforeItCompensates(t *testing.T) {
	t.Parallel()
	hang := dsl.Func(func(ctx context.Context, ex *route.Exchange) error {
		<-ctx.Done()
		return ex.Scope().Engine().Send(context.WithoutCancel(ctx), "mock:log", route.NewExchange([]byte("cut off")))
	})
	h := travel(t, sagaStore(t), dsl.From("queue:in").DeadLetterChannel("mock:dead").
		Saga(processors.SagaOptions{Timeout: 3 * time.Second}, dsl.Steps().To("direct:train").SetBody(dsl.Constant("changed")).Process(hang).To("direct:hotel")))
	h.Send("queue:in", "a")
	h.Mock("mock:log").ExpectBodies("cut off", "cancel train a")
	if dead := h.Mock("mock:dead").Await(1)[0]; dead.Text() != "a" || !strings.Contains(dead.Failure().Error(), "timed out after 3s") {
		t.Errorf("the dead letter is %q, for %v", dead.Text(), dead.Failure())
	}
}

func TestAManualSagaIsJoinedAndEndedOnAnotherInstanceAndOutlastsItsOwner(t *testing.T) {
	url := testenv.Postgres(t)
	instance := func() (*routetest.Harness, state.Store) {
		store := testenv.Must(postgres.Open(t.Context(), url))
		t.Cleanup(func() { _ = store.Close() })
		return travel(t, store, dsl.From("direct:in").Saga(processors.SagaOptions{Manual: true}, dsl.Steps().To("direct:train"))), store
	}
	first, store := instance()
	second, _ := instance()
	within := func(ex *route.Exchange) route.Header {
		return route.Header{Name: processors.SagaHeader, Value: ex.Headers.Get(processors.SagaHeader)}
	}
	a, b := within(first.Send("direct:in", "same")), within(first.Send("direct:in", "same"))
	second.Send("direct:hotel", "a", a)
	second.Send("saga:complete", "", a)
	first.Mock("mock:log").ExpectBodies("confirm hotel a", "confirm train same")
	testenv.Check(t, first.Stop())
	second.Send("saga:compensate", "", b)
	second.Mock("mock:log").ExpectBodies("cancel train same")
	expectNoneOpen(t, store)

	second.Send("saga:complete", "a second delivery", a)
	for uri, want := range map[string]string{"saga:compensate": "ended with another outcome", "direct:hotel": "cannot be joined"} {
		ex := route.NewExchange(nil)
		ex.Headers = route.Headers{a}
		if err := second.Engine.Send(t.Context(), uri, ex); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s after the end gives %v", uri, err)
		}
	}
	expectNoneOpen(t, store)
}

// The sample is version 1 of a saga's entries, as a crash has left them. Never rewrite it.
func TestAStoredSagaIsTakenUpWhereItWasLeft(t *testing.T) {
	store := sagaStore(t)
	saga := state.Addition{List: state.List{Kind: "saga", Name: strings.Repeat("0", 32), Part: strings.Repeat("A", 26)}}
	for line := range strings.Lines(string(testenv.Must(os.ReadFile("testdata/saga-v1.jsonl")))) {
		saga.Entries = append(saga.Entries, state.Entry{Count: 1, Data: []byte(line)})
	}
	testenv.Check(t, store.Write(t.Context(), state.Batch{Append: []state.Addition{saga}}))

	strange := routetest.New(t, route.WithState(store)).Start(dsl.From("direct:other").Saga(processors.SagaOptions{}, dsl.Steps().Stop()))
	testenv.Eventually(t, "an engine without its steps to report it", func() bool { return strings.Contains(fmt.Sprint(strange.Engine.Health()), "no route has its step") })
	testenv.Check(t, strange.Stop())

	h := travel(t, store, trip("direct:in", processors.SagaOptions{}))
	expectNoneOpen(t, store)
	h.Mock("mock:log").ExpectBodies("cancel train no hotel")
}

func TestASagasMistakesAreFoundWhenItIsAdded(t *testing.T) {
	for want, o := range map[string]processors.SagaOptions{
		"needs a state layer":     {},
		`unknown scheme "diret"`:  {Compensation: "diret:undo"},
		`propagation is "ALWAYS"`: {Propagation: "ALWAYS"},
		"no completion mode":      {Propagation: processors.Mandatory, Manual: true},
		"never part of a saga":    {Propagation: processors.Never, Timeout: time.Second},
		"column 7":                {Options: map[string]route.Expression{"id": dsl.Expr("body >>")}},
	} {
		if err := routetest.New(t).Engine.Add(trip("direct:in", o)); !errors.As(err, new(*route.Mistake)) || !strings.Contains(err.Error(), want) {
			t.Errorf("Add() = %v, want %q", err, want)
		}
	}
}

package admin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/mllp"
	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestAnOrderThatFailedIsAuditedAsFailed(t *testing.T) {
	_, h := stuckEngine(t, Config{Allowed: []string{"direct:*", "mock:*"}})
	ask(h, "POST /api/stuck/{id}/retry", "")
	ask(h, "POST /api/stuck/{id}/skip", `{"to":"direct:nowhere"}`)
	ask(h, "POST /api/stuck/{id}/skip", `{"to":"mock:poison"}`)
	for _, path := range []string{"GET /api/audit", "GET /api/audit?recent"} {
		var log []struct{ Action, Outcome string }
		if _, body := ask(h, path, ""); json.Unmarshal([]byte(body), &log) != nil || fmt.Sprint(log) != "[{retry failed} {skip failed} {skip done}]" {
			t.Errorf("%s gives %s", path, body)
		}
	}
}

func TestAnAdjustmentIsCarriedOutWholeOrNotAtAll(t *testing.T) {
	engine, h := stuckEngine(t, Config{})
	if status, body := ask(h, "POST /api/taps/{id}/adjust", `{"filter":"body == 'x'","sample":"ten"}`); status != 400 || engine.Taps()[0].Changed || len(engine.Audit()) > 0 {
		t.Errorf("%d %s, and the tap is %+v", status, body, engine.Taps()[0])
	}
	if status, body := ask(h, "POST /api/taps/{id}/adjust", `{"filter":"body == 'x'","sample":"10%"}`); status != 200 || engine.Taps()[0].When == "" || engine.Taps()[0].Percent != 10 {
		t.Errorf("%d %s, and the tap is %+v", status, body, engine.Taps()[0])
	}
}

func TestAConditionThatFailsIsNotASearchThatFoundNothing(t *testing.T) {
	engine, h := stuckEngine(t, Config{})
	if status, body := ask(h, "POST /api/stores/1/search", `{"when":"int(body.resourceType) > 1"}`); status != 400 || !strings.Contains(body, "fails on every entry") {
		t.Errorf("the search gives %d %s", status, body)
	}
	server := httptest.NewServer(h)
	defer server.Close()
	stream, err := server.Client().Post(server.URL+"/api/attach", "", strings.NewReader(`{"target":"1","when":"int(body) > 1","for":"1m"}`))
	testenv.Check(t, err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	lines.Scan() // the tap's ID
	testenv.Check(t, engine.Send(t.Context(), "direct:in", route.NewExchange([]byte("text"))))
	if lines.Scan(); !strings.Contains(lines.Text(), `"failed":1,"error":"expr`) {
		t.Errorf("the live tap says %s", lines.Text())
	}
}

func TestARouteWhosePortIsTakenIsNotRunning(t *testing.T) {
	taken := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	engine := routetest.New(t, route.With(mllp.New())).Start(dsl.From("mllp:" + taken.Addr().String()).ID("1").NoAutoStartup().To("mock:out")).Engine
	h := Handler(engine, Config{})
	status, answer := ask(h, "POST /api/routes/{id}/start", "")
	_, routes := ask(h, "GET /api/routes", "")
	_, metrics := ask(h, "GET /metrics", "")
	if status != 409 || !strings.Contains(answer, "already in use") || !strings.Contains(routes, `"state": "failing"`) || !strings.Contains(metrics, `sakia_route_running{route="1"} 0`) {
		t.Errorf("the order gives %d %s, and the routes are %s", status, answer, routes)
	}
	testenv.Check(t, taken.Close())
	testenv.Eventually(t, "the route to run", func() bool { return engine.Routes()[0].State == "running" })
}

func TestAViewerSeesNoValueOfAMessageOrOfACondition(t *testing.T) {
	st := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = st.Close() })
	quoting := dsl.Func(func(_ context.Context, ex *route.Exchange) error { return errors.New("cannot parse " + ex.Text()) })
	var log testenv.Buffer
	harness := routetest.New(t, route.WithState(st), route.With(store.New()), route.WithShutdownTimeout(0), route.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))).Start(
		dsl.From("direct:in").ID("1").To("store:1").WireTap("mock:copies", wiretap.ID("1")).WireTap("mock:copies").Copy().Process(quoting).End().
			To("seda:thrown").To("seda:panics").To("seda:down"),
		dsl.From("seda:thrown").ThrowException("java.lang.RuntimeException", "no patient ${body}"),
		dsl.From("seda:panics").Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error { panic(ex.Text()) })),
		dsl.From("seda:down").To("mock:down"))
	harness.Mock("mock:down").Answer(func(context.Context, *route.Exchange) error { return errors.New("connection refused") })
	c := withTokens()
	c.Redact, c.Allowed = redact.PHI([]byte("a key for the tests alone")), []string{"mock:*"}
	h := Handler(harness.Engine, c)
	for _, order := range [][2]string{
		{"POST /api/taps/{id}/filter", `{"value":"int(body) == 4711 || body == 'P-4711'"}`}, {"POST /api/attach", `{"target":"1","to":"mock:x","when":"int(body) == 4711"}`},
		{"POST /api/stores/{id}/search", `{"when":"body == \"P-4711\"","message_id":"P-4711"}`},
	} {
		if strings.Contains(order[0], "search") {
			harness.Send("direct:in", "García")
		}
		if status, body := ask(h, order[0], order[1], as(Bodies)); status != 200 {
			t.Fatalf("%s gives %d %s", order[0], status, body)
		}
	}
	testenv.Eventually(t, "every failure", func() bool { return len(harness.Engine.Health().Problems) == 6 })
	seen := map[Role]string{}
	for _, ep := range (&server{}).endpoints() {
		for role := View; role <= Bodies && strings.HasPrefix(ep.pattern, "GET") && ep.pattern != "GET /metrics"; role++ {
			_, body := ask(h, ep.pattern, "", as(role))
			seen[role] += body
		}
	}
	condition := regexp.MustCompile(`(== |P-)4711`)
	if strings.Contains(seen[View], "García") || condition.MatchString(seen[View]+log.String()) || !strings.Contains(seen[View], "connection refused") {
		t.Errorf("a viewer sees:\n%s\nand the log has:\n%s", seen[View], &log)
	}
	// The audit log has the conditions as they were given, and the ID that was searched for only as a pseudonym.
	if !strings.Contains(seen[Operate], "no patient García") || len(condition.FindAllString(seen[Bodies], -1)) != 7 || !strings.Contains(seen[Bodies], `\"message_id\":\"HASH-`) {
		t.Errorf("an operator sees:\n%s\nand the role bodies:\n%s", seen[Operate], seen[Bodies])
	}
}

func TestOnlyAnOperatorSeesThePathsOfATapsUnknownFields(t *testing.T) {
	shared := redact.PII([]byte("a key for the tests alone"))
	harness := routetest.New(t).Start(
		dsl.From("direct:in").WireTap("mock:copies", wiretap.ID("a"), wiretap.Redact(shared)),
		dsl.From("direct:idle").WireTap("mock:copies", wiretap.ID("b"), wiretap.Redact(shared)))
	harness.Send("direct:in", `{"total":1,"zorb":2,"by":{"ana.li":3}}`)
	h := Handler(harness.Engine, withTokens())
	for role, want := range map[Role]string{View: `"unknown_fields":{"count":2}`, Operate: `"unknown_fields":{"count":2,"paths":["zorb","by.*"]}`} {
		if _, body := ask(h, "GET /api/taps", "", as(role)); !strings.Contains(strings.Join(strings.Fields(body), ""), want) || strings.Count(body, "unknown_fields") != 1 {
			t.Errorf("the role %s sees %s, want %s on one tap", role, body, want)
		}
	}
	_, metrics := ask(h, "GET /metrics", "", as(Operate))
	if !regexp.MustCompile(`sakia_tap_unknown_fields\{.*tap="a"} 2\n`).MatchString(metrics) || strings.Contains(metrics, "zorb") {
		t.Errorf("the metrics are\n%s", metrics)
	}
}

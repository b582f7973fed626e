package admin

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

var phi = redact.PHI([]byte("a key for the tests alone"))

// labEngine has had three messages of the patient MRN-1001. The second and the third, which is malformed, are dead letters.
func labEngine(t *testing.T) (*route.Engine, func(Role, string, string) (int, string)) {
	st := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = st.Close() })
	h := routetest.New(t, route.WithState(st), route.With(store.New())).Start(dsl.From("direct:in").ID("lab").DeadLetterChannel("store:dead").
		WireTap("store:audit", wiretap.ID("=WT"), wiretap.Block, wiretap.Redact(phi), wiretap.Key("order", dsl.Expr("body.order")), wiretap.Key("patient", dsl.Expr("body.patientId"))).
		WireTap("store:whole", wiretap.Block, wiretap.MessageID(dsl.Header("name"))).
		Validate(dsl.Expr("body.order == 1")))
	for i, body := range []string{`{"order":1,"patientId":"MRN-1001","note":"` + strings.Repeat("é", 40_000) + `"}`, `{"order":2,"patientId":"MRN-1001"}`, `{"patientId":"MRN-1001",,}`} {
		h.Send("direct:in", body, route.Header{Name: "name", Value: fmt.Sprint("MRN-1001-", i)})
	}
	c := withTokens()
	c.Redact = phi
	handler := Handler(h.Engine, c)
	asking := func(r Role, pattern, body string) (int, string) { return ask(handler, pattern, body, as(r)) }
	testenv.Eventually(t, "the trail", func() bool {
		_, first := asking(Operate, "POST /api/trace", `{"search":"order=2"}`)
		status, _ := asking(Operate, "POST /api/dlq/list", `{}`)
		return strings.Contains(first, "dead letter") && status == 200
	})
	return h.Engine, asking
}

func TestEachInquiryNeedsItsRoleAndIsAuditedWithoutThePerson(t *testing.T) {
	engine, ask := labEngine(t)
	const inClear = `{"search":"patient=MRN-1001"`
	hashed := `{"search":"patient=` + phi.Pseudonym("MRN-1001") + `"`
	asked := map[string]bool{"GET /api/keys": true}
	for _, tt := range []struct {
		pattern, body string
		needs         Role
		status        int
		answer        string
	}{
		{"POST /api/trace", `{"search":"order=1"}`, Operate, 200, "store:audit, entry 1"},
		{"POST /api/trace", hashed + "}", Operate, 200, "order=2"},
		{"POST /api/trace", inClear + "}", Bodies, 200, "order=2"},
		{"POST /api/dlq/list", `{"where":"body.order == 2"}`, Operate, 200, `"open": 1`},
		{"POST /api/dlq/edit", `{"all":true,"headers":{"note":"` + strings.Repeat("x", 20_000) + `"},"dry_run":true}`, Bodies, 200, "would be edited"},
		{"POST /api/dlq/show", `{"ids":["dead/2"]}`, Operate, 200, `"{\\"xxxxxxxxx\\":\\"xxx-9999\\",,}"`},
		{"POST /api/dlq/redrive", `{"ids":["dead/1"]}`, Operate, 409, `"result": "failed again"`},
		{"POST /api/dlq/discard", `{"ids":["dead/2"]}`, Operate, 200, `"discarded"`},
		{"POST /api/reconcile", `{"source":"whole","store":"audit"}`, Operate, 200, `"signature"`},
		{"POST /api/subject/export", hashed + "}", Bodies, 200, "MRN-1001"},
		{"POST /api/subject/erase", hashed + `,"reason":"asked"}`, Operate, 200, `"place": "store:whole"`},
		{"POST /api/subject/erase", inClear + `,"reason":"MRN-1001 has asked","undelivered":true,"yes":true}`, Bodies, 200, `"erased": true`},
	} {
		asked[tt.pattern] = true
		before := len(engine.Audit())
		for r := nobody; r < tt.needs; r++ {
			if status, body := ask(r, tt.pattern, tt.body); status != 403 && (status != 401 || r != nobody) || len(engine.Audit()) != before {
				t.Errorf("%s lets the role %v in: %d %s", tt.pattern, r, status, body)
			}
		}
		status, body := ask(tt.needs, tt.pattern, tt.body)
		if status != tt.status || !regexp.MustCompile(tt.answer).MatchString(body) || tt.needs < Bodies && strings.Contains(body, "MRN") {
			t.Errorf("%s %.80s = %d %.2000s, want %d with %s", tt.pattern, tt.body, status, body, tt.status, tt.answer)
		}
		if log := engine.Audit()[before:]; len(log) == 0 || log[0].Who != "the "+tt.needs.String()+" token" || strings.Contains(fmt.Sprint(log), "MRN") {
			t.Errorf("%s has left this in the audit log: %v", tt.pattern, log)
		}
	}
	for _, ep := range (&server{}).inquiries() {
		if !asked[ep.pattern] {
			t.Errorf("%s is not tested", ep.pattern)
		}
	}
}

func TestWhatAnInquiryRefuses(t *testing.T) {
	_, ask := labEngine(t)
	for _, tt := range []struct {
		pattern, body string
		status        int
		answer        string
	}{
		{"POST /api/trace", `{"search":"ordr=4711"}`, 404, "id, order or patient"},
		{"POST /api/trace", `{"search":"4711"}`, 400, "KEY=VALUE"},
		{"POST /api/reconcile", `{"source":"whole","store":"audi"}`, 404, "audit, dead or whole"},
		{"POST /api/reconcile", `{"source":"file:/etc","store":"audit"}`, 403, "--admin-allow"},
		{"POST /api/dlq/list", `{"channel":"amqp:queue:orders"}`, 403, "--admin-allow"},
		{"POST /api/dlq/redrive", `{"to":"file:/tmp"}`, 403, "--admin-allow"},
		{"POST /api/dlq/discard", `{}`, 400, "set all to true"},
		{"POST /api/dlq/show", `{"ids":["4711"]}`, 404, "matches no dead letter"},
		{"POST /api/dlq/show", `{"ids":["dead/1"],"raw":true}`, 403, "bodies"},
		{"POST /api/dlq/list", `{"ids":["dead/2"],"where":"body.order == 2"}`, 400, "fails on every dead letter"},
		{"POST /api/dlq/list", `{"where":"body.patientId == 'MRN-1001'"}`, 200, `"letters": []`},
		{"POST /api/subject/erase", `{"search":"order=4711","yes":true}`, 400, "reason"},
	} {
		if status, body := ask(Operate, tt.pattern, tt.body); status != tt.status || !strings.Contains(body, tt.answer) || strings.Contains(body, "4711") {
			t.Errorf("%s %s = %d %s, want %d with %s", tt.pattern, tt.body, status, body, tt.status, tt.answer)
		}
	}
}

func TestWhatTheStorePageShowsCanBeSearchedFor(t *testing.T) {
	_, ask := labEngine(t)
	search := func(r Role, store, order string) (found Found) {
		t.Helper()
		if status, body := ask(r, "POST /api/stores/"+store+"/search", order); status != 200 || json.Unmarshal([]byte(body), &found) != nil || len(found.Entries) == 0 {
			t.Fatalf("%s in %s: %d %s", order, store, status, body)
		}
		return found
	}
	if body := *search(Operate, "audit", `{}`).Entries[0].Body; !strings.Contains(body, phi.Pseudonym("MRN-1001")) {
		t.Errorf("the stored pseudonym is not in %s", body)
	}
	id := search(Operate, "whole", `{}`).Entries[1].MessageID
	if again := search(Operate, "whole", `{"message_id":"`+id+`"}`); strings.Contains(id, "MRN") || len(again.Entries) != 1 || again.Entries[0].Seq != 2 {
		t.Errorf("the ID %s finds %+v", id, again)
	}
	cut, whole := search(Bodies, "whole", `{"raw":true}`).Entries[0], search(Bodies, "whole", `{"raw":true,"whole":true}`).Entries[0]
	if !cut.Cut || whole.Cut || len(*whole.Body) != cut.Size || !strings.HasPrefix(*whole.Body, *cut.Body) {
		t.Errorf("a long body has %d bytes cut, and %d whole", len(*cut.Body), len(*whole.Body))
	}
	if _, lines := ask(Operate, "POST /api/stores/whole/export", `{}`); strings.Count(lines, "\n") != 3 || strings.Contains(lines, "MRN") {
		t.Errorf("the export is %.500s", lines)
	}
	if _, table := ask(View, "GET /api/taps?format=csv", ""); !strings.Contains(table, "\n'=WT,enabled,") {
		t.Errorf("the catalogue is %s", table)
	}
}

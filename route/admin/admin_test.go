package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patient = `{"resourceType":"Patient","name":[{"family":"García"}]}`

func secretOf(r Role) string { return r.String() + "-0123456789abcdef" }

// stuckEngine has a route, a tap, a detour, a store and a stuck message, each with the ID 1.
func stuckEngine(t *testing.T, c Config) (*route.Engine, http.Handler) {
	st := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = st.Close() })
	h := routetest.New(t, route.WithState(st), route.With(timer.New(), store.New()), route.WithShutdownTimeout(0)).Start(
		dsl.From("timer:tick?delay=0").SetBody(dsl.Constant(patient)).To("store:1").Process(dsl.Func(func(context.Context, *route.Exchange) error { return errors.New("no") })),
		dsl.From("direct:in").ID("1").WireTap("mock:copies", wiretap.ID("1")).Detour("1", false, dsl.Steps().Stop()))
	testenv.Eventually(t, "the message to be stuck", func() bool { return len(h.Engine.Stuck()) == 1 })
	c.Redact = redact.PHI([]byte("a key for the tests alone"))
	return h.Engine, Handler(h.Engine, c)
}

func withTokens() (c Config) {
	for r := View; r <= Bodies; r++ {
		c.Tokens = append(c.Tokens, Token{"the " + r.String() + " token", r, secretOf(r)})
	}
	return c
}

// ask makes a request from loopback. Each header is written as Name: value.
func ask(h http.Handler, pattern, body string, headers ...string) (int, string) {
	method, path, _ := strings.Cut(strings.ReplaceAll(pattern, "{id}", "1"), " ")
	r, w := httptest.NewRequest(method, "http://127.0.0.1:8080"+path, strings.NewReader(body)), httptest.NewRecorder()
	r.RemoteAddr = "127.0.0.1:50000"
	for _, header := range headers {
		switch name, value, _ := strings.Cut(header, ": "); name {
		case "Host":
			r.Host = value
		case "From":
			r.RemoteAddr = value
		default:
			r.Header.Set(name, value)
		}
	}
	h.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func as(r Role) string { return "Authorization: Bearer " + secretOf(r) }

func TestASearchOfAStoreCannotTestAGuessWithoutTheRoleBodies(t *testing.T) {
	_, h := stuckEngine(t, withTokens())
	for _, tt := range []struct {
		role         Role
		order        string
		found, named bool
	}{
		{Operate, `{}`, true, false}, {Operate, `{"when":"body contains 'García'"}`, false, false},
		{Bodies, `{"when":"body contains 'García'"}`, true, false}, {Bodies, `{"raw":true}`, true, true},
	} {
		if status, got := ask(h, "POST /api/stores/1/search", tt.order, as(tt.role)); status != 200 || strings.Contains(got, "Patient") != tt.found || strings.Contains(got, "García") != tt.named {
			t.Errorf("%v asks %s, and gets %d %s", tt.role, tt.order, status, got)
		}
	}
}

func TestEveryEndpointWithEachRoleAndWithNone(t *testing.T) {
	// What an endpoint that lets the caller in answers here, if that is not 200.
	admitted := map[string]int{
		"GET /readyz": 503, "POST /api/stuck/{id}/retry": 409, "POST /api/taps/{id}/resend": 400, "POST /api/routes/{id}/resend": 400,
		"POST /api/taps/{id}/adjust": 400,
	}
	for _, ep := range (&server{}).endpoints() {
		if slices.ContainsFunc((&server{}).inquiries(), func(other endpoint) bool { return other.pattern == ep.pattern }) {
			continue // these take other bodies, and have a test of their own
		}
		needs := Operate // stated here again, so that a wrong role in the table fails
		if strings.HasSuffix(ep.pattern, "z") {
			needs = nobody
		} else if strings.HasPrefix(ep.pattern, "GET") {
			needs = View
		}
		t.Run(ep.pattern, func(t *testing.T) {
			for _, token := range []struct {
				header string
				role   Role
			}{{"X: none", nobody}, {"Authorization: Bearer ", nobody}, {as(nobody), nobody}, {as(View), View}, {as(Operate), Operate}, {as(Bodies), Bodies}} {
				c := withTokens()
				c.Allowed = []string{"mock:*"}
				engine, h := stuckEngine(t, c)
				want, audited := http.StatusOK, 0
				switch {
				case token.role >= needs && admitted[ep.pattern] != 0:
					want = admitted[ep.pattern]
				case token.role == nobody && needs > nobody:
					want = http.StatusUnauthorized
				case token.role < needs:
					want = http.StatusForbidden
				}
				if needs == Operate && (want == http.StatusOK || want == http.StatusConflict) {
					audited = 1
				}
				status, body := ask(h, ep.pattern, `{"to":"mock:x","target":"1"}`, token.header)
				if log := engine.Audit(); status != want || len(log) != audited || audited == 1 && log[0].Who != "the "+token.role.String()+" token" {
					t.Errorf("%s: %d %s, with the audit log %v; want %d", token.header, status, body, log, want)
				}
				if strings.Contains(body, "García") || token.role == nobody && strings.Contains(body, "tick") {
					t.Errorf("%s was shown %s", token.header, body)
				}
			}
		})
	}
}

func TestOnlyTheRoleBodiesSeesAMessageAsItIs(t *testing.T) {
	_, h := stuckEngine(t, withTokens())
	_, local := stuckEngine(t, Config{})
	for _, pattern := range []string{"POST /api/stuck/{id}/peek", "POST /api/stores/{id}/search", "POST /api/attach"} {
		const raw = `{"raw":true,"target":"1","for":"1ms"}`
		operator, _ := ask(h, pattern, raw, as(Operate))
		anonymous, _ := ask(local, pattern, raw)
		if status, body := ask(h, pattern, raw, as(Bodies)); operator != 403 || anonymous != 403 || status != 200 || strings.Contains(pattern, "{id}") != strings.Contains(body, "García") {
			t.Errorf("%s: operate gets %d, no token %d, and bodies %d %s", pattern, operator, anonymous, status, body)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	engine, h := stuckEngine(t, Config{Hosts: []string{"sakia.example"}, Allowed: []string{"mock:debug.*"}})
	const disable, skip, attach = "POST /api/taps/{id}/disable", "POST /api/stuck/{id}/skip", "POST /api/attach"
	when := func(source string) string {
		return string(testenv.Must(json.Marshal(Order{Target: "1", When: source, For: "1ms"})))
	}
	for _, tt := range []struct {
		pattern, body, header string
		want                  int
	}{
		{"GET /api/taps", "", "Host: SAKIA.example:8080", 200}, {"GET /api/taps", "", "Host: [::1]:8080", 200},
		{"GET /api/taps", "", "Origin: http://127.0.0.1:8080", 200}, {"GET /", "", "Sec-Fetch-Site: cross-site", 200},
		{"GET /api/taps", "", "Host: rebound.example", 403}, {"GET /", "", "Host: 127.0.0.1.example", 403}, {"GET /api/taps", "", "From: 192.0.2.1:1", 401},
		{disable, "", "Origin: http://other.example", 403}, {disable, "", "Origin: null", 403}, {disable, "", "Origin: http://127.0.0.1:9999", 403},
		{disable, "", "Sec-Fetch-Site: same-site", 403}, {"GET /api/taps", "", "Sec-Fetch-Site: cross-site", 403}, {"GET /api/taps/1/disable", "", "", 405},
		{disable, `{"value":"` + strings.Repeat("x", largestRequest) + `"}`, "", 413}, {disable, `{"vaule":1}`, "", 400}, {"POST /api/taps/2/disable", "", "", 404},
		{skip, `{"to":"file:out"}`, "", 403}, {skip, `{"to":"kafka:t?brokers=elsewhere:1"}`, "", 403}, {skip, `{"to":"mock:debug.a?x=1"}`, "", 403}, {skip, "", "", 400},
		{attach, `{"target":"1","to":"kafka:t"}`, "", 403}, {attach, `{"target":"1","to":"mock:debug./../x"}`, "", 403},
		{attach, `{"target":"1","for":"25h"}`, "", 400}, {attach, `{"target":"1","for":"0"}`, "", 400}, {attach, `{"target":"1/9"}`, "", 404},
		{attach, when(`repeat("a", 999999) == ""`), "", 400}, {attach, when(`any(body.a, any(body.a, true))`), "", 400}, {attach, when(`let a = body + body; a == ""`), "", 400},
		{attach, when(strings.Repeat("1+", 500) + "1 > 0"), "", 400}, {attach, when(`body matches body`), "", 400},
	} {
		if status, body := ask(h, tt.pattern, tt.body, tt.header); status != tt.want {
			t.Errorf("%s %.80s with %q: %d %.200s, want %d", tt.pattern, tt.body, tt.header, status, body, tt.want)
		}
	}
	if log := engine.Audit(); len(log) > 0 {
		t.Errorf("these were carried out: %v", log)
	}
	if status, body := ask(h, attach, when(`any(body.result, .value > 3) && lower(headers.a ?? "") matches "^x"`)); status != 200 {
		t.Errorf("an ordinary condition gives %d %s", status, body)
	}
}

func TestParseTokens(t *testing.T) {
	const secret = "0123456789abcdef"
	for text, want := range map[string]string{
		"# staff\r\n\r\nana\tOperate  " + secret + "\r\n": "[{ana operate " + secret + "}] <nil>",
		"ana " + secret + " view":                         "[] line 1: the role must be view, operate, bodies or deploy",
		"\nana view short":                                "[] line 2: the secret needs 16 characters or more",
		secret:                                            "[] line 1: write NAME ROLE SECRET, with spaces between them",
		"a view " + secret + "\nb bodies " + secret:       "[] line 2: another line has the same secret",
		"# nobody":                                        "[] the file contains no token",
	} {
		if got := fmt.Sprintln(ParseTokens(text)); got != want+"\n" {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

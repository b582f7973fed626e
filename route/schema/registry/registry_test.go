package registry_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/registry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	person = `{"type":"record","name":"Person","fields":[{"name":"n","type":"int"},{"name":"nick","type":"string"}]}`
	// ana is schema ID 7, with n 1 and the nick Anita.
	ana = "\x00\x00\x00\x00\x07\x02\x0aAnita"
)

var key = []byte("0123456789abcdef")

// A server answers as the registry's REST reference says, for what a real one cannot be made to do.
type server struct {
	*httptest.Server
	down    atomic.Bool
	fetches atomic.Int64
	login   string
	posted  sync.Map
}

func newServer(t *testing.T, login string) *server {
	s := &server{login: login}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Header.Get("Authorization") != s.login:
			http.Error(w, `{"error_code":401,"message":"Unauthorized"}`, http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			var body struct{ Schema string }
			_ = json.NewDecoder(r.Body).Decode(&body) // the test looks at the result
			s.posted.Store(r.URL.Path, body.Schema)
			fmt.Fprint(w, `{"id":300,"version":1}`)
		case r.URL.Path == "/schemas/ids/7" || r.URL.Path == "/subjects/people/versions/latest":
			s.fetches.Add(1)
			fmt.Fprintf(w, `{"id":7,"schema":%q,"metadata":{"tags":{"**.nick":["PII"]}}}`, person)
		default:
			http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) open(c schema.Server) schema.Registry {
	c.URL, c.TLS = s.URL, &tls.Config{RootCAs: s.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	return testenv.Must(registry.Open(c))
}

// start runs a route from direct:in on an engine that has the registry.
func start(t *testing.T, r schema.Registry, steps func(*dsl.Chain) route.Definition) *routetest.Harness {
	binding := route.NewComponent("registry", route.Endpoints[route.URI]{Bind: func(s *route.Scope, _ route.URI, _ route.Processor) error { return s.UseRegistry(r, true) }})
	return routetest.New(t, route.With(binding)).Start(dsl.From("registry:use").To("mock:unused"), steps(dsl.From("direct:in")))
}

func TestARegistryThatIsDownHoldsUpOnlyWhatReadsTheBody(t *testing.T) {
	s, problems := newServer(t, "Basic dGFwOnNlY3JldA=="), make(chan error, 1000)
	s.down.Store(true)
	r := s.open(schema.Server{Username: "tap", Password: "secret", Report: func(err error) { problems <- err }})
	h := start(t, r, func(c *dsl.Chain) route.Definition {
		return c.WireTap("mock:copies", wiretap.Redact(redact.New(redact.Policy{Profile: redact.ProfileTagged}, key)), wiretap.When(dsl.Expr("body.n != 2"))).
			Filter(dsl.Expr("headers.skip == nil")).To("mock:main")
	})
	var sent, copies []string
	for n := range byte(50) {
		if sent = append(sent, ana[:5]+string([]byte{2 * n})+ana[6:]); n != 2 {
			copies = append(copies, ana[:5]+string([]byte{2 * n, 0}))
		}
		h.Send("direct:in", sent[n])
	}
	h.Mock("mock:main").ExpectBodies(sent...)
	if err := <-problems; !strings.Contains(fmt.Sprint(err), "503") || h.Engine.Taps()[0].Pending != 50 {
		t.Fatalf("the problem is %v, and the ledger %+v", err, h.Engine.Taps()[0].Ledger)
	}
	s.down.Store(false)
	h.Mock("mock:copies").ExpectBodies(copies...)
	testenv.Check(t, h.Stop())
	if l := h.Engine.Taps()[0].Ledger; l.Delivered != 49 || l.Filtered != 1 || s.fetches.Load() != 1 {
		t.Errorf("after %d fetches the ledger is %+v", s.fetches.Load(), l)
	}
}

func TestABadValueFailsAloneAndNamesItsSchemaID(t *testing.T) {
	s := newServer(t, "Bearer t0ken")
	h := start(t, s.open(schema.Server{Token: func() (string, error) { return "t0ken", nil }}), func(c *dsl.Chain) route.Definition {
		return c.SetHeader("jq", dsl.JQ(".n")).SetHeader("path", dsl.JSONPath("$.n")).SetBody(dsl.Simple("${body[nick]} ${header.jq} ${header.path} ${body}"))
	})
	for body, want := range map[string]string{
		"\x00\x00\x00\x01\x00\x02": "schema ID 256: the registry answers 404", ana[:9]: "schema ID 7 (Avro Person): it is cut short", ana + "!": "schema ID 7 (Avro Person): 1 bytes follow",
	} {
		err := h.Engine.Send(t.Context(), "direct:in", route.NewExchange([]byte(body)))
		if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "Ani") {
			t.Errorf("%q: got %v, want %s", body, err, want)
		}
		ex := route.NewExchange([]byte(ana))
		if err := h.Engine.Send(t.Context(), "direct:in", ex); err != nil || !strings.HasPrefix(ex.Text(), "Anita 1 1 {") {
			t.Errorf("the next one gave %q, %v", ex.Text(), err)
		}
	}
}

func TestMarshalWritesASubjectsNewestSchema(t *testing.T) {
	h := start(t, newServer(t, "").open(schema.Server{}), func(c *dsl.Chain) route.Definition {
		return c.Marshal(format.Typed{Subject: "people"}).WireTap("mock:selected", wiretap.Fields("n")).To("mock:wire").Unmarshal(format.Typed{}).To("mock:json")
	})
	h.Send("direct:in", `{"nick": "Anita", "n": 1}`)
	h.Mock("mock:wire").ExpectBodies(ana)
	h.Mock("mock:selected").ExpectBodies(ana[:6] + "\x00")
	h.Mock("mock:json").ExpectBodies(`{"n":1,"nick":"Anita"}`)
}

func TestACopyGetsTheIDOfTheRegistryThatItGoesTo(t *testing.T) {
	near, far := newServer(t, ""), newServer(t, "")
	data, err := far.open(schema.Server{}).Register(t.Context(), "copies-value", ana, near.open(schema.Server{}))
	if posted, _ := far.posted.Load("/subjects/copies-value/versions"); err != nil || data != "\x00\x00\x00\x01\x2c"+ana[5:] || posted != person {
		t.Errorf("Register() = %q, %v, having posted %v", data, err, posted)
	}
}

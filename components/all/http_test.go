package all_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sakiahttp "github.com/sakia-go/sakia/components/http"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// call returns a reply's status and body. Each header is written as Name: value.
func call(t *testing.T, method, url, body string, headers ...string) (string, http.Header) {
	request := testenv.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ": ")
		request.Header.Set(name, value)
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	testenv.Check(t, err)
	defer reply.Body.Close()
	return fmt.Sprint(reply.StatusCode, " ", strings.TrimSpace(string(testenv.Must(io.ReadAll(reply.Body))))), reply.Header
}

func TestAMirrorGetsNoCredentialAndDoesNotDelayTheReply(t *testing.T) {
	address, mirrored, release := testenv.FreeAddress(), make(chan string, 1), make(chan struct{})
	shadow := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		mirrored <- fmt.Sprint(r.Method, " ", r.URL, " ", string(testenv.Must(io.ReadAll(r.Body))), " ", r.Header)
		<-release
	})
	defer close(release)
	h := harness(t).Start(dsl.From("platform-http:/api?matchOnUriPrefix=true&authBearerToken=hunter2&host=127.0.0.1&port="+port(address)).
		WireTap(shadow+"/v2").WireTap("mock:redacted", wiretap.Redact(redact.PHI([]byte("0123456789abcdef")))).SetBody(dsl.Constant("done")))
	got, header := call(t, "PUT", "http://"+address+"/api/orders/7?patientId=P-4711&access_token=hunter2&content-type=text/html", `{"n":1}`,
		"Authorization: Bearer hunter2", "Cookie: id=hunter2", "X-Api-Key: hunter2", "X-Trace: 5", "CamelHttpPath: /other")
	if got != "200 done" || header.Get("X-Trace") != "" || !strings.HasPrefix(header.Get("Content-Type"), "text/plain") {
		t.Errorf("the reply is %s, with %v", got, header)
	}
	if copied := <-mirrored; !strings.HasPrefix(copied, `PUT /v2/orders/7?patientId=P-4711 {"n":1} `) || !strings.Contains(copied, "X-Trace:[5]") || strings.Contains(copied, "hunter2") {
		t.Errorf("the shadow has got %s", copied)
	}
	if headers := fmt.Sprint(h.Mock("mock:redacted").Await(1)[0].Headers); strings.Contains(headers, "4711") {
		t.Errorf("the redacted copy has %s", headers)
	}
}

func TestAServerRefusesWhatItShouldAndSaysNoMore(t *testing.T) {
	address := testenv.FreeAddress()
	on, release := "?host=127.0.0.1&port="+port(address), make(chan struct{})
	defer close(release)
	harness(t).Start(
		dsl.From("platform-http:/orders/{id}"+on+"&httpMethodRestrict=POST&maxBodySize=10B&consumes=text/plain&authUsername=a&authPassword=b").
			SetHeader("CamelHttpResponseCode", dsl.Constant(201)).SetBody(dsl.Simple("${header.id} ${body}")),
		dsl.From("platform-http:/fails"+on).Process(dsl.Func(func(context.Context, *route.Exchange) error { return errors.New("a secret") })),
		dsl.From("platform-http:/queued"+on+"&requestTimeout=200ms").To("seda:slow"),
		dsl.From("seda:slow").Process(dsl.Func(func(context.Context, *route.Exchange) error { <-release; return nil })))
	const logIn, text = "Authorization: Basic YTpi", "Content-Type: text/plain"
	for want, request := range map[string][]string{
		"201 a/b x":                    {"POST", "/orders/a%2Fb?id=other", "x", logIn, text},
		"401 Unauthorized":             {"POST", "/orders/1", "x", "Authorization: Basic YTpj", text},
		"404 404 page not found":       {"POST", "/orders", "x", logIn, text},
		"405 Method Not Allowed":       {"GET", "/orders/1", "", logIn},
		"413 Request Entity Too Large": {"POST", "/orders/1", "eleven long", logIn, text},
		"415 Unsupported Media Type":   {"POST", "/orders/1", "x", logIn},
		"500 Internal Server Error":    {"GET", "/fails", ""},
		"504 Gateway Timeout":          {"POST", "/queued", "which is not safe until its queue's route has run"},
	} {
		if got, _ := call(t, request[0], "http://"+address+request[1], request[2], request[3:]...); got != want {
			t.Errorf("%v gets %s, want %s", request, got, want)
		}
	}
}

func TestAClientKeepsAMessagesTextInItsPlaceAndHonoursRetryAfter(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/busy":
			w.Header().Set("Retry-After", "1")
			http.Error(w, "María", http.StatusTooManyRequests)
		case "/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case "/missing":
			http.NotFound(w, r)
		case "/hangs":
			<-r.Context().Done()
		case "/large":
			_, _ = w.Write(make([]byte, 2000))
		default:
			w.Header().Set("Set-Cookie", "id=1")
			fmt.Fprint(w, r.Method, " ", r.RequestURI)
		}
	})
	h := harness(t, route.WithLimits(route.Limits{MessageSize: 1000, Depth: 10})).Start(dsl.From("direct:in").ToD(url + "/a/${header.id}/b?q=${header.id}&httpMethod=GET"))
	reply := h.Send("direct:in", nil, route.Header{Name: "id", Value: "../x?y=#%2e"})
	if want := "GET /a/..%2Fx%3Fy=%23%252e/b?q=..%2Fx%3Fy%3D%23%252e"; reply.Text() != want || reply.Headers.Get("Set-Cookie") != nil {
		t.Errorf("got %s with %v, want %s", reply.Text(), reply.Headers, want)
	}
	send := func(path string) error { return h.Engine.Send(t.Context(), url+path, route.NewExchange(nil)) }
	for path, want := range map[string]string{
		"/moved": "302 Found false", "/missing": "404 Not Found true", "/hangs?responseTimeout=50ms": "no reply within 50ms false", "/large": "above the limit of 1000 bytes true",
		"/missing?okStatusCodeRange=200-299,404": "<nil> false",
	} {
		if err := send(path); !strings.HasSuffix(fmt.Sprint(err, route.IsPermanent(err)), want) {
			t.Errorf("%s: %v, want %s", path, err, want)
		}
	}
	start, err := time.Now(), send("/busy")
	if status, ok := errors.AsType[*sakiahttp.StatusError](err); !ok || status.Body != "María\n" || strings.Contains(err.Error(), "María") {
		t.Error(err)
	}
	if testenv.Check(t, send("/")); time.Since(start) < time.Second {
		t.Error("the next request has not waited")
	}
}

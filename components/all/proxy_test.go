package all_test

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

func TestAProxyPassesARequestOnAsItCame(t *testing.T) {
	const target = "/a%2Fb//c|d;v=1/?z=1&a=%7e+x&a=2&flag&pageToken=hunter3&email=ana%40example.org"
	arrived := make(chan *http.Request, 1)
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		arrived <- r
		w.Header()["Link"] = []string{"<a>", "<b>"}
		w.WriteHeader(http.StatusAccepted)
	})
	for option, credential := range map[string]string{"": "", "&forwardCredentials=true": "Bearer hunter2"} {
		address, log := testenv.FreeAddress(), &testenv.Buffer{}
		h := harness(t, route.WithLogger(slog.New(slog.NewTextHandler(log, nil)))).Start(
			dsl.From("platform-http:/?matchOnUriPrefix=true&host=127.0.0.1&port="+port(address)).WireTap("mock:copy").
				WireTap("mock:redacted", wiretap.Redact(redact.PII([]byte("0123456789abcdef")))).To(upstream + "?bridgeEndpoint=true" + option))
		conn := testenv.Must(net.Dial("tcp", address))
		defer conn.Close()
		for answers, n := bufio.NewReader(conn), 0; n < 2; n++ {
			fmt.Fprint(conn, "PATCH "+target+" HTTP/1.1\r\nHost: front\r\nAuthorization: Bearer hunter2\r\nAccept: a\r\nAccept: b\r\n"+
				"Connection: X-Hop\r\nX-Hop: 1\r\nX-Page-Token: hunter3\r\nContent-Length: 0\r\n\r\n")
			reply, err := http.ReadResponse(answers, nil)
			testenv.Check(t, err)
			if _ = reply.Body.Close(); reply.StatusCode != http.StatusAccepted || len(reply.Header["Link"]) != 2 {
				t.Fatalf("the reply is %d, with %v", reply.StatusCode, reply.Header)
			}
			r := <-arrived
			if r.Method != http.MethodPatch || r.RequestURI != target || r.Host == "front" || len(r.Header["Accept"]) != 2 || r.Header.Get("X-Hop") != "" ||
				r.Header.Get("X-Page-Token") != "hunter3" || r.Header.Get("Authorization") != credential || r.Header.Get("Z") != "" {
				t.Errorf("the server has got %s %s for %s, with %v", r.Method, r.RequestURI, r.Host, r.Header)
			}
		}
		copied, redacted := h.Mock("mock:copy").Await(2)[0], h.Mock("mock:redacted").Await(2)[0]
		if stored := testenv.Must(copied.AppendBinary(nil)); strings.Contains(fmt.Sprint(string(stored), copied.Header("pageToken"), log), "hunter") {
			t.Errorf("the copy has %q, and the log %s", stored, log)
		}
		if strings.Contains(fmt.Sprint(redacted.Headers), "example.org") || strings.Count(log.String(), "name=Authorization") != 1 {
			t.Errorf("the redacted copy has %v, and the log %s", redacted.Headers, log)
		}
	}
}

func TestARouteSeesARequestAndAReplyAsInCamel(t *testing.T) {
	address := testenv.FreeAddress()
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Next-Page-Token", "p2")
		if w.Header().Set("Content-Type", "text/plain; charset=ISO-8859-2"); r.URL.Path == "/fails" {
			w.WriteHeader(http.StatusConflict)
		}
		_, _ = io.WriteString(w, "\xa3 "+r.Method)
	})
	on := "?host=127.0.0.1&port=" + port(address)
	h := harness(t).Start(
		dsl.From("platform-http:/echo"+on).To("seda:echo"),
		dsl.From("seda:echo").SetBody(dsl.Simple("${header.Authorization} ${header.tag} ${header.CamelHttpQuery}")),
		dsl.From("direct:page").To(upstream).SetBody(dsl.Simple("${header.X-Next-Page-Token} ${body}")),
		dsl.From("direct:fails").Try(dsl.Steps().To(upstream+"/fails"), dsl.Catch().
			SetBody(dsl.Simple("${exception.statusCode} ${exception.responseHeaders[X-Next-Page-Token]} ${exception.responseBody}"))))
	if got, _ := call(t, "GET", "http://"+address+"/echo?tag=a&tag=b&token=t", "", "Authorization: Basic YTpi"); got != "200 Basic YTpi [a, b] tag=a&tag=b&token=t" {
		t.Errorf("the route sees %s", got)
	}
	if got := h.Send("direct:page", nil, route.Header{Name: "trace", Value: []byte{0, '\n'}}, route.Header{Name: "no name", Value: "x"}).Text(); got != "p2 Ł GET" {
		t.Errorf("after a request with headers that HTTP cannot carry, the route sees %s", got)
	}
	if got := h.Send("direct:fails", "x").Text(); got != "409 p2 Ł POST" {
		t.Errorf("the catch block sees %s", got)
	}
}

package all_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

const petstore = `openapi: 3.0.0
servers: [{url: "https://{host}/{base}", variables: {base: {default: v3}}}]
components: {parameters: {limit: {name: n, in: query, required: true}}}
paths:
  /pets/{id}:
    get: {operationId: echo, parameters: [$ref: "#/components/parameters/limit", {name: d, in: query, schema: {default: 9}}]}
    put: {operationId: unwritten}
`

// The statuses and the words of the refusals are those of Camel 4.22.
func TestRestChecksItsRequests(t *testing.T) {
	dir, address := t.TempDir(), testenv.FreeAddress()
	host, port, _ := strings.Cut(address, ":")
	for name, text := range map[string]string{"api.yaml": petstore, "application.properties": "camel.server.host=" + host + "\ncamel.server.port=" + port, "a.xml": `<camel>
		<restConfiguration component="servlet" clientRequestValidation="true" apiContextPath="/api"/>
		<rest><openApi specification="api.yaml"/></rest>
		<rest path="/a" enableCORS="true">
			<get path="/q" produces="application/json">
				<param name="n" type="query"/><param name="d" type="query" required="false" defaultValue="7"/>
				<param name="H" type="header" required="false"><allowableValues><value>x</value></allowableValues></param><to uri="direct:echo"/>
			</get>
			<post uri="/b" consumes="application/json"><param name="body" type="body"/><route><setBody><constant>inline</constant></setBody></route></post>
		</rest>
		<route><from uri="direct:echo"/><setBody><simple>${header.n} ${header.d}</simple></setBody><removeHeaders pattern="*"/></route>
		<route><from uri="jetty:http://` + address + `/old"/><setBody><constant>old</constant></setBody></route>
		<route><from uri="rest:get:/short:{id}?bindingMode=off&amp;outType=com.acme.A"/><setBody><header>id</header></setBody></route></camel>`} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	project := testenv.Must(yaml.Load(yaml.Config{Components: all.Components(nil, nil, nil)}, dir))
	harness(t, route.WithDefaults(project.Defaults)).Start(project.Routes...)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, tt := range []struct{ request, header, body, want string }{
		{"GET /a/q?n=1", "", "", "200 * 1 7"},
		{"GET /a/q", "", "", "400 * Some of the required query parameters are missing."},
		{"GET /a/q?n=1", "H: z", "", "400 * Some of the query parameters or HTTP headers has a not-allowed value."},
		{"GET /a/q?n=1", "Accept: text/xml", "", "406 * "},
		{"GET /a/q?n=1", "Accept: text/xml, application/*;q=0.5", "", "200 * 1 7"},
		{"POST /a/b", "Content-Type: application/json", "x", "400 * Invalid JSon payload."},
		{"POST /a/b", "Content-Type: application/json", "", "400 * The request body is missing."},
		{"POST /a/b", "Content-Type: application/json", "{}", "200 * inline"},
		{"OPTIONS /a/b", "", "", "204 * "},
		{"GET /v3/pets/1?n=2", "", "", "200  2 9"},
		{"GET /v3/pets/1", "", "", "400  Some of the required query parameters are missing."},
		{"PUT /v3/pets/1", "", "", "501  "},
		{"GET /v3/api", "", "", "200  " + petstore},
		{"GET /old", "", "", "200  old"},
		{"GET /short/5", "", "", "200  5"},
	} {
		method, path, _ := strings.Cut(tt.request, " ")
		request := testenv.Must(http.NewRequestWithContext(t.Context(), method, "http://"+address+path, strings.NewReader(tt.body)))
		if name, value, ok := strings.Cut(tt.header, ": "); ok {
			request.Header.Set(name, value)
		}
		reply, err := client.Do(request)
		testenv.Check(t, err)
		defer reply.Body.Close()
		got := fmt.Sprintf("%d %s %s", reply.StatusCode, reply.Header.Get("Access-Control-Allow-Origin"), testenv.Must(io.ReadAll(reply.Body)))
		if got != tt.want {
			t.Errorf("%+v gives %s", tt, got)
		}
	}
}

package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// openAPI holds the parts of docs/openapi.yaml that the tests compare with the handlers.
type openAPI struct {
	Paths      map[string]struct{ Get, Post *operation }
	Components struct {
		Responses map[string]content
		Schemas   map[string]*schema
	}
}

type operation struct {
	Role        string  `yaml:"x-role"`
	RequestBody content `yaml:"requestBody"`
	Responses   map[string]content
}

type content struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct {
		Schema  *schema
		Example map[string]any
	}
}

type schema struct {
	Ref         string `yaml:"$ref"`
	Type        any    // a name, or a list of a name and null
	Description string
	AllOf       []*schema `yaml:"allOf"`
	Properties  map[string]*schema
	Items       *schema
	Values      *schema `yaml:"additionalProperties"`
}

func readOpenAPI[T any](t *testing.T) (doc T) {
	testenv.Check(t, yaml.Unmarshal(testenv.Must(os.ReadFile(testenv.Root("docs", "openapi.yaml"))), &doc))
	return doc
}

// operations returns them by their patterns, such as GET /api/taps.
func (doc openAPI) operations() map[string]*operation {
	all := map[string]*operation{}
	for path, item := range doc.Paths {
		all["GET "+path], all["POST "+path] = item.Get, item.Post
	}
	maps.DeleteFunc(all, func(_ string, op *operation) bool { return op == nil })
	return all
}

func lastPart(ref string) string { return ref[strings.LastIndex(ref, "/")+1:] }

func (doc openAPI) resolve(s *schema) *schema {
	return cmp.Or(doc.Components.Schemas[lastPart(s.Ref)], s)
}

func (doc openAPI) properties(s *schema) map[string]*schema {
	all := map[string]*schema{}
	if s != nil {
		for _, part := range doc.resolve(s).AllOf {
			maps.Copy(all, doc.properties(part))
		}
		maps.Copy(all, doc.resolve(s).Properties)
	}
	return all
}

// jsonFields returns the types of the fields that encoding/json reads and writes.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	all := map[string]reflect.Type{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.Anonymous && f.Type.Kind() == reflect.Pointer {
			maps.Copy(all, jsonFields(f.Type.Elem()))
		} else if f.Anonymous {
			maps.Copy(all, jsonFields(f.Type))
		} else if f.IsExported() && name != "-" {
			all[cmp.Or(name, f.Name)] = f.Type
		}
	}
	return all
}

// A comparison checks schemas against Go types.
type comparison struct {
	*testing.T
	openAPI
	done map[*schema]reflect.Type
}

func (c comparison) compare(place string, s *schema, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s == nil {
		c.Errorf("%s is not described", place)
		return
	} else if s = c.resolve(s); c.done[s] == t {
		return
	}
	c.done[s] = t
	want := "integer"
	switch kind := t.Kind(); {
	case kind == reflect.String || t == reflect.TypeFor[time.Time]():
		want = "string"
	case kind == reflect.Bool:
		want = "boolean"
	case kind == reflect.Float64:
		want = "number"
	case kind == reflect.Slice || kind == reflect.Array:
		want = "array"
		c.compare(place+"[]", s.Items, t.Elem())
	case kind == reflect.Map:
		want = "object"
		c.compare(place+"{}", s.Values, t.Elem())
	case kind == reflect.Struct:
		want = "object"
		for name := range c.compareFields(place, s, t) {
			c.Errorf("%s.%s is not described", place, name)
		}
	}
	if s.Type != want && !reflect.DeepEqual(s.Type, []any{want, "null"}) {
		c.Errorf("%s is described as %v, but is %s", place, s.Type, want)
	}
}

// compareFields checks the schema's properties, and returns the fields of t that it lacks.
func (c comparison) compareFields(place string, s *schema, t reflect.Type) map[string]reflect.Type {
	fields := jsonFields(t)
	for name, property := range c.properties(s) {
		if fields[name] == nil || property.Description == "" {
			c.Errorf("%s.%s does not exist, or has no description", place, name)
			continue
		}
		c.compare(place+"."+name, property, fields[name])
		delete(fields, name)
	}
	return fields
}

func TestTheOpenAPIFileHasEachHandlersRoleAndTypes(t *testing.T) {
	c := comparison{t, readOpenAPI[openAPI](t), map[*schema]reflect.Type{}}
	operations, unused := c.operations(), jsonFields(reflect.TypeFor[Order]())
	for _, ep := range (&server{routes: &deploy.Manager{}}).endpoints() {
		op := operations[ep.pattern]
		if delete(operations, ep.pattern); op == nil || op.Role != ep.needs.String() {
			t.Errorf("%s is not described as needing the role %s", ep.pattern, ep.needs)
			continue
		}
		switch body := op.RequestBody.Content["application/json"]; {
		case ep.body == reflect.TypeFor[Order](): // many operations share this type, and each reads a part of it
			others := c.compareFields(ep.pattern+" request", body.Schema, ep.body)
			maps.DeleteFunc(unused, func(name string, _ reflect.Type) bool { return others[name] == nil })
		case ep.body != nil && ep.body.NumField() > 0:
			c.compare(ep.pattern+" request", body.Schema, ep.body)
			decoder := json.NewDecoder(bytes.NewReader(testenv.Must(json.Marshal(body.Example))))
			decoder.DisallowUnknownFields()
			testenv.Check(t, decoder.Decode(reflect.New(ep.body).Interface()))
		case body.Schema != nil:
			t.Errorf("%s reads no body", ep.pattern)
		}
		success := op.Responses["200"]
		if success.Ref != "" {
			success = c.Components.Responses[lastPart(success.Ref)]
		}
		for mediaType, response := range success.Content {
			if ep.response == reflect.TypeFor[json.RawMessage]() { // the signed report, which is passed on as its bytes
				c.compare(ep.pattern+" report", c.properties(response.Schema)["report"], reflect.TypeFor[inquiry.Report]())
			} else if mediaType != "text/csv" {
				c.compare(ep.pattern+" response", response.Schema, ep.response)
			}
		}
	}
	if len(operations)+len(unused) > 0 {
		t.Errorf("no handler serves %v, and no operation describes the fields %v", slices.Collect(maps.Keys(operations)), unused)
	}
}

// The operations of the role deploy need a runner, so only their types are checked, by the test above.
func TestTheOpenAPIExamplesGetTheResponsesThatItDescribes(t *testing.T) {
	t.Parallel()
	st := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = st.Close() })
	h := routetest.New(t, route.WithState(st), route.With(timer.New(), store.New()), route.WithShutdownTimeout(0)).Start(
		dsl.From("timer:tick?delay=0&repeatCount=1").Process(dsl.Func(func(context.Context, *route.Exchange) error { return errors.New("no") })),
		dsl.From("direct:in").ID("lab").DeadLetterChannel("store:dead").To("store:raw").Detour("checks", false, dsl.Steps().Stop()).
			WireTap("store:audit", wiretap.ID("WT"), wiretap.Durable, wiretap.Redact(phi), wiretap.Key("order", dsl.Expr("body.order")), wiretap.Key("patient", dsl.Expr("body.patientId"))).
			Validate(dsl.Expr("body.order == 1")))
	h.Send("direct:in", `{"order":4711,"status":"final","patientId":"MRN-700123"}`)
	testenv.Eventually(t, "a copy and a stuck message", func() bool { return h.Engine.Taps()[0].Delivered == 1 && len(h.Engine.Stuck()) == 1 })
	config := withTokens()
	config.Redact, config.Allowed = phi, []string{"store:*"}
	handler, operations, schemas := Handler(h.Engine, config), readOpenAPI[openAPI](t).operations(), jsonschema.NewCompiler()
	testenv.Check(t, schemas.AddResource("openapi.json", readOpenAPI[any](t)))

	ids := strings.NewReplacer("routes/{id}", "routes/lab", "taps/{id}", "taps/WT", "detours/{id}", "detours/checks", "stores/{id}", "stores/audit", "{id}", "1")
	// The stuck message makes the first two fail, and it fails validation when the third resends it.
	failing := map[string]int{"GET /readyz": 503, "POST /api/stuck/{id}/retry": 409, "POST /api/routes/{id}/resend": 409}
	for _, ep := range (&server{}).endpoints() {
		op, w := operations[ep.pattern], httptest.NewRecorder()
		method, path, _ := strings.Cut(ep.pattern, " ")
		example := testenv.Must(json.Marshal(op.RequestBody.Content["application/json"].Example))
		r := httptest.NewRequest(method, "http://127.0.0.1"+ids.Replace(path), bytes.NewReader(example))
		r.Header.Set("Authorization", "Bearer "+secretOf(Bodies))
		if handler.ServeHTTP(w, r); w.Code != cmp.Or(failing[ep.pattern], 200) {
			t.Errorf("%s %s = %d %s", ep.pattern, example, w.Code, w.Body)
		}
		escape, status := strings.NewReplacer("/", "~1").Replace, strconv.Itoa(w.Code)
		if _, listed := op.Responses[status]; !listed {
			status = "default"
		}
		mediaType, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";")
		response := cmp.Or(op.Responses[status].Ref, "#/paths/"+escape(path)+"/"+strings.ToLower(method)+"/responses/"+status)
		described := testenv.Must(schemas.Compile("openapi.json" + response + "/content/" + escape(mediaType) + "/schema"))
		for values := json.NewDecoder(w.Body); mediaType != "text/plain" && values.More(); {
			var value any
			testenv.Check(t, values.Decode(&value))
			if err := described.Validate(value); err != nil {
				t.Fatalf("%s: %v", ep.pattern, err)
			}
		}
	}
}

package yaml

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/dsl/yaml/internal/restcall"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

type openAPIKeys struct {
	described
	File     string   `yaml:"specification,short required" doc:"The path of an OpenAPI or Swagger file, in JSON or YAML."`
	Missing  string   `yaml:"missingOperation" enum:"fail,ignore,mock" doc:"What to do about an operation that has no direct: route. fail makes it a load error, and ignore responds with 204. With mock, or by default, Sakia logs a warning at load and responds with 501."`
	APIPath  string   `yaml:"apiContextPath" doc:"The HTTP path at which the specification file is served."`
	Disabled bool     `yaml:"disabled" doc:"Ignore this specification, and create no routes for it."`
	Tuning   struct{} `inert:"routeId mockIncludePattern"`
}

// A specification is a parsed OpenAPI file: its root node and its text.
type specification struct {
	*yaml.Node
	text string
}

// defineOpenAPI adds a route for each operation in the OpenAPI file that a rest entry refers to.
func (l *loader) defineOpenAPI(n *yaml.Node, scope string) {
	var r rest
	var k openAPIKeys
	if l.member(n, "openApi") == nil || !l.decode("rest", n, &r) || r.Disabled || !l.decode("openApi", r.OpenAPI, &k) || k.Disabled {
		return
	}
	file := l.beside(k.File)
	spec, ok := l.specification(r.OpenAPI, file)
	if !ok {
		return
	}
	base := cmp.Or(l.rest.ContextPath, spec.basePath())
	var missing []string
	for _, o := range spec.calls() {
		handler := "direct:" + o.ID
		handle := func(c *dsl.Chain) { c.To(handler) }
		if o.ID == "" || !l.reads(handler) {
			l.basis.facts = append(l.basis.facts, "no "+handler)
			status := map[bool]int{true: http.StatusNoContent, false: http.StatusNotImplemented}[k.Missing == "ignore"]
			missing = append(missing, cmp.Or(o.ID, o.method+" "+o.Path))
			handle = func(c *dsl.Chain) {
				c.SetBody(lang.Constant(nil)).SetHeader(restcall.StatusHeader, lang.Constant(status))
			}
		}
		o.ID, o.Path, o.restSettings = "", path.Join(base, o.Path), r.restSettings // clear the ID, which the handler's route often uses
		l.addCall(r.OpenAPI, scope, o, handle)
	}
	if missing != nil && k.Missing == "fail" {
		l.failf(r.OpenAPI, "openApi: these operations need a route from direct:OPERATION_ID: %s", strings.Join(missing, ", "))
	} else if missing != nil && k.Missing != "ignore" {
		l.warnf(r.OpenAPI, "openApi: these operations have no direct: route, and are answered with 501: %s", strings.Join(missing, ", "))
	}
	if where := cmp.Or(k.APIPath, l.rest.apiPath); where != "" {
		served := restKeys{Path: path.Join(base, where), Produces: map[bool]string{true: "application/json", false: "application/yaml"}[strings.HasSuffix(file, "json")]}
		l.addCall(r.OpenAPI, "", call{restKeys: served, method: "get"}, func(c *dsl.Chain) { c.SetBody(lang.Constant(spec.text)) })
	}
}

// reads reports whether a route has a direct: URI as its source.
func (l *loader) reads(uri string) bool {
	return l.base != nil && l.base.reads(uri) || slices.ContainsFunc(l.routes, func(r route.Definition) bool {
		u, _ := route.ParseURI(r.Definition().From)
		return u.Scheme+":"+cmp.Or(u.Path, take(&u, "name")) == uri
	})
}

func (l *loader) specification(at *yaml.Node, file string) (spec specification, ok bool) {
	var err error
	if spec.text, err = textio.ReadFile(file); l.fail(at, prefixed("openApi: "+file, err)) {
		return spec, false
	}
	resume := l.resume()
	documents, ok := l.parse(file, spec.text, nil)
	if len(documents) > 0 {
		spec.Node = l.plain(documents[0])
	}
	if resume(); ok && routefile.Get(spec.Node, "paths") == nil {
		l.failf(at, "openApi: %s has no paths", file)
		return spec, false
	}
	return spec, ok
}

var serverStart, serverVariable = regexp.MustCompile(`^[^/]*//[^/]*`), regexp.MustCompile(`\{[^}]*\}`)

// basePath returns the path in the URL of the first server, or Swagger's basePath if there is no server.
func (s specification) basePath() string {
	for _, server := range routefile.Items(routefile.Get(s.Node, "servers")) {
		return serverStart.ReplaceAllString(serverVariable.ReplaceAllStringFunc(routefile.Value(server, "url"), func(name string) string {
			return routefile.Value(server, "variables", strings.Trim(name, "{}"), "default")
		}), "")
	}
	return routefile.Value(s.Node, "basePath")
}

// resolved follows a $ref within the file.
func (s specification) resolved(n *yaml.Node) *yaml.Node {
	target, isReference := strings.CutPrefix(routefile.Value(n, "$ref"), "#/")
	if !isReference {
		return n
	}
	n = s.Node
	for name := range strings.SplitSeq(target, "/") {
		var next *yaml.Node
		for key, value := range routefile.Pairs(n) {
			if key.Value == name {
				next = value
			}
		}
		n = next
	}
	return n
}

func (s specification) calls() (all []call) {
	for where, item := range routefile.Pairs(routefile.Get(s.Node, "paths")) {
		for method, operation := range routefile.Pairs(item) {
			if !slices.Contains(strings.Fields("get post put patch delete head options"), method.Value) {
				continue
			}
			o := call{method: method.Value, restKeys: restKeys{Path: where.Value, described: described{ID: routefile.Value(operation, "operationId")}}}
			for _, p := range slices.Concat(routefile.Items(routefile.Get(item, "parameters")), routefile.Items(routefile.Get(operation, "parameters"))) {
				o.params = append(o.params, s.param(s.resolved(p)))
			}
			body := s.resolved(routefile.Get(operation, "requestBody"))
			if routefile.Value(body, "required") == "true" {
				o.params = append(o.params, restcall.Param{In: "body", Required: true})
			}
			o.Consumes = strings.Join(s.mediaTypes(operation, "consumes", body), ",")
			for status, reply := range routefile.Pairs(routefile.Get(operation, "responses")) {
				if types := s.mediaTypes(operation, "produces", s.resolved(reply)); strings.HasPrefix(status.Value, "2") && len(types) > 0 {
					o.Produces, o.accepted = cmp.Or(o.Produces, types[max(0, slices.Index(types, "application/json"))]), strings.Join(types, ",")
				}
			}
			all = append(all, o)
		}
	}
	return all
}

func (s specification) param(n *yaml.Node) restcall.Param {
	schema := cmp.Or(s.resolved(routefile.Get(n, "schema")), n) // Swagger puts the schema's keys directly in the parameter
	p := restcall.Param{Name: routefile.Value(n, "name"), In: routefile.Value(n, "in"), Required: routefile.Value(n, "required") == "true", Default: routefile.Value(schema, "default")}
	for _, value := range routefile.Items(routefile.Get(schema, "enum")) {
		p.Allowed = append(p.Allowed, value.Value)
	}
	return p
}

// mediaTypes returns the media types of a request body or a response. OpenAPI lists them under content, and Swagger
// under key, which is consumes or produces.
func (s specification) mediaTypes(operation *yaml.Node, key string, message *yaml.Node) (types []string) {
	for name := range routefile.Pairs(routefile.Get(message, "content")) {
		types = append(types, name.Value)
	}
	for _, name := range routefile.Items(cmp.Or(routefile.Get(operation, key), routefile.Get(s.Node, key))) {
		types = append(types, name.Value)
	}
	return types
}

package yaml

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/yaml/internal/restcall"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// restSettings are what a restConfiguration gives every rest, a rest its operations, and each may have for itself.
type restSettings struct {
	Binding  string   `yaml:"bindingMode" enum:"off,auto,json" doc:"json makes that the replies' media type. Expressions read JSON in any mode."`
	Validate string   `yaml:"clientRequestValidation" enum:"true,false" doc:"Refuse a request that lacks what its params require, or whose JSON is not valid."`
	CORS     string   `yaml:"enableCORS" alias:"enableCors" enum:"true,false" doc:"Answer OPTIONS, and give replies the headers that let any site's pages call."`
	Replies  struct{} `inert:"skipBindingOnErrorCode clientResponseValidation=false enableNoContentResponse=false"`
}

// under returns the settings with those of outer where they have none.
func (s restSettings) under(outer restSettings) restSettings {
	return restSettings{Binding: cmp.Or(s.Binding, outer.Binding), Validate: cmp.Or(s.Validate, outer.Validate), CORS: cmp.Or(s.CORS, outer.CORS)}
}

type restConfiguration struct {
	Component   string     `yaml:"component" enum:"platform-http,servlet,jetty,undertow,netty-http,netty4-http,restlet,spark-rest" doc:"Makes no difference: platform-http serves the requests."`
	Scheme      string     `yaml:"scheme" enum:"http" doc:"For TLS give platform-http a certFile and a keyFile."`
	Host        string     `yaml:"host" doc:"The address to listen on."`
	Port        string     `yaml:"port" doc:"Its port."`
	ContextPath string     `yaml:"contextPath" doc:"What every path starts with."`
	APIPath     *yaml.Node `yaml:"apiContextPath" of:"text" doc:"Where the file that openApi names is served. None is generated from a rest's operations."`
	CORSHeaders *yaml.Node `yaml:"corsHeaders" of:"values" doc:"Headers in the place of the default ones of enableCORS."`
	restSettings
	Tuning struct{} `inert:"inlineRoutes dataFormatProperty= componentProperty= endpointProperty= consumerProperty= apiProperty apiHost apiComponent apiContextRouteId apiContextListing apiVendorExtension hostNameResolver useXForwardHeaders bindingPackageScan"`

	apiPath     string
	corsHeaders map[string]string
}

// configureRest reads what a restConfiguration has just been given, while its file is the current one.
func (l *loader) configureRest(what string, n *yaml.Node) {
	r := &l.rest
	if l.decode(what, n, r); r.APIPath != nil {
		r.apiPath, _ = l.text("apiContextPath", r.APIPath)
		if !slices.ContainsFunc(l.Entries, func(e entry) bool { return e.Key.Value == "rest" && l.member(e.Value, "openApi") != nil }) {
			l.warnf(r.APIPath, "%s: apiContextPath is ignored, since only a file that openApi names is served", what)
		}
	}
	if r.CORSHeaders != nil {
		r.corsHeaders = l.namedValues("corsHeaders", r.CORSHeaders)
	}
	r.APIPath, r.CORSHeaders = nil, nil
}

// restKeys are what a rest block gives its operations, and what each may have for itself.
type restKeys struct {
	described
	Path     string `yaml:"path" doc:"Such as /orders/{id}."`
	Consumes string `yaml:"consumes" doc:"The media types to take."`
	Produces string `yaml:"produces" doc:"The replies' media type."`
	restSettings
	Disabled bool `yaml:"disabled" doc:"Leave it out."`
}

type rest struct {
	restKeys
	Get     *yaml.Node `yaml:"get" of:"[]operation" doc:"Operations, each with a path and a to."`
	Post    *yaml.Node `yaml:"post" of:"[]operation" doc:"As get."`
	Put     *yaml.Node `yaml:"put" of:"[]operation" doc:"As get."`
	Patch   *yaml.Node `yaml:"patch" of:"[]operation" doc:"As get."`
	Delete  *yaml.Node `yaml:"delete" of:"[]operation" doc:"As get."`
	Head    *yaml.Node `yaml:"head" of:"[]operation" doc:"As get."`
	OpenAPI *yaml.Node `yaml:"openApi" of:"rest.openApi" doc:"Take the operations from a file. Each is sent to direct: and its operationId."`
	// In Camel too, what a rest says of security is only for its documentation.
	Docs struct{} `inert:"tag apiDocs securityDefinitions securityRequirements"`
}

type operation struct {
	restKeys
	To      *yaml.Node `yaml:"to" of:"to" doc:"The endpoint that handles a request."`
	ToD     *yaml.Node `yaml:"toD" of:"toD" doc:"Or one whose name comes from the request."`
	Params  *yaml.Node `yaml:"param" of:"[]rest.param" doc:"What a request has."`
	RouteID string     `yaml:"routeId" doc:"The route's ID. The default is the operation's."`
	Docs    struct{}   `inert:"type outType responseMessage security apiDocs deprecated streamCache"`
}

type paramKeys struct {
	Name     string     `yaml:"name,required" doc:"The parameter or the header."`
	In       string     `yaml:"type" enum:"path,query,header,body,formData" default:"path" doc:"Where a request has it."`
	Required bool       `yaml:"required" default:"true" doc:"Under clientRequestValidation, a request without it gets 400."`
	Default  string     `yaml:"defaultValue" doc:"The header's value if the request has none."`
	Allowed  *yaml.Node `yaml:"allowableValues" of:"texts" doc:"Under clientRequestValidation, the only values that it may have."`
	Docs     struct{}   `inert:"description dataType dataFormat arrayType collectionFormat examples"`
}

// A call is one operation of a rest or of an OpenAPI file.
type call struct {
	restKeys
	method   string
	accepted string // the media types that a caller may ask for, if they are more than Produces
	params   []restcall.Param
}

// defineRest adds a route from platform-http for each operation.
func (l *loader) defineRest(n *yaml.Node, scope string) {
	var r rest
	if !l.decode("rest", n, &r) || r.Disabled {
		return
	}
	for i, operations := range []*yaml.Node{r.Get, r.Post, r.Put, r.Patch, r.Delete, r.Head} {
		method := strings.Fields("get post put patch delete head")[i]
		for _, item := range l.items(operations) {
			var o operation
			if !l.decode(method, item, &o) || o.Disabled {
				continue
			}
			name, keys := l.one(method, item, map[string]*yaml.Node{"to": o.To, "toD": o.ToD})
			if name == "" {
				continue
			}
			o.Path, _, _ = strings.Cut(o.Path, "?") // as in /orders?state={state}; every parameter becomes a header
			o.Path, o.ID, o.restSettings = path.Join(l.rest.ContextPath, r.Path, o.Path), cmp.Or(o.RouteID, o.ID), o.under(r.restSettings)
			o.Consumes, o.Produces = cmp.Or(o.Consumes, r.Consumes), cmp.Or(o.Produces, r.Produces)
			l.addCall(item, scope, call{restKeys: o.restKeys, method: method, params: l.params(o.Params)}, func(c *dsl.Chain) {
				l.steps(c, routefile.Under(name, keys))
			})
		}
	}
}

func (l *loader) params(list *yaml.Node) (all []restcall.Param) {
	for _, item := range l.items(list) {
		var k paramKeys
		l.decode("param", item, &k)
		p := restcall.Param{Name: k.Name, In: k.In, Required: k.Required, Default: k.Default}
		for _, value := range l.items(k.Allowed) {
			text, _ := l.text("allowableValues", cmp.Or(l.member(value, "value"), value))
			p.Allowed = append(p.Allowed, text)
		}
		all = append(all, p)
	}
	return all
}

// restServer returns the source for the requests of a method to a path below the restConfiguration's.
func (l *loader) restServer(method string, parts ...string) route.URI {
	return l.serverAt(method, path.Join(append([]string{l.rest.ContextPath}, parts...)...))
}

func (l *loader) serverAt(method, whole string) route.URI {
	from := route.URI{Scheme: "platform-http", Path: path.Join("/", l.server.Path, whole)}
	withOption(&from, "httpMethodRestrict", strings.ToUpper(method))
	withOption(&from, "host", l.rest.Host)
	withOption(&from, "port", l.rest.Port)
	return from
}

// addCall adds the route of an operation, whose steps handle adds.
func (l *loader) addCall(at *yaml.Node, scope string, o call, handle func(*dsl.Chain)) {
	l.current, o.restSettings = current{}, o.under(l.rest.restSettings)
	from := l.serverAt(o.method, o.Path)
	withOption(&from, "consumes", o.Consumes)
	withOption(&from, "produces", cmp.Or(o.Produces, map[string]string{"json": "application/json"}[o.Binding]))
	c := dsl.From(from.Encode()).At(l.place(at)).ID(cmp.Or(o.ID, o.method+strings.NewReplacer("/", "-", "{", "", "}", "").Replace(from.Path)))
	check := restcall.Check{Params: o.params, Validate: o.Validate == "true", Consumes: o.Consumes, Produces: cmp.Or(o.accepted, o.Produces)}
	if o.CORS == "true" {
		check.Headers = maps.Clone(restcall.CORS)
		maps.Copy(check.Headers, l.rest.corsHeaders)
	}
	if check.Validate || check.Headers != nil || slices.ContainsFunc(o.params, func(p restcall.Param) bool { return p.Default != "" }) {
		c.Named("rest").Process(check)
	}
	before := len(l.errs)
	if handle(c); len(l.errs) == before {
		l.applyRules(c, at, nil, scope)
		l.add(c)
	}
	// Paths that differ only in the names of their parameters are one to the server.
	if shape := restcall.Shape(from.Path); o.CORS == "true" && o.method != "options" && !l.preflights[shape] {
		l.preflights[shape] = true
		l.addCall(at, "", call{restKeys: restKeys{Path: o.Path, restSettings: restSettings{CORS: "true", Validate: "false"}}, method: "options"}, func(*dsl.Chain) {})
	}
}

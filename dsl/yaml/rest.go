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

// restSettings are the settings that a restConfiguration, a rest and an operation all accept. The innermost value wins.
type restSettings struct {
	Binding  string   `yaml:"bindingMode" enum:"off,auto,json" doc:"json makes application/json the default media type of responses. Expressions can read a JSON request in any mode."`
	Validate string   `yaml:"clientRequestValidation" enum:"true,false" doc:"Reject a request that lacks a required parameter, has a value that is not allowed, or contains invalid JSON."`
	CORS     string   `yaml:"enableCORS" alias:"enableCors" enum:"true,false" doc:"Respond to OPTIONS requests, and add CORS headers to responses that allow calls from any origin."`
	Replies  struct{} `inert:"skipBindingOnErrorCode clientResponseValidation=false enableNoContentResponse=false"`
}

// under returns s, with each unset setting taken from outer.
func (s restSettings) under(outer restSettings) restSettings {
	return restSettings{Binding: cmp.Or(s.Binding, outer.Binding), Validate: cmp.Or(s.Validate, outer.Validate), CORS: cmp.Or(s.CORS, outer.CORS)}
}

type restConfiguration struct {
	Component   string     `yaml:"component" enum:"platform-http,servlet,jetty,undertow,netty-http,netty4-http,restlet,spark-rest" doc:"Makes no difference: platform-http always serves the requests. Accepted for compatibility with Camel."`
	Scheme      string     `yaml:"scheme" enum:"http" doc:"The URL scheme of the server. To use TLS, set the certFile and keyFile options of platform-http instead."`
	Host        string     `yaml:"host" doc:"The address on which the server listens."`
	Port        string     `yaml:"port" doc:"The port on which the server listens."`
	ContextPath string     `yaml:"contextPath" doc:"A prefix for the path of every operation."`
	APIPath     *yaml.Node `yaml:"apiContextPath" of:"text" doc:"The HTTP path at which the specification file of openApi is served. Sakia does not generate a specification from a rest's operations."`
	CORSHeaders *yaml.Node `yaml:"corsHeaders" of:"values" doc:"CORS headers that override or add to the default headers of enableCORS."`
	restSettings
	Tuning struct{} `inert:"inlineRoutes dataFormatProperty= componentProperty= endpointProperty= consumerProperty= apiProperty apiHost apiComponent apiContextRouteId apiContextListing apiVendorExtension hostNameResolver useXForwardHeaders bindingPackageScan"`

	apiPath     string
	corsHeaders map[string]string
}

// configureRest applies a restConfiguration. It resolves the nested nodes immediately, so that errors are reported
// against the current file.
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

// restKeys are the keys that both a rest and its operations accept.
type restKeys struct {
	described
	Path     string `yaml:"path" doc:"The URL path, such as /orders/{id}. An operation's path is appended to the path of its rest."`
	Consumes string `yaml:"consumes" doc:"The media types that a request body may have."`
	Produces string `yaml:"produces" doc:"The media type of responses."`
	restSettings
	Disabled bool `yaml:"disabled" doc:"Ignore this rest or operation, and create no route for it."`
}

type rest struct {
	restKeys
	Get     *yaml.Node `yaml:"get" of:"[]operation" doc:"The GET operations, each with a path and a to endpoint."`
	Post    *yaml.Node `yaml:"post" of:"[]operation" doc:"The POST operations, each with a path and a to endpoint."`
	Put     *yaml.Node `yaml:"put" of:"[]operation" doc:"The PUT operations, each with a path and a to endpoint."`
	Patch   *yaml.Node `yaml:"patch" of:"[]operation" doc:"The PATCH operations, each with a path and a to endpoint."`
	Delete  *yaml.Node `yaml:"delete" of:"[]operation" doc:"The DELETE operations, each with a path and a to endpoint."`
	Head    *yaml.Node `yaml:"head" of:"[]operation" doc:"The HEAD operations, each with a path and a to endpoint."`
	OpenAPI *yaml.Node `yaml:"openApi" of:"rest.openApi" doc:"Read the operations from an OpenAPI file. Each request is sent to direct:ID, where ID is the operation's operationId."`
	// The security keys are safe to ignore, because Camel too uses them only for API documentation.
	Docs struct{} `inert:"tag apiDocs securityDefinitions securityRequirements"`
}

type operation struct {
	restKeys
	To      *yaml.Node `yaml:"to" of:"to" doc:"The endpoint that handles each request."`
	ToD     *yaml.Node `yaml:"toD" of:"toD" doc:"The endpoint that handles each request, with a URI that is computed from the request. Use either to or toD."`
	Params  *yaml.Node `yaml:"param" of:"[]rest.param" doc:"The parameters of the request."`
	RouteID string     `yaml:"routeId" doc:"The ID of the operation's route. The default is the operation's id, or a name made from its method and path."`
	Docs    struct{}   `inert:"type outType responseMessage security apiDocs deprecated streamCache"`
}

type paramKeys struct {
	Name     string     `yaml:"name,required" doc:"The name of the parameter or HTTP header."`
	In       string     `yaml:"type" enum:"path,query,header,body,formData" default:"path" doc:"The part of the request that contains the parameter."`
	Required bool       `yaml:"required" default:"true" doc:"With clientRequestValidation, reject a request that lacks the parameter with status 400."`
	Default  string     `yaml:"defaultValue" doc:"The value of the parameter's message header if the request does not contain the parameter."`
	Allowed  *yaml.Node `yaml:"allowableValues" of:"texts" doc:"With clientRequestValidation, the only values that the parameter may have."`
	Docs     struct{}   `inert:"description dataType dataFormat arrayType collectionFormat examples"`
}

// A call is one operation of a rest or of an OpenAPI file.
type call struct {
	restKeys
	method   string
	accepted string // the media types that a caller may ask for, if there are others besides Produces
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

// restServer returns the platform-http URI that receives requests with the given method and path. The path is relative
// to the contextPath of the restConfiguration.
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

// addCall adds the route for an operation. It calls handle to add the route's steps.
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
	// Add one OPTIONS route for each path. The server treats paths that differ only in parameter names as the same.
	if shape := restcall.Shape(from.Path); o.CORS == "true" && o.method != "options" && !l.preflights[shape] {
		l.preflights[shape] = true
		l.addCall(at, "", call{restKeys: restKeys{Path: o.Path, restSettings: restSettings{CORS: "true", Validate: "false"}}, method: "options"}, func(*dsl.Chain) {})
	}
}

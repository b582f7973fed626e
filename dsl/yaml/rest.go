package yaml

import (
	"cmp"
	"path"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
)

type restConfiguration struct {
	Component   string   `yaml:"component" enum:"platform-http" doc:"What serves the requests."`
	Host        string   `yaml:"host" doc:"The address to listen on."`
	Port        string   `yaml:"port" doc:"Its port."`
	ContextPath string   `yaml:"contextPath" doc:"What every path starts with."`
	Binding     string   `yaml:"bindingMode" enum:"off,auto,json" doc:"json makes that the replies' media type. Expressions read JSON in any mode."`
	Tuning      struct{} `inert:"inlineRoutes dataFormatProperty= apiProperty"`
}

// restKeys are what a rest block gives its operations, and what each may have for itself.
type restKeys struct {
	described
	Path     string `yaml:"path" doc:"Such as /orders/{id}."`
	Consumes string `yaml:"consumes" doc:"The media types to take."`
	Produces string `yaml:"produces" doc:"The replies' media type."`
	Binding  string `yaml:"bindingMode" enum:"off,auto,json" doc:"As in restConfiguration."`
	Disabled bool   `yaml:"disabled" doc:"Leave it out."`
}

type rest struct {
	restKeys
	Get    *yaml.Node `yaml:"get" of:"[]operation" doc:"Operations, each with a path and a to."`
	Post   *yaml.Node `yaml:"post" of:"[]operation" doc:"As get."`
	Put    *yaml.Node `yaml:"put" of:"[]operation" doc:"As get."`
	Patch  *yaml.Node `yaml:"patch" of:"[]operation" doc:"As get."`
	Delete *yaml.Node `yaml:"delete" of:"[]operation" doc:"As get."`
	Head   *yaml.Node `yaml:"head" of:"[]operation" doc:"As get."`
	Docs   struct{}   `inert:"tag apiDocs"`
}

type operation struct {
	restKeys
	To      *yaml.Node `yaml:"to,required" of:"to" doc:"The endpoint that handles a request."`
	RouteID string     `yaml:"routeId" doc:"The route's ID. The default is the operation's."`
	Docs    struct{}   `inert:"type outType responseMessage apiDocs deprecated"`
}

// defineRest adds a route from platform-http for each operation.
func (l *loader) defineRest(n *yaml.Node) {
	var r rest
	if !l.decode("rest", n, &r) || r.Disabled {
		return
	}
	for i, operations := range []*yaml.Node{r.Get, r.Post, r.Put, r.Patch, r.Delete, r.Head} {
		method := strings.Fields("GET POST PUT PATCH DELETE HEAD")[i]
		for _, item := range l.items(operations) {
			var o operation
			var to endpointKeys
			if !l.decode(strings.ToLower(method), item, &o) || o.Disabled || !l.decode("to", o.To, &to) {
				continue
			}
			produces := map[string]string{"json": "application/json"}[cmp.Or(o.Binding, r.Binding, l.rest.Binding)]
			from := route.URI{Scheme: "platform-http", Path: path.Join("/", l.rest.ContextPath, r.Path, o.Path)}
			for _, option := range [][2]string{
				{"httpMethodRestrict", method}, {"host", l.rest.Host}, {"port", l.rest.Port},
				{"consumes", cmp.Or(o.Consumes, r.Consumes)}, {"produces", cmp.Or(o.Produces, r.Produces, produces)},
			} {
				if option[1] != "" {
					from.Options = append(from.Options, route.URIOption{Name: option[0], Value: option[1]})
				}
			}
			c := dsl.From(from.Encode()).At(l.place(item)).ID(cmp.Or(o.RouteID, o.ID, strings.ToLower(method)+strings.NewReplacer("/", "-", "{", "", "}", "").Replace(from.Path)))
			if l.send(c, to, c.To) != nil {
				l.applyRules(c, item, nil, l.file)
				l.routes = append(l.routes, c)
			}
		}
	}
}

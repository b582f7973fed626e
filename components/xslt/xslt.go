// Package xslt is the component for xslt: and xslt-saxon: URIs, which make the body what a stylesheet of XSLT 1.0 to 3.0
// gives for it. It needs Java and Saxon-HE. The stylesheet may read other files, but not the network. Start with [New].
package xslt

import (
	"context"

	"github.com/sakia-go/sakia/components/internal/jvm"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Stylesheet string   `uri:"resourceUri,path" doc:"The stylesheet's file. In a route file a relative path starts from that file's folder."`
	Output     string   `uri:"output" enum:"string,bytes" doc:"Makes no difference: the body is the bytes that xsl:output asks for."`
	Tuning     struct{} `inert:"allowStAX transformerCacheSize"`
	Cached     string   `uri:"contentCache" enum:"true" doc:"Always true: a stylesheet is compiled when its route is added."`
}

// New returns the component for xslt: URIs. A stylesheet's parameters get the properties, variables and headers of their names.
func New() route.Component {
	return route.NewComponent("xslt", route.Endpoints[options]{To: func(s *route.Scope, o options) (route.Processor, error) {
		stylesheet, err := jvm.Load(s, jvm.Stylesheets, o.Stylesheet, "")
		return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
			result, err := stylesheet.Apply(ctx, ex, java.Transformer, parameters(ex)...)
			if err != nil {
				return err
			}
			text, err := textio.Decode(result, "")
			if err == nil && text == result {
				return ex.SetValue(text) // which corrects a Content-Type
			}
			return ex.SetBody(result)
		}), err
	}}, "xslt-saxon")
}

// parameters lets the later of two values with one name win, so that a sender's header cannot take the place of what the route has set.
func parameters(ex *route.Exchange) (all []string) {
	add := func(name string, v any) {
		if v != nil && xmldoc.IsName(name) {
			all = append(all, name, textio.Valid(route.Text(v)))
		}
	}
	for _, h := range ex.Headers {
		add(h.Name, h.Value)
	}
	for h := range ex.Hidden() {
		if !h.Secret && !h.Proxied {
			add(h.Name, h.Value)
		}
	}
	for _, named := range []map[string]any{ex.Properties(), ex.Variables()} {
		for name, v := range named {
			add(name, v)
		}
	}
	return all
}

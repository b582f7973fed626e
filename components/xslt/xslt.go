// Package xslt is the component for xslt: and xslt-saxon: URIs, which transform the body with an XSLT 1.0, 2.0 or 3.0
// stylesheet. It needs Java and Saxon-HE. The stylesheet may read other files, but not the network. Start with [New].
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
	Stylesheet string   `uri:"resourceUri,path" doc:"Path of the stylesheet. In a route file, a relative path starts from that file's folder."`
	Output     string   `uri:"output" enum:"string,bytes" doc:"Makes no difference: the body is always the bytes that xsl:output specifies. Accepted for compatibility with Camel."`
	Tuning     struct{} `inert:"allowStAX transformerCacheSize"`
	Cached     string   `uri:"contentCache" enum:"true" doc:"A stylesheet is always compiled once, when its route is added. Accepted for compatibility with Camel."`
}

// New returns the component for xslt: URIs. Each stylesheet parameter is set from the variable, property or header of
// the same name.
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
				return ex.SetValue(text) // SetValue also corrects the charset in Content-Type
			}
			return ex.SetBody(result)
		}), err
	}}, "xslt-saxon")
}

// parameters returns the stylesheet's parameters as alternating names and values. If a name repeats, the later value
// wins. Headers come first, so that a sender's header cannot override a property or variable that the route has set.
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

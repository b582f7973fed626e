// Package validator is the component for validator: URIs, which validate the body against an XML Schema and fail the
// message if it is invalid. It needs Java. The schema may refer to other files, but not to the network. Start with
// [New].
package validator

import (
	"context"

	"github.com/sakia-go/sakia/components/internal/jvm"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Schema     string `uri:"resourceUri,path" doc:"Path of the XML Schema file. In a route file, a relative path starts from that file's folder."`
	FailOnNull bool   `uri:"failOnNullBody" default:"true" doc:"Fail a message whose body is null. If false, such a message passes without validation."`
}

// New returns the component for validator: URIs. A schema is compiled when its route is added.
func New() route.Component {
	return route.NewComponent("validator", route.Endpoints[options]{To: func(s *route.Scope, o options) (route.Processor, error) {
		schema, err := jvm.Load(s, jvm.Schemas, o.Schema, "")
		return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
			if ex.IsNull() && !o.FailOnNull {
				return nil
			}
			_, err := schema.Apply(ctx, ex, java.SchemaValidation)
			return err
		}), err
	}})
}

package yaml

import (
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors"
)

// topLevel is what one file defines. Its error handler may stand below the routes that it covers.
type topLevel struct {
	unhandled []*dsl.Chain
	handler   func(*dsl.Chain)
}

func (t *topLevel) finish() {
	for _, c := range t.unhandled {
		if t.handler != nil {
			t.handler(c)
		}
	}
}

type described struct {
	ID          string `yaml:"id" doc:"A name for logs and dead letters."`
	Description string `yaml:"description,blank" doc:"A note for readers."`
}

type routeKeys struct {
	described
	NodePrefixID string     `yaml:"nodePrefixId" doc:"A name for editors."`
	From         *yaml.Node `yaml:"from,required" doc:"The source, and the steps."`
	Steps        *yaml.Node `yaml:"steps" doc:"The steps, if from does not hold them."`
	ErrorHandler *yaml.Node `yaml:"errorHandler" doc:"The route's own error handler."`
}

type fromKeys struct {
	described
	endpointKeys
	Steps *yaml.Node `yaml:"steps" doc:"What each message goes through."`
}

func (l *loader) entries(list *yaml.Node, top *topLevel) {
	for _, item := range l.items(list) {
		l.entry(item, top)
	}
}

func (l *loader) entry(n *yaml.Node, top *topLevel) {
	for _, p := range l.pairs("a route file's entry", n) {
		switch option.CamelCase(p.key.Value) {
		case "route":
			var keys routeKeys
			if l.decode("route", p.value, &keys); keys.From != nil {
				l.route(keys, top)
			}
		case "from":
			l.route(routeKeys{From: p.value}, top)
		case "errorHandler":
			if top.handler != nil {
				l.failf(p.key, "a file has one errorHandler; give a route its own under route")
			}
			top.handler = l.errorHandler(p.value)
		case "tap":
			l.tapFile(p.value)
		default:
			l.fail(p.key, unknown("key", p.key.Value, []string{"route", "from", "errorHandler", "tap"}))
		}
	}
}

func (l *loader) route(keys routeKeys, top *topLevel) {
	var from fromKeys
	decoded := l.decode("from", keys.From, &from)
	if from.URI == nil {
		return
	}
	uri, ok := l.uri(from.endpointKeys)
	c := dsl.From(uri).At(l.place(from.URI)).ID(keys.ID)
	if decoded && len(l.items(from.Steps))+len(l.items(keys.Steps)) == 0 {
		l.failf(keys.From, "from: it has no steps, so it would read messages and drop them")
	}
	l.steps(l.steps(c, from.Steps), keys.Steps)
	if keys.ErrorHandler != nil {
		l.errorHandler(keys.ErrorHandler)(c)
	} else {
		top.unhandled = append(top.unhandled, c)
	}
	if ok {
		l.routes = append(l.routes, c)
	}
}

type errorHandlerKeys struct {
	ID         string     `yaml:"id" doc:"A name for editors."`
	DeadLetter *yaml.Node `yaml:"deadLetterChannel" doc:"Set failed messages aside."`
	None       *yaml.Node `yaml:"noErrorHandler" doc:"Pass errors to the route's caller. Write it as noErrorHandler: {}."`
}

type deadLetterKeys struct {
	ID      string     `yaml:"id" doc:"A name for editors."`
	URI     *yaml.Node `yaml:"deadLetterUri,short required" doc:"Where failed messages go."`
	Policy  *yaml.Node `yaml:"redeliveryPolicy" doc:"How the failed step is tried again first."`
	Discard bool       `yaml:"deadLetterHandleNewException" doc:"Drop a message that the dead letter endpoint refuses, instead of waiting."`
}

type redeliveryKeys struct {
	Redeliveries int           `yaml:"maximumRedeliveries" min:"-1" doc:"How many more tries there are. -1 is for ever."`
	Delay        time.Duration `yaml:"redeliveryDelay" default:"1000" doc:"Wait before each."`
}

// errorHandler returns the function that gives a route the handler in n.
func (l *loader) errorHandler(n *yaml.Node) func(*dsl.Chain) {
	nothing := func(*dsl.Chain) {}
	var keys errorHandlerKeys
	switch {
	case !l.decode("errorHandler", n, &keys):
		return nothing
	case (keys.DeadLetter == nil) == (keys.None == nil):
		l.failf(n, "errorHandler: give either deadLetterChannel or noErrorHandler: {}")
		return nothing
	case keys.None != nil:
		l.decode("noErrorHandler", keys.None, &described{})
		return func(c *dsl.Chain) { c.NoErrorHandler() }
	}
	var channel deadLetterKeys
	var policy redeliveryKeys
	if l.decode("deadLetterChannel", keys.DeadLetter, &channel); channel.Policy != nil {
		l.decode("redeliveryPolicy", channel.Policy, &policy)
	}
	if channel.URI == nil {
		return nothing
	}
	uri, ok := l.uri(endpointKeys{URI: channel.URI})
	if !ok {
		return nothing
	}
	place := l.place(channel.URI)
	return func(c *dsl.Chain) {
		c.At(place).DeadLetter(uri, dsl.Redeliver(policy.Redeliveries, policy.Delay), func(d *processors.DeadLetter) {
			d.DiscardOnFailure = channel.Discard
		})
	}
}

package route

import (
	"context"
	"crypto/rand"
	"iter"
	"log/slog"
	"time"

	"github.com/sakia-go/sakia/internal/clone"
	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/internal/flow"
)

// Headers that several components or patterns agree on. The names are Camel's.
const (
	// KeyHeader holds the message's key, which picks its Kafka partition.
	KeyHeader = "kafka.KEY"
	// FileNameHeader holds the name of the file that a message came from or goes to.
	FileNameHeader = "CamelFileName"
)

const watermillIDHeader = headername.WatermillID

// Exchange is a message on its way through a route. It belongs to one goroutine at a time; use
// [Exchange.Copy] to hand it to another.
type Exchange struct {
	// Headers travel with the message.
	Headers Headers
	// Origin says where the message entered the engine.
	Origin Origin
	// Stopped ends the routing of this exchange after the current step, without an error.
	Stopped bool

	body                  content.Body
	hidden                []HiddenHeader
	properties, variables map[string]any
	flaw                  error           // set by Reject
	onEntry               func(*Exchange) // a source's, called as a try begins
	failure               *Failure        // what a dead letter is the result of
	resends               int             // how often it has come back from a dead letter channel or a store

	scope      *Scope
	receipt    *flow.Receipt // the acknowledgement that holds delay
	lane       *flow.Lane    // what a failure stalls; nil when a caller waits for the result
	unit       unit
	at         *node // the step that it has entered last
	sentTo     string
	isNew      bool // a program has made it, so it has had no chance of a UUID
	staged     bool // it has been sent within a transaction
	unanswered *lastSend
	products   *products // set in the handler of a route that has [Route.AsHandler]
	part       uint64    // tells a part of a split from all else that came of the same message; 0 for the whole
	way        trail.Way
	witness    witness // set while a shadow follows it
	frame
}

// A frame is the part of an exchange that routes and sequences set as it enters them, and restore as it leaves.
type frame struct {
	route   *runningRoute
	arrived arrival    // in that route
	depth   int        // of routes that call routes
	turn    *flow.Turn // nil while the current step must keep its place
	policy  policy
	asks    bool // for a reply, from the endpoint of this step alone
}

// NewExchange returns an exchange that owns body. A nil body is null, as in a Kafka tombstone.
func NewExchange(body []byte) *Exchange {
	return &Exchange{body: content.OfBytes(body)}
}

// Properties holds values that follow the exchange through its routes and never leave the process.
func (ex *Exchange) Properties() map[string]any { return content.Ensure(&ex.properties) }

// Property returns one of the properties, or nil.
func (ex *Exchange) Property(name string) any { return ex.properties[name] }

// Variables holds Camel's exchange variables. Like properties, they never leave the process.
func (ex *Exchange) Variables() map[string]any { return content.Ensure(&ex.variables) }

// Copy returns an exchange with the same content, such that editing one never changes the other.
// The two share the body until either asks for its bytes. Maps, slices and pointers in headers,
// properties and variables are copied as far as exported fields reach.
func (ex *Exchange) Copy() *Exchange {
	c := *ex
	c.turn, c.Stopped, c.unit.after, c.failure = nil, false, nil, ex.failure.clone()
	c.body = ex.body.Share()
	c.properties, c.variables = clone.Map(ex.properties), clone.Map(ex.variables)
	// Room for the headers that a tap adds saves it an allocation.
	c.Headers = append(make(Headers, 0, len(ex.Headers)+4), ex.Headers...)
	for i := range c.Headers {
		c.Headers[i].Value = clone.Value(c.Headers[i].Value)
	}
	return &c
}

// Become gives ex the content of other, which must not be used afterwards, and its outcome: whether
// it has been stopped, and for what failure.
func (ex *Exchange) Become(other *Exchange) {
	other.succeed(ex)
	ex.Headers, ex.body, ex.properties, ex.variables = other.Headers, other.body, other.properties, other.variables
	ex.Stopped, ex.failure, ex.hidden = other.Stopped, other.failure, other.hidden
}

// TakeBody gives ex the body of other.
func (ex *Exchange) TakeBody(other *Exchange) { ex.body = other.body.Share() }

// Forget drops the properties, the variables, the hidden headers, the failure and the original message that ex carries.
// A redacted copy must not lead back to the original through them.
func (ex *Exchange) Forget() {
	ex.properties, ex.variables, ex.failure, ex.unit.original, ex.arrived, ex.hidden = nil, nil, nil, nil, arrival{}, nil
}

// PatternProperty is "InOut" while a sender expects a reply from endpoints that need not give one.
const PatternProperty = "CamelExchangePattern"

// ExpectsReply reports whether [PatternProperty] is InOut.
func (ex *Exchange) ExpectsReply() bool { return ex.properties[PatternProperty] == "InOut" }

// AsksForReply reports whether the step that sends ex has itself asked for a reply, as enrich does. A broker's endpoint waits
// only then, and not just because a caller of the route does.
func (ex *Exchange) AsksForReply() bool { return ex.asks }

// LastEndpoint returns where the exchange was last sent, as in kafka://orders, or "".
func (ex *Exchange) LastEndpoint() string { return ex.sentTo }

// RouteID returns the ID of the route that the exchange is in.
func (ex *Exchange) RouteID() string {
	if ex.route == nil {
		return ""
	}
	return ex.route.ID
}

// Reject marks a message that its source could not read. It fails with err as it enters its route,
// so that the route's error handler decides what becomes of it.
func (ex *Exchange) Reject(err error) { ex.flaw = err }

// Failure returns the failure that made this exchange a dead letter, or nil.
func (ex *Exchange) Failure() *Failure { return ex.failure }

// Scope returns the scope that the exchange runs in, or nil outside an engine. A tap's copies have
// a scope of their own, and so connections of their own: see [Shared].
func (ex *Exchange) Scope() *Scope { return ex.scope }

// Limits returns the limits of the engine that runs the exchange.
func (ex *Exchange) Limits() Limits {
	if ex.scope == nil {
		return defaultLimits
	}
	return ex.scope.engine.limits
}

// Logger returns the logger of the engine that runs the exchange.
func (ex *Exchange) Logger() *slog.Logger {
	if ex.scope == nil {
		return slog.Default()
	}
	return ex.scope.Logger()
}

// Outbound yields the headers that a broker gets, in order: those that do not steer the engine, and
// for a dead letter the ones that describe its failure.
func (ex *Exchange) Outbound() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		reasons := ex.letterHeaders()
		for _, h := range ex.Headers {
			if ex.part != 0 && h.Name == watermillIDHeader {
				h.Value = ex.uuid()
			}
			if !h.Steers() && reasons.Get(h.Name) == nil && !yield(h.Name, h.Value) {
				return
			}
		}
		for _, h := range reasons {
			if !yield(h.Name, h.Value) {
				return
			}
		}
	}
}

// Await waits for the result of a send that is already queued, and meanwhile lets the next message
// of the lane into this step. This is what pipelines a route, so a step calls it for its last send
// only, and only if what it queues leaves in order.
func (ex *Exchange) Await(ctx context.Context, result <-chan error) error {
	ex.turn.Pass(true)
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// enter readies an exchange that comes from outside the engine.
func (ex *Exchange) enter(s *Scope, channel, lane string) {
	ex.scope = s
	if ex.Origin.Channel == "" {
		ex.Origin.Channel = channel
	}
	ex.Origin.Lane, ex.Origin.Time = lane, time.Now()
	ex.body.AdoptCharset(ex.Headers)
	if id := Text(ex.Headers.Get(watermillIDHeader)); id != "" {
		ex.Origin.ID = id
	} else if ex.Origin.ID == "" {
		ex.Origin.ID = rand.Text()
	}
}

// Size estimates the bytes that the body and the headers take in memory.
func (ex *Exchange) Size() int {
	n := ex.body.Size()
	for _, h := range ex.Headers {
		n += len(h.Name) + content.SizeOf(h.Value)
	}
	return n
}

// footprint is what ex counts for while it waits in a queue.
func (ex *Exchange) footprint() int {
	return ex.Size() + content.SizeOf(ex.properties) + content.SizeOf(ex.variables)
}

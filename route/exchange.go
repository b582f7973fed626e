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
	onEntry               func(*Exchange) // a source's hook, called as each attempt begins
	failure               *Failure        // set if the exchange is a dead letter
	resends               int             // how often it was resent from a dead letter channel or a store

	scope      *Scope
	receipt    *flow.Receipt // counts the holds that delay the source's acknowledgement
	lane       *flow.Lane    // the lane that a failure stalls; nil when a caller waits for the result
	unit       unit
	at         *node // the step that it entered most recently
	sentTo     string
	isNew      bool // it was created by a program and not read from a source, so it needs a UUID
	staged     bool // it has been sent within a transaction
	unanswered *lastSend
	products   *products // set in the handler of a route that has [Route.AsHandler]
	part       uint64    // distinguishes a part of a split from all others of the same message; 0 for the whole
	way        trail.Way
	witness    witness // set while a shadow follows it
	frame
}

// A frame contains the fields of an exchange that routes and sequences set when it enters them, and restore when it
// leaves.
type frame struct {
	route   *runningRoute
	arrived arrival    // the message as it entered that route
	depth   int        // how deeply calls between routes are nested
	turn    *flow.Turn // nil while the current step must not let the next message in
	policy  policy
	asks    bool // this step has asked its endpoint for a reply; nested steps do not inherit it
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

// Copy returns an exchange with the same content. Editing either exchange never changes the other. The two share the
// body until either asks for its bytes. Maps, slices and pointers in headers, properties and variables are copied
// deeply, except for unexported fields.
func (ex *Exchange) Copy() *Exchange {
	c := *ex
	c.turn, c.Stopped, c.unit.after, c.failure = nil, false, nil, ex.failure.clone()
	c.body = ex.body.Share()
	c.properties, c.variables = clone.Map(ex.properties), clone.Map(ex.variables)
	// Leave room for the headers that a tap adds, which saves an allocation.
	c.Headers = append(make(Headers, 0, len(ex.Headers)+4), ex.Headers...)
	for i := range c.Headers {
		c.Headers[i].Value = clone.Value(c.Headers[i].Value)
	}
	return &c
}

// Become replaces the content of ex with that of other, which must not be used afterwards. It also copies other's
// outcome: whether it was stopped, and its failure.
func (ex *Exchange) Become(other *Exchange) {
	other.succeed(ex)
	ex.Headers, ex.body, ex.properties, ex.variables = other.Headers, other.body, other.properties, other.variables
	ex.Stopped, ex.failure, ex.hidden = other.Stopped, other.failure, other.hidden
}

// TakeBody replaces the body of ex with that of other.
func (ex *Exchange) TakeBody(other *Exchange) { ex.body = other.body.Share() }

// Forget removes the properties, the variables, the hidden headers, the failure and the original message from ex. Call
// it on a copy that is to be redacted, since these could reveal the unredacted content.
func (ex *Exchange) Forget() {
	ex.properties, ex.variables, ex.failure, ex.unit.original, ex.arrived, ex.hidden = nil, nil, nil, nil, arrival{}, nil
}

// PatternProperty is the property that holds Camel's exchange pattern. It is "InOut" while a sender expects a reply
// from endpoints for which replying is optional.
const PatternProperty = "CamelExchangePattern"

// ExpectsReply reports whether [PatternProperty] is InOut.
func (ex *Exchange) ExpectsReply() bool { return ex.properties[PatternProperty] == "InOut" }

// AsksForReply reports whether the step that is sending ex has itself asked for a reply, as enrich does. A broker's
// endpoint waits for a reply only in that case. It is not enough that the route's caller expects a reply.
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

// Reject marks a message that its source could not read. The message fails with err as it enters its route, so that the
// route's error handler decides what happens to it.
func (ex *Exchange) Reject(err error) { ex.flaw = err }

// Failure returns the failure that made this exchange a dead letter, or nil.
func (ex *Exchange) Failure() *Failure { return ex.failure }

// Scope returns the scope that the exchange runs in, or nil outside an engine. A tap's copies have their own scope, and
// therefore their own connections: see [Shared].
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

// Outbound yields the headers to send to a broker, in order. It omits the headers that control the engine. For a dead
// letter it adds the headers that describe the failure.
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

// Await waits for the result of a send that is already queued, and meanwhile lets the next message of the lane into
// this step. This is how a route pipelines its sends. To preserve order, a step may call Await only for the last send
// that it makes, and only if its queued messages are sent in order.
func (ex *Exchange) Await(ctx context.Context, result <-chan error) error {
	ex.turn.Pass(true)
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// enter initialises an exchange that comes from outside the engine.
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

// Size estimates the number of bytes that the body and the headers occupy in memory.
func (ex *Exchange) Size() int {
	n := ex.body.Size()
	for _, h := range ex.Headers {
		n += len(h.Name) + content.SizeOf(h.Value)
	}
	return n
}

// footprint is like Size, but includes the properties and variables. Queues use it for their size limit.
func (ex *Exchange) footprint() int {
	return ex.Size() + content.SizeOf(ex.properties) + content.SizeOf(ex.variables)
}

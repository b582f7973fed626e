package route

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/sakia-go/sakia/route/state"
)

// Option configures an [Engine].
type Option func(*Engine)

// With adds components to the engine. A later component replaces an earlier one with the same scheme.
func With(components ...Component) Option {
	return func(e *Engine) {
		for _, c := range components {
			for _, scheme := range c.Schemes() {
				e.components[scheme] = c
			}
		}
	}
}

// Defaults returns the default value of an option for all URIs of a scheme, or "" if there is none.
type Defaults func(scheme, option string) string

// WithDefaults sets default values for components' options, such as the Kafka brokers and credentials.
func WithDefaults(d Defaults) Option { return func(e *Engine) { e.defaults.Store(&d) } }

// WithState gives the engine a state layer, which durable taps and master: sources need. Close the
// store after the engine has stopped.
func WithState(s state.Store) Option { return func(e *Engine) { e.host.State = s } }

// WithLogger sets where the engine logs. The default is [slog.Default].
func WithLogger(l *slog.Logger) Option { return func(e *Engine) { e.host.Logger = l } }

// Limits restricts the resources that one message may use. A field that is 0 keeps its default.
type Limits struct {
	// MessageSize is the largest body, in bytes. The default is 64 MiB.
	MessageSize int
	// Depth limits nesting, both within a body and in calls from route to route. The default is 256.
	Depth int
}

var defaultLimits = Limits{MessageSize: 64 << 20, Depth: 256}

// WithLimits changes the engine's limits.
func WithLimits(l Limits) Option {
	return func(e *Engine) {
		e.limits = Limits{cmp.Or(l.MessageSize, e.limits.MessageSize), cmp.Or(l.Depth, e.limits.Depth)}
	}
}

// DefaultShutdownTimeout fits within the 30 s that Kubernetes allows by default.
const DefaultShutdownTimeout = 20 * time.Second

// WithShutdownTimeout sets how long the messages in flight and the taps get to finish at a shutdown.
func WithShutdownTimeout(d time.Duration) Option {
	return func(e *Engine) { e.host.ShutdownTimeout = d }
}

// WithMaxMessages shuts the engine down once its sources have delivered n messages. 0 is no limit.
func WithMaxMessages(n int) Option { return func(e *Engine) { e.host.MaxMessages = int64(n) } }

// WithMaxIdle shuts the engine down once its sources are connected and have delivered nothing for d. A lane that is
// stuck counts as idle. 0 is no limit.
func WithMaxIdle(d time.Duration) Option { return func(e *Engine) { e.host.MaxIdle = d } }

// WithClock replaces the clock that taps use for timestamps, and that message stores and monitors use. It is for
// simulations. Timers and timeouts still use the real clock.
func WithClock(now func() time.Time) Option { return func(e *Engine) { e.now = now } }

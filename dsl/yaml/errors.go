package yaml

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/processors"
)

func exceptions(classes []string) (all []processors.Matcher) {
	for _, class := range classes {
		all = append(all, processors.Exception(class))
	}
	return all
}

type errorHandlerKeys struct {
	ID         string     `yaml:"id" doc:"A name for editors."`
	DeadLetter *yaml.Node `yaml:"deadLetterChannel" of:"deadLetterChannel" doc:"Set failed messages aside."`
	Default    *yaml.Node `yaml:"defaultErrorHandler,present" of:"defaultErrorHandler" doc:"Only try a failed step again."`
	None       *yaml.Node `yaml:"noErrorHandler,present" of:"noErrorHandler" doc:"Pass errors to the route's caller."`
}

type failureKeys struct {
	Policy          *yaml.Node `yaml:"redeliveryPolicy" of:"redeliveryPolicy" doc:"How the failed step is tried again first."`
	OriginalMessage bool       `yaml:"useOriginalMessage" doc:"Go on with the message as it came in."`
	OriginalBody    bool       `yaml:"useOriginalBody" doc:"Go on with the body as it came in."`
}

func (k failureKeys) restore() processors.Restore {
	if k.OriginalMessage {
		return processors.OriginalMessage
	} else if k.OriginalBody {
		return processors.OriginalBody
	}
	return 0
}

type defaultHandlerKeys struct {
	described
	failureKeys
	Tuning struct{} `inert:"level logName loggerRef"`
}

type deadLetterKeys struct {
	defaultHandlerKeys
	URI     *yaml.Node `yaml:"deadLetterUri,short required" of:"text" doc:"Where failed messages go."`
	Discard bool       `yaml:"deadLetterHandleNewException" doc:"Drop a message that the dead letter endpoint refuses, instead of waiting."`
}

type redeliveryKeys struct {
	ID           string        `yaml:"id" doc:"A name for editors."`
	Redeliveries int           `yaml:"maximumRedeliveries" min:"-1" doc:"How many more tries there are. -1 is for ever."`
	Disabled     bool          `yaml:"disableRedelivery" doc:"Make none."`
	Delay        time.Duration `yaml:"redeliveryDelay" default:"1000" doc:"Wait before each."`
	Exponential  bool          `yaml:"useExponentialBackOff" doc:"Make each wait longer than the last."`
	Multiplier   float64       `yaml:"backOffMultiplier" default:"2" doc:"By that factor."`
	MaxDelay     time.Duration `yaml:"maximumRedeliveryDelay" default:"60000" doc:"Up to this."`
	Jitter       bool          `yaml:"useCollisionAvoidance" doc:"Vary each wait at random."`
	JitterFactor float64       `yaml:"collisionAvoidanceFactor" default:"0.15" doc:"By up to that fraction."`
	Pattern      delayPattern  `yaml:"delayPattern" doc:"The wait from each try on, such as 1:1000;5:30000."`
	Tuning       struct{}      `inert:"asyncDelayedRedelivery allowRedeliveryWhileStopping=true retriesExhaustedLogLevel retryAttemptedLogLevel retryAttemptedLogInterval logRetryAttempted logStackTrace logRetryStackTrace logHandled logNewException logContinued logExhausted logExhaustedMessageHistory logExhaustedMessageBody"`
}

type delayPattern map[int]time.Duration

func (p *delayPattern) UnmarshalText(text []byte) error {
	*p = delayPattern{}
	for group := range strings.SplitSeq(string(text), ";") {
		from, wait, _ := strings.Cut(group, ":")
		n, numberErr := strconv.Atoi(strings.TrimSpace(from))
		d, err := option.Duration(wait)
		if (*p)[n] = d; numberErr != nil || err != nil {
			return errors.New("use TRY:WAIT pairs, such as 1:1000;5:30000")
		}
	}
	return nil
}

func (l *loader) redelivery(n *yaml.Node) processors.Redelivery {
	var k redeliveryKeys
	l.decode("redeliveryPolicy", cmp.Or(n, &yaml.Node{Kind: yaml.MappingNode}), &k)
	r := processors.Redelivery{Max: k.Redeliveries, Delay: k.Delay, MaxDelay: k.MaxDelay, Delays: k.Pattern}
	if k.Disabled {
		r.Max = 0
	}
	if k.Exponential {
		r.Multiplier = k.Multiplier
	}
	if k.Jitter {
		r.Jitter = min(k.JitterFactor, 1)
	}
	return r
}

// errorHandler gives a route or its rules the handler in n.
func (l *loader) errorHandler(c *dsl.Chain, n *yaml.Node) {
	var keys errorHandlerKeys
	if !l.decode("errorHandler", n, &keys) {
		return
	}
	var k deadLetterKeys
	options := func() dsl.HandlerOption {
		redelivery := l.redelivery(k.Policy)
		return func(h *processors.ErrorHandler) {
			h.Redelivery, h.Restore, h.DiscardOnFailure = redelivery, k.restore(), k.Discard
		}
	}
	switch name, n := l.one("errorHandler", n, map[string]*yaml.Node{"deadLetterChannel": keys.DeadLetter, "defaultErrorHandler": keys.Default, "noErrorHandler": keys.None}); n {
	case nil:
	case keys.None:
		l.decode(name, n, &described{})
		c.NoErrorHandler()
	case keys.Default:
		l.decode(name, n, &k.defaultHandlerKeys)
		c.ErrorHandler(options())
	default:
		l.decode(name, n, &k)
		configure := options()
		l.send(c, endpointKeys{URI: k.URI}, func(uri string) *dsl.Chain { return c.DeadLetterChannel(uri, configure) })
	}
}

type catchKeys struct {
	block
	On   []string   `yaml:"exception" doc:"The Java classes of the errors. The default is all."`
	When *yaml.Node `yaml:"onWhen" of:"expression" doc:"A condition that must match too."`
}

func (k catchKeys) catch(l *loader, at *yaml.Node) *dsl.Chain {
	return l.steps(dsl.Catch(exceptions(k.On)...).At(l.place(at)).OnWhen(l.optional(k.When)), k.Steps)
}

type onExceptionKeys struct {
	catchKeys
	failureKeys
	Handled   *yaml.Node `yaml:"handled" of:"expression" doc:"If this matches, the routing ends without an error."`
	Continued *yaml.Node `yaml:"continued" of:"expression" doc:"If this matches, it goes on with the next step."`
	While     *yaml.Node `yaml:"retryWhile" of:"expression" doc:"Try again for as long as this matches."`
}

func (l *loader) onException(c *dsl.Chain, n *yaml.Node) {
	var k onExceptionKeys
	if l.decode("onException", n, &k); k.Disabled {
		return
	}
	handled, continued := l.optional(k.Handled), l.optional(k.Continued)
	options := []dsl.ExceptionOption{func(o *processors.OnException) { o.Handled, o.Continued, o.Restore = handled, continued, k.restore() }}
	if k.Policy != nil || k.While != nil {
		redelivery := l.redelivery(k.Policy)
		redelivery.While = l.optional(k.While)
		options = append(options, dsl.Retry(redelivery))
	}
	c.OnException(k.catch(l, n), options...)
}

type doTry struct {
	block
	Catches *yaml.Node `yaml:"doCatch" of:"[]doCatch" doc:"What to do about errors; the first that fits is taken."`
	Finally *yaml.Node `yaml:"doFinally" of:"[]doFinally" doc:"The steps to run last, failed or not."`
}

func (s *doTry) addTo(l *loader, c *dsl.Chain) {
	steps, catches := l.without(s.Steps, "doCatch")
	steps, finally := l.without(steps, "doFinally")
	s.Steps, finally = steps, append(finally, l.items(s.Finally)...)
	tried := s.chain(l)
	var clauses []*dsl.Chain
	for _, n := range append(catches, l.items(s.Catches)...) {
		var k catchKeys
		if l.decode("doCatch", n, &k); !k.Disabled {
			clauses = append(clauses, k.catch(l, n))
		}
	}
	for _, n := range finally {
		var k block
		if l.decode("doFinally", n, &k); !k.Disabled {
			clauses = append(clauses, l.steps(dsl.Finally().At(l.place(n)), k.Steps))
		}
	}
	c.Try(tried, clauses...)
}

type throwException struct {
	stepKeys
	Class   string `yaml:"exceptionType,required" doc:"A Java class."`
	Message string `yaml:"message" doc:"A Simple template."`
}

func (s *throwException) addTo(_ *loader, c *dsl.Chain) {
	c.ThrowException(cmp.Or(s.Class, java.Runtime), s.Message)
}

type rollback struct {
	stepKeys
	Message string `yaml:"message,short" default:"Intended rollback" doc:"A Simple template."`
	Only    bool   `yaml:"markRollbackOnly" doc:"Roll the transaction back, and give a caller no error. A source's message still fails."`
	Last    bool   `yaml:"markRollbackOnlyLast" doc:"The same."`
}

func (s *rollback) addTo(_ *loader, c *dsl.Chain) {
	if s.Only || s.Last {
		c.Named(cmp.Or(s.ID, "rollback")).Process(processors.RollbackOnly())
	} else {
		c.ThrowException(java.Rollback, s.Message)
	}
}

type circuitBreaker struct {
	block
	Settings *yaml.Node `yaml:"resilience4jConfiguration" of:"resilience4jConfiguration" doc:"When it opens and closes."`
	Fallback *yaml.Node `yaml:"onFallback" of:"[]onFallback" doc:"The steps for a message that fails or is turned away."`
}

type breakerKeys struct {
	ID          string        `yaml:"id" doc:"A name for editors."`
	FailureRate float64       `yaml:"failureRateThreshold" doc:"The percentage of failures that opens it. The default is 50."`
	Window      int           `yaml:"slidingWindowSize" min:"1" doc:"Of so many calls. The default is 100."`
	WindowType  string        `yaml:"slidingWindowType" enum:"COUNT_BASED" doc:"The window is a number of calls."`
	MinCalls    int           `yaml:"minimumNumberOfCalls" min:"1" doc:"Calls before it can open. The default is 100, or the window."`
	OpenFor     time.Duration `yaml:"waitDurationInOpenState" doc:"How long it stays open. The default is a minute."`
	Probes      int           `yaml:"permittedNumberOfCallsInHalfOpenState" min:"1" doc:"Calls that then decide. The default is 10."`
	Timed       bool          `yaml:"timeoutEnabled" doc:"Fail a call that takes too long."`
	Timeout     time.Duration `yaml:"timeoutDuration" default:"1000" doc:"How long that is."`
	Record      []string      `yaml:"recordException" doc:"The only classes of errors that count."`
	Ignore      []string      `yaml:"ignoreException" doc:"Classes of errors that do not."`
	Tuning      struct{}      `inert:"automaticTransitionFromOpenToHalfOpenEnabled throwExceptionWhenHalfOpenOrOpenState=true writableStackTraceEnabled timeoutCancelRunningFuture=true micrometerEnabled"`
}

func (s *circuitBreaker) addTo(l *loader, c *dsl.Chain) {
	var k breakerKeys
	l.decode("resilience4jConfiguration", merged(s.Settings, l.settingsNode("camel.resilience4j.")), &k)
	o := processors.Breaker{
		FailureRate: int(k.FailureRate), Window: k.Window, MinCalls: k.MinCalls, OpenFor: k.OpenFor, Probes: k.Probes,
		Record: exceptions(k.Record), Ignore: exceptions(k.Ignore),
	}
	if k.Timed {
		o.Timeout = k.Timeout
	}
	steps, fallbacks := l.without(s.Steps, "onFallback")
	s.Steps = steps
	var fallback *dsl.Chain
	for _, n := range append(fallbacks, l.items(s.Fallback)...) {
		var keys block
		l.decode("onFallback", n, &keys)
		fallback = l.steps(cmp.Or(fallback, dsl.Steps()), keys.Steps)
	}
	c.CircuitBreaker(o, s.chain(l), fallback)
}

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
	ID         string     `yaml:"id" doc:"A name for editors to display. Sakia ignores it."`
	DeadLetter *yaml.Node `yaml:"deadLetterChannel" of:"deadLetterChannel" doc:"Send a message that fails to a dead letter endpoint, and continue with the next message."`
	Default    *yaml.Node `yaml:"defaultErrorHandler,present" of:"defaultErrorHandler" doc:"Retry a failed step according to the redelivery policy, without a dead letter endpoint."`
	None       *yaml.Node `yaml:"noErrorHandler,present" of:"noErrorHandler" doc:"Do not handle errors in this route, and pass them to the route's caller."`
}

type failureKeys struct {
	Policy          *yaml.Node `yaml:"redeliveryPolicy" of:"redeliveryPolicy" doc:"How often and how quickly the failed step is retried before the failure is handled."`
	OriginalMessage bool       `yaml:"useOriginalMessage" doc:"Handle the failure with the body and headers that the message had when it entered the route."`
	OriginalBody    bool       `yaml:"useOriginalBody" doc:"Handle the failure with the body that the message had when it entered the route, and with its current headers."`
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
	URI     *yaml.Node `yaml:"deadLetterUri,short required" of:"text" doc:"The URI of the endpoint to which failed messages are sent."`
	Discard bool       `yaml:"deadLetterHandleNewException" doc:"Drop a message if sending it to the dead letter endpoint fails. By default the send is retried, and later messages wait."`
}

type redeliveryKeys struct {
	ID           string        `yaml:"id" doc:"A name for editors to display. Sakia ignores it."`
	Redeliveries int           `yaml:"maximumRedeliveries" min:"-1" doc:"The maximum number of retries after the first attempt. -1 means no limit."`
	Disabled     bool          `yaml:"disableRedelivery" doc:"Do not retry, whatever maximumRedeliveries says."`
	Delay        time.Duration `yaml:"redeliveryDelay" default:"1000" doc:"The delay before each retry, or before the first retry with useExponentialBackOff."`
	Exponential  bool          `yaml:"useExponentialBackOff" doc:"Multiply the delay by backOffMultiplier after each retry."`
	Multiplier   float64       `yaml:"backOffMultiplier" default:"2" doc:"The factor by which the delay grows after each retry. It applies only with useExponentialBackOff."`
	MaxDelay     time.Duration `yaml:"maximumRedeliveryDelay" default:"60000" doc:"The upper limit of the delay between retries."`
	Jitter       bool          `yaml:"useCollisionAvoidance" doc:"Add random jitter to each delay, up to collisionAvoidanceFactor."`
	JitterFactor float64       `yaml:"collisionAvoidanceFactor" default:"0.15" doc:"The largest fraction by which jitter lengthens or shortens a delay. It applies only with useCollisionAvoidance."`
	Pattern      delayPattern  `yaml:"delayPattern" doc:"Delays by retry number, instead of the other delay options. For example, 1:1000;5:30000 waits 1 second from the first retry and 30 seconds from the fifth."`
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
			return errors.New("use RETRY:DELAY pairs, such as 1:1000;5:30000")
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

// errorHandler sets the error handler that n describes on c, which is a route or a set of shared rules.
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
	On   []string   `yaml:"exception" doc:"The Java exception classes to catch. By default all errors are caught."`
	When *yaml.Node `yaml:"onWhen" of:"expression" doc:"A condition that the message must also match for the error to be caught."`
}

func (k catchKeys) catch(l *loader, at *yaml.Node) *dsl.Chain {
	return l.steps(dsl.Catch(exceptions(k.On)...).At(l.place(at)).OnWhen(l.optional(k.When)), k.Steps)
}

type onExceptionKeys struct {
	catchKeys
	failureKeys
	Handled   *yaml.Node `yaml:"handled" of:"expression" doc:"If this condition matches, the error counts as handled, and routing of the message ends without an error."`
	Continued *yaml.Node `yaml:"continued" of:"expression" doc:"If this condition matches, the error is ignored, and the message continues with the step after the one that failed."`
	While     *yaml.Node `yaml:"retryWhile" of:"expression" doc:"Retry the failed step for as long as this condition matches, instead of up to maximumRedeliveries times."`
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
	Catches *yaml.Node `yaml:"doCatch" of:"[]doCatch" doc:"The clauses that catch errors from the steps. The first clause that matches is used."`
	Finally *yaml.Node `yaml:"doFinally" of:"[]doFinally" doc:"The steps that run last, whether or not there was an error."`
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
	Class   string `yaml:"exceptionType,required" doc:"The Java class of the error, such as java.lang.IllegalArgumentException."`
	Message string `yaml:"message" doc:"The error message, as a Simple template."`
}

func (s *throwException) addTo(_ *loader, c *dsl.Chain) {
	c.ThrowException(cmp.Or(s.Class, java.Runtime), s.Message)
}

type rollback struct {
	stepKeys
	Message string `yaml:"message,short" default:"Intended rollback" doc:"The error message, as a Simple template."`
	Only    bool   `yaml:"markRollbackOnly" doc:"Roll back the transaction and stop routing, without returning an error to a caller. A message that was read from a source still fails."`
	Last    bool   `yaml:"markRollbackOnlyLast" doc:"Another name for markRollbackOnly: roll back the transaction and stop routing, without returning an error to a caller."`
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
	Settings *yaml.Node `yaml:"resilience4jConfiguration" of:"resilience4jConfiguration" doc:"The settings that decide when the circuit breaker opens and closes."`
	Fallback *yaml.Node `yaml:"onFallback" of:"[]onFallback" doc:"The steps for a message that fails, or that is rejected because the circuit breaker is open."`
}

type breakerKeys struct {
	ID          string        `yaml:"id" doc:"A name for editors to display. Sakia ignores it."`
	FailureRate float64       `yaml:"failureRateThreshold" doc:"The percentage of failed calls at which the circuit breaker opens. The default is 50."`
	Window      int           `yaml:"slidingWindowSize" min:"1" doc:"The number of recent calls over which the failure rate is measured. The default is 100."`
	WindowType  string        `yaml:"slidingWindowType" enum:"COUNT_BASED" doc:"The kind of sliding window. Only a window that counts calls is supported."`
	MinCalls    int           `yaml:"minimumNumberOfCalls" min:"1" doc:"The number of calls that must be made before the circuit breaker can open. The default is 100, and the value is capped at slidingWindowSize."`
	OpenFor     time.Duration `yaml:"waitDurationInOpenState" doc:"How long the circuit breaker stays open before it allows trial calls. The default is 1 minute."`
	Probes      int           `yaml:"permittedNumberOfCallsInHalfOpenState" min:"1" doc:"The number of trial calls that decide whether a half-open circuit breaker closes. The default is 10."`
	Timed       bool          `yaml:"timeoutEnabled" doc:"Fail a call that takes longer than timeoutDuration."`
	Timeout     time.Duration `yaml:"timeoutDuration" default:"1000" doc:"How long a call may take. It applies only with timeoutEnabled."`
	Record      []string      `yaml:"recordException" doc:"The Java exception classes that count as failures. By default all errors count."`
	Ignore      []string      `yaml:"ignoreException" doc:"The Java exception classes that do not count as failures. These errors go to the error handler, not to the fallback."`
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

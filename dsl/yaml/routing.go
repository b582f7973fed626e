package yaml

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// poolSize is the size of Camel's default thread pool.
const poolSize = 10

type filter struct {
	block
	withExpression
	Status string `yaml:"statusPropertyName" doc:"The name of an exchange property that is set to whether the message matched."`
}

func (s *filter) addTo(l *loader, c *dsl.Chain) {
	cond := l.expression(s.Expression)
	if s.Status == "" {
		c.If(cond, s.chain(l))
	} else if cond, err := route.Condition(cond); !l.fail(s.node, err) {
		c.Pipeline(dsl.Steps().SetProperty(s.Status, cond).If(lang.Property(s.Status), s.chain(l)))
	}
}

type choice struct {
	stepKeys
	When         *yaml.Node `yaml:"when,required" of:"[]when" doc:"The branches, each with a condition and steps. The first branch that matches runs."`
	Otherwise    *yaml.Node `yaml:"otherwise" of:"otherwise" doc:"The steps for a message that matches no branch."`
	Precondition bool       `yaml:"precondition" doc:"Choose the branch once, at load time, instead of for each message. The conditions can then use only placeholders."`
}

type whenKeys struct {
	block
	withExpression
}

func (s *choice) addTo(l *loader, c *dsl.Chain) {
	var branches []*dsl.Chain
	for _, item := range l.items(s.When) {
		var when whenKeys
		if l.decode("when", item, &when); when.Disabled {
			continue
		}
		if cond := l.expression(when.Expression); !s.Precondition {
			branches = append(branches, l.steps(dsl.When(cond).At(l.place(item)), when.Steps))
		} else if l.holds(item, cond) {
			l.steps(c, when.Steps)
			return
		}
	}
	if s.Otherwise != nil {
		var last block
		if l.decode("otherwise", s.Otherwise, &last); !last.Disabled {
			branches = append(branches, l.steps(dsl.Otherwise(), last.Steps))
		}
	}
	if len(branches) > 0 {
		c.Choice(branches...)
	}
}

type detour struct {
	block
	Name    string `yaml:"name,required" doc:"The name of the switch that turns the steps on and off."`
	Enabled bool   `yaml:"enabled" doc:"Whether the switch is on at startup."`
}

func (s *detour) addTo(l *loader, c *dsl.Chain) { c.Detour(s.Name, s.Enabled, s.chain(l)) }

type stop struct{ stepKeys }

func (*stop) addTo(_ *loader, c *dsl.Chain) { c.Stop() }

type pipeline struct{ block }

func (s *pipeline) addTo(l *loader, c *dsl.Chain) { c.Pipeline(s.chain(l)) }

type namedStep struct{ block }

func (s *namedStep) addTo(l *loader, c *dsl.Chain) { c.Step(s.ID, s.chain(l)) }

type threads struct {
	block
	Size    int      `yaml:"poolSize" min:"1" doc:"The number of messages that are processed concurrently. The default is 10."`
	MaxSize int      `yaml:"maxPoolSize" min:"1" doc:"The number of messages that are processed concurrently, if it is larger than poolSize. The pool has a fixed size."`
	Tuning  struct{} `inert:"keepAliveTime timeUnit maxQueueSize allowCoreThreadTimeOut threadName rejectedPolicy=CallerRuns|Block callerRunsWhenRejected=true"`
}

func (s *threads) addTo(l *loader, c *dsl.Chain) {
	c.Threads(cmp.Or(max(s.Size, s.MaxSize), poolSize), s.chain(l))
}

type loop struct {
	block
	withExpression
	While  bool     `yaml:"doWhile" doc:"Treat the expression as a condition and repeat while it matches, instead of treating it as a count."`
	Afresh bool     `yaml:"copy" doc:"Start each iteration with a copy of the message as it was before the loop."`
	Tuning struct{} `inert:"breakOnShutdown=false"`
}

func (s *loop) addTo(l *loader, c *dsl.Chain) {
	o := processors.Loop{Times: l.expression(s.Expression), Afresh: s.Afresh}
	if s.While {
		o.Times, o.While = nil, o.Times
	}
	c.Loop(o, s.chain(l))
}

type delay struct {
	stepKeys
	withExpression
	Tuning struct{} `inert:"asyncDelayed callerRunsWhenRejected"`
}

func (s *delay) addTo(l *loader, c *dsl.Chain) { c.Delay(l.expression(s.Expression)) }

type throttle struct {
	stepKeys
	withExpression
	Period time.Duration `yaml:"timePeriodMillis" doc:"The period to which the limit applies. The default is 1 second."`
	Mode   string        `yaml:"mode" enum:"TotalRequests,ConcurrentRequests" doc:"What the expression limits. TotalRequests, the default, limits the messages in each period. ConcurrentRequests limits the messages in progress at the same time."`
	Key    *yaml.Node    `yaml:"correlationExpression" of:"expression" doc:"An expression that groups the messages. Each distinct value gets a separate limit."`
	Reject bool          `yaml:"rejectExecution" doc:"Fail a message that exceeds the limit, instead of delaying it."`
	Tuning struct{}      `inert:"asyncDelayed callerRunsWhenRejected"`
}

func (s *throttle) addTo(l *loader, c *dsl.Chain) {
	c.Throttle(processors.Throttling{
		Max: l.expression(s.Expression), Period: s.Period, Concurrent: s.Mode == "ConcurrentRequests", Key: l.optional(s.Key), Reject: s.Reject,
	})
}

type sample struct {
	stepKeys
	Period time.Duration `yaml:"samplePeriod,short" default:"1000" doc:"Pass one message in each period of this length, and stop the others."`
	Every  int           `yaml:"messageFrequency" min:"1" doc:"Pass one message out of every this many, instead of sampling by samplePeriod."`
}

func (s *sample) addTo(_ *loader, c *dsl.Chain) {
	if s.Every > 0 {
		c.SampleEvery(s.Every)
	} else {
		c.SamplePeriod(s.Period)
	}
}

type fanoutKeys struct {
	withStrategy
	Parallel    bool          `yaml:"parallelProcessing" doc:"Process up to 10 parts or recipients concurrently."`
	StopOnError bool          `yaml:"stopOnException" doc:"Do not start any more parts or recipients after one has failed."`
	Timeout     time.Duration `yaml:"timeout" doc:"How long to wait for the parts or recipients. Any that have not finished by then are left out of the result. It applies only with parallelProcessing."`
	Whole       bool          `yaml:"shareUnitOfWork" doc:"Pass the whole message to the error handler when a part or recipient fails, instead of only the failed part or copy."`
	Streaming   bool          `yaml:"streaming" doc:"In a split, read each part only when it is needed, so that a file of any size can be split."`
	Inert       struct{}      `inert:"parallelAggregate synchronous"`
}

func (k fanoutKeys) option(l *loader) dsl.FanOption {
	o := processors.Fanout{Strategy: l.strategy(k.Strategy), StopOnError: k.StopOnError, Whole: k.Whole}
	if k.Parallel { // as in Camel, the timeout applies only to parallel processing
		o.Parallel, o.Timeout = poolSize, k.Timeout
	}
	return func(to *processors.Fanout) { *to = o }
}

type split struct {
	block
	withExpression
	fanoutKeys
	Delimiter string `yaml:"delimiter" doc:"The delimiter at which a text value is split. The default is a comma. The value false keeps the text as one part."`
	Group     int    `yaml:"group" min:"1" doc:"Group this many consecutive parts into a list, and process each list as one part."`
}

func (s *split) addTo(l *loader, c *dsl.Chain) {
	parts := dsl.Parts{Expression: l.expression(s.Expression), Delimiter: routefile.Unescape(s.Delimiter), Group: s.Group, Streaming: s.Streaming}
	c.Split(parts, s.chain(l), s.option(l))
}

type multicast struct {
	block
	fanoutKeys
}

func (s *multicast) addTo(l *loader, c *dsl.Chain) { c.Multicast(s.chain(l), s.option(l)) }

type loadBalance struct {
	block
	RoundRobin *yaml.Node `yaml:"roundRobinLoadBalancer,present" of:"roundRobinLoadBalancer" doc:"Send messages to the steps in rotation."`
	Random     *yaml.Node `yaml:"randomLoadBalancer,present" of:"randomLoadBalancer" doc:"Send each message to a step that is chosen at random."`
	Weighted   *yaml.Node `yaml:"weightedLoadBalancer" of:"weightedLoadBalancer" doc:"Distribute messages over the steps in proportion to their weights."`
	Sticky     *yaml.Node `yaml:"stickyLoadBalancer" of:"stickyLoadBalancer" doc:"Send all messages with the same key to the same step."`
	Failover   *yaml.Node `yaml:"failoverLoadBalancer,present" of:"failoverLoadBalancer" doc:"Send the message to the next step when a step fails."`
	Topic      *yaml.Node `yaml:"topicLoadBalancer,present" of:"topicLoadBalancer" doc:"Send a copy of each message to every step."`
}

type weightedKeys struct {
	described
	Ratio     string `yaml:"distributionRatio,required" doc:"The weight of each step, in order, such as 2,1."`
	Delimiter string `yaml:"distributionRatioDelimiter" default:"," doc:"The delimiter between the weights in distributionRatio."`
	InTurn    bool   `yaml:"roundRobin" doc:"Choose the steps in rotation according to their weights, instead of at random."`
}

type stickyKeys struct {
	described
	Key *yaml.Node `yaml:"correlationExpression,required" of:"expression" doc:"The expression that gives each message's key. Messages with the same key go to the same step."`
}

type failoverKeys struct {
	described
	On       []string `yaml:"exception" doc:"The Java exception classes that cause a failover. By default all errors do."`
	Attempts int      `yaml:"maximumFailoverAttempts" default:"-1" min:"-1" doc:"The maximum number of failovers after the first attempt. With -1, each step is tried once."`
	InTurn   bool     `yaml:"roundRobin" doc:"Start each message at the step after the one that was used last."`
	Sticky   bool     `yaml:"sticky" doc:"Start each message at the step that was used last."`
	Inherit  bool     `yaml:"inheritErrorHandler" default:"true" doc:"Pass each failure to the route's error handler first, and fail over only if the failure remains unhandled."`
}

func (s *loadBalance) addTo(l *loader, c *dsl.Chain) {
	name, n := l.one("loadBalance", s.node, map[string]*yaml.Node{
		"roundRobinLoadBalancer": s.RoundRobin, "randomLoadBalancer": s.Random, "weightedLoadBalancer": s.Weighted,
		"stickyLoadBalancer": s.Sticky, "failoverLoadBalancer": s.Failover, "topicLoadBalancer": s.Topic,
	})
	balancer := processors.RoundRobin()
	switch n {
	case nil:
	case s.Weighted:
		var k weightedKeys
		l.decode(name, n, &k)
		var weights []int
		for text := range strings.SplitSeq(k.Ratio, k.Delimiter) {
			weight, err := strconv.Atoi(strings.TrimSpace(text))
			if weights = append(weights, weight); err != nil {
				weights[len(weights)-1] = -1 // the balancer rejects a negative weight
			}
		}
		balancer = processors.Weighted(k.InTurn, weights...)
	case s.Sticky:
		var k stickyKeys
		l.decode(name, n, &k)
		balancer = processors.Sticky(l.expression(k.Key))
	case s.Failover:
		var k failoverKeys
		l.decode(name, n, &k)
		balancer = processors.Failover{On: exceptions(k.On), Attempts: k.Attempts + 1, InTurn: k.InTurn, Sticky: k.Sticky, HandlerFirst: k.Inherit}.Balancer()
	default:
		if l.decode(name, n, &described{}); n == s.Random {
			balancer = processors.Random()
		} else if n == s.Topic {
			balancer = processors.Topic()
		}
	}
	c.LoadBalance(balancer, s.chain(l))
}

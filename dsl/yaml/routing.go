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

// poolSize is that of Camel's default thread pool.
const poolSize = 10

type filter struct {
	block
	withExpression
	Status string `yaml:"statusPropertyName" doc:"A property that gets whether the message matched."`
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
	When         *yaml.Node `yaml:"when,required" of:"[]when" doc:"The branches, each with a condition and steps."`
	Otherwise    *yaml.Node `yaml:"otherwise" of:"otherwise" doc:"The steps for what matches no branch."`
	Precondition bool       `yaml:"precondition" doc:"Choose the branch once, when the file is loaded."`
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
	Name    string `yaml:"name,required" doc:"Name of the switch."`
	Enabled bool   `yaml:"enabled" doc:"Whether it starts switched on."`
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
	Size    int      `yaml:"poolSize" min:"1" doc:"How many messages are worked on at once. The default is 10."`
	MaxSize int      `yaml:"maxPoolSize" min:"1" doc:"The same, if it is larger."`
	Tuning  struct{} `inert:"keepAliveTime timeUnit maxQueueSize allowCoreThreadTimeOut threadName rejectedPolicy=CallerRuns|Block callerRunsWhenRejected=true"`
}

func (s *threads) addTo(l *loader, c *dsl.Chain) {
	c.Threads(cmp.Or(max(s.Size, s.MaxSize), poolSize), s.chain(l))
}

type loop struct {
	block
	withExpression
	While  bool     `yaml:"doWhile" doc:"The expression is a condition, and not a count."`
	Afresh bool     `yaml:"copy" doc:"Start each round from the message as it was before the first."`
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
	Period time.Duration `yaml:"timePeriodMillis" doc:"The period. The default is a second."`
	Mode   string        `yaml:"mode" enum:"TotalRequests,ConcurrentRequests" doc:"What is limited: messages in a period, or at once."`
	Key    *yaml.Node    `yaml:"correlationExpression" of:"expression" doc:"Gives each of its values a limit of its own."`
	Reject bool          `yaml:"rejectExecution" doc:"Fail a message over the limit, instead of making it wait."`
	Tuning struct{}      `inert:"asyncDelayed callerRunsWhenRejected"`
}

func (s *throttle) addTo(l *loader, c *dsl.Chain) {
	c.Throttle(processors.Throttling{
		Max: l.expression(s.Expression), Period: s.Period, Concurrent: s.Mode == "ConcurrentRequests", Key: l.optional(s.Key), Reject: s.Reject,
	})
}

type sample struct {
	stepKeys
	Period time.Duration `yaml:"samplePeriod,short" default:"1000" doc:"One message goes on in each such period."`
	Every  int           `yaml:"messageFrequency" min:"1" doc:"One in so many goes on instead."`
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
	Parallel    bool          `yaml:"parallelProcessing" doc:"Run up to 10 at once."`
	StopOnError bool          `yaml:"stopOnException" doc:"Start no more after one has failed."`
	Timeout     time.Duration `yaml:"timeout" doc:"Leave out those that have not finished in time."`
	Whole       bool          `yaml:"shareUnitOfWork" doc:"Give a failure to the error handler as one of the whole message."`
	Streaming   bool          `yaml:"streaming" doc:"Find each part of a split only when it is needed."`
	Inert       struct{}      `inert:"parallelAggregate synchronous"`
}

func (k fanoutKeys) option(l *loader) dsl.FanOption {
	o := processors.Fanout{Strategy: l.strategy(k.Strategy), StopOnError: k.StopOnError, Whole: k.Whole}
	if k.Parallel { // Camel has no timeout without
		o.Parallel, o.Timeout = poolSize, k.Timeout
	}
	return func(to *processors.Fanout) { *to = o }
}

type split struct {
	block
	withExpression
	fanoutKeys
	Delimiter string `yaml:"delimiter" doc:"What text is cut at. The default is a comma, and false cuts nothing."`
	Group     int    `yaml:"group" min:"1" doc:"Make each part a list of so many."`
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
	RoundRobin *yaml.Node `yaml:"roundRobinLoadBalancer,present" of:"roundRobinLoadBalancer" doc:"Take the steps in turn."`
	Random     *yaml.Node `yaml:"randomLoadBalancer,present" of:"randomLoadBalancer" doc:"Pick any."`
	Weighted   *yaml.Node `yaml:"weightedLoadBalancer" of:"weightedLoadBalancer" doc:"Give each its share."`
	Sticky     *yaml.Node `yaml:"stickyLoadBalancer" of:"stickyLoadBalancer" doc:"Send all messages of one key to one."`
	Failover   *yaml.Node `yaml:"failoverLoadBalancer,present" of:"failoverLoadBalancer" doc:"Try the next when one fails."`
	Topic      *yaml.Node `yaml:"topicLoadBalancer,present" of:"topicLoadBalancer" doc:"Send a copy to each."`
}

type weightedKeys struct {
	described
	Ratio     string `yaml:"distributionRatio,required" doc:"A weight for each step, such as 2,1."`
	Delimiter string `yaml:"distributionRatioDelimiter" default:"," doc:"What stands between the weights."`
	InTurn    bool   `yaml:"roundRobin" doc:"Take the steps in turn, and not at random."`
}

type stickyKeys struct {
	described
	Key *yaml.Node `yaml:"correlationExpression,required" of:"expression" doc:"The key."`
}

type failoverKeys struct {
	described
	On       []string `yaml:"exception" doc:"The classes of the errors to fail over on. The default is all."`
	Attempts int      `yaml:"maximumFailoverAttempts" default:"-1" min:"-1" doc:"How many further tries there are. The default is one for each step."`
	InTurn   bool     `yaml:"roundRobin" doc:"Start each message at the step after the last one used."`
	Sticky   bool     `yaml:"sticky" doc:"Start each message at the last one used."`
	Inherit  bool     `yaml:"inheritErrorHandler" default:"true" doc:"Give the route's error handler each failure first."`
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
				weights[len(weights)-1] = -1 // which the balancer refuses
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

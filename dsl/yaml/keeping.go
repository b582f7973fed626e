package yaml

import (
	"cmp"
	"context"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

type aggregate struct {
	block
	withStrategy
	Key        *yaml.Node    `yaml:"correlationExpression,required" of:"expression" doc:"What puts messages in one group."`
	Repository *yaml.Node    `yaml:"aggregationRepository" of:"text" doc:"One of Camel's. Open groups are in the state layer in any case."`
	Size       int           `yaml:"completionSize" min:"1" doc:"The number of members that completes a group."`
	SizeOf     *yaml.Node    `yaml:"completionSizeExpression" of:"expression" doc:"The same, from the group."`
	Timeout    time.Duration `yaml:"completionTimeout" doc:"How long a group may go without a new member."`
	TimeoutOf  *yaml.Node    `yaml:"completionTimeoutExpression" of:"expression" doc:"The same, from that member."`
	Interval   time.Duration `yaml:"completionInterval" doc:"Complete all groups that often."`
	When       *yaml.Node    `yaml:"completionPredicate" of:"expression" doc:"Complete a group that matches."`
	Eager      bool          `yaml:"eagerCheckCompletion" doc:"The predicate sees the new member instead."`
	OneAtATime bool          `yaml:"completionOnNewCorrelationGroup" doc:"Complete a group when another key comes."`
	Force      bool          `yaml:"forceCompletionOnStop" doc:"Complete the open groups at a shutdown, instead of saving them."`
	All        bool          `yaml:"completeAllOnStop" doc:"The same."`
	Discard    bool          `yaml:"discardOnCompletionTimeout" doc:"Drop a group that times out."`
	Ignore     bool          `yaml:"ignoreInvalidCorrelationKeys" doc:"Pass over a message with no key, instead of failing it."`
	CloseKeys  int           `yaml:"closeCorrelationKeyOnCompletion" default:"-1" min:"-1" doc:"Fail the messages for one of the last so many completed keys."`
	Tuning     struct{}      `inert:"completionTimeoutCheckerInterval parallelProcessing optimisticLocking optimisticLockRetryPolicy"`
}

func (s *aggregate) addTo(l *loader, c *dsl.Chain) {
	if s.Repository != nil {
		l.bean(s.Repository, "an aggregation repository")
	}
	o := processors.Aggregation{
		Name: s.ID, Key: l.expression(s.Key), Strategy: l.strategy(s.Strategy), When: l.optional(s.When), Eager: s.Eager,
		Size: orElse(l.optional(s.SizeOf), s.Size), Timeout: orElse(l.optional(s.TimeoutOf), s.Timeout), Interval: s.Interval,
		OneAtATime: s.OneAtATime, FlushOnStop: s.Force || s.All, DiscardOnTimeout: s.Discard, IgnoreMissingKey: s.Ignore, CloseKeys: s.CloseKeys,
	}
	if o.CloseKeys == 0 { // to Camel that is all of them
		o.CloseKeys = 1_000_000
	}
	if s.Strategy == nil && s.Key != nil {
		l.failf(s.Key, "aggregate: aggregationStrategy is missing; see: sakia doc aggregate")
	}
	if o.Strategy.Add == nil {
		o.Strategy = processors.UseLatest() // a stand-in, after a mistake
	}
	c.Aggregate(o, s.chain(l))
}

// orElse returns the expression that gives fixed where e is missing or gives nil.
func orElse[T int | time.Duration](e route.Expression, fixed T) route.Expression {
	switch {
	case fixed == 0:
		return e
	case e == nil:
		return lang.Constant(fixed)
	}
	return route.ExpressionFunc(func(ctx context.Context, ex *route.Exchange) (any, error) {
		if v, err := e.Evaluate(ctx, ex); v != nil || err != nil {
			return v, err
		}
		return fixed, nil
	})
}

type resequence struct {
	block
	withExpression
	Batch  *yaml.Node `yaml:"batchConfig,present" of:"batchConfig" doc:"Sort batches. It is the default."`
	Stream *yaml.Node `yaml:"streamConfig,present" of:"streamConfig" doc:"Send each message when the one numbered before it has gone."`
}

type batchKeys struct {
	Size    int           `yaml:"batchSize" min:"1" doc:"Messages in a batch. The default is 100."`
	Timeout time.Duration `yaml:"batchTimeout" doc:"How long a batch waits to fill. The default is a second."`
	Reverse bool          `yaml:"reverse" doc:"Send the highest first."`
	Equal   bool          `yaml:"allowDuplicates" doc:"Keep messages with equal positions."`
	Ignore  bool          `yaml:"ignoreInvalidExchanges" doc:"Drop a message with no position, instead of failing it."`
}

type streamKeys struct {
	Size      int           `yaml:"capacity" min:"1" doc:"Messages that may wait. The default is 1000."`
	Timeout   time.Duration `yaml:"timeout" doc:"How long one waits for those before it. The default is a second."`
	RejectOld bool          `yaml:"rejectOld" doc:"Fail a message that comes too late."`
	Ignore    bool          `yaml:"ignoreInvalidExchanges" doc:"Drop a message with no position, instead of failing it."`
	Tuning    struct{}      `inert:"deliveryAttemptInterval"`
}

func (s *resequence) addTo(l *loader, c *dsl.Chain) {
	var batch batchKeys
	var stream streamKeys
	switch {
	case s.Batch != nil && s.Stream != nil:
		l.failf(s.node, "resequence: give either batchConfig or streamConfig")
	case s.Batch != nil:
		l.decode("batchConfig", s.Batch, &batch)
	case s.Stream != nil:
		l.decode("streamConfig", s.Stream, &stream)
	}
	c.Resequence(processors.Resequencing{
		Name: s.ID, By: l.expression(s.Expression), IgnoreInvalid: batch.Ignore || stream.Ignore, Size: cmp.Or(batch.Size, stream.Size),
		Timeout: cmp.Or(batch.Timeout, stream.Timeout), Reverse: batch.Reverse, KeepEqual: batch.Equal, Stream: s.Stream != nil, RejectOld: stream.RejectOld,
	}, s.chain(l))
}

type idempotentConsumer struct {
	block
	withExpression
	Repository *yaml.Node    `yaml:"idempotentRepository" of:"text" doc:"One of Camel's. Without it the keys are in the state layer, under the route's ID."`
	Lifetime   time.Duration `yaml:"expires" doc:"How long the state layer keeps a key. The default is 30d."`
	Skip       bool          `yaml:"skipDuplicate" default:"true" doc:"Keep a repeat out of the steps."`
	Forget     bool          `yaml:"removeOnFailure" default:"true" doc:"Forget the key of a message that fails."`
	KeepPassed bool          `yaml:"completionEager" doc:"Keep the key of one that fails only after the steps."`
	Tuning     struct{}      `inert:"eager=true"`
}

func (s *idempotentConsumer) addTo(l *loader, c *dsl.Chain) {
	o := processors.Idempotence{Key: l.expression(s.Expression), Lifetime: s.Lifetime, MarkOnly: !s.Skip, KeepFailed: !s.Forget, KeepPassed: s.KeepPassed}
	if s.Repository != nil {
		repository := l.bean(s.Repository, "an idempotent repository")
		o.Repository, o.Memory = repository.name, repository.memory
	}
	c.IdempotentConsumer(o, s.chain(l))
}

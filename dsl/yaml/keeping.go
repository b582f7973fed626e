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
	Key        *yaml.Node    `yaml:"correlationExpression,required" of:"expression" doc:"The expression that gives each message's correlation key. Messages with the same key form one group."`
	Repository *yaml.Node    `yaml:"aggregationRepository" of:"text" doc:"A bean of one of Camel's aggregation repository classes. Accepted for compatibility with Camel: open groups are always stored in the state layer."`
	Size       int           `yaml:"completionSize" min:"1" doc:"Complete a group when it contains this many messages."`
	SizeOf     *yaml.Node    `yaml:"completionSizeExpression" of:"expression" doc:"An expression, evaluated on the group, that gives the number of messages that completes it. If the result is null, completionSize applies."`
	Timeout    time.Duration `yaml:"completionTimeout" doc:"Complete a group when no message has joined it for this long."`
	TimeoutOf  *yaml.Node    `yaml:"completionTimeoutExpression" of:"expression" doc:"An expression, evaluated on each new message, that gives how long its group waits for another message. If the result is null, completionTimeout applies."`
	Interval   time.Duration `yaml:"completionInterval" doc:"Complete all open groups at this interval."`
	When       *yaml.Node    `yaml:"completionPredicate" of:"expression" doc:"Complete a group when the aggregated message matches this condition."`
	Eager      bool          `yaml:"eagerCheckCompletion" doc:"Evaluate completionPredicate on each incoming message instead of on the aggregated message."`
	OneAtATime bool          `yaml:"completionOnNewCorrelationGroup" doc:"Complete the open group when a message with a different correlation key arrives."`
	Force      bool          `yaml:"forceCompletionOnStop" doc:"Complete all open groups at shutdown, instead of saving them for the next start."`
	All        bool          `yaml:"completeAllOnStop" doc:"Another name for forceCompletionOnStop: complete all open groups at shutdown, instead of saving them."`
	Discard    bool          `yaml:"discardOnCompletionTimeout" doc:"Discard a group that times out, instead of sending it through the steps."`
	Ignore     bool          `yaml:"ignoreInvalidCorrelationKeys" doc:"Skip a message that has no correlation key, instead of failing it."`
	CloseKeys  int           `yaml:"closeCorrelationKeyOnCompletion" default:"-1" min:"-1" doc:"Remember this many of the most recently completed keys, and fail any later message that has one of them. 0 remembers 1000000 keys, and -1 remembers none."`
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
	if o.CloseKeys == 0 { // in Camel, 0 means no limit
		o.CloseKeys = 1_000_000
	}
	if s.Strategy == nil && s.Key != nil {
		l.failf(s.Key, "aggregate: aggregationStrategy is missing; see: sakia doc aggregate")
	}
	if o.Strategy.Add == nil {
		o.Strategy = processors.UseLatest() // a dummy, so that checking can continue after an error
	}
	c.Aggregate(o, s.chain(l))
}

// orElse returns an expression that evaluates e, and falls back to fixed if e is nil or evaluates to nil. If fixed is 0
// there is no fallback.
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
	Batch  *yaml.Node `yaml:"batchConfig,present" of:"batchConfig" doc:"Collect messages in batches, and sort each batch. This is the default mode."`
	Stream *yaml.Node `yaml:"streamConfig,present" of:"streamConfig" doc:"Treat the expression as a sequence number, and send each message as soon as the previous number has been sent."`
}

type batchKeys struct {
	Size    int           `yaml:"batchSize" min:"1" doc:"The maximum number of messages in a batch. The default is 100."`
	Timeout time.Duration `yaml:"batchTimeout" doc:"How long to wait for a batch to fill before it is sorted and sent. The default is 1 second."`
	Reverse bool          `yaml:"reverse" doc:"Sort each batch in descending order."`
	Equal   bool          `yaml:"allowDuplicates" doc:"Keep messages for which the expression gives the same value. By default only the first in a batch is kept."`
	Ignore  bool          `yaml:"ignoreInvalidExchanges" doc:"Drop a message for which the expression gives no usable value, instead of failing it."`
}

type streamKeys struct {
	Size      int           `yaml:"capacity" min:"1" doc:"The maximum number of messages that may wait for an earlier message. The default is 1000."`
	Timeout   time.Duration `yaml:"timeout" doc:"How long a message waits for missing earlier messages before it is sent anyway. The default is 1 second."`
	RejectOld bool          `yaml:"rejectOld" doc:"Fail a message that arrives after a message with a higher sequence number has been sent."`
	Ignore    bool          `yaml:"ignoreInvalidExchanges" doc:"Drop a message for which the expression gives no usable value, instead of failing it."`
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
	Repository *yaml.Node    `yaml:"idempotentRepository" of:"text" doc:"A bean of one of Camel's idempotent repository classes. By default the keys are stored in the state layer, under the route's ID."`
	Lifetime   time.Duration `yaml:"expires" doc:"How long the state layer remembers a key. The default is 30d."`
	Skip       bool          `yaml:"skipDuplicate" default:"true" doc:"Skip the steps for a duplicate message. If false, a duplicate runs the steps too, with the property CamelDuplicateMessage set."`
	Forget     bool          `yaml:"removeOnFailure" default:"true" doc:"Forget the key of a message that fails, so that the message is processed again if it is redelivered."`
	KeepPassed bool          `yaml:"completionEager" doc:"Keep a message's key once the nested steps have succeeded, even if a later step of the route fails."`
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

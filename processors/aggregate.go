package processors

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/seen"
	"github.com/sakia-go/sakia/route"
)

const (
	keyProperty    = "CamelAggregatedCorrelationKey"
	sizeProperty   = "CamelAggregatedSize"
	memberProperty = "SakiaMember"
	flawProperty   = "SakiaFlaw"

	// keptBytes limits the memory that one aggregator or resequencer uses for waiting messages. Each message or group
	// counts as at least keptOverhead bytes.
	keptBytes, keptOverhead = 512 << 20, 512
)

var errKeptFull = fmt.Errorf("the step has reached its limit of %d MiB of waiting messages in memory", keptBytes>>20)

// Aggregation says how exchanges are grouped, and when a group is complete.
type Aggregation struct {
	// Name identifies the step within its route. After a restart, the saved groups are found by this name.
	Name     string
	Key      route.Expression
	Strategy Strategy
	// Size gives the number of members that completes a group. It is evaluated on the group's aggregated exchange.
	Size route.Expression
	// When is a predicate that completes a group. It is evaluated on the group's aggregated exchange, or on the new
	// member if Eager is set.
	When  route.Expression
	Eager bool
	// Timeout completes a group that has had no new member for that long. It is evaluated on each new member, and gives
	// a duration in any form that [Delay] accepts.
	Timeout route.Expression
	// Interval, if not 0, completes all open groups periodically.
	Interval time.Duration
	// OneAtATime completes the open group when an exchange with a different key arrives.
	OneAtATime bool
	// FlushOnStop completes the open groups when the engine stops, instead of saving them.
	FlushOnStop bool
	// DiscardOnTimeout drops a group that times out. IgnoreMissingKey skips an exchange that has no key, instead of
	// failing it.
	DiscardOnTimeout, IgnoreMissingKey bool
	// CloseKeys is how many recently completed keys are remembered. An exchange that arrives for such a key fails.
	CloseKeys int
}

// Aggregate adds a copy of each exchange to the group for its key, and the exchange itself continues. When a group is
// complete, its result is sent through steps, with the properties CamelAggregatedSize, CamelAggregatedCompletedBy and
// CamelAggregatedCorrelationKey.
//
// longest is the completion timeout if that is known in advance, and 0 otherwise. [route.GroupStore] describes how the
// members of an open group are protected from loss.
func Aggregate(s *route.Scope, o Aggregation, longest time.Duration, steps route.Processor) (route.Processor, error) {
	if o.Key == nil || o.Strategy.Add == nil {
		return nil, errors.New("aggregate: it needs a key and a strategy")
	} else if o.Size == nil && o.When == nil && o.Timeout == nil && o.Interval == 0 && !o.OneAtATime {
		return nil, errors.New("aggregate: no group would ever be complete; give a size, a timeout, an interval or a predicate")
	}
	a := &aggregator{Aggregation: o, gathered: &gathered{groups: map[string]*group{}, closed: seen.Recent{Size: o.CloseKeys}, started: time.Now()}}
	flawed := route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
		if flaw := ex.Properties()[flawProperty]; flaw != nil {
			return route.Permanent(errors.New(route.Text(flaw)))
		}
		return nil
	})
	a.Name = cmp.Or(o.Name, "aggregate")
	var err error
	a.store, err = s.NewGroupStore(route.GroupStoreConfig{
		Name: a.Name, Gatherer: a, Longest: cmp.Or(o.Interval, longest), FlushOnStop: o.FlushOnStop,
		Steps: s.Sequence(route.Step{Name: a.Name, Processor: flawed}, route.Step{Name: a.Name, Processor: steps}),
	})
	return route.ProcessorFunc(a.process), err
}

type aggregator struct {
	Aggregation
	store *route.GroupStore
	*gathered
}

// gathered is an aggregator's state. It is a separate type so that a new version of the step can inherit it when the
// route is replaced. The store's lock guards it.
type gathered struct {
	started time.Time
	groups  map[string]*group
	closed  seen.Recent
	opened  int
	bytes   int
	ticking *time.Timer
}

// A group is the open aggregate for one correlation key.
type group struct {
	*route.Group
	// strategy is the one that started result. Only that strategy can add to it, even if the route has been replaced.
	strategy     *Strategy
	key          string
	number       int
	result       *route.Exchange
	members      map[string]bool
	count, bytes int
	timer        *time.Timer
}

// identify returns a copy of ex with a member ID, which is the same if the source redelivers the message. The ID lets a
// step detect a redelivery. An exchange that no source would redeliver gets no ID.
func identify(ex *route.Exchange, place string) *route.Exchange {
	cp := ex.Copy()
	delete(cp.Properties(), memberProperty)
	if visit := ex.Visit(place); visit > 0 {
		hash := sha256.New()
		fmt.Fprintf(hash, "%q %q %q %d ", ex.Origin.Channel, ex.Origin.Position, ex.Origin.ID, visit)
		hash.Write(frozen.Bytes(ex.Text()))
		cp.Properties()[memberProperty] = string(hash.Sum(nil)[:16])
	}
	return cp
}

func (a *aggregator) process(ctx context.Context, ex *route.Exchange) error {
	key, err := text(ctx, a.Key, ex)
	if err != nil || key == "" && a.IgnoreMissingKey {
		return err
	} else if key == "" {
		return java.Raise(java.CamelExchange, errors.New("the message has no correlation key"))
	}
	cp := identify(ex, a.store.ID())
	cp.Properties()[keyProperty] = key
	return a.store.Process(ctx, cp)
}

func (a *aggregator) Take(ctx context.Context, ex *route.Exchange) error {
	signalled := func(name string) bool { return java.Truthy(cmp.Or(ex.Properties()[name], ex.Headers.Get(name))) }
	all, this := signalled("CamelAggregationCompleteAllGroupsInclusive"), signalled("CamelAggregationCompleteCurrentGroup")
	key := route.Text(ex.Properties()[keyProperty])
	g := a.groups[key]
	switch id, _ := ex.Properties()[memberProperty].(string); {
	case signalled("CamelAggregationCompleteAllGroups"):
		a.Flush()
		return nil
	case g != nil && g.members[id]:
		g.Hold(ex)
		return nil
	case a.closed.Has(key):
		return java.Raise(java.ClosedKey, errors.New("the message's group is already complete"))
	case g == nil && a.OneAtATime:
		a.Flush()
	}
	var done bool
	var err error
	if a.Eager {
		done, err = matches(ctx, a.When, ex, false)
	}
	if err != nil {
		return err
	} else if a.bytes > keptBytes {
		return errKeptFull
	}
	member := ex.Copy()
	if g, err = a.add(ctx, nil, ex); err != nil {
		return err
	}
	g.Add(member)
	switch by := a.completion(ctx, g, done); {
	case by != "":
		a.complete(g, by)
	case this:
		a.complete(g, "strategy")
	}
	if all {
		a.Flush()
	}
	return nil
}

// add adds ex to the group for its key, and opens that group if necessary. saved is the stored group that ex is being
// restored to, or nil for a new message.
func (a *aggregator) add(ctx context.Context, saved *route.Group, ex *route.Exchange) (*group, error) {
	key, id := route.Text(ex.Properties()[keyProperty]), route.Text(ex.Properties()[memberProperty])
	var timeout time.Duration
	var err error
	if a.Timeout != nil {
		if timeout, err = duration(ctx, a.Timeout, ex); err != nil {
			return nil, err
		}
	}
	g := a.groups[key]
	if g != nil && saved != nil && g.Group != saved { // two processes each saved a group with this key
		a.complete(g, "force")
		g = nil
	}
	if g == nil {
		g = &group{Group: saved, strategy: &a.Strategy, key: key, number: a.opened, members: map[string]bool{}}
	}
	if g.result, err = g.strategy.add(ctx, g.result, ex); err != nil {
		return nil, err
	} else if g.result == nil {
		return nil, java.Raise(java.CamelExchange, errors.New("the aggregation strategy returned no exchange"))
	}
	if g.Group == nil {
		g.Group = a.store.NewGroup()
	}
	if a.groups[key], a.opened, g.count = g, a.opened+1, g.count+1; id != "" {
		g.members[id] = true
	}
	g.result.Properties()[sizeProperty] = g.count
	size := g.result.Size() + keptOverhead + 64*len(g.members)
	a.bytes, g.bytes = a.bytes+size-g.bytes, size
	a.schedule(g, timeout)
	return g, nil
}

func (a *aggregator) schedule(g *group, timeout time.Duration) {
	if count := g.count; timeout > 0 {
		stop(g.timer)
		g.timer = a.store.After(timeout, func() {
			if a.groups[g.key] == g && g.count == count {
				a.complete(g, "timeout")
			}
		})
	}
	if a.Interval > 0 && a.ticking == nil {
		a.ticking = a.store.After(a.Interval-time.Since(a.started)%a.Interval, func() {
			a.ticking = nil
			a.completeAll("interval")
		})
	}
}

func stop(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}

// completion returns the reason why g is complete, or "" if it is not. An error from an expression fails the group and
// not the new member. The member has already been added, so failing it would cause it to be added a second time.
func (a *aggregator) completion(ctx context.Context, g *group, done bool) (by string) {
	err := route.Try(ctx, route.ProcessorFunc(func(ctx context.Context, result *route.Exchange) (err error) {
		if _, fixed := a.Size.(interface{ Fixed() }); g.strategy.show != nil && (a.When != nil && !a.Eager || a.Size != nil && !fixed) {
			err = g.strategy.show(result)
		}
		if !a.Eager && err == nil {
			done, err = matches(ctx, a.When, result, false)
		}
		if done || err != nil {
			by = "predicate"
			return err
		}
		size, err := text(ctx, a.Size, result)
		if size == "" {
			return err
		}
		n, err := java.Int(size)
		if n > 0 && g.count >= n {
			by = "size"
		}
		return err
	}), g.result)
	if err != nil {
		g.result.Properties()[flawProperty] = err.Error()
		return "force"
	}
	return by
}

func (a *aggregator) complete(g *group, by string) {
	stop(g.timer)
	delete(a.groups, g.key)
	if a.bytes -= g.bytes; a.CloseKeys > 0 {
		a.closed.Add(g.key)
	}
	if by == "timeout" && a.DiscardOnTimeout {
		g.Send()
		return
	}
	if err := g.strategy.complete(context.Background(), g.result); err != nil {
		g.result.Properties()[flawProperty] = err.Error()
	}
	properties := g.result.Properties()
	properties[keyProperty], properties["CamelAggregatedCompletedBy"] = g.key, by
	delete(properties, memberProperty)
	g.Send(g.result)
}

func (a *aggregator) inOrder() []*group {
	return slices.SortedFunc(maps.Values(a.groups), func(a, b *group) int { return a.number - b.number })
}

// Inherit takes over the open groups from the previous version of the step, and applies the new completion rules to
// them. A timeout that is already running keeps its deadline.
func (a *aggregator) Inherit(former route.Gatherer, _ private.Access) func() {
	old, ok := former.(*aggregator)
	if !ok {
		return nil
	}
	return func() {
		ctx := context.Background()
		if a.gathered = old.gathered; a.CloseKeys != old.CloseKeys {
			a.closed = seen.Recent{Size: a.CloseKeys}
		}
		if a.Interval != old.Interval {
			stop(a.ticking)
			a.ticking = nil
		}
		for _, g := range a.inOrder() {
			var timeout time.Duration
			if a.Timeout == nil {
				stop(g.timer)
				g.timer = nil
			} else if g.timer == nil {
				timeout, _ = duration(ctx, a.Timeout, g.result) // an error is reported when the next member arrives
			}
			if by := a.completion(ctx, g, false); by != "" {
				a.complete(g, by)
			} else {
				a.schedule(g, timeout)
			}
		}
	}
}

func (a *aggregator) completeAll(by string) {
	for _, g := range a.inOrder() {
		a.complete(g, by)
	}
}

func (a *aggregator) Flush() { a.completeAll("force") }

func (a *aggregator) Restore(ctx context.Context, saved *route.Group, member *route.Exchange) error {
	// A write whose outcome was unknown is repeated, so a member may have been saved twice.
	if g := a.groups[route.Text(member.Properties()[keyProperty])]; g != nil && g.members[route.Text(member.Properties()[memberProperty])] {
		return nil
	}
	_, err := a.add(ctx, saved, member)
	return err
}

func (a *aggregator) Reset() {
	for _, g := range a.groups {
		stop(g.timer)
	}
	stop(a.ticking)
	a.groups, a.bytes, a.ticking = map[string]*group{}, 0, nil
}

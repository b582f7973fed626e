package wiretap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// defaultTrail is how long a trail is kept if the tap has no retention.
	defaultTrail = 90 * 24 * time.Hour
	// mostWaiting limits the records kept in memory while the state layer is down. pace is the interval between writes.
	mostWaiting, pace = 100_000, 200 * time.Millisecond
	// slow is how long a message may be in flight before its progress so far is recorded. Further records follow at
	// growing intervals.
	slow = time.Second
)

// A recorder writes a tap's trail. It records the position of each message that was not copied. If the tap has keys, it
// also records the journey of every message.
type recorder struct {
	*tap
	// on reports whether the tap keeps a trail. A best-effort tap that has no keys and feeds no message store keeps
	// none, because its copies are seldom evidence and can be very numerous.
	on func() bool
	// holds is set if a source message is acknowledged only once its trail record, like its copy, is on disk.
	holds bool
	wake  chan struct{}

	mu       sync.Mutex
	waiting  []trail.Record
	releases []func(error)
	open     map[*journey]time.Time // unfinished journeys, and when each is next recorded
	lost     int64
	closed   bool
}

func newRecorder(t *tap, s *route.Scope) (*recorder, error) {
	r := &recorder{tap: t, holds: t.delivery == Durable && t.whenFull != Drop, wake: make(chan struct{}, 1), open: map[*journey]time.Time{}}
	live := route.Internal(private.Key).Owner(s) == nil
	wanted := sync.OnceValue(func() bool {
		return !live && t.summary == nil && (t.keys != nil || t.delivery != BestEffort || route.Internal(private.Key).FeedsStore(t.scope))
	})
	if r.on = func() bool { return s.Engine().State() != nil && wanted() }; live {
		return r, nil
	}
	s.Background(r.run)
	route.Internal(private.Key).Catalogue(s, r.describe)
	if t.keys == nil && t.keepAtLeast == nil {
		return r, nil
	} else if t.keys != nil {
		route.Internal(private.Key).FollowWays(s)
	}
	if _, err := t.scope.State(); err != nil {
		// Use the copies' scope, since the route's transaction need not cover a trail.
		return r, fmt.Errorf("wireTap: the tap has keys or keepAtLeast, and %w", err)
	}
	return r, nil
}

// describe writes the tap, its keys and its minimum retention to the catalogue.
func (r *recorder) describe(ctx context.Context, store state.Store) (err error) {
	if r.keepAtLeast != nil {
		err = catalogue.Duties.Put(ctx, store, catalogue.Duty{Owner: r.scope.Tap(), Period: *r.keepAtLeast}, nil)
	}
	if !r.on() || err != nil {
		return err
	}
	item := catalogue.Tap{ID: r.scope.Tap(), Destination: r.info.Destination, Since: r.scope.Now().UTC()}
	return cmp.Or(catalogue.Taps.Put(ctx, store, item, func(item *catalogue.Tap, old catalogue.Tap) { item.Since = old.Since }), r.putKeys(ctx, store))
}

// note records a message that was not copied, or a copy that was lost. If ex is the original and r.holds is set, the
// acknowledgement of ex waits until the record is written.
func (r *recorder) note(ex *route.Exchange, outcome string, keys trail.Keys) {
	if ex.Origin.Position == "" && keys == "" || !r.on() {
		return
	}
	record, release := trail.Record{Outcome: outcome, Position: ex.Origin.Position, Tag: tagOf(ex), Keys: keys}, (func(error))(nil)
	if keys != "" {
		record.Time = r.scope.Now().UnixMicro()
	}
	if r.holds && ex.Scope() != r.scope {
		release = ex.Hold()
	}
	r.add(record, release)
}

func tagOf(ex *route.Exchange) uint16 {
	return trail.Tag(route.Text(ex.Headers.Get(route.FileNameHeader)))
}

// lose records a copy that has not reached the observer.
func (r *recorder) lose(cp *route.Exchange, outcome string) {
	r.note(cp, outcome, trail.Keys(route.Text(cp.Headers.Get(KeysHeader))))
}

func (r *recorder) add(record trail.Record, release func(error)) {
	r.mu.Lock()
	taken := !r.closed && (release != nil || len(r.waiting) < mostWaiting)
	if !taken {
		r.lost++
	} else if r.waiting = append(r.waiting, record); release != nil {
		r.releases = append(r.releases, release)
	}
	urgent := release != nil || len(r.waiting) > mostWaiting/10
	r.mu.Unlock()
	if release != nil && !taken {
		release(errUnrecorded)
	} else if urgent {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

var errUnrecorded = errors.New("the tap's trail has not been written")

// A journey collects the steps that one message takes, for the trail. Its final record is written after two events, in
// either order: the message has finished, and the tap has decided whether to copy it.
type journey struct {
	*trail.Journey
	began   time.Time
	awaited int // how many of the two events are outstanding; guarded by recorder.mu
}

// replayPattern matches a valid replay header, so that arbitrary text from a sender cannot get into a trail.
var replayPattern = regexp.MustCompile(`^[\w.-]{1,100}/\d{1,19}$`)

// follow starts the journey of a message, if the tap has keys.
func (r *recorder) follow(ex *route.Exchange) *journey {
	if r.keys == nil || !r.on() {
		return nil
	}
	replay := replayPattern.FindString(route.Text(ex.Headers.Get(archive.ReplayedHeader)))
	j := &journey{route.Internal(private.Key).Follow(r.scope, ex, trail.Record{Replay: replay, Tag: tagOf(ex)}), time.Now(), 2}
	r.mu.Lock()
	r.open[j] = j.began.Add(slow)
	r.mu.Unlock()
	ex.WhenSafe(func(_ error, release func(error)) {
		if !r.holds {
			release(nil)
			release = nil
		}
		r.advance(j, release)
	})
	return j
}

// advance is called for each of the two events that a journey awaits, and records the journey after the second. A tap
// that holds its source always decides before the message finishes, so its release arrives with the second event.
func (r *recorder) advance(j *journey, release func(error)) {
	r.mu.Lock()
	j.awaited--
	ended := j.awaited == 0
	if ended {
		delete(r.open, j)
	}
	r.mu.Unlock()
	if ended {
		r.add(j.Record(true), release)
	} else if release != nil {
		release(nil)
	}
}

func (r *recorder) run(ctx context.Context) {
	if !r.on() {
		return
	}
	store := r.scope.Engine().State()
	chain, tick := archive.TrailOf(private.Key, store, r.scope.Tap()), time.NewTicker(pace)
	defer tick.Stop()
	var delay backoff.Delay
	var expired time.Time
	for described := r.verdicts(); ctx.Err() == nil; {
		select {
		case <-r.wake:
		case <-tick.C:
		case <-ctx.Done():
			continue
		}
		err := r.write(ctx, store, chain, &described, false)
		if err == nil && time.Since(expired) > time.Hour {
			kept, _ := option.Period(r.info.Retention) // the Go API accepts any text as a retention
			expired, err = time.Now(), chain.Expire(ctx, r.scope.Now(), cmp.Or(kept, defaultTrail))
		}
		if err == nil {
			delay = backoff.Delay{}
		}
		if r.report(ctx, err); err != nil {
			_ = delay.Wait(ctx) // the loop condition checks ctx
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	r.report(last, r.write(last, store, chain, new(""), true))
}

func (r *recorder) report(ctx context.Context, err error) {
	r.mu.Lock()
	lost := r.lost
	r.mu.Unlock()
	if lost > 0 {
		r.scope.Advise("trail: records", fmt.Errorf("%d could not be written and are lost, so sakia trace and sakia reconcile have no record of those messages", lost))
	}
	if ctx.Err() == nil {
		r.scope.Advise("trail", err)
	}
}

func (r *recorder) verdicts() (all string) {
	for _, k := range r.keys {
		all += k.verdict() + ","
	}
	return all
}

// write saves the waiting records. If it fails, the records stay queued for the next attempt. If last is set there is
// no next attempt, so they count as lost.
func (r *recorder) write(ctx context.Context, store state.Store, chain archive.Trail, described *string, last bool) (err error) {
	now := time.Now()
	r.mu.Lock()
	for j, due := range r.open {
		if (last || now.After(due)) && len(r.waiting) < mostWaiting {
			r.waiting, r.open[j] = append(r.waiting, j.Record(false)), now.Add(max(slow, now.Sub(j.began)/2))
		}
	}
	records, releases := r.waiting, r.releases
	r.waiting, r.releases, r.closed = nil, nil, last
	r.mu.Unlock()
	if verdicts := r.verdicts(); verdicts != *described {
		if err = r.putKeys(ctx, store); err == nil {
			*described = verdicts
		}
	}
	if err == nil {
		err = chain.Add(ctx, r.scope.Now(), records)
	}
	r.mu.Lock()
	if err != nil && last {
		r.lost += int64(len(records))
	} else if err != nil {
		r.waiting, r.releases, releases = append(records, r.waiting...), append(releases, r.releases...), nil
	}
	r.mu.Unlock()
	for _, release := range releases {
		release(err)
	}
	return err
}

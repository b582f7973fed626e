package route

import (
	"context"
	"sync"

	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
)

const (
	// DefaultInFlight is how many messages of one lane may be unfinished, unless its source says otherwise: 1,000.
	DefaultInFlight = flow.DefaultInFlight
	// queueBytes bounds a queue by the size of its exchanges.
	queueBytes = 128 << 20
	// queueInFlight is wider than a source's window, since several of those may feed one queue.
	queueInFlight = 8 * DefaultInFlight
)

// Queue is a bounded buffer in memory that starts a new lane, as seda and a wire tap do. The engine
// drains its queues before it stops.
type Queue struct {
	*queue
	life *life // that its jobs belong to, or nil
}

// A queue is shared by the versions of a step, which keeps their jobs in order.
type queue struct {
	side *side
	name string
	room flow.Window // exchanges that wait or are in flight

	mu      sync.Mutex
	lane    *flow.Lane
	serve   func() // kept, so that a sender allocates nothing to start it
	waiting []queued
	running bool
}

// A queueKey finds a queue again in the next version of its route.
type queueKey struct {
	side          *side
	routeID, name string
	number        int
}

type queued struct {
	Job
	size    int
	release func(error)
	life    *life
	visit   flow.Visit
	// witnessed is called when it is done, if a shadow follows its exchange.
	witnessed func()
}

// Job is an exchange for a [Queue], which takes it over.
type Job struct {
	Exchange *Exchange
	// Steps is what the exchange goes through, in the queue's order.
	Steps Processor
	// OnError handles the failures of those steps. If it is nil they are retried, as a source's are.
	OnError ErrorHandler
	// Done, if set, gets the result exactly once, provided that the queue took the job.
	Done func(ex *Exchange, err error, abandoned bool)
}

// NewQueue returns a queue that holds up to size exchanges and 128 MiB.
func (s *Scope) NewQueue(name string, size int) *Queue {
	fresh := func() *queue {
		q := &queue{side: s.side, name: name, room: flow.Window{MaxCount: size, MaxBytes: queueBytes}}
		q.openLane()
		return q
	}
	if s.planned() == nil {
		return &Queue{queue: fresh()}
	}
	key := queueKey{s.side, s.life.routeID, name, 0}
	if s.life.queues == nil {
		s.life.queues = map[queueKey]int{}
	}
	s.life.queues[key]++
	key.number = s.life.queues[key]
	q, inherited := s.engine.queues.Outgoing(key)
	if inherited {
		s.onCommit(func() { q.room.Resize(size) })
	} else {
		q = fresh()
	}
	s.engine.queues.Add(s.life.Owner, key, q)
	s.life.closers = append(s.life.closers, func() {
		if !s.engine.queues.Has(key, func(other *queue) bool { return other == q }) {
			q.abandon()
		}
	})
	return &Queue{q, s.life}
}

// openLane needs the queue's lock, once that is in use.
func (q *queue) openLane() {
	l := q.side.NewLane(q.name, queueInFlight)
	l.Window.MaxBytes, l.Restart = queueBytes, func() { q.restart(l) }
	q.lane, q.serve = l, (&flow.Relay[queued]{
		Context: l.Work, Line: &l.Line, Window: &l.Window,
		Next: func() (queued, int, bool) { return q.take(l) },
		Work: func(job queued, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
			// A source that has given its message up delivers it again, and this one would overtake those before it.
			if from := job.visit.Source; from != nil && from.Restarted.Load() || job.life != nil && job.life.cut.Err() != nil {
				return nil, errs.ErrAbandoned
			}
			job.Exchange.lane = l
			return job.launch(l.Work, t, answer)
		},
		Done: func(job queued, err error) { q.done(job, Abandoned(l.Work, err), err) },
	}).Run
}

// restart gives up the jobs that are under way on l, and goes on with those that wait.
func (q *queue) restart(l *flow.Lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lane != l || l.Work.Err() != nil {
		return
	}
	l.Close()
	l.Abandon()
	if q.openLane(); q.running {
		go q.serve()
	}
}

// Put adds a job, and waits for room if need be. The job holds the source's acknowledgement until
// it is done.
func (q *Queue) Put(ctx context.Context, job Job) error {
	size := job.Exchange.footprint()
	if err := q.room.Admit(ctx, nil, size); err != nil {
		return err
	}
	q.push(job, size)
	return nil
}

// Offer adds a job if there is room, and never waits. Nor does the source wait for this job, or for
// anything that follows from it.
func (q *Queue) Offer(job Job) bool {
	size := job.Exchange.footprint()
	if q.room.TryAdmit(size) != nil {
		return false
	}
	job.Exchange.receipt = nil
	q.push(job, size)
	return true
}

// force adds a job even if there is no room, for a caller that must not wait.
func (q *Queue) force(job Job) {
	size := job.Exchange.footprint()
	q.room.Adjust(1, size, 0)
	q.push(job, size)
}

func (q *Queue) push(job Job, size int) {
	ex := job.Exchange
	ex.policy, ex.depth = policy{handler: job.OnError, lastResort: job.OnError == nil}, 0
	ex.unit, ex.arrived = unit{}, arrival{} // these would keep the source's message in memory
	ex.products, ex.asks = nil, false
	next := queued{Job: job, size: size, release: ex.Hold(), life: q.life}
	if ex.witness != nil {
		next.witnessed = ex.witness.Hold()
	}
	q.side.Activity.Begin()
	q.mu.Lock()
	defer q.mu.Unlock()
	if next.visit = (flow.Visit{Lane: q.lane, Source: ex.receipt.Source()}); q.life != nil {
		q.life.visits.Enter(next.visit)
	}
	if q.waiting = append(q.waiting, next); !q.running {
		q.running = true
		go q.serve()
	}
}

func (job Job) launch(ctx context.Context, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
	job.Exchange.turn = t
	return job.Exchange.launch(ctx, func() error { return runLast(ctx, job.Exchange, job.Steps, answer) })
}

func (q *queue) done(job queued, abandoned bool, err error) {
	q.room.Leave(job.size)
	if abandoned {
		err = errs.ErrAbandoned
	}
	if job.Done != nil {
		job.Done(job.Exchange, err, abandoned)
	}
	if !abandoned && job.OnError != nil {
		err = nil // a failure that the job's own handler let stand is not the source's concern
	}
	if job.release(err); job.life != nil {
		job.life.visits.Leave(job.visit)
	}
	if job.witnessed != nil {
		job.witnessed()
	}
	q.side.Activity.End()
}

// abandon gives up the jobs that are unfinished, and any that come later.
func (q *queue) abandon() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lane.Close()
	q.lane.Abandon()
}

func (q *queue) take(l *flow.Lane) (next queued, size int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lane != l {
		return next, 0, false
	} else if q.running = len(q.waiting) > 0; !q.running {
		return next, 0, false
	}
	next = q.waiting[0]
	if q.waiting[0] = (queued{}); len(q.waiting) == 1 {
		q.waiting = q.waiting[:0] // which keeps its room
	} else {
		q.waiting = q.waiting[1:]
	}
	return next, next.Exchange.Size(), true
}

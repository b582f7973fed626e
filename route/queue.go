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
	// queueBytes limits the total size of the exchanges in a queue.
	queueBytes = 128 << 20
	// queueInFlight is larger than a source's in-flight limit, since several source lanes may feed one queue.
	queueInFlight = 8 * DefaultInFlight
)

// Queue is a bounded in-memory buffer whose exchanges run on their own lane, as for seda: or a wire tap. The engine
// drains its queues before it stops.
type Queue struct {
	*queue
	life *life // the route version that its jobs belong to, or nil
}

// A queue is the state of a [Queue] that all versions of a step share. Sharing it keeps their jobs in order.
type queue struct {
	side *side
	name string
	room flow.Window // limits the exchanges that wait or are in flight

	mu      sync.Mutex
	lane    *flow.Lane
	serve   func() // runs the jobs; stored so that starting it allocates nothing
	waiting []queued
	running bool
}

// A queueKey identifies a queue across the versions of its route.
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
	// witnessed is called when the job is done, if a shadow follows its exchange.
	witnessed func()
}

// Job is an exchange to be run by a [Queue]. The queue takes ownership of the exchange.
type Job struct {
	Exchange *Exchange
	// Steps processes the exchange, in the queue's order.
	Steps Processor
	// OnError handles the failures of those steps. If it is nil, they are retried as for a source's message.
	OnError ErrorHandler
	// Done, if set, receives the result exactly once, provided that the queue accepted the job.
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

// openLane gives the queue a new lane. Once the queue is in use, the caller must hold q.mu.
func (q *queue) openLane() {
	l := q.side.NewLane(q.name, queueInFlight)
	l.Window.MaxBytes, l.Restart = queueBytes, func() { q.restart(l) }
	q.lane, q.serve = l, (&flow.Relay[queued]{
		Context: l.Work, Line: &l.Line, Window: &l.Window,
		Next: func() (queued, int, bool) { return q.take(l) },
		Work: func(job queued, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
			// Skip a job whose source lane or route version was abandoned. The source delivers the message again, and
			// running this job would let it overtake earlier messages.
			if from := job.visit.Source; from != nil && from.Restarted.Load() || job.life != nil && job.life.cut.Err() != nil {
				return nil, errs.ErrAbandoned
			}
			job.Exchange.lane = l
			return job.launch(l.Work, t, answer)
		},
		Done: func(job queued, err error) { q.done(job, Abandoned(l.Work, err), err) },
	}).Run
}

// restart abandons the jobs in flight on l, and runs the waiting jobs on a new lane.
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

// Put adds a job, and waits for room if necessary. The source message is not acknowledged until the job is done.
func (q *Queue) Put(ctx context.Context, job Job) error {
	size := job.Exchange.footprint()
	if err := q.room.Admit(ctx, nil, size); err != nil {
		return err
	}
	q.push(job, size)
	return nil
}

// Offer adds a job if there is room, and reports whether it did. It never blocks. The source's acknowledgement does not
// wait for this job, or for anything that the job causes.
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
		err = nil // a job with its own handler never fails its source message
	}
	if job.release(err); job.life != nil {
		job.life.visits.Leave(job.visit)
	}
	if job.witnessed != nil {
		job.witnessed()
	}
	q.side.Activity.End()
}

// abandon abandons the unfinished jobs, and any that are added later.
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
		q.waiting = q.waiting[:0] // keep the capacity for reuse
	} else {
		q.waiting = q.waiting[1:]
	}
	return next, next.Exchange.Size(), true
}

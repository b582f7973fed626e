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
	engine *Engine
	lane   *flow.Lane
	room   flow.Window // exchanges that wait or are in flight
	serve  func()      // kept, so that a sender allocates nothing to start it

	mu      sync.Mutex
	waiting []queued
	running bool
}

type queued struct {
	Job
	size    int
	release func(error)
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
	q := &Queue{
		engine: s.engine,
		lane:   s.side.NewLane(name, queueInFlight),
		room:   flow.Window{MaxCount: size, MaxBytes: queueBytes},
	}
	q.lane.Window.MaxBytes = queueBytes
	q.serve = (&flow.Relay[queued]{Context: q.lane.Work, Line: &q.lane.Line, Window: &q.lane.Window, Next: q.take, Work: q.work, Done: q.done}).Run
	return q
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
	ex.lane, ex.policy, ex.depth = q.lane, policy{handler: job.OnError, lastResort: job.OnError == nil}, 0
	ex.unit, ex.arrived = unit{}, arrival{} // these would keep the source's message in memory
	ex.products, ex.asks = nil, false
	release := ex.Hold()
	q.engine.host.Activity.Begin()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, queued{job, size, release})
	if !q.running {
		q.running = true
		go q.serve()
	}
}

func (q *Queue) work(job queued, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
	return job.launch(q.lane.Work, t, answer)
}

func (job Job) launch(ctx context.Context, t *flow.Turn, answer func(error)) (flow.Unanswered, error) {
	job.Exchange.turn = t
	return job.Exchange.launch(ctx, func() error { return runLast(ctx, job.Exchange, job.Steps, answer) })
}

func (q *Queue) done(job queued, err error) {
	abandoned := Abandoned(q.lane.Work, err)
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
	job.release(err)
	q.engine.host.Activity.End()
}

// abandon gives up the jobs that are unfinished, and any that come later.
func (q *Queue) abandon() {
	q.lane.Close()
	q.lane.Abandon()
}

func (q *Queue) take() (next queued, size int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running = len(q.waiting) > 0; !q.running {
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

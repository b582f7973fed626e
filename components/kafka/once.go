package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

const (
	// commitPace is the minimum interval between two transactions of a partition. A transaction starts early once
	// commitBytes are waiting, and the lane blocks once twice that amount is waiting.
	commitPace  = 100 * time.Millisecond
	commitBytes = 2 << 20
)

// A committer routes one partition with exactly-once semantics.
//
// A send only adds its record to the message's [stage]. When the lane acknowledges messages, their records and the next
// source offset are written in one transaction. No transaction is therefore open while a step is running or stuck.
//
// After any failure, the committer fences all earlier producers of the partition, including its own. It then fetches
// the group's committed offset and routes the uncommitted records again from memory.
type committer struct {
	*member
	*transactor
	claim    sarama.ConsumerGroupClaim
	lane     string
	position *position
	refusals refusals
	due      chan struct{} // signals that there is something to commit
	full     chan struct{} // signals that the commit should not wait for commitPace

	mu      sync.Mutex
	read    []*reading // the uncommitted source records, in order
	safe    int        // how many of read the lane has acknowledged
	bytes   int        // the size of the acknowledged ones, with their staged records
	idleTo  int64      // up to this offset there are only transaction markers and aborted records
	hasRoom chan struct{}
}

// A reading is an uncommitted source record, together with the records that its latest attempt has sent.
type reading struct {
	*sarama.ConsumerMessage
	stage *stage
}

func (m *member) consumeOnce(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim, note string) error {
	tp := topicPartition{claim.Topic(), claim.Partition()}
	c := &committer{
		member: m, transactor: newTransactor(m, tp, note), claim: claim, lane: tp.topic + "/" + strconv.Itoa(int(tp.partition)),
		due: make(chan struct{}, 1), full: make(chan struct{}, 1), hasRoom: make(chan struct{}, 1),
	}
	c.position = m.follow(claim, c.passMarkers)
	defer c.position.close()
	owned, subject := m.whileOwned(session, claim), c.subject()
	defer m.in.Report(subject, nil)
	defer func() {
		if lost := c.settle(0); m.intake.Err() != nil {
			route.Internal(private.Key).Uncommitted(m.in, lost)
		}
	}()
	for first, failures, delay := true, 0, (backoff.Delay{}); owned.Err() == nil; {
		before := c.commits.Load()
		from, err := c.open(owned, first && claim.InitialOffset() < 0)
		if first = first && err != nil; err == nil && from < claim.InitialOffset() {
			return fmt.Errorf("%s: the group's offset has been moved back", c.lane) // the next session starts at that offset
		} else if err == nil {
			c.settle(from)
			err = c.route(owned, session, from)
		}
		if c.commits.Load() > before {
			failures, delay = 0, backoff.Delay{}
		}
		if err == nil {
			break
		} else if !errors.Is(err, errRefused) {
			if failures++; failures > 1 && owned.Err() == nil { // a single failure is routine, as when a leader moves
				m.in.Report(subject, err)
			}
			_ = delay.Wait(owned)
		}
	}
	return nil
}

// open fences earlier producers and returns the offset to resume from. atOldest means that sarama found no usable
// offset and started at the oldest record.
func (c *committer) open(ctx context.Context, atOldest bool) (int64, error) {
	from, err := c.fence(ctx)
	if err != nil || !atOldest || from < 0 {
		return from, err
	}
	tp := c.transactor.source
	oldest, err := c.writer.GetOffset(tp.topic, tp.partition, sarama.OffsetOldest)
	end, endErr := c.writer.GetOffset(tp.topic, tp.partition, sarama.OffsetNewest)
	if err = cmp.Or(err, endErr); err != nil || oldest <= from && from <= end {
		return from, err
	}
	c.logGap(tp, from, oldest)
	return oldest, c.commit(ctx, nil, oldest, nil)
}

func (c *committer) subject() string { return fmt.Sprintf("%s: transaction %s", c.cluster, c.id) }

// settle discards the readings below the committed offset, and aborts the stages of the remaining ones. It returns how
// many of the remaining readings had been acknowledged.
func (c *committer) settle(committed int64) (lost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.read {
		r.stage.end(r.Offset < committed)
	}
	c.read = slices.DeleteFunc(c.read, func(r *reading) bool { return r.Offset < committed })
	for i, r := range c.read {
		// Use a new reading, because a step of the previous lane may still be using the old one.
		c.read[i] = &reading{ConsumerMessage: r.ConsumerMessage}
	}
	if len(c.read) == 0 {
		c.position.safe.Store(c.position.delivered.Load())
	}
	lost, c.safe, c.bytes, c.idleTo = c.safe, 0, 0, 0
	return lost
}

// route runs a lane until the claim ends or a transaction fails. In the second case it returns the error.
func (c *committer) route(owned context.Context, session sarama.ConsumerGroupSession, from int64) error {
	if len(c.read) == 0 {
		c.in.Report(c.subject(), nil)
	}
	// Commits continue after the claim has ended, while the lane drains.
	committing, fail := context.WithCancelCause(c.in.Context())
	defer fail(nil)
	drained, again := make(chan struct{}), slices.Clone(c.read)
	go func() { fail(cmp.Or(c.commitAll(committing, drained), errDrained)) }()
	ctx, stop := context.WithCancel(owned)
	defer stop()
	defer context.AfterFunc(committing, stop)()

	lane := c.in.Lane(c.claim.Topic(), c.lane, cmp.Or(c.InFlight, defaultInFlight(session)))
	_ = lane.Pull(ctx, func(ctx context.Context) (*route.Exchange, func()) { // fails only when the lane has ended
		var r *reading
		if len(again) > 0 {
			r, again[0], again = again[0], nil, again[1:]
		} else if r = c.next(ctx, from); r == nil {
			return nil, nil
		}
		ex := c.toExchange(r.ConsumerMessage, c.lane)
		route.Internal(private.Key).Transact(ex, func() private.Stage { return c.begin(r) })
		return ex, func() { c.acknowledge(committing, r) }
	})
	grace, cancel := c.grace(committing, session)
	defer cancel()
	lane.Close(grace)
	close(drained)
	<-grace.Done()
	fail(errDrained)
	if err := context.Cause(committing); !errors.Is(err, errDrained) {
		return err
	}
	return nil
}

var errDrained = errors.New("drained")

// next returns the claim's next record, or nil when the claim ends. It skips records that the partition's previous
// owner has committed since the claim began.
func (c *committer) next(ctx context.Context, from int64) *reading {
	for {
		record := receive(ctx, c.claim)
		if record == nil {
			return nil
		}
		if c.position.delivered.Store(record.Offset + 1); record.Offset >= from {
			r := &reading{ConsumerMessage: record}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.read = append(c.read, r)
			return r
		}
		c.position.safe.Store(record.Offset + 1)
	}
}

// begin returns a new stage for an attempt to route r, and aborts the stage of any earlier attempt.
func (c *committer) begin(r *reading) *stage {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.stage.end(false)
	r.stage = &stage{committer: c, offset: r.Offset}
	return r.stage
}

func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// acknowledge marks the readings up to last as ready to commit. It blocks while too many bytes are waiting.
func (c *committer) acknowledge(ctx context.Context, last *reading) {
	c.mu.Lock()
	for ; c.safe < len(c.read) && c.read[c.safe].Offset <= last.Offset; c.safe++ {
		c.bytes += c.read[c.safe].size()
	}
	for raise(c.due); c.bytes >= commitBytes && ctx.Err() == nil; c.mu.Lock() {
		if raise(c.full); c.bytes < 2*commitBytes {
			break
		}
		c.mu.Unlock()
		select {
		case <-c.hasRoom:
		case <-ctx.Done():
		}
	}
	c.mu.Unlock()
}

func (r *reading) size() int {
	const overhead = 256
	return overhead + len(r.Value) + sizeOf(r.stage.sent())
}

func (c *committer) passMarkers(to int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idleTo = to
	raise(c.due)
}

// commitAll runs transactions one after another, and a final one when the lane has drained.
func (c *committer) commitAll(ctx context.Context, drained <-chan struct{}) error {
	for last := false; !last; {
		select {
		case <-c.due:
		case <-drained:
			last = true
		case <-ctx.Done():
			return ctx.Err()
		}
		pause := time.After(commitPace)
		if err := c.commitSafe(ctx); err != nil {
			return err
		}
		select {
		case <-pause:
		case <-c.full:
		case <-drained:
		case <-ctx.Done():
		}
	}
	return nil
}

func (c *committer) commitSafe(ctx context.Context) error {
	c.mu.Lock()
	batch, bytes, next := slices.Clone(c.read[:c.safe]), c.bytes, c.idleTo
	c.mu.Unlock()
	var records []*record
	for _, r := range batch {
		records, next = append(records, r.stage.sent()...), max(next, r.Offset+1)
	}
	if next <= c.transactor.committed {
		return nil
	} else if err := c.commit(ctx, records, next, c.refusals.add); err != nil {
		return err
	}
	c.in.Report(c.subject(), nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil { // the claim has abandoned this commit and has already settled its readings
		return nil
	}
	for _, r := range batch {
		r.stage.end(true)
	}
	c.read, c.safe, c.bytes = slices.Delete(c.read, 0, len(batch)), c.safe-len(batch), c.bytes-bytes
	c.position.safe.Store(next)
	raise(c.hasRoom)
	return nil
}

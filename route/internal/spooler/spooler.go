// Package spooler writes to and sends from a spool, which is a queue in the state layer. Each process appends to its
// own list, called a part, and sends that part. It also takes over the parts of processes that have exited. Package
// spool defines the stored format.
package spooler

import (
	"context"
	"encoding"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batcher"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/errs"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/status"
)

const (
	// unwrittenBytes limits the records that wait in memory for the next commit.
	unwrittenBytes = 4 << 20
	// usualOverhead is the typical size of a stored message apart from its body and headers.
	usualOverhead = 256
)

// Message is the part of route.Exchange that a spool needs.
type Message interface {
	encoding.BinaryAppender
	Size() int
	Hold() (release func(error))
}

// Config describes a [Spool]. route.SpoolConfig explains the fields that the two have in common.
type Config[M Message] struct {
	Name     string
	Found    func(n int)
	Finished func(M, error)
	Dropped  func(n int, cause error)

	// Decode reads what AppendBinary wrote.
	Decode func([]byte) (M, error)
	// Open starts a lane for one part, which is abandoned when ctx ends.
	Open func(ctx context.Context) Dispatch[M]
	// Permit, if set, returns a context that lasts while this instance may send the spool, or nil if it may not.
	Permit func(context.Context) (context.Context, context.CancelFunc)
}

// Dispatch queues a message for its steps, and counts the message's holds in holds. It calls done with the result,
// unless the message is abandoned.
type Dispatch[M any] func(m M, holds *flow.Receipt, done func(error)) error

// Spool is one process's handle on a spool, which other processes may share.
type Spool[M Message] struct {
	Config[M]
	side   *host.Side
	own    *part
	writer batcher.Queue[held]
	// access is a lock that makes a call to the store atomic with the resulting update of the counts.
	access chan struct{}
	drop   atomic.Bool

	mu             sync.Mutex
	maxBytes       int64
	lanes          int64 // the engine's count of opened lanes at the last Put
	parts          map[string]*part
	size           int64 // bytes that are in the store or waiting to be written
	waiting, aside int64
	writing        int64     // bytes that have been put and not yet committed
	unwritten      int       // the share of writing that waits for the next commit
	refusal        error     // why the last write failed, if the spool may drop messages
	refuseUntil    time.Time // new messages are dropped with refusal until this time
	room           flow.Waiters
	surveyed       bool
	progress       time.Time
	busy, quit     bool
}

// held is a record, with the hold that delays its source's acknowledgement until the record is on disk.
type held struct {
	spool.Record
	release func(error)
}

// New returns a spool that writes once the engine has started, and sends after [Spool.Start].
func New[M Message](side *host.Side, c Config[M]) *Spool[M] {
	sp := &Spool[M]{Config: c, side: side, own: newPart(spool.NewPart(c.Name)), access: make(chan struct{}, 1), lanes: -1}
	sp.parts, sp.writer.Send = map[string]*part{sp.own.Part: sp.own}, sp.write
	return sp
}

// Limit sets the spool's maximum size, and whether the spool drops the messages that it cannot store. It must be called
// before the first Put.
func (sp *Spool[M]) Limit(maxBytes int64, drop bool) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.drop.Store(drop)
	sp.maxBytes = maxBytes
	sp.room.Wake()
}

// Unsent returns how many messages this process has yet to send, and whether every message that was put is on disk.
func (sp *Spool[M]) Unsent() (n int, written bool) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	for _, p := range sp.parts {
		n += p.unsent
	}
	return n, sp.writing == 0
}

// Put adds m, and delays its source's acknowledgement until m is on disk. It blocks only while the spool is full.
func (sp *Spool[M]) Put(ctx context.Context, m M) error {
	sp.mu.Lock()
	for {
		full := sp.fullness()
		if full == nil && sp.unwritten < unwrittenBytes {
			break
		}
		if full != nil && sp.drop.Load() {
			sp.mu.Unlock()
			sp.Dropped(1, full)
			return nil
		}
		room := sp.room.Join()
		sp.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			sp.Dropped(1, nil)
			return ctx.Err()
		}
		sp.mu.Lock()
	}
	defer sp.mu.Unlock()
	// A lane that has just opened may have moved here from another instance, whose spooled messages must be sent first.
	lanes := sp.side.Lanes.Load()
	r := spool.Record{Fence: lanes != sp.lanes}
	r.Payload, _ = m.AppendBinary(make([]byte, 0, m.Size()+usualOverhead))
	sp.size, sp.writing, sp.unwritten = sp.size+int64(r.Size()), sp.writing+int64(r.Size()), sp.unwritten+r.Size()
	sp.lanes = lanes
	sp.changed()
	sp.writer.Add(held{r, m.Hold()}, r.Size())
	return nil
}

// write commits a batch of records, and releases the holds on their sources.
func (sp *Spool[M]) write(batch []held) {
	ctx := sp.side.Work
	select {
	case <-sp.side.Started:
	case <-ctx.Done():
	}
	var packer spool.Packer
	size := 0
	for _, h := range batch {
		packer.Add(h.Record)
		size += h.Size()
	}
	sp.update(func() { sp.unwritten -= size })
	err := sp.commit(ctx, packer.Entries, len(batch), int64(size))
	var verdict error
	if err != nil && ctx.Err() != nil {
		verdict, err = errs.ErrAbandoned, nil
	}
	if err != nil || verdict != nil {
		sp.Dropped(len(batch), err)
		sp.update(func() { sp.writing, sp.size, sp.lanes = sp.writing-int64(size), sp.size-int64(size), -1 })
	}
	for _, h := range batch {
		h.release(verdict)
	}
}

// fullness returns the reason why the spool cannot accept messages at present, or nil if it can.
func (sp *Spool[M]) fullness() error {
	switch {
	case sp.size >= sp.maxBytes:
		return fmt.Errorf("the spool is at its cap of %d bytes", sp.maxBytes)
	case sp.refusal != nil && time.Now().Before(sp.refuseUntil):
		return sp.refusal
	}
	return nil
}

// commit writes entries to the store. Unless the spool may drop them, it retries until it succeeds or ctx is done.
func (sp *Spool[M]) commit(ctx context.Context, entries []state.Entry, count int, size int64) error {
	const subject = "spool: writing"
	var delay backoff.Delay
	for tries, start := 1, time.Now(); ; tries++ {
		err := sp.exclusively(ctx, func() error {
			err := sp.side.State.Write(ctx, state.Batch{Append: []state.Addition{{List: sp.own.List, Entries: entries}}})
			if err == nil {
				sp.update(func() {
					sp.writing, sp.waiting, sp.own.unsent = sp.writing-size, sp.waiting+int64(count), sp.own.unsent+count
				})
				sp.own.grown.Raise()
			}
			return err
		})
		switch {
		case err == nil && tries > 1:
			sp.side.Clear(subject, true)
			return nil
		case err == nil || ctx.Err() != nil:
			return err
		case !sp.drop.Load():
			sp.side.Alarm(subject, fmt.Errorf("the source is paused until the spool can be written: %w", err))
		case tries > 1 || time.Since(start) > time.Second: // one quick failure may be just a lost connection
			// This failure delayed the main flow. Drop messages for ten times as long before risking another delay.
			sp.update(func() { sp.refusal, sp.refuseUntil = err, time.Now().Add(10*time.Since(start)) })
			return err
		}
		if err := delay.Wait(ctx); err != nil {
			return err
		}
	}
}

func (sp *Spool[M]) exclusively(ctx context.Context, call func() error) error {
	select {
	case sp.access <- struct{}{}:
		defer func() { <-sp.access }()
		return call()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (sp *Spool[M]) update(change func()) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	change()
	sp.changed()
}

// changed wakes the goroutines that wait for room, and keeps the engine from stopping while the spool has work. The
// caller holds mu.
func (sp *Spool[M]) changed() {
	if sp.unwritten < unwrittenBytes && (sp.size < sp.maxBytes || sp.drop.Load()) {
		sp.room.Wake()
	}
	unsent := !sp.surveyed
	for _, p := range sp.parts {
		unsent = unsent || p.unsent > 0
	}
	switch busy := sp.writing > 0 || unsent && !sp.quit; {
	case busy && !sp.busy:
		sp.busy, sp.progress = true, time.Now()
		sp.side.Activity.Begin()
	case !busy && sp.busy:
		sp.busy = false
		sp.side.Activity.End()
	}
}

// Reread abandons the copies in flight, so that they are read from the store again. It is called after copies have been
// erased from the store.
func (sp *Spool[M]) Reread() {
	sp.update(func() {
		for _, p := range sp.parts {
			if p.stop != nil {
				p.erased = true
				p.stop()
			}
		}
	})
}

// Status returns the spool's size and counts.
func (sp *Spool[M]) Status() status.Spool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return status.Spool{Name: sp.Name, Waiting: max(sp.waiting, 0), Bytes: max(sp.size, 0), MaxBytes: sp.maxBytes, SetAside: sp.aside}
}

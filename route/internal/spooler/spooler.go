// Package spooler fills and drains a spool, which is a queue in the state layer. Each process appends to a part of
// its own and sends it, and takes over the parts of processes that are gone. Package spool has the stored format.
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
	// unwrittenBytes bounds what waits in memory for the next commit.
	unwrittenBytes = 4 << 20
	// usualOverhead is what a stored message takes besides its body and headers.
	usualOverhead = 256
)

// Message is what a spool needs of an exchange.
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
	// Permit, if set, gives the context in which this instance may send the spool, or nil.
	Permit func(context.Context) (context.Context, context.CancelFunc)
}

// Dispatch queues a message for its steps, with holds as its source. It calls done with the result, unless
// the message is abandoned.
type Dispatch[M any] func(m M, holds *flow.Receipt, done func(error)) error

// Spool is one process's share in a spool.
type Spool[M Message] struct {
	Config[M]
	side   *host.Side
	own    *part
	writer batcher.Queue[held]
	// access makes a call of the store and the counts that follow from it one step.
	access chan struct{}
	drop   atomic.Bool

	mu             sync.Mutex
	maxBytes       int64
	lanes          int64 // the engine's count of opened lanes at the last put
	parts          map[string]*part
	size           int64 // of what is in the store, or on its way there
	waiting, aside int64
	writing        int64     // bytes that have been put and not yet written
	unwritten      int       // those of them that wait for the next commit
	refusal        error     // why the last write failed, under Drop
	refuseUntil    time.Time // until when it stands
	room           flow.Waiters
	surveyed       bool
	progress       time.Time
	busy, quit     bool
}

// held is a record whose source waits until it is on disk.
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

// Limit sets the spool's cap, and whether it drops what it cannot take. It comes before the first message.
func (sp *Spool[M]) Limit(maxBytes int64, drop bool) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.drop.Store(drop)
	sp.maxBytes = maxBytes
	sp.room.Wake()
}

// Unsent returns how many messages this process has yet to send, and whether all that were put are on disk.
func (sp *Spool[M]) Unsent() (n int, written bool) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	for _, p := range sp.parts {
		n += p.unsent
	}
	return n, sp.writing == 0
}

// Put adds m, and holds its source until it is on disk. It waits only while the spool is full.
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
	// A lane that has just opened may have been another instance's, whose messages must go first.
	lanes := sp.side.Lanes.Load()
	r := spool.Record{Fence: lanes != sp.lanes}
	r.Payload, _ = m.AppendBinary(make([]byte, 0, m.Size()+usualOverhead))
	sp.size, sp.writing, sp.unwritten = sp.size+int64(r.Size()), sp.writing+int64(r.Size()), sp.unwritten+r.Size()
	sp.lanes = lanes
	sp.changed()
	sp.writer.Add(held{r, m.Hold()}, r.Size())
	return nil
}

// write commits the records that have gathered, and lets their sources go.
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

// fullness returns why the spool takes nothing now, or nil.
func (sp *Spool[M]) fullness() error {
	switch {
	case sp.size >= sp.maxBytes:
		return fmt.Errorf("the spool is at its cap of %d bytes", sp.maxBytes)
	case sp.refusal != nil && time.Now().Before(sp.refuseUntil):
		return sp.refusal
	}
	return nil
}

// commit writes entries. Unless the spool may drop them, that is tried until it succeeds or ctx ends.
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
			sp.side.Alarm(subject, fmt.Errorf("the source is held: %w", err))
		case tries > 1 || time.Since(start) > time.Second: // one quick failure may be just a lost connection
			// The main flow has waited for this failure. It is spared the next for much longer.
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

// changed wakes those who wait for room, and keeps the engine from stopping while there is work.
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

// Reread gives up the copies that are under way, which are then read anew from the store. Some of them have been erased there.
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

// Status returns the extent of the spool.
func (sp *Spool[M]) Status() status.Spool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return status.Spool{Name: sp.Name, Waiting: max(sp.waiting, 0), Bytes: max(sp.size, 0), MaxBytes: sp.maxBytes, SetAside: sp.aside}
}

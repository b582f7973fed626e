package spooler

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/internal/flow"
	"github.com/sakia-go/sakia/route/internal/host"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// InFlight is how many messages of one part may be in flight.
	InFlight = 4 * flow.DefaultInFlight
	// pace is the pause between removals, which lets each removal cover more entries. It is also the polling interval
	// at a fence.
	pace = 100 * time.Millisecond
)

// A sender runs the messages of one part through the spool's steps, for as long as it holds the part's lease.
type sender[M Message] struct {
	*Spool[M]
	part     *part
	queue    Dispatch[M]
	inFlight chan *sentEntry // in the order of the part
}

// A sentEntry is an entry whose messages are in flight. It acts as their source: the entry is removed once all the
// holds on its receipt are released.
type sentEntry struct {
	seq         int64
	size, count int
	receipt     flow.Receipt

	mu    sync.Mutex
	aside map[int]state.Entry // by position in the entry
}

// send sends a part until ctx is done or, if another process wrote the part, until it is empty. It calls counted once
// it has counted the part's messages.
func (sp *Spool[M]) send(ctx context.Context, p *part, counted func()) {
	if sp.exclusively(ctx, func() error { return sp.takeOver(ctx, p) }) != nil {
		return
	}
	counted()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sp.update(func() { p.stop = stop })
	s := &sender[M]{Spool: sp, part: p, queue: sp.Open(ctx), inFlight: make(chan *sentEntry, InFlight)}
	var clearing sync.WaitGroup
	clearing.Go(func() { defer stop(); s.clear(ctx) })
	s.feed(ctx)
	close(s.inFlight)
	clearing.Wait()
}

// call retries a call to the store until it succeeds, and returns false if ctx is done first. Retrying here causes no
// duplicates, whereas restarting the sender would.
func (s *sender[M]) call(ctx context.Context, subject string, try func() error) bool {
	var delay backoff.Delay
	for failed := false; ; failed = true {
		err := s.exclusively(ctx, try)
		if err == nil || ctx.Err() != nil {
			if failed {
				s.side.Clear(subject, err == nil)
			}
			return err == nil
		}
		s.side.Advise(subject, err)
		_ = delay.Wait(ctx)
	}
}

// feed reads the part and queues its messages.
func (s *sender[M]) feed(ctx context.Context) {
	for after := int64(0); ctx.Err() == nil; {
		var entries []state.Entry
		read := func() (err error) {
			entries, err = s.side.State.Read(ctx, s.part.List, after, spool.ReadBytes)
			return err
		}
		if !s.call(ctx, "spool: reading", read) || len(entries) == 0 && (s.part != s.own || !s.part.grown.Wait(ctx)) {
			return
		}
		for _, e := range entries {
			if after = e.Seq; !s.dispatch(ctx, e) {
				return
			}
		}
	}
}

func (s *sender[M]) dispatch(ctx context.Context, e state.Entry) bool {
	sent := &sentEntry{seq: e.Seq, size: len(e.Data), count: e.Count}
	position, readable := 0, 0
	damage := spool.ErrDamaged
	for r, err := range spool.Records(e.Data) {
		position++
		var m M
		at := position
		if err == nil {
			m, err = s.Decode(r.Payload)
		}
		if err != nil {
			damage = err
			sent.setAside(at, r, err)
			continue
		}
		if readable++; r.Fence && !s.awaitOlder(ctx, e.Seq) {
			return false
		}
		if s.queue(m, &sent.receipt, func(err error) { sent.setAside(at, r, err); s.finish(m, err) }) != nil {
			return false
		}
	}
	for range e.Count - readable {
		s.finish(*new(M), damage)
	}
	select {
	case s.inFlight <- sent:
		return true
	case <-ctx.Done():
		return false
	}
}

// awaitOlder waits until no other part has an entry from before seq.
func (s *sender[M]) awaitOlder(ctx context.Context, seq int64) bool {
	var lists []state.Summary
	look := func() (err error) { lists, err = s.side.State.Lists(ctx, spool.Kind, s.Name); return err }
	older := func(l state.Summary) bool { return l.First < seq && l.List != s.part.List && l.Part != spool.Aside }
	for s.call(ctx, "spool: reading", look) {
		if !slices.ContainsFunc(lists, older) {
			return true
		}
		_ = backoff.Sleep(ctx, pace)
	}
	return false
}

func (s *sender[M]) finish(m M, err error) {
	s.side.Produced.Add(1)
	s.update(func() {
		if s.part.unsent > 0 {
			s.part.unsent--
		} else {
			s.Found(1) // a duplicate, from a write or a removal whose outcome was unknown
		}
		s.progress = time.Now()
		s.Finished(m, err)
	})
}

func (sent *sentEntry) setAside(position int, r spool.Record, cause error) {
	if cause == nil {
		return
	}
	sent.mu.Lock()
	defer sent.mu.Unlock()
	if sent.aside == nil {
		sent.aside = map[int]state.Entry{}
	}
	sent.aside[position] = spool.SetAside(r, cause)
}

// clear removes entries from the store in order, each once all of its messages are safe.
func (s *sender[M]) clear(ctx context.Context) {
	var done []*sentEntry
	for next := <-s.inFlight; next != nil && next.receipt.Wait(ctx) == nil; {
		done, next = s.gather(append(done, next))
		if s.call(ctx, "spool: removing", func() error { return s.remove(ctx, done) }) {
			done = nil
			_ = backoff.Sleep(ctx, pace)
		}
		if next == nil {
			next = <-s.inFlight
		}
	}
	if len(done) > 0 { // ctx is done; remove these anyway, or they would be sent again
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*host.LastCall)
		defer cancel()
		_ = s.exclusively(last, func() error { return s.remove(last, done) })
	}
}

// gather appends to done the entries that are already safe. It also returns the first entry that is not safe, if any.
func (s *sender[M]) gather(done []*sentEntry) (_ []*sentEntry, next *sentEntry) {
	for len(s.inFlight) > 0 {
		if next = <-s.inFlight; !next.receipt.Safe() {
			return done, next
		}
		done = append(done, next)
	}
	return done, nil
}

func (s *sender[M]) remove(ctx context.Context, done []*sentEntry) error {
	aside := state.Addition{List: spool.Part(s.Name, spool.Aside)}
	var size, count int64
	for _, sent := range done {
		size, count = size+int64(sent.size), count+int64(sent.count)
		for _, position := range slices.Sorted(maps.Keys(sent.aside)) {
			aside.Entries = append(aside.Entries, sent.aside[position])
		}
	}
	err := s.side.State.Write(ctx, state.Batch{
		Remove: []state.Removal{{List: s.part.List, Through: done[len(done)-1].seq}}, Append: []state.Addition{aside},
	})
	if err == nil {
		s.update(func() { s.size, s.waiting, s.aside = s.size-size, s.waiting-count, s.aside+int64(len(aside.Entries)) })
	}
	return err
}

package route

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
)

const (
	spoolInFlight = 4 * DefaultInFlight
	// spoolPace is the wait between removals, which gathers more into each, and between looks at a fence.
	spoolPace = 100 * time.Millisecond
)

// A sender takes one part of a spool through its steps, for as long as it has the part's lease.
type sender struct {
	*Spool
	part    *part
	queue   *Queue
	parcels chan *parcel // in the order of the part
}

// A parcel is an entry whose exchanges are on their way. It is their source.
type parcel struct {
	seq         int64
	size, count int
	receipt     receipt

	mu    sync.Mutex
	aside map[int]spool.Record // by position in the entry
}

// send returns when ctx ends, or when another process's part is empty. It calls counted once it
// knows what is in the part.
func (sp *Spool) send(ctx context.Context, p *part, counted func()) {
	if sp.exclusively(ctx, func() error { return sp.takeOver(ctx, p) }) != nil {
		return
	}
	counted()
	s := &sender{Spool: sp, part: p, queue: sp.scope.NewQueue("spool", spoolInFlight), parcels: make(chan *parcel, spoolInFlight)}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, s.queue.abandon)
	var clearing sync.WaitGroup
	clearing.Go(func() { defer stop(); s.clear(ctx) })
	s.feed(ctx)
	close(s.parcels)
	clearing.Wait()
}

// call repeats a call of the store until it succeeds, and reports false if ctx ends first. Waiting
// here repeats no exchange, as starting afresh would.
func (s *sender) call(ctx context.Context, subject string, try func() error) bool {
	var delay backoff.Delay
	for failed := false; ; failed = true {
		err := s.exclusively(ctx, try)
		if err == nil || ctx.Err() != nil {
			if failed {
				s.scope.clear(subject, err == nil)
			}
			return err == nil
		}
		s.scope.Advise(subject, err)
		_ = delay.Wait(ctx)
	}
}

// feed reads the part and queues its exchanges.
func (s *sender) feed(ctx context.Context) {
	for after := int64(0); ctx.Err() == nil; {
		var entries []state.Entry
		read := func() (err error) { entries, err = s.store.Read(ctx, s.part.List, after, spool.ReadBytes); return err }
		if !s.call(ctx, "spool: reading", read) || len(entries) == 0 && (s.part != s.own || !s.part.grown.wait(ctx)) {
			return
		}
		for _, e := range entries {
			if after = e.Seq; !s.dispatch(ctx, e) {
				return
			}
		}
	}
}

func (s *sender) dispatch(ctx context.Context, e state.Entry) bool {
	pc := &parcel{seq: e.Seq, size: len(e.Data), count: e.Count}
	position, readable := 0, 0
	damage := spool.ErrDamaged
	for r, err := range spool.Records(e.Data) {
		position++
		ex, at := &Exchange{}, position
		if err == nil {
			err = ex.UnmarshalBinary(r.Payload)
		}
		if err != nil {
			damage = err
			pc.setAside(at, r, err)
			continue
		}
		if readable++; r.Fence && !s.awaitOlder(ctx, e.Seq) {
			return false
		}
		ex.scope, ex.receipt = s.scope, &pc.receipt
		if s.queue.Put(ctx, Job{Exchange: ex, Steps: s.Steps, OnError: s.OnError, Done: func(ex *Exchange, err error, abandoned bool) {
			if !abandoned {
				pc.setAside(at, r, err)
				s.finish(ex, err)
			}
		}}) != nil {
			return false
		}
	}
	for range e.Count - readable {
		s.finish(nil, damage)
	}
	select {
	case s.parcels <- pc:
		return true
	case <-ctx.Done():
		return false
	}
}

// awaitOlder waits until no other part has an entry from before seq.
func (s *sender) awaitOlder(ctx context.Context, seq int64) bool {
	var lists []state.Summary
	look := func() (err error) { lists, err = s.store.Lists(ctx, spool.Kind, s.Name); return err }
	older := func(l state.Summary) bool { return l.First < seq && l.List != s.part.List && l.Part != spool.Aside }
	for s.call(ctx, "spool: reading", look) {
		if !slices.ContainsFunc(lists, older) {
			return true
		}
		_ = backoff.Sleep(ctx, spoolPace)
	}
	return false
}

func (s *sender) finish(ex *Exchange, err error) {
	s.scope.engine.produced.Add(1)
	s.update(func() {
		if s.part.owed > 0 {
			s.part.owed--
		} else {
			s.Found(1) // a repeat, from a write or a removal whose outcome was unknown
		}
		s.progress = time.Now()
		s.Finished(ex, err)
	})
}

func (pc *parcel) setAside(position int, r spool.Record, cause error) {
	if cause == nil {
		return
	}
	pc.mu.Lock()
	defer pc.mu.Unlock()
	if pc.aside == nil {
		pc.aside = map[int]spool.Record{}
	}
	pc.aside[position] = setAside(r, cause)
}

func setAside(r spool.Record, cause error) spool.Record {
	return spool.Record{Note: time.Now().UTC().Format(time.RFC3339) + " " + cause.Error(), Payload: r.Payload}
}

// clear removes the entries whose exchanges are all safe, as far as they are unbroken.
func (s *sender) clear(ctx context.Context) {
	var done []*parcel
	for next := <-s.parcels; next != nil && next.receipt.wait(ctx) == nil; {
		done, next = s.gather(append(done, next))
		if s.call(ctx, "spool: removing", func() error { return s.remove(ctx, done) }) {
			done = nil
			_ = backoff.Sleep(ctx, spoolPace)
		}
		if next == nil {
			next = <-s.parcels
		}
	}
	if len(done) > 0 { // ctx has ended, and these would be sent again
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*lastCall)
		defer cancel()
		_ = s.exclusively(last, func() error { return s.remove(last, done) })
	}
}

// gather adds to done the parcels that are safe already, and returns the first that is not, if any.
func (s *sender) gather(done []*parcel) (_ []*parcel, next *parcel) {
	for len(s.parcels) > 0 {
		if next = <-s.parcels; !next.receipt.safe() {
			return done, next
		}
		done = append(done, next)
	}
	return done, nil
}

func (s *sender) remove(ctx context.Context, done []*parcel) error {
	aside := state.Addition{List: spool.Part(s.Name, spool.Aside)}
	var size, count int64
	for _, pc := range done {
		size, count = size+int64(pc.size), count+int64(pc.count)
		for _, position := range slices.Sorted(maps.Keys(pc.aside)) {
			aside.Entries = append(aside.Entries, state.Entry{Count: 1, Data: spool.Append(nil, pc.aside[position])})
		}
	}
	err := s.store.Write(ctx, state.Batch{
		Remove: []state.Removal{{List: s.part.List, Through: done[len(done)-1].seq}}, Append: []state.Addition{aside},
	})
	if err == nil {
		s.update(func() { s.size, s.waiting, s.aside = s.size-size, s.waiting-count, s.aside+int64(len(aside.Entries)) })
	}
	return err
}

package kafka

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sakia-go/sakia/route"
)

// A stage buffers the records that one attempt to route a message has sent, until their transaction ends.
type stage struct {
	committer *committer
	offset    int64

	mu      sync.Mutex
	records []*record
	then    []func(committed bool)
	ended   bool
}

// add buffers a record whose partition has been chosen. If the broker rejected the record in an earlier transaction,
// add returns that error instead.
func (s *stage) add(r *record) error {
	r.offset = s.offset
	if err := s.committer.refusals.of(r); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = append(s.records, r)
	return nil
}

func (s *stage) sent() []*record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records
}

// Then arranges for f to be called when the stage's transaction ends.
func (s *stage) Then(f func(committed bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended { // it was aborted, since a commit would have waited for the caller
		f(false)
	} else {
		s.then = append(s.then, f)
	}
}

func (s *stage) end(committed bool) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.then {
		f(committed)
	}
	s.then, s.ended = nil, true
}

// errRefused is the result of a transaction that contained a record which the broker rejected.
var errRefused = errors.New("a record was refused")

// refusals remembers the records that the broker has rejected. A rejection arrives after the send has returned, so the
// transaction is aborted and its messages are routed again. On that attempt the send fails with the remembered error,
// which reaches the route's error handler.
type refusals struct {
	mu  sync.Mutex
	all []refusal
}

type refusal struct {
	err     error
	topic   string
	offset  int64 // the offset of the source record, or -1 if the whole topic is rejected
	size    int   // only a record of at least this size matches
	keyless bool
	since   time.Time
	// term is how long the refusal applies. The cause may get fixed, so the record is then offered to the broker again,
	// at growing intervals.
	term time.Duration
}

func (f refusal) covers(r *record) bool {
	return f.topic == r.topic.name && (f.offset < 0 || f.offset == r.offset && f.keyless == (r.Key == nil) && r.size >= f.size)
}

func (rs *refusals) add(r *record, err error) {
	const shortest, longest = 30 * time.Second, 10 * time.Minute
	f := refusal{err: fmt.Errorf("topic %s: %w", r.topic.name, err), topic: r.topic.name, offset: -1, keyless: r.Key == nil, since: time.Now(), term: shortest}
	if blamesRecord(err) {
		f.offset, f.err = r.offset, refusedRecord(r.size, err)
	}
	if among(err, tooLarge) {
		f.size = r.size - r.size/10 // on the next attempt, a timestamp or an ID may change the size
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.all = append(slices.DeleteFunc(rs.all, func(old refusal) bool {
		if old.covers(r) {
			f.term = min(2*old.term, longest)
		}
		return old.covers(r) || time.Since(old.since) > 2*old.term
	}), f)
}

func (rs *refusals) of(r *record) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, f := range rs.all {
		if f.covers(r) && time.Since(f.since) < f.term {
			return f.err
		}
	}
	return nil
}

func refusedRecord(size int, err error) error {
	return route.Permanent(fmt.Errorf("a record of %d bytes was refused: %w", size, err))
}

package processors

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/batcher"
	"github.com/sakia-go/sakia/internal/seen"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

type keySpace struct {
	name     string
	memory   int
	lifetime time.Duration
}

// seenKeys is the repository of an idempotent consumer.
type seenKeys struct {
	keySpace
	scope     *route.Scope
	store     state.Store // nil if the keys are kept in memory
	unwritten batcher.Queue[string]

	mu       sync.Mutex
	known    seen.Recent
	inFlight map[string][]func(error) // the keys being processed, each with the holds to release when it ends
}

func openKeys(s *route.Scope, space keySpace) (*seenKeys, error) {
	var store state.Store
	var err error
	if space.memory == 0 {
		store, err = s.State()
	}
	return route.Shared(s, space, func() *seenKeys {
		k := &seenKeys{keySpace: space, scope: s, store: store, known: seen.Recent{Size: space.memory}, inFlight: map[string][]func(error){}}
		k.unwritten.Send = k.write
		return k
	}), err
}

// begin reports whether key is new. If it is, the caller must later call end or remember. While begin waits for the
// state layer, the lane's next message may enter the step.
func (k *seenKeys) begin(ctx context.Context, ex *route.Exchange, key string) (bool, error) {
	k.mu.Lock()
	holds, inFlight := k.inFlight[key]
	if inFlight {
		k.inFlight[key] = append(holds, ex.Hold())
	}
	if inFlight || k.known.Has(key) {
		k.mu.Unlock()
		return false, nil
	}
	k.inFlight[key] = nil
	k.mu.Unlock()
	if k.store == nil {
		return true, nil
	}
	l := &lookup{id: seen.Key(k.name, key).ID}
	look := func() error {
		return batch.Write(ctx, ex, k, l, len(l.id), func() batch.Sink[*lookup] {
			return batch.Sink[*lookup]{Subject: "idempotent keys " + k.name + ": reading", Commit: k.lookUp}
		})
	}
	err := look()
	if err != nil && ctx.Err() == nil { // retry until the state layer recovers, as for a broker
		err = route.Persist(ctx, ex, err, look)
	}
	repeat := err == nil && l.found
	if repeat || err != nil {
		k.end(key, err)
	}
	return !repeat, err
}

// A lookup is a query for one key in the state layer, and its result.
type lookup struct {
	id    string
	found bool
}

// lookUp runs a batch of lookups as one query.
func (k *seenKeys) lookUp(ctx context.Context, _ *route.Scope, all []*lookup) error {
	ids := make([]string, len(all))
	for i, l := range all {
		ids[i] = l.id
	}
	found, err := state.GetAll(ctx, k.store, seen.Key(k.name, "").Space, ids)
	for _, l := range all {
		_, l.found = found[l.id]
	}
	if err != nil {
		return batch.Refused(err)
	}
	return nil
}

func (k *seenKeys) end(key string, verdict error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, release := range k.inFlight[key] {
		release(verdict)
	}
	delete(k.inFlight, key)
}

// remember stores key, in one batch with any other keys that are waiting, and then calls release.
func (k *seenKeys) remember(key string, release func(error)) {
	k.mu.Lock()
	k.inFlight[key] = append(k.inFlight[key], release)
	if k.store == nil {
		k.known.Add(key)
		k.mu.Unlock()
		k.end(key, nil)
		return
	}
	k.mu.Unlock()
	k.unwritten.Add(key, 0)
}

func (k *seenKeys) write(keys []string) {
	ctx, subject := k.scope.Context(), "idempotent keys "+k.name
	var batch state.Batch
	for _, key := range keys {
		batch.Put = append(batch.Put, state.Value{Key: seen.Key(k.name, key), Lifetime: k.lifetime})
	}
	var delay backoff.Delay
	// The first attempt ignores a shutdown, so that the keys of a caller's last messages are still stored.
	err := k.store.Write(context.WithoutCancel(ctx), batch)
	for ; err != nil && delay.Wait(ctx) == nil; err = k.store.Write(ctx, batch) {
		k.scope.Report(subject, fmt.Errorf("storing: %w", err))
	}
	k.scope.Report(subject, err)
	for _, key := range keys {
		k.end(key, err)
	}
}

// Close waits until all pending keys are written. The engine calls it when it stops.
func (k *seenKeys) Close() error {
	k.unwritten.Wait()
	return nil
}

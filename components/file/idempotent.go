package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sakia-go/sakia/internal/seen"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// remembered is the number of keys kept in memory. It is the size of Camel's default idempotent repository.
const remembered = 1000

// routedKeys stores the keys of the files that an idempotent source has routed. The source's mutex guards it.
type routedKeys struct {
	template route.Expression // nil if the key is the file's path
	name     string
	store    state.Store // nil if the keys are kept in memory
	recent   seen.Recent
}

// isIdempotent reports whether the source skips duplicates. As in Camel, setting a key or a repository implies that it
// does.
func (o options) isIdempotent() bool {
	return o.Idempotent == "true" || o.Idempotent == "" && o.Key+o.Repository != ""
}

func newRoutedKeys(scope *route.Scope, o options) (*routedKeys, error) {
	if !o.isIdempotent() {
		return nil, nil
	}
	k := &routedKeys{name: strings.TrimPrefix(o.Repository, "#"), recent: seen.Recent{Size: remembered}}
	var keyErr, storeErr error
	if o.Key != "" {
		if k.template, keyErr = scope.Simple(o.Key); keyErr != nil {
			keyErr = fmt.Errorf("idempotentKey: %w", keyErr)
		}
	}
	if k.name != "" {
		k.store, storeErr = scope.State()
	}
	return k, errors.Join(keyErr, storeErr)
}

func (k *routedKeys) has(ctx context.Context, key string) (bool, error) {
	if k.store == nil {
		return k.recent.Has(key), nil
	}
	value, err := k.store.Get(ctx, seen.Key(k.name, key))
	return value != nil, err
}

func (k *routedKeys) remember(ctx context.Context, key string) error {
	if k == nil {
		return nil
	} else if k.store == nil {
		k.recent.Add(key)
		return nil
	}
	if err := k.store.Write(ctx, state.Batch{Put: []state.Value{{Key: seen.Key(k.name, key)}}}); err != nil {
		return fmt.Errorf("storing its idempotent key: %w", err)
	}
	return nil
}

// admitted selects the finished files that this poll routes. It applies maxMessagesPerPoll and skips duplicates.
func (s *source) admitted(ctx context.Context, finished []*file) (admitted []*file, err error) {
	if s.keys == nil {
		if s.Most > 0 && len(finished) > s.Most {
			return finished[:s.Most], nil
		}
		return finished, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	unfinished := map[string]bool{} // keys in flight; another file with such a key waits for the outcome
	for _, f := range s.files {
		if f.inFlight || f.cleanUp != nil {
			unfinished[f.key] = true
		}
	}
	for _, f := range finished {
		if s.Most > 0 && len(admitted) == s.Most {
			break
		} else if !f.movedAt.IsZero() { // bytes appended to a moved file are not a duplicate
			admitted = append(admitted, f)
			continue
		}
		if f.key, err = s.keyOf(ctx, f); err != nil {
			return nil, err
		}
		switch repeat, err := s.keys.has(ctx, f.key); {
		case err != nil:
			return nil, err
		case repeat:
			f.done = f.seen
			s.in.Logger().Info("skipping a file, because a file with the same idempotent key has been routed", "route", s.in.RouteID(), "file", f.path)
		case !unfinished[f.key]:
			f.routed, unfinished[f.key], admitted = 0, true, append(admitted, f) // a new key makes it a new file, read from the start
		}
	}
	return admitted, nil
}

func (s *source) keyOf(ctx context.Context, f *file) (string, error) {
	if s.keys.template == nil {
		return filepath.Abs(f.path)
	}
	ex := s.message(f.name, f.seen, "")
	ex.Headers.Set("CamelFileLength", int(f.seen.Size()))
	key, err := s.keys.template.Evaluate(ctx, ex)
	return route.Text(key), err
}

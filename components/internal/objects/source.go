package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/components/internal/pull"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// pollsBetweenTries is how many polls pass before the source retries an object that the store refused to read or
// delete.
const pollsBetweenTries = 100

type version struct{ name, tag string }

// A refusal records why an object is being skipped while the other objects are processed.
type refusal struct {
	err    error
	routed bool // the object has been routed, and only the delete remains
	poll   int
}

// progress records which of a store's objects a route has finished or skipped. It survives a failed Read.
type progress struct {
	mu      sync.Mutex
	done    map[version]bool
	refused map[version]refusal
	polls   int
}

type reader[K comparable] struct {
	Endpoint[K]
	*progress
	in    *route.Intake
	store Store
}

// Read delivers the objects in order of name. If objects are not deleted after reading, each version is delivered once
// per run.
func (e Endpoint[K]) Read(ctx context.Context, in *route.Intake) error {
	store, err := e.Open(in.Scope)
	if err != nil {
		return err
	}
	type key struct{ route string }
	r := reader[K]{e, route.Shared(in.Scope, key{in.RouteID()}, func() *progress {
		return &progress{done: map[version]bool{}, refused: map[version]refusal{}}
	}), in, store}
	return pull.Source[Object]{
		Channel: e.Label, InFlight: route.DefaultInFlight, Delay: max(e.Delay, time.Millisecond), Polls: e.Polls, Fetch: r.list, Open: r.open, Finish: r.finish,
	}.Read(ctx, in)
}

func (r reader[K]) list(ctx context.Context) (due []Object, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.polls++
	var passed, refused tally
	present := map[version]bool{}
	for o, err := range r.store.List(ctx, r.Prefix+r.Name) {
		if err != nil {
			return nil, err
		}
		v := version{o.Name, o.Version}
		last, isRefused := r.refused[v]
		if present[v] = isRefused; errors.Is(last.err, ErrArchived) {
			passed.add(o, last.err)
		} else if isRefused {
			refused.add(o, last.err)
		}
		switch {
		case r.done[v] || strings.HasSuffix(o.Name, "/") || r.Name != "" && o.Name != r.Prefix+r.Name:
		case isRefused && r.polls < last.poll+pollsBetweenTries:
		case o.Archived:
			passed.add(o, ErrArchived)
		case o.Size > int64(r.in.Limits().MessageSize):
			passed.add(o, fmt.Errorf("it has %d bytes, which is above the limit", o.Size))
		default:
			due = append(due, o)
		}
		if len(due) == route.DefaultInFlight {
			return due, nil // the listing is incomplete, so leave the health reports unchanged
		}
	}
	maps.DeleteFunc(r.refused, func(v version, _ refusal) bool { return !present[v] })
	r.in.Advise(r.Label, passed.err())
	r.in.Report(r.Label+": objects that the store refuses", refused.err())
	return due, nil
}

// A tally counts skipped objects, and keeps the first one's error as an example.
type tally struct {
	first error
	count int
}

func (t *tally) add(o Object, why error) {
	if t.count++; t.first == nil {
		t.first = fmt.Errorf("%s stays where it is: %w", o.Name, why)
	}
}

func (t *tally) err() error {
	if t.count > 1 {
		return fmt.Errorf("%w; %d more stay too", t.first, t.count-1)
	}
	return t.first
}

// settle records the result of reading or deleting one object. It returns an error only if the failure is not specific
// to that object.
func (r reader[K]) settle(o Object, routed bool, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch v := (version{o.Name, o.Version}); {
	case err == nil || errors.Is(err, fs.ErrNotExist):
		delete(r.refused, v)
	case errors.Is(err, ErrArchived) || batch.IsRefused(err) || route.IsPermanent(err):
		if routed {
			err = fmt.Errorf("it has been routed, but cannot be deleted: %w", err)
		}
		r.refused[v] = refusal{err, routed, r.polls}
	default:
		return err
	}
	return nil
}

func (r reader[K]) finish(ctx context.Context, all []Object) error {
	for _, o := range all {
		if !r.Delete {
			r.mu.Lock()
			r.done[version{o.Name, o.Version}] = true
			r.mu.Unlock()
		} else if err := r.settle(o, true, r.store.Delete(ctx, o)); err != nil {
			return err
		}
	}
	return nil
}

func (r reader[K]) open(ctx context.Context, o Object) (*route.Exchange, error) {
	r.mu.Lock()
	routed := r.refused[version{o.Name, o.Version}].routed
	r.mu.Unlock()
	if routed {
		return nil, r.finish(ctx, []Object{o})
	}
	body, err := r.read(ctx, &o)
	if failure := r.settle(o, false, err); err != nil {
		return nil, failure
	}
	ex := route.NewExchange(nil)
	ex.Origin.ID, ex.Origin.Position = o.Name, o.Version
	for _, name := range slices.Sorted(maps.Keys(o.Metadata)) {
		text, _ := url.PathUnescape(o.Metadata[name])
		if packed, err := jsondoc.Parse(text, 1); err == nil && strings.EqualFold(name, headersKey) {
			for h := range packed.Children() {
				ex.Headers.Accept(h.Key(), h.Text())
			}
		} else {
			ex.Headers.Accept(name, o.Metadata[name])
		}
	}
	ex.Headers.Add(r.NameHeader, o.Name)
	ex.Headers.Add(route.FileNameHeader, strings.TrimPrefix(o.Name[strings.LastIndexByte(r.Prefix, '/')+1:], "/"))
	for _, h := range [][2]string{{"ContentType", o.ContentType}, {"ContentEncoding", o.ContentEncoding}} {
		if h[1] != "" {
			ex.Headers.Add(r.HeaderPrefix+h[0], h[1])
		}
	}
	_ = ex.SetBody(frozen.String(body)) // cannot fail for text
	if o.ContentEncoding == "" {
		ex.SetCharset(string(textio.InContentType(o.ContentType)))
	}
	return ex, nil
}

func (r reader[K]) read(ctx context.Context, o *Object) ([]byte, error) {
	content, err := r.store.Get(ctx, o)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	body, err := io.ReadAll(io.LimitReader(content, o.Size+1))
	// On a store that ignores If-Match, the object may have been replaced. The next listing then clears this error.
	if err == nil && int64(len(body)) != o.Size {
		err = batch.Refused(fmt.Errorf("it is listed with %d bytes, but its content has a different size", o.Size))
	}
	return body, err
}

package inquiry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Outcome is the result of an action on a selection of dead letters.
type Outcome struct {
	Results []Result `json:"results"`
	Notes   []string `json:"notes,omitempty"`
}

// Result is the result of an action on one dead letter.
type Result struct {
	ID        string `json:"id"`
	MessageID string `json:"message_id,omitempty"`
	// Result is the dead letter's new status, or "edited", "skipped" or "failed". In a dry run, a change is prefixed
	// with "would be".
	Result string `json:"result"`
	Detail string `json:"detail,omitempty"`
}

const skipped, failed = "skipped", "failed"

// Err returns an error that counts the dead letters for which the action did not complete, or nil if there are none.
func (o Outcome) Err() error {
	n := 0
	for _, r := range o.Results {
		if r.Result == failed || r.Result == letters.Queued || r.Result == letters.FailedAgain {
			n++
		}
	}
	if n > 0 {
		return fmt.Errorf("the action did not complete for %s of %d", count(n, "dead letter", "dead letters"), len(o.Results))
	}
	return nil
}

// An acting is the state of one edit, discard or redrive.
type acting struct {
	*Desk
	Outcome
	dry bool
	// named is true if the dead letters were selected by ID, so that each skipped one gets a result. Otherwise skipped
	// dead letters are only counted in passed, by status.
	named  bool
	passed map[string]int
	change letters.Change
}

func (d *Desk) act(ctx context.Context, name string, s Selection, dry bool, each func(*acting, *letter) (remove bool, err error), then func(*acting) error) (Outcome, error) {
	a := &acting{Desk: d, dry: dry, named: len(s.IDs) > 0, passed: map[string]int{}, Outcome: Outcome{Results: []Result{}}}
	if dry {
		name += " --dry-run"
	}
	var err error
	a.Notes, err = d.pick(ctx, "dlq "+name, s, func(l *letter) (bool, error) { return each(a, l) }, func() error { return then(a) })
	for _, status := range slices.Sorted(maps.Keys(a.passed)) {
		a.Notes = append(a.Notes, fmt.Sprintf("%s with the status %s left alone", count(a.passed[status], "dead letter", "dead letters"), status))
	}
	return a.Outcome, err
}

func (a *acting) addResult(l *letter, result, detail string) {
	if a.dry && result != skipped && result != failed {
		result = "would be " + result
	}
	a.Results = append(a.Results, Result{l.ID, cmp.Or(l.MessageID, l.Place), result, detail})
}

func (a *acting) skip(l *letter) {
	if !a.named {
		a.passed[l.Status]++
		return
	}
	detail := "its status is " + l.Status
	if last := l.History.Last(); last.Who != "" {
		detail += fmt.Sprintf(", by %s at %s", last.Who, moment(last.Time))
	}
	a.addResult(l, skipped, detail)
}

func (a *acting) flush(ctx context.Context) error {
	batch := a.change.Batch
	if a.change = (letters.Change{}); a.dry || batch.Put == nil {
		return nil
	}
	return a.State.Write(ctx, batch)
}

func (a *acting) hold(l *letter) {
	if !l.held {
		a.change.Hold(l.ref(), l.versions[0])
	}
}

// isGone reports whether a dead letter's content has been deleted, so that it cannot be edited or sent.
func (l *letter) isGone() bool {
	return l.Status == letters.Erased || l.Status == letters.Discarded && l.held
}

// Edit is a change to a dead letter.
type Edit struct {
	// Body is the new body, or nil to keep the current body.
	Body *string `json:"body,omitempty"`
	// Headers lists the headers to set. A nil value removes the header.
	Headers map[string]*string `json:"headers,omitempty"`
}

// Edit changes the message that a redrive of the selected dead letters will send. The original and all earlier edits
// are kept. A new body can be given to only one dead letter at a time.
func (d *Desk) Edit(ctx context.Context, s Selection, e Edit, dry bool) (Outcome, error) {
	switch limit := d.Engine.Scope().Limits().MessageSize; {
	case e.Body == nil && len(e.Headers) == 0:
		return Outcome{}, invalid("give a new body, or headers to change")
	case e.Body != nil && len(s.IDs) != 1:
		return Outcome{}, invalid("a new body needs the ID of one dead letter")
	case e.Body != nil && len(*e.Body) > limit:
		return Outcome{}, invalid("the body is above the limit of %d bytes", limit)
	}
	edited := 0
	return d.act(ctx, "edit", s, dry, func(a *acting, l *letter) (bool, error) {
		if l.isGone() || l.Status != cmp.Or(s.Status, letters.Open) {
			a.skip(l)
			return false, nil
		} else if edited++; e.Body != nil && edited > 1 {
			a.change, a.Results = letters.Change{}, nil
			return false, invalid("several dead letters match that message; give the ID of one of them")
		}
		version := route.NewExchange(nil)
		if version.TakeBody(l.current); e.Body != nil {
			_ = version.SetBody([]byte(*e.Body)) // setting bytes cannot fail
		}
		for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
			if version.Headers.Add(name, nil); e.Headers[name] != nil {
				version.Headers.Set(name, *e.Headers[name])
			}
		}
		stored, _ := version.AppendBinary(nil) // it never fails
		a.hold(l)
		a.change.Hold(l.ref(), stored)
		// If sakia ctl resend sent the dead letter, its history does not contain its status yet, so record that too.
		if l.History = a.change.Mark(l.ID, l.History, a.mark(letters.Edited)); l.History.Last().Action != l.Status {
			a.change.Mark(l.ID, l.History, a.mark(l.Status))
		}
		a.addResult(l, letters.Edited, "")
		return false, nil
	}, func(a *acting) error {
		if edited == 0 && len(a.Results)+len(a.passed) > 0 {
			return errors.New("no dead letter was edited, since none is open; to edit one anyway, select its status with --status")
		}
		return a.flush(ctx)
	})
}

// Discard abandons the selected dead letters. Those in the state layer or in a folder are deleted. Those in Kafka or in
// a store remain there, and are marked as discarded.
func (d *Desk) Discard(ctx context.Context, s Selection, dry bool) (Outcome, error) {
	return d.act(ctx, "discard", s, dry, func(a *acting, l *letter) (bool, error) {
		if l.Status == letters.Discarded || l.Status == letters.Erased {
			a.skip(l)
			return l.removable && !dry, nil // an earlier run may have stopped before deleting the file
		}
		a.blank(&a.change, l, letters.Discarded)
		if err := a.flush(ctx); err != nil {
			return false, err
		} else if l.inChannel && !l.removable {
			a.addResult(l, letters.Discarded, "its channel keeps it until retention removes it")
		} else {
			a.addResult(l, letters.Discarded, "")
		}
		return !dry, nil
	}, func(*acting) error { return nil })
}

// Redrive says where dead letters are sent again. By default each goes through the route that dead-lettered it.
type Redrive struct {
	// Through, if set, is the route to use instead, which a dead letter that names no route requires. To, if set, is an
	// endpoint that receives the messages directly, without a route.
	Through string `json:"through,omitempty"`
	To      string `json:"to,omitempty"`
	// WithoutHeaders has the same meaning as in [route.Resend].
	WithoutHeaders bool `json:"without_headers,omitempty"`
}

// Redrive sends the selected dead letters again. Unless the selection gives a status, it sends those that are open or
// queued. To send them through a route, it queues them in the state layer, and waits for as long as an engine that runs
// the route is processing them.
func (d *Desk) Redrive(ctx context.Context, s Selection, r Redrive, dry bool) (Outcome, error) {
	const batch = 200
	to, err := route.ParseURI(r.To)
	if r.To != "" && err == nil {
		_, err = d.Engine.Scope().To(to)
	}
	if r.To != "" && err != nil {
		return Outcome{}, invalid("%w", err)
	} else if r.To != "" && r.Through != "" {
		return Outcome{}, invalid("send dead letters either through a route or to an endpoint, not both")
	}
	queued := map[string]string{} // route ID by dead letter ID
	return d.act(ctx, "redrive", s, dry, func(a *acting, l *letter) (bool, error) {
		through := cmp.Or(r.Through, l.Route)
		switch {
		case l.isGone() || l.Status != cmp.Or(s.Status, letters.Open) && l.Status != letters.Queued || queued[l.ID] != "":
			a.skip(l)
		case l.flaw != nil:
			a.addResult(l, failed, l.flaw.Error())
		case r.To != "":
			return false, a.send(ctx, l, to, r.WithoutHeaders)
		case through == "":
			a.addResult(l, failed, "it names no route; give one with --through, or an endpoint with --to")
		case dry:
			a.addResult(l, letters.Redriven, "through route "+through)
		default:
			a.hold(l)
			a.change.Queue(through, letters.Order{Ref: l.ref(), Who: d.Who, WithoutHeaders: r.WithoutHeaders}, l.History)
			a.addResult(l, letters.Queued, fmt.Sprintf("no instance on this state runs the route %s now; the first instance that does will send it", through))
			if queued[l.ID] = through; len(queued)%batch == 0 {
				return false, a.flush(ctx)
			}
		}
		return false, nil
	}, func(a *acting) error { return cmp.Or(a.flush(ctx), a.await(ctx, queued)) })
}

func (a *acting) send(ctx context.Context, l *letter, to route.URI, withoutHeaders bool) error {
	const timeout = time.Minute
	ex, _, err := route.Internal(private.Key).ReviveHeld(a.Engine, l.versions, withoutHeaders)
	sending, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err == nil && !a.dry {
		err = a.Engine.Send(sending, to.Encode(), ex)
	}
	if sending.Err() != nil { // stop, since each remaining send would also time out
		a.addResult(l, failed, "no answer")
		return fmt.Errorf("%s has not responded, so the remaining dead letters were not sent", to)
	} else if err != nil {
		a.addResult(l, failed, err.Error())
		return nil
	}
	mark := a.mark(letters.Redriven)
	mark.Through = to.String()
	a.change.Mark(l.ID, l.History, mark)
	a.addResult(l, letters.Redriven, "to "+to.String())
	return a.flush(ctx)
}

// await fills in the results of the queued dead letters. It returns when all have a result, or when no engine is
// sending them.
func (a *acting) await(ctx context.Context, queued map[string]string) error {
	const timeout, pace = 3 * time.Second, 100 * time.Millisecond // an engine polls twice a second
	for moved := time.Now(); len(queued) > 0 && time.Since(moved) < timeout; {
		if err := backoff.Sleep(ctx, pace+time.Duration(len(queued))*100*time.Microsecond); err != nil {
			return err
		}
		histories, err := letters.Histories(ctx, a.State, slices.Collect(maps.Keys(queued))...)
		if err != nil {
			return err
		}
		for i, r := range a.Results {
			if last := histories[r.ID].Last(); r.Result == letters.Queued && last.Action != letters.Queued {
				delete(queued, r.ID)
				a.Results[i].Result, a.Results[i].Detail, moved = last.Action, cmp.Or(last.Detail, "through route "+last.Through), time.Now()
				if last.Action == letters.Open {
					a.Results[i].Result = failed
				}
			}
		}
		for _, id := range slices.Compact(slices.Sorted(maps.Values(queued))) {
			if busy, err := a.State.Get(ctx, letters.Busy(id)); err != nil {
				return err
			} else if busy != nil {
				moved = time.Now()
			}
		}
	}
	return nil
}

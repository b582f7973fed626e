package inquiry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/mask"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// Selection selects dead letters. An empty field matches every dead letter.
type Selection struct {
	// Channel is a URI. If it is empty, the selection covers every dead letter channel that routes on this state layer
	// have used.
	Channel string `json:"channel,omitempty"`
	// IDs selects dead letters by their own ID or location, or by the ID or position of the failed message.
	IDs []string `json:"ids,omitempty"`
	Period
	// Cause is text to find in the dead letter's route, step or error, ignoring case.
	Cause string `json:"cause,omitempty"`
	// Where is a condition in expr. It is evaluated on the message as it would be redriven.
	Where  string `json:"where,omitempty"`
	Status string `json:"status,omitempty"`
}

var statuses = []string{letters.Open, letters.Queued, letters.Redriven, letters.FailedAgain, letters.Discarded, letters.Erased}

// ChannelURI returns a pointer to s.Channel. It lets a caller validate and complete the channel of any request type
// that embeds a Selection.
func (s *Selection) ChannelURI() *string { return &s.Channel }

// PicksAll reports whether the selection matches every dead letter in its channels.
func (s Selection) PicksAll() bool {
	return len(s.IDs) == 0 && s.Since+s.Until+s.Cause+s.Where+s.Status == ""
}

// audit formats the selection for the audit log, masking anything that could be a value from a message.
func (s Selection) audit() string {
	s.IDs = slices.Clone(s.IDs)
	for i, id := range s.IDs {
		s.IDs[i] = cmp.Or(letters.ID(id, "", ""), "***")
	}
	if s.Channel, s.Where = "", mask.Values(s.Where); s.Cause != "" {
		s.Cause = "***"
	}
	return route.Text(s)
}

// A picking is the state of one pass over the dead letters that a Selection matches.
type picking struct {
	*Desk
	Selection
	period  route.Range
	where   route.Expression
	misfits archive.Misfits
	found   map[string]bool // the IDs that have matched a dead letter
	notes   []string
}

// pick records an action in the audit log, calls visit for each selected dead letter, and finally calls then. It
// returns notes about anything that it skipped.
func (d *Desk) pick(ctx context.Context, action string, s Selection, visit func(*letter) (remove bool, err error), then func() error) (notes []string, err error) {
	p := &picking{Desk: d, Selection: s, found: map[string]bool{}}
	if p.period, err = s.parse(); err != nil {
		return nil, err
	} else if s.Status != "" && !slices.Contains(statuses, s.Status) {
		return nil, invalid("%w", option.NotAmong("status", s.Status, statuses))
	} else if s.Where != "" {
		if p.where, err = d.Condition(s.Where); err != nil {
			return nil, invalid("%w", err)
		}
	}
	channels, err := d.channels(ctx, s.Channel)
	target := "every channel"
	switch {
	case err != nil:
		return nil, err
	case channels == nil:
		return nil, refusal{errors.New("no route that has run on this state has a dead letter channel; name one, such as kafka:orders.dead"), route.ErrNotFound}
	case s.Channel != "":
		target = channels[0].name
	}
	err = d.audited(ctx, action, target, s.audit(), func() error { return errors.Join(p.each(ctx, channels, visit), then()) })
	return p.notes, err
}

func (p *picking) each(ctx context.Context, channels []channel, visit func(*letter) (bool, error)) (err error) {
	for _, c := range channels {
		// Continue after an error, so that one broker that is down does not hide the dead letters on the others.
		if channelErr := p.eachLetter(ctx, c, func(l *letter) (bool, error) {
			if !p.picks(ctx, l) {
				return false, nil
			}
			return visit(l)
		}); errors.Is(channelErr, errUnread) {
			p.notes = append(p.notes, channelErr.Error())
		} else {
			err = errors.Join(err, channelErr)
		}
	}
	if p.misfits.All() {
		return errors.Join(err, invalid("the condition fails on every dead letter: %w", errors.Unwrap(p.misfits.First)))
	} else if p.misfits.Count > 0 {
		p.notes = append(p.notes, fmt.Sprintf("the condition fails on %d of the dead letters, which are left out: %v", p.misfits.Count, errors.Unwrap(p.misfits.First)))
	}
	if i := slices.IndexFunc(p.IDs, func(id string) bool { return !p.found[id] }); i >= 0 && err == nil {
		return refusal{fmt.Errorf("ID number %d of those given matches no dead letter; sakia dlq list shows the IDs", i+1), route.ErrNotFound}
	}
	return err
}

func (p *picking) picks(ctx context.Context, l *letter) bool {
	named := len(p.IDs) == 0
	for _, id := range p.IDs {
		if id != "" && slices.Contains([]string{l.ID, l.Place, l.MessageID, l.Position}, id) {
			named, p.found[id] = true, true
		}
	}
	if !named || !p.period.Has(l.FailedAt) || cmp.Or(p.Status, l.Status) != l.Status ||
		p.Cause != l.Cause && !strings.Contains(strings.ToLower(l.Route+": "+l.Step+": "+l.Error), strings.ToLower(p.Cause)) {
		return false
	} else if p.where == nil {
		return true
	}
	seen, _ := p.see(ctx, l.current) // redact first, so that a condition cannot confirm a guess
	match, err := route.Match(ctx, p.where, seen)
	p.misfits.Add(0, err)
	return match
}

// see returns a message in the form that the caller may see. If redaction fails, it returns only the message's shape
// (see [shown.Shape]), and false.
func (d *Desk) see(ctx context.Context, ex *route.Exchange) (*route.Exchange, bool) {
	if d.Redact == nil {
		return ex, true
	} else if redacted := shown.Redacted(ctx, d.Redact, ex, false); redacted != nil {
		return redacted, true
	}
	return shown.Shape(ex), false
}

// Listing lists dead letters, grouped by cause. The cause with the most open dead letters comes first.
type Listing struct {
	Causes  []Cause  `json:"causes"`
	Letters []Letter `json:"letters"`
	Notes   []string `json:"notes,omitempty"`
}

// Cause counts the dead letters that failed in the same way.
type Cause struct {
	Cause   string `json:"cause"`
	Open    int    `json:"open"`
	Letters int    `json:"letters"`
}

// List describes the selected dead letters. If it returns an error, the listing still contains those that could be
// read.
func (d *Desk) List(ctx context.Context, s Selection) (Listing, error) {
	list, counts := Listing{Causes: []Cause{}, Letters: []Letter{}}, map[string]*Cause{}
	notes, err := d.pick(ctx, "dlq list", s, func(l *letter) (bool, error) {
		if counts[l.Cause] == nil {
			counts[l.Cause] = &Cause{Cause: l.Cause}
		}
		if counts[l.Cause].Letters++; l.Status == letters.Open {
			counts[l.Cause].Open++
		}
		list.Letters = append(list.Letters, l.Letter)
		return false, nil
	}, func() error { return nil })
	order := func(a, b *Cause) int {
		return cmp.Or(b.Open-a.Open, b.Letters-a.Letters, strings.Compare(a.Cause, b.Cause))
	}
	slices.SortStableFunc(list.Letters, func(a, b Letter) int {
		return cmp.Or(order(counts[a.Cause], counts[b.Cause]), a.FailedAt.Compare(b.FailedAt))
	})
	for _, l := range list.Letters {
		if n := len(list.Causes); n == 0 || list.Causes[n-1].Cause != l.Cause {
			list.Causes = append(list.Causes, *counts[l.Cause])
		}
	}
	list.Notes = notes
	return list, err
}

// Opened is a dead letter together with its message.
type Opened struct {
	Letter
	// Message is the message as it would be redriven. Original is the unedited message, and is set only after an edit.
	Message  *shown.Message `json:"message"`
	Original *shown.Message `json:"original,omitempty"`
	// Note, if set, explains why Message does not show the real body.
	Note string `json:"note,omitempty"`
}

// Show calls visit for each selected dead letter, with its body truncated to longest bytes.
func (d *Desk) Show(ctx context.Context, s Selection, longest int, visit func(Opened) error) (notes []string, err error) {
	action := "dlq show"
	if d.Redact == nil {
		action += " unredacted"
	}
	return d.pick(ctx, action, s, func(l *letter) (bool, error) {
		current, whole := d.see(ctx, l.current)
		o := Opened{Letter: l.Letter, Message: shown.Of(current, longest)}
		if l.Edited {
			original, _ := d.see(ctx, l.original)
			o.Original = shown.Of(original, longest)
		}
		if l.flaw != nil {
			o.Note = l.flaw.Error()
		} else if !whole {
			o.Note = "it cannot be redacted, so this is only its shape, with x for a letter and 9 for a digit"
		}
		return false, visit(o)
	}, func() error { return nil })
}

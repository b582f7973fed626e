package inquiry

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
)

// Letter describes a dead letter.
type Letter struct {
	ID      string `json:"id"`
	Channel string `json:"channel"`
	// Place is the dead letter's position or file name in its channel. It is empty for a dead letter that was moved
	// from a queue to the state layer.
	Place    string    `json:"place,omitempty"`
	FailedAt time.Time `json:"failed_at"`
	// Status is open, queued, redriven, failed again, discarded or erased.
	Status   string `json:"status"`
	Edited   bool   `json:"edited,omitempty"`
	Route    string `json:"route,omitempty"`
	Step     string `json:"step,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Error    string `json:"error,omitempty"`
	// Cause is the route, step and error, with variable parts such as numbers masked. Dead letters that failed in the
	// same way have the same Cause.
	Cause string `json:"cause"`
	// MessageID and Position identify the message that failed.
	MessageID string          `json:"message_id,omitempty"`
	Position  string          `json:"position,omitempty"`
	History   letters.History `json:"history,omitempty"`
}

// A letter is a dead letter with its content loaded.
type letter struct {
	Letter
	// versions contains the original dead letter and then each edit, in their stored form. held is true if they are in
	// the state layer.
	versions [][]byte
	held     bool
	// inChannel is true if the dead letter is in its channel, and removable is true if it can be deleted from there.
	inChannel, removable bool
	// original is the message as it entered its route. current is the same message with any edits applied.
	original, current *route.Exchange
	keys              trail.Keys
	// flaw, if set, is the reason why the dead letter has no body.
	flaw error
}

func (l *letter) ref() letters.Ref { return letters.Ref{Channel: l.Channel, ID: l.ID} }

func (d *Desk) mark(action string) letters.Mark {
	return letters.Mark{Time: time.Now().UTC(), Who: d.Who, Action: action}
}

// eachLetter calls visit once for each dead letter of a channel, whether it is in the channel or in the state layer. If
// visit returns true for a dead letter in a folder, its file is deleted.
func (d *Desk) eachLetter(ctx context.Context, c channel, visit func(*letter) (remove bool, err error)) error {
	removed := map[string]bool{} // visit's result for each ID seen so far
	browseErr := d.browse(ctx, c, func(b route.Browsed) (remove bool, err error) {
		id := route.Internal(private.Key).LetterID(b.Message)
		remove, visited := removed[id]
		if !visited {
			var l *letter
			if l, err = d.load(ctx, letters.Ref{Channel: c.name, ID: id}, b); err == nil {
				remove, err = visit(l)
			}
		}
		removed[id] = remove
		return remove, err
	})
	held, err := letters.Held(ctx, d.State, c.name)
	for i := 0; i < len(held) && err == nil; i++ {
		if _, visited := removed[held[i].ID]; !visited {
			var l *letter
			if l, err = d.load(ctx, held[i], route.Browsed{}); l != nil {
				_, err = visit(l)
			}
		}
	}
	return cmp.Or(err, browseErr)
}

// load reads a dead letter's history and content. It returns nil if the dead letter is in neither its channel nor the
// state layer.
func (d *Desk) load(ctx context.Context, ref letters.Ref, b route.Browsed) (*letter, error) {
	histories, err := letters.Histories(ctx, d.State, ref.ID)
	l := &letter{Letter: Letter{ID: ref.ID, Channel: ref.Channel, History: histories[ref.ID]}, inChannel: b.Message != nil, removable: b.Removable}
	if err == nil && l.History != nil {
		l.versions, err = ref.Versions(ctx, d.State)
	}
	if l.held = l.versions != nil; err != nil || !l.held && !l.inChannel {
		return nil, err
	} else if !l.held {
		stored, _ := b.Message.AppendBinary(nil) // it never fails
		l.versions, l.flaw = [][]byte{stored}, route.Internal(private.Key).Rejection(b.Message)
	}
	var stored route.Exchange
	if err := stored.UnmarshalBinary(l.versions[0]); err != nil {
		return nil, err
	}
	d.Engine.Scope().Adopt(&stored)
	revived, _ := route.Internal(private.Key).Revive(d.Engine, &stored, true) // it cannot fail if the last argument is true
	l.original, l.current, l.keys = revived.Exchange, revived.Exchange, revived.Keys
	if l.Edited = len(l.versions) > 1; l.Edited {
		l.current, _, err = route.Internal(private.Key).ReviveHeld(d.Engine, l.versions, true)
	}
	if l.Status = l.History.Last().Action; l.History == nil && b.Taken {
		l.Status = letters.Redriven
	}
	if l.describe(&stored); !revived.Bare {
		l.MessageID, l.Position = revived.Origin.ID, revived.Origin.Position
	}
	return l, err
}

// numbered matches the words that vary between failures of the same kind: those that contain a digit. It also matches a
// preceding "answers", so that describe can keep a status code, as in "answers 503".
var numbered = regexp.MustCompile(`(answers )?[\w.:-]*\d[\w-]*`)

func (l *letter) describe(ex *route.Exchange) {
	header := func(name string) string { return route.Text(ex.Headers.Get(name)) }
	l.Route, l.Step, l.Error = cmp.Or(header(letters.RouteHeader), header(letters.FailedRouteHeader)), header(letters.FailedStepHeader), header(route.ErrorHeader)
	l.Attempts, _ = strconv.Atoi(header(letters.AttemptsHeader))
	if l.Place = ex.Origin.Position; l.removable {
		l.Place = header(route.FileNameHeader)
	}
	if l.FailedAt, _ = time.Parse(time.RFC3339Nano, header(letters.FailedAtHeader)); l.FailedAt.IsZero() {
		l.FailedAt = ex.Origin.Time.UTC()
	}
	// RabbitMQ sets x-death when it dead-letters a message itself.
	if deaths, _ := ex.Headers.Get("x-death").([]any); l.Error == "" && len(deaths) > 0 {
		death, _ := deaths[0].(map[string]any)
		l.Error = "RabbitMQ's reason is " + route.Text(death["reason"]) + ", in the queue " + route.Text(death["queue"])
		if at, ok := death["time"].(time.Time); ok {
			l.FailedAt = at.UTC()
		}
	}
	if l.MessageID = route.Text(ex.Headers.Get("CamelSpringRabbitmqMessageId")); l.Error == "" && l.Step == "" {
		l.Error = "the dead letter does not say why it failed"
	}
	l.Cause = numbered.ReplaceAllStringFunc(l.Error, func(word string) string {
		if strings.HasPrefix(word, "answers ") {
			return word
		}
		return "#"
	})
	if l.Step != "" {
		l.Cause = strings.TrimSuffix(l.Route+": "+l.Step+": "+l.Cause, ": ")
	}
}

// blank adds to change the writes that discard or erase a dead letter. Afterwards, the state layer keeps only when and
// where the message failed.
func (d *Desk) blank(change *letters.Change, l *letter, action string) {
	change.Drop(l.ref())
	change.Mark(l.ID, l.History, d.mark(action))
	if action == letters.Discarded && l.inChannel && !l.removable {
		return
	}
	stub := route.NewExchange(nil)
	stub.Headers = route.Headers{
		{Name: letters.RouteHeader, Value: l.Route}, {Name: letters.FailedStepHeader, Value: cmp.Or(l.Step, "an unknown step")},
		{Name: letters.FailedAtHeader, Value: route.Text(l.FailedAt)},
	}
	stored, _ := stub.AppendBinary(nil) // it never fails
	change.Hold(l.ref(), stored)
}

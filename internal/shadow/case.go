package shadow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// Message is a message in the format of a route test's files.
type Message struct {
	Body    *string           `json:"body"`
	Headers map[string]string `json:"headers"`
}

// MessageOf converts ex to the format of a route test.
func MessageOf(ex *route.Exchange) Message {
	m := Message{Headers: map[string]string{}}
	if !ex.IsNull() {
		m.Body = new(strings.ToValidUTF8(ex.Readable().Text(), "\ufffd"))
	}
	for _, h := range ex.Headers {
		if h.Value != nil {
			m.Headers[h.Name] = strings.ToValidUTF8(route.Text(h.Value), "\ufffd")
		}
	}
	return m
}

// Exchange returns m as a route test sends it.
func (m Message) Exchange() *route.Exchange {
	ex := route.NewExchange(nil)
	if m.Body != nil {
		_ = ex.SetBody(*m.Body) // setting a string cannot fail
		ex.SetCharset("UTF-8")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		ex.Headers.Add(name, m.Headers[name])
	}
	return ex
}

// Trial is a message to run through a route in a sandbox, together with the replies that the route's steps receive.
type Trial struct {
	// Route is the route that the message enters. Entry, if set, names a later starting point in that route, such as
	// the steps after an aggregate.
	Route   string  `json:"route"`
	Entry   string  `json:"entry,omitempty"`
	Message Message `json:"message"`
	// Replies lists each step's replies in order, by step name.
	Replies map[string][]Message `json:"replies,omitempty"`
}

// example returns a recording's input and replies as a redacted Trial. It returns nil if any of them cannot be
// redacted.
func (r *redactions) example(live *recording) *Trial {
	input := r.of(live.input)
	if input == nil {
		return nil
	}
	t := &Trial{Route: live.routeID, Entry: live.entry, Message: MessageOf(input), Replies: map[string][]Message{}}
	for _, o := range live.outputs {
		if !o.Replies || o.reply == nil || o.err != nil {
			continue
		}
		reply := r.of(o.reply)
		if reply == nil {
			return nil
		}
		m := MessageOf(reply)
		maps.DeleteFunc(m.Headers, func(name, _ string) bool {
			return route.Text(o.sent.Headers.Get(name)) == route.Text(o.reply.Headers.Get(name))
		})
		if o.reply.Text() == o.sent.Text() {
			m.Body = nil // a nil body in a reply leaves the body unchanged
		}
		t.Replies[o.Step] = append(t.Replies[o.Step], m)
	}
	return t
}

// Outcome is the result of a [Trial].
type Outcome struct {
	Result Message `json:"result"`
	// Failure names the step that has failed, if one has.
	Failure string `json:"failure,omitempty"`
	// Sent lists the messages that were sent, in order, by destination.
	Sent map[string][]Message `json:"sent"`
}

func (t Trial) rehearse(ctx context.Context, sandbox *route.Engine) *recording {
	var replies []*output
	for step, messages := range t.Replies {
		for _, m := range messages {
			replies = append(replies, &output{Effect: private.Effect{Step: step}, reply: m.Exchange()})
		}
	}
	input := t.Message.Exchange()
	input.Origin.ID = "test"
	return rehearse(ctx, sandbox, t.Route, t.Entry, input, replies)
}

// Run runs the message through a sandbox. As in a shadow, routing stops at a step that needs a reply and has none.
func (t Trial) Run(ctx context.Context, sandbox *route.Engine) (Outcome, error) {
	return t.rehearse(ctx, sandbox).outcome()
}

func (r *recording) outcome() (Outcome, error) {
	if r.excuse != "" {
		return Outcome{}, errors.New(r.excuse)
	}
	o := Outcome{Result: MessageOf(r.result), Failure: r.failedAt, Sent: map[string][]Message{}}
	for _, out := range r.outputs {
		o.Sent[out.Target] = append(o.Sent[out.Target], MessageOf(out.sent))
	}
	return o, nil
}

// Case is a difference saved as a route test. It expects the live version's outcome for the redacted message.
type Case struct {
	Trial
	Expect Outcome  `json:"expect"`
	Ignore []string `json:"ignore,omitempty"`
	// Isolate lists the routes that run in the test. File is the name of the new version's file, as in the report.
	Isolate []string `json:"isolate"`
	File    string   `json:"file"`
	// Shadow is the new version's outcome. It may equal Expect, if redaction changed the data that caused the
	// difference.
	Shadow Outcome `json:"shadow"`
}

// Case returns the difference with the given number as a route test. live and shadow are sandboxes that run the two
// versions.
func (s *Shadow) Case(ctx context.Context, number int, live, shadow *route.Engine) (c Case, err error) {
	r := s.Report()
	i := slices.IndexFunc(r.Differences, func(d Difference) bool { return d.Number == number })
	if i < 0 {
		return c, engine.NotFound(fmt.Errorf("the shadow has no difference %d", number))
	} else if r.Differences[i].example == nil {
		return c, errors.New("its message cannot be redacted, so it has not been kept")
	}
	c = Case{Trial: *r.Differences[i].example, Ignore: s.Ignore, Isolate: r.Routes, File: r.File}
	c.Expect, err = c.Run(ctx, live)
	other, otherErr := c.Run(ctx, shadow)
	c.Shadow = other
	return c, cmp.Or(err, otherErr)
}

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

// Message is one as the files of a route test have it.
type Message struct {
	Body    *string           `json:"body"`
	Headers map[string]string `json:"headers"`
}

// MessageOf returns ex as a route test has it.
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
		_ = ex.SetBody(*m.Body) // text always can be set
		ex.SetCharset("UTF-8")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		ex.Headers.Add(name, m.Headers[name])
	}
	return ex
}

// Trial is a message that goes through a route of a sandbox, with the replies that its steps get.
type Trial struct {
	// Route is where it enters. Entry, if set, names later steps of that route, such as those after an aggregate.
	Route   string  `json:"route"`
	Entry   string  `json:"entry,omitempty"`
	Message Message `json:"message"`
	// Replies are by the name of the step, in order.
	Replies map[string][]Message `json:"replies,omitempty"`
}

// example returns a message as it came in, with its replies, all redacted. It returns nil if that cannot be done.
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
			m.Body = nil // which leaves the body as it is
		}
		t.Replies[o.Step] = append(t.Replies[o.Step], m)
	}
	return t
}

// Outcome is what has come of a [Trial].
type Outcome struct {
	Result Message `json:"result"`
	// Failure names the step that has failed, if one has.
	Failure string `json:"failure,omitempty"`
	// Sent is by destination, in order.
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

// Run takes the message through a sandbox. A step that lacks its reply ends it there, as it does in a shadow.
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

// Case is a difference as a route test. It expects what the live version makes of the redacted message.
type Case struct {
	Trial
	Expect Outcome  `json:"expect"`
	Ignore []string `json:"ignore,omitempty"`
	// Isolate has the routes that run in it, and File the new version as the report names it.
	Isolate []string `json:"isolate"`
	File    string   `json:"file"`
	// Shadow is what the new version makes of it. That may be the same, if redaction has changed what the difference depends on.
	Shadow Outcome `json:"shadow"`
}

// Case returns the difference with a number. The sandboxes have the two versions.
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

package nats

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

var logIn = regexp.MustCompile(`[^,]*@`)

type sink struct{ *options }

// A parcel is a message to send, together with its endpoint, whose stream may have to be created first.
type parcel struct {
	*nats.Msg
	to *options
}

func (s sink) Process(ctx context.Context, ex *route.Exchange) error {
	// The server deduplicates by this ID, so a message that is sent again after a lost acknowledgement is stored once.
	m := &nats.Msg{Subject: s.Subject, Data: frozen.Bytes(ex.Text()), Header: nats.Header{nats.MsgIdHdr: {rand.Text()}}}
	for name, value := range ex.Outbound() {
		text := route.Text(value)
		// The library would silently replace a line break with a space, so reject line breaks. Dead letters are exempt,
		// because a multi-line error text must not prevent them from being sent.
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) ||
			strings.ContainsAny(text, "\r\n") && ex.Failure() == nil {
			return route.Permanent(fmt.Errorf("the header %.40q has a name or a line end that NATS cannot carry", name))
		} else if !isServerHeader(name) {
			m.Header[name] = append(m.Header[name], text)
		}
	}
	return batch.Write(ctx, ex, s.server, parcel{m, s.options}, ex.Size(), func() batch.Sink[parcel] {
		return batch.Sink[parcel]{Subject: "nats:" + logIn.ReplaceAllString(s.Servers, ""), MostItems: 500, Commit: (&link{server: s.server}).send}
	})
}

// A link is a sending connection. It closes when its scope ends.
type link struct {
	server
	js      jetstream.JetStream
	open    context.Context
	streams map[string]bool // the streams that are known to exist
}

func (l *link) prepare(scope context.Context, all []parcel) (err error) {
	if l.js == nil || l.open.Err() != nil {
		open, lost := context.WithCancelCause(scope)
		if l.js, err = l.connect(open, lost); err != nil {
			lost(err)
			return err
		}
		l.open, l.streams = open, map[string]bool{"": true}
		context.AfterFunc(open, l.js.Conn().Close)
	}
	for _, p := range all {
		if !l.streams[p.to.Stream] {
			if _, err := p.to.stream(l.open, l.js); err != nil {
				return l.classify(err)
			}
			l.streams[p.to.Stream] = true
		}
	}
	return nil
}

// send publishes the whole batch, and then waits for all of the acknowledgements.
func (l *link) send(scope context.Context, _ *route.Scope, all []parcel) error {
	if err := l.prepare(scope, all); err != nil {
		return err
	}
	each, answers := make(batch.Each, len(all)), make([]jetstream.PubAckFuture, len(all))
	var broken error // once set, nothing more is sent, because it would overtake the failed message
	for i, p := range all {
		if each[i] = broken; broken == nil {
			answers[i], each[i] = l.js.PublishMsgAsync(&nats.Msg{Subject: p.Subject, Data: p.Data, Header: p.Header}, jetstream.WithRetryAttempts(0))
			if each[i] = l.classify(each[i]); !route.IsPermanent(each[i]) {
				broken = each[i]
			}
		}
	}
	for i, answer := range answers {
		if each[i] != nil {
			continue
		}
		select {
		case <-answer.Ok():
		case err := <-answer.Err():
			if each[i] = l.classify(err); errors.Is(err, jetstream.ErrNoStreamResponse) {
				each[i] = l.unanswered(all[i].Subject)
			}
		case <-l.open.Done():
			each[i] = l.classify(l.open.Err())
		}
	}
	return each
}

// unanswered returns the error for a publish that no stream responded to. It distinguishes a subject that has no stream
// from a stream that is electing a leader.
func (l *link) unanswered(subject string) error {
	l.streams = map[string]bool{"": true}
	if _, err := l.js.StreamNameBySubject(l.open, subject); errors.Is(err, jetstream.ErrStreamNotFound) {
		return batch.Refused(errNoStream)
	}
	return errors.New("the stream does not respond; check that the server has JetStream enabled")
}

func (l *link) classify(err error) error {
	if err == nil {
		return nil
	}
	err = cmp.Or(context.Cause(l.open), err)
	switch answer, answered := errors.AsType[*jetstream.APIError](err); {
	case errors.Is(err, nats.ErrMaxPayload), answered && answer.Code == http.StatusBadRequest && strings.Contains(answer.Description, "size exceeds"):
		return route.Permanent(err)
	case errors.Is(err, nats.ErrPermissionViolation), answered && answer.Code < http.StatusInternalServerError:
		return batch.Refused(err)
	}
	return err
}

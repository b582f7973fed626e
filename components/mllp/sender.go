package mllp

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/netx"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// longestAcknowledgement leaves room for a reply to a query.
const longestAcknowledgement = 1 << 20

// heardProperty has the values of the headers that a send has set, with the end of a block between them.
const heardProperty = "CamelSakiaMllpHeard"

type sender struct {
	*options
	tls *tls.Config
}

// A parcel is a message or a batch, and then its acknowledgement.
type parcel struct {
	content string
	headers []edi.Segment // the MSH of each message

	answer, code string
}

func (s sender) Process(ctx context.Context, ex *route.Exchange) error {
	content, err := ex.TextIn(string(s.Charset))
	if err != nil {
		return err
	}
	messages, err := messagesOf(content)
	if err != nil {
		return route.Permanent(err)
	} else if strings.ContainsAny(content, string([]rune{startOfBlock, endOfBlock})) {
		return route.Permanent(errors.New("the body has one of the bytes that mark a frame"))
	}
	p := &parcel{content: content}
	for _, message := range messages {
		p.headers = append(p.headers, segmentOf(message, "MSH", textio.Of(message, s.Charset)))
	}
	// The protocol has one frame under way at a time.
	err = batch.Write(ctx, ex, *s.options, p, 0, func() batch.Sink[*parcel] {
		return batch.Sink[*parcel]{Subject: "mllp:" + s.Address, MostItems: 1, Commit: (&link{sender: s}).send}
	})
	if ctx.Err() == nil && p.answer != "" { // else the link may still have the parcel
		route.Internal(private.Key).Answered(ex, fmt.Sprintf("MLLP %.2s", p.code))
	}
	if err == nil && p.answer != "" {
		text := s.textOf(p.answer)
		ex.Headers.Set("CamelMllpAcknowledgement", []byte(p.answer))
		ex.Headers.Set("CamelMllpAcknowledgementString", text)
		ex.Headers.Set("CamelMllpAcknowledgementType", p.code)
		ex.Properties()[heardProperty] = p.code + "\x1c" + p.answer + "\x1c" + text
	}
	return err
}

func (s sender) textOf(answer string) string {
	if text, err := textio.Decode(answer, s.Charset); err == nil {
		return text
	}
	return textio.Valid(answer)
}

// A link is a connection, which closes when its scope ends.
type link struct {
	sender
	conn    net.Conn
	answers *bufio.Reader
	// Many receivers answer a message that asks for no acknowledgement, and some do not. The first such message shows which.
	answersAnyway, keepsSilent bool
}

func (l *link) send(ctx context.Context, scope *route.Scope, parcels []*parcel) (err error) {
	if l.conn == nil {
		dialer := &net.Dialer{Timeout: l.Connect}
		dial := dialer.DialContext
		if l.tls != nil {
			dial = (&tls.Dialer{NetDialer: dialer, Config: l.tls}).DialContext
		}
		if l.conn, err = netx.Dial(ctx, dial, "tcp", l.Address); err != nil {
			return err
		}
		l.answers = bufio.NewReader(l.conn)
	}
	p := parcels[0]
	if err := l.exchange(scope.Logger(), p); err != nil {
		_, l.conn = l.conn.Close(), nil // or a late answer would be taken for the next message's
		return err
	}
	// The receiver's own text is left out, since it may quote the message.
	switch {
	case isPositive(p.code):
		return nil
	case p.code == failed || p.code == "CE":
		return java.Raise(java.MLLPError, fmt.Errorf("the receiver answers %s", p.code))
	}
	return batch.Refused(&java.Exception{Class: java.MLLPReject, Err: fmt.Errorf("the receiver answers %.2q", p.code)})
}

// wants reports whether some message of the parcel asks to hear of an outcome. A batch is always answered.
func (p *parcel) wants(outcome string) bool {
	return isBatch(p.content) || codesFor(p.headers[0], outcome) != nil
}

func (l *link) exchange(log *slog.Logger, p *parcel) error {
	_ = l.conn.SetDeadline(time.Now().Add(l.Receive)) // if it is closed, the write says so
	p.answer, p.code = "", accepted
	if _, err := l.conn.Write(frame(p.content)); err != nil || l.keepsSilent && !p.wants(accepted) && !p.wants(failed) {
		return err
	}
	for awaited := slices.Clone(p.headers); ; {
		answer, err := readFrame(l.answers, longestAcknowledgement+len(p.content), func() {})
		switch late := errors.Is(err, os.ErrDeadlineExceeded); {
		case late && !p.wants(accepted) && !l.answersAnyway:
			l.keepsSilent = true
			return nil
		case late:
			return fmt.Errorf("no acknowledgement with the message's control ID within %v", l.Receive)
		case err != nil:
			return err
		}
		if awaited = l.hear(log, p, awaited, string(answer)); len(awaited) == 0 && p.answer != "" {
			l.answersAnyway = l.answersAnyway || isPositive(p.code) && !p.wants(accepted)
			return nil
		}
	}
}

// hear gives p the worst code in a frame, and returns the messages that are still unanswered.
func (l *link) hear(log *slog.Logger, p *parcel, awaited []edi.Segment, answer string) []edi.Segment {
	acknowledgements, _ := messagesOf(answer) // a wrong count does not change what they say
	for _, each := range acknowledgements {
		msa := segmentOf(each, "MSA", textio.Of(each, l.Charset))
		if msa.Name == "" {
			continue
		}
		// A receiver that could not read a message has no ID to quote, and some answer a whole batch under its own.
		ofAll := msa.Field(2) == "" || isBatch(p.content) && msa.Field(2) == segmentOf(p.content, "BHS", "").Field(11)
		at := slices.IndexFunc(awaited, func(msh edi.Segment) bool { return msh.Field(10) == msa.Field(2) })
		switch {
		case at >= 0:
			awaited = slices.Delete(awaited, at, at+1)
		case ofAll:
			awaited = nil
		default: // in the enhanced mode, the second answer to an earlier message
			if !isPositive(msa.Field(1)) {
				log.Warn("mllp: the receiver reports that a message has failed, after the send had ended", "to", l.Address)
			}
			continue
		}
		if isPositive(p.code) || p.answer == "" {
			p.answer, p.code = answer, msa.Field(1)
		}
	}
	if isBatch(answer) && isBatch(p.content) { // which may list only the messages that have failed
		p.answer = answer
		return nil
	}
	return awaited
}

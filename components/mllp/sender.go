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

// longestAcknowledgement is large because the reply to a query can contain its results.
const longestAcknowledgement = 1 << 20

// downstreamAckProperty stores the values of the acknowledgement headers that a send has set, separated by the
// end-of-block byte. A receiver uses it to distinguish those headers from ones that the route has set.
const downstreamAckProperty = "CamelSakiaMllpHeard"

type sender struct {
	*options
	tls *tls.Config
}

// A parcel is a message or a batch to send. It also receives the acknowledgement.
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
		return route.Permanent(errors.New("the body contains an MLLP framing byte (0x0B or 0x1C)"))
	}
	p := &parcel{content: content}
	for _, message := range messages {
		p.headers = append(p.headers, segmentOf(message, "MSH", textio.Of(message, s.Charset)))
	}
	// MLLP allows only one frame in flight on a connection.
	err = batch.Write(ctx, ex, *s.options, p, 0, func() batch.Sink[*parcel] {
		return batch.Sink[*parcel]{Subject: "mllp:" + s.Address, MostItems: 1, Commit: (&link{sender: s}).send}
	})
	if ctx.Err() == nil && p.answer != "" { // after a cancellation, the link may still be writing to p
		route.Internal(private.Key).Answered(ex, fmt.Sprintf("MLLP %.2s", p.code))
	}
	if err == nil && p.answer != "" {
		text := s.textOf(p.answer)
		ex.Headers.Set("CamelMllpAcknowledgement", []byte(p.answer))
		ex.Headers.Set("CamelMllpAcknowledgementString", text)
		ex.Headers.Set("CamelMllpAcknowledgementType", p.code)
		ex.Properties()[downstreamAckProperty] = p.code + "\x1c" + p.answer + "\x1c" + text
	}
	return err
}

func (s sender) textOf(answer string) string {
	if text, err := textio.Decode(answer, s.Charset); err == nil {
		return text
	}
	return textio.Valid(answer)
}

// A link is a sender's connection. It is opened on first use, and closed when its scope ends.
type link struct {
	sender
	conn    net.Conn
	answers *bufio.Reader
	// Many receivers acknowledge a message that asks for no acknowledgement, and some do not. The first such message
	// shows which kind this receiver is.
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
		_, l.conn = l.conn.Close(), nil // a late acknowledgement must not be mistaken for the next message's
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

// wants reports whether the parcel asks to be acknowledged for the given outcome. A batch is always acknowledged.
func (p *parcel) wants(outcome string) bool {
	return isBatch(p.content) || codesFor(p.headers[0], outcome) != nil
}

func (l *link) exchange(log *slog.Logger, p *parcel) error {
	_ = l.conn.SetDeadline(time.Now().Add(l.Receive)) // if the connection is closed, the write reports it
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
		if awaited = l.applyAck(log, p, awaited, string(answer)); len(awaited) == 0 && p.answer != "" {
			l.answersAnyway = l.answersAnyway || isPositive(p.code) && !p.wants(accepted)
			return nil
		}
	}
}

// applyAck processes one frame of acknowledgements. It records the first negative code in p, or the positive code if
// there is no negative one, and returns the messages that are still unacknowledged.
func (l *link) applyAck(log *slog.Logger, p *parcel, awaited []edi.Segment, answer string) []edi.Segment {
	acknowledgements, _ := messagesOf(answer) // a wrong count in the trailer does not invalidate them
	for _, each := range acknowledgements {
		msa := segmentOf(each, "MSA", textio.Of(each, l.Charset))
		if msa.Name == "" {
			continue
		}
		// An acknowledgement covers all messages in two cases: it has no ID, because the receiver could not parse the
		// message, or it has the ID of the batch.
		ofAll := msa.Field(2) == "" || isBatch(p.content) && msa.Field(2) == segmentOf(p.content, "BHS", "").Field(11)
		at := slices.IndexFunc(awaited, func(msh edi.Segment) bool { return msh.Field(10) == msa.Field(2) })
		switch {
		case at >= 0:
			awaited = slices.Delete(awaited, at, at+1)
		case ofAll:
			awaited = nil
		default: // in enhanced mode, the second acknowledgement of an earlier message
			if !isPositive(msa.Field(1)) {
				log.Warn("mllp: the receiver reports that a message has failed, after the send had ended", "to", l.Address)
			}
			continue
		}
		if isPositive(p.code) || p.answer == "" {
			p.answer, p.code = answer, msa.Field(1)
		}
	}
	if isBatch(answer) && isBatch(p.content) { // a batch response may list only the messages that failed
		p.answer = answer
		return nil
	}
	return awaited
}

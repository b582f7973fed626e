package mllp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/netx"
	"github.com/sakia-go/sakia/route"
)

// longestAcknowledgement leaves room for a reply to a query.
const longestAcknowledgement = 1 << 20

type sender struct{ *options }

// A parcel is a message, and then its acknowledgement.
type parcel struct{ message, controlID, answer, code string }

func (s sender) Process(ctx context.Context, ex *route.Exchange) error {
	msh := segmentOf(ex.Text(), "MSH")
	if msh == nil || strings.ContainsAny(ex.Text(), string([]rune{startOfBlock, endOfBlock})) {
		return route.Permanent(errors.New("the body does not start with an MSH segment, or has one of the bytes that mark a frame"))
	}
	p := &parcel{message: ex.Text(), controlID: msh.field(10)}
	// The protocol has one message under way at a time.
	err := batch.Write(ctx, ex, *s.options, p, 0, func() batch.Sink[*parcel] {
		return batch.Sink[*parcel]{Subject: "mllp:" + s.Address, MostItems: 1, Commit: (&link{options: s.options}).send}
	})
	if err == nil {
		ex.Headers.Set("CamelMllpAcknowledgementString", p.answer)
		ex.Headers.Set("CamelMllpAcknowledgementType", p.code)
	}
	return err
}

// A link is a connection, which closes when its scope ends.
type link struct {
	*options
	conn    net.Conn
	answers *bufio.Reader
}

func (l *link) send(ctx context.Context, _ *route.Scope, parcels []*parcel) (err error) {
	if l.conn == nil {
		if l.conn, err = netx.Dial(ctx, (&net.Dialer{Timeout: l.Connect}).DialContext, "tcp", l.Address); err != nil {
			return err
		}
		l.answers = bufio.NewReader(l.conn)
	}
	p := parcels[0]
	if err := l.exchange(p); err != nil {
		_, l.conn = l.conn.Close(), nil // or a late answer would be taken for the next message's
		return err
	}
	// The receiver's own text is left out, since it may quote the message.
	switch p.code {
	case "AA", "CA":
		return nil
	case "AE", "CE":
		return java.Raise(java.MLLPError, fmt.Errorf("the receiver answers %s", p.code))
	}
	return batch.Refused(&java.Exception{Class: java.MLLPReject, Err: fmt.Errorf("the receiver answers %.2q", p.code)})
}

func (l *link) exchange(p *parcel) error {
	_ = l.conn.SetDeadline(time.Now().Add(l.Receive)) // if it is closed, the write says so
	if _, err := l.conn.Write(frame(p.message)); err != nil {
		return err
	}
	for {
		answer, err := readFrame(l.answers, longestAcknowledgement, func() {})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("no acknowledgement with the message's control ID within %v", l.Receive)
		} else if err != nil {
			return err
		}
		// In enhanced mode a second answer to an earlier message may come first. A receiver that could not
		// read this one has no ID to quote.
		msa := segmentOf(string(answer), "MSA")
		if p.answer, p.code = string(answer), msa.field(1); msa != nil && (msa.field(2) == p.controlID || msa.field(2) == "") {
			return nil
		}
	}
}

package mllp

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// The fields of MSH that become headers, under Camel's names.
var headers = []struct {
	name             string
	field, component int
}{
	{"SendingApplication", 3, 0}, {"SendingFacility", 4, 0}, {"ReceivingApplication", 5, 0}, {"ReceivingFacility", 6, 0}, {"Timestamp", 7, 0},
	{"MessageType", 9, 0}, {"EventType", 9, 1}, {"TriggerEvent", 9, 2}, {"MessageControlId", 10, 0}, {"ProcessingId", 11, 0}, {"VersionId", 12, 0}, {"Charset", 18, 0},
}

type receiver struct {
	*options
	tls *tls.Config
}

func (r receiver) Read(ctx context.Context, in *route.Intake) error {
	listener, err := net.Listen("tcp", r.Address)
	if err != nil {
		return err
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer listener.Close()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	in.Ready()
	for slots := make(chan struct{}, r.Senders); ; {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		select {
		case slots <- struct{}{}:
			serving.Go(func() { r.serve(ctx, in, conn.(*net.TCPConn)); <-slots })
		default:
			in.Logger().Warn("mllp: a connection is refused; see maxConcurrentConsumers", "from", conn.RemoteAddr().String())
			_ = conn.Close()
		}
	}
}

// serve processes the frames of one connection, one at a time. At shutdown it still acknowledges the current frame.
func (r receiver) serve(ctx context.Context, in *route.Intake, socket *net.TCPConn) {
	defer socket.Close()
	defer context.AfterFunc(in.Context(), func() { _ = socket.Close() })()
	defer context.AfterFunc(ctx, func() { _ = socket.CloseRead() })()
	p := &peer{receiver: r, in: in, socket: socket, conn: socket}
	if err := p.greet(); err != nil {
		if !errors.Is(err, io.EOF) { // EOF is normal for a health check of the port
			p.warn("the TLS handshake has failed", err)
		}
		return
	}
	for frames := bufio.NewReader(p.conn); ctx.Err() == nil && !p.hangUp; {
		if _ = socket.SetReadDeadline(time.Time{}); r.Idle > 0 {
			_ = socket.SetReadDeadline(time.Now().Add(r.Idle))
		}
		begun := false
		content, err := readFrame(frames, in.Limits().MessageSize, func() { begun, _ = true, socket.SetReadDeadline(time.Now().Add(r.Receive)) })
		if err != nil && !errors.Is(err, errTooLarge) {
			if begun {
				p.warn("a message was cut off before the end of its frame", err)
			}
			return
		}
		for _, answer := range p.take(frozen.String(content), err) {
			_ = socket.SetWriteDeadline(time.Now().Add(r.Receive))
			if _, err := p.conn.Write(frame(answer)); err != nil {
				return
			}
		}
	}
}

// A peer is one sender's connection.
type peer struct {
	receiver
	in      *route.Intake
	socket  *net.TCPConn
	conn    net.Conn // the socket, or TLS over it
	headers route.Headers
	// hangUp closes the connection after this frame. silent also suppresses the frame's acknowledgement.
	hangUp, silent bool
}

func (p *peer) warn(what string, err error) {
	p.in.Logger().Warn("mllp: "+what, "from", p.socket.RemoteAddr().String(), "error", err)
}

// greet performs the TLS handshake, if TLS is on, and sets the headers that identify the peer.
func (p *peer) greet() error {
	p.headers.Add("CamelMllpLocalAddress", p.socket.LocalAddr().String())
	p.headers.Add("CamelMllpRemoteAddress", p.socket.RemoteAddr().String())
	if p.tls == nil {
		return nil
	}
	secure := tls.Server(p.socket, p.tls)
	p.conn, _ = secure, p.socket.SetDeadline(time.Now().Add(p.Receive))
	if err := secure.Handshake(); err != nil {
		return err
	}
	if chain := secure.ConnectionState().PeerCertificates; len(chain) > 0 {
		const prefix = "CamelMllpSslClientCert"
		p.headers.Add(prefix+"SubjectName", chain[0].Subject.String())
		p.headers.Add(prefix+"IssuerName", chain[0].Issuer.String())
		p.headers.Add(prefix+"SerialNo", chain[0].SerialNumber.String())
		p.headers.Add(prefix+"NotBefore", chain[0].NotBefore)
		p.headers.Add(prefix+"NotAfter", chain[0].NotAfter)
	}
	return nil
}

// take routes the messages of a frame, and returns the acknowledgement frames to send. If flaw is not nil, or the frame
// is malformed, the messages are rejected without being routed.
func (p *peer) take(content string, flaw error) (answers []string) {
	messages, err := messagesOf(content)
	if flaw = cmp.Or(flaw, err); flaw != nil && len(messages) == 0 {
		messages = []string{""}
	}
	for _, message := range messages {
		if answers = append(answers, p.answer(message, flaw)...); p.silent {
			return nil
		}
	}
	if isBatch(content) && p.AutoAck {
		return []string{inBatch(content, answers)}
	}
	return answers
}

// answer routes one message and returns its acknowledgements. If flaw is not nil, it rejects the message without
// routing it.
func (p *peer) answer(message string, flaw error) (answers []string) {
	charset := textio.Of(message, p.Charset)
	msh := segmentOf(message, "MSH", charset)
	v := verdict{outcome: rejected, auto: p.AutoAck, err: flaw}
	if flaw != nil {
		v.reason = flaw.Error()
	} else {
		v = p.route(msh, message)
	}
	if route.Abandoned(p.in.Context(), v.err) {
		p.hangUp, p.silent = true, true // without an acknowledgement, the sender sends the message again
		return nil
	}
	codes := codesFor(msh, v.outcome)
	switch {
	case v.data != "":
		return []string{v.data}
	case v.text != "":
		return []string{inCharset(v.text, charset)}
	case v.code != "":
		codes = []string{v.code}
	case !v.auto:
		codes = nil
	}
	if v.err != nil && codes == nil {
		p.warn("a message has failed, and its sender is not told, because MSH-15, MSH-16 or autoAck turns the acknowledgement off", v.err)
	} else if v.err != nil {
		p.warn("a message is answered with "+codes[0], v.err)
	}
	for _, code := range codes {
		answers = append(answers, inCharset(edi.ACK(msh, code, v.reason, time.Now()), charset))
	}
	return answers
}

// A verdict is the result of routing a message, which determines its acknowledgement.
type verdict struct {
	outcome, reason string
	err             error
	auto            bool
	// The route may specify the acknowledgement as bytes, as text, or by its code.
	data, text, code string
}

func (p *peer) route(msh edi.Segment, message string) verdict {
	ex := route.NewExchange(nil)
	_ = ex.SetBody(message) // setting a string cannot fail
	ex.SetCharset(string(p.Charset))
	ex.Headers = slices.Clone(p.headers)
	for _, h := range headers {
		value := msh.Field(h.field)
		if h.component > 0 {
			value = msh.Value(h.field, h.component)
		}
		if value != "" {
			ex.Headers.Add("CamelMllp"+h.name, strings.Clone(value)) // a slice would keep the whole message in memory
		}
	}
	if security := msh.Field(8); security != "" { // senders put passwords there
		ex.Hide(route.HiddenHeader{Header: route.Header{Name: "CamelMllpSecurity", Value: strings.Clone(security)}, Secret: true})
	}
	ex.Origin.ID, ex.Origin.Peer = strings.Clone(msh.Field(10)), route.Text(p.headers.Get("CamelMllpRemoteAddress"))
	reply, err := p.in.Call(p.in.Context(), p.Address, ex)
	switch f, ok := errors.AsType[*route.Failure](err); {
	case err == nil:
		return p.verdictOf(reply)
	case ok && f.Unavailable(): // do not pass on the error, which would name internal servers
		return verdict{outcome: rejected, reason: "a destination is unavailable; send the message again later", err: err, auto: p.AutoAck}
	case ok:
		return verdict{outcome: failed, reason: f.Err.Error(), err: err, auto: p.AutoAck}
	}
	return verdict{outcome: failed, reason: err.Error(), err: err, auto: p.AutoAck}
}

// verdictOf returns the acknowledgement that a successful route asks for, through Camel's properties or through headers
// of the same names.
func (p *peer) verdictOf(reply *route.Exchange) verdict {
	downstream, _ := reply.Property(downstreamAckProperty).(string)
	asked := func(name string) string {
		if value := reply.Property("CamelMllp" + name); value != nil {
			return route.Text(value)
		}
		// Ignore a header that an mllp: step set from its own receiver's acknowledgement. That acknowledgement is not
		// meant for this sender.
		if value := route.Text(reply.Headers.Get("CamelMllp" + name)); !slices.Contains(strings.Split(downstream, "\x1c"), value) {
			return value
		}
		return ""
	}
	is := func(name string) bool { return strings.EqualFold(asked(name), "true") }
	v := verdict{
		outcome: accepted, reason: asked("AcknowledgementMsaText"), auto: p.AutoAck && asked("AutoAcknowledge") == "" || is("AutoAcknowledge"),
		data: asked("Acknowledgement"), text: asked("AcknowledgementString"), code: strings.ToUpper(asked("AcknowledgementType")),
	}
	if v.code != "" && !slices.Contains([]string{accepted, failed, rejected, "CA", "CE", "CR"}, v.code) {
		p.warn("a route has asked for an acknowledgement code that HL7 does not define", errors.New("CamelMllpAcknowledgementType must be AA, AE, AR, CA, CE or CR"))
		v.code = ""
	}
	if is("ResetConnectionBeforeSend") || is("ResetConnectionAfterSend") {
		p.hangUp, _ = true, p.socket.SetLinger(0)
	}
	p.silent = is("CloseConnectionBeforeSend") || is("ResetConnectionBeforeSend")
	p.hangUp = p.hangUp || p.silent || is("CloseConnectionAfterSend")
	return v
}

package mllp

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/frozen"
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

type receiver struct{ *options }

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
			serving.Go(func() { r.serve(ctx, in, conn); <-slots })
		default:
			in.Logger().Warn("mllp: a connection is refused; see maxConcurrentConsumers", "from", conn.RemoteAddr().String())
			_ = conn.Close()
		}
	}
}

// serve takes a connection's messages one after another. At a shutdown it answers the one that it has.
func (r receiver) serve(ctx context.Context, in *route.Intake, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(in.Context(), func() { _ = conn.Close() })()
	defer context.AfterFunc(ctx, func() { _ = conn.(*net.TCPConn).CloseRead() })()
	for frames := bufio.NewReader(conn); ctx.Err() == nil; {
		if _ = conn.SetReadDeadline(time.Time{}); r.Idle > 0 {
			_ = conn.SetReadDeadline(time.Now().Add(r.Idle))
		}
		content, err := readFrame(frames, in.Limits().MessageSize, func() { _ = conn.SetReadDeadline(time.Now().Add(r.Receive)) })
		if err != nil && !errors.Is(err, errTooLarge) {
			return
		}
		msh, code := segmentOf(frozen.String(content), "MSH"), "AR"
		if msh == nil {
			err = errors.New("the message does not start with an MSH segment")
		} else if err == nil {
			code, err = r.route(in, msh, frozen.String(content))
		}
		if route.Abandoned(in.Context(), err) {
			return // with no acknowledgement, the sender repeats it
		} else if err != nil {
			in.Logger().Warn("mllp: a message is answered with "+code, "from", conn.RemoteAddr().String(), "error", err)
		}
		_ = conn.SetWriteDeadline(time.Now().Add(r.Receive))
		if _, err := conn.Write(frame(acknowledgement(msh, code))); err != nil {
			return
		}
	}
}

// route returns the code to answer with. In HL7, AE blames the message, and AR may be sent again.
func (r receiver) route(in *route.Intake, msh segment, message string) (code string, err error) {
	ex := route.NewExchange(nil)
	_ = ex.SetBody(message) // text always can be set
	for _, h := range headers {
		value := msh.field(h.field)
		if h.component > 0 {
			value = msh.component(h.field, h.component)
		}
		if value != "" {
			ex.Headers.Add("CamelMllp"+h.name, strings.Clone(value)) // a slice would keep the whole message in memory
		}
	}
	ex.Origin.ID = strings.Clone(msh.field(10))
	reply, err := in.Call(in.Context(), r.Address, ex)
	if f, ok := errors.AsType[*route.Failure](err); ok && f.Unavailable() {
		return "AR", err
	} else if err != nil {
		return "AE", err
	}
	if code = route.Text(reply.Properties()["CamelMllpAcknowledgementType"]); slices.Contains([]string{"AE", "AR"}, code) {
		return code, nil
	}
	return "AA", nil
}

// acknowledgement answers in the message's own separators, version and character set.
func acknowledgement(msh segment, code string) string {
	separator, marks := cmp.Or(msh.field(1), "|"), cmp.Or(msh.field(2), `^~\&`)
	kind := strings.TrimSuffix("ACK"+marks[:1]+msh.component(9, 2), marks[:1])
	fields := []string{
		"MSH", marks, msh.field(5), msh.field(6), msh.field(3), msh.field(4), time.Now().Format("20060102150405-0700"), "", kind, rand.Text()[:20],
		cmp.Or(msh.field(11), "P"), cmp.Or(msh.field(12), "2.5"), "", "", "", "", "", msh.field(18),
	}
	return strings.TrimRight(strings.Join(fields, separator), separator) + "\r" + strings.Join([]string{"MSA", code, msh.field(10)}, separator) + "\r"
}

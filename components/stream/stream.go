// Package stream is the component for stream:in, stream:out and stream:err, which read and write
// one message a line. A line that has been read cannot be delivered again. Start with [New].
package stream

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sakia-go/sakia/route"
)

type options struct {
	Kind string `uri:"kind,path" enum:"in,out,err" doc:"Which standard stream."`
}

// New returns the component for stream: URIs, on the given streams: as a rule os.Stdin, os.Stdout
// and os.Stderr.
func New(in io.Reader, out, errOut io.Writer) route.Component {
	var writing sync.Mutex
	return route.NewComponent("stream", route.Endpoints[options]{
		From: func(_ *route.Scope, o options) (route.Source, error) {
			if o.Kind != "in" {
				return nil, errors.New("only stream:in can start a route")
			}
			return &source{stdin: in}, nil
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			w, ok := map[string]io.Writer{"out": out, "err": errOut}[o.Kind]
			if !ok {
				return nil, errors.New("send to stream:out or stream:err")
			}
			return route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
				writing.Lock()
				defer writing.Unlock()
				_, err := io.WriteString(w, ex.Text()+"\n")
				return err
			}), nil
		},
	})
}

// A source keeps its place while its route is stopped, since it has read ahead.
type source struct {
	stdin io.Reader
	lines chan line
	count int
	next  *line // that has not been delivered
}

type line struct {
	text string
	err  error
}

func (s *source) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	lane := in.Lane("in", "stream:in", route.DefaultInFlight)
	defer lane.Close(in.Context())
	if s.lines == nil {
		s.lines = make(chan line)
		go s.scan(in.Context(), in.Limits().MessageSize, s.lines) // a read cannot be cancelled, so nothing waits for it
	}
	for ; ; s.next = nil {
		if s.next == nil {
			select {
			case l := <-s.lines:
				s.next, s.count = &l, s.count+1
			case <-ctx.Done():
				return nil
			}
		}
		l, n := s.next, s.count
		if l.err != nil {
			if !errors.Is(l.err, io.EOF) {
				in.Fault(fmt.Errorf("reading ended at line %d: %w", n, l.err)) // reading on would start in mid-line
			}
			return nil
		}
		ex := route.NewExchange(nil)
		_ = ex.SetBody(l.text)
		ex.Origin.ID = "line " + strconv.Itoa(n)
		ex.Origin.Position = ex.Origin.ID + ", read " + route.Text(time.Now().UTC())
		if lane.Deliver(ctx, ex, func() {}) != nil {
			return nil
		}
	}
}

// scan sends each line, and last the reason why there are no more.
func (s *source) scan(ctx context.Context, limit int, lines chan<- line) {
	scanner := bufio.NewScanner(transform.NewReader(s.stdin, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, limit+len("\r\n"))
	for more := true; more; {
		l := line{err: io.EOF}
		if more = scanner.Scan(); more {
			l = line{text: scanner.Text()}
		} else if errors.Is(scanner.Err(), bufio.ErrTooLong) {
			l.err = fmt.Errorf("it is longer than the limit of %d bytes", limit)
		} else if scanner.Err() != nil {
			l.err = scanner.Err()
		}
		select {
		case lines <- l:
		case <-ctx.Done():
			return
		}
	}
}

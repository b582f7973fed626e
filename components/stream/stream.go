// Package stream is the component for stream:in, stream:out and stream:err, which read and write one message per line.
// Standard input cannot redeliver, so a line that is still being processed when the process ends is lost. Start with
// [New].
package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Kind   string   `uri:"kind,path" enum:"in,out,err" doc:"Standard stream to use: input, output or error."`
	Prompt string   `uri:"promptMessage" doc:"Prompt that stream:in writes to standard output before it reads each line."`
	Pace   struct{} `inert:"promptDelay initialPromptDelay"`
}

// New returns the component for stream: URIs. The streams are usually os.Stdin, os.Stdout and os.Stderr.
func New(in io.Reader, out, errOut io.Writer) route.Component {
	var writing sync.Mutex
	stdin := &source{stdin: in}
	return route.NewComponent("stream", route.Endpoints[options]{
		From: func(_ *route.Scope, o options) (route.Source, error) {
			if o.Kind != "in" {
				return nil, errors.New("only stream:in can start a route")
			}
			return prompting{stdin, func() {
				if o.Prompt == "" {
					return
				}
				writing.Lock()
				defer writing.Unlock()
				_, _ = io.WriteString(out, o.Prompt) // a failed prompt does not prevent reading
			}}, nil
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

// A source reads standard input. It keeps the lines that have been read but not acknowledged, and delivers them again
// when a route that was stopped or replaced starts reading again.
type source struct {
	stdin   io.Reader
	reading sync.Mutex
	scanner *bufio.Scanner
	next    chan line // set while a line is being read
	count   int
	end     error

	mu         sync.Mutex
	unfinished []line
}

type line struct {
	text   string
	number int
	err    error
}

// prompting is the shared source together with one route's prompt.
type prompting struct {
	*source
	prompt func()
}

func (s prompting) Read(ctx context.Context, in *route.Intake) error {
	if !s.reading.TryLock() {
		return errors.New("another route reads stream:in")
	}
	defer s.reading.Unlock()
	in.Ready()
	lane := in.Lane("in", "stream:in", route.DefaultInFlight)
	defer lane.Close(in.Context())
	for again := slices.Clone(s.unfinished); ; again = again[1:] {
		if len(again) == 0 {
			s.prompt()
			l, ok := s.scan(ctx, in.Limits().MessageSize)
			if !ok {
				break
			}
			again = []line{l}
		}
		ex := route.NewExchange(nil)
		_ = ex.SetBody(again[0].text)
		ex.Origin.ID = "line " + strconv.Itoa(again[0].number)
		ex.Origin.Position = ex.Origin.ID + ", read " + route.Text(time.Now().UTC())
		if lane.Deliver(ctx, ex, s.finish) != nil {
			break
		}
	}
	if s.end != nil && !errors.Is(s.end, io.EOF) {
		in.Fault(fmt.Errorf("reading ended at line %d: %w", s.count, s.end)) // continuing would start in the middle of a line
	}
	return nil
}

func (s *source) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unfinished = s.unfinished[1:]
}

// scan returns the next line, or false if there are no more or ctx ends first.
func (s *source) scan(ctx context.Context, limit int) (l line, ok bool) {
	if s.end != nil {
		return l, false
	}
	if s.next == nil {
		s.next = make(chan line, 1)
		go func(next chan<- line) { // a read cannot be cancelled, so nothing waits for it
			if s.scanner == nil {
				s.scanner = bufio.NewScanner(textio.NewLineReader(s.stdin))
				s.scanner.Buffer(nil, limit+len("\r\n"))
			}
			switch {
			case s.scanner.Scan():
				next <- line{text: s.scanner.Text()}
			case errors.Is(s.scanner.Err(), bufio.ErrTooLong):
				next <- line{err: fmt.Errorf("it is longer than the limit of %d bytes", limit)}
			default:
				next <- line{err: cmp.Or(s.scanner.Err(), io.EOF)}
			}
		}(s.next)
	}
	select {
	case l = <-s.next:
	case <-ctx.Done():
		return l, false
	}
	s.next, s.count, s.end, l.number = nil, s.count+1, l.err, s.count+1
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.err == nil {
		s.unfinished = append(s.unfinished, l)
	}
	return l, l.err == nil
}

package runner

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

type sender struct {
	endpointTool
	state          stateLayer
	files, headers []string
	key            string
	lines          bool
	timeout        time.Duration

	cmd      *cobra.Command
	messages iter.Seq2[*route.Exchange, error]
	finish   context.CancelCauseFunc

	mu sync.Mutex
	// sent counts the messages that were sent before the first failure. overtook counts the later messages that were
	// already in flight and were sent too.
	sent, overtook int
	failure        error
	failedAt       int // the number of the first message that has failed
}

// These exchange properties store a message's sequence number and its original body. A body that differs after the send
// is a reply.
const numberProperty, bodyProperty = "SakiaSendNumber", "SakiaSendBody"

var errAllSent = errors.New("all are sent")

func (r Runner) sendCommand() *cobra.Command {
	s := &sender{endpointTool: endpointTool{loading: loading{Runner: r}}}
	cmd := s.attach(&cobra.Command{
		Use:   "send URI [BODY...]",
		Short: "Send messages to an endpoint",
		Long:  sendHelp,
		Example: "  sakia send kafka:orders '{\"id\": 1}' --key 1 --header source=test\n  sakia send amqp:queue:orders --file order.json\n" +
			"  sakia send kafka:orders --lines < orders.ndjson",
		Args: cobra.MinimumNArgs(1),
		RunE: s.run,
	})
	s.state.attach(cmd, "of the state layer; used only for store: and lake: endpoints")
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.files, "file", "f", nil, "send the content of this `file`; may be repeated")
	flags.StringArrayVarP(&s.headers, "header", "H", nil, "add a header to every message, as `name=value`; may be repeated")
	flags.StringVar(&s.key, "key", "", "message `key` to set on every message")
	flags.BoolVar(&s.lines, "lines", false, "send each non-empty line as a separate message")
	flags.DurationVar(&s.timeout, "timeout", 30*time.Second, "how long to wait for the endpoint to confirm each message")
	return cmd
}

func (s *sender) run(cmd *cobra.Command, args []string) error {
	for i, header := range s.headers {
		if !strings.Contains(header, "=") {
			return fmt.Errorf("--header number %d is not name=value", i+1)
		}
	}
	for _, file := range s.files { // before anything is sent
		if _, err := os.Stat(file); err != nil {
			return err
		}
	}
	if err := s.state.prepare(cmd, slog.LevelWarn); err != nil {
		return err
	}
	engine, uri, err := s.engineFor(cmd, args[0], only("send", s), route.WithLogger(s.state.logger), route.WithState(&s.state))
	if err != nil {
		return err
	} else if err := cmp.Or(engine.Add(s.route(uri)), engine.Check()); err != nil {
		return err
	}
	ctx, finish := context.WithCancelCause(cmd.Context())
	defer finish(nil)
	s.cmd, s.finish, s.messages = cmd, finish, s.read(args[1:], engine.Scope().Limits().MessageSize)
	runErr := s.state.runBeside(ctx, engine)
	if err := cmp.Or(s.failure, runErr, context.Cause(ctx)); !errors.Is(err, errAllSent) {
		if err = fmt.Errorf("after %s: %w", count(s.sent, "message"), route.Cause(err)); s.overtook > 0 {
			err = fmt.Errorf("%w; %d of the later messages were already in flight, and have been sent too", err, s.overtook)
		}
		return workFailed{err}
	}
	fmt.Fprintln(cmd.ErrOrStderr(), count(s.sent, "message"), "sent")
	return nil
}

// route returns the route that sends the messages, with several in flight at a time. A failure is not retried: it ends
// the command, and nothing more is sent.
func (s *sender) route(uri string) *dsl.Chain {
	return dsl.From("send:send").At("sakia send").
		OnException(dsl.Catch().Process(route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			s.fail(ex.Properties()[numberProperty].(int), ex.Failure().Err)
			return nil
		})), dsl.Handled()).
		Process(route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			ex.Stopped = s.failure != nil && ex.Properties()[numberProperty].(int) > s.failedAt
			return nil
		})).
		ToD(uri).Process(route.ProcessorFunc(s.confirmed))
}

func (s *sender) fail(number int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil || number < s.failedAt {
		s.failure, s.failedAt = err, number
	}
	s.finish(err)
}

// confirmed counts a message that the endpoint has confirmed, and prints any reply. It is called in input order.
func (s *sender) confirmed(_ context.Context, ex *route.Exchange) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ex.Properties()[numberProperty] == any(s.sent) {
		s.sent++
	} else {
		s.overtook++
	}
	if reply := ex.Text(); reply != "" && reply != ex.Properties()[bodyProperty] {
		printBody(s.cmd.OutOrStdout(), reply)
	}
	return nil
}

// Read implements [route.Source]. It delivers the command's input as a single lane.
func (s *sender) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	patience, giveUp := context.WithCancel(in.Context())
	defer giveUp()
	// The timeout runs while any message is unconfirmed, and restarts at each confirmation.
	var waiting sync.Mutex
	unconfirmed := 0
	clock := time.AfterFunc(math.MaxInt64, func() {
		s.fail(math.MaxInt, fmt.Errorf("the endpoint has not confirmed the next message within %v", s.timeout))
		giveUp()
	})
	defer clock.Stop()
	adjust := func(by int) {
		waiting.Lock()
		defer waiting.Unlock()
		if unconfirmed += by; unconfirmed == 0 {
			clock.Stop()
		} else if by < 0 || unconfirmed == 1 {
			clock.Reset(s.timeout)
		}
	}
	lane, number := in.Lane("send", "send", route.DefaultInFlight), 0
	for ex, err := range interruptible(ctx, s.messages) {
		if err != nil {
			s.fail(number, err)
			break
		}
		s.prepare(ex, number)
		number++
		if adjust(1); lane.Deliver(ctx, ex, func() { adjust(-1) }) != nil {
			break
		}
	}
	lane.Close(patience)
	s.finish(errAllSent)
	return nil
}

// interruptible yields the messages until ctx ends. A read from standard input cannot be cancelled, so the reading
// happens in a goroutine that is abandoned when ctx ends.
func interruptible(ctx context.Context, messages iter.Seq2[*route.Exchange, error]) iter.Seq2[*route.Exchange, error] {
	return func(yield func(*route.Exchange, error) bool) {
		next := make(chan func() bool)
		go func() {
			defer close(next)
			for ex, err := range messages {
				select {
				case next <- func() bool { return yield(ex, err) }:
				case <-ctx.Done():
					return
				}
			}
		}()
		for {
			select {
			case pass, more := <-next:
				if !more || !pass() {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *sender) prepare(ex *route.Exchange, number int) {
	for _, header := range s.headers {
		name, value, _ := strings.Cut(header, "=")
		ex.Headers.Add(name, value)
	}
	if s.key != "" {
		ex.Headers.Add(route.KeyHeader, s.key)
	}
	ex.Properties()[numberProperty], ex.Properties()[bodyProperty] = number, ex.Text()
}

func (s *sender) read(bodies []string, limit int) iter.Seq2[*route.Exchange, error] {
	return func(yield func(*route.Exchange, error) bool) {
		for _, body := range bodies {
			if !s.cut(strings.NewReader(body), "", limit, yield) {
				return
			}
		}
		for _, path := range s.files {
			file, err := os.Open(path)
			if err != nil {
				yield(nil, err)
				return
			}
			more := s.cut(file, filepath.Base(path), limit, yield)
			if _ = file.Close(); !more {
				return
			}
		}
		if len(bodies)+len(s.files) == 0 {
			s.cut(s.cmd.InOrStdin(), "", limit, yield)
		}
	}
}

// cut yields the input as one message, byte for byte, or with --lines as one message per line. It reports whether the
// caller should continue.
func (s *sender) cut(in io.Reader, fileName string, limit int, yield func(*route.Exchange, error) bool) bool {
	if !s.lines {
		body, err := io.ReadAll(io.LimitReader(in, int64(limit)+1)) // the engine rejects a body above the limit
		ex := route.NewExchange(body)
		if fileName != "" {
			ex.Headers.Add(route.FileNameHeader, fileName)
		}
		return yield(ex, err)
	}
	lines := bufio.NewScanner(textio.NewLineReader(in))
	for lines.Buffer(nil, limit); lines.Scan(); {
		if strings.TrimSpace(lines.Text()) != "" && !yield(route.NewExchange([]byte(lines.Text())), nil) {
			return false
		}
	}
	return lines.Err() == nil || yield(nil, lines.Err())
}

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
	"os"
	"path/filepath"
	"strings"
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
	sent     int
	finish   context.CancelCauseFunc
}

var errAllSent = errors.New("all are sent")

func (r Runner) sendCommand() *cobra.Command {
	s := &sender{endpointTool: endpointTool{loading: loading{Runner: r}}}
	cmd := s.attach(&cobra.Command{
		Use:   "send URI [BODY...]",
		Short: "Send messages to an endpoint",
		Long:  "Send each BODY and each --file as a message, or else standard input. It returns once they are safe,\nand prints any reply.",
		Example: "  sakia send kafka:orders '{\"id\": 1}' --key 1 --header source=test\n  sakia send amqp:queue:orders --file order.json\n" +
			"  sakia send kafka:orders --lines < orders.ndjson",
		Args: cobra.MinimumNArgs(1),
		RunE: s.run,
	})
	s.state.attach(cmd, "for a store: or a lake:")
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.files, "file", "f", nil, "send this `file`; may be repeated")
	flags.StringArrayVarP(&s.headers, "header", "H", nil, "add a header, as `name=value`; may be repeated")
	flags.StringVar(&s.key, "key", "", "the messages' `key`")
	flags.BoolVar(&s.lines, "lines", false, "send each line that is not empty as a message")
	flags.DurationVar(&s.timeout, "timeout", 30*time.Second, "how long to wait for each message to be safe")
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
	} else if err := cmp.Or(engine.Add(dsl.From("send:send").At("sakia send").ToD(uri)), engine.Check()); err != nil {
		return err
	}
	ctx, finish := context.WithCancelCause(cmd.Context())
	defer finish(nil)
	s.cmd, s.finish, s.messages = cmd, finish, s.read(args[1:], engine.Scope().Limits().MessageSize)
	if err := cmp.Or(s.state.runBeside(ctx, engine), context.Cause(ctx)); !errors.Is(err, errAllSent) {
		return workFailed{fmt.Errorf("after %s: %w", count(s.sent, "message"), route.Cause(err))}
	}
	fmt.Fprintln(cmd.ErrOrStderr(), count(s.sent, "message"), "sent")
	return nil
}

// Read makes the command a source whose sender waits, so that a failure is returned and not retried.
func (s *sender) Read(ctx context.Context, in *route.Intake) error {
	in.Ready()
	next, stop := make(chan func() (*route.Exchange, error)), ctx.Done()
	go func() { // reading standard input cannot be cancelled, so nothing waits for this
		defer close(next)
		for ex, err := range s.messages {
			select {
			case next <- func() (*route.Exchange, error) { return ex, err }:
			case <-stop:
				return
			}
		}
	}()
	for {
		select {
		case message, more := <-next:
			if !more {
				s.finish(errAllSent)
				return nil
			} else if err := s.send(ctx, in, message); err != nil {
				s.finish(err)
				return nil
			}
		case <-stop:
			return nil
		}
	}
}

func (s *sender) send(ctx context.Context, in *route.Intake, message func() (*route.Exchange, error)) error {
	ex, err := message()
	if err != nil {
		return err
	}
	for _, header := range s.headers {
		name, value, _ := strings.Cut(header, "=")
		ex.Headers.Add(name, value)
	}
	if s.key != "" {
		ex.Headers.Add(route.KeyHeader, s.key)
	}
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	body := ex.Text()
	reply, err := in.Call(limited, "send", ex)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the endpoint has not confirmed the next within %v", s.timeout)
	} else if err != nil {
		return err
	}
	if s.sent++; reply.Text() != body && reply.Text() != "" {
		printBody(s.cmd.OutOrStdout(), reply.Text())
	}
	return nil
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

// cut yields the input whole, byte for byte, or line by line. It reports whether more is wanted.
func (s *sender) cut(in io.Reader, fileName string, limit int, yield func(*route.Exchange, error) bool) bool {
	if !s.lines {
		body, err := io.ReadAll(io.LimitReader(in, int64(limit)+1)) // the engine refuses one above its limit
		ex := route.NewExchange(body)
		if fileName != "" {
			ex.Headers.Add(route.FileNameHeader, fileName)
		}
		return yield(ex, err)
	}
	in, _ = textio.Unicode(in)
	lines := bufio.NewScanner(in)
	for lines.Buffer(nil, limit); lines.Scan(); {
		if strings.TrimSpace(lines.Text()) != "" && !yield(route.NewExchange([]byte(lines.Text())), nil) {
			return false
		}
	}
	return lines.Err() == nil || yield(nil, lines.Err())
}

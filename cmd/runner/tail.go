package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/admin"
)

type tailer struct {
	endpointTool
	state               stateLayer
	take, headers, json bool
	maxMessages         uint
	maxIdle             time.Duration
}

// tailName is the name of the subscription that tail creates on a topic.
const tailName = "sakia.tail"

// harmless lists the schemes that tail can read without taking messages away from another consumer.
var harmless = strings.Fields("store timer cron stream platform-http mllp")

func (r Runner) tailCommand() *cobra.Command {
	t := &tailer{endpointTool: endpointTool{loading: loading{Runner: r}}}
	cmd := t.attach(&cobra.Command{
		Use:     "tail URI",
		Short:   "Print the messages of an endpoint as they arrive",
		Long:    tailHelp,
		Example: "  sakia tail kafka:orders\n  sakia tail 'kafka:orders?autoOffsetReset=earliest' --max-idle 2s --json\n  sakia tail amqp:queue:orders.dead --take --headers",
		Args:    cobra.ExactArgs(1),
		RunE:    t.run,
	})
	t.state.attach(cmd, "of the state layer; used only for store: endpoints")
	flags := cmd.Flags()
	flags.BoolVar(&t.take, "take", false, "consume the messages as a route would, even if that removes them from the endpoint")
	flags.BoolVar(&t.headers, "headers", false, "also print each message's time, channel and headers")
	flags.BoolVar(&t.json, "json", false, "print each message as a line of JSON")
	flags.UintVar(&t.maxMessages, "max-messages", 0, "exit after `N` messages")
	flags.DurationVar(&t.maxIdle, "max-idle", 0, "exit when no message has arrived for this long")
	return cmd
}

func (t *tailer) run(cmd *cobra.Command, args []string) error {
	if err := t.state.prepare(cmd, slog.LevelWarn); err != nil {
		return err
	}
	engine, err := t.engine(cmd, args[0])
	if err != nil {
		return err
	} else if err := t.state.runBeside(cmd.Context(), engine); err != nil {
		return workFailed{err}
	}
	return nil
}

// engine returns an engine that reads uri while disturbing its other consumers as little as possible.
func (t *tailer) engine(cmd *cobra.Command, uri string) (*route.Engine, error) {
	engine, uri, err := t.engineFor(cmd, uri, route.WithLogger(t.state.logger), route.WithState(&t.state), t.state.withKey(cmd.Context()),
		route.WithMaxMessages(int(t.maxMessages)), route.WithMaxIdle(t.maxIdle))
	u, parseErr := route.ParseURI(uri)
	if err = cmp.Or(err, parseErr); err != nil {
		return nil, err
	}
	// A store saves a reader's position under the route's ID. A random ID keeps tail from resuming an earlier run.
	id, subscription := "tail."+strings.ToLower(rand.Text()[:10]), ""
	inGroup := slices.ContainsFunc(u.Options, func(o route.URIOption) bool { return option.CamelCase(o.Name) == "groupId" })
	switch {
	case u.Scheme == "direct" || u.Scheme == "seda":
		return nil, fmt.Errorf("%s exists only inside the process that runs its route; watch its route with sakia tap", u)
	case u.Scheme == "kafka" && !inGroup: // set in the URI, to override a group that the properties give the routes
		u.Options = append(u.Options, route.URIOption{Name: "groupId", Value: "sakia." + id})
	case slices.Contains(harmless, u.Scheme):
	case t.take:
		id = "tail"
	case u.Scheme == "kafka":
		return nil, errors.New("reading with a groupId takes messages from that group's members; leave it out, or add --take")
	default:
		subscription = tailName
	}
	err = engine.Add(dsl.From(u.Encode()).At("sakia tail").ID(id).Observer(subscription).Process(t.printer(cmd.OutOrStdout())))
	if err != nil && subscription != "" {
		return nil, fmt.Errorf("%w\nto read a queue, a folder or a table, which consumes its messages, add --take", err)
	} else if subscription != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "The subscription %s stays on the broker and keeps filling; delete it when you are done.\n", tailName)
	}
	return engine, err
}

func (t *tailer) printer(out io.Writer) route.ProcessorFunc {
	var printing sync.Mutex
	return func(ctx context.Context, ex *route.Exchange) error {
		view, _ := ex.View(ctx) // a body that its schema cannot decode is shown as bytes
		printing.Lock()
		defer printing.Unlock()
		switch {
		case t.json:
			return printLine(out, admin.MessageOf(view))
		case t.headers:
			printMessage(out, admin.MessageOf(view), true)
		default:
			printBody(out, view.Text())
		}
		return nil
	}
}

// printBody prints a body and a final newline. On a terminal it escapes control characters. Otherwise it leaves the
// bytes unchanged.
func printBody(out io.Writer, body string) {
	if body = strings.TrimSuffix(body, "\n"); isTerminal(out) {
		body = strings.Join(mapCells(strings.Split(strings.ReplaceAll(body, "\r\n", "\n"), "\n"), shown.Printable), "\n")
	}
	fmt.Fprintln(out, body)
}

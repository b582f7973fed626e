package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// An inquiring is the part of a command that asks an [inquiry.Desk], whether or not an engine is running on the state layer.
type inquiring struct {
	*stateLayer
	endpoint      endpointTool
	format        listFormat
	out, messages io.Writer
	// makesState is set if the command works with none, as on the dead letters of routes that keep nothing.
	makesState bool
}

func (r Runner) newInquiring() *inquiring {
	return &inquiring{stateLayer: &stateLayer{}, endpoint: endpointTool{loading: loading{Runner: r}, dir: "."}}
}

// attach adds the flags. With brokers, those for reaching them too.
func (t *inquiring) attach(cmd *cobra.Command, brokers bool) *cobra.Command {
	t.stateLayer.attach(cmd, "that the routes run with")
	if t.format.attach(cmd); brokers {
		t.endpoint.attach(cmd)
	}
	return cmd
}

// ask opens the state layer and runs do. It fills in the placeholders of the URIs first.
func (t *inquiring) ask(cmd *cobra.Command, do func(context.Context, *inquiry.Desk) error, uris ...*string) error {
	err := t.visit(cmd)
	if _, statErr := os.Stat(t.location); errors.Is(err, errNoState) && t.makesState && (t.given || statErr == nil) {
		err = t.open(cmd.Context())
	}
	if err != nil {
		return err
	}
	defer t.close()
	return t.withDesk(cmd, do, uris...)
}

// withDesk is ask on a state layer that is open.
func (t *inquiring) withDesk(cmd *cobra.Command, do func(context.Context, *inquiry.Desk) error, uris ...*string) error {
	ctx := cmd.Context()
	t.out, t.messages = cmd.OutOrStdout(), cmd.ErrOrStderr()
	options := []route.Option{route.WithLogger(t.logger), route.WithState(t.Store)}
	key, err := t.knownKey(ctx)
	if key != nil {
		options = append(options, route.WithKey(func() ([]byte, error) { return key, nil }))
	}
	storeKeys, keysErr := encryptionKeys()
	engine, _, engineErr := t.endpoint.engineFor(cmd, "direct:none", options...)
	for _, uri := range uris {
		if *uri != "" && engineErr == nil {
			_, *uri, engineErr = t.endpoint.engineFor(cmd, *uri)
		}
	}
	if err = cmp.Or(err, keysErr, engineErr); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- engine.Run(running) }()
	<-engine.Ready() // it has no route that could keep it from starting
	err = do(ctx, &inquiry.Desk{Engine: engine, State: t.Store, Who: localUser(), StoreKeys: storeKeys, Compile: compileKey, Condition: lang.Expr})
	stop()
	<-ended // what it has left unfinished is still in its queue, and do has said so
	if err == nil || errors.Is(err, route.ErrInvalid) || errors.Is(err, route.ErrNotFound) || errors.As(err, new(wrongUse)) {
		return err
	}
	return workFailed{err}
}

func compileKey(source catalogue.Source) (route.Expression, error) {
	if source.Expr != "" {
		return lang.Expr(source.Expr)
	}
	return yaml.Expression(source.YAML)
}

func (t *inquiring) tell(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(t.messages, shown.Printable(note))
	}
}

// oneSearch does not repeat its arguments, which may be a person's ID.
func oneSearch(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one search, as KEY=VALUE; see %s --help", cmd.CommandPath())
	}
	return nil
}

func attachPeriod(cmd *cobra.Command, since, until *string) {
	cmd.Flags().StringVar(since, "since", "", "from this `time`: a date or a time, in UTC unless it has a zone; today; or how long ago, such as 6h")
	cmd.Flags().StringVar(until, "until", "", "up to this `time`, which is left out")
}

const millisecondsUTC = "2006-01-02T15:04:05.000Z"

func (r Runner) traceCommand() *cobra.Command {
	t := r.newInquiring()
	return t.attach(&cobra.Command{
		Use:   "trace KEY=VALUE",
		Short: "Show where the messages with a business key have been",
		Long: "Show one timeline of the messages that have a business key, across stores and routes. A tap declares its keys.\n" +
			"Give the value in clear or as its pseudonym. The key id is built in, and takes a message's ID or its position.",
		Example: "  sakia trace order=4711\n  sakia trace patient=MRN-700123 --format json\n  sakia trace id=clinical.lab.results/0/42",
		Args:    oneSearch,
		RunE: func(cmd *cobra.Command, args []string) error {
			return t.ask(cmd, func(ctx context.Context, d *inquiry.Desk) error {
				timeline, err := d.Trace(ctx, args[0])
				if err != nil {
					return err
				} else if len(timeline.Events) == 0 {
					t.tell("no message has that key")
				}
				defer t.tell(timeline.Notes...)
				return printList(t.out, t.format, timeline.Events, "time,message,route,what,where,detail", func(e inquiry.Event) []string {
					return cells(e.Time.Format(millisecondsUTC), e.Message, e.Route, e.What, e.Where, e.Detail)
				})
			})
		},
	}, false)
}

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

// An inquiring is the shared part of the commands that query an [inquiry.Desk], such as sakia trace and sakia dlq. They
// work whether or not an engine is running on the state layer.
type inquiring struct {
	*stateLayer
	endpoint      endpointTool
	format        listFormat
	out, messages io.Writer
	// makesState lets the command create the state layer if there is none. sakia dlq needs that for the dead letters of
	// routes that keep no state.
	makesState bool
}

func (r Runner) newInquiring() *inquiring {
	return &inquiring{stateLayer: &stateLayer{}, endpoint: endpointTool{loading: loading{Runner: r}, dir: "."}}
}

// attach adds the --state and --format flags. If brokers is set, it also adds the flags for connecting to brokers.
func (t *inquiring) attach(cmd *cobra.Command, brokers bool) *cobra.Command {
	t.stateLayer.attach(cmd, "of the state layer that the routes use")
	if t.format.attach(cmd); brokers {
		t.endpoint.attach(cmd)
	}
	return cmd
}

// ask opens the state layer, resolves the placeholders in uris, and runs do.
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

// withDesk is like ask, for a state layer that is already open.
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
	<-engine.Ready() // the engine has no routes, so it always starts
	err = do(ctx, &inquiry.Desk{Engine: engine, State: t.Store, Who: localUser(), StoreKeys: storeKeys, Compile: compileKey, Condition: lang.Expr})
	stop()
	<-ended // any unfinished message is still in its queue, and do has reported that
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

// oneSearch requires exactly one argument. Its error does not quote the arguments, which may identify a person.
func oneSearch(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one search, as KEY=VALUE; see %s --help", cmd.CommandPath())
	}
	return nil
}

func attachPeriod(cmd *cobra.Command, since, until *string) {
	cmd.Flags().StringVar(since, "since", "", "select from this `time` on: a date or timestamp (UTC unless it has a zone), today, yesterday, or an age such as 6h or 7d")
	cmd.Flags().StringVar(until, "until", "", "select up to, but not including, this `time`; accepts the same forms as --since")
}

const millisecondsUTC = "2006-01-02T15:04:05.000Z"

func (r Runner) traceCommand() *cobra.Command {
	t := r.newInquiring()
	return t.attach(&cobra.Command{
		Use:     "trace KEY=VALUE",
		Short:   "Show what happened to the messages that have a business key",
		Long:    traceHelp,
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

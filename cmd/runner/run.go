package runner

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/route"
)

type running struct {
	loading
	state            stateLayer
	admin            adminServer
	maxMessages      uint
	maxIdle, timeout time.Duration
	maxSize, depth   uint
	dev, trace       bool
}

func (r Runner) runCommand() *cobra.Command {
	c := &running{loading: loading{Runner: r}}
	cmd := c.attach(&cobra.Command{
		Use:     "run FILE|DIR...",
		Short:   "Run routes and taps until stopped",
		Example: "  sakia run routes.yaml --dev --trace\n  sakia run routes.yaml --admin :8080\n  sakia run routes/ --set region=eu --max-idle 2s",
		RunE:    c.run,
	})
	flags := cmd.Flags()
	c.state.attach(cmd, "for what must outlast the process; instances share the latter")
	c.admin.attach(cmd)
	flags.BoolVar(&c.dev, "dev", false, "load the files again whenever they are saved")
	flags.BoolVar(&c.trace, "trace", false, "show each message step by step on standard error, unredacted")
	flags.UintVar(&c.maxMessages, "max-messages", 0, "drain and exit after `N` messages")
	flags.DurationVar(&c.maxIdle, "max-idle", 0, "drain and exit once no message has come for this long")
	flags.DurationVar(&c.timeout, "shutdown-timeout", route.DefaultShutdownTimeout, "how long messages in flight and taps get to finish")
	flags.UintVar(&c.maxSize, "max-message-size", 64, "largest message, in `MiB`")
	flags.UintVar(&c.depth, "max-depth", 256, "deepest nesting, in `levels`")
	return cmd
}

func (c *running) run(cmd *cobra.Command, paths []string) error {
	if err := c.state.prepare(cmd, slog.LevelInfo); err != nil {
		return err
	}
	defer c.state.close()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	cmd.SetContext(ctx)
	logger := c.state.logger
	tracer, flush, err := traces(ctx, logger)
	if err != nil {
		return err
	}
	defer flush()
	options := []route.Option{
		tracer, c.state.withKey(ctx), route.WithState(&c.state), route.WithLogger(logger),
		route.WithLimits(route.Limits{MessageSize: int(c.maxSize) << 20, Depth: int(c.depth)}),
	}
	c.stopping = func(d yaml.Duration) []route.Option { // a flag comes before a property
		given := cmd.Flags().Changed
		if given("max-messages") {
			d.MaxMessages = int(c.maxMessages)
		}
		if given("max-idle") {
			d.MaxIdle = c.maxIdle
		}
		if given("shutdown-timeout") || d.ShutdownTimeout == 0 {
			d.ShutdownTimeout = c.timeout
		}
		return []route.Option{route.WithMaxMessages(d.MaxMessages), route.WithMaxIdle(d.MaxIdle), route.WithShutdownTimeout(d.ShutdownTimeout)}
	}
	if c.trace {
		options = append(options, route.WithFollower(newStepTrace(cmd.ErrOrStderr()).follow))
	}
	var deadline *time.Timer
	load := func() (*route.Engine, []string, error) {
		engine, project, err := c.load(cmd, paths, func() ([]byte, error) { return c.state.pseudonymKey(ctx) }, options...)
		if err != nil {
			err = cmp.Or(c.state.err, err) // a state that could not be opened is no mistake in a file
		} else if longest := project.Duration.Max; longest > 0 && deadline == nil {
			deadline = time.AfterFunc(longest, stop)
		}
		return engine, project.Files, err
	}
	if c.dev {
		return c.develop(cmd, paths, load)
	}
	engine, _, err := load()
	if err != nil {
		return err
	}
	return c.serve(ctx, engine)
}

func (c *running) serve(ctx context.Context, engine *route.Engine) error {
	if c.admin.address != "" {
		c.admin.config.Redact = c.state.redactor(ctx, engine)
		stop, err := c.admin.serve(engine, c.state.logger)
		if err != nil {
			return err
		}
		defer stop()
	}
	if err := c.state.openFor(ctx, engine, c.admin.address != ""); err != nil {
		return err
	}
	if err := engine.Run(ctx); err != nil {
		return workFailed{err}
	}
	return nil
}

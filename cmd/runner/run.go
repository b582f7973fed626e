package runner

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/private"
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

	paths   []string
	options []route.Option
	key     func() ([]byte, error)
	hangUps <-chan struct{}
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
	flags.BoolVar(&c.dev, "dev", false, "load the files again whenever they are saved, as SIGHUP does; only the routes that have changed are replaced")
	flags.BoolVar(&c.trace, "trace", false, "show each message step by step on standard error, unredacted")
	flags.UintVar(&c.maxMessages, "max-messages", 0, "drain and exit after `N` messages")
	flags.DurationVar(&c.maxIdle, "max-idle", 0, "drain and exit once no message has come for this long")
	flags.DurationVar(&c.timeout, "shutdown-timeout", route.DefaultShutdownTimeout, "how long messages in flight and taps get to finish")
	flags.UintVar(&c.maxSize, "max-message-size", 64, "largest message, in `MiB`")
	flags.UintVar(&c.depth, "max-depth", 256, "deepest nesting, in `levels`")
	return cmd
}

func (c *running) run(cmd *cobra.Command, paths []string) error {
	c.paths, c.hangUps = paths, reloadSignals(cmd.Context())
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
	c.key = sync.OnceValues(func() ([]byte, error) { return c.state.pseudonymKey(ctx) })
	c.options = []route.Option{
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
		c.options = append(c.options, route.WithFollower(newStepTrace(cmd.ErrOrStderr()).follow))
	}
	saves := watchFiles(paths)
	engine, project, err := c.load(cmd, paths, c.key, c.options...)
	if err != nil {
		return cmp.Or(c.state.err, err) // a state that could not be opened is no mistake in a file
	} else if longest := project.Duration.Max; longest > 0 {
		defer time.AfterFunc(longest, stop).Stop()
	}
	saves.include(project.Files)
	for next := (&instance{engine, project}); ; {
		if next, err = c.serve(cmd, next, saves); next == nil || ctx.Err() != nil {
			return err
		}
		logger.Info("the change takes a restart, so the routes start again") // what was unfinished comes again
	}
}

// An instance is an engine with the project that it was built from.
type instance struct {
	engine  *route.Engine
	project yaml.Project
}

// serve runs an engine until the command ends, or until --dev has the next one.
func (c *running) serve(cmd *cobra.Command, this *instance, saves *fileWatch) (next *instance, err error) {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	engine := this.engine
	routes := deploy.New(deploy.Config{
		Engine: engine, Files: filesOf(this.project), TestKey: []byte(defaultTestKey),
		Sandbox: func(routes []route.Definition, key []byte) (*route.Engine, func(), error) {
			if key != nil {
				return sandbox(routes, route.Internal(private.Key).Sandbox(engine))
			}
			return sandbox(routes, route.Internal(private.Key).Sandbox(engine), c.state.withKey(ctx))
		},
	})
	if c.admin.address != "" {
		c.admin.config.Redact = c.state.redactor(ctx, engine)
		stop, err := c.admin.serve(engine, routes, c.state.logger)
		if err != nil {
			return nil, err
		}
		defer stop()
	}
	store, err := c.state.openFor(ctx, engine, c.admin.address != "")
	if err != nil {
		return nil, err
	} else if err := routes.Restore(ctx, store); err != nil {
		return nil, workFailed{err}
	}
	var changing sync.WaitGroup
	changing.Go(func() { routes.Follow(ctx) })
	changing.Go(func() {
		for next == nil && saves.await(ctx, c.dev, c.hangUps) {
			next = c.reload(ctx, cmd, routes, this.project.Duration, saves)
		}
		stop()
	})
	if err = engine.Run(ctx); err != nil {
		err = workFailed{err}
	}
	stop()
	changing.Wait()
	return next, err
}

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

// A running holds the flags and the state of sakia run.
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
		Long:    runHelp,
		Example: "  sakia run routes.yaml --dev --trace\n  sakia run routes.yaml --admin :8080\n  sakia run routes/ --set region=eu --max-idle 2s",
		RunE:    c.run,
	})
	flags := cmd.Flags()
	c.state.attach(cmd, "of the state layer, which keeps what must survive a restart; several instances can share PostgreSQL")
	c.admin.attach(cmd)
	flags.BoolVar(&c.dev, "dev", false, "reload the files whenever they are saved, and replace the routes that have changed")
	flags.BoolVar(&c.trace, "trace", false, "print every step of every message to standard error, unredacted")
	flags.UintVar(&c.maxMessages, "max-messages", 0, "shut down gracefully after `N` messages")
	flags.DurationVar(&c.maxIdle, "max-idle", 0, "shut down gracefully when no message has arrived for this long")
	flags.DurationVar(&c.timeout, "shutdown-timeout", route.DefaultShutdownTimeout, "how long a shutdown waits for in-flight messages and taps to finish")
	flags.UintVar(&c.maxSize, "max-message-size", 64, "maximum size of a message, in `MiB`")
	flags.UintVar(&c.depth, "max-depth", 256, "maximum nesting depth of a message body, and of routes that call routes, in `levels`")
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
	c.stopping = func(d yaml.Duration) []route.Option { // a flag overrides a property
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
		return cmp.Or(c.state.err, err) // a failure to open the state layer is not an error in a file
	} else if longest := project.Duration.Max; longest > 0 {
		defer time.AfterFunc(longest, stop).Stop()
	}
	saves.include(project.Files)
	for next := (&instance{engine, project}); ; {
		if next, err = c.serve(cmd, next, saves); next == nil || ctx.Err() != nil {
			return err
		}
		logger.Info("the change needs a restart, so the routes are restarting") // the sources redeliver any unfinished messages
	}
}

// An instance is an engine with the project that it was built from.
type instance struct {
	engine  *route.Engine
	project yaml.Project
}

// serve runs an engine until the command ends. If a change under --dev needs a restart, serve stops the engine and
// returns the instance to run next.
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

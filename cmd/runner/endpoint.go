package runner

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// An endpointTool holds the flags of a command that works on one URI without a route file, such as sakia send.
type endpointTool struct {
	loading
	dir string
}

func (t *endpointTool) attach(cmd *cobra.Command) *cobra.Command {
	t.attachSet(cmd)
	cmd.Flags().StringVar(&t.dir, "properties", ".", "`folder` of the application.properties that has the broker addresses and credentials")
	return cmd
}

// engineFor returns an engine that is configured from the command's properties, and uri with its placeholders resolved.
func (t *endpointTool) engineFor(cmd *cobra.Command, uri string, options ...route.Option) (*route.Engine, string, error) {
	config, err := t.config(cmd)
	if err != nil {
		return nil, "", err
	}
	if info, err := os.Stat(t.dir); err != nil {
		return nil, "", err
	} else if !info.IsDir() {
		t.dir = filepath.Dir(t.dir)
	}
	uri, defaults, err := yaml.Endpoint(config, t.dir, uri)
	return newEngine(config, defaults, append(options, route.Internal(private.Key).Visiting())...), uri, present(cmd.ErrOrStderr(), err)
}

// runBeside runs a command's engine, which may share the state layer with a running instance. If the engine reads a
// message store, the access is recorded in the audit log.
func (l *stateLayer) runBeside(ctx context.Context, engine *route.Engine) (err error) {
	if engine.UsesState() && !l.shared() {
		if store, err := sqlite.Visit(ctx, l.location); err == nil {
			l.Store = store
		}
	}
	if engine.UsesState() {
		err = l.open(ctx)
	}
	if err != nil {
		return err
	}
	defer l.close()
	if source := engine.Routes()[0].Source; strings.HasPrefix(source, "store:") {
		return l.audit(ctx, "tail", source, "", func() error { return engine.Run(ctx) })
	}
	return engine.Run(ctx)
}

// only returns an option that registers a component for scheme, whose only endpoint is source. A command uses it to
// feed its own messages into a route.
func only(scheme string, source route.Source) route.Option {
	return route.With(route.NewComponent(scheme, route.Endpoints[route.URI]{From: func(*route.Scope, route.URI) (route.Source, error) { return source, nil }}))
}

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

// An endpointTool is the part of a command that works on one URI, with no route file.
type endpointTool struct {
	loading
	dir string
}

func (t *endpointTool) attach(cmd *cobra.Command) *cobra.Command {
	t.attachSet(cmd)
	cmd.Flags().StringVar(&t.dir, "properties", ".", "the `folder` of an application.properties with the brokers and their log-in")
	return cmd
}

// engineFor returns an engine for a tool, and the URI with its placeholders filled in.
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

// runBeside runs an engine that may share its state with one that is running.
// If it reads a store there, that is entered in the audit log.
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

// only returns the component for a scheme whose one source is a tool's own.
func only(scheme string, source route.Source) route.Option {
	return route.With(route.NewComponent(scheme, route.Endpoints[route.URI]{From: func(*route.Scope, route.URI) (route.Source, error) { return source, nil }}))
}

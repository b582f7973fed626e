package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

func (r Runner) components(cmd *cobra.Command) []route.Component {
	return append(all.Components(cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()), r.Components...)
}

// vocabulary returns the components and steps that this runner's route files can use.
func (r Runner) vocabulary(cmd *cobra.Command) yaml.Config {
	return yaml.Config{Components: r.components(cmd), Steps: r.Steps}
}

// A loading is the part of a command that turns files into an engine.
type loading struct {
	Runner
	set []string
	xml bool
	// preset holds default properties, which --set overrides.
	preset map[string]string
	// stopping, if set, returns the engine options that decide when the engine stops.
	stopping func(yaml.Duration) []route.Option
	// made holds the components, which are reused for each reload because one may have buffered input.
	made []route.Component
}

func (l *loading) attachSet(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&l.set, "set", nil, "set a property for {{name}} placeholders or a camel.* setting, as `name=value`; may be repeated")
}

func (l *loading) attach(cmd *cobra.Command) *cobra.Command {
	l.attachSet(cmd)
	cmd.Flags().BoolVar(&l.xml, "xml", false, "also load a folder's XML routes when it has YAML routes too")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name a route file or a folder, as in: %s routes.yaml", cmd.CommandPath())
		}
		return nil
	}
	return cmd
}

func (l *loading) config(cmd *cobra.Command) (yaml.Config, error) {
	properties := map[string]string{}
	maps.Copy(properties, l.preset)
	for i, setting := range l.set {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return yaml.Config{}, fmt.Errorf("--set number %d is not name=value", i+1) // it may be a password, so it is not shown
		}
		properties[name] = value
	}
	if l.made == nil {
		l.made = l.components(cmd)
	}
	ring, err := keyring()
	return yaml.Config{
		Properties: properties, Components: l.made, Processors: l.Processors, Expressions: l.Expressions, Steps: l.Steps, Strategies: l.Strategies,
		Pure: l.Pure, Keyring: ring, XML: l.xml,
	}, err
}

func newEngine(c yaml.Config, defaults route.Defaults, options ...route.Option) *route.Engine {
	return route.NewEngine(append(engineOptions(c, defaults), options...)...)
}

func engineOptions(c yaml.Config, defaults route.Defaults) []route.Option {
	return []route.Option{route.With(c.Components...), route.WithDefaults(defaults), avroContainers()}
}

// project reads the files. After an error, the project contains whatever could be read. Its Defaults are nil if loading
// failed before the properties were read.
func (l *loading) project(cmd *cobra.Command, paths []string, key func() ([]byte, error)) (yaml.Config, yaml.Project, error) {
	config, err := l.config(cmd)
	if err != nil {
		return config, yaml.Project{}, err
	}
	config.Key = sync.OnceValues(key)
	project, loadErr := yaml.Load(config, paths...)
	if l.Routes != nil {
		own, err := l.Routes(project)
		project.Routes, loadErr = append(project.Routes, own...), errors.Join(loadErr, err)
	}
	for _, warning := range project.Warnings {
		cmd.PrintErrln("warning:", warning)
	}
	return config, project, loadErr
}

func filesOf(p yaml.Project) deploy.Files {
	return deploy.Files{Units: p.Units(private.Key), Defaults: p.Defaults, Revise: func(r routefile.Revision) ([]routefile.Unit, []string, error) {
		return p.Revise(private.Key, r)
	}}
}

// load returns the engine for the files. It connects to nothing.
func (l *loading) load(cmd *cobra.Command, paths []string, key func() ([]byte, error), options ...route.Option) (*route.Engine, yaml.Project, error) {
	config, project, err := l.project(cmd, paths, key)
	if project.Defaults == nil {
		return nil, project, err
	}
	engine, err := l.engine(config, project, err, options...)
	return engine, project, present(cmd.ErrOrStderr(), err)
}

// engine builds a project's routes, and returns their errors joined with loadErr.
func (l *loading) engine(config yaml.Config, project yaml.Project, loadErr error, options ...route.Option) (*route.Engine, error) {
	if l.stopping != nil {
		options = append(slices.Clip(options), l.stopping(project.Duration)...)
	}
	engine := newEngine(config, project.Defaults, options...)
	err := engine.Add(project.Routes...)
	if loadErr == nil { // otherwise a route that could not be read would also be reported as missing
		err = engine.Check()
	}
	return engine, errors.Join(loadErr, err)
}

// loadOnly is load for an engine that will not run.
func (l *loading) loadOnly(cmd *cobra.Command, paths []string) (*route.Engine, yaml.Project, error) {
	return l.load(cmd, paths, func() ([]byte, error) {
		if key, given, err := keyFromEnvironment(); given {
			return key, err
		}
		return newKey(), nil // nothing is redacted with it, so it is not kept
	}, route.WithState(&stateLayer{}))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema/avro"
)

// A loading is the part of a command that turns files into an engine.
type loading struct {
	Runner
	set []string
}

func (l *loading) attach(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringArrayVar(&l.set, "set", nil, "give a property, as `name=value`; may be repeated")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name a route file or a folder, as in: %s routes.yaml", cmd.CommandPath())
		}
		return nil
	}
	return cmd
}

// load returns the engine for the files. It connects to nothing.
func (l *loading) load(cmd *cobra.Command, paths []string, key func() ([]byte, error), options ...route.Option) (*route.Engine, yaml.Project, error) {
	properties := map[string]string{}
	for i, setting := range l.set {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, yaml.Project{}, fmt.Errorf("--set number %d is not name=value", i+1) // it may be a password, so it is not shown
		}
		properties[name] = value
	}
	ring, err := keyring()
	if err != nil {
		return nil, yaml.Project{}, err
	}
	components := append(all.Components(cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()), l.Components...)
	project, loadErr := yaml.Load(yaml.Config{
		Properties: properties, Components: components, Processors: l.Processors, Strategies: l.Strategies,
		Key: sync.OnceValues(key), Keyring: ring,
	}, paths...)
	engine := route.NewEngine(append(options, route.With(components...), route.WithDefaults(project.Defaults), route.WithSchemas(avro.Containers{}))...)
	err = engine.Add(project.Routes...)
	if loadErr == nil { // else a route that could not be read would be reported as missing too
		err = engine.Check()
	}
	return engine, project, inFileOrder(errors.Join(loadErr, err))
}

// inFileOrder sorts mistakes by file and line, and drops repeats.
func inFileOrder(err error) error {
	if err == nil {
		return nil
	}
	lines := strings.Split(err.Error(), "\n")
	position := func(line string) (file string, number int) {
		place, _, _ := strings.Cut(line, ": ")
		for i := range len(place) {
			if n, _ := fmt.Sscanf(place[i:], ":%d", &number); n == 1 {
				return place[:i], number
			}
		}
		return place, 0
	}
	slices.SortFunc(lines, func(a, b string) int {
		fileA, lineA := position(a)
		fileB, lineB := position(b)
		return cmp.Or(cmp.Compare(fileA, fileB), lineA-lineB, cmp.Compare(a, b))
	})
	return errors.New(strings.Join(slices.Compact(lines), "\n"))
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

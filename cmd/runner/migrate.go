package runner

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/migrate"
	"github.com/sakia-go/sakia/route"
)

const moduleSteps = `The Go code needs a module. Run these commands in its folder, replacing ../sakia with the path of your clone of Sakia:
  go mod init routes
  go mod edit -require github.com/sakia-go/sakia@v0.0.0 -replace github.com/sakia-go/sakia=../sakia
  go mod tidy
  go run . check .
`

type migrating struct {
	loading
	asYAML, asGo string
}

func (r Runner) migrateCommand() *cobra.Command {
	m := &migrating{loading: loading{Runner: r}}
	cmd := &cobra.Command{
		Use:     "migrate DIR",
		Short:   "Report what each route of a Camel project needs, and convert the routes to YAML or Go",
		Long:    migrateHelp,
		Example: "  sakia migrate orders-service\n  sakia migrate orders-service --yaml routes\n  sakia migrate orders-service --go orders",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name the folder of a Camel project, as in: %s orders-service", cmd.CommandPath())
			}
			return nil
		},
		RunE: m.run,
	}
	m.attachSet(cmd)
	cmd.Flags().StringVar(&m.asYAML, "yaml", "", "convert the routes to YAML, and write them to this `folder`")
	cmd.Flags().StringVar(&m.asGo, "go", "", "convert the routes to Go, and write them to this `folder` with a function to fill in for each bean and processor")
	return cmd
}

func (m *migrating) run(cmd *cobra.Command, args []string) error {
	config, err := m.config(cmd)
	if err != nil {
		return err
	} else if m.asYAML != "" && filepath.Clean(m.asYAML) == filepath.Clean(m.asGo) {
		return errors.New("--yaml and --go need different folders, or every route would be defined twice")
	}
	config.Key = func() ([]byte, error) { return newKey(), nil } // a throwaway key, since nothing is redacted
	projects, err := migrate.Projects(args[0])
	if err != nil {
		return err
	}
	var tally migrate.Tally
	files, notes, found := map[string][]byte{}, []string{}, false
	for _, p := range projects {
		read := migrate.Read(p, config, func(loaded yaml.Project, whole bool) error {
			engine := newEngine(config, loaded.Defaults, route.WithState(&stateLayer{}))
			if err := engine.Add(loaded.Routes...); !whole {
				return err
			}
			return engine.Check()
		})
		found = found || len(read.Entries) > 0
		read.Report(cmd.OutOrStdout(), &tally)
		for dir, form := range map[string]func() (migrate.Output, error){m.asYAML: read.YAML, m.asGo: read.Go} {
			if dir == "" || len(read.Entries) == 0 {
				continue
			}
			output, err := form()
			if err != nil {
				return workFailed{err}
			}
			within := ""
			if len(projects) > 1 {
				within, _ = filepath.Rel(args[0], p.Dir) // cannot fail: the project is below that folder
			}
			for name, content := range output.Files {
				files[filepath.Join(dir, within, name)] = content
			}
			notes = append(notes, output.Notes...)
		}
	}
	if !found && tally == (migrate.Tally{}) {
		return fmt.Errorf("%s contains no Camel routes; test and build folders are skipped", args[0])
	}
	fmt.Fprintln(cmd.OutOrStdout(), tally)
	return m.write(cmd, files, notes)
}

func (m *migrating) write(cmd *cobra.Command, files map[string][]byte, notes []string) error {
	if m.asYAML+m.asGo == "" {
		return nil
	} else if len(files) == 0 {
		return workFailed{errors.New("there is nothing to write")}
	} else if err := writeNew("", files, "sakia migrate orders-service --yaml routes"); err != nil {
		return err
	}
	for _, note := range slices.Compact(slices.Sorted(slices.Values(notes))) {
		cmd.PrintErrln(note)
	}
	cmd.PrintErrf("Wrote %s.\n", count(len(files), "file"))
	for name := range files {
		if strings.HasSuffix(name, ".go") {
			cmd.PrintErr(moduleSteps)
			break
		}
	}
	return nil
}

package runner

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

//go:embed starter
var starter embed.FS

const nextSteps = `  sakia test tests                  # runs the route on a test case
  sakia run routes --dev --trace    # routes inbox/order.json to outbox/, and a redacted copy to audit/
`

func (r Runner) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Create a starter project with a route, a test case and policies",
		Long:    initHelp,
		Example: "  sakia init\n  sakia init orders",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			files := map[string][]byte{"sakia.schema.json": r.vocabulary(cmd).JSONSchema()}
			err := fs.WalkDir(starter, "starter", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					files[path[len("starter/"):]], err = starter.ReadFile(path)
				}
				return err
			})
			if err := errors.Join(err, writeProject(dir, files)); err != nil {
				return err
			}
			fmt.Fprint(cmd.ErrOrStderr(), "Created the project. Next:\n")
			if dir != "." {
				fmt.Fprintf(cmd.ErrOrStderr(), "  cd %q\n", dir)
			}
			fmt.Fprint(cmd.ErrOrStderr(), nextSteps)
			return nil
		},
	}
}

func writeProject(dir string, files map[string][]byte) error {
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); err != nil {
		files[".gitignore"] = []byte("# .sakia/ contains the key for pseudonyms, so never commit it.\n.sakia/\noutbox/\naudit/\ndead/\n")
	}
	return writeNew(dir, files, "sakia init orders")
}

// writeNew writes files below dir. If any of them already exists, it writes none, and the error suggests example.
func writeNew(dir string, files map[string][]byte, example string) error {
	for name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already exists; name a new folder, as in: %s", filepath.Join(dir, name), example)
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = os.WriteFile(path, content, 0o644)
		}
		if err != nil {
			return workFailed{err}
		}
	}
	return nil
}

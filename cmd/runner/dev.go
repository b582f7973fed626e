package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// lookPace is how often --dev looks at the files. Asking the system to tell would miss mounted and
// remote folders.
const lookPace = 200 * time.Millisecond

// reload changes the routes that the files have changed. Under --dev it returns a new engine for a change that the running
// one cannot make, such as the first use of a state layer. stops is when the running one was to stop.
func (c *running) reload(ctx context.Context, cmd *cobra.Command, routes *deploy.Manager, stops yaml.Duration, saves *fileWatch) *instance {
	logger := c.state.logger
	config, project, loadErr := c.project(cmd, c.paths, c.key)
	saves.include(project.Files)
	err := errors.New("the settings camel.main.duration* and shutdownTimeout are read only at the start")
	if loadErr == nil && project.Duration == stops {
		var result deploy.Result
		if result, err = routes.Reload(ctx, filesOf(project)); err == nil {
			logger.Info("the files have been loaded again", "change", result.String())
			for _, note := range result.Notes {
				logger.Warn(note)
			}
			return nil
		}
	}
	why := "the change would leave state behind, so the routes stay as they were; sakia ctl deploy --discard deletes it, and a restart keeps it"
	if project.Defaults == nil {
		why, err = "the files cannot be loaded, so the routes stay as they were", loadErr
	} else if !errors.Is(err, route.ErrOrphans) {
		engine, mistakes := c.engine(config, project, loadErr, c.options...)
		if why = "the change takes a restart, so the routes stay as they were"; mistakes != nil {
			why, err = "the files have mistakes, so the routes stay as they were", mistakes
		} else if c.dev {
			return &instance{engine, project}
		}
	}
	if ctx.Err() == nil {
		logger.Error(why)
		fmt.Fprintln(cmd.ErrOrStderr(), present(cmd.ErrOrStderr(), err))
	}
	return nil
}

// A fileWatch tells when the route files, or those that they name, have been saved.
type fileWatch struct {
	paths, files []string
	seen         string
}

func watchFiles(paths []string) *fileWatch {
	return &fileWatch{paths: paths, seen: fingerprint(paths, nil)}
}

// include is given the files that a load has read.
func (w *fileWatch) include(files []string) {
	if slices.Equal(w.files, files) {
		return
	} else if w.seen == fingerprint(w.paths, w.files) { // else they have changed during the load, and are loaded again
		w.seen = fingerprint(w.paths, files)
	}
	w.files = files
}

// await returns at a signal, or if it looks, once the files have changed and come to rest, since an editor may save in
// several writes. It returns false if ctx ends first.
func (w *fileWatch) await(ctx context.Context, looks bool, signals <-chan struct{}) bool {
	var look <-chan time.Time
	if looks {
		look = time.Tick(lookPace)
	}
	for before := w.seen; ; {
		select {
		case <-ctx.Done():
			return false
		case <-signals:
			w.seen = fingerprint(w.paths, w.files)
			return true
		case <-look:
		}
		now := fingerprint(w.paths, w.files)
		if now != w.seen && now == before {
			w.seen = now
			return true
		}
		before = now
	}
}

// isCamels keeps XML that the routes themselves write to the folder from starting them again.
func isCamels(file string) bool {
	kind, _ := routefile.KindOfFile(file) // a load reports any error
	return kind != routefile.Other
}

func fingerprint(paths, files []string) string {
	files = slices.Concat(files, paths)
	for _, path := range paths {
		entries, _ := os.ReadDir(path) // a file has none
		for _, e := range entries {
			if ext := strings.ToLower(filepath.Ext(e.Name())); (ext == ".yaml" || ext == ".yml" || ext == ".xml" && isCamels(filepath.Join(path, e.Name()))) && e.Name()[0] != '.' {
				files = append(files, filepath.Join(path, e.Name()))
			}
		}
	}
	var all strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			fmt.Fprintln(&all, file, info.Size(), info.ModTime())
		}
	}
	return all.String()
}

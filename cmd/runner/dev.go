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

// pollInterval is how often --dev polls the files. File system notifications would miss changes in mounted and remote
// folders.
const pollInterval = 200 * time.Millisecond

// reload loads the files again and replaces the routes that have changed. Some changes cannot be applied to a running
// engine, such as the first use of a state layer. For such a change under --dev, reload returns a new engine to restart
// with. In every other case it returns nil. stops holds the duration settings that the running engine was started with.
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
	why := "the change would leave state that no step owns, so the routes stay as they were; apply it with sakia ctl deploy --discard to delete that state, or restart to keep the state"
	if project.Defaults == nil {
		why, err = "the files cannot be loaded, so the routes stay as they were", loadErr
	} else if !errors.Is(err, route.ErrOrphans) {
		engine, mistakes := c.engine(config, project, loadErr, c.options...)
		if why = "the change needs a restart, so the routes stay as they were"; mistakes != nil {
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

// A fileWatch detects changes to the route files and to the files that they refer to.
type fileWatch struct {
	paths, files []string
	seen         string
}

func watchFiles(paths []string) *fileWatch {
	return &fileWatch{paths: paths, seen: fingerprint(paths, nil)}
}

// include sets the files that the last load read, so that they are watched too.
func (w *fileWatch) include(files []string) {
	if slices.Equal(w.files, files) {
		return
	} else if w.seen == fingerprint(w.paths, w.files) { // otherwise a file changed during the load, and await must still see that
		w.seen = fingerprint(w.paths, files)
	}
	w.files = files
}

// await blocks until a reload is due, and returns false if ctx ends first. A reload is due when a signal arrives. If
// polls is set, it is also due when the files have changed and then stayed the same for one interval, since an editor
// may save in several writes.
func (w *fileWatch) await(ctx context.Context, polls bool, signals <-chan struct{}) bool {
	var poll <-chan time.Time
	if polls {
		poll = time.Tick(pollInterval)
	}
	for before := w.seen; ; {
		select {
		case <-ctx.Done():
			return false
		case <-signals:
			w.seen = fingerprint(w.paths, w.files)
			return true
		case <-poll:
		}
		now := fingerprint(w.paths, w.files)
		if now != w.seen && now == before {
			w.seen = now
			return true
		}
		before = now
	}
}

// isCamelXML reports whether an XML file is one that Camel would load. Other XML files are not watched, because a route
// that writes XML to the folder would otherwise trigger reloads.
func isCamelXML(file string) bool {
	kind, _ := routefile.KindOfFile(file) // a load reports any error
	return kind != routefile.Other
}

// fingerprint returns the name, size and modification time of every watched file, as one string to compare.
func fingerprint(paths, files []string) string {
	files = slices.Concat(files, paths)
	for _, path := range paths {
		entries, _ := os.ReadDir(path) // a file has none
		for _, e := range entries {
			if ext := strings.ToLower(filepath.Ext(e.Name())); (ext == ".yaml" || ext == ".yml" || ext == ".xml" && isCamelXML(filepath.Join(path, e.Name()))) && e.Name()[0] != '.' {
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

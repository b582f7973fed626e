package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// lookPace is how often --dev looks at the files. Asking the system to tell would miss mounted and
// remote folders.
const lookPace = 200 * time.Millisecond

// develop runs the routes, and replaces the engine each time that the files have changed and load.
// The old one drains as at a shutdown, so what it has not finished is delivered to the new one.
func (c *running) develop(cmd *cobra.Command, paths []string, load func() (*route.Engine, []string, error)) error {
	logger := c.state.logger
	seen := fingerprint(paths, nil)
	engine, files, err := load()
	if seen == fingerprint(paths, nil) { // else they have changed meanwhile, and are loaded again
		seen = fingerprint(paths, files)
	}
	for err == nil {
		ctx, stop := context.WithCancel(cmd.Context())
		ended := make(chan error, 1)
		go func(e *route.Engine) { defer stop(); ended <- c.serve(ctx, e) }(engine)
		for engine = nil; engine == nil && awaitChange(ctx, &seen, paths, files); {
			next, read, err := load()
			if err != nil {
				logger.Error("the files have mistakes, so the routes stay as they were")
				fmt.Fprintln(cmd.ErrOrStderr(), err)
			} else {
				engine = next
			}
			if !slices.Equal(files, read) {
				files, seen = read, fingerprint(paths, read)
			}
		}
		stop()
		if err = <-ended; engine == nil || cmd.Context().Err() != nil {
			return err
		}
		logger.Info("the files have changed, so the routes start again")
		err = nil // what was unfinished comes again
	}
	return err
}

// awaitChange returns once the files differ from seen and have come to rest, since an editor may save in
// several writes. It returns false if ctx ends first.
func awaitChange(ctx context.Context, seen *string, paths, files []string) bool {
	for before := *seen; backoff.Sleep(ctx, lookPace) == nil; {
		now := fingerprint(paths, files)
		if now != *seen && now == before {
			*seen = now
			return true
		}
		before = now
	}
	return false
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

package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// A stateLayer is the store that --state names. The engine receives it before it is opened. That way errors in route
// files are reported first, and routes that keep no state do not create a folder.
type stateLayer struct {
	state.Store
	location string
	given    bool
	logger   *slog.Logger
	err      error // the error from opening the store
}

func (l *stateLayer) attach(cmd *cobra.Command, purpose string) {
	cmd.PersistentFlags().StringVar(&l.location, "state", ".sakia", "`folder` or postgres:// URL "+purpose)
}

func (l *stateLayer) shared() bool {
	return strings.HasPrefix(l.location, "postgres://") || strings.HasPrefix(l.location, "postgresql://")
}

func (l *stateLayer) prepare(cmd *cobra.Command, level slog.Level) error {
	l.given, l.logger = cmd.Flags().Changed("state"), newLogger(cmd.ErrOrStderr(), level)
	if l.location == "" || !l.shared() && (strings.Contains(l.location, "://") || strings.Contains(l.location, "password=")) {
		return errors.New("--state must be a folder or a postgres:// URL")
	}
	return nil
}

// open opens the store if it is not open yet. It retries for as long as the database is unreachable.
func (l *stateLayer) open(ctx context.Context) error {
	var delay backoff.Delay
	for logged := (time.Time{}); l.Store == nil && l.err == nil; {
		var err error
		if l.shared() {
			l.Store, err = postgres.Open(ctx, l.location)
		} else {
			l.Store, err = sqlite.Open(ctx, l.location)
		}
		if errors.Is(err, state.ErrUnreachable) && time.Since(logged) > 30*time.Second {
			logged = time.Now()
			l.logger.Warn("waiting for the state layer", "problem", err)
		}
		if err != nil && (!errors.Is(err, state.ErrUnreachable) || delay.Wait(ctx) != nil) {
			l.err = workFailed{err}
		}
	}
	return l.err
}

// openFor opens the store if the routes need one or the user gave --state. Otherwise the store is optional, and is
// opened in two cases: if it already exists, since it may contain settings and spools from earlier runs, or if wanted
// is set, so that the admin API can save its settings. If an optional store cannot be opened, for example because
// another process has locked it, the engine runs without one. openFor then returns a nil store.
func (l *stateLayer) openFor(ctx context.Context, engine *route.Engine, wanted bool) (state.Store, error) {
	if l.given || engine.UsesState() {
		return l, l.open(ctx)
	}
	var store state.Store = l
	if _, err := os.Stat(filepath.Join(l.location, "state.db")); err != nil && !wanted || l.open(ctx) != nil {
		store = nil
		route.WithState(nil)(engine)
		route.WithStateOnDemand(func(ctx context.Context) (state.Store, error) {
			if err := l.open(ctx); err != nil {
				return nil, err
			}
			return l, nil
		})(engine)
	}
	if l.err != nil {
		l.logger.Warn("running without state, so settings from sakia ctl and the console are neither loaded nor saved", "problem", l.err)
	}
	return store, nil
}

var errNoState = errors.New("holds no state; give the --state that the routes run with, and if they run without that flag, add it so that they keep records")

// visit opens an existing store for a command that may run while an engine is using the store.
func (l *stateLayer) visit(cmd *cobra.Command) (err error) {
	if err := l.prepare(cmd, slog.LevelWarn); err != nil {
		return err
	}
	if l.shared() {
		l.Store, err = postgres.Open(cmd.Context(), l.location)
	} else if l.Store, err = sqlite.Visit(cmd.Context(), l.location); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s %w", l.location, errNoState)
	}
	if err != nil {
		return workFailed{err}
	}
	return nil
}

// audit runs do, and records it in the audit log under the name of the operating system user.
func (l *stateLayer) audit(ctx context.Context, action, target, detail string, do func() error) error {
	return route.Audited(ctx, l.Store, localUser(), route.Command{Action: route.Action(action), Target: target, Value: detail}, do)
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("user ", os.Getuid())
}

// GetAll implements [state.BulkGetter].
func (l *stateLayer) GetAll(ctx context.Context, space string, ids []string) (map[string][]byte, error) {
	return state.GetAll(ctx, l.Store, space, ids)
}

// Unwrap returns the underlying store, for [state.EvidenceOf].
func (l *stateLayer) Unwrap() state.Store { return l.Store }

func (l *stateLayer) close() {
	if l.Store == nil {
		return
	}
	if err := l.Close(); err != nil {
		l.logger.Warn("closing the state layer failed", "error", err)
	}
}

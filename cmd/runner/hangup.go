package runner

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"
)

// hangUps distinguishes the two meanings of SIGHUP. For sakia run, the signal requests a reload of the files. If the
// terminal has closed, or if any other command is running, the signal requests a shutdown.
type hangUps struct {
	signals chan os.Signal
	reload  chan struct{}
	reloads atomic.Bool
}

type hangUpsKey struct{}

func watchHangUps(ctx context.Context, stop func()) context.Context {
	h := &hangUps{signals: make(chan os.Signal, 1), reload: make(chan struct{}, 1)}
	ignored := signal.Ignored(syscall.SIGHUP) // as under nohup
	if !ignored {
		signal.Notify(h.signals, syscall.SIGHUP)
	}
	atStart := terminals()
	go func() {
		for range h.signals {
			switch closed := terminals() < atStart; {
			case closed && ignored:
				atStart = 0 // so that the next SIGHUP counts as a reload request
			case closed || !h.reloads.Load():
				stop()
			case len(h.reload) == 0:
				h.reload <- struct{}{}
			}
		}
	}()
	return context.WithValue(ctx, hangUpsKey{}, h)
}

// terminals counts the standard streams that are terminals. A stream stops being one when its terminal hangs up.
func terminals() (n int) {
	for fd := range 3 {
		if term.IsTerminal(fd) {
			n++
		}
	}
	return n
}

// reloadSignals makes SIGHUP request a reload, and returns the channel that delivers those requests. It returns nil if
// the command was not started by [Runner.Main], and so does not own the process's signals.
func reloadSignals(ctx context.Context) <-chan struct{} {
	h, ok := ctx.Value(hangUpsKey{}).(*hangUps)
	if !ok {
		return nil
	}
	h.reloads.Store(true)
	signal.Notify(h.signals, syscall.SIGHUP)
	return h.reload
}

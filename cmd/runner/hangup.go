package runner

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"
)

// hangUps tells the two meanings of SIGHUP apart. It asks sakia run to load its files again, unless it has come because
// the terminal has closed. Then, and for any other command, it asks for a shutdown.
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
				atStart = 0 // so that the next is taken for an order
			case closed || !h.reloads.Load():
				stop()
			case len(h.reload) == 0:
				h.reload <- struct{}{}
			}
		}
	}()
	return context.WithValue(ctx, hangUpsKey{}, h)
}

// terminals counts the standard streams that are one. A terminal that has hung up no longer is.
func terminals() (n int) {
	for fd := range 3 {
		if term.IsTerminal(fd) {
			n++
		}
	}
	return n
}

// reloadSignals makes SIGHUP a request to load the files again, and returns those. It is nil for a command that is not the process's own.
func reloadSignals(ctx context.Context) <-chan struct{} {
	h, ok := ctx.Value(hangUpsKey{}).(*hangUps)
	if !ok {
		return nil
	}
	h.reloads.Store(true)
	signal.Notify(h.signals, syscall.SIGHUP)
	return h.reload
}

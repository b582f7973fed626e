package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

type replaying struct {
	endpoint endpointTool
	storeTool
	to           string
	rate         float64
	dry, restart bool
}

func (r Runner) replayCommand() *cobra.Command {
	p := &replaying{endpoint: endpointTool{loading: loading{Runner: r}}}
	cmd := p.audited("replay NAME --to URI", "Send messages from a message store to an endpoint", replayHelp, p.run)
	cmd.Example = "  sakia replay audit --since 2026-04-07 --until 2026-04-08 --to kafka:lab.again --rate 500"
	p.attach(cmd, "of the state layer that the routes use")
	flags := p.endpoint.attach(cmd).Flags()
	flags.StringVar(&p.to, "to", "", "`URI` of the endpoint to send to")
	flags.Float64Var(&p.rate, "rate", 0, "send at most `N` messages per second (default: no limit)")
	flags.BoolVar(&p.dry, "dry-run", false, "print the number and range of the selected messages, without sending them")
	flags.BoolVar(&p.restart, "restart", false, "start from the beginning instead of resuming an earlier replay")
	_ = cmd.MarkFlagRequired("to") // cannot fail: the flag exists
	return cmd
}

func (p *replaying) run(cmd *cobra.Command, store *archive.Store, args []string) (err error) {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	var sent atomic.Int64
	var done atomic.Bool
	name := sha256.Sum256(fmt.Appendf(nil, "%q", []string{p.to, p.since, p.until, p.Channel, p.Tap, p.MessageID, p.where}))
	replay := &archive.Replay{
		Store: store, Selection: p.Selection, Places: p.Store, Name: fmt.Sprintf("%x", name[:16]), Rate: p.rate,
		Sent: func() { sent.Add(1) }, Done: func() { done.Store(true); stop() },
	}
	engine, to, err := p.endpoint.engineFor(cmd, p.to, route.WithLogger(p.logger), route.WithState(p.Store), p.withKey(ctx), only("replay", replay))
	if u, _ := route.ParseURI(to); err == nil { // Add reports an invalid URI
		replay.To = u.String()
		err = engine.Add(dsl.From("replay:" + args[0]).At("--to").ToD(to))
	}
	if err != nil {
		return wrongUse{err}
	}
	total, err := p.plan(ctx, replay)
	replay.Unfit = func(int64, error) {} // plan has already counted the entries that --where fails on
	if err == nil && p.restart && !p.dry {
		err = replay.MoveTo(ctx, 0)
	}
	if err != nil || p.dry || total == 0 {
		return err
	}
	defer showProgress(p.messages, total, &sent)()
	if err = engine.Run(ctx); err == nil && !done.Load() {
		err = errors.New("interrupted; run the same command again to resume")
	}
	return err
}

// plan counts the messages that remain to be sent, and prints their number and range.
func (p *replaying) plan(ctx context.Context, replay *archive.Replay) (total int64, err error) {
	sel := replay.Selection
	if !p.restart {
		if sel.After, err = replay.Place(ctx); err != nil {
			return 0, err
		}
	}
	var first, last archive.Entry
	for e, err := range replay.Store.Query(ctx, sel) {
		if err != nil {
			return 0, err
		} else if total, last = total+1, e; total == 1 {
			first = e
		}
	}
	if sel.After > 0 {
		fmt.Fprintf(p.messages, "resuming after entry %d; use --restart to start from the beginning\n", sel.After)
	}
	out, text := p.messages, count(int(total), "message")+" to send"
	if p.dry {
		out = p.out
	}
	if total > 0 {
		text += fmt.Sprintf(", from entry %d at %s to entry %d at %s", first.Seq, first.Time.Format(time.RFC3339), last.Seq, last.Time.Format(time.RFC3339))
	}
	fmt.Fprintln(out, text)
	return total, nil
}

// showProgress shows a progress bar until stop is called. On a terminal it redraws the bar in place. Otherwise it
// prints a new line every ten seconds.
func showProgress(out io.Writer, total int64, done *atomic.Int64) (stop func()) {
	pace, end := 10*time.Second, "\n"
	if isTerminal(out) {
		pace, end = 200*time.Millisecond, "\r"
	}
	draw := func(end string) {
		const width = 30
		n := done.Load()
		fmt.Fprintf(out, "[%-*s] %d of %d sent%s", width, strings.Repeat("#", int(min(width*n/total, width))), n, total, end)
	}
	ticks, stopped := time.NewTicker(pace), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticks.C:
				draw(end)
			case stopped <- struct{}{}:
				return
			}
		}
	}()
	return func() { ticks.Stop(); <-stopped; draw("\n") }
}

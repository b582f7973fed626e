package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/shadow"
	"github.com/sakia-go/sakia/internal/shown"
)

type shadower struct {
	*controller
	request deploy.ShadowRequest
	stop    bool
	save    int
	into    string
	routes  []string
}

func (c *controller) shadowCommand() *cobra.Command {
	s := &shadower{controller: c}
	cmd := &cobra.Command{
		Use: "shadow [FILE]", Short: "Try a new version on copies of live traffic, or show how that has gone", Args: cobra.MaximumNArgs(1), RunE: s.run,
		Long: "Run the routes that a file changes on copies of one instance's live traffic, and compare their output with the live routes'.\n" +
			"The shadow sends nothing, and has no access to the live routes' state. It goes on for a day, or until it is stopped or promoted.\n" +
			"With --for or --store the command waits, and prints the report. With no file it prints the report so far.\n" + needsDeployRole,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&s.request.Ignore, "ignore", nil, "`fields` that do not count, such as processed_at, meta.id or MSH-7")
	flags.StringVar(&s.request.For, "for", "", "end after this `duration`")
	flags.StringVar(&s.request.Store, "store", "", "run both versions on the messages in the store of this `name`")
	flags.StringVar(&s.request.Since, "since", "", "of those, the ones from this `time` on, such as 6h or 2026-04-07")
	flags.StringVar(&s.request.Until, "until", "", "of those, the ones before this `time`")
	flags.StringVar(&s.request.Channel, "channel", "", "of those, the ones from the channel of this `name`")
	flags.StringVar(&s.request.Tap, "tap", "", "of those, the copies of the tap with this `ID`")
	flags.BoolVar(&s.stop, "stop", false, "end the shadow, and print its report")
	flags.IntVar(&s.save, "save", 0, "save the difference with this `number` as a redacted case for sakia test")
	flags.StringVar(&s.into, "to", "", "the `folder` for that case")
	flags.StringArrayVar(&s.routes, "routes", nil, "a `file` or folder that the case is to load; the default is the file that was shadowed")
	cmd.MarkFlagsRequiredTogether("save", "to")
	cmd.MarkFlagsMutuallyExclusive("save", "stop")
	return cmd
}

func (s *shadower) run(cmd *cobra.Command, args []string) (err error) {
	q, given := s.request, cmd.Flags().Changed
	var r deploy.Report
	switch {
	case len(args) > 0 && (s.stop || given("save")):
		return errors.New("--stop and --save are for the shadow that there is, and take no file")
	case len(args) == 0 && (q.Ignore != nil || q.For+q.Store+q.Since+q.Until+q.Channel+q.Tap != ""):
		return errors.New("those flags start a shadow; name its file")
	case given("routes") && !given("save"):
		return errors.New("--routes is for --save")
	case given("save"):
		return s.saveCase(cmd)
	case s.stop:
		r, err = call[deploy.Report](cmd.Context(), &s.client, "/api/shadow/stop", struct{}{})
	case len(args) == 0:
		r, err = call[deploy.Report](cmd.Context(), &s.client, "/api/shadow", nil)
	default:
		if q.Text, err = readText(args[0]); err != nil {
			return err
		} else if r, err = call[deploy.Report](cmd.Context(), &s.client, "/api/shadow", q); err != nil {
			return inLocalFile(cmd, args[0], err)
		} else if q.For == "" && q.Store == "" {
			s.printNotes(cmd, r)
			cmd.PrintErrf("shadowing %s; sakia ctl shadow prints the report\n", shown.Printable(strings.Join(r.Routes, ", ")))
			return nil
		}
		r, err = s.await(cmd, r)
	}
	if err != nil {
		return err
	}
	return s.print(cmd, r)
}

// await returns the report once the shadow has ended. An interrupt ends it.
func (s *shadower) await(cmd *cobra.Command, r deploy.Report) (_ deploy.Report, err error) {
	ctx := context.WithoutCancel(cmd.Context())
	for started := r.Started; r.Ended == "" && err == nil; {
		if backoff.Sleep(cmd.Context(), 200*time.Millisecond) != nil {
			return call[deploy.Report](ctx, &s.client, "/api/shadow/stop", struct{}{})
		} else if r, err = call[deploy.Report](ctx, &s.client, "/api/shadow", nil); err == nil && !r.Started.Equal(started) {
			err = workFailed{errors.New("another shadow has taken its place")}
		}
	}
	if err == nil && strings.HasPrefix(r.Ended, shadow.Unread) {
		err = errors.Join(s.print(cmd, r), workFailed{errors.New("the report covers only a part of the range")})
	}
	return r, err
}

func (s *shadower) printNotes(cmd *cobra.Command, r deploy.Report) {
	for _, note := range r.Notes {
		cmd.PrintErrln("note:", shown.Printable(note))
	}
}

func (s *shadower) print(cmd *cobra.Command, r deploy.Report) error {
	out := cmd.OutOrStdout()
	switch s.format {
	case "json":
		return printJSON(out, r)
	case "csv": // which has room only for the rows
		out = cmd.ErrOrStderr()
	}
	s.printNotes(cmd, r)
	line := func(format string, args ...any) { fmt.Fprintln(out, shown.Printable(fmt.Sprintf(format, args...))) }
	on, state := "live traffic", "it is running"
	if r.Store != "" {
		on = "the store " + r.Store
	}
	if r.Ended != "" {
		state = "ended: " + r.Ended
	}
	line("%s, on %s since %s; %s", r.File, on, cells(r.Started)[0], state)
	if line("%v", r.Counts); r.Later != (shadow.Counts{}) {
		line("in the steps after a spool or an aggregate: %v", r.Later)
	}
	for _, reason := range slices.Sorted(maps.Keys(r.Reasons)) {
		line("not compared (%d): %s", r.Reasons[reason], reason)
	}
	for _, field := range slices.Sorted(maps.Keys(r.Ignored)) {
		line("ignored (%d): %s", r.Ignored[field], field)
	}
	if len(r.Differences) == 0 && s.format != "csv" {
		return nil
	}
	line("")
	return printList(cmd.OutOrStdout(), s.format, r.Differences, "number,messages,route,step,kind,what,live,shadow", func(d shadow.Difference) []string {
		return cells(d.Number, d.Messages, d.Route, d.Step, d.Kind, d.What, d.Live, d.Shadow)
	})
}

func (s *shadower) saveCase(cmd *cobra.Command) error {
	c, err := call[shadow.Case](cmd.Context(), &s.client, "/api/shadow/case", deploy.CaseRequest{Difference: s.save})
	if err != nil {
		return err
	}
	if s.routes == nil {
		s.routes = []string{c.File}
	}
	shows, err := writeCase(s.into, s.routes, c)
	if err == nil && !shows {
		cmd.PrintErrln("warning: both versions pass the case as it is. The difference may depend on what redaction has changed, or lie in what a test does not compare")
	}
	if err == nil {
		cmd.PrintErrf("saved; it expects what the live version does. Run it with: sakia test %s\n", s.into)
	}
	return err
}

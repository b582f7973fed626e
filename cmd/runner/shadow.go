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
		Use: "shadow [FILE]", Short: "Try a new version of routes on copies of live traffic, or print the report", Args: cobra.MaximumNArgs(1), RunE: s.run,
		Long: ctlShadowHelp,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&s.request.Ignore, "ignore", nil, "`fields` to leave out of the comparison, such as processed_at, meta.id or MSH-7")
	flags.StringVar(&s.request.For, "for", "", "run the shadow for this `duration`, then print the report")
	flags.StringVar(&s.request.Store, "store", "", "run both versions on the messages in the store with this `name`, instead of on live traffic")
	flags.StringVar(&s.request.Since, "since", "", "with --store, use only the messages from this `time` on, such as 6h or 2026-04-07")
	flags.StringVar(&s.request.Until, "until", "", "with --store, use only the messages before this `time`")
	flags.StringVar(&s.request.Channel, "channel", "", "with --store, use only the messages from the source channel with this `name`")
	flags.StringVar(&s.request.Tap, "tap", "", "with --store, use only the copies from the tap with this `ID`")
	flags.BoolVar(&s.stop, "stop", false, "end the shadow, and print its report")
	flags.IntVar(&s.save, "save", 0, "save the difference with this `number` as a redacted case for sakia test")
	flags.StringVar(&s.into, "to", "", "with --save, the `folder` to write the test case to")
	flags.StringArrayVar(&s.routes, "routes", nil, "with --save, a route `file` or folder that the test case loads (default: the shadowed file); may be repeated")
	cmd.MarkFlagsRequiredTogether("save", "to")
	cmd.MarkFlagsMutuallyExclusive("save", "stop")
	return cmd
}

func (s *shadower) run(cmd *cobra.Command, args []string) (err error) {
	q, given := s.request, cmd.Flags().Changed
	var r deploy.Report
	switch {
	case len(args) > 0 && (s.stop || given("save")):
		return errors.New("--stop and --save apply to the current shadow, and take no file")
	case len(args) == 0 && (q.Ignore != nil || q.For+q.Store+q.Since+q.Until+q.Channel+q.Tap != ""):
		return errors.New("--ignore, --for, --store and the selection flags start a new shadow; name the file to shadow")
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

// await polls until the shadow has ended, and returns its report. If the command is interrupted, await stops the
// shadow.
func (s *shadower) await(cmd *cobra.Command, r deploy.Report) (_ deploy.Report, err error) {
	ctx := context.WithoutCancel(cmd.Context())
	for started := r.Started; r.Ended == "" && err == nil; {
		if backoff.Sleep(cmd.Context(), 200*time.Millisecond) != nil {
			return call[deploy.Report](ctx, &s.client, "/api/shadow/stop", struct{}{})
		} else if r, err = call[deploy.Report](ctx, &s.client, "/api/shadow", nil); err == nil && !r.Started.Equal(started) {
			err = workFailed{errors.New("this shadow was replaced by a newer one")}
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
	case "csv": // CSV can hold only the rows, so the summary goes to standard error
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
		cmd.PrintErrln("warning: both versions pass the case as it is. The difference may depend on data that redaction changed, or be in something that tests do not compare")
	}
	if err == nil {
		cmd.PrintErrf("saved; the case expects the output of the live version. Run it with: sakia test %s\n", s.into)
	}
	return err
}

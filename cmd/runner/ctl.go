package runner

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/admin"
)

// A controller holds the flags that the subcommands of sakia ctl share.
type controller struct {
	client
	format listFormat
	order  admin.Order
}

func ctlCommand() *cobra.Command {
	c := &controller{}
	cmd := &cobra.Command{
		Use:   "ctl",
		Short: "Inspect and control a running instance",
		Long:  ctlHelp,
		Example: `  sakia ctl routes --admin :8080
  sakia ctl stop lab-results
  sakia ctl start lab-results
  sakia ctl taps --format json
  sakia ctl disable WT-LAB-01
  sakia ctl enable WT-LAB-01
  sakia ctl filter WT-LAB-01 'body.status == "final"'
  sakia ctl filter WT-LAB-01
  sakia ctl sample WT-LAB-01 10%
  sakia ctl detours
  sakia ctl detour review on
  sakia ctl stuck
  sakia ctl peek 1
  sakia ctl retry 1
  sakia ctl skip 1 --to kafka:lab.poison
  sakia ctl resend lab-results
  sakia ctl resend lab-results --from kafka:lab.poison
  sakia ctl resend WT-LAB-01
  sakia ctl failures
  sakia ctl monitors
  sakia ctl audit --format csv
  sakia ctl diff lab.yaml
  sakia ctl shadow lab.yaml --ignore processed_at --for 10m
  sakia ctl shadow lab.yaml --store audit --since 24h
  sakia ctl shadow --save 1 --to tests/rounding
  sakia ctl promote --why 'glucose in mg/dL'
  sakia ctl deploy lab.yaml --why 'glucose in mg/dL'
  sakia ctl versions lab-results
  sakia ctl diff 3
  sakia ctl rollback lab-results`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	c.attach(cmd)
	c.format.attach(cmd)
	cmd.AddCommand(c.lists()...)
	cmd.AddCommand(c.actions()...)
	cmd.AddCommand(c.deploying()...)
	return cmd
}

func listCommand[T any](c *controller, name, short, long, heading string, cells func(T) []string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Long: long, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		items, err := call[[]T](cmd.Context(), &c.client, "/api/"+name, nil)
		if err != nil {
			return err
		}
		return printList(cmd.OutOrStdout(), c.format, items, heading, cells)
	}}
}

func cells(values ...any) (texts []string) {
	for _, v := range values {
		if t, ok := v.(time.Time); ok {
			v = t.UTC().Format(time.RFC3339)
		}
		texts = append(texts, fmt.Sprint(v))
	}
	return texts
}

func (c *controller) lists() []*cobra.Command {
	return []*cobra.Command{
		listCommand(c, "routes", "List the routes and their states", ctlRoutesHelp, "route,state,source,messages,failures,problem", func(r route.RouteStatus) []string {
			return cells(r.ID, r.State, r.Source, r.Messages, r.Failures, r.Problem)
		}),
		listCommand(c, "taps", "List the taps with their settings and counters", ctlTapsHelp, "tap,state,when,sample,seen,delivered,filtered,sampled out,dropped,failed,pending", func(t route.TapStatus) []string {
			return cells(t.ID, shown.TapState(t), t.When, fmt.Sprint(t.Percent, "%"), t.Seen, t.Delivered, t.Filtered, t.SampledOut, t.Dropped, t.Failed, t.Pending)
		}),
		listCommand(c, "stuck", "List the messages that keep failing and block their lanes", ctlStuckHelp, "id,route,lane,message,since,tries,step,error", func(s route.Stuck) []string {
			return cells(s.ID, s.Route, s.Lane, s.Message, s.Since, s.Attempts, s.Step, s.Error)
		}),
		listCommand(c, "failures", "List the most recent failures", ctlFailuresHelp, "time,route,step,message,error", func(f route.Incident) []string {
			return cells(f.Time, f.Route, f.Step, f.Message, f.Error)
		}),
		listCommand(c, "monitors", "List the monitors, and how far each lags behind its sources", ctlMonitorsHelp, "monitor,kind,route,leading,delay,cause", func(m route.MonitorStatus) []string {
			return cells(m.ID, m.Kind, m.Route, m.Leading, time.Duration(m.DelaySeconds)*time.Second, m.Cause)
		}),
		listCommand(c, "audit", "Print the audit log", ctlAuditHelp, "time,who,action,target,value,outcome", func(e route.AuditEntry) []string {
			return cells(e.Time, e.Who, e.Action, e.Target, e.Value, e.Outcome)
		}),
		{Use: "detours", Short: "List the detours, and whether each is on", Long: ctlDetoursHelp, Args: cobra.NoArgs, RunE: c.detours},
	}
}

func (c *controller) detours(cmd *cobra.Command, _ []string) error {
	on, err := call[map[string]bool](cmd.Context(), &c.client, "/api/detours", nil)
	if err != nil {
		return err
	} else if c.format == "json" {
		return printJSON(cmd.OutOrStdout(), on)
	}
	return printList(cmd.OutOrStdout(), c.format, slices.Sorted(maps.Keys(on)), "detour,on", func(name string) []string { return cells(name, on[name]) })
}

func (c *controller) actions() []*cobra.Command {
	skip := c.actionCommand("stuck", "skip [ID] --to URI", "Send a stuck message to another endpoint, so that its lane can continue", ctlSkipHelp)
	skip.Flags().StringVar(&c.order.To, "to", "", "`URI` to send the message to: a topic or queue on the instance's brokers, or an endpoint that --admin-allow permits")
	_ = skip.MarkFlagRequired("to") // cannot fail: the flag exists
	peek := &cobra.Command{Use: "peek [ID]", Short: "Print a stuck message, redacted", Long: ctlPeekHelp, Args: cobra.MaximumNArgs(1), RunE: c.peek}
	peek.Flags().BoolVar(&c.order.Raw, "raw", false, "do not redact the message; needs a token with the bodies role")
	resend := &cobra.Command{
		Use: "resend ROUTE|TAP", Short: "Resend a route's dead letters, or the copies that a tap has set aside", Long: ctlResendHelp,
		Args: cobra.ExactArgs(1), RunE: c.resend,
	}
	resend.Flags().StringVar(&c.order.From, "from", "", "read this `URI` instead of the dead letter channel, such as an endpoint that messages were skipped to")
	resend.Flags().BoolVar(&c.order.WithoutHeaders, "without-headers", false, "also send dead letters whose original headers cannot be restored because their encryption key is lost")
	return []*cobra.Command{
		c.actionCommand("routes", "start ROUTE", "Start a route", ctlStartHelp),
		c.actionCommand("routes", "stop ROUTE", "Stop a route after its in-flight messages have finished", ctlStopHelp),
		c.actionCommand("taps", "enable TAP", "Enable a tap", ctlEnableHelp),
		c.actionCommand("taps", "disable TAP", "Disable a tap, or end a live tap", ctlDisableHelp),
		c.actionCommand("taps", "filter TAP [EXPR]", "Override a tap's condition, or restore it", ctlFilterHelp),
		c.actionCommand("taps", "sample TAP [N%]", "Override a tap's sampling rate, or restore it", ctlSampleHelp),
		{Use: "detour NAME on|off", Short: "Switch a detour on or off", Long: ctlDetourHelp, Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
			if args[1] != "on" && args[1] != "off" {
				return fmt.Errorf("a detour is on or off, not %q", args[1])
			}
			return c.post(cmd, "detours", args[0], args[1])
		}},
		c.actionCommand("stuck", "retry [ID]", "Retry a stuck message immediately", ctlRetryHelp),
		skip, peek, resend,
	}
}

// actionCommand returns a subcommand that posts an action to a route, a tap or a stuck message. The action's name and
// the number of arguments are derived from use. The first argument is the target, and the second, if any, is a value.
func (c *controller) actionCommand(kind, use, short, long string) *cobra.Command {
	words := strings.Fields(strings.Split(use, " --")[0])
	return &cobra.Command{
		Use: use, Short: short, Long: long, Args: cobra.RangeArgs(len(words)-1-strings.Count(use, "["), len(words)-1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := c.target(cmd, args)
			if err != nil {
				return err
			} else if len(args) > 1 {
				c.order.Value = args[1]
			}
			return c.post(cmd, kind, target, words[0])
		},
	}
}

// target returns the first argument. Without arguments, it returns the ID of the stuck message, provided that there is
// exactly one.
func (c *controller) target(cmd *cobra.Command, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	stuck, err := call[[]route.Stuck](cmd.Context(), &c.client, "/api/stuck", nil)
	if err != nil || len(stuck) != 1 {
		return "", cmp.Or(err, fmt.Errorf("%d messages are stuck; give an ID from sakia ctl stuck", len(stuck)))
	}
	return stuck[0].ID, nil
}

func (c *controller) post(cmd *cobra.Command, kind, target, action string) error {
	result, err := call[admin.Result](cmd.Context(), &c.client, "/api/"+kind+"/"+url.PathEscape(target)+"/"+action, &c.order)
	if err == nil && result.Resent != nil && result.Note == "" { // an older instance reports only the count
		result.Note = fmt.Sprint(*result.Resent, " sent again")
	}
	if err == nil {
		fmt.Fprintln(cmd.ErrOrStderr(), shown.Printable(cmp.Or(result.Note, "done")))
	}
	return err
}

func (c *controller) resend(cmd *cobra.Command, args []string) error {
	taps, err := call[[]route.TapStatus](cmd.Context(), &c.client, "/api/taps", nil)
	if err != nil {
		return err
	} else if c.order.From == "" && slices.ContainsFunc(taps, func(t route.TapStatus) bool { return t.ID == args[0] }) {
		return c.post(cmd, "taps", args[0], "resend")
	}
	return c.post(cmd, "routes", args[0], "resend")
}

func (c *controller) peek(cmd *cobra.Command, args []string) error {
	id, err := c.target(cmd, args)
	if err != nil {
		return err
	}
	m, err := call[admin.Message](cmd.Context(), &c.client, "/api/stuck/"+url.PathEscape(id)+"/peek", &c.order)
	if err != nil {
		return err
	} else if c.format == "json" {
		return printJSON(cmd.OutOrStdout(), m)
	}
	printMessage(cmd.OutOrStdout(), m, true)
	return nil
}

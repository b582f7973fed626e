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

type controller struct {
	client
	format listFormat
	order  admin.Order
}

func ctlCommand() *cobra.Command {
	c := &controller{}
	cmd := &cobra.Command{
		Use:   "ctl",
		Short: "Look at a running instance, and give it orders",
		Long:  "Look at a running instance, and give it orders. Each is entered in the audit log.\nSettings outlast a restart, and reach every instance that shares the state.",
		Example: `  sakia ctl routes --admin :8080
  sakia ctl stop lab-results
  sakia ctl start lab-results
  sakia ctl taps --format json
  sakia ctl disable WT-LAB-01
  sakia ctl enable WT-LAB-01
  sakia ctl filter WT-LAB-01 'body.status == "final"'
  sakia ctl sample WT-LAB-01 10%
  sakia ctl detours
  sakia ctl detour review on
  sakia ctl stuck
  sakia ctl peek 1
  sakia ctl retry 1
  sakia ctl skip 1 --to kafka:lab.poison
  sakia ctl resend lab-results --from kafka:lab.poison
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
	cmd.AddCommand(c.orders()...)
	cmd.AddCommand(c.deploying()...)
	return cmd
}

func listCommand[T any](c *controller, name, short, heading string, cells func(T) []string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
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
		listCommand(c, "routes", "List the routes", "route,state,source,messages,failures,problem", func(r route.RouteStatus) []string {
			return cells(r.ID, r.State, r.Source, r.Messages, r.Failures, r.Problem)
		}),
		listCommand(c, "taps", "List the taps' settings and ledgers", "tap,state,when,sample,seen,delivered,filtered,sampled out,dropped,failed,pending", func(t route.TapStatus) []string {
			return cells(t.ID, shown.TapState(t), t.When, fmt.Sprint(t.Percent, "%"), t.Seen, t.Delivered, t.Filtered, t.SampledOut, t.Dropped, t.Failed, t.Pending)
		}),
		listCommand(c, "stuck", "List the messages that hold a lane up", "id,route,lane,message,since,tries,step,error", func(s route.Stuck) []string {
			return cells(s.ID, s.Route, s.Lane, s.Message, s.Since, s.Attempts, s.Step, s.Error)
		}),
		listCommand(c, "failures", "List the last hundred failures", "time,route,step,message,error", func(f route.Incident) []string {
			return cells(f.Time, f.Route, f.Step, f.Message, f.Error)
		}),
		listCommand(c, "monitors", "List the monitors, and how far each is behind its sources", "monitor,kind,route,leading,delay,cause", func(m route.MonitorStatus) []string {
			return cells(m.ID, m.Kind, m.Route, m.Leading, time.Duration(m.DelaySeconds)*time.Second, m.Cause)
		}),
		listCommand(c, "audit", "Print the audit log", "time,who,action,target,value,outcome", func(e route.AuditEntry) []string {
			return cells(e.Time, e.Who, e.Action, e.Target, e.Value, e.Outcome)
		}),
		{Use: "detours", Short: "List the detours", Args: cobra.NoArgs, RunE: c.detours},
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

func (c *controller) orders() []*cobra.Command {
	skip := c.orderCommand("stuck", "skip [ID] --to URI", "Send a stuck message elsewhere, so that its lane goes on")
	skip.Flags().StringVar(&c.order.To, "to", "", "a topic, a queue, or another `URI` that the instance allows")
	_ = skip.MarkFlagRequired("to") // it is there
	peek := &cobra.Command{Use: "peek [ID]", Short: "Show a stuck message, redacted", Args: cobra.MaximumNArgs(1), RunE: c.peek}
	peek.Flags().BoolVar(&c.order.Raw, "raw", false, "show it as it is; needs the role bodies")
	resend := &cobra.Command{
		Use: "resend ROUTE|TAP", Short: "Send a route's dead letters through it again, or the copies that a tap has set aside", Args: cobra.ExactArgs(1), RunE: c.resend,
	}
	resend.Flags().StringVar(&c.order.From, "from", "", "read this `URI` in place of the dead letter channel, such as one that messages were skipped to")
	resend.Flags().BoolVar(&c.order.WithoutHeaders, "without-headers", false, "also send letters whose headers are sealed with a key that has been lost")
	return []*cobra.Command{
		c.orderCommand("routes", "start ROUTE", "Start a route"),
		c.orderCommand("routes", "stop ROUTE", "Stop a route, once its messages in flight have finished"),
		c.orderCommand("taps", "enable TAP", "Switch a tap on"),
		c.orderCommand("taps", "disable TAP", "Switch a tap off, or end a live one"),
		c.orderCommand("taps", "filter TAP [EXPR]", "Give a tap a condition in place of its own, or with none its own again"),
		c.orderCommand("taps", "sample TAP [N%]", "Give a tap a share in place of its own, or with none its own again"),
		{Use: "detour NAME on|off", Short: "Switch a detour", Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
			if args[1] != "on" && args[1] != "off" {
				return fmt.Errorf("a detour is on or off, not %q", args[1])
			}
			return c.give(cmd, "detours", args[0], args[1])
		}},
		c.orderCommand("stuck", "retry [ID]", "Try a stuck message again now"),
		skip, peek, resend,
	}
}

// orderCommand takes the arguments that use shows: a target, and perhaps a value.
func (c *controller) orderCommand(kind, use, short string) *cobra.Command {
	words := strings.Fields(strings.Split(use, " --")[0])
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.RangeArgs(len(words)-1-strings.Count(use, "["), len(words)-1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := c.target(cmd, args)
			if err != nil {
				return err
			} else if len(args) > 1 {
				c.order.Value = args[1]
			}
			return c.give(cmd, kind, target, words[0])
		},
	}
}

// target returns the first argument, or else the one message that is stuck.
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

func (c *controller) give(cmd *cobra.Command, kind, target, action string) error {
	result, err := call[admin.Result](cmd.Context(), &c.client, "/api/"+kind+"/"+url.PathEscape(target)+"/"+action, &c.order)
	if err == nil && result.Resent != nil && result.Note == "" { // from an earlier Sakia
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
		return c.give(cmd, "taps", args[0], "resend")
	}
	return c.give(cmd, "routes", args[0], "resend")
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

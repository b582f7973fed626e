package runner

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// A spoolTool works on the spools in a state layer, whether or not an engine is running on it.
type spoolTool struct {
	stateLayer
	out, messages io.Writer
	spools        map[string]*spoolParts // by name
}

type spoolParts struct {
	name           string
	waiting, aside []state.Summary
}

func spoolCommand() *cobra.Command {
	t := &spoolTool{}
	cmd := &cobra.Command{
		Use:     "spool",
		Short:   "List the durable taps' spools, and manage the copies that are set aside",
		Long:    spoolHelp,
		Example: "  sakia spool --state /var/lib/sakia\n  sakia spool show WT-LAB-01\n  sakia spool resend WT-LAB-01\n  sakia spool discard WT-LAB-01",
		Args:    cobra.NoArgs,
		RunE:    t.action(t.list),
	}
	t.attach(cmd, "of the state layer that the routes use")
	cmd.AddCommand(
		&cobra.Command{Use: "show SPOOL", Short: "List the copies that are set aside, each with its reason", Long: spoolShowHelp, Args: cobra.ExactArgs(1), RunE: t.action(t.show)},
		&cobra.Command{Use: "resend SPOOL", Short: "Put the copies that are set aside back in the spool", Long: spoolResendHelp, Args: cobra.ExactArgs(1), RunE: t.action(t.resend)},
		&cobra.Command{Use: "discard SPOOL", Short: "Delete the copies that are set aside", Long: spoolDiscardHelp, Args: cobra.ExactArgs(1), RunE: t.action(t.discard)},
		&cobra.Command{
			Use: "move SPOOL ID@DESTINATION", Short: "Move a spool's copies after a tap's id or uri has changed", Long: spoolMoveHelp, Args: cobra.ExactArgs(2),
			Example: "  sakia spool move WT-LAB-01@kafka:obs.lba WT-LAB-01@kafka:obs.lab", RunE: t.action(t.move),
		},
	)
	return cmd
}

// action returns a cobra RunE function. It opens the state layer and calls do with all the arguments and the spool that
// the first one names. Actions that change a spool are recorded in the audit log.
func (t *spoolTool) action(do func(context.Context, *spoolParts, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := t.visit(cmd); err != nil {
			return err
		}
		defer t.close()
		t.out, t.messages, t.spools = cmd.OutOrStdout(), cmd.ErrOrStderr(), map[string]*spoolParts{}
		lists, err := t.Lists(cmd.Context(), spool.Kind, "")
		for _, l := range lists {
			if t.spools[l.Name] == nil {
				t.spools[l.Name] = &spoolParts{name: l.Name}
			}
			if s := t.spools[l.Name]; l.Part == spool.Aside {
				s.aside = append(s.aside, l)
			} else {
				s.waiting = append(s.waiting, l)
			}
		}
		var named *spoolParts
		if err == nil && len(args) > 0 {
			if named, err = t.find(args[0]); err != nil {
				return err
			}
		}
		run := func() error { return do(cmd.Context(), named, args) }
		if changes := named != nil && cmd.Name() != "show"; err == nil && changes {
			err = t.audit(cmd.Context(), cmd.Name(), "spool "+named.name, strings.Join(args[1:], " "), run)
		} else if err == nil {
			err = run()
		}
		if err != nil {
			return workFailed{err}
		}
		return nil
	}
}

func (t *spoolTool) find(name string) (*spoolParts, error) {
	names := slices.Sorted(maps.Keys(t.spools))
	matches := slices.DeleteFunc(slices.Clone(names), func(full string) bool { return !strings.HasPrefix(full, name+"@") })
	switch {
	case t.spools[name] != nil:
		return t.spools[name], nil
	case len(matches) == 1:
		return t.spools[matches[0]], nil
	case len(matches) > 1:
		return nil, fmt.Errorf("several spools have that ID; use %s", option.OneOf(matches))
	case len(names) == 0:
		return nil, fmt.Errorf("there is no spool %q: every spool is empty", name)
	}
	return nil, fmt.Errorf("no spool named %q has copies; use %s", name, option.OneOf(names))
}

func total(parts []state.Summary) (count, bytes int64) {
	for _, p := range parts {
		count, bytes = count+p.Count, bytes+p.Bytes
	}
	return count, bytes
}

func (t *spoolTool) list(context.Context, *spoolParts, []string) error {
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SPOOL\tWAITING\tSET ASIDE\tSIZE")
	for _, name := range slices.Sorted(maps.Keys(t.spools)) {
		waiting, size := total(t.spools[name].waiting)
		aside, asideSize := total(t.spools[name].aside)
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", name, waiting, aside, humanize.IBytes(uint64(size+asideSize)))
	}
	return table.Flush()
}

// show lists the copies that are set aside. It never prints their content, because the spool of a tap without redaction
// contains whole messages.
func (t *spoolTool) show(ctx context.Context, s *spoolParts, _ []string) error {
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SET ASIDE AT\tCOPY\tMESSAGE\tSIZE\tREASON")
	for e, err := range spool.Entries(ctx, t, spool.Part(s.name, spool.Aside), 0) {
		if err != nil {
			return err
		}
		for r := range spool.Records(e.Data) { // a damaged record is listed too
			var ex route.Exchange
			if ex.UnmarshalBinary(r.Payload) != nil {
				ex = route.Exchange{}
			}
			when, reason, _ := strings.Cut(r.Note, " ")
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", cell(when), cell(route.Text(ex.Headers.Get(wiretap.CopyIDHeader))),
				cell(ex.Origin.ID), humanize.IBytes(uint64(len(r.Payload))), cell(reason))
		}
	}
	return table.Flush()
}

func (t *spoolTool) resend(ctx context.Context, s *spoolParts, _ []string) error {
	n, err := spool.Transfer(ctx, t, s.aside, spool.NewPart(s.name))
	fmt.Fprintf(t.messages, "%d put back in %s\n", n, s.name)
	return err
}

func (t *spoolTool) discard(ctx context.Context, s *spoolParts, _ []string) error {
	n, _ := total(s.aside)
	err := t.Write(ctx, state.Batch{Remove: []state.Removal{{List: spool.Part(s.name, spool.Aside), Through: math.MaxInt64}}})
	if err == nil {
		fmt.Fprintf(t.messages, "%d deleted from %s\n", n, s.name)
	}
	return err
}

func (t *spoolTool) move(ctx context.Context, s *spoolParts, args []string) error {
	to := args[1]
	if _, destination, _ := strings.Cut(to, "@"); !strings.Contains(destination, ":") || strings.Contains(destination, "?") || to == s.name {
		return fmt.Errorf("%q is not the name of another spool; write it as ID@DESTINATION without URI options, such as WT-1@kafka:audit", to)
	}
	waiting, err := spool.Transfer(ctx, t, s.waiting, spool.NewPart(to))
	var aside int64
	if err == nil {
		aside, err = spool.Transfer(ctx, t, s.aside, spool.Part(to, spool.Aside))
	}
	fmt.Fprintf(t.messages, "%d moved to %s\n", waiting+aside, to)
	return err
}

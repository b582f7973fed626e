package runner

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

type subjectTool struct {
	*inquiring
	inquiry.Erasure
	yes bool
}

func (r Runner) subjectCommand() *cobra.Command {
	t := &subjectTool{inquiring: r.newInquiring()}
	cmd := t.attach(&cobra.Command{
		Use:   "subject",
		Short: "Export or erase all the data that is stored about a person",
		Long:  subjectHelp,
		Example: `  sakia subject export patient=MRN-700123 > person.ndjson
  sakia subject erase patient=MRN-700123 --reason 'request 2026/41'
  sakia subject erase patient=MRN-700123 --reason 'request 2026/41' --undelivered --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}, false)
	export := t.endpoint.attach(&cobra.Command{Use: "export KEY=VALUE", Short: "Export a person's data, as lines of JSON", Long: subjectExportHelp, Args: oneSearch, RunE: t.export})
	erase := t.endpoint.attach(&cobra.Command{Use: "erase KEY=VALUE --reason TEXT", Short: "Erase a person's data, after confirmation", Long: subjectEraseHelp, Args: oneSearch, RunE: t.erase})
	erase.Flags().StringVar(&t.Reason, "reason", "", "the reason for the erasure, such as the request's number; this `text` is kept in the stores")
	erase.Flags().BoolVar(&t.Undelivered, "undelivered", false, "also erase copies in spools, and dead letters that have not been redriven")
	erase.Flags().BoolVar(&t.yes, "yes", false, "erase without asking for confirmation")
	_ = erase.MarkFlagRequired("reason") // cannot fail: the flag exists
	cmd.AddCommand(export, erase)
	return cmd
}

func (t *subjectTool) export(cmd *cobra.Command, args []string) error {
	return t.ask(cmd, func(ctx context.Context, d *inquiry.Desk) error {
		out := bufio.NewWriter(t.out)
		write, end := func(item inquiry.Item) error { return printLine(out, item) }, func() error { return nil }
		if cmd.Flags().Changed("format") {
			list := newList(out, t.format, "place,reference,time,channel,headers,content", itemCells)
			write, end = list.add, list.end
		}
		account, err := d.Export(ctx, args[0], write)
		if err != nil {
			return err
		}
		printAccount(t.messages, account, "exported")
		return errors.Join(end(), out.Flush(), account.Err())
	})
}

func itemCells(item inquiry.Item) []string {
	if m := item.Message; m != nil {
		return cells(item.Place, item.Ref, m.Time, m.Channel, route.Text(m.Headers), *cmp.Or(m.Body, new("")))
	}
	return cells(item.Place, item.Ref, "", "", "", route.Text(item.Events))
}

func (t *subjectTool) erase(cmd *cobra.Command, args []string) error {
	return t.ask(cmd, func(ctx context.Context, d *inquiry.Desk) error {
		account, err := d.Erase(ctx, args[0], t.Erasure, func(plan inquiry.Account) (bool, error) {
			if t.yes || plan.Refusal != "" {
				return true, nil
			}
			printAccount(t.messages, plan, "will be erased")
			fmt.Fprintf(t.messages, "Erase these %d for good? Type yes to go on: ", plan.Going())
			answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // end of input counts as no
			if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "yes" && answer != "y" {
				return false, errors.New("\nnothing is erased; --yes erases without asking")
			}
			return true, nil
		})
		if err != nil {
			return err
		} else if t.format == "json" {
			return cmp.Or(printJSON(t.out, account), account.Err())
		}
		printAccount(t.out, account, "erased")
		return account.Err()
	})
}

// printAccount prints how many of the person's items each location has, and their outcome. verb is the outcome of the
// items that are not kept, such as "erased".
func printAccount(out io.Writer, a inquiry.Account, verb string) {
	if a.Refusal != "" {
		verb = "stay"
	}
	if len(a.Holdings) == 0 {
		fmt.Fprintln(out, "nothing is found on", a.Subject)
	} else {
		_ = printList(out, "table", a.Holdings, "place,count,outcome", func(h inquiry.Holding) []string { // a closed pipe ends the process
			if h.Stays != "" {
				return cells(h.Place, h.Count, "stay: "+h.Stays)
			}
			return cells(h.Place, h.Count, verb)
		})
	}
	if len(a.Unreached) > 0 {
		fmt.Fprintln(out, "Out of reach:")
	}
	for _, place := range a.Unreached {
		fmt.Fprintln(out, " ", shown.Printable(place))
	}
}

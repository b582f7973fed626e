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
		Short: "Export or erase all that is held on a person",
		Long: "Export or erase a person's messages in the stores, spools, dead letters and lake files, and the taps' records of them.\n" +
			"The person is named by a key that a tap declares. Both name the places that they cannot reach.",
		Example: `  sakia subject export patient=MRN-700123 > person.ndjson
  sakia subject erase patient=MRN-700123 --reason 'request 2026/41'
  sakia subject erase patient=MRN-700123 --reason 'request 2026/41' --undelivered --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}, false)
	export := t.endpoint.attach(&cobra.Command{Use: "export KEY=VALUE", Short: "Write it all, as lines of JSON or in the format given", Args: oneSearch, RunE: t.export})
	erase := t.endpoint.attach(&cobra.Command{Use: "erase KEY=VALUE --reason TEXT", Short: "Show what will go, ask, and erase it", Args: oneSearch, RunE: t.erase})
	erase.Flags().StringVar(&t.Reason, "reason", "", "why, such as the request's number; this `text` stays in the stores")
	erase.Flags().BoolVar(&t.Undelivered, "undelivered", false, "also erase copies in spools, and dead letters that have not been sent again")
	erase.Flags().BoolVar(&t.yes, "yes", false, "do not ask")
	_ = erase.MarkFlagRequired("reason") // it is there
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
			answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // an end of the input is a no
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

// printAccount says what happens to those that do not stay with verb.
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

package runner

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// A letterTool holds the flags of the sakia dlq subcommands.
type letterTool struct {
	*inquiring
	inquiry.Selection
	redrive                  inquiry.Redrive
	dry, all, bare, original bool
	body, file               string
	headers, removed         []string
}

func (r Runner) dlqCommand() *cobra.Command {
	t := &letterTool{inquiring: r.newInquiring()}
	cmd := t.attach(&cobra.Command{
		Use:   "dlq",
		Short: "List, show, edit, redrive and discard dead letters",
		Long:  dlqHelp,
		Example: `  sakia dlq list
  sakia dlq list kafka:lab.dead --since 6h --status open
  sakia dlq show 5f3a9c01d2e47b68
  sakia dlq show 5f3a9c01d2e47b68 --body > result.json
  sakia dlq edit 5f3a9c01d2e47b68 --file result.json
  sakia dlq redrive --cause 'answers 503' --dry-run
  sakia dlq redrive amqp:queue:lab.dead --where 'body.critical' --to amqp:queue:lab
  sakia dlq discard --status redriven --until 30d`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}, false)
	list := t.command("list", "List dead letters by cause, with the status of each", dlqListHelp, t.list)
	show := t.command("show", "Print dead letters in full, unredacted", dlqShowHelp, t.show)
	show.Flags().BoolVar(&t.bare, "body", false, "print only the body, byte for byte; exactly one dead letter must be selected")
	show.Flags().BoolVar(&t.original, "original", false, "show an edited dead letter as it was before the edit")
	edit := t.command("edit", "Change the body or headers that dead letters will be redriven with", dlqEditHelp, t.edit)
	edit.Flags().StringVar(&t.body, "body", "", "replace the body with this `text`")
	edit.Flags().StringVar(&t.file, "file", "", "replace the body with the content of this `file`, or of standard input if it is -")
	edit.Flags().StringArrayVar(&t.headers, "header", nil, "set a header, as `name=value`; may be repeated")
	edit.Flags().StringArrayVar(&t.removed, "remove-header", nil, "remove the header with this `name`; may be repeated")
	edit.MarkFlagsMutuallyExclusive("body", "file")
	redrive := t.command("redrive", "Send dead letters through their routes again", dlqRedriveHelp, func(cmd *cobra.Command, d *inquiry.Desk) error {
		return t.report(d.Redrive(cmd.Context(), t.Selection, t.redrive, t.dry))
	})
	redrive.Flags().StringVar(&t.redrive.Through, "through", "", "send the dead letters through the `route` with this ID instead of the one in which they failed")
	redrive.Flags().StringVar(&t.redrive.To, "to", "", "send the dead letters to this `URI` instead of through their routes; needs no running instance")
	redrive.Flags().BoolVar(&t.redrive.WithoutHeaders, "without-headers", false, "also send dead letters whose original headers cannot be restored because their encryption key is lost")
	discard := t.command("discard", "Discard dead letters", dlqDiscardHelp, func(cmd *cobra.Command, d *inquiry.Desk) error {
		return t.report(d.Discard(cmd.Context(), t.Selection, t.dry))
	})
	for _, c := range []*cobra.Command{edit, redrive, discard} {
		c.Flags().BoolVar(&t.dry, "dry-run", false, "print what would be done with each dead letter, without doing it")
		c.Flags().BoolVar(&t.all, "all", false, "select every dead letter; this is the default for redrive")
	}
	cmd.AddCommand(list, show, edit, redrive, discard)
	return cmd
}

func (t *letterTool) command(name, short, long string, do func(*cobra.Command, *inquiry.Desk) error) *cobra.Command {
	cmd := t.endpoint.attach(&cobra.Command{Use: name + " [URI] [ID...]", Short: short, Long: long, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && t.isURI(cmd, args[0]) {
			t.Channel, args, t.makesState = args[0], args[1:], true
		}
		if t.IDs = append(t.IDs, args...); (name == "edit" || name == "discard") && t.PicksAll() && !t.all {
			return errors.New("select dead letters by ID or with flags such as --cause, or give --all")
		}
		return t.ask(cmd, func(ctx context.Context, d *inquiry.Desk) error {
			known, err := inquiry.Locate(ctx, d.Engine, d.State, t.Channel, catalogue.Letters, catalogue.SomeLetters)
			if t.Channel = cmp.Or(known, t.Channel); err != nil {
				return err
			}
			return do(cmd, d)
		}, &t.Channel, &t.redrive.To)
	}})
	attachPeriod(cmd, &t.Since, &t.Until)
	flags := cmd.Flags()
	flags.StringArrayVar(&t.IDs, "id", nil, "select the dead letter with this `ID`, or with this message ID; may be repeated")
	flags.StringVar(&t.Cause, "cause", "", "select dead letters whose route, step or error contains this `text`")
	flags.StringVar(&t.Where, "where", "", "select dead letters that match this `expr` expression")
	flags.StringVar(&t.Status, "status", "", "select dead letters with this `status`: open, queued, redriven, 'failed again', discarded or erased")
	return cmd
}

// isURI reports whether an argument is a channel's URI rather than an ID. An ID may contain a colon too, so the scheme
// must be that of a known component.
func (t *letterTool) isURI(cmd *cobra.Command, text string) bool {
	scheme, _, found := strings.Cut(text, ":")
	return strings.HasPrefix(text, "{{") || found && slices.ContainsFunc(t.endpoint.components(cmd), func(c route.Component) bool { return slices.Contains(c.Schemes(), scheme) })
}

func (t *letterTool) list(cmd *cobra.Command, d *inquiry.Desk) error {
	list, err := d.List(cmd.Context(), t.Selection)
	defer t.tell(list.Notes...)
	switch {
	case err != nil && len(list.Letters) == 0:
		return err
	case t.format != "table":
		return cmp.Or(err, printList(t.out, t.format, list.Letters, "id,status,edited,failed at,channel,place,message,route,step,error,cause", func(l inquiry.Letter) []string {
			return cells(l.ID, l.Status, l.Edited, l.FailedAt, l.Channel, l.Place, l.MessageID, l.Route, l.Step, l.Error, l.Cause)
		}))
	case len(list.Letters) == 0:
		t.tell("there is no such dead letter")
	}
	rest := list.Letters
	for i, c := range list.Causes {
		fmt.Fprintf(t.out, "%s%s, %d open: %s\n", strings.Repeat("\n", min(i, 1)), count(c.Letters, "letter"), c.Open, shown.Printable(c.Cause))
		err = cmp.Or(err, printList(t.out, t.format, rest[:c.Letters], "id,status,failed at,channel,place,message", func(l inquiry.Letter) []string {
			return cells(l.ID, statusOf(l), l.FailedAt, l.Channel, l.Place, l.MessageID)
		}))
		rest = rest[c.Letters:]
	}
	return err
}

func statusOf(l inquiry.Letter) string {
	if l.Edited {
		return l.Status + ", edited"
	}
	return l.Status
}

func (t *letterTool) show(cmd *cobra.Command, d *inquiry.Desk) error {
	var all []inquiry.Opened
	notes, err := d.Show(cmd.Context(), t.Selection, shown.Whole, func(o inquiry.Opened) error {
		if all = append(all, o); t.bare && len(all) > 1 {
			return wrongUse{errors.New("--body needs a selection of exactly one dead letter")}
		}
		return nil
	})
	if t.tell(notes...); err != nil {
		return err
	} else if all == nil {
		return errors.New("there is no such dead letter")
	} else if t.format == "json" && !t.bare {
		return printJSON(t.out, all)
	}
	for _, o := range all {
		if t.original {
			o.Message = cmp.Or(o.Original, o.Message)
		}
		if t.bare {
			return writeBody(t.out, o)
		}
		for _, line := range [][2]string{
			{"letter", o.ID}, {"status", statusOf(o.Letter)}, {"channel", o.Channel + " " + o.Place}, {"message", o.MessageID}, {"position", o.Position},
			{"failed", fmt.Sprintf("at %s, after %s", cells(o.FailedAt)[0], count(o.Attempts, "attempt"))}, {"route", o.Route}, {"step", o.Step}, {"error", o.Error}, {"note", o.Note},
		} {
			if line[1] != "" {
				fmt.Fprintf(t.out, "%-9s%s\n", line[0], shown.Printable(strings.TrimSpace(line[1])))
			}
		}
		for _, m := range o.History {
			fmt.Fprintf(t.out, "%-9s%s\n", "history", shown.Printable(strings.TrimSpace(fmt.Sprintf("%s %s by %s %s %s", cells(m.Time)[0], m.Action, m.Who, m.Through, m.Detail))))
		}
		printContent(t.out, *o.Message, true)
	}
	return nil
}

func writeBody(out io.Writer, o inquiry.Opened) error {
	if o.Note != "" {
		return errors.New(o.Note)
	}
	body := []byte(*cmp.Or(o.Message.Body, new("")))
	if o.Message.Base64 {
		body, _ = base64.StdEncoding.AppendDecode(nil, body) // cannot fail: the body has just been encoded
	}
	if isTerminal(out) {
		printBody(out, string(body))
		return nil
	}
	_, err := out.Write(body)
	return err
}

func (t *letterTool) edit(cmd *cobra.Command, d *inquiry.Desk) (err error) {
	change := inquiry.Edit{Headers: map[string]*string{}}
	for i, header := range t.headers {
		name, value, ok := strings.Cut(header, "=")
		if change.Headers[name] = &value; !ok || name == "" {
			return wrongUse{fmt.Errorf("--header number %d is not name=value", i+1)}
		}
	}
	for _, name := range t.removed {
		change.Headers[name] = nil
	}
	body := []byte(t.body)
	if t.file == "-" {
		body, err = io.ReadAll(cmd.InOrStdin())
	} else if t.file != "" {
		body, err = os.ReadFile(t.file)
	}
	if err != nil {
		return wrongUse{err}
	} else if t.file != "" || cmd.Flags().Changed("body") {
		change.Body = new(string(body))
	}
	return t.report(d.Edit(cmd.Context(), t.Selection, change, t.dry))
}

func (t *letterTool) report(o inquiry.Outcome, err error) error {
	defer t.tell(o.Notes...)
	if len(o.Results) == 0 && err != nil {
		return err
	} else if len(o.Results) == 0 {
		t.tell("there is no such dead letter")
	}
	return cmp.Or(printList(t.out, t.format, o.Results, "id,message,result,detail", func(r inquiry.Result) []string {
		return cells(r.ID, r.MessageID, r.Result, r.Detail)
	}), err, o.Err())
}

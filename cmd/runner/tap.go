package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route/admin"
)

type liveTap struct {
	client
	order         admin.Order
	lasts         time.Duration
	headers, json bool
}

func tapCommand() *cobra.Command {
	t := &liveTap{}
	cmd := &cobra.Command{
		Use:     "tap ROUTE[/STEP]",
		Short:   "Attach a temporary tap to a running route, and print its copies",
		Long:    tapHelp,
		Example: "  sakia tap lab --when 'body.status == \"final\"' --for 5m\n  sakia tap lab/2 --to kafka:debug.lab --for 1h",
		Args:    cobra.ExactArgs(1),
		RunE:    t.run,
	}
	t.attach(cmd)
	flags := cmd.Flags()
	flags.StringVar(&t.order.When, "when", "", "copy only the messages that match this `expr` expression")
	flags.DurationVar(&t.lasts, "for", 5*time.Minute, "how long the tap stays attached, up to 24h")
	flags.StringVar(&t.order.To, "to", "", "send the copies to this `URI`, which --admin-allow must permit, and return immediately")
	flags.BoolVar(&t.order.Raw, "raw", false, "do not redact the copies; needs a token with the bodies role")
	flags.BoolVar(&t.headers, "headers", false, "also print each copy's headers")
	flags.BoolVar(&t.json, "json", false, "print each copy as a line of JSON")
	return cmd
}

func (t *liveTap) run(cmd *cobra.Command, args []string) error {
	t.order.Target, t.order.For = args[0], t.lasts.String()
	stream, err := t.open(cmd.Context(), "/api/attach", &t.order)
	if err != nil {
		return err
	}
	defer stream.Close()
	var failure error
	printed := false
	for events := json.NewDecoder(stream); ; {
		var e admin.Event
		err := events.Decode(&e)
		if e.Failed > 0 && failure == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "copies are failing:", shown.Printable(e.Error))
		}
		if printed = printed || e.Message != nil; e.Failed > 0 {
			failure = workFailed{fmt.Errorf("no copy was shown, and %d failed: %s", e.Failed, shown.Printable(e.Error))}
		}
		switch {
		case cmd.Context().Err() != nil && !printed:
			return failure
		case cmd.Context().Err() != nil:
			return nil
		case err != nil:
			return workFailed{fmt.Errorf("the connection to the instance has ended: %w", err)}
		case e.ID != "":
			if fmt.Fprintf(cmd.ErrOrStderr(), "%s is attached to %s for %v\n", shown.Printable(e.ID), args[0], t.lasts); t.order.To != "" {
				return nil
			}
		case e.Message != nil && t.json:
			line, _ := json.Marshal(e.Message) // cannot fail: it was just decoded from JSON
			fmt.Fprintln(cmd.OutOrStdout(), printableJSON(string(line)))
		case e.Message != nil:
			printMessage(cmd.OutOrStdout(), *e.Message, t.headers)
		case e.Ledger != nil:
			l := e.Ledger
			fmt.Fprintf(cmd.ErrOrStderr(), "the tap has ended: %d seen, %d shown, %d filtered, %d dropped, %d failed\n", l.Seen, l.Delivered, l.Filtered, l.Dropped, l.Failed)
			if !printed {
				return failure
			}
			return nil
		}
	}
}

// printMessage prints a heading line and then the message. It indents the message, so that a body cannot imitate the
// heading of another message.
func printMessage(out io.Writer, m admin.Message, headers bool) {
	note := fmt.Sprint(m.Size, " bytes")
	if m.Body == nil {
		note = "null"
	} else if m.Base64 {
		note += ", in Base64"
	}
	if m.Cut {
		note += ", of which this is the start"
	}
	var text strings.Builder // buffered, so that the message appears in one write
	fmt.Fprintf(&text, "%s %s (%s)\n", m.Time.Local().Format("15:04:05.000"), shown.Printable(m.Channel), note)
	printContent(&text, m, headers)
	_, _ = io.WriteString(out, text.String()) // a closed pipe ends the process
}

func printContent(out io.Writer, m admin.Message, headers bool) {
	for _, h := range m.Headers {
		if headers {
			fmt.Fprintln(out, " ", shown.Printable(h[0]+": "+h[1]))
		}
	}
	for line := range strings.Lines(*cmp.Or(m.Body, new(""))) {
		fmt.Fprintln(out, "   ", shown.Printable(strings.TrimRight(line, "\r\n")))
	}
}

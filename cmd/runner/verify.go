package runner

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route/archive"
)

func (t *storeTool) verifyCommand() *cobra.Command {
	cmd := t.command("verify [NAME]", "Verify that a store or a reconciliation report has not been tampered with", storeVerifyHelp, 1, t.verify)
	cmd.Flags().StringVar(&t.report, "report", "", "verify this report `file` from sakia reconcile")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if t.seals != "" && t.key == "" || t.key != "" && t.seals+t.report == "" {
			return errors.New("--seals needs --key, and --key needs --seals or --report")
		} else if t.report != "" && t.seals == "" {
			return cobra.MaximumNArgs(1)(cmd, args)
		}
		return cobra.ExactArgs(1)(cmd, args)
	}
	onStore := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return onStore(cmd, args)
		}
		report, err := readReport(t.report, t.key, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return printReport(cmd.OutOrStdout(), t.format, report)
	}
	return cmd
}

func (t *storeTool) verify(cmd *cobra.Command, store *archive.Store, args []string) error {
	var seals []archive.Seal
	if t.seals != "" {
		_, public, err := archive.ReadKey(t.key)
		if err != nil {
			return wrongUse{err}
		} else if seals, err = store.Seals(t.seals, public); err != nil {
			return err
		}
	}
	if t.report != "" {
		report, err := readReport(t.report, t.key, t.messages)
		if err != nil {
			return err
		}
		seal, err := report.Seal(args[0])
		if seals = append(seals, seal); err != nil {
			return wrongUse{err}
		}
	}
	report, err := store.Verify(cmd.Context(), seals)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	} else if t.format == "json" {
		return printJSON(t.out, report)
	}
	if report.Gaps == nil {
		fmt.Fprintf(t.out, "%s: entries %d to %d are whole\n", args[0], report.First, report.Last)
	} else {
		fmt.Fprintf(t.out, "%s: entries %d to %d are unchanged, but the store has %s:\n", args[0], report.First, report.Last, count(len(report.Gaps), "gap"))
	}
	for _, gap := range report.Gaps {
		fmt.Fprintln(t.out, " ", shown.Printable(gap.String()))
	}
	if report.Erased > 0 {
		fmt.Fprintf(t.out, "%d of them are erased:\n", report.Erased)
	}
	for _, e := range report.Erasures {
		fmt.Fprintln(t.out, " ", shown.Printable(fmt.Sprintf("%d of %s, by %s at %s: %s", e.Entries, e.Subject, e.Who, e.Time.Format(time.RFC3339), e.Reason)))
	}
	if report.First > 1 {
		fmt.Fprintln(t.out, "retention has removed those stored before", report.ExpiredBefore.Format(time.RFC3339))
	}
	if report.Sealed > 0 {
		fmt.Fprintf(t.out, "seals cover them up to entry %d\n", report.Sealed)
	} else {
		fmt.Fprintln(t.messages, "no seal covers them, so a store that was rewritten whole would pass too; see --seals")
	}
	return nil
}

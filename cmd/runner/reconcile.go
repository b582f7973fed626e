package runner

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route/archive"
)

type reconciler struct {
	*inquiring
	inquiry.Comparison
	key, report string
}

func (r Runner) reconcileCommand() *cobra.Command {
	t := &reconciler{inquiring: r.newInquiring()}
	cmd := t.attach(&cobra.Command{
		Use:   "reconcile SOURCE STORE",
		Short: "Check that a message store accounts for every message of a topic, a folder or another store",
		Long:  reconcileHelp,
		Example: `  sakia reconcile kafka:clinical.lab.results audit --since yesterday --until today --key seal.key
  sakia reconcile kafka:clinical.lab.results audit --offsets 0:100-199,1:5-
  sakia reconcile file:inbox audit --report inbox.json
  sakia reconcile store:audit store:operations --since 7d`,
		Args: cobra.ExactArgs(2),
		RunE: t.run,
	}, true)
	attachPeriod(cmd, &t.Since, &t.Until)
	flags := cmd.Flags()
	flags.StringVar(&t.Offsets, "offsets", "", "check only this `range` of Kafka offsets, such as 100-199, or per partition 0:100-199,1:5-")
	flags.StringVar(&t.Tap, "tap", "", "consider only the copies from the tap with this `ID`")
	flags.StringVar(&t.Channel, "channel", "", "when comparing two stores, consider only the entries from this source `channel`")
	flags.StringVar(&t.key, "key", "", "PEM `file` with the Ed25519 private key that signs the report (default: a key derived from $SAKIA_KEY)")
	flags.StringVar(&t.report, "report", "", "write the report to this `file` (default reconcile-STORE-TIME.json)")
	return cmd
}

func readPrivateKey(path string) (ed25519.PrivateKey, error) {
	private, _, err := archive.ReadKey(path)
	if private == nil {
		return nil, wrongUse{cmp.Or(err, errors.New("--key must be the private key"))}
	}
	return private, nil
}

func (t *reconciler) run(cmd *cobra.Command, args []string) (err error) {
	var key ed25519.PrivateKey
	if t.key != "" {
		if key, err = readPrivateKey(t.key); err != nil {
			return err
		}
	}
	if t.Source, t.Store = args[0], args[1]; !strings.ContainsAny(t.Source, ":{") {
		t.Source = "store:" + t.Source
	}
	return t.ask(cmd, func(ctx context.Context, d *inquiry.Desk) error {
		known, err := inquiry.Locate(ctx, d.Engine, d.State, t.Source, catalogue.Read)
		if t.Source = cmp.Or(known, t.Source); err != nil {
			return err
		}
		report, err := d.Reconcile(ctx, t.Comparison)
		if err != nil {
			return err
		}
		file, err := d.Sign(report, key)
		path := cmp.Or(t.report, fmt.Sprintf("reconcile-%s-%s.json", report.Store, report.Time.Format("20060102T150405.000Z")))
		if err == nil {
			err = files.Write(path, file)
		}
		if printErr := printReport(t.out, t.format, report); err != nil || printErr != nil {
			return cmp.Or(printErr, fmt.Errorf("cannot write the report: %w", err))
		}
		_, fingerprint, err := inquiry.ReadReport(string(file), nil)
		t.tell(fmt.Sprintf("the report is in %s, signed with the key %s", path, fingerprint))
		return cmp.Or(err, report.Err())
	}, &t.Source)
}

// printReport prints a reconciliation report. JSON has the whole report. A table has the counts and the first 100
// ranges of missing messages. CSV and Markdown have only the missing messages.
func printReport(out io.Writer, format listFormat, r inquiry.Report) error {
	const mostRuns = 100
	if format == "json" {
		return printJSON(out, r)
	}
	if format == "table" {
		fmt.Fprintf(out, "%s and store:%s, %s, as of %s\n", shown.Printable(r.Source), r.Store, count(int(r.Messages), "message"), cells(r.Time)[0])
		for _, verdict := range inquiry.Verdicts {
			fmt.Fprintf(out, "%10d  %s\n", r.Counts[verdict], verdict)
		}
		if len(r.Missing) > mostRuns {
			r.Notes, r.Missing = append(r.Notes, fmt.Sprintf("the report has %d more ranges of missing messages", len(r.Missing)-mostRuns)), r.Missing[:mostRuns]
		}
		defer func() {
			for _, note := range r.Notes {
				fmt.Fprintln(out, shown.Printable(note))
			}
		}()
		if len(r.Missing) == 0 {
			return nil
		}
	}
	return printList(out, format, r.Missing, "missing from,first,last,messages,why", func(m inquiry.Missing) []string { return cells(m.Store, m.First, m.Last, m.Messages, m.Why) })
}

// readReport reads a report and verifies its signature. It needs no state layer. If keyPath is empty, it uses the
// public key in the report.
func readReport(path, keyPath string, messages io.Writer) (inquiry.Report, error) {
	var public ed25519.PublicKey
	text, err := files.ReadText(path)
	if err == nil && keyPath != "" {
		_, public, err = archive.ReadKey(keyPath)
	}
	if err != nil {
		return inquiry.Report{}, wrongUse{err}
	}
	report, fingerprint, err := inquiry.ReadReport(text, public)
	if err != nil {
		return report, workFailed{fmt.Errorf("%s: %w", path, err)}
	}
	if fmt.Fprintf(messages, "%s has a valid signature from the key %s\n", path, fingerprint); keyPath == "" {
		fmt.Fprintln(messages, "that key was read from the report itself, so compare its fingerprint with the signer's, or give the signer's public key with --key")
	}
	return report, nil
}

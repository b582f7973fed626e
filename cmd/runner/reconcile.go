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
		Short: "Account for every message of a topic, a folder or a store in a message store",
		Long: "Account for every message in a range of a Kafka topic or a folder, or in either of two stores: stored, filtered, sampled out, stub,\n" +
			"tap disabled, erased or missing. It writes a signed report, which sakia store verify --report checks, and exits with 1 if any is missing.",
		Example: `  sakia reconcile kafka:clinical.lab.results audit --since yesterday --until today --key seal.key
  sakia reconcile kafka:clinical.lab.results audit --offsets 0:100-199,1:5-
  sakia reconcile file:inbox audit --report inbox.json
  sakia reconcile store:audit store:operations --since 7d`,
		Args: cobra.ExactArgs(2),
		RunE: t.run,
	}, true)
	attachPeriod(cmd, &t.Since, &t.Until)
	flags := cmd.Flags()
	flags.StringVar(&t.Offsets, "offsets", "", "only this `range` of a topic, such as 100-199, or by partition 0:100-199,1:5-")
	flags.StringVar(&t.Tap, "tap", "", "only the copies of the tap with this `ID`")
	flags.StringVar(&t.Channel, "channel", "", "of two stores, only what came from this `channel`")
	flags.StringVar(&t.key, "key", "", "PEM `file` of the Ed25519 key that signs the report; the default is one that is derived from SAKIA_KEY")
	flags.StringVar(&t.report, "report", "", "the report's `file`; the default is reconcile-STORE-TIME.json")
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
			return cmp.Or(printErr, fmt.Errorf("the report is not written: %w", err))
		}
		_, fingerprint, err := inquiry.ReadReport(string(file), nil)
		t.tell(fmt.Sprintf("the report is in %s, signed with the key %s", path, fingerprint))
		return cmp.Or(err, report.Err())
	}, &t.Source)
}

// printReport gives a list format the missing messages, and text the counts and no more of those than can be read.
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
			r.Notes, r.Missing = append(r.Notes, fmt.Sprintf("the report has %d more runs of missing messages", len(r.Missing)-mostRuns)), r.Missing[:mostRuns]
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

// readReport checks a report's signature, and needs nothing but the file and the key.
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
	if fmt.Fprintf(messages, "%s is as it was signed, with the key %s\n", path, fingerprint); keyPath == "" {
		fmt.Fprintln(messages, "that key is the file's own, so compare it with the one that its signer names; see --key")
	}
	return report, nil
}

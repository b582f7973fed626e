package runner

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/admin"
	"github.com/sakia-go/sakia/route/archive"
)

// A storeTool works on the message stores in a state layer, whether or not an engine is running on it.
type storeTool struct {
	stateLayer
	archive.Selection
	since, until, where   string
	format                listFormat
	limit                 int
	seals, key, authority string
	report                string
	out, messages         io.Writer
	misfits               archive.Misfits
}

func (t *storeTool) selecting(cmd *cobra.Command) *cobra.Command {
	attachPeriod(cmd, &t.since, &t.until)
	flags := cmd.Flags()
	flags.StringVar(&t.Channel, "channel", "", "select entries from this source `channel`")
	flags.StringVar(&t.Tap, "tap", "", "select the copies from the tap with this `ID`")
	flags.StringVar(&t.MessageID, "message-id", "", "select the message with this `ID`, either the original ID or its pseudonym")
	flags.StringVar(&t.where, "where", "", "select entries that match this `expr` expression")
	return cmd
}

func (t *storeTool) parseSelection() (err error) {
	if t.Since, err = archive.ParseTime(t.since); err != nil {
		return fmt.Errorf("--since: %w", err)
	} else if t.Until, err = archive.ParseTime(t.until); err != nil {
		return fmt.Errorf("--until: %w", err)
	} else if t.where != "" {
		t.Where, err = lang.Expr(t.where)
		t.Unfit = t.misfits.Add
	}
	return err
}

// command returns a subcommand that opens the state layer and calls do with the store that the first argument names.
func (t *storeTool) command(use, short, long string, args int, do func(*cobra.Command, *archive.Store, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Long: long, Args: cobra.ExactArgs(args), RunE: func(cmd *cobra.Command, args []string) (err error) {
		if err := t.parseSelection(); err != nil {
			return err
		} else if err := t.visit(cmd); err != nil {
			return err
		}
		defer t.close()
		t.out, t.messages = cmd.OutOrStdout(), cmd.ErrOrStderr()
		if key, _ := t.knownKey(cmd.Context()); key != nil { // without the key, an ID matches only as it is stored
			t.Pseudonym = pseudonym.With(key)
		}
		var store *archive.Store
		if len(args) > 0 {
			keys, err := encryptionKeys()
			if err != nil {
				return err
			} else if store, err = archive.Open(t.Store, args[0], keys); err != nil {
				return err
			}
			// If there are seals or a report, a missing store has been deleted, and verify must report that.
			if _, err := store.Head(cmd.Context()); errors.Is(err, route.ErrNotFound) && t.seals+t.report == "" {
				return err
			}
		}
		err = do(cmd, store, args)
		if misfits := t.misfits.Err(); misfits != nil && err == nil {
			fmt.Fprintln(t.messages, misfits)
		}
		if err != nil && !errors.As(err, new(wrongUse)) && !errors.Is(err, route.ErrInvalid) {
			return workFailed{err}
		}
		return err
	}}
}

// audited is like command, for a subcommand that reads messages. It adds the selection flags, and records each use in
// the audit log together with the selection.
func (t *storeTool) audited(use, short, long string, do func(*cobra.Command, *archive.Store, []string) error) *cobra.Command {
	return t.selecting(t.command(use, short, long, 1, func(cmd *cobra.Command, store *archive.Store, args []string) error {
		asked := admin.Order{When: t.where, Search: admin.Search{Since: t.since, Until: t.until, Channel: t.Channel, Tap: t.Tap}}
		asked.MessageID = archive.Internal(private.Key, store).AuditID(cmd.Context(), t.MessageID, t.Pseudonym)
		action := cmd.Name()
		if to := cmd.Flags().Lookup("to"); to != nil {
			u, _ := route.ParseURI(to.Value.String()) // the command itself reports an invalid URI
			asked.To = u.String()
		}
		if dry, _ := cmd.Flags().GetBool("dry-run"); dry {
			action += " --dry-run"
		}
		return t.audit(cmd.Context(), action, "store:"+args[0], route.Text(asked), func() error { return do(cmd, store, args) })
	}))
}

// wrongUse marks an error in the command line that is found only after the work has started. The exit status is 2.
type wrongUse struct{ error }

func (r Runner) storeCommand() *cobra.Command {
	t := &storeTool{}
	cmd := t.command("store", "List the message stores, and query, export, index, verify and seal them", storeHelp, 0, t.list)
	cmd.Example = `  sakia store --state /var/lib/sakia
  sakia store query audit --since 2026-04-07T14:00 --until 2026-04-07T15:00 --where 'body.critical'
  sakia store query audit --since 6h
  sakia store index audit order=body.order patient=headers.patient_id
  sakia store verify --report reconcile-audit.json --key seal.pub
  sakia store export audit --message-id LR-2026-44821
  sakia store verify audit --seals /mnt/seals --key seal.pub
  sakia store seal audit --seals /mnt/seals --key seal.key
  sakia store hold audit 'case 2026/17'
  sakia store release audit`
	t.attach(cmd, "of the state layer that the routes use")
	t.format.attach(cmd)
	query := t.audited("query NAME", "Print a store's entries, oldest first", storeQueryHelp, t.query)
	export := t.audited("export NAME", "Export a store's entries in full, as lines of JSON", storeExportHelp, t.query)
	for _, c := range []*cobra.Command{query, export} {
		c.Flags().IntVar(&t.limit, "limit", 0, "print at most `N` entries (default: 100 in a table, otherwise all)")
	}
	verify := t.verifyCommand()
	index := t.command("index NAME [KEY=EXPR...]", "Index a store's existing entries by business key", storeIndexHelp, 1, t.index(r))
	index.Args = cobra.MinimumNArgs(1)
	seal := t.command("seal NAME --seals DIR --key FILE", "Sign the hash of a store's newest entry", storeSealHelp, 1, t.seal)
	seal.Flags().StringVar(&t.authority, "timestamp-url", "", "also get a timestamp for the seal from the RFC 3161 timestamp authority at this `URL`")
	for _, c := range []*cobra.Command{verify, seal} {
		c.Flags().StringVar(&t.seals, "seals", "", "`folder` that contains the seals")
		c.Flags().StringVar(&t.key, "key", "", "PEM `file` with the Ed25519 key; sealing needs the private key, and verifying needs only the public key")
	}
	_, _ = seal.MarkFlagRequired("seals"), seal.MarkFlagRequired("key") // cannot fail: the flags exist
	cmd.AddCommand(query, export, index, verify, seal,
		t.command("hold NAME REASON", "Place a legal hold on a store, which suspends retention and erasure", storeHoldHelp, 2, t.hold),
		t.command("release NAME", "Lift a legal hold", storeReleaseHelp, 1, t.hold))
	return cmd
}

func (t *storeTool) list(cmd *cobra.Command, _ *archive.Store, _ []string) error {
	heads, _, err := archive.Chains(cmd.Context(), t.Store)
	if err != nil {
		return err
	}
	return printList(t.out, t.format, admin.StoresOf(heads), "store,first,last,hold", func(s admin.Store) []string { return cells(s.Name, s.First, s.Last, s.Hold) })
}

func (t *storeTool) entries(ctx context.Context, store *archive.Store, each func(admin.Entry) error) error {
	n := 0
	for e, err := range store.Query(ctx, t.Selection) {
		if n++; t.limit > 0 && n > t.limit {
			fmt.Fprintf(t.messages, "there are more than %d entries; use --limit to see more\n", t.limit)
			break
		} else if err == nil {
			err = each(admin.EntryOf(e))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *storeTool) query(cmd *cobra.Command, store *archive.Store, _ []string) error {
	out := bufio.NewWriter(t.out)
	if cmd.Name() == "export" && !cmd.Flags().Changed("format") {
		return errors.Join(t.entries(cmd.Context(), store, func(e admin.Entry) error { return printLine(out, e) }), out.Flush())
	}
	if t.format == "table" && !cmd.Flags().Changed("limit") {
		t.limit = 100
	}
	list := newList(out, t.format, "seq,time,channel,tap,message id,body", func(e admin.Entry) []string {
		body := *cmp.Or(e.Body, new(""))
		if short := []rune(body); t.format == "table" && len(short) > 100 {
			body = string(short[:99]) + "…"
		}
		return cells(e.Seq, e.Time.Format(millisecondsUTC), e.Channel, e.Tap, e.MessageID, body)
	})
	return errors.Join(t.entries(cmd.Context(), store, list.add), list.end(), out.Flush())
}

func (t *storeTool) seal(cmd *cobra.Command, store *archive.Store, _ []string) error {
	private, err := readPrivateKey(t.key)
	if err != nil {
		return err
	}
	path, err := store.Seal(cmd.Context(), archive.Sealer{Dir: t.seals, Key: private, Authority: t.authority}, time.Now())
	if err == nil {
		fmt.Fprintln(t.out, path)
	}
	return err
}

func (t *storeTool) index(r Runner) func(*cobra.Command, *archive.Store, []string) error {
	return func(cmd *cobra.Command, _ *archive.Store, args []string) error {
		asking := r.newInquiring()
		asking.stateLayer = &t.stateLayer
		return asking.withDesk(cmd, func(ctx context.Context, d *inquiry.Desk) error {
			results, err := d.Index(ctx, args[0], args[1:], redact.PHI(newKey()))
			if results == nil {
				return err
			}
			return cmp.Or(printList(t.out, t.format, results, "key,entries,failed on,personal", func(i inquiry.Indexed) []string { return cells(i.Key, i.Entries, i.Failed, i.Personal) }), err)
		})
	}
}

func (t *storeTool) hold(cmd *cobra.Command, store *archive.Store, args []string) error {
	if len(args) > 1 && args[1] == "" {
		return wrongUse{errors.New("a hold needs a reason")}
	}
	return store.Hold(cmd.Context(), cmp.Or(os.Getenv("USER"), localUser()), append(args, "")[1])
}

package runner

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/internal/textio"
)

// A deployer is the part of sakia ctl that changes routes.
type deployer struct {
	*controller
	terms deploy.Terms
	to    int
}

func (c *controller) deploying() []*cobra.Command {
	d := &deployer{controller: c}
	changing := func(cmd *cobra.Command, removes bool) *cobra.Command {
		cmd.Flags().StringVar(&d.terms.Why, "why", "", "the reason for the change, which is recorded in the version history and the audit log")
		cmd.Flags().BoolVar(&d.terms.Discard, "discard", false, "delete any state that no step would own after the change, such as spooled copies and open aggregation groups")
		if removes {
			cmd.Flags().BoolVar(&d.terms.Remove, "remove", false, "remove the routes that are in the instance's file of the same name but not in the new file")
		}
		return cmd
	}
	rollback := changing(&cobra.Command{
		Use: "rollback [ROUTE]", Short: "Roll routes back to an earlier version", Args: cobra.MaximumNArgs(1), RunE: d.rollback,
		Long: ctlRollbackHelp,
	}, false)
	rollback.Flags().IntVar(&d.to, "to", 0, "restore what was running at this version `number`")
	return []*cobra.Command{
		changing(&cobra.Command{
			Use: "deploy FILE", Short: "Replace or add routes from a file, without a restart", Args: cobra.ExactArgs(1), RunE: d.deploy,
			Long: ctlDeployHelp,
		}, true),
		{Use: "versions [ROUTE]", Short: "List the versions that have been deployed", Long: ctlVersionsHelp, Args: cobra.MaximumNArgs(1), RunE: d.versions},
		{
			Use: "diff [FILE | VERSION [VERSION]]", Short: "Compare a file with the running routes, or compare versions", Args: cobra.MaximumNArgs(2), RunE: d.diff,
			Long: ctlDiffHelp,
		},
		rollback, c.shadowCommand(),
		changing(&cobra.Command{
			Use: "promote", Short: "Deploy the file that was most recently shadowed", Args: cobra.NoArgs, RunE: d.promote,
			Long: ctlPromoteHelp,
		}, true),
	}
}

func readText(file string) (deploy.Text, error) {
	text, err := textio.ReadFile(file)
	if err != nil {
		return deploy.Text{}, fmt.Errorf("%s: %w", file, err)
	}
	return deploy.Text{File: filepath.ToSlash(file), Text: text}, nil
}

// inLocalFile formats the load errors that the instance found in an uploaded file as sakia check would, with excerpts
// from the local file. It returns any other error unchanged.
func inLocalFile(cmd *cobra.Command, file string, err error) error {
	if err == nil || errors.As(err, new(workFailed)) {
		return err
	}
	place := regexp.MustCompile(`(?m)^(?:[^\n:]*[/\\])?` + regexp.QuoteMeta(filepath.Base(file)) + `:`)
	if !place.MatchString(err.Error()) {
		return err
	}
	return present(cmd.ErrOrStderr(), errors.New(place.ReplaceAllLiteralString(err.Error(), file+":")))
}

func (d *deployer) deploy(cmd *cobra.Command, args []string) error {
	text, err := readText(args[0])
	if err != nil {
		return err
	}
	return inLocalFile(cmd, args[0], d.change(cmd, "/api/deploy", deploy.Request{Text: text, Terms: d.terms}))
}

func (d *deployer) rollback(cmd *cobra.Command, args []string) error {
	return d.change(cmd, "/api/rollback", deploy.RollbackRequest{Route: append(args, "")[0], To: d.to, Why: d.terms.Why, Discard: d.terms.Discard})
}

func (d *deployer) promote(cmd *cobra.Command, _ []string) error {
	return d.change(cmd, "/api/shadow/promote", d.terms)
}

func (d *deployer) change(cmd *cobra.Command, path string, request any) error {
	r, err := call[deploy.Result](cmd.Context(), &d.client, path, request)
	if err != nil {
		return err
	} else if d.format == "json" {
		return printJSON(cmd.OutOrStdout(), r)
	}
	for _, note := range r.Notes {
		cmd.PrintErrln("note:", shown.Printable(note))
	}
	if len(r.Versions) > 0 {
		cmd.PrintErrf("version %d: ", r.Versions[len(r.Versions)-1])
	}
	cmd.PrintErrln(shown.Printable(r.String()))
	return nil
}

func (d *deployer) versions(cmd *cobra.Command, args []string) error {
	all, err := call[[]deploy.Version](cmd.Context(), &d.client, "/api/versions", nil)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(v deploy.Version) bool {
		return len(args) > 0 && !slices.Contains(v.Routes, args[0]) && !slices.Contains(v.Removed, args[0])
	})
	if len(all) == 0 {
		cmd.PrintErrln("no version has been deployed" + strings.Repeat(" of that route", len(args)))
	}
	return printList(cmd.OutOrStdout(), d.format, all, "version,time,who,action,file,routes,running here,why", func(v deploy.Version) []string {
		routes := slices.Clone(v.Routes)
		for _, id := range v.Removed {
			routes = append(routes, id+" (removed)")
		}
		return cells(v.Number, v.Time, v.Who, v.Action, v.File, strings.Join(routes, ", "), strings.Join(v.Running, ", "), v.Why)
	})
}

func (d *deployer) diff(cmd *cobra.Command, args []string) (err error) {
	var q deploy.DiffRequest
	for _, arg := range args {
		if number, notNumber := strconv.Atoi(arg); notNumber == nil && number > 0 {
			q.From, q.To = q.To, number
		} else if len(args) > 1 {
			return fmt.Errorf("%q is not the number of a version; see sakia ctl versions", arg)
		} else if q.Text, err = readText(arg); err != nil {
			return err
		}
	}
	answer, err := call[deploy.Diff](cmd.Context(), &d.client, "/api/diff", q)
	if err != nil {
		return inLocalFile(cmd, append(args, "")[0], err)
	} else if answer.Diff == "" {
		cmd.PrintErrln("there is no difference")
	}
	printDiff(cmd.OutOrStdout(), answer.Diff)
	return nil
}

func printDiff(out io.Writer, diff string) {
	for line := range strings.Lines(diff) {
		text := shown.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
		if style := map[byte]string{'+': green, '-': red, '@': faint}[line[0]]; style != "" {
			text = styled(out, style, text)
		}
		fmt.Fprintln(out, text)
	}
}

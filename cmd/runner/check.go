package runner

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/route"
)

func (r Runner) checkCommand() *cobra.Command {
	l := &loading{Runner: r}
	return l.attach(&cobra.Command{
		Use:     "check FILE|DIR...",
		Short:   "Load routes and report every error, without connecting to anything",
		Long:    checkHelp,
		Example: "  sakia check routes/\n  sakia check routes/ governance.yaml",
		RunE: func(cmd *cobra.Command, paths []string) error {
			engine, project, err := l.loadOnly(cmd, paths)
			if err != nil {
				return err
			}
			warnings, err := project.Governance.Review(engine, time.Now())
			for _, w := range warnings {
				if m, ok := errors.AsType[*route.Mistake](w); ok {
					fmt.Fprintf(cmd.ErrOrStderr(), "%s: warning: %v\n", m.Place, m.Err)
				}
			}
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "ok: %s, %s\n", count(len(project.Routes), "route"), count(len(engine.Taps()), "tap"))
			}
			return present(cmd.ErrOrStderr(), err)
		},
	})
}

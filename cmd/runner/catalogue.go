package runner

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// A survey collects the status of routes and taps for sakia taps and sakia graph. It loads them from files or, if no
// file is named, asks a running instance.
type survey struct {
	loading
	client
}

func (s *survey) attach(cmd *cobra.Command) *cobra.Command {
	s.client.attach(s.loading.attach(cmd))
	cmd.Args = func(_ *cobra.Command, paths []string) error {
		if len(paths) > 0 && s.address != "" {
			return errors.New("give either route files or --admin, not both")
		}
		return nil
	}
	return cmd
}

func (s *survey) take(cmd *cobra.Command, paths []string) (routes []route.RouteStatus, taps []route.TapStatus, err error) {
	if len(paths) > 0 {
		engine, _, err := s.loadOnly(cmd, paths)
		if err != nil {
			return nil, nil, err
		}
		taps = engine.Taps()
		for i := range taps {
			taps[i].Volume = route.Volume{}
		}
		return engine.Routes(), taps, nil
	}
	if routes, err = call[[]route.RouteStatus](cmd.Context(), &s.client, "/api/routes", nil); err == nil {
		taps, err = call[[]route.TapStatus](cmd.Context(), &s.client, "/api/taps", nil)
	}
	return routes, taps, err
}

func (r Runner) tapsCommand() *cobra.Command {
	s := &survey{loading: loading{Runner: r}}
	var format listFormat
	cmd := s.attach(&cobra.Command{
		Use:     "taps [FILE|DIR...]",
		Short:   "List the taps, with what each copies, where to and why",
		Long:    tapsHelp,
		Example: "  sakia taps routes/ --format markdown\n  sakia taps --admin :8080 --format csv",
		RunE: func(cmd *cobra.Command, paths []string) error {
			_, taps, err := s.take(cmd, paths)
			if err != nil {
				return err
			}
			return printList(cmd.OutOrStdout(), format, taps, shown.TapColumns, shown.TapRow)
		},
	})
	format.attach(cmd)
	return cmd
}

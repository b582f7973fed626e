// Package master is the component for master:NAME:URI, which reads URI on only one instance at a time.
//
// Among the instances that share a state layer, one is the leader and the others stand by. A standby takes over within
// a second if the leader stops, and within about ten seconds if it crashes. Start with [New].
package master

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

type source struct {
	route.Source
	job string
}

// New returns the component for master: URIs, such as master:inbox:file:in?delay=1s.
func New() route.Component {
	return route.NewComponent("master", route.Endpoints[route.URI]{From: newSource})
}

func newSource(s *route.Scope, u route.URI) (route.Source, error) {
	name, rest, _ := strings.Cut(u.Path, ":")
	scheme, path, ok := strings.Cut(rest, ":")
	if !ok || name == "" {
		return nil, errors.New("write master:NAME:URI, as in master:inbox:file:in")
	}
	_, stateErr := s.State()
	inner, err := s.From(route.URI{Scheme: scheme, Path: strings.TrimPrefix(path, "//"), Options: u.Options})
	return source{inner, "master/" + name + "/" + s.RouteID()}, errors.Join(stateErr, err)
}

func (s source) Read(ctx context.Context, in *route.Intake) error {
	for {
		var readErr error
		_, err := in.Lead(ctx, s.job, func(leading context.Context) {
			in.Logger().Info("leading", "route", in.RouteID())
			if readErr = s.Source.Read(leading, in); readErr == nil {
				<-leading.Done() // stay leader, so that a finished timer does not start again on another instance
			} else if leading.Err() != nil {
				readErr = errors.New("leadership was lost, because the state layer did not respond")
			}
		})
		if err != nil {
			return fmt.Errorf("requesting leadership: %w", err)
		} else if readErr != nil {
			return readErr
		}
		in.Ready()
		if err := backoff.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

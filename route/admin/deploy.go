package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/shadow"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// largestFile allows for JSON's escapes in a route file of 8 MiB.
const largestFile = 16 << 20

// RunnerHandler is [Handler] for an engine whose routes can be deployed. Only Sakia's own packages can call it.
func RunnerHandler(_ private.Access, e *route.Engine, c Config, routes *deploy.Manager) http.Handler {
	return (&server{Config: c, engine: e, routes: routes}).handler()
}

// deploying returns the endpoints of the role [Deploy].
func (s *server) deploying() []endpoint {
	m := s.routes
	if m == nil {
		return nil
	}
	return []endpoint{
		{"GET /api/versions", Deploy, respond(func(r request) ([]deploy.Version, error) { return m.Versions(r.Context()) })},
		{"POST /api/diff", Deploy, accept(func(r request, q deploy.DiffRequest) (deploy.Diff, error) {
			var d deploy.Diff
			var err error
			if q.File != "" {
				d.Diff, err = m.DiffText(r.Context(), q.Text)
			} else {
				d.Diff, err = m.Diff(r.Context(), q.From, q.To)
			}
			return d, err
		})},
		{"POST /api/deploy", Deploy, accept(func(r request, q deploy.Request) (deploy.Result, error) {
			return m.Deploy(r.Context(), r.name, q.Text, q.Terms)
		})},
		{"POST /api/rollback", Deploy, accept(func(r request, q deploy.RollbackRequest) (deploy.Result, error) {
			return m.Rollback(r.Context(), r.name, q.Route, q.To, deploy.Terms{Why: q.Why, Discard: q.Discard})
		})},
		{"GET /api/shadow", Deploy, respond(func(request) (deploy.Report, error) { return m.Report() })},
		{"POST /api/shadow", Deploy, accept(s.shadow)},
		{"POST /api/shadow/stop", Deploy, accept(func(r request, _ struct{}) (deploy.Report, error) { return m.StopShadow(r.name) })},
		{"POST /api/shadow/promote", Deploy, accept(func(r request, terms deploy.Terms) (deploy.Result, error) {
			return m.Promote(r.Context(), r.name, terms)
		})},
		{"POST /api/shadow/case", Deploy, accept(func(r request, q deploy.CaseRequest) (shadow.Case, error) {
			return m.Case(r.Context(), r.name, q.Difference)
		})},
	}
}

func (s *server) shadow(r request, q deploy.ShadowRequest) (deploy.Report, error) {
	asked := deploy.Shadowing{Text: q.Text, Ignore: q.Ignore, StoreName: q.Store, Selection: archive.Selection{Channel: q.Channel, Tap: q.Tap}}
	errs := make([]error, 4)
	if asked.For, errs[0] = option.Duration(cmp.Or(q.For, "0")); errs[0] != nil {
		errs[0] = fmt.Errorf("for: %w", errs[0])
	}
	asked.Selection.Since, errs[1] = archive.ParseTime(q.Since)
	asked.Selection.Until, errs[2] = archive.ParseTime(q.Until)
	if q.Store == "" && q.Since+q.Until+q.Channel+q.Tap != "" {
		errs[3] = errors.New("since, until, channel and tap select entries of a message store, so store must be given too")
	} else if q.Store != "" && q.For != "" {
		errs[3] = errors.New("a shadow on a store runs until it has read the selected entries, so for cannot be given")
	}
	err := errors.Join(errs...)
	if err != nil {
		return deploy.Report{}, statusError{err, http.StatusBadRequest}
	} else if asked.Redact, err = s.redactor(r.caller, false); err == nil && q.Store != "" {
		r.SetPathValue("id", q.Store)
		asked.Store, err = s.store(r)
	}
	if err != nil {
		return deploy.Report{}, err
	}
	return s.routes.Shadow(r.Context(), r.name, asked)
}

package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/sakia-go/sakia/internal/deploy"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/private"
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
		{"GET /api/versions", Deploy, func(r request) (any, error) { return m.Versions(r.Context()) }},
		{"POST /api/diff", Deploy, order(func(r request, q deploy.DiffRequest) (any, error) {
			var d deploy.Diff
			var err error
			if q.File != "" {
				d.Diff, err = m.DiffText(r.Context(), q.Text)
			} else {
				d.Diff, err = m.Diff(r.Context(), q.From, q.To)
			}
			return d, err
		})},
		{"POST /api/deploy", Deploy, order(func(r request, q deploy.Request) (any, error) { return m.Deploy(r.Context(), r.name, q.Text, q.Terms) })},
		{"POST /api/rollback", Deploy, order(func(r request, q deploy.RollbackRequest) (any, error) {
			return m.Rollback(r.Context(), r.name, q.Route, q.To, deploy.Terms{Why: q.Why, Discard: q.Discard})
		})},
		{"GET /api/shadow", Deploy, func(request) (any, error) { return m.Report() }},
		{"POST /api/shadow", Deploy, order(s.shadow)},
		{"POST /api/shadow/stop", Deploy, order(func(r request, _ struct{}) (any, error) { return m.StopShadow(r.name) })},
		{"POST /api/shadow/promote", Deploy, order(func(r request, terms deploy.Terms) (any, error) { return m.Promote(r.Context(), r.name, terms) })},
		{"POST /api/shadow/case", Deploy, order(func(r request, q deploy.CaseRequest) (any, error) { return m.Case(r.Context(), r.name, q.Difference) })},
	}
}

func (s *server) shadow(r request, q deploy.ShadowRequest) (any, error) {
	asked := deploy.Shadowing{Text: q.Text, Ignore: q.Ignore, StoreName: q.Store, Selection: archive.Selection{Channel: q.Channel, Tap: q.Tap}}
	errs := make([]error, 4)
	if asked.For, errs[0] = option.Duration(cmp.Or(q.For, "0")); errs[0] != nil {
		errs[0] = fmt.Errorf("for: %w", errs[0])
	}
	asked.Selection.Since, errs[1] = archive.ParseTime(q.Since)
	asked.Selection.Until, errs[2] = archive.ParseTime(q.Until)
	if q.Store == "" && q.Since+q.Until+q.Channel+q.Tap != "" {
		errs[3] = errors.New("since, until, channel and tap select from a store; name one")
	} else if q.Store != "" && q.For != "" {
		errs[3] = errors.New("a shadow on a store lasts until it has read the range, so it takes no for")
	}
	err := errors.Join(errs...)
	if err != nil {
		return nil, statusError{err, http.StatusBadRequest}
	} else if asked.Redact, err = s.redactor(r.caller, false); err == nil && q.Store != "" {
		r.SetPathValue("id", q.Store)
		asked.Store, err = s.store(r)
	}
	if err != nil {
		return nil, err
	}
	return s.routes.Shadow(r.Context(), r.name, asked)
}

package admin

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// Order is the JSON body of a command. Each operation reads only the fields that it needs, and most need none.
type Order struct {
	// Value is a tap's new filter or sample.
	Value string `json:"value,omitempty"`
	// Filter and Sample change a tap's filter and sample in one command. A nil field leaves that setting unchanged.
	Filter *string `json:"filter,omitempty"`
	Sample *string `json:"sample,omitempty"`
	// To is the destination of a skipped message or of a live tap. From is the channel that a resend reads dead letters from.
	To   string `json:"to,omitempty"`
	From string `json:"from,omitempty"`
	// WithoutHeaders is as in [route.Resend].
	WithoutHeaders bool `json:"without_headers,omitempty"`
	// Target, When and For describe a live tap, as in [route.Attachment].
	Target string `json:"target,omitempty"`
	When   string `json:"when,omitempty"`
	For    string `json:"for,omitempty"`
	// Search selects entries of a message store, together with the condition in When.
	Search
	// Raw asks for messages unredacted.
	Raw bool `json:"raw,omitempty"`
	// Whole asks for the complete body where a long one would be truncated. A search then returns only the first match.
	Whole bool `json:"whole,omitempty"`
}

// Result is the response to a command that was carried out.
type Result struct {
	// Resent counts the messages that a resend has delivered, and Others those with any other outcome.
	Resent *int64       `json:"resent,omitempty"`
	Others route.Resent `json:"others,omitzero"`
	// Note describes the outcome, if there is more to say than that the command is done.
	Note string `json:"note,omitempty"`
}

// Identity is the name and role that the server has found for a caller.
type Identity struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

func (s *server) endpoints() []endpoint {
	e := s.engine
	all := []endpoint{
		// A restart fixes neither a stuck lane nor a broker that is down, so liveness lists such problems and still returns 200.
		{"GET /healthz", nobody, respond(func(r request) (route.Health, error) { return s.health(r), nil })},
		{"GET /readyz", nobody, respond(s.ready)},
		{"GET /metrics", View, s.metrics()},
		{"GET /api/whoami", View, respond(func(r request) (Identity, error) { return Identity{r.name, r.role.String()}, nil })},
		{"GET /api/routes", View, show(e.Routes)},
		{"GET /api/taps", View, respond(s.taps)},
		{"GET /api/detours", View, show(e.Detours)},
		{"GET /api/stuck", View, respond(s.stuck)},
		{"GET /api/failures", View, respond(s.failures)},
		{"GET /api/audit", View, respond(s.audit)},
		{"GET /api/monitors", View, show(e.Monitors)},
		{"GET /api/channels", View, show(s.channelsNow)},
		{"GET /api/stores", View, respond(s.stores)},
		{"POST /api/stores/{id}/search", Operate, accept(s.search)},
		{"POST /api/stores/{id}/export", Operate, accept(s.export)},
		{"POST /api/stores/{id}/verify", Operate, accept(s.verify)},
		{"POST /api/attach", Operate, accept(s.attach)},
		{"POST /api/stuck/{id}/peek", Operate, accept(s.peek)},
		{"POST /api/stuck/{id}/retry", Operate, accept(func(r request, _ Order) (Result, error) {
			return Result{}, e.Retry(r.Context(), r.name, r.PathValue("id"))
		})},
		{"POST /api/stuck/{id}/skip", Operate, accept(func(r request, o Order) (Result, error) {
			if err := s.permit(o.To, true); err != nil {
				return Result{}, err
			}
			return Result{}, e.Skip(r.Context(), r.name, r.PathValue("id"), o.To)
		})},
		{"POST /api/taps/{id}/resend", Operate, accept(func(r request, _ Order) (Result, error) {
			return resent(e.Resend(r.Context(), r.name, route.Resend{Tap: r.PathValue("id")}))
		})},
		{"POST /api/taps/{id}/adjust", Operate, accept(s.adjust)},
		{"POST /api/routes/{id}/resend", Operate, accept(s.resend)},
	}
	for kind, actions := range map[string][]route.Action{
		"routes":  {route.StartRoute, route.StopRoute},
		"taps":    {route.EnableTap, route.DisableTap, route.FilterTap, route.SampleTap},
		"detours": {route.DetourOn, route.DetourOff},
	} {
		for _, action := range actions {
			all = append(all, endpoint{fmt.Sprintf("POST /api/%s/{id}/%s", kind, action), Operate, accept(func(r request, o Order) (Result, error) {
				if err := e.Control(r.Context(), r.name, route.Command{Action: action, Target: r.PathValue("id"), Value: o.Value}); err != nil || kind != "routes" {
					return Result{}, err
				}
				return s.awaitRoute(r, action == route.StartRoute)
			})})
		}
	}
	return slices.Concat(all, s.inquiries(), s.deploying())
}

func (s *server) ready(r request) (route.Health, error) {
	h := s.health(r)
	if h.Ready {
		return h, nil
	}
	writeJSON(r.w, http.StatusServiceUnavailable, h)
	return h, errWritten
}

func (s *server) resend(r request, o Order) (Result, error) {
	if o.From != "" {
		if err := s.permit(o.From, true); err != nil {
			return Result{}, err
		}
	}
	return resent(s.engine.Resend(r.Context(), r.name, route.Resend{Route: r.PathValue("id"), From: o.From, WithoutHeaders: o.WithoutHeaders}))
}

func resent(result route.Resent, err error) (Result, error) {
	if err != nil && result != (route.Resent{}) {
		err = fmt.Errorf("%v: %w", result, err)
	}
	others := result
	others.Passed = 0
	return Result{&result.Passed, others, result.String()}, err
}

func (s *server) adjust(r request, o Order) (Result, error) {
	var orders []route.Command
	if o.Filter != nil {
		orders = append(orders, route.Command{Action: route.FilterTap, Target: r.PathValue("id"), Value: *o.Filter})
	}
	if o.Sample != nil {
		orders = append(orders, route.Command{Action: route.SampleTap, Target: r.PathValue("id"), Value: *o.Sample})
	}
	if orders == nil {
		return Result{}, statusError{errors.New("give a filter, a sample or both"), http.StatusBadRequest}
	}
	return Result{}, s.engine.ControlAll(r.Context(), r.name, orders...)
}

// awaitRoute waits a few seconds for a route to start or stop, and reports its state if it has not.
func (s *server) awaitRoute(r request, start bool) (Result, error) {
	const patience = 5 * time.Second
	for began := time.Now(); ; {
		routes := s.engine.Routes()
		i := slices.IndexFunc(routes, func(each route.RouteStatus) bool { return each.ID == r.PathValue("id") })
		if i < 0 {
			return Result{Note: "the route has been removed meanwhile"}, nil
		}
		switch now := routes[i]; {
		case now.State == "running" || now.State == "stopped":
			return Result{}, nil
		case now.State == "failing" && now.Problem != "" && start:
			return Result{}, fmt.Errorf("route %s is started, but its source is failing and will be retried: %s", now.ID, now.Problem)
		case time.Since(began) > patience || backoff.Sleep(r.Context(), 20*time.Millisecond) != nil:
			return Result{Note: "route " + now.ID + " is still " + now.State}, nil
		}
	}
}

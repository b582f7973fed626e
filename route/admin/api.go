package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route"
)

// Order is the body of a POST. Each takes only the fields that it needs, and most need none.
type Order struct {
	// Value is a tap's filter or sample.
	Value string `json:"value,omitempty"`
	// Filter and Sample change both in one order. One that is left out stays as it is.
	Filter *string `json:"filter,omitempty"`
	Sample *string `json:"sample,omitempty"`
	// To is where a message is skipped to, or a live tap sends. From is where dead letters are read.
	To   string `json:"to,omitempty"`
	From string `json:"from,omitempty"`
	// WithoutHeaders is as in [route.Resend].
	WithoutHeaders bool `json:"without_headers,omitempty"`
	// Target, When and For describe a live tap, as in [route.Attachment].
	Target string `json:"target,omitempty"`
	When   string `json:"when,omitempty"`
	For    string `json:"for,omitempty"`
	// Search, with When, selects entries of a store.
	Search
	// Raw asks for messages unredacted.
	Raw bool `json:"raw,omitempty"`
	// Whole asks for a body that would be cut short. A search then gives only the first entry that it finds.
	Whole bool `json:"whole,omitempty"`
}

// Result is the answer to an order that has been carried out.
type Result struct {
	// Resent counts the messages of a resend that have passed, and Others the rest.
	Resent *int64       `json:"resent,omitempty"`
	Others route.Resent `json:"others,omitzero"`
	// Note says what has come of the order, if that is not simply that it is done.
	Note string `json:"note,omitempty"`
}

// Identity is who the server takes a caller for.
type Identity struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

func (s *server) endpoints() []endpoint {
	e := s.engine
	all := []endpoint{
		// A restart mends neither a stuck lane nor a broker, so liveness names them and stays up.
		{"GET /healthz", nobody, func(r request) (any, error) { return s.health(r), nil }},
		{"GET /readyz", nobody, s.ready},
		{"GET /metrics", View, s.metrics()},
		{"GET /api/whoami", View, func(r request) (any, error) { return Identity{r.name, r.role.String()}, nil }},
		{"GET /api/routes", View, show(e.Routes)},
		{"GET /api/taps", View, s.taps},
		{"GET /api/detours", View, show(e.Detours)},
		{"GET /api/stuck", View, s.stuck},
		{"GET /api/failures", View, s.failures},
		{"GET /api/audit", View, s.audit},
		{"GET /api/monitors", View, show(e.Monitors)},
		{"GET /api/channels", View, show(s.channelsNow)},
		{"GET /api/stores", View, s.stores},
		{"POST /api/stores/{id}/search", Operate, order(s.search)},
		{"POST /api/stores/{id}/export", Operate, order(s.export)},
		{"POST /api/stores/{id}/verify", Operate, order(s.verify)},
		{"POST /api/attach", Operate, order(s.attach)},
		{"POST /api/stuck/{id}/peek", Operate, order(s.peek)},
		{"POST /api/stuck/{id}/retry", Operate, order(func(r request, _ Order) (any, error) {
			return Result{}, e.Retry(r.Context(), r.name, r.PathValue("id"))
		})},
		{"POST /api/stuck/{id}/skip", Operate, order(func(r request, o Order) (any, error) {
			if err := s.permit(o.To, true); err != nil {
				return nil, err
			}
			return Result{}, e.Skip(r.Context(), r.name, r.PathValue("id"), o.To)
		})},
		{"POST /api/taps/{id}/resend", Operate, order(func(r request, _ Order) (any, error) {
			return resent(e.Resend(r.Context(), r.name, route.Resend{Tap: r.PathValue("id")}))
		})},
		{"POST /api/taps/{id}/adjust", Operate, order(s.adjust)},
		{"POST /api/routes/{id}/resend", Operate, order(s.resend)},
	}
	for kind, actions := range map[string][]route.Action{
		"routes":  {route.StartRoute, route.StopRoute},
		"taps":    {route.EnableTap, route.DisableTap, route.FilterTap, route.SampleTap},
		"detours": {route.DetourOn, route.DetourOff},
	} {
		for _, action := range actions {
			all = append(all, endpoint{fmt.Sprintf("POST /api/%s/{id}/%s", kind, action), Operate, order(func(r request, o Order) (any, error) {
				if err := e.Control(r.Context(), r.name, route.Command{Action: action, Target: r.PathValue("id"), Value: o.Value}); err != nil || kind != "routes" {
					return Result{}, err
				}
				return s.awaitRoute(r, action == route.StartRoute)
			})})
		}
	}
	return slices.Concat(all, s.inquiries(), s.deploying())
}

func show[T any](get func() T) func(request) (any, error) {
	return func(request) (any, error) { return get(), nil }
}

func order[T any](do func(request, T) (any, error)) func(request) (any, error) {
	return func(r request) (any, error) {
		var o T
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&o)
		switch tooLarge, ok := errors.AsType[*http.MaxBytesError](err); {
		case ok:
			return nil, statusError{fmt.Errorf("a request may have %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge}
		case err != nil && !errors.Is(err, io.EOF):
			return nil, statusError{fmt.Errorf("the request's body: %w", err), http.StatusBadRequest}
		}
		return do(r, o)
	}
}

func (s *server) ready(r request) (any, error) {
	h := s.health(r)
	if h.Ready {
		return h, nil
	}
	writeJSON(r.w, http.StatusServiceUnavailable, h)
	return nil, nil
}

func (s *server) resend(r request, o Order) (any, error) {
	if o.From != "" {
		if err := s.permit(o.From, true); err != nil {
			return nil, err
		}
	}
	return resent(s.engine.Resend(r.Context(), r.name, route.Resend{Route: r.PathValue("id"), From: o.From, WithoutHeaders: o.WithoutHeaders}))
}

func resent(result route.Resent, err error) (any, error) {
	if err != nil && result != (route.Resent{}) {
		err = fmt.Errorf("%v: %w", result, err)
	}
	others := result
	others.Passed = 0
	return Result{&result.Passed, others, result.String()}, err
}

func (s *server) adjust(r request, o Order) (any, error) {
	var orders []route.Command
	if o.Filter != nil {
		orders = append(orders, route.Command{Action: route.FilterTap, Target: r.PathValue("id"), Value: *o.Filter})
	}
	if o.Sample != nil {
		orders = append(orders, route.Command{Action: route.SampleTap, Target: r.PathValue("id"), Value: *o.Sample})
	}
	if orders == nil {
		return nil, statusError{errors.New("give a filter, a sample or both"), http.StatusBadRequest}
	}
	return Result{}, s.engine.ControlAll(r.Context(), r.name, orders...)
}

// awaitRoute gives a route a few seconds to start or stop, and says what has come of it.
func (s *server) awaitRoute(r request, start bool) (any, error) {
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
			return nil, fmt.Errorf("route %s is started, but its source fails and is being tried again: %s", now.ID, now.Problem)
		case time.Since(began) > patience || backoff.Sleep(r.Context(), 20*time.Millisecond) != nil:
			return Result{Note: "route " + now.ID + " is still " + now.State}, nil
		}
	}
}

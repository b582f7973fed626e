package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sakia-go/sakia/route"
)

// Order is the body of a POST. Each takes only the fields that it needs, and most need none.
type Order struct {
	// Value is a tap's filter or sample.
	Value string `json:"value,omitempty"`
	// To is where a message is skipped to, or a live tap sends. From is where dead letters are read.
	To   string `json:"to,omitempty"`
	From string `json:"from,omitempty"`
	// Target, When and For describe a live tap, as in [route.Attachment].
	Target string `json:"target,omitempty"`
	When   string `json:"when,omitempty"`
	For    string `json:"for,omitempty"`
	// Search, with When, selects entries of a store.
	Search
	// Raw asks for messages unredacted.
	Raw bool `json:"raw,omitempty"`
}

// Result is the answer to an order that has been carried out.
type Result struct {
	// Resent counts the messages of a resend.
	Resent *int64 `json:"resent,omitempty"`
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
		{"GET /api/taps", View, show(e.Taps)},
		{"GET /api/detours", View, show(e.Detours)},
		{"GET /api/stuck", View, show(e.Stuck)},
		{"GET /api/failures", View, show(e.Incidents)},
		{"GET /api/audit", View, show(e.Audit)},
		{"GET /api/channels", View, show(s.channelsNow)},
		{"GET /api/stores", View, s.stores},
		{"POST /api/stores/{id}/search", Operate, order(s.search)},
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
			n, err := e.ResendCopies(r.Context(), r.name, r.PathValue("id"))
			return Result{&n}, err
		})},
		{"POST /api/routes/{id}/resend", Operate, order(s.resend)},
	}
	for kind, actions := range map[string][]route.Action{
		"routes":  {route.StartRoute, route.StopRoute},
		"taps":    {route.EnableTap, route.DisableTap, route.FilterTap, route.SampleTap},
		"detours": {route.DetourOn, route.DetourOff},
	} {
		for _, action := range actions {
			all = append(all, endpoint{fmt.Sprintf("POST /api/%s/{id}/%s", kind, action), Operate, order(func(r request, o Order) (any, error) {
				return Result{}, e.Control(r.Context(), r.name, route.Command{Action: action, Target: r.PathValue("id"), Value: o.Value})
			})})
		}
	}
	return all
}

func show[T any](get func() T) func(request) (any, error) {
	return func(request) (any, error) { return get(), nil }
}

func order(do func(request, Order) (any, error)) func(request) (any, error) {
	return func(r request) (any, error) {
		var o Order
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		switch err := decoder.Decode(&o); {
		case errors.As(err, new(*http.MaxBytesError)):
			return nil, statusError{fmt.Errorf("a request may have %d bytes", largestRequest), http.StatusRequestEntityTooLarge}
		case err != nil && !errors.Is(err, io.EOF):
			return nil, statusError{fmt.Errorf("the request's body: %w", err), http.StatusBadRequest}
		}
		return do(r, o)
	}
}

// health gives a probe, which has no token, only the verdict.
func (s *server) health(r request) route.Health {
	h := s.engine.Health()
	if r.role < View {
		h.Problems = []route.Problem{}
	}
	return h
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
	n, err := s.engine.ResendDeadLetters(r.Context(), r.name, r.PathValue("id"), o.From)
	if err != nil && n > 0 {
		err = fmt.Errorf("after %d messages: %w", n, err)
	}
	return Result{&n}, err
}

package admin

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// mostLetters limits the dead letters in a listing. The counts by cause still cover all of them.
const mostLetters = 500

// These are the bodies of the requests. A search travels in the body, so that no person's ID appears in a logged URL.
type (
	searchRequest struct {
		Search string `json:"search"`
	}
	eraseRequest struct {
		searchRequest
		inquiry.Erasure
		// Yes confirms the erasure. Without it, the response only lists what would be erased.
		Yes bool `json:"yes"`
	}
	lettersRequest struct {
		inquiry.Selection
		DryRun bool `json:"dry_run"`
		// All confirms that an empty selection is meant to cover every dead letter.
		All bool `json:"all"`
	}
	showRequest struct {
		inquiry.Selection
		Raw   bool `json:"raw"`
		Whole bool `json:"whole"`
	}
	editRequest struct {
		lettersRequest
		inquiry.Edit
	}
	redriveRequest struct {
		lettersRequest
		inquiry.Redrive
	}
)

func (s *server) inquiries() []endpoint {
	return []endpoint{
		{"GET /api/keys", View, respond(s.keys)},
		{"POST /api/trace", Operate, asking(s, func(r request, d *inquiry.Desk, q searchRequest) (inquiry.Timeline, error) {
			return d.Trace(r.Context(), q.Search)
		})},
		{"POST /api/dlq/list", Operate, asking(s, s.listLetters)},
		{"POST /api/dlq/show", Operate, asking(s, s.showLetters)},
		{editPattern, Bodies, asking(s, func(r request, d *inquiry.Desk, q editRequest) (inquiry.Outcome, error) {
			return s.act(q.lettersRequest, true, func() (inquiry.Outcome, error) { return d.Edit(r.Context(), q.Selection, q.Edit, q.DryRun) })
		})},
		{"POST /api/dlq/redrive", Operate, asking(s, func(r request, d *inquiry.Desk, q redriveRequest) (inquiry.Outcome, error) {
			if err := s.permit(q.To, true); q.To != "" && err != nil {
				return inquiry.Outcome{}, err
			}
			return s.act(q.lettersRequest, false, func() (inquiry.Outcome, error) { return d.Redrive(r.Context(), q.Selection, q.Redrive, q.DryRun) })
		})},
		{"POST /api/dlq/discard", Operate, asking(s, func(r request, d *inquiry.Desk, q lettersRequest) (inquiry.Outcome, error) {
			return s.act(q, true, func() (inquiry.Outcome, error) { return d.Discard(r.Context(), q.Selection, q.DryRun) })
		})},
		{"POST /api/reconcile", Operate, asking(s, s.reconcile)},
		{"POST /api/subject/export", Bodies, asking(s, exportSubject)},
		{"POST /api/subject/erase", Operate, asking(s, func(r request, d *inquiry.Desk, q eraseRequest) (inquiry.Account, error) {
			account, err := d.Erase(r.Context(), q.Search, q.Erasure, func(inquiry.Account) (bool, error) { return q.Yes, nil })
			if err == nil && q.Yes && account.Err() != nil {
				return account, partly{account.Err(), account}
			}
			return account, err
		})},
	}
}

// editPattern is the one request that may be as large as a message.
const editPattern = "POST /api/dlq/edit"

// A partly is the error of work that was only partly done. It carries the result of the part that was done.
type partly struct {
	error
	result any
}

func (p partly) Unwrap() error { return p.error }

// asking makes a handler that calls do with the request's body and an [inquiry.Desk] that acts for the caller.
func asking[T, R any](s *server, do func(request, *inquiry.Desk, T) (R, error)) handler {
	return accept(func(r request, q T) (none R, _ error) {
		d, err := s.desk(r)
		if letters, ok := any(&q).(interface{ ChannelURI() *string }); ok && err == nil {
			err = s.locate(r, letters.ChannelURI(), catalogue.Letters, catalogue.SomeLetters)
		}
		if err != nil {
			return none, err
		}
		return do(r, d, q)
	})
}

func (s *server) desk(r request) (d *inquiry.Desk, err error) {
	if s.engine.State() == nil {
		return nil, errNoState
	}
	d = &inquiry.Desk{Engine: s.engine, State: s.engine.State(), Who: r.name, StoreKeys: s.StoreKeys, Pseudonyms: shown.Pseudonyms(s.Redact), Condition: s.engine.Expr}
	d.Compile = func(source catalogue.Source) (route.Expression, error) {
		if s.Expression != nil {
			return s.Expression(cmp.Or(source.YAML, route.Text(map[string]string{"expr": source.Expr})))
		}
		return s.engine.Expr(source.Expr)
	}
	if r.role != Bodies {
		d.Redact, err = s.redactor(r.caller, false)
	}
	return d, err
}

var errNoState = statusError{errors.New("the engine has no state layer, and so no store"), http.StatusNotFound}

// locate checks an endpoint that a caller has named. If the routes use that endpoint in one of the given ways, locate replaces
// *uri with their full URI, options included. Any other endpoint must be on the allowed list, because reading a queue empties it.
func (s *server) locate(r request, uri *string, uses ...string) error {
	if *uri == "" {
		return nil
	}
	known, err := inquiry.Locate(r.Context(), s.engine, s.engine.State(), *uri, uses...)
	if known != "" || err != nil {
		*uri = known
		return err
	}
	u, _ := route.ParseURI(*uri) // permit reports any mistake
	if u.Scheme == "store" && u.Options == nil {
		return nil
	}
	return s.permit(*uri, u.Scheme == "kafka" && slices.Contains(uses, catalogue.Read))
}

func (s *server) keys(r request) ([]string, error) {
	if s.engine.State() == nil {
		return []string{}, nil
	}
	return (&inquiry.Desk{State: s.engine.State()}).KeyNames(r.Context())
}

func (s *server) listLetters(r request, d *inquiry.Desk, q inquiry.Selection) (inquiry.Listing, error) {
	list, err := d.List(r.Context(), q)
	if len(list.Letters) > mostLetters {
		list.Letters, list.Notes = list.Letters[:mostLetters], append(list.Notes, "only the first 500 dead letters are listed; narrow the selection")
	}
	if err != nil && len(list.Letters) > 0 {
		return list, partly{err, list}
	}
	return list, err
}

func (s *server) showLetters(r request, d *inquiry.Desk, q showRequest) (_ []inquiry.Opened, err error) {
	longest, all := longestBody/16, []inquiry.Opened{}
	if q.Whole {
		longest = shown.Whole
	}
	if d.Redact, err = s.redactor(r.caller, q.Raw); err != nil {
		return nil, err
	} else if len(q.IDs) == 0 {
		return nil, statusError{errors.New("give the IDs of the dead letters in ids"), http.StatusBadRequest}
	}
	_, err = d.Show(r.Context(), q.Selection, longest, func(o inquiry.Opened) error { all = append(all, o); return nil })
	return all, err
}

// act runs an action on dead letters. Unless it works for all of them, the response is a 409 with the result for each.
func (s *server) act(q lettersRequest, needsSelection bool, do func() (inquiry.Outcome, error)) (inquiry.Outcome, error) {
	if needsSelection && !q.All && q.PicksAll() {
		return inquiry.Outcome{}, statusError{errors.New("select some dead letters, or set all to true"), http.StatusBadRequest}
	}
	outcome, err := do()
	if err = cmp.Or(err, outcome.Err()); err != nil && len(outcome.Results) > 0 {
		return outcome, partly{err, outcome}
	}
	return outcome, err
}

// reconcile responds with the signed report, whether or not messages are missing.
func (s *server) reconcile(r request, d *inquiry.Desk, q inquiry.Comparison) (json.RawMessage, error) {
	if u, err := route.ParseURI(q.Source); err == nil && u.Path != "" {
		if err := s.locate(r, &q.Source, catalogue.Read); err != nil {
			return nil, err
		}
	}
	report, err := d.Reconcile(r.Context(), q)
	if err != nil {
		return nil, err
	}
	return d.Sign(report, nil)
}

// An export is everything that is stored about one person.
type export struct {
	inquiry.Account
	Items []inquiry.Item `json:"items"`
}

func exportSubject(r request, d *inquiry.Desk, q searchRequest) (export, error) {
	answer := export{Items: []inquiry.Item{}}
	var err error
	answer.Account, err = d.Export(r.Context(), q.Search, func(item inquiry.Item) error { answer.Items = append(answer.Items, item); return nil })
	if err == nil && answer.Err() != nil {
		return answer, partly{answer.Err(), answer}
	}
	return answer, err
}

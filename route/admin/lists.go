package admin

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/sakia-go/sakia/internal/mask"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/route"
)

// This file has the lists whose content depends on the caller. A viewer sees no message, so it gets neither
// the errors that may quote one nor the values in an operator's conditions.

// health gives a probe, which has no token, only the verdict.
func (s *server) health(r request) route.Health {
	h := s.engine.Health()
	if r.role < View {
		h.Problems = []route.Problem{}
	}
	h.Problems = forViewer(r, h.Problems, func(p *route.Problem) { p.Cause = p.PublicCause })
	return h
}

func forViewer[T any](r request, all []T, conceal func(*T)) []T {
	for i := 0; i < len(all) && r.role < Operate; i++ {
		conceal(&all[i])
	}
	return all
}

func (s *server) stuck(r request) (any, error) {
	return forViewer(r, s.engine.Stuck(), func(m *route.Stuck) { m.Error = m.PublicError }), nil
}

func (s *server) failures(r request) (any, error) {
	return forViewer(r, s.engine.Incidents(), func(i *route.Incident) { i.Error = i.PublicError }), nil
}

// taps gives the catalogue for a spreadsheet with ?format=csv.
func (s *server) taps(r request) (any, error) {
	all := s.engine.Taps()
	for i, t := range all {
		// A live tap's condition may see messages unredacted, so it is as private as its entry in the audit log.
		if t.Live && !r.seesValuesOf(t.Owner) || t.OperatorsWhen && r.role < Operate {
			all[i].When = mask.Values(t.When)
		}
		if r.role < Operate { // a key in a message may be a name that no list knows
			all[i].Unknown.Paths = nil
		}
	}
	if r.URL.Query().Get("format") != "csv" {
		return all, nil
	}
	rows := [][]string{strings.Split(shown.TapColumns, ",")}
	for _, t := range all {
		row := shown.TapRow(t)
		for i := range row {
			row[i] = shown.Inert(row[i])
		}
		rows = append(rows, row)
	}
	r.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_ = csv.NewWriter(r.w).WriteAll(rows) // the client has gone
	return nil, nil
}

// seesValuesOf reports whether the caller may read what somebody has searched for.
func (c caller) seesValuesOf(who string) bool {
	return c.role == Bodies || c.role >= Operate && c.name == who
}

// audit writes the whole log as it is read, or with ?recent the last 500 entries.
func (s *server) audit(r request) (any, error) {
	if r.URL.Query().Has("recent") {
		recent, err := s.engine.RecentAudit(r.Context())
		for i := range recent {
			recent[i] = r.shown(recent[i])
		}
		return recent, err
	}
	r.w.Header().Set("Content-Type", "application/json")
	before := "["
	for entry, err := range s.engine.AuditLog(r.Context(), 0) {
		if err != nil && before == "[" {
			return nil, err
		} else if err != nil {
			panic(http.ErrAbortHandler) // so that a part of the log does not pass for all of it
		}
		line, _ := json.Marshal(r.shown(entry)) // it has only text and a time
		fmt.Fprintf(r.w, "%s\n  %s", before, line)
		before = ","
	}
	fmt.Fprintln(r.w, strings.TrimPrefix(before, ",")+"\n]")
	return nil, nil
}

func (c caller) shown(e route.AuditEntry) route.AuditEntry {
	if c.seesValuesOf(e.Who) {
		return e
	}
	var o Order
	switch before, when, hasWhen := strings.Cut(e.Value, ", when "); {
	case e.Action == route.FilterTap:
		e.Value = mask.Values(e.Value)
	case e.Action == "attach" && hasWhen:
		e.Value = before + ", when " + mask.Values(when)
	case strings.HasPrefix(string(e.Action), "dlq "): // it has no value of a message
	case strings.HasPrefix(e.Value, "{") && json.Unmarshal([]byte(e.Value), &o) == nil: // a selection of a store
		if o.When = mask.Values(o.When); o.MessageID != "" {
			o.MessageID = "***"
		}
		e.Value = route.Text(o)
	}
	return e
}

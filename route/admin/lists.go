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

// This file serves the lists whose content depends on the caller's role. The role view must see no message content, so it
// gets neither error texts, which may quote a message, nor the literal values in operators' conditions.

// health leaves the list of problems out for a caller with no token, such as a Kubernetes probe.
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

func (s *server) stuck(r request) ([]route.Stuck, error) {
	return forViewer(r, s.engine.Stuck(), func(m *route.Stuck) { m.Error = m.PublicError }), nil
}

func (s *server) failures(r request) ([]route.Incident, error) {
	return forViewer(r, s.engine.Incidents(), func(i *route.Incident) { i.Error = i.PublicError }), nil
}

// taps lists the taps, as JSON or, with ?format=csv, for a spreadsheet.
func (s *server) taps(r request) ([]route.TapStatus, error) {
	all := s.engine.Taps()
	for i, t := range all {
		// A live tap's condition may see messages unredacted, so it is as private as its entry in the audit log.
		if t.Live && !r.seesValuesOf(t.Owner) || t.OperatorsWhen && r.role < Operate {
			all[i].When = mask.Values(t.When)
		}
		if r.role < Operate { // a JSON key in a path may be a person's name that redaction does not know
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
	_ = csv.NewWriter(r.w).WriteAll(rows) // it fails only if the client has disconnected
	return nil, errWritten
}

// seesValuesOf reports whether the caller may read the values in the searches and conditions of the user who.
func (c caller) seesValuesOf(who string) bool {
	return c.role == Bodies || c.role >= Operate && c.name == who
}

// audit streams the whole audit log, or with ?recent returns its last 500 entries.
func (s *server) audit(r request) ([]route.AuditEntry, error) {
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
			panic(http.ErrAbortHandler) // so that the client cannot mistake a partial log for a complete one
		}
		line, _ := json.Marshal(r.shown(entry)) // text and a time always encode
		fmt.Fprintf(r.w, "%s\n  %s", before, line)
		before = ","
	}
	fmt.Fprintln(r.w, strings.TrimPrefix(before, ",")+"\n]")
	return nil, errWritten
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
	case strings.HasPrefix(string(e.Action), "dlq "): // these entries contain no value from a message
	case strings.HasPrefix(e.Value, "{") && json.Unmarshal([]byte(e.Value), &o) == nil: // a search of a store
		if o.When = mask.Values(o.When); o.MessageID != "" {
			o.MessageID = "***"
		}
		e.Value = route.Text(o)
	}
	return e
}

package redact

import (
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// configured are the headers whose values come from a route's definition or the clock.
var configured = nameSet("tap_id tap_source_channel tap_captured_at")

// redactHeaders treats headers as members of the body's root. The key always becomes a pseudonym:
// it often is a patient's ID, and a tombstone has no body to tell whether it is.
func (m *message) redactHeaders(ex *route.Exchange) {
	actions := make([]action, len(ex.Headers))
	for i := range ex.Headers {
		h := &ex.Headers[i]
		if actions[i] = m.decide([]string{h.Name}, thing); h.Value == nil {
			continue
		}
		switch a := actions[i]; {
		case a == inspect && strings.EqualFold(h.Name, route.KeyHeader):
			h.Value, actions[i] = m.pseudonym(route.Text(h.Value)), keep
		case a == remove:
			m.learnRemoved(h.Name, route.Text(h.Value))
		case a == mask || a == pseudonymise:
			h.Value = m.replace(a, route.Text(h.Value))
		}
	}
	kept := ex.Headers[:0]
	for i, h := range ex.Headers {
		if actions[i] == inspect && !configured[h.Name] {
			h.Value, actions[i] = m.scrubHeader(h)
		}
		if actions[i] != remove {
			kept = append(kept, h)
		}
	}
	clear(ex.Headers[len(kept):])
	ex.Headers = kept
}

func (m *message) scrubHeader(h route.Header) (any, action) {
	if m.identifies(h.Name) {
		return nil, remove
	}
	switch v := h.Value.(type) {
	case nil, bool, time.Time, float32, float64:
		return v, keep
	case string:
		if jsondoc.IsContainer(v) {
			if d, err := m.read(v); err == nil {
				return d.finish(), keep
			}
		}
		return m.scrub(v), keep
	case int, int8, int16, int32, int64, uint8, uint16, uint32, uint64:
		if text := route.Text(v); !strings.HasPrefix(h.Name, "kafka.") && m.scrub(text) != text {
			return m.scrub(text), keep
		}
		return v, keep
	}
	return nil, remove // bytes and tables cannot be vouched for
}

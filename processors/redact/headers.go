package redact

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/headername"
	"github.com/sakia-go/sakia/route"
)

const positionHeaders = "kafka.TOPIC kafka.PARTITION kafka.OFFSET kafka.TIMESTAMP"

var (
	fromBroker      = nameSet(positionHeaders)
	fromBrokerOrTap = nameSet(positionHeaders + " tap_id tap_source_channel tap_captured_at tap_source_position tap_copy_id")
)

// plumbing matches a W3C trace context or a hop count, which a detector could mistake for a personal number.
var plumbing = regexp.MustCompile(`^(00-[0-9a-f]{32}-[0-9a-f]{16}-0[0-3]|[0-9])$`)

// configuredIn returns the names of the headers that need no redaction, because their values come from the route's
// definition, the clock or the broker. A tap's headers are included only on that tap's own copies, since elsewhere a
// sender may have set them.
func configuredIn(ex *route.Exchange) map[string]bool {
	if s := ex.Scope(); s != nil && s.Tap() != "" && ex.Headers.Get("tap_id") == any(s.Tap()) {
		return fromBrokerOrTap
	}
	return fromBroker
}

// headerTree presents a message's headers as a tree, so that the rules for fields apply to them too.
type headerTree struct {
	*tree
	headers route.Headers
	nodeOf  []int32 // the node of each header, or nowhere if the header is exempt from redaction
}

func (m *message) readHeaders(headers route.Headers, configured map[string]bool, typedKey bool) headerTree {
	stays := func(header route.Header) bool {
		return configured[header.Name] || typedKey && header.Name == route.KeyHeader ||
			(header.Name == "traceparent" || header.Name == "tap_hops") && plumbing.MatchString(route.Text(header.Value))
	}
	if !slices.ContainsFunc(headers, func(header route.Header) bool { return !stays(header) }) {
		return headerTree{headers: headers}
	}
	h := headerTree{headers: headers}
	var all strings.Builder
	ends := make([]int, len(headers))
	for n, header := range headers {
		if !stays(header) {
			all.WriteString(header.Name + route.Text(header.Value))
		}
		ends[n] = all.Len()
	}
	h.nodeOf = make([]int32, len(headers))
	h.tree, _ = m.readWith(all.String(), func(t *tree) (func(*tree), error) {
		t.isHeaders = true
		from := 0
		for n, header := range headers {
			if h.nodeOf[n] = nowhere; !stays(header) && header.Value != nil {
				h.nodeOf[n] = t.add(root, text, from+len(header.Name), ends[n])
				t.nodes[h.nodeOf[n]].nameStart, t.nodes[h.nodeOf[n]].nameEnd = int32(from), int32(from+len(header.Name))
			}
			from = ends[n]
		}
		return func(t *tree) { h.guide(t) }, nil
	})
	for n, i := range h.nodeOf {
		if i == nowhere || h.nodes[i].settled() {
			continue
		}
		// Always give the key a pseudonym. It is often a patient's ID, and a tombstone has no body that would show
		// this.
		if headername.Same(headers[n].Name, route.KeyHeader) || slices.Contains(m.shortIDs, h.value(i)) {
			h.setFate(i, replaced, m.pseudonym(h.value(i)), identifier)
		}
	}
	return h
}

func (h headerTree) guide(t *tree) {
	for n, i := range h.nodeOf {
		if i == nowhere {
			continue
		}
		name := h.headers[n].Name
		switch h.headers[n].Value.(type) {
		case bool, time.Time, float32, float64, int, int8, int16, int32, int64, uint8, uint16, uint32, uint64, string, route.JSON:
		default:
			if !headername.Same(name, route.KeyHeader) {
				t.remove(i, unreadable) // binary values and tables cannot be inspected
			}
		}
		t.dropPersonalKey(i, name)
		// The engine's own headers contain names and IDs that are needed, so they are scrubbed but not interpreted by
		// name.
		if !strings.HasPrefix(name, "Camel") && !strings.HasPrefix(name, "kafka.") && !strings.HasPrefix(name, "tap_") && !strings.HasPrefix(name, "_watermill") {
			t.byName(i, t.lookUpField(name), setting{})
		}
	}
}

// apply returns the redacted headers.
func (h headerTree) apply() route.Headers {
	if h.tree == nil {
		return h.headers
	}
	h.changed(func(int32, *node, *edit) {}) // collects the changes for Explain
	left := h.headers[:0]
	for n, header := range h.headers {
		if i := h.nodeOf[n]; i != nowhere && h.nodes[i].fate == removed {
			continue
		} else if i != nowhere && h.nodes[i].fate != stays {
			header.Value = h.edits[h.nodes[i].edit].text
		}
		left = append(left, header)
	}
	clear(h.headers[len(left):])
	return left
}

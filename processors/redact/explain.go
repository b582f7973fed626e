package redact

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/route"
)

// Change describes what redaction did to one field. It never contains the field's value.
type Change struct {
	// Place is the field's line number and its path, written as in a policy.
	Place string
	// Action is what was done, such as "removed" or "masked". [Redactor.ExplainAll] also reports "kept".
	Action string
	// Rule is the reason for the action.
	Rule string
}

// Explain redacts ex as Process does, and returns each change.
func (r *Redactor) Explain(ctx context.Context, ex *route.Exchange) ([]Change, error) {
	return r.redact(ctx, ex, listChanges)
}

// ExplainAll is like [Redactor.Explain], but also lists the fields that are kept. A group of fields that is removed is
// listed once, as a whole.
func (r *Redactor) ExplainAll(ctx context.Context, ex *route.Exchange) ([]Change, error) {
	return r.redact(ctx, ex, listAll)
}

// A listing selects which fields an explanation includes.
type listing uint8

const (
	listNothing listing = iota
	listChanges
	listAll
)

// note adds the outcome of node i to the explanation.
func (t *tree) note(i int32, n *node) {
	var action, why string
	switch {
	case n.fate != stays && t.edits[n.edit].rule != nil:
		action, why = t.action(i, n, &t.edits[n.edit]), t.edits[n.edit].rule.name
	case n.fate == stays && t.explain == listAll && (n.isValue() && (n.class != kept || n.pinned) || n.kind == literal && !t.isXML()):
		action, why = "kept", t.whyKept(n)
	default:
		return
	}
	place := t.safePath(i)
	if n.kind == remark && t.isXML() {
		place = strings.TrimPrefix(place+".(comment)", ".")
	}
	if !t.isHeaders && !t.isKey {
		place = strings.TrimSuffix(fmt.Sprintf("line %d: %s", t.line(int(n.from)), place), ": ")
	}
	t.changes = append(t.changes, Change{place, action, why})
}

func (t *tree) action(i int32, n *node, e *edit) string {
	switch {
	case n.fate == removed:
		return "removed"
	case strings.HasPrefix(e.text, encryptedMark):
		return "encrypted"
	case n.fate == rewritten || e.text == t.syntax.mask():
		return "masked"
	case e.rule == strictDates:
		return "date changed"
	case e.rule == seenBefore || e.rule == byDetector || slices.Contains(detected[:], e.rule):
		return "scrubbed"
	case n.vocabulary != 0 && !pseudonym.Is(e.text) && !pseudonym.IsUUID(t.value(i)):
		return "stand-in"
	case e.rule.learn == learnNothing && e.rule != notKnown:
		return "masked"
	}
	return "pseudonym"
}

func (t *tree) whyKept(n *node) string {
	switch {
	case n.class == kept:
		return byPolicy.name
	case !t.guided():
		return "no path or tag names it"
	case n.kind == literal:
		return "true, false or null"
	case n.unknown:
		return "an unknown field, in which nothing personal was found"
	case n.class == fixed:
		return "a code, a result or an amount"
	case n.class == sentences:
		return "text in which nothing personal was found"
	case n.class == firm:
		return "a company's name"
	}
	return "a known field that is not personal"
}

// safePath returns the path of node i, with * for each name that could itself be personal data, as a map's key can be.
func (t *tree) safePath(i int32) string {
	const longNumber = 5
	path := t.path(i, nil)
	_, delimited := t.syntax.(*delimiters)
	for k, name := range path {
		if f := t.lookUpField(name); f.whole() && countDigits(name) < longNumber && len(t.findAll(name, fixed)) == 0 && !t.wasRemoved(name) {
			continue
		}
		if _, r := t.scrub(name, open, masked); r != nil || countDigits(name) >= longNumber || !delimited && slices.Contains(t.shortIDs, name) || t.finder.HasName(name) {
			path[k] = "*"
		}
	}
	switch place := strings.Join(path, "."); {
	case t.isHeaders:
		return "header " + place
	case t.isKey:
		return strings.TrimSpace("key " + place)
	default:
		return place
	}
}

// wasRemoved reports whether a field's name is also a word of a person's name that was found in the message.
func (t *tree) wasRemoved(name string) bool {
	list := t.splitWords(name)
	if len(list) != 1 || !list[0].Capital {
		return false
	}
	p, _ := t.learned.Get(list[0].Hash)
	return p.traits&partOfName != 0
}

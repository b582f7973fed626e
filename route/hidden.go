package route

import (
	"iter"
	"slices"

	"github.com/sakia-go/sakia/internal/headername"
)

// Hide adds a hidden header, replacing any other hidden header of the same name.
func (ex *Exchange) Hide(h HiddenHeader) {
	ex.unhide(func(other HiddenHeader) bool { return headername.Same(other.Name, h.Name) })
	ex.hidden = append(slices.Clip(ex.hidden), h)
}

// unhide removes the hidden headers that match. It does not edit the slice in place, since copies of the exchange share
// it.
func (ex *Exchange) unhide(match func(HiddenHeader) bool) {
	if slices.ContainsFunc(ex.hidden, match) {
		ex.hidden = slices.DeleteFunc(slices.Clone(ex.hidden), match)
	}
}

// Header returns the value of a header as expressions see it, whether it is hidden or not.
func (ex *Exchange) Header(name string) any {
	for _, h := range ex.hidden {
		if headername.Same(h.Name, name) && ex.reads(h) {
			return h.Value
		}
	}
	return ex.Headers.Get(name)
}

// Hidden yields the hidden headers that [Exchange.Header] would find.
func (ex *Exchange) Hidden() iter.Seq[HiddenHeader] {
	return func(yield func(HiddenHeader) bool) {
		for _, h := range ex.hidden {
			if ex.reads(h) && !yield(h) {
				return
			}
		}
	}
}

func (ex *Exchange) reads(h HiddenHeader) bool {
	shown := ex.Headers.Get(h.Name)
	return (shown == nil) == (h.Shown == nil) && Text(shown) == Text(h.Shown) && (!h.Secret || ex.failure == nil)
}

// RemoveHeaders removes the headers whose names match, hidden ones too.
func (ex *Exchange) RemoveHeaders(match func(name string) bool) {
	ex.Headers = slices.DeleteFunc(ex.Headers, func(h Header) bool { return match(h.Name) })
	ex.unhide(func(h HiddenHeader) bool { return match(h.Name) })
}

// RemoveHeader removes every header with the given name, including hidden ones.
func (ex *Exchange) RemoveHeader(name string) {
	ex.RemoveHeaders(func(other string) bool { return headername.Same(other, name) })
}

// DropSecrets removes the hidden headers that are secret.
func (ex *Exchange) DropSecrets() { ex.unhide(func(h HiddenHeader) bool { return h.Secret }) }

// TakeHeaders replaces the headers of ex with those of other, which must not be used afterwards.
func (ex *Exchange) TakeHeaders(other *Exchange) { ex.Headers, ex.hidden = other.Headers, other.hidden }

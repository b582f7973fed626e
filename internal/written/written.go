// Package written keeps an expression together with the text that its author wrote, for errors and diagrams to quote.
package written

import "github.com/sakia-go/sakia/route"

// Text returns the text that e was compiled from, or "" if it has no method Source to say.
func Text(e route.Expression) string {
	if text, ok := e.(interface{ Source() string }); ok {
		return text.Source()
	}
	return ""
}

// As returns e with that text.
func As(e route.Expression, text string) route.Expression { return expression{e, text} }

type expression struct {
	route.Expression
	text string
}

func (e expression) Source() string { return e.text }

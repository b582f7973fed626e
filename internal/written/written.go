// Package written keeps an expression together with the text that its author wrote, for errors and diagrams to quote.
package written

import "github.com/sakia-go/sakia/route"

// Text returns the text that e was compiled from, or "" if e has no Source method.
func Text(e route.Expression) string {
	if text, ok := e.(interface{ Source() string }); ok {
		return text.Source()
	}
	return ""
}

// As wraps e so that [Text] returns text for it.
func As(e route.Expression, text string) route.Expression { return expression{e, text} }

type expression struct {
	route.Expression
	text string
}

func (e expression) Source() string { return e.text }

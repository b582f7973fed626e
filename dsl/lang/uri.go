package lang

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/route"
)

// URI compiles a URI whose path and option values are Simple templates, and returns the function
// that completes it for an exchange. The URI is taken apart first and never parsed again, so text
// from a message cannot change the scheme or add an option.
func URI(u route.URI) (func(context.Context, *route.Exchange) (route.URI, error), error) {
	path, err := Simple(u.Path)
	errs := []error{err}
	values := make([]*Template, len(u.Options))
	for i, o := range u.Options {
		values[i], err = Simple(o.Value)
		errs = append(errs, err)
	}
	return func(ctx context.Context, ex *route.Exchange) (route.URI, error) {
		filled := route.URI{Scheme: u.Scheme, Options: slices.Clone(u.Options)}
		var err error
		filled.Path, err = path.Fill(ctx, ex, checkPathText)
		for i := 0; i < len(values) && err == nil; i++ {
			filled.Options[i].Value, err = values[i].Fill(ctx, ex, func(string) error { return nil })
		}
		return filled, err
	}, errors.Join(errs...)
}

// checkPathText keeps a message to naming one thing: it may not climb out of a folder, turn a queue
// into an exchange, or name a second topic.
func checkPathText(text string) error {
	switch {
	case text == "":
		return route.Permanent(errors.New("the message gives no text for the destination's name"))
	case strings.Trim(text, ".") == "" || strings.ContainsAny(text, `/\:?&,`) || strings.ContainsFunc(text, unicode.IsControl):
		return route.Permanent(errors.New(`text from the message may not put / \ : ? & , or only dots into the destination's name`))
	}
	return nil
}

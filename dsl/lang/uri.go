package lang

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// URI compiles a URI whose path and option values are Simple templates, and returns the function
// that completes it for an exchange. The URI is taken apart first and never parsed again, so text
// from a message cannot change the scheme or add an option.
func URI(u route.URI, kind route.PathKind) (func(context.Context, *route.Exchange) (route.URI, error), error) {
	path, err := parseTemplate(u.Path, false)
	fit := asName
	switch {
	case kind == route.LiteralPath:
		path, err = &Template{texts: []string{u.Path}}, nil
	case kind == route.URLPath && err == nil:
		if fit = asSegment; len(path.functions) > 0 && !strings.Contains(path.texts[0], "/") {
			err = fmt.Errorf("%s: a message may supply part of the path, but not the server; put a / between the server and the first ${", u.Scheme)
		}
	}
	errs := []error{err}
	values := make([]*Template, len(u.Options))
	for i, o := range u.Options {
		values[i], err = parseTemplate(o.Value, false)
		errs = append(errs, err)
	}
	return func(ctx context.Context, ex *route.Exchange) (route.URI, error) {
		filled := route.URI{Scheme: u.Scheme, Options: slices.Clone(u.Options)}
		var err error
		filled.Path, err = path.fill(frame{ctx: ctx, ex: ex}, fit)
		for i := 0; i < len(values) && err == nil; i++ {
			filled.Options[i].Value, err = values[i].fill(frame{ctx: ctx, ex: ex}, nil)
		}
		return filled, err
	}, errors.Join(errs...)
}

// Address parses a whole endpoint URI that comes from a message, as in a recipient list. The URI must have one of the
// schemes, and may only name a channel. Options are rejected, because they would let a message choose the server.
func Address(text string, schemes []string) (route.URI, error) {
	u, err := route.ParseURI(text)
	switch {
	case err != nil || !slices.Contains(schemes, u.Scheme):
		err = fmt.Errorf("its scheme must be %s; see allowedSchemes", option.OneOf(schemes))
	case u.Options != nil || strings.HasPrefix(u.Path, "/") || strings.Contains(u.Path, "..") || strings.ContainsAny(u.Path, `\,`):
		err = errors.New(`it may not have options, start with /, or contain .. \ or ,`)
	default:
		return u, nil
	}
	return u, route.Permanent(fmt.Errorf("%w: a message gives an address, and %w", route.ErrNoSuchEndpoint, err))
}

// asName checks that text from a message is a single name. The text must not be able to escape from a folder, turn a
// queue into an exchange, or name a second topic.
func asName(text string) (string, error) {
	switch {
	case text == "":
		return "", route.Permanent(errors.New("the message gives no text for the destination's name"))
	case strings.Trim(text, ".") == "" || strings.ContainsAny(text, `/\:?&,`) || strings.ContainsFunc(text, unicode.IsControl):
		return "", route.Permanent(errors.New(`text from the message may not put / \ : ? & , or only dots into the destination's name`))
	}
	return text, nil
}

// asSegment is like asName, for a segment of a URL path. It escapes special characters instead of rejecting them, but
// still rejects text that is empty or only dots.
func asSegment(text string) (string, error) {
	if strings.Trim(text, ".") == "" {
		return asName(text)
	}
	return url.PathEscape(text), nil
}

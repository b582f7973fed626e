// Package uri reads and writes the URIs of endpoints. Package route has an alias for each name.
package uri

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// URI names an endpoint, as in kafka:orders?groupId=billing.
type URI struct {
	Scheme, Path string
	Options      []Option
}

// Option is one option of a [URI], with its value decoded.
type Option struct{ Name, Value string }

var schemePattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*$`)

// Parse splits text into its parts. Option values are percent-decoded, so %26 means &, except that a value in RAW(...)
// is taken literally. A ? or & between braces belongs to a placeholder or an expression, and is not a separator.
func Parse(text string) (URI, error) {
	base, query := cutOutsideBraces(strings.TrimSpace(text), '?')
	scheme, path, _ := strings.Cut(base, ":")
	switch {
	case strings.HasPrefix(scheme, `"`) || strings.HasPrefix(scheme, "'"):
		return URI{}, errors.New("this endpoint starts with a quote; in a properties file, quotes are part of the value")
	case base == "":
		return URI{}, errors.New("this endpoint is empty; write one such as kafka:orders")
	case !schemePattern.MatchString(scheme):
		return URI{}, errors.New("an endpoint must start with a fixed scheme, as in kafka:orders")
	}
	u := URI{Scheme: scheme, Path: strings.TrimPrefix(path, "//")}
	for query != "" {
		name, value, ok := strings.Cut(query, "=")
		if !ok || strings.Contains(name, "&") {
			// The option could be the end of a password that starts in the path, so the error quotes neither.
			return URI{}, fmt.Errorf("%s: option %d has no value; write name=value, and RAW(...) around a value with &", scheme, len(u.Options)+1)
		}
		value, query = cutValue(value)
		u.Options = append(u.Options, Option{strings.TrimSpace(name), value})
	}
	return u, nil
}

func cutValue(query string) (value, rest string) {
	if raw, ok := strings.CutPrefix(query, "RAW("); ok {
		if value, rest, ok := strings.Cut(raw, ")&"); ok {
			return value, rest
		}
		if value, ok := strings.CutSuffix(raw, ")"); ok {
			return value, ""
		}
	}
	value, rest = cutOutsideBraces(query, '&')
	if decoded, err := url.PathUnescape(value); err == nil {
		value = decoded
	}
	return value, rest
}

func cutOutsideBraces(s string, separator byte) (before, after string) {
	depth := 0
	for i := range len(s) {
		switch {
		case s[i] == '{' && strings.Contains(s[i:], "}"):
			depth++
		case s[i] == '}' && depth > 0:
			depth--
		case s[i] == separator && depth == 0:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

// Encode returns text that [Parse] reads back as u. It includes any password.
func (u URI) Encode() string {
	text, separator := u.Scheme+":"+u.Path, "?"
	for _, o := range u.Options {
		text += separator + o.Name + "=" + strings.ReplaceAll(url.QueryEscape(o.Value), "+", "%20")
		separator = "&"
	}
	return text
}

// String returns the scheme and the path, for logs and errors. It omits the options and masks any credentials in the
// path, so that it never shows a password.
func (u URI) String() string {
	if at := strings.LastIndexByte(u.Path, '@'); at >= 0 && strings.Contains(u.Path[:at], ":") {
		return u.Scheme + ":***" + u.Path[at:]
	}
	return u.Scheme + ":" + u.Path
}

// Canonical is [URI.String] as Camel's properties spell it, such as direct://orders.
func (u URI) Canonical() string { return strings.Replace(u.String(), ":", "://", 1) }

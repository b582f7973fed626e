package routefile

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/internal/java"
)

// These functions interpret text in route files. They are shared so that the loader and sakia migrate agree.

// Referred returns the name in a bean reference, without any # or bean: prefix.
func Referred(name string) string { return strings.TrimPrefix(strings.TrimLeft(name, "#"), "bean:") }

// FunctionName returns the name under which a runner registers the Go function for a bean's method, such as
// orders.check. bean may be a class name. It may also include the method, as in orders?method=check or orders::check.
func FunctionName(bean, method string) string {
	bean = strings.TrimPrefix(Referred(bean), "class:")
	bean, inline, _ := strings.Cut(strings.Replace(bean, "?method=", "::", 1), "::")
	if class := java.SimpleName(bean); class != "" && unicode.IsUpper(rune(class[0])) {
		bean = class
	}
	return strings.TrimSuffix(bean+"."+strings.TrimSuffix(cmp.Or(method, inline), "()"), ".")
}

// IsCamels reports whether a class is part of Camel. Classes in org.apache.camel.example are not, since they belong to
// Camel's example applications.
func IsCamels(class string) bool {
	class = strings.TrimPrefix(class, "#class:")
	return strings.HasPrefix(class, "org.apache.camel.") && !strings.HasPrefix(class, "org.apache.camel.example")
}

// Configures reports whether the routeConfiguration with that ID applies to a route whose routeConfigurationId lists
// these patterns.
func Configures(id string, patterns []string) bool {
	if patterns == nil {
		return id == "" || id == "*"
	}
	return id != "" && slices.ContainsFunc(patterns, func(pattern string) bool { return java.Pattern(pattern)(id) })
}

var escapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t")

// Unescape replaces \n, \r and \t in a token or a delimiter with the characters that they represent.
func Unescape(text string) string { return escapes.Replace(text) }

// WithOption appends an option, written as NAME=VALUE, to a URI. It does not parse the URI, which may contain
// placeholders.
func WithOption(uri, option string) string {
	if strings.Contains(uri, "?") {
		return uri + "&" + option
	}
	return uri + "?" + option
}

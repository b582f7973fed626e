package routefile

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/internal/java"
)

// These functions say what a text in a route file means. The loader and sakia migrate have to agree on that.

// Referred returns the name of a bean without the marks of a reference.
func Referred(name string) string { return strings.TrimPrefix(strings.TrimLeft(name, "#"), "bean:") }

// FunctionName returns the name under which a runner has the Go function for a bean's method, such as orders.check. The bean
// may be a class, and may have the method in it, in any of Camel's ways.
func FunctionName(bean, method string) string {
	bean = strings.TrimPrefix(Referred(bean), "class:")
	bean, inline, _ := strings.Cut(strings.Replace(bean, "?method=", "::", 1), "::")
	if class := java.SimpleName(bean); class != "" && unicode.IsUpper(rune(class[0])) {
		bean = class
	}
	return strings.TrimSuffix(bean+"."+strings.TrimSuffix(cmp.Or(method, inline), "()"), ".")
}

// IsCamels reports whether a class is a part of Camel. Its examples keep their own classes in its package too.
func IsCamels(class string) bool {
	class = strings.TrimPrefix(class, "#class:")
	return strings.HasPrefix(class, "org.apache.camel.") && !strings.HasPrefix(class, "org.apache.camel.example")
}

// Configures reports whether the routeConfiguration with an ID is for a route whose routeConfigurationId has these patterns.
func Configures(id string, patterns []string) bool {
	if patterns == nil {
		return id == "" || id == "*"
	}
	return id != "" && slices.ContainsFunc(patterns, func(pattern string) bool { return java.Pattern(pattern)(id) })
}

var escapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t")

// Unescape returns a token or a delimiter with the characters that \n, \r and \t stand for.
func Unescape(text string) string { return escapes.Replace(text) }

// WithOption adds an option that is written as NAME=VALUE. The URI is not parsed, since it may have placeholders.
func WithOption(uri, option string) string {
	if strings.Contains(uri, "?") {
		return uri + "&" + option
	}
	return uri + "?" + option
}

// Package mask hides sensitive text before it is logged or shown: the values in an operator's condition, which often
// identify a person, and the secrets in a route file.
package mask

import "regexp"

// value matches a string in any of expr's quotes, a comment, or a word that contains a digit. An unterminated string or
// comment matches to the end of the text.
var value = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|` + "`[^`]*`?" + `|//[^\n]*|/\*.*?(?:\*/|$)|\w*\d\w*`)

// Values replaces each value in an expr condition with ***.
func Values(condition string) string { return value.ReplaceAllString(condition, "***") }

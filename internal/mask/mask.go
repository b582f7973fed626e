// Package mask hides the values in a condition that an operator has typed, which often names a person, and the secrets in a
// route file.
package mask

import "regexp"

// A value is text in any of expr's quotes, a comment, or a word with a digit. One that is not closed runs to the end.
var value = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|` + "`[^`]*`?" + `|//[^\n]*|/\*.*?(?:\*/|$)|\w*\d\w*`)

// Values returns a condition in expr with *** in the place of each value.
func Values(condition string) string { return value.ReplaceAllString(condition, "***") }

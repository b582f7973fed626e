package shown

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes the characters that could break a line or control a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Inert is like [Printable], and also keeps a spreadsheet from interpreting the text as a formula.
func Inert(text string) string {
	text = Printable(text)
	if first := strings.TrimSpace(text); first != "" && strings.ContainsRune("=+-@", rune(first[0])) {
		return "'" + text
	}
	return text
}

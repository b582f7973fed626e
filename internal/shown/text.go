package shown

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out what could break a line or steer a terminal.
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

// Inert keeps a spreadsheet from taking text for a formula, and a terminal from obeying it.
func Inert(text string) string {
	text = Printable(text)
	if first := strings.TrimSpace(text); first != "" && strings.ContainsRune("=+-@", rune(first[0])) {
		return "'" + text
	}
	return text
}

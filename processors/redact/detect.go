package redact

import (
	"regexp"
	"strings"
)

// A detector finds one kind of identifier by its shape. valid returns how much of a match is one,
// since the pattern may run on into the next word.
type detector struct {
	pattern  *regexp.Regexp
	possible func(text string) bool
	valid    func(match string) int
}

var detectors = []detector{
	{regexp.MustCompile(`[\pL\d._%+'-]+@[\pL\d-]+(?:\.[\pL\d-]+)+`), has("@"), whole},
	{regexp.MustCompile(`\+\d(?:[ ().-]{0,2}\d){7,14}`), has("+"), whole},
	{regexp.MustCompile(`\b\d{3}-\d{2}-\d{4}\b`), hasRun(11), whole},
	{regexp.MustCompile(`\b[A-Z]{2}\d{2}(?: ?[A-Z\d]){11,30}\b`), hasRun(4), longestValid(isIBAN)},
	// Cards start with 3 to 6, or 22 to 27. That spares times in milliseconds and as yyyymmddhhmmss.
	{regexp.MustCompile(`\b(?:[3-6]\d|2[2-7])(?:[ -]?\d){11,17}\b`), hasRun(13), longestValid(isCard)},
}

func detect(text string) []span {
	var found []span
	for _, d := range detectors {
		if !d.possible(text) {
			continue
		}
		for _, at := range d.pattern.FindAllStringIndex(text, -1) {
			if n := d.valid(text[at[0]:at[1]]); n > 0 {
				found = append(found, span{at[0], at[0] + n, masked})
			}
		}
	}
	return found
}

func has(mark string) func(string) bool {
	return func(text string) bool { return strings.Contains(text, mark) }
}

// hasRun tells whether a text has n digits, spaces and dashes in a row, a digit first. It is far
// cheaper than a regular expression, and rules out most texts.
func hasRun(n int) func(string) bool {
	return func(text string) bool {
		run := 0
		for i := 0; i < len(text) && run < n; i++ {
			if c := text[i]; '0' <= c && c <= '9' || run > 0 && (c == ' ' || c == '-') {
				run++
			} else {
				run = 0
			}
		}
		return run >= n
	}
}

func whole(match string) int { return len(match) }

// longestValid drops groups from the end of a match until check accepts the rest.
func longestValid(check func(compact string) bool) func(string) int {
	separators := strings.NewReplacer(" ", "", "-", "")
	return func(match string) int {
		for match != "" && !check(separators.Replace(match)) {
			match = match[:max(strings.LastIndexAny(match, " -"), 0)]
		}
		return len(match)
	}
}

// isIBAN applies ISO 13616's check: with its first four characters moved last, it is 1 modulo 97.
func isIBAN(s string) bool {
	if len(s) < 15 {
		return false
	}
	rest := 0
	for _, c := range s[4:] + s[:4] {
		if c >= 'A' {
			rest = (rest*100 + int(c-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(c-'0')) % 97
		}
	}
	return rest == 1
}

// isCard applies Luhn's check.
func isCard(s string) bool {
	sum := 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return len(s) >= 13 && sum%10 == 0
}

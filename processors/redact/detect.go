package redact

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/sakia-go/sakia/internal/pseudonym"
)

// A detector finds one kind of identifier by its shape and its check digits.
type detector struct {
	*rule
	pattern *regexp.Regexp
	// possible is a cheap test that rules out most texts.
	possible func(s shape) bool
	// valid gets a match without its separators. It may be nil.
	valid func(compact string) bool
	// joinable identifiers get a pseudonym, and the others the mask.
	joinable bool
	// certain ones are taken even from a code or an amount.
	certain bool
}

// A shape is what one pass over a text tells.
type shape struct {
	digits, letters, dots int
	at, plus              bool
	// Each of these says that some run of digits has that length, or stands as in such a number.
	pair, triple, areaCode, country, checkLetter, labelled bool
}

func detected(name string) *rule { return &rule{name: "detected: " + name} }

var detectors = []detector{
	{
		rule: detected("an e-mail address"), pattern: regexp.MustCompile(`[\pL\d_][\pL\pM\d._%+'-]*(?:@|%40)[\pL\d-]+(?:\.[\pL\d-]+)*\.\pL{2,}`),
		possible: func(s shape) bool { return s.at }, joinable: true, certain: true,
	},
	{
		rule: detected("an IBAN"), pattern: regexp.MustCompile(`\b[A-Za-z]{2}\d{2}(?:[ \x{a0}-]?[A-Za-z\d]){11,30}\b`),
		possible: func(s shape) bool { return s.digits >= 10 && s.country }, valid: isIBAN, joinable: true, certain: true,
	},
	{
		rule: detected("a card number"), pattern: regexp.MustCompile(`\b[2-6]\d{3}(?:[ \x{a0}-]?\d){9,15}\b`),
		possible: func(s shape) bool { return s.digits >= 13 }, valid: isCard,
	},
	{
		rule: detected("a Spanish DNI or NIE"), pattern: regexp.MustCompile(`(?i)\b(?:[XYZ][ -]?\d|\d\d)\.?\d{3}\.?\d{3}[ -]?[A-Z]\b`),
		possible: func(s shape) bool { return s.digits >= 7 && s.checkLetter }, valid: isDNI, joinable: true,
	},
	{
		rule: detected("a French social security number"), pattern: regexp.MustCompile(`\b[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d\b`),
		possible: func(s shape) bool { return s.digits >= 14 }, valid: isNIR, joinable: true,
	},
	{
		rule: detected("a German social security number"), pattern: regexp.MustCompile(`\b\d\d ?\d{6} ?[A-Z] ?\d{3}\b`),
		possible: func(s shape) bool { return s.digits >= 11 && s.checkLetter }, valid: isRVNR, joinable: true,
	},
	{
		rule: detected("a US or UK social security number"), pattern: regexp.MustCompile(`\b(?:[0-8]\d\d-\d\d-\d{4}|[A-CEGHJ-PR-TW-Z]{2} \d\d \d\d \d\d [A-D])\b`),
		possible: func(s shape) bool { return s.digits >= 6 && s.pair }, joinable: true,
	},
	{
		// With a country code, after a word that says so, or grouped as in North America, in Spain,
		// or wherever national numbers start with 0.
		rule: detected("a phone number"), pattern: regexp.MustCompile(`\B\+ ?\(?\d(?:[ \x{a0}()./-]{0,2}\d){7,14}` +
			`|(?i:\b(?:t[eé]l[eé]?(?:f|fono?|phone)?|phone|mobile?|m[oó]vil|fax)\b[.: ]{1,3})\(?\d(?:[ ()./-]{0,2}\d){6,13}` +
			`|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b|\b0\d(?:[ .]\d\d){4}\b|(?:\(0\d{1,4}\) ?|\b0\d{2,4}[ /])\d{3,4} ?\d{3,4}\b|\b[67]\d\d(?: \d{3} \d{3}| \d\d \d\d \d\d)\b`),
		possible: func(s shape) bool { return s.digits >= 7 && (s.plus || s.labelled || s.triple || s.areaCode) },
	},
	{
		rule: detected("an IP address"), pattern: regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b`),
		possible: func(s shape) bool { return s.dots >= 3 && s.digits >= 6 },
	},
}

func shapeOf(text string) (s shape) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isDigit(c):
			start := i
			for i+1 < len(text) && isDigit(text[i+1]) {
				i++
			}
			s.addNumber(text[:start], text[start:i+1], text[i+1:])
		case isLetter(c):
			s.letters++
		case c == '@' || c == '%' && strings.HasPrefix(text[i:], "%40"):
			s.at = true
		case c == '+':
			s.plus = true
		case c == '.':
			s.dots++
		}
	}
	return s
}

func (s *shape) addNumber(before, digits, after string) {
	n := len(digits)
	s.digits += n
	s.pair, s.triple = s.pair || n == 2, s.triple || n == 3
	s.areaCode = s.areaCode || digits[0] == '0' && n >= 2 && n <= 5
	s.country = s.country || n >= 2 && len(before) >= 2 && isLetter(before[len(before)-1]) && isLetter(before[len(before)-2])
	if after != "" && (after[0] == ' ' || after[0] == '-') {
		after = after[1:]
	}
	s.checkLetter = s.checkLetter || n >= 3 && after != "" && isLetter(after[0])
	before = strings.TrimSuffix(before, "(")
	s.labelled = s.labelled || before != "" && strings.IndexByte(".: ", before[len(before)-1]) >= 0
}

// detect adds the identifiers in text to found. Patterns are slow, so each is tried only on the
// stretches that have enough digits, or an @.
func (m *message) detect(text string, c class, found []match) []match {
	const fewestDigits = 6
	if len(text) < fewestDigits {
		return found
	}
	for from, to := 0, 0; to < len(text); {
		if from, to = nextStretch(text, to); from == to {
			break
		}
		stretch := text[from:to]
		s := shapeOf(stretch)
		if _, isDate := parseDate(stretch); !s.at && (isDate || s.digits < fewestDigits || isOID(stretch, s) || pseudonym.IsUUID(strings.TrimPrefix(stretch, "urn:uuid:"))) {
			continue
		}
		for i := range detectors {
			if d := &detectors[i]; (d.certain || c != fixed) && d.possible(s) {
				found = m.run(d, text, from, to, found)
			}
		}
	}
	return found
}

// nextStretch returns the next run of digits and @ signs that lie close together, from an offset on.
// It takes in the whole words at its ends, and the word before, which may be "phone".
func nextStretch(text string, at int) (from, to int) {
	const gap = 8 // the bank's letters in an IBAN, with their spaces
	marks := func(c byte) bool { return isDigit(c) || c == '@' }
	for from = at; from < len(text) && !marks(text[from]); {
		from++
	}
	if from == len(text) {
		return from, from
	}
	for last := from; ; last = to {
		for to = last; to < len(text) && text[to] > ' '; {
			to++
		}
		next := to
		for next < len(text) && next-to < gap && !marks(text[next]) {
			next++
		}
		if next == len(text) || !marks(text[next]) {
			break
		}
		to = next
	}
	if to+2 <= len(text) && (to+2 == len(text) || !isAlphanumeric(text[to+2])) {
		to += 2 // a check letter that stands apart
	}
	for spaces := 0; from > at; from-- {
		if text[from-1] <= ' ' {
			if spaces++; spaces == 2 {
				break
			}
		}
	}
	return from, to
}

func isOID(text string, s shape) bool {
	text = strings.TrimPrefix(text, "urn:oid:")
	return s.dots > 3 && s.digits+s.dots == len(text) && text[1] == '.'
}

var separators = strings.NewReplacer(" ", "", "\u00a0", "", "-", "", ".", "")

func (m *message) run(d *detector, text string, at, to int, found []match) []match {
	for at < to {
		span := d.pattern.FindStringIndex(text[at:to])
		if span == nil {
			break
		}
		start, end := at+span[0], at+span[1]
		// A pattern may run on into what follows, such as a card's expiry: drop groups until it holds.
		for d.valid != nil && end > start && !d.valid(strings.ToUpper(separators.Replace(text[start:end]))) {
			end = start + max(strings.LastIndexAny(text[start:end], " \u00a0-"), 0)
		}
		if end > start && !isCoincidence(text, start, end) {
			token := ""
			if d.joinable {
				token = m.pseudonym(normalID(text[start:end]))
			}
			found, at = append(found, match{start, end, token, d.rule}), end
			continue
		}
		for at = start + 1; at < to && isAlphanumeric(text[at]); {
			at++ // to try again from the next group
		}
	}
	return found
}

// isCoincidence reports whether a match is a piece of a longer number, or only looks like an address.
func isCoincidence(text string, start, end int) bool {
	found := text[start:end]
	if strings.Count(found, ".") == 3 && isDigits(strings.ReplaceAll(found, ".", "")) {
		if _, err := netip.ParseAddr(found); err != nil {
			return true
		}
	}
	continues := end+1 < len(text) && (text[end] == '.' || text[end] == ',') && isDigit(text[end+1]) && (end+3 >= len(text) || !isDigit(text[end+3]) || text[end] == '.')
	follows := start > 1 && text[start-1] == '.' && isDigit(text[start-2])
	return isDigit(found[0]) && !strings.Contains(found, "@") && (continues || follows)
}

// normalID gives every spelling of an identifier one form, and so one pseudonym.
func normalID(id string) string {
	if strings.Contains(id, "@") || strings.Contains(id, "%40") {
		return strings.ToLower(strings.Replace(id, "%40", "@", 1))
	}
	return strings.ToUpper(separators.Replace(id))
}

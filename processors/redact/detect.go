package redact

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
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
	at, plus, separated   bool
}

func detected(name string) *rule { return &rule{name: "detected: " + name} }

var detectors = []detector{
	{
		rule: detected("an e-mail address"), pattern: regexp.MustCompile(`[\pL\d_][\pL\pM\d._%+'-]*(?:@|%40)[\pL\d-]+(?:\.[\pL\d-]+)*\.\pL{2,}`),
		possible: func(s shape) bool { return s.at }, joinable: true, certain: true,
	},
	{
		rule: detected("an IBAN"), pattern: regexp.MustCompile(`\b[A-Za-z]{2}\d{2}(?:[ \x{a0}-]?[A-Za-z\d]){11,30}\b`),
		possible: func(s shape) bool { return s.digits >= 10 && s.letters >= 2 }, valid: isIBAN, joinable: true, certain: true,
	},
	{
		rule: detected("a card number"), pattern: regexp.MustCompile(`\b[2-6]\d{3}(?:[ \x{a0}-]?\d){9,15}\b`),
		possible: func(s shape) bool { return s.digits >= 13 }, valid: isCard,
	},
	{
		rule: detected("a Spanish DNI or NIE"), pattern: regexp.MustCompile(`(?i)\b(?:[XYZ][ -]?\d|\d\d)\.?\d{3}\.?\d{3}[ -]?[A-Z]\b`),
		possible: func(s shape) bool { return s.digits >= 7 && s.letters > 0 }, valid: isDNI, joinable: true,
	},
	{
		rule: detected("a French social security number"), pattern: regexp.MustCompile(`\b[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d\b`),
		possible: func(s shape) bool { return s.digits >= 14 }, valid: isNIR, joinable: true,
	},
	{
		rule: detected("a German social security number"), pattern: regexp.MustCompile(`\b\d\d ?\d{6} ?[A-Z] ?\d{3}\b`),
		possible: func(s shape) bool { return s.digits >= 11 && s.letters > 0 }, valid: isRVNR, joinable: true,
	},
	{
		rule: detected("a US or UK social security number"), pattern: regexp.MustCompile(`\b(?:[0-8]\d\d-\d\d-\d{4}|[A-CEGHJ-PR-TW-Z]{2} \d\d \d\d \d\d [A-D])\b`),
		possible: func(s shape) bool { return s.digits >= 6 && s.separated }, joinable: true,
	},
	{
		// With a country code, after a word that says so, or grouped as in North America, in Spain,
		// or wherever national numbers start with 0.
		rule: detected("a phone number"), pattern: regexp.MustCompile(`\B\+ ?\(?\d(?:[ \x{a0}()./-]{0,2}\d){7,14}` +
			`|(?i:\b(?:t[eé]l[eé]?(?:f|fono?|phone)?|phone|mobile?|m[oó]vil|fax)\b[.: ]{1,3})\(?\d(?:[ ()./-]{0,2}\d){6,13}` +
			`|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b|\b0\d(?:[ .]\d\d){4}\b|(?:\(0\d{1,4}\) ?|\b0\d{2,4}[ /])\d{3,4} ?\d{3,4}\b|\b[67]\d\d(?: \d{3} \d{3}| \d\d \d\d \d\d)\b`),
		possible: func(s shape) bool { return s.digits >= 7 && (s.plus || s.separated) },
	},
	{
		rule: detected("an IP address"), pattern: regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b`),
		possible: func(s shape) bool { return s.dots >= 3 && s.digits >= 6 },
	},
}

func shapeOf(text string) (s shape) {
	for i := range len(text) {
		switch c := text[i]; {
		case isDigit(c):
			s.digits++
		case isLetter(c):
			s.letters++
		case c == '@' || c == '%' && strings.HasPrefix(text[i:], "%40"):
			s.at = true
		case c == '+':
			s.plus = true
		case c == '.':
			s.dots, s.separated = s.dots+1, true
		default:
			s.separated = true
		}
	}
	return s
}

// detect adds the identifiers in text to found.
func (m *message) detect(text string, c class, found []match) []match {
	if len(text) < 6 {
		return found
	}
	s := shapeOf(text)
	if !s.at && (s.digits < 6 || c == fixed && s.letters < 2 || isOID(text, s) || isUUID(text)) {
		return found
	}
	if _, isDate := parseDate(text); isDate {
		return found
	}
	for i := range detectors {
		if d := &detectors[i]; (d.certain || c != fixed) && d.possible(s) {
			found = m.run(d, text, found)
		}
	}
	return found
}

func isOID(text string, s shape) bool {
	text = strings.TrimPrefix(text, "urn:oid:")
	return s.dots > 3 && s.digits+s.dots == len(text) && text[1] == '.'
}

var separators = strings.NewReplacer(" ", "", "\u00a0", "", "-", "", ".", "")

func (m *message) run(d *detector, text string, found []match) []match {
	for at := 0; at < len(text); {
		span := d.pattern.FindStringIndex(text[at:])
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
		for at = start + 1; at < len(text) && isAlphanumeric(text[at]); at++ { // try again from the next group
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

// mod97 returns the remainder of a number in which a letter stands for 10 to 35.
func mod97(s string) (rest int) {
	for _, c := range s {
		if c >= 'A' {
			rest = (rest*100 + int(c-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(c-'0')) % 97
		}
	}
	return rest
}

// ibanLengths has each country of the IBAN registry after the length of its numbers.
var ibanLengths = func() map[string]int {
	lengths, n := map[string]int{}, 0
	for item := range strings.FieldsSeq(`15 NO 16 BE 18 DK FI FO GL NL FK SD 19 MK SI 20 AT BA EE KZ LT LU XK MN 21 CH HR LI LV
		22 BG BH CR DE GB GE IE ME RS VA 23 AE GI IL IQ TL SO OM 24 AD CZ ES MD PK RO SA SE SK TN VG 25 LY PT ST 26 IS TR
		27 BI DJ FR GR IT MC MR SM 28 AL AZ BY CY DO GT HN HU LB NI PL SV 29 BR EG PS QA UA 30 JO KW MU YE 31 MT SC 32 LC 33 RU`) {
		if length, err := strconv.Atoi(item); err == nil {
			n = length
		} else {
			lengths[item] = n
		}
	}
	return lengths
}()

// isIBAN applies ISO 13616. The length matters: one VAT number in 97 passes the check digits too.
func isIBAN(s string) bool {
	return len(s) >= 15 && len(s) == ibanLengths[s[:2]] && mod97(s[4:]+s[:4]) == 1
}

// isCard checks the issuer's prefix and length, then Luhn's digit. One number in ten passes Luhn
// alone, times and article numbers among them.
func isCard(s string) bool {
	switch n := len(s); {
	case n < 13:
		return false
	case s[0] == '4' && (n == 16 || n == 19), s[0] == '5' && n == 16, s[0] == '6' && n >= 16:
	case s[:2] >= "22" && s[:2] <= "27" && n == 16, s[:2] == "35" && n >= 16:
	case (s[:2] == "34" || s[:2] == "37") && n == 15, (s[:2] == "30" || s[:2] == "36" || s[:2] == "38") && n == 14:
	default:
		return false
	}
	sum := 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}

func isDNI(s string) bool {
	if len(s) != 9 {
		return false
	}
	digits := s[:8]
	if foreigner := strings.IndexByte("XYZ", s[0]); foreigner >= 0 {
		digits = strconv.Itoa(foreigner) + s[1:8]
	}
	n, err := strconv.Atoi(digits)
	return err == nil && "TRWAGMYFPDXBNJZSQVHLCKE"[n%23] == s[8]
}

func isNIR(s string) bool {
	if len(s) != 15 {
		return false
	}
	key, _ := strconv.Atoi(s[13:])
	return key == 97-mod97(strings.NewReplacer("2A", "19", "2B", "18").Replace(s[:13])) // Corsica has letters
}

// isRVNR checks a German pension insurance number, whose letter counts as its place in the alphabet.
func isRVNR(s string) bool {
	if len(s) != 12 {
		return false
	}
	digits, sum := s[:8]+strconv.Itoa(101 + int(s[8]-'A'))[1:]+s[9:11], 0
	for i, weight := range []int{2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1} {
		product := int(digits[i]-'0') * weight
		sum += product/10 + product%10
	}
	return sum%10 == int(s[11]-'0')
}

package redact

import (
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// prose removes free text if the policy drops it. Otherwise it marks the text to be searched and scrubbed.
func (t *tree) prose(i int32) {
	if t.dropsProse {
		t.remove(i, freeText)
	} else {
		t.search(i)
	}
}

// maskProse is like prose, but masks the text instead of removing the node.
func (t *tree) maskProse(i int32) {
	if t.dropsProse && i != nowhere {
		t.hide(i, freeText)
	} else {
		t.search(i)
	}
}

// search marks the values within node i to be searched as free text.
func (t *tree) search(i int32) {
	for j := range t.within(i) {
		if n := &t.nodes[j]; n.class == open {
			n.class = sentences
		}
	}
}

// resultWords are the words that a textual test result may consist of. Text with any other word could contain a name.
var resultWords = hashSet(`positive negative pos neg normal abnormal detected not undetected reactive non nonreactive present absent
	high low critical trace none few many moderate rare occasional small large yes no y n true false unknown pending indeterminate
	inconclusive equivocal invalid seen growth resistant susceptible sensitive intermediate immune clear cloudy turbid hazy yellow
	amber straw red dark pale a b ab o rh to of or and mg g μg dl l ml mmol umol kg cm mm mmhg bpm min hpf lpf
	positivo negativo positif negatif positiv negativ anormal ausente presente detectado`)

// isResult reports whether text is a measurement, or a finding in the usual words.
func isResult(text string) bool {
	const longest, mostDigits = 60, 8 // more digits could be a phone or record number
	if len(text) > longest {
		return false
	} else if isDecimal(text) {
		return true
	}
	digits, from := 0, -1
	for at, r := range text {
		if letter := unicode.IsLetter(r); letter && from < 0 {
			from = at
		} else if !letter && from >= 0 {
			if !resultWords[words.Hash(text[from:at])] {
				return false
			}
			from = -1
		}
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits <= mostDigits && (from < 0 || resultWords[words.Hash(text[from:])])
}

// isDecimal reports whether text is one number with a decimal point or comma, and optionally thousands separators.
func isDecimal(text string) bool {
	mark := len(text) - 1
	for mark >= 0 && isDigit(text[mark]) {
		mark--
	}
	if mark < 1 || mark == len(text)-1 || text[mark] != '.' && text[mark] != ',' {
		return false
	}
	whole := strings.TrimPrefix(text[:mark], "-")
	for len(whole) > 4 && isDigits(whole[len(whole)-3:]) && whole[len(whole)-4] != text[mark] && strings.IndexByte("., '", whole[len(whole)-4]) >= 0 {
		whole = whole[:len(whole)-4]
	}
	return isDigits(whole) && (whole[0] != '0' || len(whole) == 1)
}

// result handles a value that may be a measurement, or may be a report in free text.
func (t *tree) result(i int32) {
	t.values(i, func(j int32) {
		if isResult(t.value(j)) {
			t.nodes[j].class = fixed
		} else {
			t.maskProse(j)
		}
	})
}

// label handles a short text that names something, such as a test. A label of several words is searched, and a long one
// is treated as free text.
func (t *tree) label(i int32) {
	if t.thingName(i); hasSpace(t.value(i)) {
		t.search(i)
	}
}

// thingName is like label, but does not search a short text, since the name of a product or a place may resemble a
// person's name.
func (t *tree) thingName(i int32) {
	const mostSpaces = 9
	if strings.Count(t.value(i), " ") > mostSpaces {
		t.maskProse(i)
	}
}

// firmName is like thingName, for the name of a company.
func (t *tree) firmName(i int32) {
	if t.thingName(i); i != nowhere && t.nodes[i].class == open {
		t.nodes[i].class = firm
	}
}

// business handles a value that a vocabulary says is not personal.
func (t *tree) business(i int32, value string) {
	const longestCode = 4
	if len(value) <= longestCode && strings.ToUpper(value) == value || isDecimal(value) || value == "true" || value == "false" {
		t.nodes[i].class = fixed
	}
}

// unknown handles the value of an unknown field. Under phi, the value is kept only if it cannot be an identifier.
func (t *tree) unknown(i int32) {
	n, value := &t.nodes[i], strings.TrimSpace(t.value(i))
	n.unknown = true
	switch {
	case t.masksUnknown:
		t.hide(i, notKnown)
	case t.profile != ProfilePHI && (!t.dropsProse || isCode(value) || isResult(value) || isAnyDate(value)):
		t.search(i)
	case isAnyDate(value):
		if t.dates == "" && !hasTimeOfDay(value) { // it could be a date of birth
			t.hide(i, notKnown)
		}
	case isHarmless(value, n.kind == number):
	case isCode(value):
		n.class = doubtful
	default:
		t.hide(i, freeText)
	}
}

func isCode(value string) bool {
	return countDigits(value) > 0 && !hasSpace(value)
}

func hasSpace(text string) bool { return strings.ContainsFunc(text, unicode.IsSpace) }

// isHarmless reports whether a value is a measurement, a short code or a Unix timestamp, and so cannot be a postcode, a
// date or a personal number.
func isHarmless(value string, isNumber bool) bool {
	const few = 4
	digits, numbers, longest, run, small := 0, 0, 0, 0, 0
	for i := range len(value) {
		if c := value[i]; isDigit(c) {
			if digits, run = digits+1, run+1; run == 1 {
				numbers++
			}
			longest = max(longest, run)
		} else if run = 0; 'a' <= c && c <= 'z' {
			small++
		}
	}
	switch {
	case isDecimal(value):
		return true
	case digits == len(value) && digits > few:
		return digits <= 6 && (isNumber || strings.HasSuffix(value, "00")) || (digits == 10 || digits == 13) && "12" <= value[:2] && value[:2] <= "19"
	case numbers >= 3 && digits >= few && !strings.Contains(value, ":"):
		return false
	}
	return isResult(value) && longest <= few && (digits <= 6 || strings.ContainsAny(value, ".,")) || isCode(value) && digits <= few && small < 3
}

const shortestBlob = 60

// isBlob reports whether text looks like a file in base64.
func isBlob(text string) bool {
	if len(text) < shortestBlob {
		return false
	}
	if strings.HasPrefix(text, "data:") && strings.Contains(text, ";base64,") {
		return true
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 || !isAlphanumeric(byte(r)) && !strings.ContainsRune("+/=\r\n", r) }) &&
		strings.ToLower(text) != text && strings.ToUpper(text) != text && !strings.ContainsAny(text[:shortestBlob], "\r\n")
}

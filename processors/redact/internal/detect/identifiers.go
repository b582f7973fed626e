package detect

import (
	"strings"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A scheme is one way to write a national identifier.
type scheme struct {
	// layout has 9 for a digit, A for a letter and X for either. Unless grouped is set, the separators are optional and
	// a space may replace a hyphen.
	layout  string
	grouped bool
	// valid checks the identifier, which it receives in capitals and without separators. It is nil if the layout is
	// enough.
	valid func(string) bool
	// weak is set if some order numbers pass the check too. A match is then ignored after a word such as "order".
	weak bool

	digits int // the minimum number of digits
	// firsts and lengths are bit sets of the possible lengths of the first word and of the whole identifier.
	firsts, lengths uint64
}

var schemes = func() []scheme {
	all := []scheme{
		{layout: "99.999.999-A", valid: isDNI},                             // Spain
		{layout: "A-9.999.999-A", valid: isDNI},                            // Spain, foreigners
		{layout: "99/99999999/99", valid: isNUSS, grouped: true},           // Spain, social security
		{layout: "9 99 99 9X 999 999 99", valid: isNIR},                    // France
		{layout: "99 999999 A 999", valid: isRVNR},                         // Germany, pension insurance
		{layout: "A999999999", valid: isKVNR, weak: true},                  // Germany, health insurance
		{layout: "99 999 999 999", valid: isSteuerID, weak: true},          // Germany, tax ID
		{layout: "AAA AAA 99A9X AXXXA"},                                    // Italy, where a letter replaces a digit if two people would have one number
		{layout: "99999999999", valid: isPESEL, weak: true},                // Poland
		{layout: "999.999.999-99", grouped: true},                          // Brazil
		{layout: "99999999999", valid: isCPF, weak: true},                  // Brazil
		{layout: "99.99.99-999.99", valid: isBelgianNumber, weak: true},    // Belgium
		{layout: "756.9999.9999.99", valid: isAHV},                         // Switzerland
		{layout: "999999-9999", valid: isPersonnummer, grouped: true},      // Sweden
		{layout: "99999999-9999", valid: isPersonnummer, grouped: true},    // Sweden
		{layout: "AAAA999999AAAAAAX9", valid: hasMexicanDate},              // Mexico, CURP
		{layout: "AAAA-999999-XXX", valid: isPersonalRFC, weak: true},      // Mexico, tax ID
		{layout: "999-99-9999", grouped: true},                             // the United States
		{layout: "AA 99 99 99 A", valid: isInsuranceNumber, grouped: true}, // the United Kingdom
		{layout: "AA999999A", valid: isInsuranceNumber, weak: true},        // the United Kingdom
	}
	for i := range all {
		s, length := &all[i], 0
		for _, w := range words.Append(nil, s.layout) {
			if length += w.Len(); !s.grouped || s.firsts == 0 {
				s.firsts |= 1 << length
			}
		}
		s.digits, s.lengths = strings.Count(s.layout, "9"), 2<<len(s.layout)-1<<length
	}
	return all
}()

// A compact is a buffer for an identifier in capitals and without separators.
type compact struct {
	bytes [34]byte
	n     int
}

func (c *compact) add(b byte) {
	if isLetter(b) {
		b &^= 0x20
	}
	c.bytes[c.n] = b
	c.n++
}

// String returns the identifier. The result is valid until c is next changed.
func (c *compact) String() string { return frozen.String(c.bytes[:c.n]) }

// match returns the length of the identifier that text starts with, or 0.
func (s *scheme) match(text string, c *compact) (at int) {
	c.n = 0
	for k := range len(s.layout) {
		if at == len(text) {
			return 0
		}
		switch want, b := s.layout[k], text[at]; {
		case want == '9' && isDigit(b), want == 'A' && isLetter(b), want == 'X' && isAlphanumeric(b), want == b && isDigit(b):
			c.add(b)
			at++
		case isAlphanumeric(want):
			return 0
		case b == want || b == ' ' && want == '-' && !s.grouped:
			at++
		case (want == ' ' || want == '-' && !s.grouped) && strings.HasPrefix(text[at:], "\u00a0"):
			at += len("\u00a0")
		case s.grouped:
			return 0
		}
	}
	if at < len(text) && isAlphanumeric(text[at]) || s.valid != nil && !s.valid(c.String()) || s.weak && at == c.n && isPartitaIVA(c.String()) {
		return 0
	}
	return at
}

// nationalID returns the span of the national identifier whose first digit is in word i, if there is one.
func (f *Finder) nationalID(i, digits int) (start, end int) {
	starts, n := [2]int{f.words[i].Start}, 1
	if w := f.word(i); len(w) == 11 && w[:2] == "ES" { // a private person's VAT number
		starts[0] += 2
	} else if f.has(i-1) && f.words[i-1].Len() <= 4 && f.words[i-1].Digits == 0 && len(f.gap(i)) == 1 && f.words[i-1].Capital {
		starts, n = [2]int{f.words[i-1].Start, starts[0]}, 2
	}
	for _, start := range starts[:n] {
		numeric, first := isDigit(f.text[start]), f.words[i].End-start
		if start < f.words[i].Start {
			first = f.words[i-1].Len()
		}
		for k := range schemes {
			s := &schemes[k]
			if s.firsts>>first&1 == 0 || digits < s.digits || numeric != isDigit(s.layout[0]) {
				continue
			}
			if length := s.match(f.text[start:], &f.compact); length > 0 && (!s.weak || f.cue(i) != business) {
				return start, start + length
			}
		}
	}
	return 0, 0
}

// iban returns the span of the IBAN that starts within word i, if there is one. The IBAN need not be a whole word,
// because banks join it to a currency code or a number.
func (f *Finder) iban(i int) (start, end int) {
	w := f.word(i)
	for k := 0; k+4 <= len(w); k++ {
		if !isLetter(w[k]) || !isLetter(w[k+1]) || !isDigit(w[k+2]) || !isDigit(w[k+3]) {
			continue
		}
		length := int(ibanLengths[w[k]|0x20-'a'][w[k+1]|0x20-'a'])
		if length == 0 {
			continue
		}
		start = f.words[i].Start + k
		end = f.gather(start, length)
		if f.compact.n < length || !isIBAN(f.compact.String()) {
			continue
		}
		// Be stricter inside a longer word: one in a few thousand fragments of a hash or of base64 has valid check
		// digits too.
		glued := end < len(f.text) && isAlphanumeric(f.text[end])
		if k == 0 && !glued || (k == 0 || !glued) && !f.words[i].Lower && strings.Trim(w, "0123456789ABCDEF") != "" || k > 0 && !glued && w[k] <= 'Z' && len(w) < 48 && isLetter(w[k-1]) {
			return start, end
		}
	}
	return 0, 0
}

// gather reads up to n letters and digits into f.compact, skipping single spaces and hyphens. It returns the offset
// after the last character read.
func (f *Finder) gather(at, n int) (end int) {
	for f.compact.n = 0; f.compact.n < n && at < len(f.text); at++ {
		switch b := f.text[at]; {
		case isAlphanumeric(b):
			f.compact.add(b)
			end = at + 1
		case at == end && (b == ' ' || b == '-'):
		case at == end && strings.HasPrefix(f.text[at:], "\u00a0"):
			at++
		default:
			return end
		}
	}
	return end
}

// accountNumber returns the end of the card number, or the Polish bank account, that starts with word i, or 0.
func (f *Finder) accountNumber(i int) (end int) {
	const polish = 26
	f.gather(f.words[i].Start, polish)
	all, digits := f.compact.String(), 0
	for j := i; f.isNumber(j) && digits+f.words[j].Len() <= len(all); j++ {
		digits += f.words[j].Len()
		// A card's expiry date may follow its number, so test the number after each group.
		if f.words[i].Len() >= 4 && isCard(all[:digits]) || digits == polish && isIBAN("PL"+all) {
			end = f.words[j].End
		}
	}
	return end
}

// IsPersonalNumber reports whether value is a valid national identifier of a kind that only people have. Some other
// numbers pass by chance, so use it only for a field that is known to describe a party.
func (f *Finder) IsPersonalNumber(value string) bool {
	defer clear(f.compact.bytes[:])
	value = strings.TrimPrefix(value, "ES")
	for k := range schemes {
		if s := &schemes[k]; s.lengths>>len(value)&1 != 0 && s.match(value, &f.compact) == len(value) {
			return true
		}
	}
	return false
}

// IsCitizenNumber reports whether value has the check digit of a Dutch, Portuguese or NHS number. One in eleven of all
// numbers of the right length passes too.
func IsCitizenNumber(value string) bool {
	value = strings.ReplaceAll(value, " ", "")
	if strings.Trim(value, "0123456789") != "" {
		return false
	}
	return isBSN(value) || isPersonalNIF(value) || isNHS(value)
}

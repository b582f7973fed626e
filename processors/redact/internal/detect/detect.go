// Package detect finds personal data in text. It recognises identifiers by their shape and check digits, and names,
// addresses and dates of birth by the words around them. It uses word lists and no model, and its running time depends
// only on the length of the text.
package detect

import (
	"sort"
	"strings"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// Kind is a kind of personal data.
type Kind uint8

// The kinds of personal data.
const (
	Email Kind = iota
	IBAN
	NationalID
	RecordNumber
	Account
	Phone
	IP
	Name
	Address
	Birth
	Age
)

// A Span is the byte range of a finding. Spans may overlap.
type Span struct {
	Start, End int
	Kind       Kind
}

// Depth selects how much [Finder.Find] looks for. Each depth includes the preceding ones.
type Depth uint8

const (
	// Certain finds only what cannot be a code or an amount: e-mail addresses and IBANs.
	Certain Depth = iota
	// Shapes also finds the identifiers that can be recognised by their form.
	Shapes
	// Sentences also finds the data that can be recognised only by the surrounding words.
	Sentences
)

// A Finder searches one text at a time, and reuses its memory between searches. The zero value is ready to use.
type Finder struct {
	text    string
	words   []words.Word
	roles   []role // the roles of each word, once they have been looked up
	own     []words.Word
	spans   []Span
	compact compact
	// caseless is set if capitals carry no information, as in text that is all in lower case or all in upper case.
	caseless bool
}

// Find returns the personal data in text. list must be the words of text. The result is valid until the next call.
func (f *Finder) Find(text string, list []words.Word, depth Depth) []Span {
	const fewestDigits = 6
	f.begin(text, list)
	digits := 0
	for i := range list {
		digits += int(list[i].Digits)
	}
	if depth == Sentences {
		f.lookUpAll()
	}
	if len(list) != 1 || list[0].Len() < len(text) {
		f.emails()
	}
	if digits >= fewestDigits || digits > 0 && depth == Sentences {
		f.numbers(depth)
	}
	if depth >= Shapes && len(list) > 2 && digits > 0 {
		f.ipv6()
	}
	if depth == Sentences {
		f.sentences()
	}
	f.text = ""
	clear(f.compact.bytes[:])
	return f.spans
}

func (f *Finder) begin(text string, list []words.Word) {
	f.text, f.words, f.spans, f.roles, f.caseless = text, list, f.spans[:0], f.roles[:0], false
}

// sentences finds addresses and names among the words that are not already part of an identifier.
func (f *Finder) sentences() {
	for _, s := range f.spans {
		for i := f.wordAt(s.Start); i < len(f.words) && f.words[i].Start < s.End; i++ {
			if f.roles[i] = taken; s.Kind == Phone || s.Kind == Email {
				f.roles[i] |= reachable
			}
		}
	}
	for i := 0; i < len(f.words); i++ {
		if w := &f.words[i]; w.Digits > 0 || f.roles[i]&(streetBefore|streetAfter|residence|birth) != 0 || w.Len() == 1 {
			i = max(i, f.address(i)-1)
		}
	}
	for i := 0; i < len(f.words); i++ {
		if f.words[i].Capital || f.caseless || f.roles[i]&(given|surname) != 0 {
			i = max(i, f.name(i)-1)
		}
	}
}

func (f *Finder) add(start, end int, k Kind) { f.spans = append(f.spans, Span{start, end, k}) }

// take records the words from i up to but excluding j as a finding, marks them as taken, and returns j.
func (f *Finder) take(i, j int, k Kind) int {
	f.add(f.words[i].Start, f.words[j-1].End, k)
	for ; i < min(j, len(f.roles)); i++ {
		f.roles[i] = taken
	}
	return j
}

// wordAt returns the first word that ends after an offset.
func (f *Finder) wordAt(offset int) int {
	return sort.Search(len(f.words), func(i int) bool { return f.words[i].End > offset })
}

func (f *Finder) has(i int) bool { return uint(i) < uint(len(f.words)) }

// word returns the text of word i, or "" if there is none.
func (f *Finder) word(i int) string {
	if !f.has(i) {
		return ""
	}
	return f.text[f.words[i].Start:f.words[i].End]
}

// gap returns the text between word i and the preceding word. The start and end of the text count as line breaks.
func (f *Finder) gap(i int) string {
	if i <= 0 || i >= len(f.words) {
		return "\n"
	}
	gap := f.text[f.words[i-1].End:f.words[i].Start]
	if len(gap) < 2 || len(gap) == 2 && gap[1] == ' ' && gap[0] != ' ' {
		return gap
	}
	return tidy(gap)
}

// tidy replaces a double space or a non-breaking space at the end of a gap with one plain space.
func tidy(gap string) string {
	for _, space := range [...]string{"\u00a0", "  ", "\u202f"} {
		if mark, ok := strings.CutSuffix(gap, space); ok && tidyGaps[mark] != "" {
			return tidyGaps[mark]
		}
	}
	return gap
}

var tidyGaps = map[string]string{"": " ", ",": ", ", ".": ". ", ":": ": ", ";": "; ", ")": ") "}

// spaced reports whether word i is separated from the preceding word by just a space.
func (f *Finder) spaced(i int) bool {
	return f.gap(i) == " "
}

// startsSentence reports whether word i starts a sentence. The full stop of an abbreviation does not end a sentence.
func (f *Finder) startsSentence(i int) bool {
	gap := f.gap(i)
	if gap == " " {
		return false
	}
	for k := range len(gap) {
		switch gap[k] {
		case '\n', '\r':
			return !f.is(i-1, title) || len(gap) > 3 // a line may be wrapped between a title and a name
		case '!', '?', ';':
			return true
		case '.':
			if w := &f.words[i-1]; (w.Len() > 1 || w.Digits > 0) && !f.is(i-1, abbreviation) && (len(gap) > 1 || f.words[i].Digits == 0) {
				return true
			}
		}
	}
	return false
}

func (f *Finder) isNumber(i int) bool { return f.has(i) && f.words[i].IsNumber() }

func (f *Finder) hasDigit(i int) bool { return f.has(i) && f.words[i].Digits > 0 }

func (f *Finder) isCapital(i int) bool { return f.has(i) && f.words[i].Capital }

// isQuantity reports whether a unit or a currency follows the number that ends at word i.
func (f *Finder) isQuantity(i int) bool {
	after := strings.TrimPrefix(strings.TrimPrefix(f.text[f.words[i].End:], " "), "\u00a0")
	return strings.HasPrefix(after, "%") || strings.HasPrefix(after, "€") || f.spaced(i+1) && f.is(i+1, unit)
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

package redact

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/processors/redact/internal/detect"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A match is a part of a text that must be replaced.
type match struct {
	start, end int
	token      string // the replacement, or "" for the mask
	rule       *rule
}

var (
	detected = [...]*rule{
		detect.Email: {name: "detected: an e-mail address"}, detect.IBAN: {name: "detected: an IBAN"},
		detect.NationalID: {name: "detected: a national identifier"}, detect.RecordNumber: {name: "detected: a record or insurance number"},
		detect.Account: {name: "detected: an account or card number"}, detect.Phone: {name: "detected: a phone number"},
		detect.IP: {name: "detected: an IP address"}, detect.Name: {name: "detected: a person's name"},
		detect.Address: {name: "detected: an address"}, detect.Birth: {name: "detected: a date of birth or death"},
		detect.Age: {name: "detected: an age above 89"},
	}
	byDetector = &rule{name: "found by the policy's detector"}
)

// scrub replaces the learned values and the detected personal data in text. It also returns the rule of the first
// change, or nil if nothing changed.
func (m *message) scrub(text string, c class, hidden string) (string, *rule) {
	found := m.findAll(text, c)
	if len(found) == 0 {
		return text, nil
	}
	return m.replace(text, found, c, hidden), found[0].rule
}

// findAll returns the matches in text, in order of position. The result is valid until the next call.
func (m *message) findAll(text string, c class) []match {
	const fewestDigits = 6 // a fixed value with fewer cannot identify anybody
	if len(text) < 2 || c == fixed && (len(text) < fewestDigits || !hasDigitOrAt(text)) {
		return nil
	}
	list := m.splitWords(text)
	m.found = m.found[:0]
	if m.profile != "" && (len(text) >= fewestDigits || c == sentences) {
		m.detect(text, list, c)
	}
	if c == sentences && m.detector != nil && m.failure == nil {
		m.failure = m.askDetector(text)
	}
	m.findLearned(text, list, c)
	if len(m.found) > 1 {
		slices.SortFunc(m.found, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end, len(b.token)-len(a.token)) })
	}
	return m.found
}

func hasDigitOrAt(text string) bool {
	for i := range len(text) {
		if c := text[i]; isDigit(c) || c == '@' {
			return true
		}
	}
	return false
}

func (m *message) detect(text string, list []words.Word, c class) {
	depth := detect.Shapes
	if c == fixed {
		depth = detect.Certain
	} else if c == sentences && (len(list) == 1 || hasSpace(text)) { // not a path or a key
		depth = detect.Sentences
	}
	for _, s := range m.finder.Find(text, list, depth) {
		found := match{start: s.Start, end: s.End, rule: detected[s.Kind]}
		switch value := text[s.Start:s.End]; s.Kind {
		case detect.Email, detect.IBAN, detect.NationalID:
			found.token = m.pseudonym(normalID(value))
		case detect.RecordNumber:
			found.token = m.pseudonym(value)
		case detect.Name:
			m.learnMention(list, s)
		default:
		}
		m.found = append(m.found, found)
	}
}

// learnMention learns a name that was detected in free text, since a later sentence may use only the surname.
func (m *message) learnMention(list []words.Word, s detect.Span) {
	i, _ := slices.BinarySearchFunc(list, s.Start, func(w words.Word, start int) int { return w.Start - start })
	for ; i < len(list) && list[i].End <= s.End; i++ {
		w := &list[i]
		switch everyday, known := detect.IsEveryday(w.Hash); {
		case w.Len() < shortestLearned, everyday && (!known || !w.Capital || !w.Lower):
		case w.Capital:
			m.learnPhrase(list[i:i+1], partOfName|needsCapital, "")
		default:
			m.learnPhrase(list[i:i+1], partOfName, "")
		}
	}
}

func (m *message) askDetector(text string) error {
	spans, err := m.detector.Detect(m.ctx, text)
	for _, s := range spans {
		if s.Start < 0 || s.End <= s.Start || s.End > len(text) || !utf8.RuneStart(text[s.Start]) || s.End < len(text) && !utf8.RuneStart(text[s.End]) {
			return errors.New("a span is empty, is outside its text or splits a character; spans count bytes")
		}
		m.found = append(m.found, match{start: s.Start, end: s.End, rule: byDetector})
	}
	return err
}

func (m *message) findLearned(text string, list []words.Word, c class) {
	if m.learned.Len() == 0 {
		return
	}
	others, names := len(m.found), 0
	for i := range list {
		first := &list[i]
		key := first.Hash
		for j := i; ; {
			p, ok := m.learned.Get(key)
			if p.traits&wholeValue != 0 && (first.Capital || p.traits&needsCapital == 0) && (p.traits&particular != 0 || c != fixed && !withinNumber(text, first.Start, list[j].End)) {
				if m.found = append(m.found, match{first.Start, list[j].End, m.tokenOf(p), seenBefore}); p.traits&partOfName != 0 {
					names++
				}
			}
			if j++; !ok || j == len(list) {
				break
			}
			key = words.Chain(key, list[j].Hash)
		}
	}
	// Keep the company name "Jones Hospital" even if the message names a doctor Jones.
	if c == firm && names > 0 && names == len(m.found) && others == 0 && m.bearerOf(text) == detect.Organisation {
		m.found = m.found[:0]
	}
}

// withinNumber reports whether digits are only a part of a number or a code, as 140 is of 140.5.
func withinNumber(text string, start, end int) bool {
	joins := func(c byte) bool { return c == '.' || c == ',' || c == '-' }
	return isDigit(text[start]) && start > 1 && joins(text[start-1]) && isDigit(text[start-2]) ||
		isDigit(text[end-1]) && end+1 < len(text) && joins(text[end]) && isDigit(text[end+1])
}

// replace returns text with its matches replaced. Overlapping matches are replaced as one, so that no fragment remains.
func (m *message) replace(text string, found []match, c class, hidden string) string {
	var out strings.Builder
	out.Grow(len(text) + pseudonymLength)
	at := 0
	for _, f := range found {
		if f.start >= at {
			if f.token == "" && c == link {
				f.token = m.pseudonym(words.Plain(text[f.start:f.end]))
			}
			out.WriteString(text[at:f.start])
			out.WriteString(cmp.Or(f.token, hidden))
		}
		at = max(at, f.end)
	}
	out.WriteString(text[at:])
	return out.String()
}

const pseudonymLength = len(pseudonym.Mark) + 16

// coversDigits reports whether text has matches, and too few digits outside them to identify anybody.
func coversDigits(text string, found []match) bool {
	const few = 4
	left, at := 0, 0
	for _, f := range found {
		left += countDigits(text[min(at, f.start):f.start])
		at = max(at, f.end)
	}
	return len(found) > 0 && left+countDigits(text[at:]) <= few
}

var separators = strings.NewReplacer(" ", "", "-", "", ".", "")

// normalID normalises an identifier, so that all its spellings get the same pseudonym.
func normalID(id string) string {
	if strings.Contains(id, "@") || strings.Contains(id, "%40") {
		return strings.ToLower(strings.Replace(id, "%40", "@", 1))
	}
	return strings.ToUpper(separators.Replace(strings.ReplaceAll(id, "\u00a0", "")))
}

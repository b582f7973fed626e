package redact

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// phrases are the values that a message has given up, as runs of words, by their first word.
type phrases map[string][]phrase

type phrase struct {
	words       []string
	replacement string
}

// A span is a part of a text, and what replaces it.
type span struct {
	start, end int
	text       string
}

func (p *phrases) add(value, replacement string) {
	const longest = 12 // a longer value is prose, which does not recur word for word
	found := words(value)
	if len(found) == 0 || len(found) > longest {
		return
	}
	next := phrase{replacement: replacement}
	for _, w := range found {
		next.words = append(next.words, w.text)
	}
	if *p == nil {
		*p = phrases{}
	}
	known := (*p)[next.words[0]]
	if i := slices.IndexFunc(known, func(k phrase) bool { return slices.Equal(k.words, next.words) }); i < 0 {
		(*p)[next.words[0]] = append(known, next)
	} else if replacement != masked {
		known[i] = next // a pseudonym keeps references joinable
	}
}

var titles = nameSet("dr dra mr mrs ms sr sra prof de del la las los el van von der den da di du le and")

// learnRemoved learns a removed value. A name recurs in parts, so each of its words counts too.
func (m *message) learnRemoved(field, value string) {
	if len(value) < 2 {
		return
	}
	m.learned.add(value, masked)
	if field = plain(field); strings.Contains(field, "name") || field == "display" || field == "contactperson" {
		for _, w := range words(value) {
			if len(w.text) > 1 && !titles[w.text] {
				m.learned.add(w.text, masked)
			}
		}
	}
}

// words returns the runs of letters and digits in text, in lower case and without accents.
func words(text string) []span {
	var found []span
	start := -1
	for i, r := range text + " " {
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == utf8.RuneError
		if inWord && start < 0 {
			start = i
		} else if !inWord && start >= 0 {
			found, start = append(found, span{start, i, fold(text[start:i])}), -1
		}
	}
	return found
}

func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(word))
}

func (p phrases) find(text string) []span {
	if len(p) == 0 {
		return nil
	}
	var found []span
	all := words(text)
	for i, first := range all {
		for _, known := range p[first.text] {
			run := all[i:min(len(all), i+len(known.words))]
			if slices.EqualFunc(run, known.words, func(s span, word string) bool { return s.text == word }) {
				found = append(found, span{first.start, run[len(run)-1].end, known.replacement})
			}
		}
	}
	return found
}

// identifies reports whether the name of a member or header is itself personal data. A masked value
// does not count, or a patient called Page would cost the message its "page" member.
func (m *message) identifies(name string) bool {
	return m.profile != "" && len(detect(name)) > 0 ||
		slices.ContainsFunc(m.learned.find(name), func(s span) bool { return s.text != masked })
}

// scrub replaces what has been learned or is detected in text. All matches are found first, and
// those that overlap go as one, so that no fragment is left.
func (m *message) scrub(text string) string {
	found := m.learned.find(text)
	if m.profile != "" {
		found = append(found, detect(text)...)
	}
	if len(found) == 0 {
		return text
	}
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	at := 0
	for _, s := range found {
		if s.start >= at {
			out.WriteString(text[at:s.start] + s.text)
		}
		at = max(at, s.end)
	}
	return out.String() + text[at:]
}

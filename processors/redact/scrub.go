package redact

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// phrases are the values that a message has given up, as runs of words. Each beginning of a run is
// an entry too, so that a search costs the same however many there are.
type phrases struct {
	entries map[uint64]phrase
	tokens  map[uint64]string // the pseudonyms of those that do not get the mask
	firsts  [16]uint64        // a filter on first words, which spares most words the map
}

type phrase struct {
	whole  bool // a value ends here
	strong bool // it is too particular to recur by chance
}

func (p *phrases) reset() {
	if p.firsts = [16]uint64{}; len(p.entries) > 256 {
		p.entries, p.tokens = nil, nil // clearing a large map costs its size, for ever after
	}
	clear(p.entries)
	clear(p.tokens)
}

func (p *phrases) mayStart(hash uint64) bool { return p.firsts[hash>>60]&(1<<(hash>>54&63)) != 0 }

func chain(before, next uint64) uint64 { return (before*hashPrime + 1) ^ next }

func (p *phrases) add(words []word, strong bool, token string) {
	if p.entries == nil {
		p.entries, p.tokens = map[uint64]phrase{}, map[uint64]string{}
	}
	key := words[0].hash
	p.firsts[key>>60] |= 1 << (key >> 54 & 63)
	for _, w := range words[1:] {
		if _, ok := p.entries[key]; !ok {
			p.entries[key] = phrase{}
		}
		key = chain(key, w.hash)
	}
	if p.entries[key] = (phrase{true, strong}); token != "" {
		p.tokens[key] = token
	}
}

// titles are the words in a name that are not the name.
var titles = nameSet(`dr dra mr mrs ms mme mlle sr sra jr prof md do rn phd herr frau doctor nurse patient practitioner unknown test
	de del la las los el van von der den da di du le and of the`)

// shortestLearned keeps a value such as 1 from wiping out every set ID and count.
const shortestLearned = 3

// learnValue records a value that is to be scrubbed wherever else it appears.
func (m *message) learnValue(value string, how learning, token string) {
	const longest = 24 // words; more is prose, which does not recur word for word
	value = strings.TrimPrefix(strings.TrimPrefix(value, "tel:"), "mailto:")
	words, digits := m.splitWords(value), countDigits(value)
	if len(words) == 0 || len(words) > longest {
		return
	}
	if how == learnWords {
		for i, w := range words {
			if part := value[w.start:w.end]; utf8.RuneCountInString(part) > 1 && !isDigit(part[0]) && !isTitle(part) {
				m.learned.add(words[i:i+1], false, "")
			}
		}
		if len(words) > 1 && value[0] >= utf8.RuneSelf { // a name in Chinese is several words
			m.learned.add(words, false, "")
		}
		return
	}
	if len(value) < shortestLearned {
		return
	}
	m.learned.add(words, digits >= 6 || digits > 0 && len(value) >= 7, token)
	if digits >= 7 && len(words) > 1 { // a number also recurs without its separators
		joined := strings.Map(func(r rune) rune {
			if r < utf8.RuneSelf && isAlphanumeric(byte(r)) {
				return r
			}
			return -1
		}, value)
		m.learned.add(m.splitWords(joined), true, token)
	}
}

func isTitle(word string) bool {
	var lower [12]byte
	if len(word) > len(lower) {
		return false
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return titles[string(lower[:len(word)])]
}

type knownID struct{ value, token string }

// learnID returns the pseudonym of an identifier, and learns it unless it is an everyday word.
func (m *message) learnID(id string) string {
	if id == m.lastID.value && id != "" { // a message names its patient over and over
		return m.lastID.token
	}
	token := m.pseudonym(id)
	m.lastID = knownID{id, token}
	if countDigits(id) > 0 || len(id) > 7 {
		m.learnValue(id, learnValue, token)
	}
	if len(id) < shortestLearned || countDigits(id) == 0 {
		m.shortIDs = append(m.shortIDs, id)
	}
	return token
}

// A match is a part of a text that has to go.
type match struct {
	start, end int
	token      string // what replaces it, or "" for the mask
	rule       *rule
}

func (m *message) findLearned(text string, c class) (found []match) {
	if len(m.learned.entries) == 0 || c == fixed && (len(text) < 6 || countDigits(text) == 0) {
		return nil
	}
	words := m.splitWords(text)
	for i, first := range words {
		if !m.learned.mayStart(first.hash) {
			continue
		}
		key := first.hash
		for j := i; ; {
			ph, ok := m.learned.entries[key]
			if ph.whole && (ph.strong || c != fixed && !withinNumber(text, first.start, words[j].end)) {
				found = append(found, match{first.start, words[j].end, m.learned.tokens[key], seenBefore})
			}
			if j++; !ok || j == len(words) {
				break
			}
			key = chain(key, words[j].hash)
		}
	}
	return found
}

// withinNumber reports whether digits are only a part of a number or a code, as 140 is of 140.5.
func withinNumber(text string, start, end int) bool {
	joins := func(c byte) bool { return c == '.' || c == ',' || c == '-' }
	return isDigit(text[start]) && start > 1 && joins(text[start-1]) && isDigit(text[start-2]) ||
		isDigit(text[end-1]) && end+1 < len(text) && joins(text[end]) && isDigit(text[end+1])
}

// scrub replaces what has been learned or is detected in text, and returns the rule of the first
// change, or nil. All matches are found on the original text, and those that overlap go as one, so
// that no fragment is left.
func (m *message) scrub(text string, c class, hidden string) (string, *rule) {
	if len(text) < 2 {
		return text, nil
	}
	found := m.findLearned(text, c)
	if m.profile != "" {
		found = m.detect(text, c, found)
	}
	if len(found) == 0 {
		return text, nil
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end, len(b.token)-len(a.token)) })
	var out strings.Builder
	at := 0
	for _, f := range found {
		if f.start >= at {
			if f.token == "" && c == link {
				f.token = m.pseudonym(plain(text[f.start:f.end]))
			}
			out.WriteString(text[at:f.start])
			out.WriteString(cmp.Or(f.token, hidden))
		}
		at = max(at, f.end)
	}
	out.WriteString(text[at:])
	return out.String(), found[0].rule
}

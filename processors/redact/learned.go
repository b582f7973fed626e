package redact

import (
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// phrases are the values that a message has given up, as runs of words. Each beginning of a run is
// an entry too, so that a search costs the same however many there are.
type phrases struct {
	entries map[uint64]phrase
	tokens  map[uint64]string // the pseudonyms of those that do not get the mask
	firsts  [16]uint64        // a filter on first words, which spares most words the map
}

type phrase struct {
	whole   bool // a value ends here
	strong  bool // it is too particular to recur by chance
	name    bool // it is a word of somebody's name
	capital bool // it was found in a sentence, so it counts only where it has a capital letter too
}

func (p *phrases) reset() {
	if p.firsts = [16]uint64{}; len(p.entries) > 256 {
		p.entries, p.tokens = nil, nil // clearing a large map costs its size, for ever after
	}
	clear(p.entries)
	clear(p.tokens)
}

func (p *phrases) mayStart(hash uint64) bool { return p.firsts[hash>>60]&(1<<(hash>>54&63)) != 0 }

func (p *phrases) add(list []words.Word, ph phrase, token string) {
	if p.entries == nil {
		p.entries, p.tokens = map[uint64]phrase{}, map[uint64]string{}
	}
	key := list[0].Hash
	p.firsts[key>>60] |= 1 << (key >> 54 & 63)
	for _, w := range list[1:] {
		if _, ok := p.entries[key]; !ok {
			p.entries[key] = phrase{}
		}
		key = words.Chain(key, w.Hash)
	}
	if ph.capital && p.entries[key].whole {
		return
	}
	ph.whole = true
	if p.entries[key] = ph; token != "" {
		p.tokens[key] = token
	}
}

// shortestLearned keeps a value such as 1 from wiping out every set ID and count.
const shortestLearned = 3

// learnValue records a value that is to be scrubbed wherever else it appears.
func (m *message) learnValue(value string, how learning, token string) {
	const longest = 24 // words; more is prose, which does not recur word for word
	if how == learnWords && strings.IndexFunc(value, func(r rune) bool { return r < 'A' }) >= 0 {
		// Only a person's name recurs in parts. Those of a subject line or a department are everyday words.
		if bearer := m.bearerOf(value); bearer == detect.Nobody || bearer == detect.Organisation {
			how = learnValue
		}
	}
	value = strings.TrimPrefix(strings.TrimPrefix(value, "tel:"), "mailto:")
	list, digits := m.splitWords(value), countDigits(value)
	if len(list) == 0 || len(list) > longest {
		return
	}
	if how == learnWords {
		for i, w := range list {
			if part := value[w.Start:w.End]; utf8.RuneCountInString(part) > 1 && !isDigit(part[0]) && !detect.IsTitle(w) && !placeholders[w.Hash] {
				m.learned.add(list[i:i+1], phrase{name: true}, "")
			}
		}
		if len(list) > 1 && value[0] >= utf8.RuneSelf { // a name in Chinese is several words
			m.learned.add(list, phrase{name: true}, "")
		}
		return
	}
	if len(value) < shortestLearned {
		return
	}
	m.learned.add(list, phrase{strong: digits >= 6 || digits > 0 && len(value) >= 7}, token)
	if digits >= 7 && len(list) > 1 { // a number also recurs without its separators
		m.learned.add([]words.Word{{Hash: words.Hash(value)}}, phrase{strong: true}, token)
	}
}

// placeholders are the words in a name field that are no name, apart from titles.
var placeholders = hashSet("jr md phd practitioner unknown test")

func (m *message) splitWords(text string) []words.Word {
	m.words = words.Append(m.words[:0], text)
	return m.words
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

package redact

import (
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A phrase is a run of words that a message has given up. Each beginning of a run is an entry too, so
// that a search costs the same however many there are.
type phrase struct {
	traits traits
	token  int32 // the place from 1 of its pseudonym among the message's, unless it gets the mask
}

type traits uint8

const (
	wholeValue   traits = 1 << iota // a value ends here
	particular                      // it is too particular to recur by chance
	partOfName                      // it is a word of somebody's name
	needsCapital                    // it was found in a sentence, so it counts only where it has a capital letter too
)

func (m *message) learnPhrase(list []words.Word, has traits, token string) {
	key := list[0].Hash
	for k := 1; k < len(list); k++ {
		m.learned.At(key)
		key = words.Chain(key, list[k].Hash)
	}
	if p := m.learned.At(key); has&needsCapital == 0 || p.traits == 0 {
		if p.traits = has | wholeValue; token != "" && token != m.tokenOf(*p) {
			m.tokens = append(m.tokens, token)
			p.token = int32(len(m.tokens))
		}
	}
}

func (m *message) tokenOf(p phrase) string {
	if p.token == 0 {
		return ""
	}
	return m.tokens[p.token-1]
}

// shortestLearned keeps a value such as 1 from wiping out every set ID and count.
const shortestLearned = 3

// learnValue records a value that is to be scrubbed wherever else it appears.
func (m *message) learnValue(value string, how learning, token string) {
	const longest = 24 // words; more is prose, which does not recur word for word
	value = strings.TrimPrefix(strings.TrimPrefix(value, "tel:"), "mailto:")
	list := m.splitWords(value)
	if len(list) == 0 || len(list) > longest {
		return
	}
	// Only a person's name recurs in parts. Those of a subject line or a department are everyday words.
	if how == learnWords && (len(list) == 1 || m.bearerOf(value) != detect.Nobody && m.bearerOf(value) != detect.Organisation) {
		for i := range list {
			w := &list[i]
			if _, first := utf8.DecodeRuneInString(value[w.Start:]); w.Len() > first && !isDigit(value[w.Start]) && !detect.IsTitle(w.Hash) && !placeholders[w.Hash] {
				m.learnPhrase(list[i:i+1], partOfName, "")
			}
		}
		if len(list) > 1 && value[0] >= utf8.RuneSelf { // a name in Chinese is several words
			m.learnPhrase(list, partOfName, "")
		}
		return
	}
	if len(value) < shortestLearned {
		return
	}
	digits, has := countDigits(value), traits(0)
	if digits >= 6 || digits > 0 && len(value) >= 7 {
		has = particular
	}
	m.learnPhrase(list, has, token)
	if digits >= 7 && len(list) > 1 { // a number also recurs without its separators
		m.learnPhrase([]words.Word{{Hash: words.Hash(value)}}, particular, token)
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

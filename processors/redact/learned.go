package redact

import (
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A phrase is an entry in the table of learned values: a sequence of words that was found to be personal in this
// message, and is to be scrubbed wherever else it appears. Every prefix of a phrase has an entry too, so the cost of a
// search does not depend on the number of phrases.
type phrase struct {
	traits traits
	token  int32 // 1-based index of the phrase's pseudonym in message.tokens, or 0 for the mask
}

type traits uint8

const (
	wholeValue   traits = 1 << iota // a complete value, and not just a prefix
	particular                      // too distinctive to recur by chance
	partOfName                      // a word of a person's name
	needsCapital                    // found in free text, so it matches only where it is capitalised too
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

// shortestLearned is the minimum length of a learned value. Without it, a value such as 1 would be scrubbed from every
// HL7 set ID and every count.
const shortestLearned = 3

// learnValue records a value that is to be scrubbed wherever else it appears.
func (m *message) learnValue(value string, how learning, token string) {
	const longest = 24 // in words; anything longer is prose, which does not recur word for word
	value = strings.TrimPrefix(strings.TrimPrefix(value, "tel:"), "mailto:")
	list := m.splitWords(value)
	if len(list) == 0 || len(list) > longest {
		return
	}
	// Learn single words only from a person's name. The words of a subject line or a department are everyday words.
	if how == learnWords && (len(list) == 1 || m.bearerOf(value) != detect.Nobody && m.bearerOf(value) != detect.Organisation) {
		for i := range list {
			w := &list[i]
			if _, first := utf8.DecodeRuneInString(value[w.Start:]); w.Len() > first && !isDigit(value[w.Start]) && !detect.IsTitle(w.Hash) && !placeholders[w.Hash] {
				m.learnPhrase(list[i:i+1], partOfName, "")
			}
		}
		if len(list) > 1 && value[0] >= utf8.RuneSelf { // each character of a Chinese name is a word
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

// placeholders are the words, other than titles, that occur in name fields but are not names.
var placeholders = hashSet("jr md phd practitioner unknown test")

func (m *message) splitWords(text string) []words.Word {
	m.words = words.Append(m.words[:0], text)
	return m.words
}

type knownID struct{ value, token string }

// learnID returns the pseudonym of an identifier, and learns it unless it is an everyday word.
func (m *message) learnID(id string) string {
	if id == m.lastID.value && id != "" { // a message repeats its patient's ID many times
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

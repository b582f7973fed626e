package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is a run of letters and digits, with the FNV-1a hash of its plain form.
type word struct {
	start, end int
	hash       uint64
}

const (
	hashSeed  = 14695981039346656037
	hashPrime = 1099511628211

	accent   rune = -1 // belongs to a word, and does not count in it
	noLetter rune = 0
)

// latin has the folding of the Latin alphabets ready.
var latin = func() (table [0x250]rune) {
	for r := range table {
		table[r] = foldSlowly(rune(r))
	}
	return table
}()

// foldRune returns a letter or digit in lower case and without its accent, or accent, or noLetter.
func foldRune(r rune) rune {
	if int(r) < len(latin) {
		return latin[r]
	}
	return foldSlowly(r)
}

func foldSlowly(r rune) rune {
	switch {
	case unicode.IsMark(r):
		return accent
	case !unicode.IsLetter(r) && !unicode.IsDigit(r):
		return noLetter
	}
	if base := norm.NFKD.PropertiesString(string(r)).Decomposition(); base != nil {
		r, _ = utf8.DecodeRune(base)
	}
	const stroked, bare = "øłđıħ", "oldih" // these have no decomposition
	r = unicode.ToLower(r)
	if i := strings.IndexRune(stroked, r); i >= 0 {
		return rune(bare[i/2])
	}
	return r
}

// splitWords returns the words of text, in memory that the next call uses again. Chinese and
// Japanese have no spaces, so each of their characters is a word.
func (m *message) splitWords(text string) []word {
	words := m.words[:0]
	for i := 0; i < len(text); {
		start, hash, size := i, uint64(hashSeed), 1
		for ; i < len(text); i += size {
			r := rune(text[i])
			if size = 1; r >= utf8.RuneSelf {
				r, size = utf8.DecodeRuneInString(text[i:])
			}
			folded := foldRune(r)
			alone := r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
			if folded == noLetter || alone && i > start {
				break
			}
			if folded == 'ß' { // which is SS in capitals
				folded, hash = 's', (hash^'s')*hashPrime
			}
			if folded != accent {
				hash = (hash ^ uint64(folded)) * hashPrime
			}
			if alone {
				i += size
				break
			}
		}
		if i > start {
			words = append(words, word{start, i, hash})
		} else {
			i += size
		}
	}
	m.words = words
	return words
}

// plain reduces Patient_ID, patient-id and "Patient ID" to one name, with no accents.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r = foldRune(r); r == noLetter {
			return -1
		}
		return r
	}, strings.ReplaceAll(name, "ß", "ss"))
}

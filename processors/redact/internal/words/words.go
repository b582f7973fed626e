// Package words splits text into words that compare equal in any letter case, with or without accents.
package words

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Word is a run of letters and digits.
type Word struct {
	Start, End int
	// Hash is the FNV-1a hash of the word in lower case and without accents.
	Hash uint64
	// Digits is the number of ASCII digits in the word.
	Digits int32
	// Capital is set if the word starts with a capital letter, and Lower if it contains a lower-case letter.
	Capital, Lower bool
}

// Len returns the length in bytes.
func (w *Word) Len() int { return w.End - w.Start }

// IsNumber reports whether the word consists only of digits.
func (w *Word) IsNumber() bool { return int(w.Digits) == w.End-w.Start }

const (
	hashSeed  = 14695981039346656037
	hashPrime = 1099511628211

	accent   rune = -1 // a combining mark, which is part of a word but not of its hash
	noLetter rune = 0
)

// Chain extends the hash of a sequence of words, before, with the hash of the next word.
func Chain(before, next uint64) uint64 { return (before*hashPrime + 1) ^ next }

// Run returns the hash of a run of words.
func Run(list []Word) uint64 {
	hash := list[0].Hash
	for i := 1; i < len(list); i++ {
		hash = Chain(hash, list[i].Hash)
	}
	return hash
}

// latin is the precomputed result of fold for the Latin alphabets.
var latin = func() (table [0x250]rune) {
	for r := range table {
		table[r] = foldSlowly(rune(r))
	}
	return table
}()

// fold returns a letter or digit in lower case and without its accent. It returns the constant accent for a combining
// mark, and noLetter for any other character.
func fold(r rune) rune {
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

// Append adds the words of text to a list. Chinese and Japanese have no spaces, so each of their
// characters is a word.
func Append(list []Word, text string) []Word {
	if len(text) > 16*cap(list) { // growing step by step would copy a long text's words about five times
		list = slices.Grow(list, strings.Count(text, " ")*9/8)
	}
	for i := 0; i < len(text); {
		c := text[i]
		if c < utf8.RuneSelf && latin[c] == noLetter {
			i++
			continue
		}
		start, hash, digits, seen := i, uint64(hashSeed), int32(0), byte(0)
		for ; i < len(text) && text[i] < utf8.RuneSelf && latin[text[i]] != noLetter; i++ {
			b := text[i]
			hash = (hash ^ uint64(b|0x20)) * hashPrime
			digits += int32(^b >> 6 & 1)
			seen |= b & (b >> 1) // only a lower-case letter has both 0x40 and 0x20
		}
		list = append(list, Word{})
		w := &list[len(list)-1]
		w.Start, w.End, w.Hash, w.Digits, w.Capital, w.Lower = start, i, hash, digits, 'A' <= c && c <= 'Z', seen&0x20 != 0
		if i < len(text) && text[i] >= utf8.RuneSelf {
			if w.extend(text); w.End == start {
				_, size := utf8.DecodeRuneInString(text[i:])
				list, i = list[:len(list)-1], i+size
			} else {
				i = w.End
			}
		}
	}
	return list
}

// extend reads the rest of a word that is not all ASCII.
func (w *Word) extend(text string) {
	for w.End < len(text) {
		r, size := rune(text[w.End]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[w.End:])
		}
		folded := fold(r)
		alone := r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
		if folded == noLetter || alone && w.End > w.Start {
			return
		}
		if folded == 'ß' { // ß is written SS in capitals
			folded, w.Hash = 's', (w.Hash^'s')*hashPrime
		}
		if folded != accent {
			w.Hash = (w.Hash ^ uint64(folded)) * hashPrime
		}
		if '0' <= r && r <= '9' {
			w.Digits++
		}
		w.Capital = w.Capital || w.End == w.Start && unicode.IsUpper(r)
		w.Lower = w.Lower || unicode.IsLower(r)
		if w.End += size; alone {
			return
		}
	}
}

// Hash returns the hash that the letters and digits of text would have as one word.
func Hash(text string) uint64 {
	hash := uint64(hashSeed)
	for _, r := range text {
		if r = fold(r); r == 'ß' {
			r, hash = 's', (hash^'s')*hashPrime
		}
		if r > noLetter {
			hash = (hash ^ uint64(r)) * hashPrime
		}
	}
	return hash
}

// Plain reduces Patient_ID, patient-id and "Patient ID" to one name, with no accents.
func Plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r = fold(r); r == noLetter {
			return -1
		}
		return r
	}, strings.ReplaceAll(name, "ß", "ss"))
}

// Lists parses a file of word lists, and yields each word together with the name of its list. In the file, a list
// starts with its name and a colon, and # starts a comment.
func Lists(file string) iter.Seq2[string, string] {
	return func(yield func(list, word string) bool) {
		list := ""
		for line := range strings.Lines(file) {
			line, _, _ = strings.Cut(line, "#")
			for word := range strings.FieldsSeq(line) {
				if name, ok := strings.CutSuffix(word, ":"); ok {
					list = name
				} else if !yield(list, word) {
					return
				}
			}
		}
	}
}

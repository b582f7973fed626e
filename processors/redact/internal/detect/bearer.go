package detect

import (
	"slices"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// Bearer is the kind of owner that a name suggests, such as a person or an organisation.
type Bearer uint8

const (
	// Nobody means that the value does not look like a name, as with #1001 or a URL.
	Nobody Bearer = iota
	// Anybody means that the value could be a name, but nothing shows whose.
	Anybody
	// Somebody means that the value is probably a person's name: several capitalised words that are not everyday words.
	Somebody
	// Person means that the name has a title or a known given name.
	Person
	// Organisation means that the name has a legal form, or a word such as Hospital.
	Organisation
)

// BearerOf classifies a value that consists only of a name.
func (f *Finder) BearerOf(value string) Bearer {
	const mostWords = 12
	f.own = words.Append(f.own[:0], value[:min(len(value), 256)])
	f.begin(value, f.own)
	defer f.begin("", nil)
	if len(f.words) == 0 || len(f.words) > mostWords || isTechnical(value) {
		return Nobody
	}
	if len(f.words) > 1 && rolesOf(words.Run(f.words))&organisation != 0 {
		return Organisation
	}
	bearer, letters, others, known := Anybody, 0, 0, lexicon()
	for i := range f.words {
		f.roles = append(f.roles, f.lookUp(known, i))
	}
	for i, r := range f.roles {
		w := &f.words[i]
		if f.isLegalForm(i) || r&organisation != 0 && r&(given|surname|particle) == 0 && !f.is(0, title) || f.word(i) == "o" && f.word(i-1) == "o" {
			return Organisation
		}
		letters += w.Len() - 2*int(w.Digits)
		if r&given != 0 && (r&everyday == 0 || f.is(len(f.words)-1, surname) && len(f.words) > 1) || i == 0 && r&title != 0 && r&common == 0 && len(f.words) > 1 {
			bearer = Person
		} else if r&everyday != 0 && r&(given|surname|particle|title) == 0 && w.Len() > 2 {
			others++
		}
	}
	if letters < 0 || letters == 0 && f.words[0].Digits > 0 || others > 2 {
		return Nobody
	} else if others > 0 {
		return Anybody
	} else if n := len(f.words); bearer == Anybody && n > 1 && n <= 4 && f.isUnlisted(run{next: n, parts: n}) {
		return Somebody
	}
	return bearer
}

// isTechnical reports whether a value has punctuation typical of a URL, a path or a setting.
func isTechnical(value string) bool {
	slashes := 0
	for i := range len(value) {
		switch value[i] {
		case '=', ':', '{', '}', '<', '>', '@':
			return true
		case '/':
			slashes++
		}
	}
	return slashes > 1
}

// HasName reports whether text contains a known given name or surname that is not also an everyday word.
func (f *Finder) HasName(text string) bool {
	f.own = words.Append(f.own[:0], text)
	return slices.ContainsFunc(f.own, func(w words.Word) bool {
		r := rolesOf(w.Hash)
		return r&(given|surname) != 0 && r&everyday == 0
	})
}

package detect

import (
	_ "embed" // for the word lists
	"slices"
	"sync"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A role is what a word says of itself or its neighbours. One may have several. cues.txt explains each.
type role uint64

const (
	common role = 1 << iota
	given
	surname
	title
	relation
	particle
	preposition
	agent
	talkVerb
	contactVerb
	personVerb
	medical
	eponym
	organisation
	legalForm
	streetBefore
	streetAfter
	dwelling
	residence
	phone
	record
	national
	account
	business
	birth
	month
	age
	years
	unit
	filler
	abbreviation
	taken     // it is part of something that has been found
	reachable // that is a phone number or an e-mail address

	// everyday are the roles that show a word to be more than a name.
	everyday = (taken<<1 - 1) &^ (given | surname | eponym)
)

var roleNames = map[string]role{
	"common": common, "given": given, "surname": surname, "title": title, "relation": relation, "particle": particle,
	"preposition": preposition, "agent": agent, "talkVerb": talkVerb, "contactVerb": contactVerb, "personVerb": personVerb, "medical": medical,
	"eponym": eponym, "organisation": organisation, "legalForm": legalForm, "streetBefore": streetBefore, "streetAfter": streetAfter,
	"dwelling": dwelling, "residence": residence, "phone": phone, "record": record, "national": national, "account": account,
	"business": business, "birth": birth, "month": month, "age": age, "years": years, "unit": unit, "filler": filler,
	"abbreviation": abbreviation,
}

var (
	//go:embed cues.txt
	cueLists string
	//go:embed names.txt
	nameLists string
)

// lexicon has the roles of each listed word, by its hash.
var lexicon = sync.OnceValue(func() *words.Table[role] {
	all := &words.Table[role]{}
	for _, file := range [...]string{cueLists, nameLists} {
		for list, word := range words.Lists(file) {
			*all.At(words.Run(words.Append(nil, word))) |= roleNames[list]
		}
	}
	return all
})

// role returns the roles of word i, which may lie outside the text.
func (f *Finder) role(i int) role {
	if uint(i) < uint(len(f.roles)) {
		return f.roles[i]
	}
	return f.lookUpOne(i)
}

func (f *Finder) lookUpOne(i int) role {
	if !f.has(i) {
		return 0
	}
	return f.lookUp(lexicon(), i)
}

func (f *Finder) is(i int, r role) bool { return f.role(i)&r != 0 }

// lookUp gives the last letter of an abbreviation such as d.o.b. or y/o the roles of all of it.
func (f *Finder) lookUp(known *words.Table[role], i int) role {
	const longest = 4
	w := &f.words[i]
	if w.IsNumber() {
		return 0
	}
	r, _ := known.Get(w.Hash)
	if r != 0 && w.Len() <= 3 && f.gap(i) == "/" && r&(phone|legalForm) == 0 { // as in mg/dl and 4.570/ul
		r = r&years | unit
	}
	for first := i; first > max(0, i+1-longest) && w.Len() == 1 && f.words[first-1].Len() == 1; first-- {
		if gap := f.gap(first); gap != "." && gap != "/" {
			break
		}
		joined, _ := known.Get(words.Hash(f.text[f.words[first-1].Start:w.End]))
		r |= joined & (birth | years | legalForm | national | record | phone | dwelling)
	}
	return r
}

func (f *Finder) lookUpAll() {
	known, lower, titled := lexicon(), 0, 0
	f.roles = slices.Grow(f.roles, len(f.words))
	for i := range f.words {
		f.roles = append(f.roles, f.lookUp(known, i))
		if w := &f.words[i]; w.Lower && w.Digits == 0 && f.roles[i]&unit == 0 {
			if lower++; w.Capital && (i > 0 || f.roles[i]&everyday == 0) {
				titled++
			}
		}
	}
	f.caseless = lower == 0 || titled == 0
}

func rolesOf(hash uint64) role {
	r, _ := lexicon().Get(hash)
	return r
}

// IsEveryday reports whether a word means something apart from being a name, as Hope or Campos does, and
// whether it is known as a name too.
func IsEveryday(hash uint64) (isEveryday, isName bool) {
	r := rolesOf(hash)
	return r&everyday != 0, r&(given|surname) != 0
}

// IsTitle reports whether a word stands with a name and is not itself one, as Dr or van does.
func IsTitle(hash uint64) bool {
	r := rolesOf(hash)
	return r&(title|particle|relation|preposition|filler) != 0 && r&(given|surname) == 0
}

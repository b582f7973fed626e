package detect

import (
	_ "embed" // for the word lists
	"slices"
	"sync"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A role is a bit set of the word lists that a word is in, such as titles or surnames. A role is evidence about the
// word itself or about its neighbours. cues.txt explains each list.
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
	taken     // the word is part of a finding
	reachable // the word is part of a phone number or an e-mail address

	// everyday is the set of roles that show that a word has a use other than as a name.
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

// lexicon returns the roles of each listed word, keyed by the word's hash.
var lexicon = sync.OnceValue(func() *words.Table[role] {
	all := &words.Table[role]{}
	for _, file := range [...]string{cueLists, nameLists} {
		for list, word := range words.Lists(file) {
			*all.At(words.Run(words.Append(nil, word))) |= roleNames[list]
		}
	}
	return all
})

// role returns the roles of word i, or 0 if i is out of range.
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

// lookUp returns the roles of word i. The last letter of an abbreviation such as d.o.b. or y/o gets the roles of the
// whole abbreviation.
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

// IsEveryday reports whether a word has a meaning other than as a name, as Hope and Campos do, and whether the word is
// also a known name.
func IsEveryday(hash uint64) (isEveryday, isName bool) {
	r := rolesOf(hash)
	return r&everyday != 0, r&(given|surname) != 0
}

// IsTitle reports whether a word accompanies a name without being a name itself, like Dr or van.
func IsTitle(hash uint64) bool {
	r := rolesOf(hash)
	return r&(title|particle|relation|preposition|filler) != 0 && r&(given|surname) == 0
}

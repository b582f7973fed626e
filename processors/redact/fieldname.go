package redact

import (
	_ "embed" // for the word lists
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A meaning is what a field's name says that it holds. Of two in one name, the earlier wins.
type meaning uint8

const (
	unknownField meaning = iota
	contactField
	nationalID
	accountField
	personsName // always a person's
	birthField
	patientsID
	streetField
	townField // a place that is personal only with somebody in it
	anyName   // a person's, a company's or a thing's
	secretField
	attachmentField
	taxNumber // a person's or a company's
	anyID
	codeField
	noteField  // free text that is left out if it cannot stay
	proseField // free text that is masked then
	ageField
	timeField
	resultField   // a measurement or an amount
	labelField    // names a kind of thing, and nobody
	businessField // a vocabulary says that it is not personal
	namePart      // first or last, which beside a birth date is a name
	placeWord
	partyField // the name is a party's alone, as in "patient"
	fillerWord
	flagWord // as in isMobile
)

// A party is whom an object, or a part of a field's name, is about.
type party uint8

const (
	nobody party = iota
	paper        // an order or a report, whose own number and name are nobody's
	thing
	company
	trader // a company, unless it shows itself to be a person
	payer  // an insurer in health data, and elsewhere a buyer
	buyer  // private, unless it shows itself to be a company
	recipient
	staff // the name goes, and the ID stays, since an audit needs it
	person
	patient
)

// A field is what a name means.
type field struct {
	meaning meaning
	party   party
	// mark is what its presence makes of the party that it is in.
	mark  party
	signs signs
}

// signs say how far a name can be trusted.
type signs uint8

const (
	sureName      signs = 1 << iota // its main word is known, so the value need not confirm it
	wholeName                       // all of its words are
	exactName                       // it is one known word
	weakName                        // that word has other meanings too
	extensionName                   // a vocabulary does not know what is within it
)

func (f field) sure() bool  { return f.signs&sureName != 0 }
func (f field) whole() bool { return f.signs&wholeName != 0 }
func (f field) exact() bool { return f.signs&exactName != 0 }
func (f field) weak() bool  { return f.signs&weakName != 0 }

// isPersonal reports whether the meaning is one that tells who somebody is.
func (m meaning) isPersonal() bool { return m != unknownField && m <= anyName }

var wordLists = map[string]field{
	"personsName": {meaning: personsName}, "namePart": {meaning: namePart}, "anyName": {meaning: anyName}, "street": {meaning: streetField},
	"town": {meaning: townField}, "contact": {meaning: contactField}, "nationalID": {meaning: nationalID}, "patientsID": {meaning: patientsID},
	"anyID": {meaning: anyID}, "account": {meaning: accountField}, "birth": {meaning: birthField}, "secret": {meaning: secretField},
	"attachment": {meaning: attachmentField}, "note": {meaning: noteField}, "prose": {meaning: proseField}, "taxNumber": {meaning: taxNumber},
	"label": {meaning: labelField}, "result": {meaning: resultField}, "code": {meaning: codeField}, "time": {meaning: timeField},
	"age": {meaning: ageField}, "place": {meaning: placeWord}, "filler": {meaning: fillerWord}, "flag": {meaning: flagWord},
	"weakResult": {meaning: resultField, signs: weakName}, "weakProse": {meaning: proseField, signs: weakName},
	"weakPersonsName": {meaning: personsName, signs: weakName}, "firmName": {meaning: anyName, signs: weakName},
	"weakPerson": {meaning: partyField, party: person, signs: weakName}, "weakStaff": {meaning: partyField, party: staff, signs: weakName},
	"weakBuyer":   {meaning: partyField, party: buyer, signs: weakName},
	"weakPatient": {meaning: partyField, party: patient, signs: weakName},
	"patient":     {meaning: partyField, party: patient}, "person": {meaning: partyField, party: person}, "staff": {meaning: partyField, party: staff},
	"buyer": {meaning: partyField, party: buyer}, "payer": {meaning: partyField, party: payer}, "recipient": {meaning: partyField, party: recipient},
	"trader": {meaning: partyField, party: trader}, "company": {meaning: partyField, party: company}, "thing": {meaning: partyField, party: thing},
	"paper": {meaning: partyField, party: paper},
}

var (
	//go:embed fieldnames/headlast.txt
	headLastWords string
	//go:embed fieldnames/headfirst.txt
	headFirstWords string
)

// dictionaries has the words of the languages that put a name's main word last, and of those that put it first.
var dictionaries = sync.OnceValues(func() (headLast, headFirst map[string]field) {
	read := func(file string) map[string]field {
		all := map[string]field{}
		for list, word := range words.Lists(file) {
			all[word] = wordLists[list]
		}
		return all
	}
	return read(headLastWords), read(headFirstWords)
})

// A term is a word of a field's name, or several that mean one thing.
type term struct {
	field
	headFirst bool
}

// lookUpTerm looks a word up, in the singular too. At the start of a name, data is Italian for a date.
func lookUpTerm(letters string, leads bool) (t term, ok bool) {
	headLast, headFirst := dictionaries()
	last, isLast := headLast[letters]
	first, isFirst := headFirst[letters]
	switch {
	case isFirst && (!isLast || leads && last.meaning == fillerWord):
		return term{first, true}, true
	case !isLast && len(letters) > 4 && letters[len(letters)-1] == 's':
		return lookUpTerm(letters[:len(letters)-1], false)
	}
	return term{field: last}, isLast
}

// lookUpField tells what a field's name means.
func (m *message) lookUpField(name string) field {
	const longest, remembered = 64, 2048
	if name == "" || len(name) > longest {
		return field{}
	}
	key := maphash.String(m.seed, name) // a name could be somebody's data, so it is not kept
	f, ok := m.fields.Get(key)
	if !ok {
		if f = interpret(termsOf(name)); m.fields.Len() == remembered {
			m.fields.Clear()
		}
		*m.fields.At(key) = f
	}
	return f
}

// termsOf splits a name at its separators and capitals, then what is left at the words that are known,
// so that DATANASCITA means what dataNascita does.
func termsOf(name string) (terms []term) {
	if len(name) > 2 && strings.EqualFold(name[:2], "x-") {
		name = name[2:]
	}
	if t, ok := lookUpTerm(words.Plain(name), false); ok {
		return []term{t}
	}
	var parts []string
	runes, start := []rune(name), 0
	for i := range len(runes) + 1 {
		ends := i == len(runes) || !unicode.IsLetter(runes[i]) && !unicode.IsMark(runes[i])
		if ends || i > start && unicode.IsUpper(runes[i]) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			parts = append(parts, splitCompound(words.Plain(string(runes[start:i])))...)
			if start = i; ends {
				start++
			}
		}
	}
	for len(parts) > 0 {
		t, n := longestTerm(parts, len(terms) == 0)
		terms, parts = append(terms, t), parts[n:]
	}
	return terms
}

// longestTerm returns the term that some words start with, and how many of them it takes.
func longestTerm(parts []string, leads bool) (best term, n int) {
	const mostWords = 4
	best, _ = lookUpTerm(parts[0], leads && len(parts) > 1)
	all, bare := parts[0], parts[0]
	for i := 1; i < min(len(parts), mostWords); i++ {
		if all += parts[i]; len(parts[i]) > 5 || !isFiller(parts[i]) {
			bare += parts[i]
		}
		if t, ok := lookUpTerm(all, false); ok {
			best, n = t, i
		} else if t, ok := lookUpTerm(bare, false); ok && strings.HasSuffix(bare, parts[i]) {
			best, n = t, i
		}
	}
	return best, n + 1
}

func isFiller(word string) bool {
	t, _ := lookUpTerm(word, false)
	return t.meaning == fillerWord
}

var shortHeads = nameSet("name naam mail code date time type")

// splitCompound returns the fewest known words that make up some letters. If none do, it cuts off a
// long known word at either end: a short one is there by chance, as city is in ethnicity.
func splitCompound(letters string) []string {
	const long = 5
	isKnown := func(part string) bool { _, ok := lookUpTerm(part, false); return ok }
	fewest := make([][]string, len(letters)+1)
	for end := 1; end <= len(letters); end++ {
		for start := range end - 1 {
			if (start == 0 || fewest[start] != nil) && isKnown(letters[start:end]) && (fewest[end] == nil || len(fewest[start])+1 < len(fewest[end])) {
				fewest[end] = append(slices.Clone(fewest[start]), letters[start:end])
			}
		}
	}
	if all := fewest[len(letters)]; letters == "" || all != nil && (len(all) < 3 || len(letters) >= 3*len(all)) {
		return all
	}
	for n := len(letters) - 1; n >= long-1; n-- {
		if tail := letters[len(letters)-n:]; isKnown(tail) && (n >= long || shortHeads[tail]) {
			return append(splitCompound(letters[:len(letters)-n]), tail)
		} else if n >= long && isKnown(letters[:n]) && len(letters)-n > 2 {
			return append([]string{letters[:n]}, splitCompound(letters[n:])...)
		}
	}
	return []string{letters}
}

// interpret tells what the terms of a name mean together.
func interpret(terms []term) field {
	if len(terms) > 1 && terms[0].meaning == flagWord {
		return field{meaning: labelField, signs: sureName}
	}
	exact := len(terms) == 1
	headFirst := len(terms) > 0 && terms[0].headFirst || len(terms) > 1 && terms[len(terms)-1].headFirst
	terms = slices.DeleteFunc(terms, func(t term) bool { return t.meaning >= fillerWord })
	if len(terms) > 1 && slices.ContainsFunc(terms, func(t term) bool { return !t.weak() && t.meaning.isPersonal() }) {
		terms = slices.DeleteFunc(terms, func(t term) bool { return t.weak() && t.party == nobody && !t.meaning.isPersonal() })
	}
	if len(terms) == 0 {
		return field{}
	} else if !headFirst {
		slices.Reverse(terms)
	}
	has := func(m meaning) bool { return slices.ContainsFunc(terms, func(t term) bool { return t.meaning == m }) }
	head := terms[0]
	f := field{meaning: head.meaning}
	switch {
	case head.meaning == unknownField:
	case exact:
		f.signs = sureName | wholeName | exactName | head.signs
	case has(unknownField):
		f.signs = sureName
	default:
		f.signs = sureName | wholeName
	}
	for _, t := range terms {
		if t.meaning != unknownField && (f.meaning == unknownField || t.meaning < f.meaning) {
			f.meaning = t.meaning
		}
	}
	for _, t := range terms {
		// The party nearest to the main word counts, but an order's customer is a customer. A tenant has a name, but tenantId is nobody's.
		counts := !t.weak() || t.party == patient && f.whole() || t.party != patient && (f.meaning.isPersonal() || t == head)
		if counts && (f.party == nobody || f.party == paper && t.party >= payer && head.party == paper) {
			f.party = t.party
		}
	}
	switch {
	case has(birthField) && (head.meaning == timeField || head.meaning == birthField) && !has(anyName) && !has(placeWord) && !has(townField):
		f.meaning = birthField
	case head.meaning >= noteField && head.meaning <= labelField: // phoneType and birthWeight are no phone and no birth
		f.meaning = head.meaning
	case has(birthField) && has(anyName), has(namePart) && has(anyName) && f.party == nobody && f.whole():
		f.meaning = personsName
	case has(birthField) && (has(placeWord) || has(townField)):
		f.meaning, f.party = townField, max(f.party, person)
	case f.meaning == personsName && slices.ContainsFunc(terms, func(t term) bool { return t.meaning == anyName && t.weak() }): // a surname or a firm's name
		f.meaning, f.signs = anyName, sureName|wholeName|exactName
	case f.meaning == nationalID && has(taxNumber): // cpfCnpj is either
		f.meaning = taxNumber
	case f.meaning == codeField && f.party >= payer:
		f.meaning = anyID
	case f.meaning == anyName && f.party == nobody && (has(labelField) || has(timeField) || has(codeField)):
		f.party = thing
	case head.meaning == partyField && !f.meaning.isPersonal() && f.meaning != taxNumber && f.meaning != anyID:
		f.meaning = partyField
	case !f.sure() && f.party != nobody && f.meaning > codeField:
		f.meaning = partyField
	case !f.sure() && f.meaning > codeField, f.meaning == placeWord, f.meaning == namePart && !exact:
		f.meaning = unknownField
	}
	return f
}

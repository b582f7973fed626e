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

// A meaning is the kind of data that a field contains, according to the field's name. If the words of a name have
// several meanings, the one that is declared first here wins.
type meaning uint8

const (
	unknownField meaning = iota
	contactField
	nationalID
	accountField
	personsName // a name that is always a person's
	birthField
	patientsID
	streetField
	townField // a place, which is personal only as part of a person's data
	anyName   // the name of a person, a company or a thing
	secretField
	attachmentField
	taxNumber // a person's or a company's
	anyID
	codeField
	noteField  // free text that is removed when free text is dropped
	proseField // free text that is masked when free text is dropped
	ageField
	timeField
	resultField   // a measurement or an amount
	labelField    // names a kind of thing, not a person
	businessField // a vocabulary says that it is not personal
	namePart      // the word first or last, which means a name if the object is a person
	placeWord
	partyField // the name only identifies a party, as in "patient"
	fillerWord
	flagWord // a word that makes the field a boolean, such as "is" in isMobile
)

// A party is the kind of subject that an object, or a word in a field's name, describes. The order matters: the code
// compares parties, and those from buyer onwards are treated as private individuals.
type party uint8

const (
	nobody party = iota
	paper        // a document such as an order or a report, whose own number and name are not personal
	thing
	company
	trader // a company, unless its fields show that it is a person
	payer  // an insurer in health data, and a buyer elsewhere
	buyer  // a private person, unless its fields show that it is a company
	recipient
	staff // the name is removed, but the ID is kept because an audit needs it
	person
	patient
)

// A field is the interpretation of a field's name: what the field contains, and whom it is about.
type field struct {
	meaning meaning
	party   party
	// mark is the kind of party that this field's presence proves its enclosing party to be, as a vocabulary's personIf
	// and companyIf do.
	mark  party
	signs signs
}

// signs is a bit set that says how far the interpretation of a name can be trusted.
type signs uint8

const (
	sureName      signs = 1 << iota // the main word is known, so the value need not confirm the meaning
	wholeName                       // every word of the name is known
	exactName                       // the name is a single known word
	weakName                        // the word has other meanings too
	extensionName                   // the vocabulary does not cover the field's content
)

func (f field) sure() bool  { return f.signs&sureName != 0 }
func (f field) whole() bool { return f.signs&wholeName != 0 }
func (f field) exact() bool { return f.signs&exactName != 0 }
func (f field) weak() bool  { return f.signs&weakName != 0 }

// isPersonal reports whether data with this meaning can identify a person.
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

// dictionaries returns two word lists: one for the languages that put a field name's main word last (patientName), and
// one for those that put it first (nombreDelPaciente).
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

// lookUpTerm looks up a word, and also tries it without a plural s. leads is set for the first word of a longer name,
// where "data" is the Italian for date and not an English filler word.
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

// lookUpField returns the interpretation of a field's name, and caches it.
func (m *message) lookUpField(name string) field {
	const longest, remembered = 64, 2048
	if name == "" || len(name) > longest {
		return field{}
	}
	key := maphash.String(m.seed, name) // cache by hash, since a name could be personal data
	f, ok := m.fields.Get(key)
	if !ok {
		if f = interpret(termsOf(name)); m.fields.Len() == remembered {
			m.fields.Clear()
		}
		*m.fields.At(key) = f
	}
	return f
}

// termsOf splits a name at its separators and capitals, and then splits each part into known words. DATANASCITA
// therefore means the same as dataNascita.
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

// longestTerm returns the longest term at the start of parts, and the number of words in it.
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

// splitCompound splits letters into the fewest known words. If that is impossible, it splits off a long known word at
// either end. It ignores short words there, because they occur by chance, like "city" in "ethnicity".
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

// interpret combines the terms of a field's name into one interpretation.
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
		// The party nearest to the main word counts, except that an order's customer is a customer. A weak party word
		// needs more support: tenantName is a person's name, but tenantId is not a person's ID.
		counts := !t.weak() || t.party == patient && f.whole() || t.party != patient && (f.meaning.isPersonal() || t == head)
		if counts && (f.party == nobody || f.party == paper && t.party >= payer && head.party == paper) {
			f.party = t.party
		}
	}
	switch {
	case has(birthField) && (head.meaning == timeField || head.meaning == birthField) && !has(anyName) && !has(placeWord) && !has(townField):
		f.meaning = birthField
	case head.meaning >= noteField && head.meaning <= labelField:
		// PhoneType is not a phone, and birthWeight is not a birth date.
		f.meaning = head.meaning
	case has(birthField) && has(anyName), has(namePart) && has(anyName) && f.party == nobody && f.whole():
		f.meaning = personsName
	case has(birthField) && (has(placeWord) || has(townField)):
		f.meaning, f.party = townField, max(f.party, person)
	case f.meaning == personsName && slices.ContainsFunc(terms, func(t term) bool { return t.meaning == anyName && t.weak() }):
		// The field is for either a surname or a company's name.
		f.meaning, f.signs = anyName, sureName|wholeName|exactName
	case f.meaning == nationalID && has(taxNumber): // cpfCnpj may be a person's number or a company's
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

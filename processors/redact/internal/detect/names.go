package detect

import (
	"strings"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

var (
	surnameEndings = endingsOf("ski ska skiego skiej skim ską cki cka ckiego ckiej wicz wicza czyk czak escu enko ova oglu opoulos sson ssen mann etti elli ucci ez")
	// wordEndings are the suffixes of drug names, and of everyday words that are in no list.
	wordEndings = endingsOf(`tion tions ción ciones ção zione ment mente ness ity ité idad ung ungen keit heit ing ly itis osis ose ectomy scopy
		graphy logy logía logie gram pathy emia olol pril statin mycin cillin azole mab ics ate ide ous ive ical ware tech icine ologia ología ologie plasia ragia algia ivos ivas ativo ativa itivo`)
)

// endings is a set of suffixes, indexed by their last letter regardless of case.
type endings [32][]string

func endingsOf(list string) *endings {
	var all endings
	for ending := range strings.FieldsSeq(list) {
		last := ending[len(ending)-1] & 31
		all[last] = append(all[last], ending)
	}
	return &all
}

func hasEnding(word string, all *endings) bool {
	for _, ending := range all[word[len(word)-1]&31] {
		if len(word) > len(ending)+2 && strings.EqualFold(word[len(word)-len(ending):], ending) {
			return true
		}
	}
	return false
}

// couldBeName reports whether word i might be part of a name, whatever its letter case.
func (f *Finder) couldBeName(i int) bool {
	if !f.has(i) || f.words[i].Digits > 0 || f.words[i].Len() < 2 {
		return false
	}
	r := f.roles[i]
	if r&(given|surname) != 0 {
		return r&everyday == 0 || f.words[i].Capital && !strings.HasPrefix(f.gap(i+1), ":")
	}
	return r&everyday == 0 && !strings.HasPrefix(f.gap(i+1), ":") || r&everyday == 0 && (f.is(i-1, title|given) || f.is(i-1, relation) && f.spaced(i) && f.hasDigit(i+1))
}

// isNamePart reports whether word i could be part of a name and is also written like one.
func (f *Finder) isNamePart(i int) bool {
	if !f.couldBeName(i) {
		return false
	}
	w, listed := &f.words[i], f.is(i, given|surname)
	if f.caseless {
		return listed || w.Len() > 3 && !hasEnding(f.word(i), wordEndings) && !strings.HasSuffix(f.word(i), "ed")
	}
	return w.Capital && (w.Lower || listed || w.Len() > 3) || listed && f.is(i-1, title|relation|given)
}

func (f *Finder) isInitial(i int) bool {
	return f.isCapital(i) && f.words[i].Len() == 1 && (strings.HasPrefix(f.gap(i+1), ".") || f.gap(i+1) == "'" || f.gap(i+1) == "’" || f.spaced(i+1) && !f.caseless && f.is(i-1, given|title))
}

// joinsName reports whether the gap before word i can occur inside a name.
func (f *Finder) joinsName(i int) bool {
	gap := f.gap(i)
	wrapped := (gap == "\n" || gap == "\r\n") && f.has(i) && f.is(i-1, given) && f.roles[i]&everyday == 0 && !strings.HasPrefix(f.gap(i+1), ":")
	return gap == " " || wrapped || gap == "-" || gap == "'" || gap == "’" || (gap == ". " || gap == "." || gap == ".-") && f.words[i-1].Len() == 1
}

// A run is a sequence of words that are written like a name, and so a candidate for one.
type run struct {
	first, next int
	parts       int // the number of words, excluding initials and particles
	initials    bool
}

func (f *Finder) runFrom(i int) run {
	const mostParts = 5
	r := run{first: i, next: i}
	for j := i; f.has(j) && r.parts < mostParts && j < r.next+3 && (j == i || f.joinsName(j)); j++ {
		switch {
		case r.parts > 1 && f.roles[j] == 0 && hasEnding(f.word(j), wordEndings): // the doctor's specialty
			return r
		case f.isNamePart(j) && (!f.caseless || r.parts < 2 || f.is(j, given|surname) || r.parts == 2 && (!f.spaced(j+1) || f.is(j+1, personVerb|numberCues|preposition))):
			r.parts, r.next = r.parts+1, j+1
		case r.parts > 0 && f.roles[j] == common && f.words[j].Capital && f.words[j].Lower && f.words[j].Len() > 3 && !f.caseless &&
			(f.is(i-1, title) || f.follows(i, relation) && f.roles[i] == 0 || f.is(i, given) && !f.is(i, everyday)) && !strings.HasPrefix(f.gap(j+1), ":"): // Anna Church
			r.parts, r.next = r.parts+1, j+1
		case r.parts > 0 && (f.gap(j) == "'" && f.word(j) == "h" || f.isCapital(j) && f.is(j, particle) && f.gap(j+1) == ", "): // Floc'h, and Nguyen Van
			r.next = j + 1
		case f.isInitial(j), f.word(j) == "Ó":
			r.initials, r.next = true, j+1
		case r.parts >= 2 && !f.isCapital(j) && f.is(j, particle) && !f.endsSurname(j): // Ana Li de Banco Sur
			return r
		case !f.is(j, particle) || j == i && !f.isCapital(j) && !f.is(j-1, title) || f.caseless && j > i && !f.is(j+1, surname|particle):
			return r
		}
	}
	return r
}

// endsSurname reports whether the particle at word i introduces the last word of a surname, rather than a company or a
// place.
func (f *Finder) endsSurname(i int) bool {
	last := i + 1
	if f.is(last, particle) {
		last++
	}
	return f.word(i) != "of" && (!f.spaced(last+1) || !f.isCapital(last+1) || f.is(last+1, everyday) && !f.is(last+1, organisation|legalForm))
}

// name records the name that starts at word i, if any. It returns the index of the next word that could start a name,
// or 0 to continue with the following word.
func (f *Finder) name(i int) int {
	if f.roles[i]&everyday != 0 && f.roles[i]&(given|surname|particle) == 0 && f.words[i].Len() > 1 {
		if f.follows(i, relation) && f.roles[i]&^(common|month|abbreviation) == 0 && !f.caseless && f.isCapital(i) && f.spaced(i+1) && f.isUnlisted(f.runFrom(i+1)) && f.isNamePart(i+1) {
			return f.take(i, f.runFrom(i+1).next, Name)
		}
		return f.titledWord(i)
	}
	r := f.runFrom(i)
	if r.parts == 0 {
		return 0
	}
	if f.is(i, title) && f.words[i].Len() == 1 && r.parts == 1 && !f.caseless && f.is(i+1, medical|eponym) { // M. Crohn
		return r.next
	}
	if f.isName(r) {
		if r.parts == 1 && f.gap(r.next) == ", " && f.isNamePart(r.next) && (f.is(r.next, given) || strings.Contains(f.gap(i), ":")) {
			r.next = f.runFrom(r.next).next // the surname came first
		}
		return f.take(i, r.next, Name)
	}
	if f.caseless || f.startsSentence(i) && !f.isFirm(r) && !f.isEponym(r) {
		// The capital may only mark the start of the sentence, and a name may follow.
		return 0
	}
	return r.next
}

// titledWord records an everyday word as a name if it follows a title, as in Mrs Church.
func (f *Finder) titledWord(i int) int {
	if f.caseless || !f.isCapital(i) || !f.words[i].Lower || !f.follows(i, title) || f.is(i-1, common) && (!f.is(i-1, abbreviation) || !f.isCapital(i-1) || !f.words[i-1].Lower) || f.is(i, title|relation|numberCues|filler|preposition|organisation) || f.gap(i) != " " && f.words[i-1].Len() > 3 {
		return 0
	}
	if f.joinsName(i + 1) {
		return f.take(i, max(i+1, f.runFrom(i+1).next), Name)
	}
	return f.take(i, i+1, Name)
}

// follows reports whether word i directly follows a word with role r in the same sentence.
func (f *Finder) follows(i int, r role) bool {
	return f.is(i-1, r) && len(f.gap(i)) <= 4 && !f.startsSentence(i)
}

// isName weighs the evidence for and against a run being a person's name.
func (f *Finder) isName(r run) bool {
	i, last := r.first, r.next-1
	first := i
	for f.words[first].Len() == 1 || f.is(first, particle) && first < last {
		first++
	}
	plain := !f.is(first, everyday) && (f.is(first, given|surname) || !hasEnding(f.word(first), wordEndings))
	isGiven, hasSurname := f.is(first, given), f.is(last, surname) || hasEnding(f.word(last), surnameEndings)
	known := isGiven || hasSurname || f.is(last, given) || f.is(first, surname)
	written := f.words[first].Capital && f.words[first].Lower && !f.caseless // the capital is real evidence

	titled := f.follows(i, title) && (!f.is(i-2, organisation) || !f.spaced(i-1) || !f.isCapital(i-2)) || f.word(i) == "M" && first == i+1 && !f.hasDigit(i-1)
	if titled && (!f.is(i-1, common) || known || written && f.isCapital(i-1) && f.words[i-1].Lower) {
		return true
	}
	labelled := f.follows(i, relation|agent) && strings.Contains(f.gap(i), ":")
	if f.isEponym(r) && (!isGiven || r.parts < 2 || f.gap(last) == "-") || f.isFirm(r) && (!labelled || !isGiven) {
		return false
	}
	dosed := f.spaced(r.next) && f.hasDigit(r.next) && (f.isQuantity(r.next) || !f.isNumber(r.next))
	switch {
	case dosed && r.parts == 1:
		return false
	case labelled && r.parts > 1 && known:
		return true
	case f.follows(i, relation) && !f.is(i-1, taken):
		return known && (r.parts > 1 || !f.is(first, filler|preposition)) || plain && (written && (f.spaced(i) || r.parts > 1 || !f.spaced(r.next)) || labelled && (r.parts > 1 || !f.spaced(r.next)) || (r.parts > 1 || f.caseless && !f.is(first, eponym)) && f.isDescribed(r.next))
	case isGiven && (r.parts > 1 || r.initials):
		return plain || hasSurname || written && f.words[last].Capital && (!f.startsSentence(i) || !f.is(first, filler|talkVerb|contactVerb|preposition) && !f.is(last, given|everyday))
	case isGiven:
		return plain && (written || f.caseless && f.words[first].Len() > 3 && last > 0) && !f.is(first, eponym) || written && f.isAddressed(i, talkVerb|contactVerb) && !f.is(first, month)
	case f.caseless && !known:
		return plain && r.parts > 1 && !f.spaced(r.next) && f.is(r.next, national|record|birth)
	case !f.words[first].Capital && !f.caseless:
		return false
	case r.parts > 1 && plain && (hasSurname || f.is(last, given)) && (f.is(first, surname) || !f.caseless && (!f.startsSentence(i) || !f.words[first].Lower)),
		r.parts > 1 && plain && written && hasSurname && !f.is(last, everyday) && !f.is(first+1, given):
		return true
	case f.is(first, eponym) && r.parts == 1:
		return false
	case r.parts == 1 && f.gap(r.next) == ", " && f.is(r.next, given) && !f.is(r.next, everyday):
		return plain && (hasSurname || !f.words[first].Lower || f.isDescribed(r.next+1))
	case r.initials && written && first > i && strings.Contains(f.gap(i), ":"):
		return plain && !f.is(first, eponym) && (!f.spaced(r.next) || f.is(r.next, preposition))
	case r.initials && written && first > i && f.spaced(i) && !f.hasDigit(i-1):
		return hasSurname || plain && f.is(i-1, preposition) && !f.is(first, eponym) || plain && f.isAddressed(i, talkVerb|contactVerb) || f.follows(i, agent) && f.is(i-2, personVerb)
	}
	switch {
	case !plain || dosed:
		return false
	case f.isDescribed(r.next):
		return written || known || r.parts > 1
	case !written:
		return known && f.isAddressed(i, talkVerb|contactVerb)
	case r.parts == 1:
		return f.isAddressed(i, talkVerb) && !f.follows(i, agent) || f.follows(i, agent) && f.is(i-2, personVerb) ||
			f.is(first, surname) && (f.spaced(i) && !f.follows(i, particle) || f.isAddressed(i, contactVerb))
	}
	// Two or three capitalised words that no list knows, in the middle of a sentence, are more often a name than anything else.
	return f.isAddressed(i, talkVerb|contactVerb) || f.follows(i, agent) || r.parts <= 3 && (!f.is(i+1, particle) || f.isCapital(i+1) || f.word(i+1) == "van") && f.isUnlisted(r) && !f.startsSentence(i) &&
		(!f.isCapital(i-1) || f.is(i-1, preposition|taken) || strings.ContainsAny(f.gap(i), ":(")) && !f.hasDigit(i-1) && !f.is(i-2, medical|organisation) && (!f.spaced(r.next) || !f.isCapital(r.next) && !f.hasDigit(r.next))
}

// isUnlisted reports whether every word of a run is written like a name and is not an everyday word.
func (f *Finder) isUnlisted(r run) bool {
	for j := r.first; j < r.next; j++ {
		if w := &f.words[j]; !f.is(j, particle) && (!w.Capital || w.Lower != f.words[r.first].Lower || w.Len() < 3 || f.is(j, everyday|eponym) || hasEnding(f.word(j), wordEndings) || f.gap(j) == "-" && r.parts == 2) {
			return false
		}
	}
	return true
}

// isAddressed reports whether a verb with one of the given roles leads up to word i, as "spoke to" does.
func (f *Finder) isAddressed(i int, verbs role) bool {
	if f.follows(i, verbs) {
		return true
	} else if !f.follows(i, preposition|agent) {
		return false
	}
	for j := i - 1; j > max(0, i-5) && !f.startsSentence(j); j-- {
		if f.is(j-1, verbs) {
			return true
		}
	}
	return false
}

// isDescribed reports whether the words from word i onwards can only describe a person, like "born on" or "denies".
func (f *Finder) isDescribed(i int) bool {
	if !f.has(i) || len(f.gap(i)) > 3 || f.startsSentence(i) {
		return false
	} else if !f.spaced(i) && f.gap(i) != ": " && (f.is(i, reachable) || f.is(i, filler) && f.is(i+1, relation) && !f.spaced(i+2) || f.is(i, relation) && strings.HasPrefix(f.gap(i+1), ")")) {
		return true // a phone number or an e-mail address, or ", her son"
	}
	if f.is(i, filler|preposition) && !f.is(i, personVerb) && f.spaced(i+1) { // was born, con DNI, a appelé
		i++
	}
	return f.is(i, personVerb|birth|national|residence) && !f.is(i, common) || f.is(i, record) && (!f.spaced(i) || !f.words[i].Lower) ||
		f.isNumber(i) && f.words[i].Len() <= 3 && f.is(i+1, years) || f.is(i, age) && f.isNumber(i+1)
}

// isEponym reports whether a run names a disease or a sign, as in Bell's palsy or signo de Murphy.
func (f *Finder) isEponym(r run) bool {
	before, after := r.first-1, r.next
	for before > r.first-3 && f.is(before, particle) {
		before--
	}
	if f.word(after) == "s" || f.word(after) == "S" {
		after++
	}
	return f.is(before, medical) && len(f.gap(before+1)) == 1 && (before < r.first-1 || !f.is(before, common)) ||
		f.is(after, medical) && (f.spaced(after) || f.gap(after) == "-" || f.gap(after) == "' ") && (!f.is(after, common) || !f.is(r.first, given) || f.is(r.first, eponym))
}

// isFirm reports whether a run is part of an organisation's name.
func (f *Finder) isFirm(r run) bool {
	if r.parts > 1 && rolesOf(words.Run(f.words[r.first:r.next]))&organisation != 0 {
		return true
	} else if f.is(r.first, organisation) && !f.follows(r.first, relation) { // Saint Mary
		return true
	}
	before, after := r.first-1, r.next
	for before > r.first-3 && f.is(before, particle) && f.spaced(before+1) {
		before--
	}
	if f.is(before, organisation) && (f.spaced(before+1) || f.gap(before+1) == ": " || f.is(before, abbreviation)) && (f.isCapital(before) || before == r.first-1 && !f.is(before, common)) {
		return true
	}
	if strings.Contains(f.gap(after), "&") || strings.Contains(f.gap(r.first), "&") {
		return !f.is(r.first, given)
	}
	if f.word(after) == "s" {
		after++
	}
	for j := after; j < after+3 && (f.spaced(j) || f.gap(j) == "." || f.gap(j) == ", " && j == after); j++ {
		if f.isLegalForm(j) || f.is(j, organisation) && f.gap(j) != ", " && f.isCapital(j) && !f.is(j+1, particle) {
			return true
		} else if f.words[j].Len() > 1 && (!f.isCapital(j) || f.caseless || f.gap(j) == ", ") {
			break
		}
	}
	return false
}

// isLegalForm reports whether word i is a company's legal form, such as Ltd. A form that is also another word, as SA is
// also the surname Sá, must be written in capitals.
func (f *Finder) isLegalForm(i int) bool {
	r := f.role(i)
	return i > 0 && r&legalForm != 0 && (r&^(legalForm|abbreviation) == 0 || !f.caseless && !f.words[i].Lower && f.words[i-1].Lower && f.words[i-1].Capital || !f.spaced(i+1) && r&surname == 0 && (!f.words[i].Lower || f.words[i].Len() == 1) && !f.hasDigit(i-1) && (f.words[i].Len() == 1 || !f.is(i-1, particle)))
}

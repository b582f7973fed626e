package detect

import (
	"slices"
	"strings"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// streetEndings are the suffixes of German and Dutch street names that are written as one word, such as Hauptstrasse.
var streetEndings = strings.Fields("strasse str weg gasse allee platz ring damm ufer chaussee straat laan gracht plein kade singel dijk steeg dreef")

// address records the address that word i indicates, if any. It returns the index of the word after the address, or 0.
func (f *Finder) address(i int) int {
	first, next := 0, 0
	switch r := f.roles[i]; {
	case r&taken != 0:
		return 0
	case f.hasDigit(i):
		first, next = f.numberedStreet(i)
	case r&streetAfter != 0 && f.spaced(i):
		first, next = f.streetByEnd(i)
	}
	if next == 0 && (f.roles[i]&streetBefore != 0 || strings.EqualFold(f.word(i), "c") && strings.HasPrefix(f.gap(i+1), "/") && f.isCapital(i+1)) {
		first, next = f.streetByStart(i)
	}
	if next == 0 && f.roles[i]&(residence|birth) != 0 {
		first, next = f.place(i)
	}
	if next == 0 {
		return 0
	}
	return f.take(first, f.restOfAddress(next), Address)
}

func (f *Finder) isHouseNumber(i int) bool {
	return f.hasDigit(i) && !f.is(i, taken) && f.words[i].Digits <= 5 && f.words[i].Len() <= 7 && isDigit(f.text[f.words[i].Start]) &&
		!f.isQuantity(i) && f.gap(i+1) != ":" && f.date(i) < i+3
}

// numberedStreet finds an address from the number at word i: a street whose name has one of the streetEndings, a post
// office box, or a postcode with its town.
func (f *Finder) numberedStreet(i int) (first, next int) {
	if end := f.postcode(i); end > 0 && f.cue(i) != business {
		isTown := f.spaced(end) && f.isCapital(end) && f.words[end].Lower && f.role(end)&everyday&^particle == 0
		if street := f.streetBefore(i); !f.isNumber(i) || isTown && (street < i || !f.spaced(i) || f.isCapital(i-1) && f.role(i-1) == 0 && !f.hasDigit(end+1) || f.is(i-1, preposition)) {
			return street, end
		}
	}
	if !f.has(i-1) || len(f.gap(i)) > 2 || f.hasDigit(i-1) || !f.isHouseNumber(i) {
		return 0, 0
	}
	if strings.EqualFold(f.word(i-1), "box") && f.has(i-2) && len(f.word(i-2)) <= 2 && strings.ContainsAny(f.word(i-2), "oO") {
		return i - 2, i + 1
	}
	if w := &f.words[i-1]; w.Len() < 6 || f.is(i-1, everyday) || !w.Capital && !f.caseless {
		return 0, 0
	}
	name := words.Plain(f.word(i - 1))
	if !slices.ContainsFunc(streetEndings, func(ending string) bool {
		return strings.HasSuffix(name, ending) && (ending != "ring" || strings.HasSuffix(name, "sring") || f.postcode(i+1) > 0)
	}) {
		return 0, 0
	}
	for first = i - 1; first > i-5 && f.gap(first) == "-"; {
		first--
	}
	return first, i + 1
}

// streetBefore returns the first word of a street name and house number that precede word i, or i if there are none.
func (f *Finder) streetBefore(i int) int {
	const mostWords = 4
	number := i - 1
	isFloor := func(j int) bool {
		return f.has(j) && !f.is(j, taken) && (f.is(j, dwelling) || f.words[j].Len() <= 4 && f.hasDigit(j) || f.words[j].Len() == 1 || f.word(j) == "º")
	}
	for number > i-6 && isFloor(number) && isFloor(number-1) {
		number--
	}
	if !f.isHouseNumber(number) && (f.word(number) != "s" || f.gap(number+1) != "/") {
		return i
	}
	first := i
	for j := number - 1; j >= max(0, number-mostWords) && (f.spaced(j+1) || j == number-1 && f.gap(number) == ", ") && !f.is(j, taken|organisation|numberCues); j-- {
		if f.isCapital(j) && f.words[j].Lower {
			first = j
		} else if !f.is(j, particle) {
			break
		}
	}
	return first
}

// postcode returns the index of the word after the postcode that starts at word i, or 0.
func (f *Finder) postcode(i int) int {
	if !f.hasDigit(i) || f.is(i, taken) || f.gap(i) == "-" && f.words[i-1].Len() > 1 {
		return 0
	}
	w, after := f.word(i), f.word(i+1)
	switch {
	case !f.isNumber(i): // the United Kingdom and Canada
		isStart := len(w) <= 4 && isLetter(w[0]) && !f.words[i].Lower && f.spaced(i+1)
		if isStart && len(after) == 3 && isDigit(after[0]) && isLetter(after[1]) && !f.words[i+1].Lower && rolesOf(words.Hash(after[1:]))&unit == 0 {
			return i + 2
		}
	case f.gap(i+1) == "-" && f.isNumber(i+1): // Poland, Portugal, Brazil and the United States
		if len(after) == 3 && len(w) != 3 && len(w) <= 5 || len(w) == 5 && len(after) == 4 {
			return i + 2
		}
	case len(w) == 5 && !f.isQuantity(i):
		return i + 1
	case len(w) == 4 && f.spaced(i+1) && len(after) == 2 && f.words[i+1].Capital && !f.words[i+1].Lower && (!f.is(i+1, unit) || f.isHouseNumber(i-1)): // the Netherlands
		return i + 2
	}
	return 0
}

// streetByEnd finds a street whose type follows its name, as in 48 Larkspur Lane or Berliner Straße 12.
func (f *Finder) streetByEnd(i int) (first, next int) {
	const mostWords = 4
	doubtful := f.is(i, common|title)
	first = i
	for first > i-mostWords && f.has(first-1) && (f.spaced(first) || f.gap(first) == "-" || f.words[first-1].Len() <= 2 && f.gap(first) == ". ") {
		w := &f.words[first-1]
		isOrdinal := w.Digits > 0 && first == i && !w.IsNumber()
		if !isOrdinal && (w.Digits > 0 || !w.Capital && !f.caseless || w.Len() > 1 && f.is(first-1, preposition|filler|unit|years|taken)) {
			break
		}
		first--
	}
	switch numbered := f.isHouseNumber(first-1) && (f.spaced(first) || f.gap(first) == ", "); {
	case first == i:
	case numbered && (!doubtful || f.isCapital(i) && !f.caseless || f.caseless && (!f.spaced(i+1) || f.is(i+1, dwelling)) && !f.is(i-1, everyday)):
		if f.is(first-3, dwelling) && f.hasDigit(first-2) && f.gap(first-1) == ", " { // Flat 4, 19 Mill Road
			first -= 2
		}
		return first - 1, i + 1
	case !doubtful && f.isCapital(i) && !f.caseless && !f.isCapital(i+1):
		if first < i-1 && f.startsSentence(first) {
			first++
		}
		return first, i + 1
	}
	return 0, 0
}

// streetByStart finds a street whose type precedes its name, as in calle Maldonado 27 or 18 rue des Tanneurs.
func (f *Finder) streetByStart(i int) (first, next int) {
	const mostWords = 7
	first = i
	if before := i - 1; (f.spaced(i) || f.gap(i) == ", ") && !strings.EqualFold(f.word(i), "ul") {
		// After a number, "ul" means microlitres.
		if f.is(before, dwelling) { // 12 bis
			before--
		}
		if f.isHouseNumber(before) {
			first = before
		}
	}
	named, last := false, i
	for j := i + 1; j <= i+mostWords && f.has(j) && len(f.gap(j)) <= 3 && (j == i+1 || !f.startsSentence(j) && f.gap(j) != ", ") && !strings.ContainsAny(f.gap(j), ":\n"); j++ {
		w := &f.words[j]
		if w.Digits > 0 && last == i && f.is(j+1, particle|month) { // 9 de Julio
			continue
		} else if w.Digits > 0 || f.is(j, taken|phone|dwelling) && w.Len() > 1 || !w.Capital && f.is(j, preposition) && !f.is(j, particle) {
			break
		}
		if w.Capital && w.Lower && !f.is(j, particle) {
			named, last = true, j
		} else if !f.is(j, particle) && w.Len() > 1 {
			if named && !w.Capital {
				break
			}
			last = j
		}
	}
	number := last + 1
	for f.is(number, filler) && number < last+3 {
		number++
	}
	numbered := first < i || f.isHouseNumber(number) && !f.startsSentence(number) || f.word(number) == "s" && f.gap(number+1) == "/"
	named = named && (f.isCapital(i+1) || f.is(i+1, particle) || f.hasDigit(i+1))
	// In text whose capitals carry no information, "via" and "place" too often mean something else.
	shouted := f.caseless && (f.is(i-1, residence) || !f.words[i].Lower && f.words[i].Len() != 3 && f.role(last)&everyday == 0)
	if doubtful := f.is(i, common) && !shouted; last > i && (named && (numbered || !doubtful) || numbered && !doubtful && last <= i+4) {
		return first, last + 1
	}
	return 0, 0
}

// place finds the address or town that follows a cue such as "lives in" or "Domicilio:".
func (f *Finder) place(i int) (first, next int) {
	first = i + 1
	for first < i+4 && (f.is(first, residence) || f.is(first, preposition|particle|filler) && !f.isCapital(first)) && !strings.Contains(f.gap(first), ":") {
		first++
	}
	labelled := strings.Contains(f.gap(first), ":")
	switch {
	case !f.has(first) || f.is(first, taken) || strings.ContainsAny(f.gap(first), "\r\n") || !labelled && f.startsSentence(first) || f.is(i-1, phone):
	case f.is(first, streetBefore) && !labelled: // leave it to streetByStart, which finds more of the address
	case f.is(i, birth) && (labelled || f.hasDigit(first)):
	case labelled && (!f.is(first, common|organisation) || f.is(first, streetBefore|particle|given|surname) || f.restOfLine(first) > first+1):
		return first, f.restOfLine(first)
	case f.isHouseNumber(first) && f.is(first-1, preposition) && f.words[first-1].Len() <= 2 && f.spaced(first+1) && f.role(first+1)&(years|unit|month) == 0 && f.couldBeName(first+1):
		return first, first + 2
	case f.postcode(first) > 0:
		return first, first + 1
	case first > i+1 && f.is(first-1, preposition|particle) && (!f.is(i, common) || f.word(i) == "né") && f.word(first-1) != "to" && !f.caseless && f.isCapital(first) && f.role(first)&everyday&^particle == 0:
		return first, first + 1
	}
	return 0, 0
}

// restOfLine returns the index of the word after the form entry that starts at word i. If the text runs on like a
// sentence instead of ending with the line, the entry is only its street or its first word.
func (f *Finder) restOfLine(i int) int {
	const mostWords = 14
	for j := i + 1; j < i+mostWords && !strings.Contains(f.gap(j), ":") && !f.is(j-1, taken); j++ {
		if strings.ContainsAny(f.gap(j), "\r\n") {
			return j
		} else if f.startsSentence(j) && !f.hasDigit(j) && !f.is(j, dwelling) {
			break
		}
	}
	if _, next := f.streetByStart(i); next > 0 && f.is(i, streetBefore) {
		return next
	}
	return i + 1
}

// restOfAddress skips the floor, postcode and town that may follow a street, starting at word i. It returns the index
// of the next word.
func (f *Finder) restOfAddress(i int) (next int) {
	const mostWords = 16
	next = i
	for j := i; j < min(i+mostWords, len(f.words)) && len(f.gap(j)) <= 4 && !f.is(j, taken); j++ {
		w, r := &f.words[j], f.roles[j]
		if end := f.postcode(j); end > 0 {
			next, j = end, end-1
			continue
		}
		sure := r&dwelling != 0 && (r&common == 0 || f.hasDigit(j+1) || f.hasDigit(j-1))
		switch {
		case f.startsSentence(j) && (!sure || r&common != 0 || strings.Contains(f.gap(j), "\n")), strings.HasPrefix(f.gap(j+1), ":") && !sure:
			return next
		case sure, f.isHouseNumber(j) && (j == next || f.is(j-1, filler)) && (!f.spaced(j+1) || f.isCapital(j+1) || f.is(j+1, dwelling|preposition|particle) || f.hasDigit(j+1) || f.words[j+1].Len() == 1):
			next = j + 1
		case f.word(j) == "s" && (f.gap(j) == "'" || f.gap(j) == "’") && j == next:
			next = j + 1
		case w.Len() == 1 && f.gap(j+1) == "-" && !f.hasDigit(j+1) && f.words[j+1].Len() > 1: // E-mail
			return next
		case w.Len() == 1 && (w.Capital || f.gap(j) == "/" || f.gap(j+1) == "/"):
			next = j + 1
		case w.Digits > 0:
			if w.Len() > 4 || j > next || w.IsNumber() {
				return next
			}
			next = j + 1
		case (r&particle != 0 || r&filler != 0 && f.hasDigit(j+1)) && j < next+2, r&preposition != 0 && w.Len() <= 2 && j == next && f.spaced(j) && r&agent == 0:
		case f.caseless && (f.postcode(j+1) > 0 || f.postcode(j+2) > 0 || f.postcode(j+3) > 0):
		case f.caseless && r&everyday == 0 && (f.gap(j) == ", " || f.hasDigit(j-1) || f.is(j-1, preposition)) && !f.spaced(j+1):
			next = j + 1
		case w.Capital && !f.caseless && (r&(numberCues|title|relation|talkVerb|contactVerb|medical) == 0 && (r&common == 0 || f.spaced(j) && j == next) || r&(given|surname) != 0):
			next = j + 1
		default:
			return next
		}
	}
	return next
}

package detect

import (
	"strings"

	"github.com/sakia-go/sakia/internal/pseudonym"
)

// numbers searches the words that contain digits for identifiers and, in sentences, for birth dates and ages.
func (f *Finder) numbers(depth Depth) {
	const uuidLength = 36
	for i := 0; i < len(f.words); i++ {
		w := &f.words[i]
		if w.Digits == 0 {
			continue
		}
		start, end, kind := f.identifier(i, depth)
		if end == 0 && depth == Sentences {
			start, end, kind = f.cued(i)
		}
		switch {
		case end > 0:
			f.add(start, end, kind)
		case w.Len() == 8 && pseudonym.IsUUID(f.text[w.Start:min(w.Start+uuidLength, len(f.text))]):
			end = w.Start + uuidLength
		case w.Len() <= 4 && f.isNumber(i+1) && f.date(i) == i+3:
			i += 2
		}
		for i+1 < len(f.words) && f.words[i+1].Start < end {
			i++
		}
	}
}

// identifier finds an identifier that can be recognised by its form, and whose first digit is in word i.
func (f *Finder) identifier(i int, depth Depth) (start, end int, kind Kind) {
	w := &f.words[i]
	if !w.IsNumber() && w.Len() >= 4 {
		if start, end = f.iban(i); end > 0 {
			return start, end, IBAN
		}
	}
	digits := f.digitsAhead(i)
	if depth == Certain || digits < 6 || w.Start > 1 && f.text[w.Start-1] == '.' && isDigit(f.text[w.Start-2]) {
		return 0, 0, 0
	}
	if start, end = f.nationalID(i, digits); end > 0 && !f.hasDecimals(end) {
		return start, end, NationalID
	} else if !w.IsNumber() {
		return 0, 0, 0
	}
	if digits >= 13 {
		if end = f.accountNumber(i); end > 0 && !f.hasDecimals(end) {
			return w.Start, end, Account
		}
	}
	if end = f.ipv4(i); end > 0 && !f.hasDecimals(end) {
		return w.Start, end, IP
	}
	cue := f.cue(i)
	if n := len(f.spans); n > 0 && i > 0 && f.spans[n-1].Kind == Phone && f.spans[n-1].End == f.words[i-1].End && len(f.gap(i)) <= 3 {
		cue = phone // the next number in a list of phone numbers
	}
	if depth == Sentences && cue == 0 && w.Len() == 3 && f.gap(i+1) == "-" && f.is(i-1, given|relation) {
		cue = phone // a local number that follows its owner's name
	}
	if depth == Sentences && cue == 0 && len(f.words) > 3 && f.spaced(i) && isBarePhone(f.word(i)) {
		cue = phone
	}
	if f.date(i) == i+3 || depth == Sentences && cue&(record|national|account|birth) != 0 || f.gap(i) == "-" && !f.is(i-1, phone) && f.words[i-1].Len() <= 4 {
		return 0, 0, 0 // any resemblance to a phone number is chance
	}
	start, end = f.phoneNumber(i, cue == phone)
	if end == 0 || f.hasDecimals(end) || cue == business && f.text[start] != '+' && f.text[start] != '(' {
		return 0, 0, 0
	}
	return start, end, Phone
}

// digitsAhead counts the digits in word i and the words closely following it, up to the most that any scheme needs.
func (f *Finder) digitsAhead(i int) (digits int) {
	const enough = 26
	for j := i; j < len(f.words) && digits < enough; j++ {
		w := &f.words[j]
		if j > i && (w.Start-f.words[j-1].End > 3 || w.Digits == 0 && (w.Len() > 1 || f.words[j-1].Digits == 0)) {
			break
		}
		digits += int(w.Digits)
	}
	return digits
}

// hasDecimals reports whether the digits that end at an offset are followed by decimals, and so are an amount.
func (f *Finder) hasDecimals(end int) bool {
	rest := f.text[end:]
	return len(rest) > 1 && isDigit(f.text[end-1]) && isDigit(rest[1]) && (rest[0] == '.' || rest[0] == ',' && (len(rest) < 4 || !isDigit(rest[3])))
}

const numberCues = phone | record | national | account | business | birth | age

// cue returns the kind of number that the words before word i announce, such as phone after "tel", or 0. Filler words
// and up to two other words may come between the cue and the number.
func (f *Finder) cue(i int) role {
	others := 0
	for j := i - 1; j >= max(0, i-6) && f.words[j].Digits == 0 && !f.startsSentence(j+1); j-- {
		r := f.role(j)
		switch cues := r & numberCues; {
		case cues&account != 0 && f.is(j-1, record|national): // an insurance card
		case cues != 0 && (others == 0 || cues&(business|age) == 0 && r&(common|relation) == 0):
			return cues & -cues
		case r&(filler|preposition|particle) == 0 && f.words[j].Len() > 1 && (j < i-1 || f.gap(i) != "-"):
			if others++; others > 2 {
				return 0
			}
		}
	}
	return 0
}

// cued finds a number or a date that only the surrounding words show to be personal.
func (f *Finder) cued(i int) (start, end int, kind Kind) {
	w := &f.words[i]
	if f.hasDigit(i-1) && f.words[i-1].End == w.Start-1 && (f.text[w.Start-1] != ' ' || w.Digits > 3) {
		return 0, 0, 0
	}
	cue := f.cue(i)
	switch {
	case w.Digits <= 3 && f.isGreatAge(i, cue):
		return w.Start, w.Start + int(w.Digits), Age
	case cue == birth, strings.HasSuffix(f.gap(i), " *") && f.date(i) == i+3: // German marks a birth date with *
		first := i
		if f.is(i-1, month) {
			first--
		}
		if last := f.date(first); last > i || w.IsNumber() && (w.Len() == 4 || w.Len() == 6 || w.Len() == 8) && !f.isQuantity(i) {
			return f.words[first].Start, f.words[max(last-1, i)].End, Birth
		}
	case cue&(record|national|account) != 0:
		start, end = f.cuedNumber(i)
		return start, end, kindOf(cue)
	}
	return 0, 0, 0
}

func kindOf(cue role) Kind {
	switch cue {
	case national:
		return NationalID
	case account:
		return Account
	}
	return RecordNumber
}

// cuedNumber returns the span of a record or account number, unless it is a date, a year or an amount.
func (f *Finder) cuedNumber(i int) (start, end int) {
	const mostGroups = 8
	isCode := func(j int) bool {
		return f.has(j) && (f.words[j].Digits > 0 || f.words[j].Len() <= 4 && !f.words[j].Lower)
	}
	first, last, digits := i, i, int(f.words[i].Digits)
	for first > i-2 && isCode(first-1) && (f.gap(first) == "-" || f.spaced(first) && f.role(first-1) == 0) && !f.is(first-1, numberCues) {
		first--
	}
	for ; last < i+mostGroups && isCode(last+1); last++ {
		gap := f.gap(last + 1)
		grouped := f.spaced(last+1) && f.words[i].Len() <= 6 && (f.hasDigit(last+1) || f.words[last+1].Len() == 1 && f.hasDigit(last+2))
		if gap != "-" && gap != "/" && gap != "." && (!grouped || f.isQuantity(last+1) || f.date(last+1) > last+1) {
			break
		}
		digits += int(f.words[last+1].Digits)
	}
	start, end = f.words[first].Start, f.words[last].End
	isAmount := f.isQuantity(last) || f.hasDecimals(end) || last == i+1 && f.gap(last) == "." && f.words[last].Len() <= 2 ||
		strings.HasSuffix(f.gap(first), "$") || f.is(first-1, unit)
	isYear := end-start == 4 && (f.text[start:start+2] == "19" || f.text[start:start+2] == "20")
	if digits < 4 || end-start < 5 && !f.is(first-1, numberCues|filler) || isYear || isAmount || f.date(i) > last {
		return 0, 0
	}
	return start, end
}

// isGreatAge reports whether word i is an age above 89. Such ages are rare enough to identify a person.
func (f *Finder) isGreatAge(i int, cue role) bool {
	w := f.word(i)
	digits := int(f.words[i].Digits)
	if n := number(w[:digits]); !isDigit(w[0]) || !isDigit(w[digits-1]) || n < 90 || n > 120 || f.hasDecimals(f.words[i].End) {
		return false
	}
	switch strings.ToLower(w[digits:]) {
	case "":
		follows := len(f.gap(i+1)) == 1 && (f.is(i+1, years) || f.has(i+2) && f.words[i+1].Len() == 1 && f.is(i+2, years))
		n := len(f.spans)
		afterBirth := n > 0 && i > 1 && f.spans[n-1].Kind == Birth && f.spans[n-1].End >= f.words[i-2].End
		return follows || (cue == age || afterBirth || f.word(i-1) == "is" && f.is(i-2, relation)) && !f.isQuantity(i) || f.gap(i) == ", " && f.gap(i+1) == ", " && f.isCapital(i-1) && f.is(i-1, given|surname)
	case "yo", "y", "yr", "yrs", "yom", "yof", "ans", "años", "anos", "jährige", "jähriger", "jarige":
		return true
	}
	return false
}

// date returns the index of the word after the date that starts at word i, or i if no date starts there.
func (f *Finder) date(i int) int {
	if gap := f.gap(i + 1); f.isNumber(i) && f.isNumber(i+1) && f.isNumber(i+2) && gap == f.gap(i+2) && (gap == "/" || gap == "-" || gap == ".") {
		if a, b, c := f.words[i].Len(), f.words[i+1].Len(), f.words[i+2].Len(); b <= 2 && (a <= 2 && (c == 2 || c == 4) || a == 4 && c <= 2) && (f.gap(i+3) != gap || !f.isNumber(i+3)) {
			return i + 3
		}
	}
	end, named := i, false
	for j := i; j < min(i+6, len(f.words)) && (j == i || len(f.gap(j)) <= 2); j++ {
		switch w := &f.words[j]; {
		case f.is(j, month) && !named:
			end, named = j+1, true
		case w.Digits == 4 && w.Len() <= 5 && named:
			return j + 1
		case w.Digits > 0 && w.Digits <= 2 && w.Len() <= 4 && (!named || !f.isQuantity(j)):
			end = j + 1
		case !f.is(j, particle|filler):
			j = len(f.words)
		}
	}
	if !named {
		return i
	}
	return end
}

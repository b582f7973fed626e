package redact

import (
	"strings"
	"unicode"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A class says how much a value that stays is trusted. It is heeded when the tree is finished.
type class uint8

const (
	open    class = iota // any text: all that is learned or detected is scrubbed from it
	link                 // as open, but it has to stay usable as an ID, so all become pseudonyms
	fixed                // a code, a result or an amount: only what cannot be a coincidence is scrubbed
	born                 // a birth date that is to be cut to its year, or shifted
	toYear               // by the policy
	toShift              // by the policy
	kept                 // untouched
)

type fate uint8

const (
	stays fate = iota
	removed
	replaced  // its value, by the edit's text
	rewritten // all of it, by the edit's text as it is
	embedding // its value is a document of its own
)

type edit struct {
	text  string
	rule  *rule
	inner *tree
}

// A rule is a reason for a change.
type rule struct {
	name  string
	learn learning // what is scrubbed elsewhere
}

type learning uint8

const (
	learnNothing learning = iota
	learnValue
	learnWords // a name recurs in parts
)

var (
	personName  = &rule{"a person's name", learnWords}
	address     = &rule{"an address", learnValue}
	contact     = &rule{"a phone number or e-mail address", learnValue}
	identifier  = &rule{"a person's identifier", learnValue}
	account     = &rule{"an account or card", learnValue}
	detail      = &rule{"a personal detail", learnValue}
	birthDate   = &rule{"a date of birth or death", learnValue}
	byPolicy    = &rule{"a path in the policy", learnValue}
	personal    = &rule{"a part of something personal", learnNothing}
	attachment  = &rule{"an attachment", learnNothing}
	freeText    = &rule{"text that cannot be vouched for", learnNothing}
	unreadable  = &rule{"a document that cannot be read", learnNothing}
	notListed   = &rule{"not among the policy's only fields", learnNothing}
	strictDates = &rule{"the policy's dates", learnNothing}
	emptied     = &rule{"nothing is left in it", learnNothing}
	seenBefore  = &rule{"found elsewhere in the message", learnNothing}
)

// settled reports whether a node's outcome is decided.
func (n *node) settled() bool { return n.fate != stays || n.class >= toYear }

func (t *tree) setFate(i int32, f fate, text string, r *rule) {
	t.nodes[i].fate, t.nodes[i].edit = f, int32(len(t.edits))
	t.edits = append(jsondoc.Room(t.edits, int(i), len(t.nodes)), edit{text: text, rule: r})
}

// pin keeps the profile from removing node i along with something that encloses it.
func (t *tree) pin(i int32) {
	for ; i != nowhere && !t.nodes[i].pinned; i = t.nodes[i].parent {
		t.nodes[i].pinned = true
	}
}

// classify gives a class to node i and all within it.
func (t *tree) classify(i int32, c class) {
	for j := range t.within(i) {
		if n := &t.nodes[j]; !n.settled() {
			n.class = c
		}
	}
}

// notPersonal are the members of a name, an address or a phone number that only say what kind it is.
var notPersonal = nameSet(`use system type code coding url contentType relationship gender country state period prefix suffix
	qualifier nullFlavor rank schemeID Country CountryID CountrySubentity useablePeriod partType tipo pais pays land`)

// learn records the values within node i, for the scrub.
func (t *tree) learn(i int32, r *rule) {
	if i == nowhere || r.learn == learnNothing {
		return
	}
	if n := &t.nodes[i]; n.isValue() && n.kind != remark && n.class != kept {
		t.learnValue(t.value(i), r.learn, "")
	}
	for child := range t.children(i) {
		if !notPersonal[t.name(child)] {
			t.learn(child, r)
		}
	}
}

// remove takes a node out, apart from what the policy has decided otherwise.
func (t *tree) remove(i int32, r *rule) {
	if i == nowhere {
		return
	}
	t.learn(i, r)
	t.drop(i, r)
}

func (t *tree) drop(i int32, r *rule) {
	switch n := &t.nodes[i]; {
	case n.pinned || n.kind == segment || n.parent == root && !n.isValue(): // a document keeps its root
		for child := range t.children(i) {
			t.drop(child, r)
		}
	case !n.settled():
		t.setFate(i, removed, "", r)
	}
}

// values calls f for each value within node i that is still undecided.
func (t *tree) values(i int32, f func(j int32)) {
	for j := range t.within(i) {
		if n := &t.nodes[j]; n.isValue() && !n.settled() && strings.TrimSpace(t.text[n.start:n.end]) != "" {
			f(j)
		}
	}
}

// mask hides the values within a node that has to stay.
func (t *tree) mask(i int32, r *rule) {
	t.learn(i, r)
	t.values(i, func(j int32) { t.setFate(j, replaced, t.syntax.mask(), r) })
}

func (t *tree) pseudonymise(i int32, r *rule) {
	t.values(i, func(j int32) { t.setFate(j, replaced, t.learnID(t.value(j)), r) })
}

// patientID is pseudonymise for the ID that tells whose dates these are.
func (t *tree) patientID(i int32) {
	t.setPatient(t.first(i))
	t.pseudonymise(i, identifier)
}

// birth handles a date of birth or death.
func (t *tree) birth(i int32) {
	if t.dates == "" {
		t.remove(i, birthDate)
		return
	}
	t.learn(i, birthDate)
	t.classify(i, born)
}

// prose removes free text under phi. Under pii it stays, to be scrubbed.
func (t *tree) prose(i int32) {
	if t.profile == ProfilePHI {
		t.remove(i, freeText)
	}
}

// maskProse is prose for a node that has to stay.
func (t *tree) maskProse(i int32) {
	if t.profile == ProfilePHI {
		t.mask(i, freeText)
	}
}

// resultWords are what a result in words is made of. Text with any other word could hold a name.
var resultWords = nameSet(`positive negative pos neg normal abnormal detected not undetected reactive non nonreactive present absent
	high low critical trace none few many moderate rare occasional small large yes no y n true false unknown pending indeterminate
	inconclusive equivocal invalid seen growth resistant susceptible sensitive intermediate immune clear cloudy turbid hazy yellow
	amber straw red dark pale a b ab o rh to of or and mg g μg dl l ml mmol umol kg cm mm mmhg bpm min hpf lpf
	positivo negativo positif negatif positiv negativ anormal ausente presente detectado`)

// isResult reports whether text is a measurement, or a finding in the usual words.
func isResult(text string) bool {
	const longest, mostDigits = 60, 8 // more digits could be a phone or record number
	digits := 0
	for _, r := range text[:min(len(text), longest)] {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	if len(text) > longest || digits > mostDigits {
		return false
	}
	for w := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !resultWords[plain(w)] {
			return false
		}
	}
	return true
}

// result handles a value that may be a measurement, or may be a report in free text.
func (t *tree) result(i int32) {
	t.values(i, func(j int32) {
		if isResult(t.value(j)) {
			t.nodes[j].class = fixed
		} else {
			t.maskProse(j)
		}
	})
}

// label handles text that names something, such as a test. A sentence is more than a label.
func (t *tree) label(i int32) {
	const mostSpaces = 9
	if strings.Count(t.value(i), " ") > mostSpaces {
		t.maskProse(i)
	}
}

// unknown handles a value of which nothing is known. Numbers, dates and codes stay, and words do not.
func (t *tree) unknown(i int32) {
	value := strings.TrimSpace(t.value(i))
	if isAnyDate(value) || isResult(value) || countDigits(value) > 0 && !strings.ContainsAny(value, " \t\n\u00a0") {
		return
	}
	t.maskProse(i)
}

// isBlob reports whether text looks like a file in base64.
func isBlob(text string) bool {
	const shortest = 60
	if len(text) < shortest {
		return false
	}
	if strings.HasPrefix(text, "data:") && strings.Contains(text, ";base64,") {
		return true
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 || !isAlphanumeric(byte(r)) && !strings.ContainsRune("+/=\r\n", r) }) &&
		strings.ToLower(text) != text && strings.ToUpper(text) != text && !strings.ContainsAny(text[:shortest], "\r\n")
}

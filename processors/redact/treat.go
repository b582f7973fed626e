package redact

import (
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A class says how much a value that stays is trusted. It is heeded when the tree is finished.
type class uint8

const (
	open      class = iota // any text: all that is learned or detected is scrubbed from it
	link                   // as open, but it has to stay usable as an ID, so all become pseudonyms
	firm                   // as open, but a company may share a word with somebody's name
	sentences              // as open, and searched for names, addresses and numbers by the words around them
	doubtful               // as open, and then it goes if it still has a long number
	fixed                  // a code, a result or an amount: only what cannot be a coincidence is scrubbed
	born                   // a birth date that is to be cut to its year, or shifted
	toYear                 // by the policy
	toShift                // by the policy
	kept                   // untouched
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
	notKnown    = &rule{"an unknown field", learnNothing}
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
	qualifier nullFlavor rank schemeID Country CountryID CountrySubentity useablePeriod partType tipo pais pays land lang nil`)

// saysKind reports whether a member of something personal only says what kind it is.
func (t *tree) saysKind(member int32, vocabulary uint8) bool {
	name := t.name(member)
	if name == "" || notPersonal[name] {
		return name != ""
	}
	if v := t.vocabularyAt(vocabulary); v != nil {
		if m := t.entryOf(member, v).meaning; m != unknownField {
			return m == codeField
		}
	}
	f := t.lookUpField(name)
	return f.whole() && (f.meaning == labelField || f.meaning == codeField && f.party == nobody && !f.exact())
}

// learn records the values within node i, for the scrub.
func (t *tree) learn(i int32, r *rule) {
	if i == nowhere || r.learn == learnNothing {
		return
	}
	if n := &t.nodes[i]; n.isValue() && n.kind != remark && n.class != kept {
		t.learnValue(t.value(i), r.learn, "")
	}
	for child := range t.children(i) {
		if t.nodes[child].vocabulary = t.nodes[i].vocabulary; r == byPolicy && !notPersonal[t.name(child)] || !t.saysKind(child, t.nodes[i].vocabulary) {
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
	case t.standIn(i, r):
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
		if n := &t.nodes[j]; n.isValue() && !n.settled() && n.end > n.start && (t.text[n.start] > ' ' || strings.TrimSpace(t.text[n.start:n.end]) != "") {
			f(j)
		}
	}
}

// mask hides the values within a node that has to stay.
func (t *tree) mask(i int32, r *rule) {
	t.learn(i, r)
	t.values(i, func(j int32) { t.setFate(j, replaced, t.syntax.mask(), r) })
}

// hide is mask for a value that may have to keep its shape.
func (t *tree) hide(i int32, r *rule) {
	if !t.standIn(i, r) {
		t.mask(i, r)
	}
}

func (t *tree) pseudonymise(i int32, r *rule) {
	replace := func(j int32) { t.setPseudonym(j, t.value(j), t.learnID(t.value(j)), r) }
	if r == byPolicy {
		t.values(i, replace)
	} else {
		t.identifiers(i, replace)
	}
}

// pseudonymiseNumber gives a national number or an account the pseudonym that it has within a text.
func (t *tree) pseudonymiseNumber(i int32, m meaning) {
	r := identifier
	if m == accountField {
		r = account
	}
	t.identifiers(i, func(j int32) {
		number := normalID(t.value(j))
		token := t.pseudonym(number)
		t.learnValue(t.value(j), learnValue, token)
		t.setPseudonym(j, number, token, r)
	})
}

// identifiers is values, but it leaves out the members that say what kind each is, or since when.
func (t *tree) identifiers(i int32, f func(j int32)) {
	if i == nowhere || t.nodes[i].isValue() {
		t.values(i, f)
		return
	}
	for child := range t.children(i) {
		if t.nodes[child].vocabulary = t.nodes[i].vocabulary; !t.saysKind(child, t.nodes[i].vocabulary) && t.lookUpField(t.name(child)).meaning != timeField {
			t.identifiers(child, f)
		}
	}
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

package redact

import (
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// A class says how far a value that the first layer has kept is trusted, and so how the later layers scrub it.
type class uint8

const (
	open      class = iota // any text: every learned or detected value is scrubbed from it
	link                   // like open, but it must stay usable as an ID, so every match gets a pseudonym
	firm                   // like open, but a company's name may share a word with a person's name
	sentences              // like open, and also searched for names, addresses and numbers by their context
	doubtful               // like open, but replaced by a pseudonym unless the scrub covers nearly all its digits
	fixed                  // a code, a result or an amount: only matches that cannot be a coincidence are scrubbed
	born                   // a birth date that is to be truncated to its year, or shifted
	toYear                 // a date that a policy path truncates to its year
	toShift                // a date that a policy path shifts
	kept                   // never changed
)

// A fate is what happens to a node when the document is written out.
type fate uint8

const (
	stays fate = iota
	removed
	replaced  // the node's value is replaced by the edit's text
	rewritten // the whole node is replaced by the edit's text, without escaping
	embedding // the node's value is an embedded document, which has its own tree
)

type edit struct {
	text  string
	rule  *rule
	inner *tree
}

// A rule is a reason for a change.
type rule struct {
	name  string
	learn learning // how the value is learned, in order to scrub it elsewhere
}

type learning uint8

const (
	learnNothing learning = iota
	learnValue
	learnWords // learn each word, because parts of a name recur alone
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

// classify sets the class of node i and of its descendants, except those that are settled.
func (t *tree) classify(i int32, c class) {
	for j := range t.within(i) {
		if n := &t.nodes[j]; !n.settled() {
			n.class = c
		}
	}
}

// notPersonal lists the members of a name, an address or a phone number that only describe its kind.
var notPersonal = nameSet(`use system type code coding url contentType relationship gender country state period prefix suffix
	qualifier nullFlavor rank schemeID Country CountryID CountrySubentity useablePeriod partType tipo pais pays land lang nil`)

// saysKind reports whether a member of a personal object only describes the object's kind, as "use" or "system" does.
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

// remove learns the values within node i and removes the node, except for the parts that a policy path has settled.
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

// mask replaces the values within node i with the mask. It is for a node that the format requires.
func (t *tree) mask(i int32, r *rule) {
	t.learn(i, r)
	t.values(i, func(j int32) { t.setFate(j, replaced, t.syntax.mask(), r) })
}

// hide is like mask, but uses a stand-in where the value must keep its shape.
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

// pseudonymiseNumber gives a national ID or an account number the same pseudonym that it gets when detected in text.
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

// identifiers is like values, but skips the members that describe an identifier's kind or its period of validity.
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

// patientID is like pseudonymise, and also records the ID as that of the patient whose dates are shifted.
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

package redact

import (
	"strings"

	"github.com/sakia-go/sakia/processors/redact/internal/detect"
)

// evidence collects what an object's members reveal about whether the object describes a person or a company.
type evidence struct {
	mark   party         // the party that a member, or a member's value, declares explicitly
	bearer detect.Bearer // what the object's name field suggests

	named, personal, contact, street bool
	personalNumber, companyNumber    bool
	patientsID, buyerIsCompany       bool
	namePart                         bool

	buyer     int32 // the member that names or describes the buyer, or root if there is none
	buyerSide int   // how many members are about the buyer or the recipient
}

// discriminators are the members whose value may say what an object is, as in "type": "customer".
var discriminators = nameSet("type @type object kind role entity")

// weigh adds the evidence from one member to e. f is the interpretation of the member's name. Within a party, weigh
// also descends depth levels into nested groups, because some vocabularies nest names and tax numbers deeply.
func (t *tree) weigh(e *evidence, member int32, f field, in setting, depth int) {
	n := &t.nodes[member]
	if n.kind == literal || n.kind == remark {
		return
	}
	e.mark = max(e.mark, f.mark)
	if f.party >= payer && f.party <= recipient {
		e.buyerSide++
	}
	own := f.party == nobody || f.party == in.party
	switch m := f.meaning; {
	case m == taxNumber && (own || f.party >= payer):
		if value := t.first(member); t.isPersonalNumber(value, in.vocabulary) {
			e.personalNumber = e.personalNumber || own
		} else if isCompanyNumber(value) {
			e.companyNumber, e.buyerIsCompany = e.companyNumber || own, e.buyerIsCompany || in.party != trader && in.party != company
		}
	case f.party == buyer && (m == partyField || m == anyName) && f.whole() && in.party != buyer:
		e.buyer = member
	case m == patientsID, m == anyID && f.party == patient:
		e.patientsID, e.personal = true, e.personal || own
	case !own || !f.sure() && m != unknownField:
	case m == anyName && f.exact():
		e.bearer = max(e.bearer, t.bearerOf(t.first(member)))
		e.companyNumber = e.companyNumber || f.weak() // a field for a company's registered name
	case m == personsName:
		e.named = e.named || !f.weak() || t.bearerOf(t.first(member)) >= detect.Somebody
	case m == birthField, m == nationalID:
		e.personal = true
	case m == contactField, m == accountField && in.party != thing:
		e.contact = true
	case m == streetField:
		e.street = e.street || t.hasStreet(member)
	case m == namePart && t.confirms(member, personsName): // it takes both a first and a last name
		e.named, e.namePart = e.named || e.namePart, true
	case n.kind == text && len(t.name(member)) <= 6 && discriminators[t.name(member)]:
		if declared := t.lookUpField(t.value(member)); declared.exact() && (!declared.weak() || declared.party != patient) && declared.party >= company {
			e.mark = max(e.mark, declared.party)
		}
	case n.kind == group && depth > 0:
		for child := range t.children(member) {
			t.weigh(e, child, t.fieldOf(child, in), in, depth-1)
		}
	}
}

// partyDepth is how many levels below a party's members are searched for evidence about the party.
const partyDepth = 3

// hasOwnName reports whether an object inside a company may describe one of its people rather than a part of the
// company.
func (e *evidence) hasOwnName() bool {
	return e.bearer == detect.Somebody || e.bearer == detect.Anybody && e.contact
}

// judge returns the party that the evidence shows an object to describe. about is the party that the object's name or
// context suggested.
func (e *evidence) judge(about party) party {
	private := max(about, buyer)
	switch {
	case about >= staff:
		return about
	case e.mark == company:
		return company
	case e.mark >= payer:
		return max(e.mark, buyer)
	case e.personalNumber, e.bearer == detect.Person && about != thing, e.contact && about == thing && (e.bearer == detect.Somebody || e.bearer == detect.Person),
		e.personal && (e.named || e.bearer != detect.Nobody):
		return private
	case e.companyNumber, e.bearer == detect.Organisation && about != thing:
		return company
	case e.named && about != company, about == nobody && (e.personal || e.contact || e.street && e.bearer != detect.Nobody):
		return private
	}
	return about
}

// judgeObject classifies object i, whose name is interpreted as f. It returns the setting for the object's members, and
// the party that owns the object's name and address. If the object is a party, its classification applies to everything
// inside it. For any other object it applies only to the name and the address.
func (t *tree) judgeObject(i int32, f field, e *evidence, in setting) (_ setting, whose party) {
	if (f.meaning == labelField || f.meaning == resultField || f.meaning == codeField) && e.bearer != detect.Person {
		in.party = thing
	} else if in.party == paper || f.meaning == unknownField && (in.party == company || in.party == trader) && e.hasOwnName() && t.vocabularyOf(i) == nil {
		in.party = nobody
	}
	whose = in.party
	if f.party != company {
		whose = e.judge(in.party)
	}
	if f.party >= trader || e.mark != nobody && in.party == nobody {
		in.party = whose
	} else if whose == company && in.party == nobody && t.nodes[i].parent != root {
		in.party = trader
	}
	buyerIsCompany := e.buyerIsCompany || e.buyer != root && e.buyerSide > 1 && t.isCompany(e.buyer, in)
	in.companyBuys = in.companyBuys || buyerIsCompany && (whose < buyer || f.party == nobody)
	return in, whose
}

// isCompany reports whether a buyer's name, or the object that describes the buyer, shows it to be a company.
func (t *tree) isCompany(i int32, in setting) bool {
	if value := t.textOf(i); value != nowhere {
		return t.bearerOf(t.value(value)) == detect.Organisation
	}
	var e evidence
	in.party = buyer
	for member := range t.children(i) {
		t.weigh(&e, member, t.fieldOf(member, in), in, partyDepth)
	}
	return e.judge(buyer) == company
}

// isPersonalNumber reports whether a tax number can only be a person's. Within a vocabulary a number must contain a
// letter to qualify, since a number of digits alone may pass another country's check by chance.
func (t *tree) isPersonalNumber(value string, vocabulary uint8) bool {
	return (t.vocabularyAt(vocabulary) == nil || !isDigits(value)) && t.finder.IsPersonalNumber(value)
}

// isCompanyNumber reports whether value looks like a VAT number, rather than a VAT rate or amount. Their fields often
// have the same names.
func isCompanyNumber(value string) bool {
	const anyBuyer = "XAXX010101000 XEXX010101000" // Mexico's generic numbers for unidentified buyers
	digits := countDigits(value)
	return digits >= 6 && !isDecimal(value) && (digits >= 7 || len(value) == 12) && !strings.Contains(anyBuyer, value)
}

package redact

import (
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
)

var (
	// edifactBuyerSide are the NAD qualifiers of the buyer, and of parties that may share the buyer's address.
	edifactBuyerSide = nameSet("BY IV DP ST CN UD UC PR OB BT")
	// edifactCompanyNumbers are the RFF qualifiers of VAT, fiscal and registration numbers.
	edifactCompanyNumbers = nameSet("VA FC GN XA AHP AMT")
	edifactPartyGroup     = nameSet("LOC FII RFF DTM DOC CTA COM")
)

func readEDIFACT(t *tree) (func(*tree), error) {
	last, err := t.addSegments(edi.EDIFACT, nil)
	if err == nil && last != "UNZ" && (last != "UNT" || t.name(root+1) != "UNH") {
		err = t.errorAt(len(t.text), "EDIFACT", "it ends before its UNZ or UNT segment")
	}
	return guideEDIFACT, err
}

// addPackage adds the embedded file that follows a UNO segment. The segment gives the file's length.
func (t *tree) addPackage(header int32, s edi.Segment) {
	length, _ := strconv.Atoi(s.Value(4, 1)) // the scanner has validated the length
	at := s.Offset + len(s.Raw) + strings.IndexByte(s.Tail, s.Terminator) + 1
	// The declared lengths must stay correct, so the file is always masked, whatever the policy says.
	t.setFate(t.add(root, literal, at, at+length), rewritten, t.syntax.mask(), attachment)
	for i := range t.within(t.at(header, 4)) {
		if t.nodes[i].isValue() {
			t.setFate(i, replaced, strconv.Itoa(len(masked)), attachment)
			break
		}
	}
}

func guideEDIFACT(t *tree) {
	var private, companyBuys bool
	for s := range t.children(root) {
		name, qualifier := t.name(s), t.first(t.at(s, 1))
		private = private && edifactPartyGroup[name]
		switch name {
		case "UNB":
			t.mask(t.at(s, 6), detail) // the recipient's password
		case "UNH":
			t.beginRecord(s)
			companyBuys = t.edifactCompanyBuys(s)
		case "NAD":
			if private = !t.edifactIsCompany(s) && (t.profile == ProfilePHI || edifactBuyerSide[qualifier] && !companyBuys); private {
				t.pseudonymise(t.at(t.at(s, 2), 1), identifier)
				t.fields(s, t.mask, personName, 4)
				t.learn(t.at(t.at(s, 3), 1), personName)
				t.fields(s, t.mask, address, 3, 5, 6)
				t.remove(t.at(s, 8), address)
			} else {
				t.values(t.at(s, 4), t.firmName)
			}
		case "PNA":
			t.patientID(t.at(t.at(s, 2), 1))
			t.fields(s, t.remove, personName, 5, 6, 7, 8, 9, 10)
		case "ADR":
			t.fields(s, t.remove, address, 2, 3, 4)
		case "LOC", "RFF":
			if private {
				t.pseudonymise(t.at(t.at(s, 1), 2), identifier)
				t.remove(t.at(s, 2), address)
			}
		case "CTA":
			t.mask(t.at(s, 2), personName)
		case "COM":
			for number := range t.each(t.at(s, 1)) {
				t.mask(t.at(number, 1), contact)
			}
		case "FII":
			t.mask(t.at(t.at(s, 2), 1), account)
			if private || qualifier == "PB" && !companyBuys {
				t.fields(t.at(s, 2), t.mask, personName, 2, 3)
			}
		case "DTM":
			if qualifier == "329" {
				t.birth(t.at(t.at(s, 1), 2))
			}
		case "FTX":
			t.maskProse(t.at(s, 4))
		case "MOA", "QTY", "PRI", "PCD", "TAX", "LIN", "CUX", "MEA":
			t.values(s, t.code)
		}
		if n := &t.nodes[s]; n.to-n.from > shortestBlob {
			t.values(s, func(i int32) {
				if isBlob(t.value(i)) {
					t.mask(i, attachment)
				}
			})
		}
	}
}

// edifactCompanyBuys reports whether the message that starts at s has a buyer with a company's number.
func (t *tree) edifactCompanyBuys(s int32) bool {
	for ; int(s) < len(t.nodes) && t.name(s) != "UNT"; s = t.nodes[s].next {
		if q := t.first(t.at(s, 1)); t.name(s) == "NAD" && (q == "BY" || q == "IV") && t.edifactIsCompany(s) {
			return true
		}
		if next := t.nodes[s].next; int(next) < len(t.nodes) && t.name(next) == "UNH" {
			break
		}
	}
	return false
}

// edifactIsCompany reports whether a NAD party has a GS1 location number, or a company's number in its group.
func (t *tree) edifactIsCompany(s int32) bool {
	if id := t.at(s, 2); t.first(t.at(id, 3)) == "9" || t.first(t.at(id, 2)) == "0088" {
		return true
	}
	for s = t.nodes[s].next; int(s) < len(t.nodes) && edifactPartyGroup[t.name(s)]; s = t.nodes[s].next {
		if t.name(s) == "RFF" && edifactCompanyNumbers[t.first(t.at(s, 1))] && t.at(t.at(s, 1), 2) != nowhere {
			return true
		}
	}
	return false
}

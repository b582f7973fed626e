package redact

import (
	"strconv"
	"strings"
)

var (
	edifactEnvelopes = nameSet("UNB UNZ UNG UNE UNH UNT UNS UNO UNP")
	// edifactBuyerSide are the parties that are the buyer, or stand at the buyer's address.
	edifactBuyerSide = nameSet("BY IV DP ST CN UD UC PR OB BT")
	// edifactCompanyNumbers are the RFF qualifiers of VAT, fiscal and registration numbers.
	edifactCompanyNumbers = nameSet("VA FC GN XA AHP AMT")
	edifactPartyGroup     = nameSet("LOC FII RFF DTM DOC CTA COM")
	edifactCoded          = nameSet("MOA QTY PRI PCD TAX LIN CUX MEA")
)

func readEDIFACT(t *tree) (func(*tree), error) {
	s := start(t.text)
	at := len(t.text) - len(s)
	d := &delimiters{component: ':', field: '+', release: '?', terminator: '\'', fullDates: true}
	switch {
	case strings.HasPrefix(s, "UNA") && len(s) >= 9:
		d.component, d.field, d.release, d.repeat, d.terminator = s[3], s[4], s[6], s[7], s[8]
		if at += 9; d.release == ' ' {
			d.release = 0
		}
		if d.repeat == ' ' {
			d.repeat = 0
		}
		if strings.ContainsFunc(s[3:9], func(r rune) bool { return r >= 0x80 || isAlphanumeric(byte(r)) }) || d.field == d.terminator {
			return nil, t.errorAt(0, "EDIFACT", "the separators in UNA are not usable")
		}
	case strings.HasPrefix(s, "UNB\x1d"): // the separators of syntax level B
		d.component, d.field, d.release, d.terminator = 0x1f, 0x1d, 0, 0x1c
	}
	last, err := t.addSegments(d, at, "EDIFACT", edifactEnvelopes)
	if err != nil {
		return nil, err
	}
	if last != "UNZ" && (last != "UNT" || t.name(root+1) != "UNH") {
		return nil, t.errorAt(len(t.text), "EDIFACT", "it ends before its UNZ or UNT segment")
	}
	return guideEDIFACT, nil
}

// addPackage adds the file that follows a UNO segment, which gives its length, and returns its end.
func (t *tree) addPackage(header int32, at int) (int, error) {
	length, err := strconv.Atoi(t.first(t.at(header, 4)))
	if err != nil || length < 0 || length > len(t.text)-at || !strings.HasPrefix(start(t.text[at+length:]), "UNP") {
		return 0, t.errorAt(at, "EDIFACT", "a package does not have the length that its UNO segment gives")
	}
	// The lengths must stay true, so the file goes whatever the policy says.
	t.setFate(t.add(root, literal, at, at+length), rewritten, t.syntax.mask(), attachment)
	for i := range t.within(t.at(header, 4)) {
		if t.nodes[i].isValue() {
			t.setFate(i, replaced, strconv.Itoa(len(masked)), attachment)
			break
		}
	}
	return at + length, nil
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
		}
		if edifactCoded[name] {
			t.values(s, t.code)
		}
		t.values(s, func(i int32) {
			if isBlob(t.value(i)) {
				t.mask(i, attachment)
			}
		})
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

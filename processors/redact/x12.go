package redact

import (
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
)

var (
	// x12Staff are the entity codes of providers and senders. Any other person is private.
	x12Staff = nameSet("1P 41 71 72 73 77 82 85 87 DD DK DN DQ FA P3 PE PR QB SJ Y2 ZZ")
	// x12Private are the entity codes that are personal even when marked as an organisation.
	x12Private   = nameSet("IL QC 03 31 36 70 74 GB GD QD S1 S3 M8 PW 45")
	x12PartyLoop = nameSet("N2 N3 N4 REF PER")
	x12Buyers    = nameSet("BY BT ST OB MA")
	// x12PublicReferences are the REF qualifiers that name a provider, a payer or a document.
	x12PublicReferences = nameSet("0B 1C 1D 1G 2U 38 6R 87 EI EV F2 FY G2 HPI LU NF PQ TJ X4")
)

func readX12(t *tree) (func(*tree), error) {
	last, err := t.addSegments(edi.X12, nil)
	if err == nil && last != "IEA" && (last != "SE" || t.name(root+1) != "ST") {
		err = t.errorAt(len(t.text), "X12", "it ends before its IEA or SE segment")
	}
	return guideX12, err
}

func guideX12(t *tree) {
	private := false // whether the most recently named party is a private person
	for s := range t.children(root) {
		name, qualifier := t.name(s), t.first(t.at(s, 1))
		switch name {
		case "ST", "HL", "INS", "CLP":
			t.beginRecord(s)
		}
		switch name {
		case "NM1":
			private = t.x12Name(s, qualifier)
		case "N1":
			private = x12Private[qualifier] || x12Buyers[qualifier] && !t.x12IsCompany(s)
			if private {
				t.mask(t.at(s, 2), personName)
				t.pseudonymise(t.at(s, 4), identifier)
			} else {
				t.firmName(t.at(s, 2))
			}
		case "N2", "N3", "N4":
			if private {
				t.mask(t.at(s, 1), address)
			}
			if private && name == "N4" {
				t.fields(s, t.remove, address, 3, 6)
				t.remove(t.at(s, 5), personal)
			} else if private {
				t.remove(t.at(s, 2), address)
			}
		case "PER":
			t.mask(t.at(s, 2), personName)
			t.fields(s, t.mask, contact, 4, 6, 8, 9)
		case "DMG":
			t.x12Birth(s, 2)
		case "PAT":
			t.x12Birth(s, 6)
		case "INS":
			t.x12Birth(s, 12)
		case "REF":
			if qualifier == "SY" || t.profile == ProfilePHI && !x12PublicReferences[qualifier] {
				t.pseudonymise(t.at(s, 2), identifier)
			}
		case "CLM":
			t.pseudonymise(t.at(s, 1), identifier)
		case "CLP":
			t.fields(s, t.pseudonymise, identifier, 1, 7)
		case "BPR":
			t.fields(s, t.mask, account, 9, 15)
		case "ACT":
			t.fields(s, t.mask, account, 1, 2, 6)
		case "BIN":
			t.x12Binary(s, 2)
		case "BDS":
			t.x12Binary(s, 3)
		}
		t.x12Text(s, name)
	}
}

// x12Text handles the elements of a segment that hold free text, or else codes and amounts.
func (t *tree) x12Text(s int32, name string) {
	prose := func(positions ...int) {
		for _, position := range positions {
			t.maskProse(t.at(s, position))
		}
	}
	switch name {
	case "MSG", "K3":
		prose(1)
	case "NTE":
		prose(2)
	case "MTX":
		prose(2, 3)
	case "REF", "FRM":
		prose(3)
	case "III":
		prose(4)
	case "PWK":
		prose(7)
	case "CR1":
		prose(9, 10)
	case "CR2":
		prose(10, 11)
	case "STC":
		prose(12)
	case "HI", "SV1", "SV2", "SV3", "SVC", "SVD", "CAS", "AMT", "QTY", "TDS", "IT1", "LX", "HL", "MEA":
		t.values(s, t.code)
	}
}

// x12Name handles an NM1 segment, and reports whether it names a private person.
func (t *tree) x12Name(s int32, entity string) bool {
	isPerson := t.first(t.at(s, 2)) == "1"
	private := x12Private[entity] || isPerson && !x12Staff[entity]
	if isPerson || private {
		t.mask(t.at(s, 3), personName)
		t.fields(s, t.remove, personName, 4, 5, 12)
		t.fields(s, t.remove, personal, 6, 7)
	} else {
		t.firmName(t.at(s, 3))
	}
	const socialSecurityNumber = "34"
	if entity == "IL" || entity == "QC" {
		t.patientID(t.at(s, 9))
	} else if private || t.first(t.at(s, 8)) == socialSecurityNumber {
		t.pseudonymise(t.at(s, 9), identifier)
	}
	return private
}

// x12IsCompany reports whether an N1 party has a company's number, in N1 or in a REF of its loop.
func (t *tree) x12IsCompany(s int32) bool {
	switch t.first(t.at(s, 3)) {
	case "1", "9", "FI", "UL", "24", "XX": // D-U-N-S, tax and location numbers
		return true
	}
	for s = t.nodes[s].next; int(s) < len(t.nodes) && x12PartyLoop[t.name(s)]; s = t.nodes[s].next {
		if q := t.first(t.at(s, 1)); t.name(s) == "REF" && (q == "TJ" || q == "VX" || q == "EI") {
			return true
		}
	}
	return false
}

// x12Birth handles a date of birth or death whose format qualifier is the preceding element. Neither element is valid
// without the other, so both are removed together.
func (t *tree) x12Birth(s int32, position int) {
	date := t.at(s, position)
	if t.birth(date); date != nowhere && t.nodes[date].fate == removed {
		t.remove(t.at(s, position-1), personal)
	}
}

// x12Binary replaces the data of a BIN or BDS segment, and corrects the length before it.
func (t *tree) x12Binary(s int32, position int) {
	for f := range t.children(s) {
		switch p := int(t.nodes[f].position); {
		case t.nodes[f].pinned:
		case p == position-1:
			t.setFate(f, rewritten, "3", attachment)
		case p == position:
			t.setFate(f, rewritten, t.syntax.mask(), attachment)
		case p > position:
			t.remove(f, attachment)
		}
	}
}

// code handles a value in a segment of codes and amounts. A value with spaces is a description, and so is free text.
func (t *tree) code(i int32) {
	if strings.Contains(t.value(i), " ") {
		t.maskProse(i)
	} else {
		t.nodes[i].class = fixed
	}
}

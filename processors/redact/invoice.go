package redact

import "strings"

// UBL and CII use different element names, and no name means different things in the two, so one guide serves both.
var (
	invoiceBuyers = nameSet("AccountingCustomerParty BuyerCustomerParty BuyerTradeParty")
	// invoiceBuyerSide are the other places where a private buyer's name and address appear.
	invoiceBuyerSide = nameSet(`OriginatorCustomerParty Delivery DeliveryCustomerParty PayerParty
		ShipToTradeParty UltimateShipToTradeParty InvoiceeTradeParty PayerTradeParty`)
	invoiceAddresses = nameSet("PostalAddress Address DeliveryAddress RegistrationAddress ResidenceAddress PostalTradeAddress")
	invoiceIDs       = nameSet("ID GlobalID EndpointID URIID CustomerAssignedAccountID SupplierAssignedAccountID AdditionalAccountID")
	invoiceNotes     = nameSet("Note Content Description InstructionNote Information")
)

// invoice is the guide for a UBL or CII document.
func (t *tree) invoice(i int32) {
	privateBuyer := true
	for j := range t.within(i) {
		if invoiceBuyers[t.name(j)] && t.invoiceIsCompany(j) {
			privateBuyer = false
		}
	}
	t.invoiceElement(i, privateBuyer, false)
}

// invoiceIsCompany reports whether a party has a VAT or registration number.
func (t *tree) invoiceIsCompany(party int32) bool {
	for j := range t.within(party) {
		name, parent := t.name(j), t.name(t.nodes[j].parent)
		if name == "CompanyID" || name == "ID" && (parent == "SpecifiedTaxRegistration" || parent == "SpecifiedLegalOrganization") {
			if id := t.textOf(j); id != nowhere && !t.finder.IsPersonalNumber(t.value(id)) {
				// A private person's tax number does not count.
				return true
			}
		}
	}
	return false
}

func (t *tree) invoiceElement(i int32, privateBuyer, private bool) {
	name, parent, value := t.name(i), t.name(t.nodes[i].parent), t.textOf(i)
	if privateBuyer && (invoiceBuyers[name] || invoiceBuyerSide[name]) {
		private = !t.invoiceIsCompany(i)
	}
	inAccount := strings.HasSuffix(parent, "FinancialAccount") || parent == "CardAccount" || strings.HasSuffix(parent, "FinancialCard")
	switch {
	case strings.HasSuffix(name, "Contact") || strings.HasSuffix(name, "Person"):
		t.invoiceContact(i)
		return
	case strings.HasSuffix(name, "BinaryObject") || name == "X509Data":
		t.remove(i, attachment)
		return
	case name == "UBLExtensions":
		t.byName(i, field{}, setting{vocabulary: someSchema})
		return
	case private && invoiceAddresses[name]:
		t.content(i, func(part int32) {
			if !strings.HasPrefix(t.name(part), "Country") {
				t.remove(part, address)
			}
		})
	case inAccount && (name == "ID" || name == "IBANID" || name == "ProprietaryID" || name == "PrimaryAccountNumberID" || name == "CV2ID"):
		t.mask(value, account)
	case name == "HolderName" || name == "CardholderName", private && strings.HasSuffix(name, "Name"),
		inAccount && strings.HasSuffix(name, "Name") && privateBuyer && strings.HasPrefix(parent, "Payer"):
		t.mask(value, personName)
	case private && (invoiceIDs[name] && parent != "TaxScheme" || name == "CompanyID"):
		t.pseudonymise(value, identifier)
	case name == "RegistrationName" || name == "Name" && (parent == "PartyName" || strings.HasSuffix(parent, "Party")):
		t.firmName(value)
	case invoiceNotes[name]:
		t.maskProse(value)
	case strings.HasSuffix(name, "Amount") || strings.HasSuffix(name, "Quantity") || strings.HasSuffix(name, "Code") || name == "Percent" || name == "CompanyID":
		t.classify(i, fixed)
	}
	for child := range t.children(i) {
		if n := &t.nodes[child]; n.kind == group && n.fate != removed {
			t.invoiceElement(child, privateBuyer, private)
		}
	}
}

// invoiceContact removes a contact person.
func (t *tree) invoiceContact(i int32) {
	for part := range t.children(i) {
		switch name := t.name(part); {
		case name == "DepartmentName" || name == "JobTitle" || name == "OrganizationDepartment" || name == "TypeCode":
		case strings.HasSuffix(name, "Name"):
			t.learnValue(t.first(part), learnWords, "")
		default:
			t.learn(part, contact)
		}
	}
	t.drop(i, personName)
}

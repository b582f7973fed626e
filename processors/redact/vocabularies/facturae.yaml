# Spain's invoices, version 3.
vocabulary: Facturae
roots: [Facturae]
complete: true
extensions: [Extensions]

parties: [SellerParty, BuyerParty, ThirdParty, Assignee]
personIf: [Individual]
companyIf: [LegalEntity]

names: [CorporateName, TradeName]
addresses: [AddressInSpain, OverseasAddress]
identifiers: [PartyIdentification]
taxNumbers: [TaxIdentificationNumber]

personNames: [Individual.Name, FirstSurname, SecondSurname, ContactPersons]
contacts: [Telephone, TeleFax, ElectronicMail]
accounts: [IBAN, AccountNumber]
attachments: [AttachmentData]
freeText: [ItemDescription, InvoiceDescription, InvoiceAdditionalInformation, AdditionalLineItemInformation, AdditionalContactDetails,
  CollectionAdditionalInformation, AttachmentDescription, AdditionalReasonDescription, LegalReference, DiscountReason, ChargeReason]
codes: [CountryCode, Province, BIC, PersonTypeCode, ResidenceTypeCode, LanguageName]

standIns:
  PostCode: "00000"
  PartyIdentification: "##########"
maxLengths: {"*": 15, TaxIdentificationNumber: 30, IBAN: 34, AccountNumber: 34, BatchIdentifier: 70, InvoiceNumber: 20, PaymentReconciliationReference: 60,
  ItemDescription: 2500, InvoiceDescription: 2500, InvoiceAdditionalInformation: 2500, AdditionalLineItemInformation: 2500,
  AdditionalContactDetails: 2500, CollectionAdditionalInformation: 2500, AttachmentDescription: 2500, LegalReference: 250}

# Poland's invoices: FA(2), FA(3) and FA_RR.
vocabulary: KSeF
roots: [Faktura]
namespaces: [crd.gov.pl, ksef.mf.gov.pl]
complete: true

parties: [Podmiot1, Podmiot2, Podmiot3, Podmiot1K, Podmiot2K, PodmiotUpowazniony, Przewoznik]
personIf: [Nazwisko, PESEL]

names: [Nazwa, PelnaNazwa, NazwaHandlowa]
addresses: [Adres, AdresKoresp, AdresPrzewoznika]
identifiers: [NrKlienta, IDNabywcy, NrID, NrEORI]
taxNumbers: [NIP, NrVatUE]

personNames: [ImiePierwsze, Nazwisko]
nationalIDs: [PESEL]
contacts: [Email, Telefon, EmailPU, TelefonPU]
accounts: [NrRB]
details: [WysylkaDo, P_22B1, P_22B2, P_22B3, P_22B4]
freeText: [P_5, P_7, P_7Z, Wartosc, StopkaFaktury, PrzyczynaKorekty, OpisPlatnosci, OpisRachunku, Akapit, WKom]
codes: [KodKraju, KodUE, SWIFT]

standIns:
  NIP: "101#######"
  NrVatUE: "XX??????????"
  NrRB: "00########################"
  PESEL: "00000######"
  GLN: "0"
maxLengths: {"*": 256, NrID: 50, IDNabywcy: 32, Telefon: 16, TelefonPU: 16, StopkaFaktury: 3500}

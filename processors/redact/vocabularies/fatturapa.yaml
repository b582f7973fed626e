# Italy's invoices, ordinary and simplified.
vocabulary: FatturaPA
roots: [FatturaElettronica, FatturaElettronicaSemplificata]
complete: true

parties: [CedentePrestatore, CessionarioCommittente, RappresentanteFiscale, TerzoIntermediarioOSoggettoEmittente, DatiAnagraficiVettore]
personIf: [Cognome]

names: [Denominazione, Beneficiario]
addresses: [Sede, StabileOrganizzazione]
identifiers: [NumeroIscrizioneAlbo, NumeroREA, CodEORI]
taxNumbers: [IdCodice, CodiceFiscale]

personNames: [Nome, Cognome, NomeQuietanzante, CognomeQuietanzante]
nationalIDs: [CFQuietanzante, NumeroLicenzaGuida]
contacts: [Telefono, Fax, Email, PECDestinatario]
accounts: [IBAN]
details: [IndirizzoResa]
attachments: [Attachment]
freeText: [Causale, Descrizione, RiferimentoTesto, DescrizioneAttachment, CausaleTrasporto]
codes: [Nazione, Provincia, IdPaese, BIC, ABI, CAB, CodiceDestinatario]

standIns:
  CodiceFiscale: XXXXXX??????????
  CFQuietanzante: XXXXXX??????????
  IBAN: XX00????????????????
  CAP: "00000"
  Telefono: "00000"
  Fax: "00000"
  Email: x@example.invalid
  PECDestinatario: x@example.invalid
maxLengths: {"*": 10, IdCodice: 28, NumeroLicenzaGuida: 20, NumeroREA: 20, NumeroIscrizioneAlbo: 60, CodEORI: 17, Numero: 20, IdDocumento: 20,
  Causale: 200, Descrizione: 100, DettaglioLinee.Descrizione: 1000, RiferimentoTesto: 60, CodiceValore: 35, NomeAttachment: 60,
  DescrizioneAttachment: 100, CodiceCommessaConvenzione: 100, CodicePagamento: 60, RiferimentoAmministrazione: 20, Beneficiario: 200}

# Payments and bank statements: pain, pacs, camt and their national variants.
vocabulary: ISO 20022
namespaces: ["urn:iso:std:iso:20022", six-interbank-clearing.com, "urn:CBI:xsd", "APC:STUZZA"]
complete: true
extensions: [SplmtryData]

parties: [Dbtr, Cdtr, UltmtDbtr, UltmtCdtr, OrgnlDbtr, OrgnlCdtr, InitgPty, MsgRcpt, MsgSndr, Ownr, AcctOwnr, Invcr, Invcee, TradgPty, Orgtr,
  Pty, Grnshee, GrnshmtAdmstr, RmtLctnPstlAdr, RmtLctnDtls.PstlAdr, DbtrAcct, CdtrAcct, OrgnlDbtrAcct, Acct, ChqFr, DlvrTo]
personIf: [PrvtId]
companyIf: [OrgId, FinInstnId]

names: [Nm]
addresses: [PstlAdr, Adr]
identifiers: [PrvtId.Othr.Id]
taxNumbers: [TaxId, RegnId]

personNames: [CtctDtls.Nm, Authstn.Nm, CrdhldrNm]
contacts: [PhneNb, MobNb, FaxNb, EmailAdr, RmtLctnElctrncAdr, ElctrncAdr, CtctDtls.Othr, URLAdr, Prxy.Id]
accounts: [IBAN, BBAN, UPIC, PAN, Id.Othr.Id, PrtryAcct.Id]
births: [BirthDt]
details: [PrvcOfBirth, CityOfBirth, CardSctyCd.CSCVal, TrckVal, ElctrncSgntr]
freeText: [Ustrd, AddtlRmtInf, AddtlNtryInf, AddtlTxInf, AddtlStmtInf, AddtlRptInf, AddtlNtfctnInf, AddtlInf, InstrInf, InstrForDbtrAgt, Inf]
business: [FinInstnId.Nm, BrnchId.Nm]
codes: [Ctry, CtrySubDvsn, CtryOfBirth, CtryOfRes, AdrTp, Cd, Ccy, ChanlTp, BIC, BICFI, BICOrBEI, AnyBIC, LEI]

standIns:
  IBAN: XX00????????????????
  PAN: "0000############"
  PhneNb: +0-0
  MobNb: +0-0
  FaxNb: +0-0
maxLengths: {"*": 34, Nm: 70, Ustrd: 140, AddtlRmtInf: 140, InstrInf: 140, AddtlNtryInf: 500, AddtlTxInf: 500, AddtlStmtInf: 500, AddtlInf: 105}

# Mexico's invoices, versions 3.3 and 4.0, and their complements for payments, payroll and transport.
vocabulary: CFDI
namespaces: [sat.gob.mx/cfd, sat.gob.mx/esquemas/retencionpago]
complete: true
extensions: [Complemento, ComplementoConcepto, Addenda]

parties: [Emisor, Receptor, ACuentaTerceros, Nacional, Extranjero, Destinatario, Propietario, TiposFigura, Ubicacion]
personIf: [Curp, CurpR]

names: [Nombre, NomDenRazSocE, NomDenRazSocR, NombreACuentaTerceros, NombreFigura, NombreRemitenteDestinatario]
addresses: [Domicilio, DomicilioFiscalReceptor, DomicilioFiscalACuentaTerceros, DomicilioFiscalR]
identifiers: [NumEmpleado, NumRegIdTrib]
taxNumbers: [Rfc, RfcE, RfcR, RfcEmisor, RfcReceptor, RfcACuentaTerceros, RFCFigura, RFCRemitenteDestinatario, RfcPatronOrigen, RfcLabora]

nationalIDs: [Curp, CurpR, CurpE, NumSeguridadSocial, NumLicencia]
accounts: [CtaOrdenante, CtaBeneficiario, CuentaBancaria, NumCtaPago, CuentaPredial.Numero]
attachments: [Certificado, CertPago]
details: [CadPago]
freeText: [Descripcion, CondicionesDePago]
codes: [Sello, SelloCFD, SelloSAT, SelloPago, NoCertificado, NoCertificadoSAT, UUID, LugarExpedicion, Pais, Estado, RfcProvCertif, Banco]

standIns:
  Rfc: &rfc "X???##0101??#"
  RfcE: *rfc
  RfcR: *rfc
  RfcEmisor: *rfc
  RfcReceptor: *rfc
  RfcACuentaTerceros: *rfc
  RFCFigura: *rfc
  RFCRemitenteDestinatario: *rfc
  RfcPatronOrigen: *rfc
  RfcLabora: *rfc
  Curp: &curp "XX??##0101HNEXXX?#"
  CurpR: *curp
  CurpE: *curp
  NumSeguridadSocial: "00#########"
  CtaOrdenante: &account "00################"
  CtaBeneficiario: *account
  CuentaBancaria: *account
  CuentaPredial.Numero: *account
  DomicilioFiscalReceptor: "00000"
  DomicilioFiscalACuentaTerceros: "00000"
maxLengths: {"*": 15, Descripcion: 1000, CondicionesDePago: 1000, NumRegIdTrib: 40, Folio: 40, Serie: 25, NoIdentificacion: 100, NumLicencia: 16}

<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
    xmlns:cac="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
    xmlns:cbc="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <cbc:ID>U-7</cbc:ID>
  <cac:LegalMonetaryTotal>
    <cbc:LineExtensionAmount currencyID="EUR">15000.00</cbc:LineExtensionAmount>
    <cbc:PayableAmount currencyID="EUR">15000.00</cbc:PayableAmount>
  </cac:LegalMonetaryTotal>
  <cac:InvoiceLine><cbc:ID>1</cbc:ID><cbc:LineExtensionAmount currencyID="EUR">15000.00</cbc:LineExtensionAmount></cac:InvoiceLine>
</Invoice>

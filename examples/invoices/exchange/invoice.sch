<?xml version="1.0" encoding="UTF-8"?>
<schema xmlns="http://purl.oclc.org/dsdl/schematron" queryBinding="xslt2">
  <ns prefix="cac" uri="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"/>
  <ns prefix="cbc" uri="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2"/>
  <pattern>
    <rule context="/*">
      <let name="totals" value="cac:LegalMonetaryTotal"/>
      <assert id="NUMBER" test="cbc:ID[normalize-space()]">The invoice has no number.</assert>
      <assert id="DUE" test="$totals/cbc:PayableAmount > 0">Nothing is due.</assert>
      <assert id="SUM" test="sum(cac:InvoiceLine/xs:decimal(cbc:LineExtensionAmount)) = $totals/xs:decimal(cbc:LineExtensionAmount)">The lines do not add up to the total.</assert>
    </rule>
  </pattern>
</schema>

<?xml version="1.0" encoding="UTF-8"?>
<xsl:stylesheet version="3.0" expand-text="yes" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns="urn:oasis:names:specification:ubl:schema:xsd:ApplicationResponse-2"
    xmlns:cac="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
    xmlns:cbc="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <xsl:output indent="yes"/>
  <xsl:param name="CamelSchematronValidationReport"/>
  <xsl:template match="/*">
    <xsl:variable name="faults" select="parse-xml($CamelSchematronValidationReport)/*/*:failed-assert[not(@flag = 'warning')]"/>
    <ApplicationResponse>
      <cbc:ID>response-{cbc:ID}</cbc:ID>
      <cbc:IssueDate>{format-date(current-date(), '[Y]-[M01]-[D01]')}</cbc:IssueDate>
      <cac:SenderParty><xsl:copy-of select="cac:AccountingCustomerParty/cac:Party/cbc:EndpointID"/></cac:SenderParty>
      <cac:ReceiverParty><xsl:copy-of select="cac:AccountingSupplierParty/cac:Party/cbc:EndpointID"/></cac:ReceiverParty>
      <cac:DocumentResponse>
        <cac:Response>
          <cbc:ResponseCode>{if ($faults) then 'RE' else 'AP'}</cbc:ResponseCode>
          <xsl:for-each select="$faults"><cbc:Description>{@id}: {*:text}</cbc:Description></xsl:for-each>
        </cac:Response>
        <cac:DocumentReference><cbc:ID>{cbc:ID}</cbc:ID></cac:DocumentReference>
      </cac:DocumentResponse>
    </ApplicationResponse>
  </xsl:template>
</xsl:stylesheet>

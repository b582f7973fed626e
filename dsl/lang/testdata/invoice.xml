<?xml version="1.0" encoding="UTF-8"?>
<!-- An invoice. -->
<invoice xmlns:t="urn:tax" id="F-7" xml:lang="es-ES">
  <?print copies="2"?>
  <buyer code="007"><name>  Clínica   Sur </name><city>León</city><empty/></buyer>
  <line n="1" unit="kg"><sku>glu</sku><qty>2</qty><price> 9.90 </price><t:rate>21</t:rate></line>
  <line n="2"><sku>HbA1c</sku><qty>10</qty><price>
    22
  </price><t:rate t:kind="reduced">10</t:rate><!-- checked --></line>
  <line n="03" unit=""><sku><![CDATA[a<b]]> &amp; c</sku><qty>-0.5</qty><price>1e1</price></line>
  <note>Pay <b>within</b> 30 days</note>
  <total>.5</total>
</invoice>

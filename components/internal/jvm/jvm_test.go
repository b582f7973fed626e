package jvm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sakia-go/sakia/components/schematron"
	"github.com/sakia-go/sakia/components/validator"
	"github.com/sakia-go/sakia/components/xslt"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

const (
	xsd = `<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:o="urn:other" `
	xsl = `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">`
	sch = `<schema xmlns="http://purl.oclc.org/dsdl/schematron" queryBinding="xslt2" `
)

// In these, REMOTE is a server that nothing may call, and DIR their own folder.
var resources = map[string]string{
	"order.xsd": "\ufeff" + xsd + `><import namespace="urn:other" schemaLocation="REMOTE/other.xsd"/><element name="order"><complexType><sequence>
		<element name="born" type="date"/><element name="line" type="o:code" maxOccurs="99999"/></sequence><attribute name="id" type="int" use="required"/></complexType></element></schema>`,
	"other.xsd":   `<!DOCTYPE schema SYSTEM "REMOTE/XMLSchema.dtd">` + xsd + `targetNamespace="urn:other"><simpleType name="code"><restriction base="string"><pattern value="\d+"/></restriction></simpleType></schema>`,
	"catalog.xml": `<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog"><system systemId="REMOTE/other.xsd" uri="other.xsd"/></catalog>`,
	"remote.xsd":  xsd + `><import namespace="urn:other" schemaLocation="REMOTE/unlisted.xsd"/></schema>`,
	"wrong.xsd":   xsd + ">\n" + `<element name="a" type="nothing"/></schema>`,
	"entity.xml":  `<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]><a>&e;</a>`,
	"secret.txt":  "SECRET",

	"greet.xsl": xsl + `<xsl:include href="text.xsl"/><xsl:param name="n"/><xsl:template match="/"><xsl:value-of select="upper-case(*), $n + 1"/></xsl:template></xsl:stylesheet>`,
	"text.xsl":  xsl + `<xsl:output method="text"/></xsl:stylesheet>`,
	"do.xsl": xsl + `<xsl:include href="text.xsl"/><xsl:template match="int">` + "\n" + `<xsl:value-of select="number(1) + xs:integer(.)" xmlns:xs="http://www.w3.org/2001/XMLSchema"/></xsl:template>
		<xsl:template match="doc"><xsl:value-of select="doc(.)"/></xsl:template><xsl:template match="text"><xsl:value-of select="unparsed-text(.)"/></xsl:template>
		<xsl:template match="parse"><xsl:value-of select="parse-xml(.)"/></xsl:template><xsl:template match="stop"><xsl:message terminate="yes" select="string()"/></xsl:template>
		<xsl:template match="fragment"><xsl:value-of select="parse-xml-fragment(.)"/></xsl:template><xsl:template match="much"><xsl:value-of select="1 to 100000"/></xsl:template></xsl:stylesheet>`,
	"wrong.xsl": xsl + "\n\n" + `<xsl:template match="/"><xsl:value-of select="nothing()"/></xsl:template></xsl:stylesheet>`,

	"rules.sch": sch + `defaultPhase="on"><ns prefix="o" uri="urn:o"/><let name="most" value="10"/><phase id="on"><active pattern="lines"/><active pattern="own"/></phase><include href="model.sch"/>
		<pattern id="lines" is-a="model"><param name="Line" value="o:line"/><param name="Line_sum" value="@n &lt;= $most"/></pattern>
		<pattern id="off"><rule context="*"><assert id="OFF" test="false()"/></rule></pattern>
		<pattern id="own"><rule abstract="true" id="named"><assert id="NAME" flag="warning" test="@name"/></rule>
			<rule context="o:line[@free]"/><rule context="o:line"><extends rule="named"/><report id="OLD" flag="fatal" test="@old"/></rule><rule context="@code"><assert test=". = ('a', 'b')"/></rule></pattern></schema>`,
	"model.sch": `<pattern xmlns="http://purl.oclc.org/dsdl/schematron" abstract="true" id="model"><rule context="$Line"><assert id="SUM" test="$Line_sum"><name/> has <value-of select="@who"/></assert></rule></pattern>`,
	"none.sch":  sch + `/>`,
}

func TestXMLIsCheckedAndTransformedWithoutANetworkOrAQuotedValue(t *testing.T) {
	if _, err := os.Stat("/usr/share/java/Saxon-HE.jar"); err != nil && os.Getenv("SAXON_CLASSPATH") == "" {
		testenv.Skip(t, "Saxon is not installed: apt-get install libsaxonhe-java")
	}
	var calls atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer remote.Close()
	dir := t.TempDir()
	fill := strings.NewReplacer("REMOTE", remote.URL, "DIR", dir).Replace
	for name, text := range resources {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(fill(text)), 0o600))
	}
	const entity, order = `<!DOCTYPE a [<!ENTITY e SYSTEM "file://DIR/secret.txt">]><a>&e;</a>`, `<order id="1"><born>2001-02-03</born><line>7</line></order>`
	h := routetest.New(t, route.With(validator.New(), xslt.New(), schematron.New()), route.WithLimits(route.Limits{MessageSize: 100_000, Depth: 20})).Start()
	for _, c := range [][3]string{
		{"validator:DIR/order.xsd", order, order},
		{"validator:DIR/order.xsd", `<!DOCTYPE order SYSTEM "REMOTE/a.dtd">` + order, order},
		{"validator:DIR/order.xsd", "<order id='SECRET'>\n<born>SECRET</born><line>SECRET</line><more/></order>", "line 1, column 20, /order: a value fails cvc-datatype-valid.1.2.1; " +
			"line 2, column 20, /order/born: a value fails cvc-datatype-valid.1.2.1; line 2, column 39, /order/line: a value fails cvc-pattern-valid; " +
			"line 2, column 46, /order/more: Invalid content was found starting with element 'more'. One of '{line}' is expected"},
		{"validator:DIR/order.xsd", `<a xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:noNamespaceSchemaLocation="REMOTE/a.xsd"/>`, "Cannot find the declaration of element 'a'"},
		{"validator:DIR/order.xsd", "<order>SECRET</SECRET>", "not valid XML at line 1, column"},
		{"validator:DIR/order.xsd", entity, "it has an external entity"},
		{"validator:DIR/remote.xsd", order, "unlisted.xsd is remote, and is never fetched"},
		{"validator:DIR/wrong.xsd", order, "wrong.xsd:2: src-resolve"},
		{"validator:DIR/missing.xsd", order, "no such file"},

		{"xslt:DIR/greet.xsl", "<?xml version='1.0' encoding='ISO-8859-1'?><a>a\xf1o</a>", "AÑO 42"},
		{"xslt-saxon:DIR/do.xsl", "<int>SECRET</int>", "do.xsl:2: it fails with FORG0001"},
		{"xslt:DIR/do.xsl", "<stop>SECRET</stop>", "it fails with XTMM9000"},
		{"xslt:DIR/do.xsl", "<doc>REMOTE/SECRET</doc>", "is remote"},
		{"xslt:DIR/do.xsl", "<text>REMOTE/SECRET</text>", "body: "},
		{"xslt:DIR/do.xsl", "<text>text.xsl</text>", "xsl:output"},
		{"xslt:DIR/do.xsl", "<doc>entity.xml</doc>", "body: "},
		{"xslt:DIR/do.xsl", "<parse><![CDATA[" + entity + "]]></parse>", "body: "},
		{"xslt:DIR/do.xsl", "<fragment>&lt;a>one&lt;/a>two</fragment>", "onetwo"},
		{"xslt:DIR/do.xsl", entity, "it has an external entity"},
		{"xslt:DIR/do.xsl", "<much/>", "above the limit of 100000 bytes"},
		{"xslt:DIR/do.xsl", strings.Repeat("<a>", 21), "deeper than the limit of 20"},
		{"xslt:DIR/wrong.xsl", "<a/>", "wrong.xsl:3: "},

		{"schematron:DIR/rules.sch?abort=true", `<a xmlns="urn:o"><line n="10"/></a>`, `SUCCESS`},
		{"schematron:DIR/rules.sch", `<a xmlns="urn:o"><line n="11" who="Pat"/></a>`, `line has Pat`},
		{"schematron:DIR/rules.sch?abort=true", `<a xmlns="urn:o"><line n="11" who="SECRET" free="" old=""/><line n="1" old="" code="c"/></a>`,
			"it breaks SUM at /a[1]/line[1]; OLD at /a[1]/line[2]; . = ('a', 'b') at /a[1]/line[2]/@code"},
		{"schematron:DIR/none.sch", "<a/>", "no pattern is active"},
		{"schematron:DIR/text.xsl", "<a/>", "gives no Schematron report"},
	} {
		ex := route.NewExchange([]byte(fill(c[1])))
		ex.Headers.Set("n", "41")
		err := h.Engine.Send(t.Context(), fill(c[0]), ex)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(ex.Text(), ex.Headers, ex.Header("CamelSchematronValidationReport"))
		}
		if !strings.Contains(got, c[2]) || strings.Contains(got, "SECRET") {
			t.Errorf("%s on %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
	if calls.Load() > 0 {
		t.Errorf("%d remote documents were fetched", calls.Load())
	}
}

func TestAMissingEngineIsNamedWithWhatToInstall(t *testing.T) {
	testenv.Tool(t, "java")
	for _, c := range [][3]string{{"SAXON_CLASSPATH", "xslt:jvm.go", "install libsaxonhe-java"}, {"PATH", "validator:jvm.go", "install default-jre-headless"}} {
		t.Setenv(c[0], filepath.Join(t.TempDir(), "nothing"))
		if err := routetest.New(t, route.With(validator.New(), xslt.New())).Start().Engine.Send(t.Context(), c[1], route.NewExchange(nil)); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s: %v", c[1], err)
		}
	}
}

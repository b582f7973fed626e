package yaml_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func spring(beans, context string) string {
	return `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:c="http://camel.apache.org/schema/spring">` + beans +
		`<camelContext xmlns="http://camel.apache.org/schema/spring" xmlns:o="urn:orders" xmlns:prop="http://camel.apache.org/schema/placeholder"` + context + `</camelContext></beans>`
}

func xmlRoute(steps string) string { return `<route><from uri="direct:in"/>` + steps + `</route>` }

const (
	toOut = `<to uri="mock:out"/>`
	fail  = `<throwException exceptionType="java.lang.IllegalStateException" message="no"/>`
)

func TestOlderSpellingsAndReferencesInXML(t *testing.T) {
	upper := route.ProcessorFunc(func(_ context.Context, ex *route.Exchange) error { return ex.SetBody(strings.ToUpper(ex.Text())) })
	size := route.ExpressionFunc(func(_ context.Context, ex *route.Exchange) (any, error) { return len(ex.Text()), nil })
	config := yaml.Config{Processors: map[string]route.Processor{"text.upper": upper}, Expressions: map[string]route.Expression{"text.size": size}}
	for name, tt := range map[string]struct {
		files      files
		body, want string
	}{
		"names of Camel 2": {files{"a.xml": spring("", ">"+xmlRoute(`<description>d</description>
			<setHeader headerName="h"><constant> x </constant></setHeader><setProperty propertyName="p"><header>h</header></setProperty>
			<filter><simple>${body} ends with 'c' &amp;&amp;
				${body}
				not contains 'z'</simple><setBody><simple>${property.p}${in.body}</simple></setBody></filter>
			<delay><constant>1</constant><inOnly uri="mock:out"/></delay>`))}, "abc", "xabc"},
		"an endpoint, a format and a strategy by reference": {files{"a.xml": spring(
			`<bean id="join" class="org.apache.camel.processor.aggregate.StringAggregationStrategy"><property name="delimiter"><value>${joint}</value></property></bean>`,
			`><propertyPlaceholder location="classpath:my.properties"/><endpoint id="out" uri="mock:out"/><dataFormats><csv id="rows" delimiter=";"/></dataFormats>`+
				xmlRoute(`<unmarshal ref="rows"/><split strategyRef="join"><simple>${body}</simple><setBody><simple>${body[1]}</simple></setBody></split><to ref="out"/>`)),
			"my.properties": "joint=+"}, "a;b\nc;d", "b+d"},
		"namespaces in scope": {files{"a.xml": spring("", ">"+xmlRoute(`<setBody><xpath resultType="java.lang.String">/o:a/o:b</xpath></setBody>`+toOut))}, `<a xmlns="urn:orders"><b>1</b></a>`, "1"},
		"a placeholder's attribute, and a URI on several lines": {files{"application.properties": "d=;", "a.xml": spring("", ">"+xmlRoute(
			`<split prop:delimiter="d"><simple>${body}</simple><to uri="log:a?
				showBody=false&amp;
				level=OFF"/></split>`+toOut))}, "a;b", "a;b"},
		"the context's handler": {files{"a.xml": spring(`<c:errorHandler id="h" type="DeadLetterChannel" deadLetterUri="mock:out" useOriginalMessage="true" redeliveryPolicyRef="p"/>
			<c:redeliveryPolicyProfile id="p" maximumRedeliveries="1" redeliveryDelay="0"/>`, ` errorHandlerRef="h">`+xmlRoute(`<setBody><constant>b</constant></setBody>`+fail))}, "a", "a"},
		"a builder's bean, and an exception's": {files{"a.xml": spring(`<bean id="h" class="org.apache.camel.builder.DeadLetterChannelBuilder"><property name="deadLetterUri" value="direct:dead"/>
			<property name="redeliveryPolicy"><bean class="org.apache.camel.processor.RedeliveryPolicy"><property name="maximumRedeliveries" value="0"/></bean></property></bean>
			<bean id="e" class="java.lang.IllegalArgumentException"><constructor-arg value="forced"/></bean>`,
			`><route errorHandlerRef="h"><from uri="direct:in"/><throwException ref="e"/></route>
			<route><from uri="direct:dead"/><setBody><simple>${exception.message}</simple></setBody>`+toOut+`</route>`)}, "a", "forced"},
		"a route's own rules come first": {files{"a.xml": spring("", `><onException><exception>java.lang.Exception</exception><to uri="mock:other"/></onException>
			<onCompletion>`+toOut+`</onCompletion>`+xmlRoute(`<onCompletion><to uri="mock:other"/></onCompletion>
			<onException><exception>java.lang.Exception</exception><handled><constant>true</constant></handled>`+toOut+`</onException>`+fail))}, "a", "a"},
		"routes of an imported file, under the context's rules": {files{
			"a.xml": spring(`<import resource="classpath:b.xml"/>`, `><routeContextRef ref="r"/><interceptFrom><setBody><constant>seen</constant></setBody></interceptFrom>`),
			"b.xml": `<beans><routeContext id="r">` + xmlRoute(toOut) + `</routeContext><routeContext id="unused">` + xmlRoute(toOut) + `</routeContext></beans>`,
		}, "a", "seen"},
		"Spring's own placeholders, over a bridge": {files{"a.xml": spring(`<bean class="org.apache.camel.spring.spi.BridgePropertyPlaceholderConfigurer">
			<property name="properties"><props><prop key="out">mock:out</prop></props></property></bean>`, ">"+xmlRoute(`<to uri="${out}"/>`))}, "a", "a"},
		"Blueprint": {files{"a.xml": `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0" xmlns:cm="urn:cm"><cm:property-placeholder persistent-id="app"><cm:default-properties>
			<cm:property name="a" value="1"/><cm:property name="b" value="2"/></cm:default-properties></cm:property-placeholder>
			<camelContext xmlns="http://camel.apache.org/schema/blueprint">` + xmlRoute(`<setBody><constant>{{a}}{{b}}</constant></setBody>`+toOut) + `</camelContext></blueprint>`,
			"app.cfg": "b=3"}, "", "13"},
		"Go functions in the place of a bean": {files{"a.xml": spring(`<bean id="text" class="com.acme.Text"><property name="helper" ref="h"/></bean><bean id="h" class="com.acme.Helper"/>`,
			">"+xmlRoute(`<wireTap uri="bean:text?method=upper"/><setHeader name="n"><method ref="text" method="size"/></setHeader>
			<setBody><simple>${body}${header.n}x</simple></setBody>`+toOut))}, "ab", "ab2x"},
		"a resource, and other XML beside the routes": {files{"pom.xml": "<project><routes/></project>", "data.xml": "<order>", "t.txt": "Hi ${body} {{kept}}",
			"a.xml": `<?xml version="1.0"?><!-- <project> --><routes>` + xmlRoute(`<setBody><simple>resource:classpath:t.txt</simple></setBody>`+toOut) + `</routes>`}, "a", "Hi a {{kept}}"},
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t, config, tt.files)
			h.Send("direct:in", tt.body)
			testenv.Check(t, h.Stop())
			h.Mock("mock:out").ExpectBodies(tt.want)
		})
	}
}

func TestXMLIsReadHoweverItIsSaved(t *testing.T) {
	text := "<routes>\r\n" + xmlRoute(`<setBody><constant>é</constant></setBody>`+toOut) + "\r\n</routes>"
	for _, saved := range []string{
		"\ufeff" + text, testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		testenv.Must(charmap.ISO8859_1.NewEncoder().String(`<?xml version="1.0" encoding="ISO-8859-1"?>` + text)),
	} {
		h := start(t, yaml.Config{}, files{"a.XML": saved})
		h.Send("direct:in", nil)
		h.Mock("mock:out").ExpectBodies("é")
	}
}

func TestAMistakeInXMLHasItsLineAndColumn(t *testing.T) {
	for line, want := range map[string]string{
		`<setHeadr name="a"/>`:                                     `:3:1: unknown step "setHeadr"; did you mean "setHeader"`,
		`<log message="é"  loggingLevel="LOUD"/>`:                  `:3:33: log: loggingLevel is "LOUD"`,
		`<log mesage="a"/>`:                                        `:3:6: log: unknown key "mesage"`,
		"<setBody><simple>\n  ${bdy}</simple></setBody>":           `:4:3: simple: ${bdy}`,
		`<setBody><groovy>a</groovy></setBody>`:                    `:3:10: setBody: groovy is not supported`,
		`<to uri="mock:a?b=1&password=hunter2"/>`:                  `:3:28: not valid XML: write a & as &amp;`,
		`<filter><simple>a</simple></choice>`:                      `:3:27: not valid XML: </choice> does not close <filter>`,
		`stray<stop/>`:                                             `:3:1: route: text is not allowed here`,
		`<to ref="none"/>`:                                         `:3:10: no endpoint has the ID "none"`,
		`<from uri="direct:b"/>`:                                   `:3:1: a route has one from`,
		`<setBody><constant>a</constant><stop/></setBody>`:         `:3:32: setBody: unknown key "stop"`,
		`<setBody><constant><order>1</order></constant></setBody>`: `:3:20: constant: unknown key "order"`,
	} {
		_, err := load(t, yaml.Config{}, files{"a.xml": "<route>\n<from uri=\"direct:in\"/>\n" + line + "\n</route>"})
		if text := fmt.Sprint(err); !strings.Contains(text, "a.xml"+want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s gives %v, want %s", line, err, want)
		}
	}
}

func TestWhatASpringFileNeedsOfJavaIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		spring(`<bean id="a" class="com.acme.Init" init-method="run"/>`, ">"+xmlRoute(toOut)):             "com.acme.Init is a Java class",
		spring("", `><routeBuilder ref="a"/>`):                                                            "routeBuilder is not supported",
		spring("", ` logMask="true">`+xmlRoute(toOut)):                                                    "logMask is not supported",
		spring("", ` errorHandlerRf="h">`+xmlRoute(toOut)):                                                `did you mean "errorHandlerRef"`,
		spring(`<import resource="none.xml"/>`, ">"+xmlRoute(toOut)):                                      "import: none.xml: no such file",
		spring("", `><propertyPlaceholder location="none.properties"/>`+xmlRoute(toOut)):                  "none.properties: no such file",
		spring("", ` errorHandlerRef="h"><errorHandler id="h"><refErrorHandler ref="h"/></errorHandler>`): "refers to itself",
		spring(strings.Repeat("<a>", 300)+strings.Repeat("</a>", 300), ">"):                               "deeper than the limit",
	} {
		if _, err := load(t, yaml.Config{}, files{"a.xml": text}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFolderWithRoutesInYAMLLoadsXMLOnlyIfAsked(t *testing.T) {
	content := files{"a.yaml": "- from: {uri: 'direct:a', steps: [stop]}", "b.xml": xmlRoute(toOut), "pom.xml": "<project/>"}
	project := testenv.Must(load(t, yaml.Config{}, content))
	if len(project.Routes) != 1 || !regexp.MustCompile(`^\S+b.xml: this file is not loaded[^\n]*$`).MatchString(strings.Join(project.Warnings, "\n")) {
		t.Errorf("%d routes, with the warnings %q", len(project.Routes), project.Warnings)
	}
	if project = testenv.Must(load(t, yaml.Config{XML: true}, content)); len(project.Routes) != 2 || project.Warnings != nil {
		t.Errorf("if asked, %d routes, with the warnings %q", len(project.Routes), project.Warnings)
	}
	if _, err := load(t, yaml.Config{}, files{"pom.xml": "<project/>"}); !strings.Contains(fmt.Sprint(err), "no Camel .xml file") {
		t.Errorf("a folder with no routes gives %v", err)
	}
}

package yaml_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

const anyRoute = "- from: {uri: 'direct:in', steps: [to: 'mock:out']}"

func everything() yaml.Config { return yaml.Config{Components: all.Components(nil, nil, nil)} }

func TestCamelsSettingsAreHonouredNotedOrRefused(t *testing.T) {
	project := testenv.Must(load(t, everything(), files{"a.yaml": "- from: {uri: 'direct:{{camel.jms.queue}}', steps: [stop]}", "application.properties": `
camel.main.name=a
camel.jbang.dependencies=b
camel.main.duration-max-seconds=3
camel.springboot.durationMaxMessages=4
camel.server.port=9090
camel.jms.queue=own
camel.variable.greeting=hi`}))
	if want := "have no effect here: camel.jbang.dependencies, camel.main.name"; len(project.Warnings) != 1 || !strings.HasSuffix(project.Warnings[0], want) {
		t.Errorf("the warnings are %q, want one that ends in %s", project.Warnings, want)
	}
	if got := fmt.Sprint(project.Duration, project.Defaults("platform-http", "port"), project.Defaults("variables", "global:greeting")); got != fmt.Sprint(yaml.Duration{MaxMessages: 4, Max: 3 * time.Second}, "9090", "hi") {
		t.Error(got)
	}
	for setting, want := range map[string]string{
		"camel.server.authenticationEnabled=true":  "would change what the routes do",
		"camel.main.routeFilterExcludePattern=a*":  "would change what the routes do",
		"camel.ssl.enabled=true":                   "is not supported",
		"camel.main.durationMaxSecond=1":           `did you mean "durationMaxSeconds"`,
		"camel.componnet.kafka.brokers=a":          "did you mean camel.component.kafka.brokers",
		"camel.server.port=eighty":                 "use a whole number",
		"camel.beans.a=#class:com.acme.A":          "com.acme.A is a Java class",
		"camel.rest.bindingMode=xml":               `bindingMode is`,
		"camel.component.jms.connectionFactory=#a": `unknown bean "a"`,
	} {
		_, err := load(t, everything(), files{"a.yaml": anyRoute, "application.properties": "\n" + setting})
		if text := fmt.Sprint(err); !strings.Contains(text, "application.properties:2: ") || !strings.Contains(text, want) {
			t.Errorf("%s gives %v, want its line and %s", setting, err, want)
		}
	}
}

func TestWellKnownBeansBecomeOptions(t *testing.T) {
	t.Setenv("JMS_URL", "")
	t.Setenv("SQL_URL", "")
	const artemis = "org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory"
	for name, tt := range map[string]struct {
		files     files
		uri, want string // or with no URI, the component's default
	}{
		"a pool in the properties": {files{"application.properties": "camel.beans.a=#class:" + artemis + `
camel.beans.a.brokerURL=tcp://mq:61616
camel.beans.a.user=me
camel.beans.a.password=p@ss
camel.beans.pool=#class:org.messaginghub.pooled.jms.JmsPoolConnectionFactory
camel.beans.pool.connectionFactory=#bean:a
camel.beans.pool.maxSessionsPerConnection=5
camel.component.jms.connection-factory=#bean:pool`}, "", "tcp://me:p%40ss@mq:61616"},
		"the only factory": {files{"b.yaml": "- beans: [{name: a, type: " + artemis + ", constructors: {0: 'tcp://mq:1?sslEnabled=true'}}]"}, "", "ssl://mq:1?sslEnabled=true"},
		"Spring Boot's":    {files{"application.yml": "spring: {artemis: {broker-url: 'tcp://mq:1', user: a, password: b}}"}, "", "tcp://a:b@mq:1"},
		"a component of another name, in a file of beans": {files{"b.xml": `<beans><bean id="other" class="com.acme.Unused"/><bean id="wmq" class="org.apache.camel.component.jms.JmsComponent">
			<property name="connectionFactory"><bean class="org.apache.qpid.jms.JmsConnectionFactory"><property name="remoteURI" value="amqp://mq"/></bean></property>
			<property name="concurrentConsumers" value="5"/></bean></beans>`}, "wmq:queue:a", "jms:queue:a?brokerURL=amqp%3A%2F%2Fmq&concurrentConsumers=5"},
		"a DataSource": {files{"b.yaml": "- beans: [{name: db, type: org.apache.commons.dbcp2.BasicDataSource, properties: {url: 'jdbc:postgresql://h/d', username: u, password: p, maxTotal: 5}}]"},
			"sql:SELECT 1?dataSource=#db", "sql:SELECT 1?dataSource=postgresql%3A%2F%2Fu%3Ap%40h%2Fd"},
		"options of Camel 2, and a repository": {files{"b.yaml": "- beans: [{name: r, type: org.apache.camel.processor.idempotent.FileIdempotentRepository}]"},
			"file:in?consumer.delay=5&bridgeErrorHandler=true&idempotentRepository=#r", "file:in?delay=5&idempotentRepository=r"},
		"a scheme that means the same": {files{}, "quartz2:a?cron=0+0+6+*+*+%3F", "cron:a?schedule=0%2B0%2B6%2B%2A%2B%2A%2B%3F"},
	} {
		config := everything()
		tt.files["a.yaml"], config.XML = anyRoute, true
		project, err := load(t, config, tt.files)
		got := project.Defaults("jms", "brokerURL")
		if err == nil && tt.uri != "" {
			got, err = project.Endpoint(tt.uri)
		}
		if err != nil || got != tt.want {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, tt.want)
		}
	}
	t.Setenv("SQL_URL", "sqlite:a.db")
	project := testenv.Must(load(t, everything(), files{"a.yaml": anyRoute, "application.properties": "spring.datasource.url=jdbc:h2:mem:a"}))
	if got := project.Defaults("sql", "dataSource"); got != "" {
		t.Errorf("%s comes before $SQL_URL", got)
	}
}

func TestAMavenProjectsPropertiesAreReadWhereTheyAreNeeded(t *testing.T) {
	resources := filepath.Join(t.TempDir(), "src", "main", "resources")
	testenv.Check(t, os.MkdirAll(filepath.Join(resources, "camel"), 0o750))
	testenv.Check(t, os.WriteFile(filepath.Join(resources, "application.properties"), []byte("name=maven"), 0o600))
	for name, tt := range map[string][2]string{
		"needs.yaml": {"- from: {uri: 'direct:{{name}}', steps: [stop]}", "direct:maven"},
		"runs.yaml":  {"- from: {uri: 'direct:{{name:own}}', steps: [stop]}", "direct:own"},
		"any.xml":    {`<route><from uri="direct:{{name:own}}"/><stop/></route>`, "direct:maven"},
	} {
		file := filepath.Join(resources, "camel", name)
		testenv.Check(t, os.WriteFile(file, []byte(tt[0]), 0o600))
		if got := testenv.Must(yaml.Load(yaml.Config{}, file)).Routes[0].Definition().From; got != tt[1] {
			t.Errorf("%s reads %s, want %s", name, got, tt[1])
		}
	}
}

func TestAVaultsPlaceholderIsNotTakenForADefault(t *testing.T) {
	content := files{"a.yaml": "- from: {uri: 'direct:{{aws:db/name}}', steps: [stop]}"}
	if _, err := load(t, yaml.Config{}, content); !strings.Contains(fmt.Sprint(err), "reads from a vault") {
		t.Errorf("got %v", err)
	}
	if got := testenv.Must(load(t, yaml.Config{Properties: map[string]string{"aws:db/name": "given"}}, content)).Routes[0].Definition().From; got != "direct:given" {
		t.Error(got)
	}
}

func TestTemplatedRoutesFromProperties(t *testing.T) {
	h := start(t, yaml.Config{}, files{
		"a.yaml":                 "- routeTemplate: {id: t, parameters: [name: myWord], from: {uri: 'direct:in', steps: [setBody: {constant: '{{myWord}}'}, to: 'mock:out']}}",
		"application.properties": "camel.route-template[0].template-id=t\ncamel.route-template[0].my-word=hi",
	})
	h.Send("direct:in", nil)
	h.Mock("mock:out").ExpectBodies("hi")
}

func TestAFailedValidateQuotesItsConditionAsWritten(t *testing.T) {
	for cond, want := range map[string]string{
		`simple: "${header.token} == '{{token}}'"`: "${header.token} == '{{token}}'", "jq: .a": ".a", "jsonpath: $.a": "$.a", "header: ok": "ok",
	} {
		h := start(t, yaml.Config{Properties: map[string]string{"token": "hunter2"}}, files{"a.yaml": "- from: {uri: 'direct:in', steps: [validate: {" + cond + "}]}"})
		if err := h.Engine.Send(t.Context(), "direct:in", route.NewExchange([]byte("{}"))); !strings.HasSuffix(fmt.Sprint(err), "does not meet the condition "+want) {
			t.Errorf("%s gives %v", cond, err)
		}
	}
}

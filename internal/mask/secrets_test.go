package mask_test

import (
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/mask"
)

func TestSecretsAreMaskedHoweverARouteFileWritesThem(t *testing.T) {
	for _, text := range []string{
		`uri: "sftp:host/in?username=ana&password=hunter2&delay=5"`,
		`uri: sftp:host/in?password=RAW(a&hunter2)&delay=5`,
		`uri: "sftp://ana:hunter2@host/in"`,
		`to: sftp:ana:hunter2@host/in`,
		`- to: "https://host/x?api_key=hunter2"`,
		`<to uri="kafka:a?brokers=b&amp;sslKeyPassword=hunter2"/>`,
		`  password: hunter2 and more`,
		`  sasl-jaas-config: 'org.Plain required username="a" password="hunter2";'`,
		`parameters: {user: a, clientSecret: "x, hunter2", delay: 5}`,
		`{"secretKey":"hunter2"}`,
		`password: "{{db.password:hunter2}}"`,
		`password: "{{env:PW:hunter2}}"`,
		`url: "x{{db.password:hunter2}}"`,
		"- setHeader:\n    name: X-API-Key\n    constant: hunter2",
		"- setHeader:\n    name: Authorization\n    expression:\n      constant:\n        expression: hunter2",
		`- setHeader: {name: Authorization, simple: hunter2}`,
		`constant: Bearer hunter2hunter2`,
		`<property name="password" value="hunter2"/>`,
		"<setHeader name=\"authToken\">\n<constant>hunter2</constant>",
		"privateKey: |\n  -----BEGIN\n  hunter2\nnext: 1",
		`# camel-k: property=db.password=hunter2`,
		`  - camel.component.kafka.sasl-password=hunter2`,
		`connectionString: Endpoint=sb://x;SharedAccessKey=hunter2`,
		`uri: store:audit?encrypt=true&keys=hunter2`,
		`secret: hunter2`,
		`# password: hunter2`,
		`url: jdbc:postgresql://host/db?user=a&password=hunter2`,
	} {
		if got := strings.Join(mask.Secrets(strings.Split(text, "\n")), "\n"); strings.Contains(got, "hunter2") || !strings.Contains(got, "***") {
			t.Errorf("%s\nis masked as\n%s", text, got)
		}
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	for _, text := range []string{
		`uri: "kafka:orders?groupId=billing&key=${header.id}"`,
		`uri: "sftp:host/in?password={{sftp.password}}&delay=5"`,
		`password: "{{secret:db/password}}"`,
		`uri: "sftp:host?password=RAW({{env:PASSWORD}})"`,
		`uri: "kafka:{{topic:orders}}"`,
		"- split:\n    tokenize:\n      token: \"\\n\"",
		`tokenize: ","`,
		"- setHeader:\n    name: Authorization\n    simple: \"Bearer {{api.token}}\"\n- setHeader:\n    name: unit\n    constant: mmol/L",
		"keys:\n  patient: {expr: body.patient}",
		`expr: "round(body.value * 18.016, 1)"`,
	} {
		if got := strings.Join(mask.Secrets(strings.Split(text, "\n")), "\n"); got != text {
			t.Errorf("%s\nis masked as\n%s", text, got)
		}
	}
}

package yaml_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl/yaml"
	catalogue "github.com/sakia-go/sakia/dsl/yaml/internal/kamelet"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func pipe(name, spec string) string {
	return "apiVersion: camel.apache.org/v1\nkind: Pipe\nmetadata: {name: " + name + "}\nspec:\n" + spec + "\n"
}

func TestPipesWithTheirPropertiesAndErrorHandlers(t *testing.T) {
	h := start(t, yaml.Config{}, withKamelets(pipe("a", `
  traits: {camel: {properties: ["camel.kamelet.action.action-0.text = 1", "second=2"]}, container: {limitMemory: 1Gi}}
  source: {uri: "direct:in"}
  steps:
    - ref: {kind: Kamelet, name: action}
    - {ref: {kind: Kamelet, name: json-deserialize-action}}
  sink: {ref: {kind: Kamelet, name: drain}, properties: {text: never}}
  errorHandler:
    sink:
      endpoint: {ref: {kind: Kamelet, name: drain}, properties: {text: "{{second}} & more"}}
      parameters: {maximumRedeliveries: 1, redeliveryDelay: 0}`)+"---\n"+strings.Replace(pipe("b", `
  source: {uri: "direct:b"}
  sink: {ref: {kind: Kamelet, name: drain}, properties: {text: 3}}`), "Pipe", "KameletBinding", 1)+`---
apiVersion: v1
kind: Service
---
apiVersion: camel.apache.org/v1
kind: Integration
metadata: {name: c, annotations: {trait.camel.apache.org/camel.properties: '["third=4"]'}}
spec:
  flows: [from: {uri: "direct:c", steps: [setBody: {constant: "{{third}}"}, to: "direct:d"]}]
  sources:
    - name: d.xml
      content: |
        <routes><route><from uri="direct:d"/><to uri="direct:e"/></route></routes>
    - name: e.yaml
      content: |
        - from: {uri: "direct:e", steps: [to: "mock:out"]}
`))
	h.Send("direct:in", "a")
	h.Send("direct:b", "b")
	h.Send("direct:c", "c")
	h.Mock("mock:out").ExpectBodies("a1!2 & more!", "b3!", "4")
}

func TestWhatAResourceCannotDoIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"  source: {uri: 'direct:a'}\n  sink: {ref: {kind: Broker, name: b}}":                                      ":6:15: sink: this Broker is known only to its cluster",
		"  source: {uri: 'direct:a'}\n  snik: {uri: 'mock:a'}":                                                     `:6:3: spec: unknown key "snik"; did you mean "sink"`,
		"  source: {uri: 'direct:a'}\n  sink: {uri: 'mock:a', dataTypes: {in: {format: cloudevents}}}":             "the data type cloudevents is not supported",
		"  source: {uri: 'direct:a'}\n  sink: {ref: {kind: Kamelet, name: log-sink}, properties: {logMask: true}}": `:6:37: log-sink: logMask is "true"; use false`,
	} {
		if _, err := load(t, yaml.Config{}, files{"a.yaml": pipe("a", spec)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAMistypedKindIsNotPassedOver(t *testing.T) {
	if _, err := load(t, yaml.Config{}, files{"a.yaml": strings.Replace(pipe("a", ""), "Pipe", "pipe", 1), "b.yaml": anyRoute}); !strings.Contains(fmt.Sprint(err), `did you mean "Pipe"`) {
		t.Error(err)
	}
}

func TestEveryBuiltInKameletLoads(t *testing.T) {
	values := map[string]string{
		"url": "http://localhost/a", "endpoint": "http://localhost:9000", "schedule": "0 * * * *", "remoteURI": "amqp://localhost", "brokerURL": "tcp://localhost:61616",
		"brokerUrl": "tcp://localhost:1883", "port": "5672", "milliseconds": "1", "messages": "1", "renames": "a:b", "expression": "true", "from": "a@example.org", "to": "b@example.org",
		"connectionString": "Endpoint=sb://localhost/;SharedAccessKeyName=a;SharedAccessKey=b", "template": "schema.json", "query": "SELECT 1", "bootstrapServers": "localhost:9092",
	}
	knownHosts := filepath.Join(t.TempDir(), "known_hosts")
	testenv.Check(t, os.WriteFile(knownHosts, []byte("abc ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI"+strings.Repeat("B", 43)+"\n"), 0o600))
	components := all.Components(nil, nil, nil)
	for _, name := range catalogue.Names() {
		parameters := ""
		for _, p := range catalogue.Find(name).Properties() {
			if value, ok := values[p.Name]; p.Default == nil || slices.Contains([]string{"user", "username", "password"}, p.Name) {
				parameters += fmt.Sprintf("%s: %q, ", p.Name, map[bool]string{true: value, false: "abc"}[ok])
			}
		}
		if name == "predicate-filter-action" {
			parameters = "expression: '@.a > 1'"
		} else if strings.HasPrefix(name, "sftp") {
			parameters += "knownHostsFile: " + knownHosts
		}
		endpoint := fmt.Sprintf("uri: 'kamelet:%s', parameters: {%s}", name, parameters)
		text := "- from: {uri: 'direct:in', steps: [to: {" + endpoint + "}]}"
		if strings.HasSuffix(name, "-source") {
			text = "- from: {" + endpoint + ", steps: [stop]}"
		}
		project, err := load(t, yaml.Config{Components: components}, files{"a.yaml": text, "schema.json": "{}"})
		if err == nil {
			err = route.NewEngine(route.With(components...)).Add(project.Routes...)
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The results of the actions on fields are those of Camel's classes, apart from the order of the members.
func TestActionKamelets(t *testing.T) {
	const body = `{"z":"s","n":5.0,"o":{"k":1}}`
	for action, want := range map[string][]string{
		"drop-field-action?field=n":                          {`{"z":"s","o":{"k":1}}`},
		"insert-field-action?field=q&value=${header.h}":      {`{"z":"s","n":5.0,"o":{"k":1},"q":"x"}`},
		"insert-field-action?field=n&value=v":                {`{"z":"s","n":"v","o":{"k":1}}`},
		"hoist-field-action?field=w":                         {`{"w":` + body + `}`},
		"mask-field-action?fields=z,n&replacement=7":         {`{"z":"7","n":7,"o":{"k":1}}`},
		"mask-field-action?fields=o&replacement=7":           nil,
		"replace-field-action?renames=z:y&disabled=n":        {`{"y":"s","o":{"k":1}}`},
		"extract-field-action?field=z":                       {`"s"`},
		"extract-field-action?field=z&trimField=true":        {`s`},
		"has-header-filter-action?name=h&value=x":            {body},
		"has-header-filter-action?name=other":                nil,
		"header-matches-filter-action?headerName=h&regex=.":  {body},
		"topic-name-matches-filter-action?regex=in":          nil,
		"predicate-filter-action?expression=@.n > 1":         {body},
		"predicate-filter-action?expression=@.n > 9":         nil,
		"is-tombstone-filter-action":                         {body},
		"simple-filter-action?expression=${header.h} == 'x'": nil,
		"set-body-action?value=${header.h}":                  {"x"},
	} {
		t.Run(action, func(t *testing.T) {
			h := start(t, yaml.Config{}, files{"a.yaml": "- errorHandler: {deadLetterChannel: 'mock:dead'}\n- from: {uri: 'direct:in', steps: [to: \"kamelet:" + action + "\", to: 'mock:out']}"})
			h.Send("direct:in", body, route.Header{Name: "h", Value: "x"}, route.Header{Name: "kafka.TOPIC", Value: "inbox"})
			h.Mock("mock:out").ExpectBodies(want...)
		})
	}
}

func TestARouterActionChoosesTheKafkaTopic(t *testing.T) {
	for action, want := range map[string]string{
		"regex-router-action?regex=test-(.*)&replacement=x$1y":                                 "kafka:xay",
		"regex-router-action?regex=other&replacement=b":                                        "kafka:fixed",
		"timestamp-router-action?topicFormat=$[topic]_$[timestamp]&timestampFormat=YYYY-MM-dd": "kafka:test-a_1970-01-02",
	} {
		project := testenv.Must(load(t, yaml.Config{}, files{"a.yaml": "- from: {uri: 'direct:in', steps: [to: 'kamelet:" + action + "', to: 'kamelet:kafka-sink?topic=fixed&bootstrapServers=localhost:9092']}"}))
		h := routetest.New(t).Stub("kafka").Start(project.Routes...)
		h.Send("direct:in", "a", route.Header{Name: "kafka.TOPIC", Value: "test-a"}, route.Header{Name: "kafka.TIMESTAMP", Value: 86_400_000})
		h.Mock(want).ExpectBodies("a")
	}
}

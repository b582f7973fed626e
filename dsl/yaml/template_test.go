package yaml_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/yaml"
)

func kamelet(name, from, steps string) string {
	return fmt.Sprintf(`apiVersion: camel.apache.org/v1
kind: Kamelet
metadata: {name: %s}
spec:
  definition:
    required: [text]
    properties:
      text: {type: string}
      end: {type: string, default: "!"}
  template:
    from:
      uri: %s
      steps:
        - setBody: {simple: "${body}{{text}}{{end}}"}
        - to: %s
`, name, from, steps)
}

var kamelets = files{
	"source.kamelet.yaml": kamelet("source", "direct:in", "kamelet:sink"),
	"action.kamelet.yaml": kamelet("action", "kamelet:source", "kamelet:sink"),
	"sink.kamelet.yaml":   kamelet("drain", "kamelet:source", "mock:out"),
}

func withKamelets(routes string) files {
	all := files{"routes.yaml": routes}
	for name, text := range kamelets {
		all[name] = text
	}
	return all
}

func TestKameletsAreSourcesActionsAndSinks(t *testing.T) {
	h := start(t, yaml.Config{}, withKamelets(`
- from:
    uri: kamelet:source?text=1
    steps:
      - to: {uri: "kamelet:action", parameters: {text: 2, end: "?"}}
      - kamelet: {name: action, parameters: {text: 3}}
      - to: kamelet:drain?text=4
`))
	h.Send("direct:in", "a")
	h.Mock("mock:out").ExpectBodies("a1!2?3!4!")
}

func TestWhatCannotBeLoadedSaysWhereAndWhatToUse(t *testing.T) {
	for step, want := range map[string]string{
		"to: kamelet:acton?text=1":     `unknown template "acton"; did you mean "action"?`,
		"to: kamelet:action":           "the parameter text is missing",
		"to: kamelet:source?text=1":    "must read kamelet:source",
		"bean: {beanType: com.acme.B}": "use process",
		"setBody: {groovy: body}":      "use expr or simple",
		"enrich: {constant: 'direct:a', aggregationStrategy: '#class:com.acme.S'}": "write it in Go",
	} {
		_, err := load(t, yaml.Config{}, withKamelets("- from:\n    uri: direct:in\n    steps:\n      - "+step+"\n"))
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, ".yaml:") {
			t.Errorf("%s gives %v, want its place and %q", step, err, want)
		}
	}
}

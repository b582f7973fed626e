package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

type stampKeys struct {
	Text  string           `yaml:"text,short required" doc:"What to add."`
	Side  string           `yaml:"side" enum:"left,right" default:"right" doc:"Where."`
	Times int              `yaml:"times" default:"1" min:"1" doc:"How often."`
	Wait  time.Duration    `yaml:"wait" doc:"How long the ink takes."`
	When  route.Expression `yaml:"when" of:"predicate" doc:"Which messages."`
}

func newStamp(k stampKeys) (route.Processor, error) {
	if k.Wait > time.Minute {
		return nil, errors.New("no ink takes that long")
	}
	return dsl.Func(func(ctx context.Context, ex *route.Exchange) error {
		if k.When != nil {
			if match, err := route.Match(ctx, k.When, ex); !match {
				return err
			}
		}
		return ex.SetBody(map[string]string{"left": strings.Repeat(k.Text, k.Times) + ex.Text(), "right": ex.Text() + strings.Repeat(k.Text, k.Times)}[k.Side])
	}), nil
}

func withSteps(t *testing.T, steps []yaml.Step, args ...string) (string, int) {
	var out strings.Builder
	status := runner.Runner{Steps: steps}.Execute(t.Context(), args, strings.NewReader("a\nb\n"), &out, &out)
	return out.String(), status
}

func TestATeamsOwnStepIsKnownToEveryCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	steps := []yaml.Step{yaml.NewStep("stamp", "Adds text to the body.", newStamp)}
	const from = "- from:\n    uri: stream:in\n    steps:\n"
	writeFiles(t, map[string]string{
		"good.yaml": from + "      - stamp: '!'\n      - stamp: {text: '{{mark:>}}', side: left, times: 2, when: {simple: \"${body} == 'b!'\"}}\n      - to: stream:out\n",
		"bad.yaml":  from + "      - stamp: {txet: a}\n      - stamp: {text: a, times: 0}\n      - stamp: {text: a, wait: 1h}\n      - stmp: a\n      - stamp: {text: a, when: 'body >'}\n      - stamp: {}\n",
	})
	for command, wants := range map[string][]string{
		"run good.yaml --max-messages 2 --state state": {"a!\n>>b!\n"},
		"check bad.yaml": {
			`bad.yaml:4:17: stamp: unknown key "txet"; did you mean "text"?`, `bad.yaml:5:33: stamp: times is "0"; use a whole number, 1 or more`,
			"bad.yaml:6:9: stamp: no ink takes that long", `bad.yaml:7:9: unknown step "stmp"; did you mean "stamp"?`, "bad.yaml:8:32: expr", "stamp: text is missing",
		},
		"doc stamp":       {"Adds text to the body.", "How often."},
		"graph good.yaml": {"stamp"},
	} {
		out, _ := withSteps(t, steps, strings.Fields(command)...)
		for _, want := range wants {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q:\n%s", command, want, out)
			}
		}
	}

	text, _ := withSteps(t, steps, "schema")
	compiler := jsonschema.NewCompiler()
	testenv.Check(t, compiler.AddResource("s.json", testenv.Must(jsonschema.UnmarshalJSON(strings.NewReader(text)))))
	schema := testenv.Must(compiler.Compile("s.json"))
	for keys, valid := range map[string]bool{`"a"`: true, `{"text":"a","when":{"expr":"true"},"id":"s"}`: true, `{"text":"a","side":"top"}`: false, `{"txet":"a"}`: false} {
		var file any
		testenv.Check(t, json.Unmarshal([]byte(`[{"from":{"uri":"direct:in","steps":[{"stamp":`+keys+`}]}}]`), &file))
		if err := schema.Validate(file); (err == nil) != valid {
			t.Errorf("the schema says of %s: %v", keys, err)
		}
	}
}

func declared[O any](name string) []yaml.Step {
	return []yaml.Step{yaml.NewStep(name, "", func(O) (route.Processor, error) { return nil, nil })}
}

func TestAStepThatIsDeclaredWronglyStopsTheRunner(t *testing.T) {
	for want, steps := range map[string][]yaml.Step{
		"route files already use": declared[stampKeys]("split"),
		"two steps named stamp":   append(declared[stampKeys]("stamp"), declared[stampKeys]("stamp")...),
		"needs a struct":          declared[string]("stamp"),
		"the field Text must be":  declared[struct{ Text string }]("stamp"),
		"the key id is taken": declared[struct {
			ID string `yaml:"id"`
		}]("stamp"),
		"cannot be read from text": declared[struct {
			Rates map[string]int `yaml:"rates"`
		}]("stamp"),
		"the default of n is wrong": declared[struct {
			N int `yaml:"n" default:"many"`
		}]("stamp"),
	} {
		if out, status := withSteps(t, steps, "schema"); status != 2 || !strings.Contains(out, want) {
			t.Errorf("exit status %d with %.200s, want %q", status, out, want)
		}
	}
}

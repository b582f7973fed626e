package lang_test

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/jsonpath"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/internal/xpath"
)

var update = flag.Bool("update", false, "rewrite the lists of expressions on which Sakia differs from its peers")

func sample(name string) string { return string(testenv.Must(os.ReadFile("testdata/" + name))) }

// compare holds answer to what testdata/Record.java has recorded from a peer. The expressions on which they differ must
// be exactly those in PEER-differences.txt, each of a kind that docs/camel.md explains.
func compare(t *testing.T, peer string, answer func(expression string) (any, error)) {
	var differences strings.Builder
	for line := range strings.Lines(sample(peer + ".jsonl")) {
		var recorded []any
		testenv.Check(t, json.Unmarshal([]byte(line), &recorded))
		got := []any{recorded[0]}
		if value, err := answer(recorded[0].(string)); err == nil {
			got = append(got, value)
		}
		if !alike(got, recorded) {
			differences.WriteString(recorded[0].(string) + "\n\tthere " + spell(recorded[1:]) + "\n\there  " + spell(got[1:]) + "\n")
		}
	}
	if name := peer + "-differences.txt"; *update {
		testenv.Check(t, os.WriteFile("testdata/"+name, []byte(differences.String()), 0o600))
	} else if differences.String() != sample(name) {
		t.Errorf("the differences are not those in %s:\n%s", name, &differences)
	}
}

func spell(answer []any) string {
	if len(answer) == 0 {
		return "an error"
	}
	return string(testenv.Must(json.Marshal(answer[0])))
}

func alike(a, b any) bool {
	if x, ok := a.([]any); ok {
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, alike)
	}
	x, isNumber := a.(float64)
	y, isOtherNumber := b.(float64)
	return isNumber && isOtherNumber && math.Abs(x-y) < 1e-12 || reflect.DeepEqual(a, b)
}

func TestJSONPathAnswersAsJaywayDoes(t *testing.T) {
	orders := testenv.Must(jsondoc.Parse(sample("orders.json"), 10))
	compare(t, "jayway", func(expression string) (answer any, err error) {
		path, err := jsonpath.Parse(expression)
		if err != nil {
			return nil, err
		}
		testenv.Must(lang.JSONPath{Path: expression}.Compile())
		found, err := path.Read(orders, jsonpath.Options{})
		if err == nil {
			testenv.Check(t, json.Unmarshal([]byte(found.Raw()), &answer))
		}
		return answer, err
	})
}

func TestXPathAnswersAsTheJDKDoes(t *testing.T) {
	invoice := testenv.Must(xmldoc.Parse(sample("invoice.xml"), 10))
	compare(t, "jdk-xpath", func(expression string) (any, error) {
		compiled, err := xpath.Compile(expression, map[string]string{"t": "urn:tax"})
		if err != nil {
			return nil, err
		}
		v, err := compiled.Evaluate(invoice)
		if v.Kind != xpath.Nodes {
			return v.String(), err
		}
		found := []any{}
		for _, n := range v.Nodes {
			text := []rune(strings.Join(strings.Fields(n.String()), " "))
			found = append(found, n.QualifiedName()+"="+string(text[:min(len(text), 8)]))
		}
		return found, err
	})
}

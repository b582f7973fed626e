package lang_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

const shop = `{"type":1,"id":9007199254740993,"name":"María","items":[{"sku":"a","price":1.50},{"sku":"b","price":20}],"none":null}`

func jsonPath(path string) (route.Expression, error) { return lang.JSONPath{Path: path}.Compile() }

func TestQueries(t *testing.T) {
	xpath := func(path string) (route.Expression, error) { return lang.XPath{Path: path}.Compile() }
	for _, tt := range []struct {
		compile            func(string) (route.Expression, error)
		source, body, want string
	}{
		{jsonPath, "$.name", shop, "María"},
		{jsonPath, "$.id", shop, "9007199254740993"},
		{jsonPath, "$.items[*].sku", shop, `["a","b"]`},
		{jsonPath, "$.items[0]", shop, `{"sku":"a","price":1.50}`},
		{jsonPath, "$.items[?(@.price > 10)].sku", shop, `["b"]`},
		{jsonPath, "$.items[?(@.sku == 'z')]", shop, `[]`},
		{jsonPath, "$.items.length()", shop, "2"},
		{jsonPath, "$..price", shop, `[1.50,20]`},
		{lang.JQ, ".name", shop, "María"},
		{lang.JQ, ".id", shop, "9007199254740993"},
		{lang.JQ, "[.items[].price] | add", shop, "21.5"},
		{lang.JQ, ".items[].sku", shop, `["a","b"]`},
		{lang.JQ, `header("tries")`, shop, "4"},
		{xpath, "/o/@id", `<o id="7"/>`, "7"},
		{xpath, "count(//i)", `<o><i/><i/></o>`, "2"},
	} {
		got, err := testenv.Must(tt.compile(tt.source)).Evaluate(t.Context(), exchange(tt.body))
		if err != nil || route.Text(got) != tt.want {
			t.Errorf("%s = %s, %v; want %s", tt.source, route.Text(got), err, tt.want)
		}
	}
}

func TestX1JSONPathComparesNumbersExactly(t *testing.T) {
	for path, want := range map[string]bool{
		"$[?(@.type == 1)]": true, "$[?(@.id == 9007199254740993)]": true, "$[?(@.id == 9007199254740992)]": false,
		"$.type == 1": true, "$.items[?(@.price < 1)]": false, "$.name": true, "$.missing": false,
	} {
		cond := testenv.Must(route.Condition(testenv.Must(lang.JSONPath{Path: path, Lenient: true}.Compile())))
		if got, err := route.Match(t.Context(), cond, exchange(shop)); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", path, got, err, want)
		}
	}
}

func TestAQuerysErrorQuotesNoValue(t *testing.T) {
	for _, tt := range []struct {
		compile      func(string) (route.Expression, error)
		source, body string
	}{
		{lang.JQ, ".name | tonumber", shop}, {lang.JQ, ".name + 1", shop}, {lang.JQ, ".name", "María"},
		{jsonPath, "$.missing", shop}, {jsonPath, "$.name", `{"name":María}`},
	} {
		_, err := testenv.Must(tt.compile(tt.source)).Evaluate(t.Context(), exchange(tt.body))
		if text := fmt.Sprint(err); !strings.Contains(text, tt.source) || strings.Contains(text, "Mar") {
			t.Errorf("%s fails with %q, want the query and no name", tt.source, text)
		}
	}
}

func TestAJQErrorGivesAPositionAndNotTheProgram(t *testing.T) {
	const start = "{first: .a.very.long.path.to.a.member, second: .another.long.path.to.a.member}\n"
	for source, want := range map[string]string{
		".a | ]":           "jq: column 6: unexpected token",
		start + "| .é)":    "jq: line 2, column 4: ",
		start + "| lenght": "jq: line 2, column 3: function not defined: lenght",
	} {
		if _, err := lang.JQ(source); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "first") {
			t.Errorf("JQ(%s) = %v, want %s", source, err, want)
		}
	}
	if _, err := testenv.Must(lang.JQ(start+"| .first + {}+1")).Evaluate(t.Context(), exchange("{}")); err == nil || strings.Contains(err.Error(), "+1") {
		t.Errorf("a run's error is %v", err)
	}
}

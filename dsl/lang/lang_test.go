package lang_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func exchange(body any) *route.Exchange {
	ex := route.NewExchange(nil)
	_ = ex.SetBody(body)
	ex.Headers = route.Headers{{Name: "Tries", Value: "4"}, {Name: "raw", Value: []byte("b")}, {Name: "order", Value: route.JSON(`{"id":7}`)}}
	ex.Properties()["p"], ex.Variables()["v"] = 1, "x"
	return ex
}

func evaluate(t *testing.T, source string, body any) (any, error) {
	t.Helper()
	e, err := lang.Expr(source)
	testenv.Check(t, err)
	return e.Evaluate(t.Context(), exchange(body))
}

func TestExprValues(t *testing.T) {
	const order = `{"type":1,"id":9007199254740993,"total":19.90,"big":123456789012345678901234567890,"items":[{"z":1.0,"a":"<"},{"z":2}]}`
	for _, tt := range []struct {
		source string
		body   any
		want   string
	}{
		{`body.type == 1`, order, "true"}, // X1
		{`body.id == 9007199254740992`, order, "false"},
		{`body.id == 9007199254740993 && body.total > 19 && body.total == 19.9`, order, "true"},
		{`body.total`, order, "19.90"},
		{`body.big`, order, "123456789012345678901234567890"},
		{`body.items`, order, `[{"z":1.0,"a":"<"},{"z":2}]`},
		{`{sum: body.type + 1, first: body.items[0], total: body.total}`, order, `{"first":{"z":1.0,"a":"<"},"sum":2,"total":19.90}`},
		{`filter(body.items, .z > 1)`, order, `[{"z":2}]`},
		{`map(body.items, .a ?? "none")`, order, `["<","none"]`},
		{`body?.items[-1]?.z`, order, "2"},
		{`"total" in body && body contains "19.90"`, order, "true"},
		{`body.a`, "\ufeff" + `{"a":"é"}`, "é"},
		{`"<" + upper(body) + ">"`, "[info] 42", "<[INFO] 42>"},
		{`body == "42" && body > 41`, "42", "true"},
		{`body * 2`, 21, "42"},
		{`headers.tries > 3 && 3 < headers["TRIES"] && "tries" in headers`, nil, "true"},
		{`headers.raw + string(headers.order.id + properties.p) + variables.v`, nil, "b8x"},
		{`date("2026-04-07").Year()`, nil, "2026"},
		{`body.total > 1000 || body.vip`, `{"vip":true}`, "true"},
		{`body.total == nil && !body.cancelled && body.status != "paid"`, `{}`, "true"},
		{`let n = body.n; n > 1 ? "many" : "few"`, `{}`, "few"},
	} {
		if got, err := evaluate(t, tt.source, tt.body); err != nil || route.Text(got) != tt.want {
			t.Errorf("%s = %v, %v; want %s", tt.source, route.Text(got), err, tt.want)
		}
	}
}

func TestX2APredicateOnAMissingFieldIsFalse(t *testing.T) {
	for _, source := range []string{
		`body.status == "paid"`, `body.total > 1000`, `1000 >= body.total`, `body.a.b[0].c <= body.d`, `body.total * 2 + 1 > -body.n`,
		`body.name contains "x"`, `body.name startsWith "x"`, `body.name matches "x"`, `"x" in body.tags`, `body.status in ["a", "b"]`,
		`len(body.items) > 0`, `any(body.items, .n > 1)`, `all(body.items, .ok)`, `lower(body.status) == "paid"`, `int(body.n) == 1`,
		`hasPrefix(body.name, "x")`, `body.flag`, `body.flag && true`, `headers.none > 1`, `body.name[0:2] == "ab"`,
		`date(body.issued) < now()`, `body.total in 1..5`, `1 < body.total < 5`,
	} {
		for _, body := range []any{nil, ``, `{}`, `{"a":1,"total":null}`, `[]`} {
			match, err := route.Match(t.Context(), testenv.Must(lang.Expr(source)), exchange(body))
			if match || err != nil {
				t.Errorf("%s on %v = %v, %v; want false", source, body, match, err)
			}
		}
	}
}

func TestX3AnErrorGivesThePlaceAndNoValue(t *testing.T) {
	const patient = `{"name":"María García","a":12345678901234567890,"b":12345678901234567891}`
	for _, tt := range []struct{ source, body, want string }{
		{`1 + int(body.name)`, patient, "column 5"},
		{`date(body.name) > now()`, patient, "column 1"},
		{`float(body.name)`, patient, "column 1"},
		{`fromJSON(body.name)`, patient, "column 1"},
		{`"Dear " + body.title`, patient, "missing"},
		{`[body.a, body.b]`, patient, "more digits"},
		{`body.name == "x"`, `{"name":María García}`, "line 1, column 9"},
		{`body.name == "x"`, `María García`, "not valid JSON"},
	} {
		_, err := evaluate(t, tt.source, tt.body)
		if text := fmt.Sprint(err); !strings.Contains(text, tt.want) || !strings.Contains(text, fmt.Sprintf("%q", tt.source)) || strings.Contains(text, "Mar") {
			t.Errorf("%s fails with %q, want %q and no name", tt.source, text, tt.want)
		}
	}
}

func TestAWrongExpressionDoesNotCompile(t *testing.T) {
	for source, want := range map[string]string{
		`bdy.total > 1`:      `did you mean "body"?`,
		`header.a == 1`:      `did you mean "headers"?`,
		`uppper(body)`:       `did you mean "upper"?`,
		`body.total >`:       "column 12",
		`1 + "a"`:            "mismatched types",
		`body matches "("`:   "regexp",
		`let body = 1; body`: "declared again",
	} {
		if _, err := lang.Expr(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expr(%s) = %v, want %q", source, err, want)
		}
	}
}

func TestSimple(t *testing.T) {
	for source, want := range map[string]string{
		"${header.tries}/${headers[raw]}/${in.header.none}": "4/b/",
		"${exchangeProperty.p}$simple{variable.v} {$}":      "1x {$}",
		"${body.a[0].b} ${body[a][0]}":                      `1.50 {b=1.50}`,
		"${property.p} ${jq(header:tries,. + 1)}":           "1 5",
		"${prettyBody}":                       "{\n\t\"a\": [\n\t\t{\n\t\t\t\"b\": 1.50\n\t\t}\n\t]\n}\n",
		"${pretty(<a x='1'><b>t</b></a>)}":    "<a x=\"1\">\n  <b>\n    t\n  </b>\n</a>",
		"${expr({n: len(body.a)})} ${ body }": `{"n":1} {"a":[{"b":1.50}]}`,
	} {
		got, err := testenv.Must(lang.Simple(source)).Evaluate(t.Context(), exchange(`{"a":[{"b":1.50}]}`))
		if err != nil || got != want {
			t.Errorf("%s = %v, %v; want %s", source, got, err, want)
		}
	}
	for source, want := range map[string]string{"a ${body": "column 3", "${bdy}": `did you mean "body"?`, "${header.a.lenght()}": `did you mean "length"?`} {
		if _, err := lang.Simple(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Simple(%s) = %v, want %q", source, err, want)
		}
	}
}

func TestTextFromAMessageCannotChangeAURI(t *testing.T) {
	fill := func(uri, body string) (route.URI, error) {
		return testenv.Must(lang.URI(testenv.Must(route.ParseURI(uri)), route.NamePath))(t.Context(), exchange(body))
	}
	for _, body := range []string{"a?brokers=other:9092", "a&b=c", "topic:x", "../up", "..", `..\up`, "a,b", "", "a\n"} {
		if u, err := fill("kafka:${body}", body); err == nil {
			t.Errorf("%q made the destination %s", body, u.Encode())
		}
	}
	u, err := fill("kafka:t?key=${body}", "a&brokers=x%26${body}")
	if err != nil || len(u.Options) != 1 || u.Options[0].Value != "a&brokers=x%26${body}" {
		t.Errorf("an option's value became %v, %v", u.Options, err)
	}
}

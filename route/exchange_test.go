package route_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func TestHeadersKeepOrderAndIgnoreCase(t *testing.T) {
	var h route.Headers
	for _, name := range []string{"A", "b", "a", "camelFileName", "KAFKA.key", "c"} {
		h.Accept(name, len(h))
	}
	if got := h.Get("A"); got != 2 {
		t.Errorf("Get(A) = %v, want the last value", got)
	}
	h.Set("A", "x")
	h.Delete("C")
	if want := (route.Headers{{Name: "b", Value: 1}, {Name: "a", Value: "x"}}); !reflect.DeepEqual(h, want) {
		t.Errorf("headers = %v, want %v", h, want)
	}
}

func TestNullAndEmptyBodiesStayApart(t *testing.T) {
	null, empty := route.NewExchange(nil).Copy(), route.NewExchange([]byte{}).Copy()
	if !null.IsNull() || null.Body() != nil || empty.IsNull() || empty.Body() == nil || empty.IsNull() {
		t.Errorf("null = %#v, empty = %#v", null.Body(), empty.Body())
	}
}

func TestACopySharesNothingThatCanBeEdited(t *testing.T) {
	type order struct {
		Lines []string
		Self  *order
	}
	body, held := []byte("abc"), &order{Lines: []string{"x"}}
	held.Self = held
	ex := route.NewExchange(body)
	ex.Headers.Set("bytes", []byte("h"))
	ex.Properties()["order"] = held
	ex.Variables()["map"] = map[string]any{"k": []any{1}}

	cp := ex.Copy()
	body[0], held.Lines[0] = 'X', "changed"
	ex.Headers.Get("bytes").([]byte)[0] = 'X'
	ex.Variables()["map"].(map[string]any)["k"].([]any)[0] = 2

	copied := cp.Properties()["order"].(*order)
	got := []string{cp.Text(), route.Text(cp.Headers.Get("bytes")), copied.Self.Lines[0], route.Text(cp.Variables())}
	expect(t, "the copy", got, "abc", "h", "x", `{"map":{"k":[1]}}`)
}

func TestDecodeKeepsDigitsAndQuotesNothing(t *testing.T) {
	ex := route.NewExchange([]byte("\ufeff" + `{"id":9007199254740993,"total":0.1000000000000000000001}`))
	var v map[string]any
	testenv.Check(t, ex.Decode(t.Context(), &v))
	testenv.Check(t, ex.SetBody(v))
	if v["id"] != json.Number("9007199254740993") || ex.Text() != `{"id":9007199254740993,"total":0.1000000000000000000001}` {
		t.Errorf("after a round trip: %s", ex.Text())
	}
	for body, want := range map[string]string{
		`{"age":4111111111111111}`: "body.age: this JSON number does not fit a Go int8",
		`{"age": 4111 x}`:          "line 1, column 14",
		strings.Repeat("[", 300):   "limit of 256 levels",
	} {
		var person struct {
			Age int8 `json:"age"`
		}
		if err := route.NewExchange([]byte(body)).Decode(t.Context(), &person); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "4111") {
			t.Errorf("Decode(%.30s) = %v, want %q", body, err, want)
		}
	}
}

func TestParseURI(t *testing.T) {
	type options = []route.URIOption
	for text, want := range map[string]route.URI{
		"kafka:a,b":                      {Scheme: "kafka", Path: "a,b"},
		"file:///tmp/in":                 {Scheme: "file", Path: "/tmp/in"},
		"kafka":                          {Scheme: "kafka"},
		"x:p?a=1%262&b=RAW(p&%20+)&c=5%": {Scheme: "x", Path: "p", Options: options{{Name: "a", Value: "1&2"}, {Name: "b", Value: "p&%20+"}, {Name: "c", Value: "5%"}}},
		"x:${a?b}?c=${d&&e}&f={+":        {Scheme: "x", Path: "${a?b}", Options: options{{Name: "c", Value: "${d&&e}"}, {Name: "f", Value: "{+"}}},
	} {
		got, err := route.ParseURI(text)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("ParseURI(%q) = %#v, %v", text, got, err)
		}
		if again, _ := route.ParseURI(got.Encode()); !reflect.DeepEqual(again, want) {
			t.Errorf("%q does not survive Encode: %#v", text, again)
		}
	}
}

func TestAURINeverShowsAPassword(t *testing.T) {
	for _, text := range []string{
		"kafka:t?saslPassword=hunter2", "amqp://u:hunter2@host/v", "amqp://u:hunter2?x@host/v", "kafka:t?saslPassword=a&hunter2", "u/hunter2",
	} {
		u, err := route.ParseURI(text)
		if shown := u.String() + route.Text(err); strings.Contains(shown, "hunter2") {
			t.Errorf("%q is shown as %q", text, shown)
		}
	}
}

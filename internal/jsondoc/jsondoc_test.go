package jsondoc_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/jsondoc"
)

// FuzzParse holds the parser to encoding/json's verdict, and an edit to valid output.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,null,{"b":"\u00e9\n"}], "a":{}}`, ` [ ] `, `"x"`, `01`, `1.`, `-`, `[1,]`, `{,}`, `{"a" 1}`, `"\x"`, `"\u12"`, "\"\n\"", `nul`, `{} {}`, ``,
	} {
		f.Add(seed, uint64(5))
	}
	f.Fuzz(func(t *testing.T, text string, removals uint64) {
		if strings.HasPrefix(text, "\ufeff") {
			return
		}
		root, err := jsondoc.Parse(text, 10_000)
		if valid := json.Valid([]byte(text)); valid != (err == nil) {
			t.Fatalf("Parse(%q) = %v, but json.Valid = %v", text, err, valid)
		} else if !valid {
			return
		}
		edit := jsondoc.Edit(root)
		if edit.String() != text {
			t.Fatalf("with no edit, %q became %q", text, edit.String())
		}
		var walk func(jsondoc.Value)
		walk = func(v jsondoc.Value) {
			for child := range v.Children() {
				if removals >>= 1; removals&1 == 1 {
					edit.Remove(child)
				} else if quoted := jsondoc.Quote(child.Text()); child.Kind() == jsondoc.String && !json.Valid([]byte(quoted)) {
					t.Fatalf("quoting %s again gave %q", child.Raw(), quoted)
				}
				walk(child)
			}
		}
		if walk(root); !json.Valid([]byte(edit.String())) {
			t.Fatalf("editing %q gave %q", text, edit.String())
		}
	})
}

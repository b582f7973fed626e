package e2e

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// An optionField is a field with the tag uri or yaml. Its place identifies it in every package that sees it.
type optionField struct {
	name, place string
	tag         reflect.StructTag
}

// inspectOptions type-checks the packages that declare options. It returns their option structs, and the places of the
// fields that some code selects.
func inspectOptions(t *testing.T) (structs map[string]*types.Struct, selected map[string]bool, placeOf func(*types.Var) string) {
	const format = "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}\t{{if not .DepOnly}}{{join .GoFiles \" \"}}{{end}}"
	listing := testenv.Run(t, testenv.Root(), nil, "go", "list", "-deps", "-export", "-f", format, "./components/...", "./dsl/yaml")
	exports, files := map[string]string{}, token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	placeOf = func(v *types.Var) string {
		at := files.Position(v.Pos())
		at.Filename, at.Column = v.Pkg().Path()+"/"+filepath.Base(at.Filename), 0
		return at.String() + " " + v.Name()
	}
	structs, selected = map[string]*types.Struct{}, map[string]bool{}
	for line := range strings.Lines(listing) {
		columns := append(strings.Split(strings.TrimSuffix(line, "\n"), "\t"), "")
		exports[columns[0]] = columns[1]
		var parsed []*ast.File
		for name := range strings.FieldsSeq(columns[3]) {
			parsed = append(parsed, testenv.Must(parser.ParseFile(files, filepath.Join(columns[2], name), nil, 0)))
		}
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Selections: map[*ast.SelectorExpr]*types.Selection{}}
		testenv.Must(config.Check(columns[0], files, parsed, info))
		for e, of := range info.Types {
			if _, ok := e.(*ast.StructType); ok {
				structs[files.Position(e.Pos()).String()] = of.Type.(*types.Struct)
			} else if call, ok := e.(*ast.CallExpr); ok && info.Types[call.Fun].IsType() { // a conversion reads every field
				from, _ := info.Types[call.Args[0]].Type.Underlying().(*types.Struct)
				for i := 0; from != nil && from != of.Type.Underlying() && i < from.NumFields(); i++ {
					selected[placeOf(from.Field(i))] = true
				}
			}
		}
		for _, selection := range info.Selections {
			if v, ok := selection.Obj().(*types.Var); ok {
				selected[placeOf(v)] = true
			}
		}
	}
	return structs, selected, placeOf
}

func TestEveryOptionIsReadOrSaysThatItIsNot(t *testing.T) {
	t.Parallel()
	structs, selected, placeOf := inspectOptions(t)
	admitsIt := regexp.MustCompile(`^(Makes no difference|Has no effect|A name for editors|A note for readers)`)
	checked := 0
	for place, s := range structs {
		names := map[string]bool{}
		for _, f := range optionFields(s, func(v *types.Var) string {
			if found, _, _ := types.LookupFieldOrMethod(s, true, v.Pkg(), v.Name()); found != v {
				t.Errorf("%s: another field hides %s, so that its option is unknown", place, placeOf(v))
			}
			return placeOf(v)
		}) {
			if checked++; names[f.name] && f.name != "" {
				t.Errorf("%s: two fields are the option %s", place, f.name)
			}
			names[f.name] = true
			onlyValue := f.tag.Get("enum") != "" && !strings.Contains(f.tag.Get("enum"), ",")
			if !selected[f.place] && !onlyValue && !admitsIt.MatchString(f.tag.Get("doc")) {
				t.Errorf("%s: nothing reads the option %s, and its doc does not say so", f.place, f.name)
			}
		}
	}
	if checked < 500 {
		t.Errorf("only %d options were found", checked)
	}
}

// optionFields lists those of embedded structs too, whether they are hidden or not.
func optionFields(s *types.Struct, visit func(*types.Var) (place string)) (all []optionField) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), reflect.StructTag(s.Tag(i))
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			all = append(all, optionFields(inner, visit)...)
		} else if name, _, _ := strings.Cut(tag.Get("uri")+tag.Get("yaml"), ","); tag.Get("uri")+tag.Get("yaml") != "" {
			all = append(all, optionField{name, visit(field), tag})
		}
	}
	return all
}

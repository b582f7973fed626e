package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestTheAPIIsWhatTheListingHas(t *testing.T) {
	hidden := regexp.MustCompile(`(^|/)(internal|examples|testdata)/|_test\.go$`)
	var lines []string
	testenv.Check(t, filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		name := filepath.ToSlash(testenv.Must(filepath.Rel(testenv.Root(), path)))
		// route.OptionInfo is an alias of what info.go has.
		if err != nil || filepath.Ext(name) != ".go" || hidden.MatchString(name) && name != "internal/option/info.go" {
			return err
		}
		for _, declaration := range testenv.Must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			for _, line := range exported(declaration) {
				if !strings.HasPrefix(name, "internal/") || strings.HasPrefix(line, "field") {
					lines = append(lines, filepath.ToSlash(filepath.Dir(name))+": "+line)
				}
			}
		}
		return nil
	}))
	slices.Sort(lines)
	golden(t, "api.txt", strings.Join(slices.Compact(lines), "\n")+"\n")
}

// exported returns a line for each thing that a declaration promises.
func exported(declaration ast.Decl) (lines []string) {
	if f, ok := declaration.(*ast.FuncDecl); ok {
		owner := ""
		if f.Recv != nil {
			owner = types.ExprString(f.Recv.List[0].Type) + "."
		}
		if f.Name.IsExported() && (owner == "" || token.IsExported(strings.TrimPrefix(owner, "*"))) {
			return []string{"func " + owner + f.Name.Name + strings.TrimPrefix(types.ExprString(f.Type), "func")}
		}
		return nil
	}
	group := declaration.(*ast.GenDecl)
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Name.IsExported() {
				lines = append(lines, exportedType(spec)...)
			}
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				if line := fmt.Sprint(group.Tok, " ", name); name.IsExported() && group.Tok == token.CONST && i < len(spec.Values) {
					lines = append(lines, line+" = "+types.ExprString(spec.Values[i]))
				} else if name.IsExported() {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines
}

func exportedType(spec *ast.TypeSpec) []string {
	record, ok := spec.Type.(*ast.StructType)
	if !ok {
		return []string{"type " + spec.Name.Name + " " + types.ExprString(spec.Type)}
	}
	lines := []string{"type " + spec.Name.Name + " struct"}
	for _, field := range record.Fields.List {
		kind := types.ExprString(field.Type)
		if field.Tag != nil { // which is its name in the HTTP API
			kind += " " + field.Tag.Value
		}
		if field.Names == nil {
			lines = append(lines, "field "+spec.Name.Name+" embeds "+kind)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				lines = append(lines, "field "+spec.Name.Name+"."+name.Name+" "+kind)
			}
		}
	}
	return lines
}

package e2e

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"iter"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// The listing is made from types and not from their spelling, so a type that has moved and left an alias keeps its lines.
func TestTheAPIIsWhatTheListingHasAndKeepsWhatWasReleased(t *testing.T) {
	lines := listAPI(publicPackages())
	golden(t, "api.txt", strings.Join(lines, "\n")+"\n")
	for line := range strings.Lines(string(testenv.Must(os.ReadFile("testdata/api-released.txt")))) {
		if _, kept := slices.BinarySearch(lines, strings.TrimSpace(line)); !kept {
			t.Errorf("this was released, and is gone or has changed: %s", line)
		}
	}
}

func publicPackages() (all []*types.Package) {
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", module+"/...")
	files := map[string]string{}
	for line := range strings.Lines(string(testenv.Must(list.Output()))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for path := range files {
		if !regexp.MustCompile(`/(internal|examples)/`).MatchString(path) {
			all = append(all, testenv.Must(compiled.Import(path)))
		}
	}
	return all
}

// A lister writes a line for each thing that a package promises.
type lister struct {
	// aliases has the public name of each type that has moved, by its own name.
	aliases map[string]string
	within  string
	lines   []string
}

func listAPI(packages []*types.Package) []string {
	l := &lister{aliases: map[string]string{}}
	var objects []types.Object
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if o := p.Scope().Lookup(name); o.Exported() {
				objects = append(objects, o)
			}
		}
	}
	for _, o := range objects {
		// Of two aliases for one type, the choice must not depend on the order of the packages.
		own, public := types.Unalias(o.Type()).String(), o.Pkg().Path()+"."+o.Name()
		if name, ok := o.(*types.TypeName); ok && name.IsAlias() && (l.aliases[own] == "" || public < l.aliases[own]) {
			l.aliases[own] = public
		}
	}
	for _, o := range objects {
		switch l.within = o.Pkg().Path(); o := o.(type) {
		case *types.Const:
			l.add("const", o.Name(), l.spell(o.Type()), "=", o.Val().ExactString())
		case *types.Var:
			l.add("var", o.Name(), l.spell(o.Type()))
		case *types.Func:
			l.add("func", o.Name()+l.signature(o.Signature()))
		default:
			l.addType(o.Name(), types.Unalias(o.Type()))
		}
	}
	slices.Sort(l.lines)
	return l.lines
}

func (l *lister) add(words ...string) {
	l.lines = append(l.lines, strings.TrimPrefix(l.within, module+"/")+": "+strings.TrimSpace(strings.Join(words, " ")))
}

func (l *lister) addType(name string, t types.Type) {
	record, isStruct := t.Underlying().(*types.Struct)
	if !isStruct {
		l.add("type", name, l.spell(t.Underlying()))
	} else {
		l.add("type", name, "struct")
		for i := range record.NumFields() {
			if f := record.Field(i); f.Exported() && f.Embedded() {
				l.add("field", name, "embeds", f.Name(), l.spell(f.Type()))
			} else if f.Exported() {
				l.add("field", name+"."+f.Name(), l.spell(f.Type()), record.Tag(i)) // the tag is its name in the HTTP API
			}
		}
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		receiver := name
		if types.NewMethodSet(t).Lookup(nil, m.Obj().Name()) == nil {
			receiver = "*" + name
		}
		if m.Obj().Exported() {
			l.add("func", receiver+"."+m.Obj().Name()+l.signature(m.Type().(*types.Signature)))
		}
	}
}

// spell writes a type under its public name, and without the names of parameters.
func (l *lister) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if public := l.aliases[t.String()]; public != "" {
			return l.short(public)
		} else if t.TypeArgs().Len() == 0 {
			return l.short(t.String())
		}
		return l.short(t.Obj().Pkg().Path()+"."+t.Obj().Name()) + "[" + joined(t.TypeArgs().Types(), l.spell) + "]"
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Chan:
		return [...]string{"chan ", "chan<- ", "<-chan "}[t.Dir()] + l.spell(t.Elem())
	case *types.Signature:
		return "func" + l.signature(t)
	case *types.Interface: // on one line, since one method more breaks those who implement it
		if t.NumMethods() > 0 {
			return "interface{" + joined(t.Methods(), func(m *types.Func) string { return m.Name() + l.signature(m.Signature()) }) + "}"
		}
	}
	return strings.ReplaceAll(types.TypeString(types.Unalias(t), (*types.Package).Name), "interface{}", "any")
}

func (l *lister) short(name string) string {
	name = strings.TrimPrefix(name, l.within+".")
	return name[strings.LastIndexByte(name, '/')+1:]
}

func (l *lister) signature(s *types.Signature) (text string) {
	if s.TypeParams().Len() > 0 {
		text = "[" + joined(s.TypeParams().TypeParams(), func(p *types.TypeParam) string { return fmt.Sprint(p, " ", l.spell(p.Constraint())) }) + "]"
	}
	text += "(" + joined(s.Params().Variables(), func(v *types.Var) string {
		if s.Variadic() && v == s.Params().At(s.Params().Len()-1) {
			return "..." + strings.TrimPrefix(l.spell(v.Type()), "[]")
		}
		return l.spell(v.Type())
	}) + ")"
	results := joined(s.Results().Variables(), func(v *types.Var) string { return l.spell(v.Type()) })
	if s.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace(text + " " + results)
}

func joined[T any](all iter.Seq[T], spell func(T) string) string {
	var parts []string
	for each := range all {
		parts = append(parts, spell(each))
	}
	return strings.Join(parts, ", ")
}

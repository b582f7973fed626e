package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// classes holds a project's Java sources by class name. The sources are searched with regular expressions instead of
// being parsed, which is enough for the first draft of a Go signature.
type classes struct {
	sources map[string]javaSource
	// structs holds the Go struct declaration for each class that a signature uses.
	structs map[string]string
}

type javaSource struct{ file, text string }

var javaComment = regexp.MustCompile(`(?s)("(?:\\.|[^"\\\n])*")|/\*.*?\*/|//[^\n]*`)

func readClasses(files []string) (classes, error) {
	c := classes{map[string]javaSource{}, map[string]string{}}
	var errs []error
	for _, file := range files {
		text, err := textio.ReadFile(file)
		c.sources[strings.TrimSuffix(filepath.Base(file), ".java")] = javaSource{file, javaComment.ReplaceAllString(text, "$1")}
		errs = append(errs, route.At(file, err))
	}
	return c, errors.Join(errs...)
}

var routeBuilder = regexp.MustCompile(`\b(extends\s+|new\s+)\w*Route(Configuration)?Builder\b`)

// builders lists the files that have routes in Camel's Java DSL.
func (c classes) builders() (files []string) {
	for _, s := range c.sources {
		if routeBuilder.MatchString(s.text) {
			files = append(files, s.file)
		}
	}
	return slices.Sorted(slices.Values(files))
}

// named returns the class of the bean with that name, or "" if there is none. It looks for an annotation such as
// @Component("name") first, and then for a class with the same name as the bean.
func (c classes) named(bean string) string {
	annotation := regexp.MustCompile(`@(?:Component|Service|Named|Identifier|BindToRegistry)\(\s*(?:value\s*=\s*)?"` + regexp.QuoteMeta(bean) + `"[^{;]*\bclass\s`)
	names := slices.Sorted(maps.Keys(c.sources))
	i := slices.IndexFunc(names, func(class string) bool { return annotation.MatchString(c.sources[class].text) })
	if i < 0 {
		i = slices.IndexFunc(names, func(class string) bool { return strings.EqualFold(class, bean) })
	}
	if i < 0 {
		return ""
	}
	return names[i]
}

// A shape is the signature of a function.
type shape struct {
	in, out string // Go types
	// wholeExchange says that the function needs the exchange, not just the body.
	wholeExchange bool
}

var (
	javaMethod   = regexp.MustCompile(`(@Handler\s+)?public\s+(?:(?:static|final|synchronized)\s+)*([\w.<>\[\], ?]+?)\s+(\w+)\s*\(([^{;]*?)\)\s*(?:throws[^{;]*)?[{;]`)
	javaBody     = regexp.MustCompile(`^\s*(?:@Body\s+)?(?:final\s+)?([\w.]+(?:<.*>)?(?:\[\])?)\s+\w+\s*$`)
	javaField    = regexp.MustCompile(`(?m)^\s*(?:private|protected|public)\s+(?:final\s+)?([\w.]+(?:<[^;=()]*>)?(?:\[\])?)\s+([a-zA-Z]\w*)\s*[;=]`)
	javaAccessor = regexp.MustCompile(`^(get|set|is)[A-Z]|^(toString|hashCode|equals)$`)
)

func resultFor(under string) string {
	switch {
	case slices.Contains(predicates, under):
		return "bool"
	case under == "split":
		return "[]string"
	}
	return "string"
}

// shapeOf returns the Go signature that corresponds to a Java method. If method is empty, it uses the class's @Handler
// method or its only public method.
func (c classes) shapeOf(r role, class, method, under string) shape {
	s := shape{in: "string", out: resultFor(under), wholeExchange: under == "process"}
	name, arguments, _ := strings.Cut(method, "(")
	methods := slices.DeleteFunc(javaMethod.FindAllStringSubmatch(c.sources[java.SimpleName(class)].text, -1), func(m []string) bool {
		return name != "" && m[3] != name || name == "" && javaAccessor.MatchString(m[3])
	})
	if i := slices.IndexFunc(methods, func(m []string) bool { return m[1] != "" }); i >= 0 {
		methods = methods[i : i+1]
	}
	if s.wholeExchange = s.wholeExchange || arguments != ""; len(methods) == 0 || len(methods) > 1 && name == "" || r == asStrategy || s.wholeExchange {
		return s
	}
	result, parameters := methods[0][2], strings.TrimSpace(methods[0][4])
	body := javaBody.FindStringSubmatch(parameters)
	switch {
	case result == "void" || parameters != "" && (body == nil || slices.Contains([]string{"Exchange", "Message"}, java.SimpleName(body[1]))):
		s.wholeExchange = true
	case parameters == "":
		s.in, s.out = "*string", c.goType(result) // a timer's body is null
	default:
		s.in, s.out = c.goType(body[1]), c.goType(result)
	}
	if resultFor(under) == "bool" && s.out != "string" {
		s.out = "bool"
	}
	return s
}

var goTypes = map[string]string{
	"String": "string", "CharSequence": "string", "char": "string", "int": "int", "Integer": "int", "short": "int", "long": "int64", "Long": "int64",
	"double": "float64", "Double": "float64", "float": "float64", "Float": "float64", "BigDecimal": "json.Number", "boolean": "bool", "Boolean": "bool",
	"byte": "byte", "InputStream": "[]byte", "File": "[]byte", "Date": "time.Time", "Instant": "time.Time", "Document": "string", "Object": "any",
}

// goType returns the Go type for a Java type. For a class in the project, it also declares a struct.
func (c classes) goType(declared string) string {
	if element, isArray := strings.CutSuffix(strings.TrimSpace(declared), "[]"); isArray {
		return "[]" + c.goType(element)
	}
	name, arguments, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(declared), ">"), "<")
	source, own := c.sources[java.SimpleName(name)]
	switch name = java.SimpleName(name); {
	case slices.Contains([]string{"List", "ArrayList", "Set", "Collection", "Iterable", "Iterator"}, name):
		return "[]" + c.goType(arguments)
	case strings.HasSuffix(name, "Map") && !own:
		_, value, _ := strings.Cut(arguments, ",")
		return "map[string]" + c.goType(value)
	case !own || name[0] < 'A' || name[0] > 'Z' || strings.ContainsAny(name, "$-"):
		return cmp.Or(goTypes[name], "any")
	case regexp.MustCompile(`\benum\s+` + name + `\b`).MatchString(source.text):
		return "string"
	case c.structs[name] != "":
		return name
	}
	c.structs[name] = "being declared"
	fields, taken := "", map[string]bool{}
	for _, f := range javaField.FindAllStringSubmatch(source.text, -1) {
		exported, kind := strings.ToUpper(f[2][:1])+f[2][1:], c.goType(f[1])
		if c.structs[kind] != "" { // use a pointer, since the structs may be recursive
			kind = "*" + kind
		}
		if !taken[exported] {
			taken[exported], fields = true, fields+fmt.Sprintf("%s %s `json:%q`\n", exported, kind, f[2])
		}
	}
	c.structs[name] = fmt.Sprintf("// %s has the fields of %s.\ntype %[1]s struct {\n%[3]s}\n", name, filepath.Base(source.file), fields)
	return name
}

// signature returns the first line of the function's declaration, without the opening brace.
func (f *function) signature() string {
	parameters, results := "ctx context.Context, ex *route.Exchange", "error"
	switch {
	case f.role == asStrategy:
		parameters, results = "total, next "+f.in, "("+f.in+", error)"
	case f.role == asExpression && f.wholeExchange:
		results = "(any, error)"
	case f.role == asExpression:
		parameters, results = "body "+f.in, f.out
	case !f.wholeExchange:
		parameters, results = "ctx context.Context, body "+f.in, "("+f.out+", error)"
	}
	return fmt.Sprintf("func %s(%s) %s", f.identifier, parameters, results)
}

// adapted returns the code that adapts the function to the interface that its role requires.
func (f *function) adapted() string {
	adapter := map[role][2]string{asProcessor: {"dsl.JSON", "dsl.Func"}, asExpression: {"dsl.Value", "route.ExpressionFunc"}, asStrategy: {"dsl.Fold", "dsl.Fold"}}[f.role]
	if f.wholeExchange {
		return adapter[1] + "(" + f.identifier + ")"
	}
	return adapter[0] + "(" + f.identifier + ")"
}

// declaration returns the function's stub. The stub panics, which fails the message.
func (f *function) declaration() string {
	var out strings.Builder
	fmt.Fprintf(&out, "// %s replaces %s.\n", f.identifier, strings.Join(strings.Fields(f.origin), " "))
	if f.script != "" {
		out.WriteString("//\n" + comment("\t"+strings.ReplaceAll(strings.TrimSpace(f.script), "\n", "\n\t")))
	}
	fmt.Fprintf(&out, "%s {\npanic(%q)\n}\n", f.signature(), f.identifier+" is not written yet")
	return out.String()
}

// comment returns text as lines of a Go comment.
func comment(text string) (lines string) {
	for line := range strings.Lines(strings.NewReplacer("\r", "", "\x00", "", "\ufeff", "").Replace(text)) {
		lines += "// " + strings.TrimSuffix(line, "\n") + "\n"
	}
	return lines
}

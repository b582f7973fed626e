package migrate

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// A generator converts routes to calls of the builder in package dsl. It removes each YAML key as it converts it. If
// any key is left over, the whole route is kept in YAML, so a key that the generator does not know is never dropped.
type generator struct {
	*Migration
	obstacle string            // the first thing in the current route that cannot be converted
	rules    []string          // the statements that declare rules
	ruleSets map[string]string // the variable for each set of rules, keyed by the set's code
}

// refuse records that the current route cannot be converted because of what, and returns placeholder code.
func (g *generator) refuse(what string) string {
	g.obstacle = cmp.Or(g.obstacle, what)
	return "nil"
}

func (g *generator) hasProperty(prefix string) bool {
	return slices.ContainsFunc(g.Properties, func(p routefile.Property) bool { return strings.HasPrefix(option.CamelCase(p.Name), prefix) })
}

// route returns the statements that add a route. If the route cannot be converted, it returns the obstacle instead.
func (g *generator) route(e routefile.Entry) (code, obstacle string) {
	if nameOf(e) != "route" && nameOf(e) != "from" {
		return "", "being a " + nameOf(e)
	}
	g.obstacle = ""
	r := g.keys("route", e.Value)
	if nameOf(e) == "from" {
		r = g.keys("route", routefile.Under("from", e.Value))
	}
	from := g.keys("from", r.take("from"))
	start, items := "dsl.From("+from.uri()+")", slices.Concat(routefile.Items(from.take("steps")), routefile.Items(r.take("steps")))
	from.take("id")
	calls := slices.Concat(r.callIf("id", "ID"), g.errorHandler(r.take("errorHandler")))
	if r.is("messageHistory") {
		calls = append(calls, "MessageHistory()")
	}
	if r.has("autoStartup") && !r.is("autoStartup") {
		calls = append(calls, "NoAutoStartup()")
	}
	calls = append(calls, g.routeSteps(items)...)
	r.take("routeConfigurationId")
	r.done()
	from.done()
	isOpenAPI := func(e routefile.Entry) bool { return routefile.Get(e.Value, "openApi") != nil }
	if strings.Contains(start, `"direct`) && slices.ContainsFunc(g.shared, isOpenAPI) {
		g.refuse("an openApi, which finds its routes only in route files")
	} else if g.hasProperty("camel.main.autoStartup") || g.hasProperty("camel.main.messageHistory") {
		g.refuse("a camel.main.* setting that applies to every route")
	}
	sets := g.rulesOf(e, slices.ContainsFunc(calls, func(call string) bool { return strings.HasPrefix(call, "OnCompletion(") }))
	if g.obstacle != "" {
		return "", g.obstacle
	}
	code = chain(start, calls)
	for _, rules := range sets {
		if g.ruleSets[rules] == "" {
			g.ruleSets[rules] = fmt.Sprint("rules", len(g.rules)+1)
			g.rules = append(g.rules, g.ruleSets[rules]+" := "+rules)
		}
		code = g.ruleSets[rules] + ".Apply(" + code + ")..."
	}
	return comment(fmt.Sprintf("From %s:%d.", filepath.Base(e.File), e.Key.Line)) + "all = append(all, " + code + ")", ""
}

// rulesOf returns a builder chain for each set of shared rules that applies to a route, in the order in which the
// loader applies them. completes says that the route has its own onCompletion.
func (g *generator) rulesOf(r routefile.Entry, completes bool) (sets []string) {
	add := func(calls []string) {
		if completes { // the route's own onCompletion replaces the shared ones
			calls = slices.DeleteFunc(calls, func(call string) bool { return strings.HasPrefix(call, "OnCompletion(") })
		}
		if len(calls) > 0 {
			sets = append(sets, chain("dsl.Rules()", calls))
		}
	}
	for _, e := range g.configurationsOf(r) {
		k := g.keys("routeConfiguration", e.Value)
		var calls []string
		for _, name := range strings.Fields("errorHandler onException onCompletion intercept interceptFrom interceptSendToEndpoint") {
			for _, item := range routefile.Items(k.take(name)) {
				calls = append(calls, g.rule(name, cmp.Or(routefile.Get(item, name), item))...)
			}
		}
		k.take("id")
		k.done()
		add(calls)
	}
	var calls []string
	for _, e := range g.shared {
		if isRule(e) && e.Scope == r.Scope {
			calls = append(calls, g.rule(nameOf(e), e.Value)...)
		}
	}
	add(calls)
	return sets
}

// chain joins calls into a method chain, with one call per line unless there is only one short call.
func chain(start string, calls []string) string {
	const short = 80
	if len(calls) == 1 && len(start+calls[0]) < short && !strings.Contains(calls[0], "\n") {
		return start + "." + calls[0]
	}
	return strings.Join(append([]string{start}, calls...), ".\n")
}

// call returns the code for a function call. It omits arguments that are "".
func call(name string, arguments ...string) string {
	arguments = slices.DeleteFunc(arguments, func(a string) bool { return a == "" })
	if len(arguments) > 1 && strings.Contains(strings.Join(arguments[:len(arguments)-1], ""), "\n") || name == "Choice" {
		return name + "(\n" + strings.Join(arguments, ",\n") + ",\n)"
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

// onlyIf returns code if wanted is set. Otherwise it returns "", which omits an argument or a field.
func onlyIf(wanted bool, code string) string { return either(wanted, code, "") }

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// quote returns a Go string literal, as a raw string if that is easier to read.
func quote(text string) string {
	if strings.ContainsAny(text, `"\`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// text returns the code for a string that may contain placeholders. The generated program resolves them when it starts,
// so no secret ends up in the code.
func (g *generator) text(text string) string {
	if strings.Contains(text, "{{") {
		return "fill(" + quote(text) + ")"
	}
	return quote(text)
}

var optionEscapes = strings.NewReplacer("%", "%25", "&", "%26", "RAW(", "RAW%28")

func (g *generator) uri(text string, parameters *yaml.Node) string {
	for key, value := range routefile.Pairs(parameters) {
		written := routefile.Value(value)
		if value.Kind != yaml.ScalarNode || strings.HasPrefix(written, "RAW(") || strings.Count(written, "{") != strings.Count(written, "}") {
			return g.refuse("the parameter " + key.Value)
		}
		if !strings.Contains(text, ":") && !strings.Contains(text, "{{") {
			text += ":"
		}
		text = routefile.WithOption(text, key.Value+"="+optionEscapes.Replace(written))
	}
	adapted, err := g.loaded.Endpoint(text)
	u, _ := route.ParseURI(adapted)
	plain, _ := route.ParseURI(text)
	switch {
	case err != nil:
		return g.refuse("an endpoint that has a mistake")
	case !strings.HasPrefix(adapted, "$") && !slices.ContainsFunc(g.config.Components, func(c route.Component) bool { return slices.Contains(c.Schemes(), u.Scheme) }):
		return g.refuse(u.Scheme + ":")
	case strings.Contains(text, "{{") || plain.Encode() != adapted && adapted != text:
		return "endpoint(" + quote(text) + ")"
	}
	return quote(text)
}

// keys holds the YAML keys of one step or section that have not been converted yet. Most of its methods consume the key
// that they read.
type keys struct {
	g      *generator
	name   string
	left   *yaml.Node
	fields []option.Field
}

func (g *generator) keys(name string, n *yaml.Node) *keys {
	k := &keys{g: g, name: name, left: &yaml.Node{Kind: yaml.MappingNode}}
	if t := g.Shapes.Keys[name]; t != nil {
		k.fields = option.Fields(t, "yaml")
	}
	short := slices.IndexFunc(k.fields, func(f option.Field) bool { return f.Is("short") })
	switch {
	case n == nil || n.Tag == "!!null":
	case n.Kind == yaml.MappingNode:
		k.left.Content = slices.Clone(n.Content)
	case n.Kind == yaml.ScalarNode && short >= 0:
		k.left = routefile.Under(k.fields[short].Name, n)
	default:
		g.refuse("a mistake in " + name)
	}
	return k
}

func (k *keys) has(key string) bool { return routefile.Get(k.left, key) != nil }

func (k *keys) take(key string) *yaml.Node { return routefile.Take(k.left, key) }

// done records an obstacle for any key that is left over, except descriptions, notes and keys that the loader also
// ignores.
func (k *keys) done() {
	for key := range routefile.Pairs(k.left) {
		if key.Value != "description" && key.Value != "note" && !option.InertOf(k.g.Shapes.Keys[k.name]).Has(key.Value) {
			k.g.refuse(k.name + ": " + key.Value)
		}
	}
}

// raw consumes a key and returns its text, or its default if the key is absent.
func (k *keys) raw(key string) string {
	f, _ := option.Find(k.fields, key)
	if n := k.take(key); n != nil {
		return routefile.Value(n)
	}
	return f.Default
}

// fixed is like raw, for a value that determines which code is generated and therefore cannot be a placeholder.
func (k *keys) fixed(key string) string {
	text := k.raw(key)
	if strings.Contains(text, "{{") {
		k.g.refuse("the placeholder in " + key)
	}
	f, _ := option.Find(k.fields, key)
	choices := strings.Split(f.Get("enum"), ",")
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
		return choices[i]
	}
	return text
}

func (k *keys) is(key string) bool {
	on, _ := option.Bool(k.fixed(key)) // the loader reports an invalid value
	return on
}

func (k *keys) text(key string) string { return k.g.text(k.raw(key)) }

func (k *keys) uri() string { return k.g.uri(k.raw("uri"), k.take("parameters")) }

// callIf returns a call of method with the key's text, or nil if the key is absent.
func (k *keys) callIf(key, method string) []string {
	if !k.has(key) {
		return nil
	}
	return []string{call(method, k.text(key))}
}

// value consumes a key and returns Go code of the key's type. It returns "" for a false boolean, and for an absent key
// that has no default.
func (k *keys) value(key string) string {
	f, _ := option.Find(k.fields, key)
	kind := append(option.Describe([]option.Field{f}), option.Info{})[0].Type
	switch {
	case key == "expression" && f.Is("expression"):
		return k.expression()
	case !k.has(key) && f.Default == "":
		return ""
	case kind == "expression":
		return k.g.expression(k.take(key))
	case kind == "texts":
		return "[]string{" + strings.Join(k.texts(key), ", ") + "}"
	case kind == "boolean":
		return onlyIf(k.is(key), "true")
	case kind == "duration":
		return k.duration(key)
	case kind == "integer" || kind == "number":
		text := strings.TrimSpace(k.fixed(key))
		if n, err := strconv.ParseFloat(text, 64); err == nil && (kind == "number" || n == float64(int(n))) && strings.Trim(text, "0123456789.-") == "" {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
		return k.g.refuse(k.name + ": " + key)
	case f.Get("enum") != "":
		return quote(k.fixed(key))
	}
	return k.text(key)
}

func (k *keys) texts(key string) (all []string) {
	n := k.take(key)
	for _, item := range routefile.Items(n) {
		if item != n {
			all = append(all, k.g.text(item.Value))
			continue
		} else if strings.Contains(n.Value, "{{") {
			k.g.refuse("the placeholder in " + key)
		}
		for text := range strings.SplitSeq(n.Value, ",") {
			all = append(all, quote(strings.TrimSpace(text)))
		}
	}
	return all
}

func (k *keys) duration(key string) string {
	text := k.fixed(key)
	d, err := option.Duration(text)
	switch {
	case text == "-1":
		return text
	case err != nil || d%time.Millisecond != 0:
		return k.g.refuse(k.name + ": " + key)
	case d%time.Second == 0:
		return fmt.Sprint(int64(d/time.Second), " * time.Second")
	}
	return fmt.Sprint(d.Milliseconds(), " * time.Millisecond")
}

// literal returns the code for a struct literal. Each of fields is either a list of FIELD=KEY pairs, such as
// "Max=maximumRedeliveries Delay=redeliveryDelay", or a single field with its code, such as "Stream: true". A field
// whose code is empty is omitted.
func (k *keys) literal(name string, fields ...string) string {
	var written []string
	for _, field := range fields {
		if to, code, isCode := strings.Cut(field, ": "); isCode && !strings.Contains(to, "=") {
			if code != "" {
				written = append(written, field)
			}
			continue
		}
		for pair := range strings.FieldsSeq(field) {
			to, key, _ := strings.Cut(pair, "=")
			if code := k.value(key); code != "" {
				written = append(written, to+": "+code)
			}
		}
	}
	if text := strings.Join(written, ", "); len(text) < 90 {
		return name + "{" + text + "}"
	}
	return name + "{\n" + strings.Join(written, ",\n") + ",\n}"
}

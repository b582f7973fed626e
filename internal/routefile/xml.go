package routefile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/textio"
)

// Shapes describes the structs that the steps, languages, formats and sections of a route file are decoded into.
type Shapes struct {
	Keys map[string]reflect.Type
	// Steps and Languages list the names in Keys that are steps and languages.
	Steps, Languages []string
}

// XML is an XML document to read.
type XML struct {
	File, Text string
	// Start is the position of Text in File, if the XML is embedded in a Camel K resource.
	Start *yaml.Node
}

// Kind classifies an XML file.
type Kind int

const (
	// Other is a file that Camel would not load, such as a pom.xml.
	Other Kind = iota
	// Beans is a Spring or Blueprint file without any Camel context.
	Beans
	// Routes is a file with Camel routes or other Camel definitions.
	Routes
)

var (
	rootTag  = regexp.MustCompile(`(?s)^(?:[\s\x{a0}]+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*<(?:([\w.-]+):)?([\w.-]+)([^>]*)`)
	comments = regexp.MustCompile(`(?s)<!--.*?-->`)
	contexts = regexp.MustCompile(`<(?:[\w.-]+:)?(?:camel|route|rest|routeTemplate|routeConfiguration)Context[\s/>]`)
	// holders lists the elements that are only containers for entries.
	holders = strings.Fields("camel routes rests routeTemplates templatedRoutes routeConfigurations routeContext restContext routeTemplateContext routeConfigurationContext")
	// entries lists the elements that become the top-level YAML entry of the same name.
	entries = strings.Fields("route rest restConfiguration routeTemplate templatedRoute routeConfiguration onException onCompletion intercept interceptFrom interceptSendToEndpoint")
)

// KindOf classifies XML text by its root element. It does not parse the text, so a malformed Camel file is still
// recognised and its errors can be reported.
func KindOf(text string) Kind {
	m := rootTag.FindStringSubmatch(text)
	if m == nil {
		return Other
	}
	root := &element{name: m[2]}
	if space := regexp.MustCompile(`xmlns:?` + regexp.QuoteMeta(m[1]) + `\s*=\s*["']([^"']*)`).FindStringSubmatch(m[3]); space != nil {
		root.space = space[1]
	}
	switch isContainer := root.name == "beans" || root.name == "blueprint"; {
	case isContainer && contexts.MatchString(comments.ReplaceAllString(text, "")):
		return Routes
	case isContainer:
		return Beans
	case root.isCamel() && (root.name == "camelContext" || slices.Contains(holders, root.name) || slices.Contains(entries, root.name)):
		return Routes
	}
	return Other
}

// KindOfFile is like [KindOf] for a file. Unless the root is a Spring or Blueprint element, it reads only the start of
// the file, because an unrelated XML file may be very large.
func KindOfFile(file string) (Kind, error) {
	const enough = 64 << 10 // for the comments before a root
	f, err := os.Open(file)
	if err != nil {
		return Other, err
	}
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(textio.NewReader(f, ""), enough))
	if kind := KindOf(textio.Valid(string(start))); err != nil || kind != Beans {
		return kind, err
	}
	text, err := textio.ReadFile(file)
	return KindOf(text), err
}

// A reader reads the XML files of one load, which may refer to each other's definitions.
type reader struct {
	*Set
	Shapes
	roots    []*element
	optional map[string]bool     // for each opened file: true if it has only beans and is not imported
	named    map[string]*element // the definitions that others refer to by ID
	used     map[*element]bool
	contexts int
	// hasBridge says that routes may contain Spring's ${…} placeholders.
	hasBridge bool

	file, scope string
	depth       int // how many references are being followed
	spent       int // how many elements have been converted
	generated   int // how many names have been generated
}

// ReadXML adds the content of the files, and of the files that they import. Each file must be of the kind [Routes] or
// [Beans].
func (s *Set) ReadXML(shapes Shapes, files []XML) {
	r := &reader{Set: s, Shapes: shapes, optional: map[string]bool{}, named: map[string]*element{}, used: map[*element]bool{}}
	for _, f := range files {
		r.optional[identity(f.File)] = KindOf(f.Text) == Beans
	}
	for _, f := range files {
		r.open(f)
	}
	for _, root := range r.roots {
		r.enter(root.file, root.file)
		r.top(root, settings{})
	}
	// Beans and route contexts are read last, when it is known which of them a camelContext has used.
	for _, root := range r.roots {
		r.enter(root.file, root.file)
		r.leftOver(root)
	}
}

func identity(file string) string {
	whole, _ := filepath.Abs(file) // fails only without a working directory, and then no file can be read
	return whole
}

func (r *reader) enter(file, scope string) { r.file, r.scope = file, scope }

func (r *reader) open(f XML) {
	root, err := parse(f.File, f.Text, cmp.Or(f.Start, &yaml.Node{Line: 1, Column: 1}))
	if err != nil {
		r.Errors = append(r.Errors, err)
		return
	}
	r.roots = append(r.roots, root)
	r.index(root)
}

// index records the definitions that have an ID, and opens imported files.
func (r *reader) index(holder *element) {
	for _, e := range holder.children {
		if r.hasBridge = r.hasBridge || strings.HasSuffix(e.get("class"), "BridgePropertyPlaceholderConfigurer"); e.name == "import" && !r.optional[identity(e.file)] {
			r.importFile(e)
		} else if id := e.get("id", "name"); id != "" {
			kind := e.name
			if holder.name == "dataFormats" {
				kind = "dataFormat"
			}
			r.named[kind+" "+id] = cmp.Or(r.named[kind+" "+id], e)
			r.named[e.file+" "+kind+" "+id] = e
		}
		if slices.Contains([]string{"camelContext", "beans", "blueprint", "dataFormats"}, e.name) {
			r.index(e)
		}
	}
}

func (r *reader) importFile(e *element) {
	files := []string{Locate(e.file, e.get("resource"))}
	if strings.Contains(files[0], "*") {
		files, _ = filepath.Glob(files[0]) // a pattern that is not valid matches nothing
		if len(files) == 0 {
			r.failf(e.place(), "import: no file matches %s", e.get("resource"))
		}
	}
	for _, file := range files {
		_, opened := r.optional[identity(file)]
		if r.optional[identity(file)] = false; opened || strings.Contains(e.get("resource"), "META-INF/cxf/") { // those files are in CXF's jar
			continue
		}
		r.Imported = append(r.Imported, file)
		if text, err := textio.ReadFile(file); err != nil {
			r.failf(e.place(), "import: %s: %w", e.get("resource"), err)
		} else {
			r.open(XML{File: file, Text: text})
		}
	}
}

// find returns the definition with that ID and one of the kinds, or nil, and marks it as used. A definition in the
// current file takes precedence.
func (r *reader) find(id string, kinds ...string) *element {
	for _, kind := range kinds {
		if e := cmp.Or(r.named[r.file+" "+kind+" "+id], r.named[kind+" "+id]); e != nil {
			r.used[e] = true
			return e
		}
	}
	return nil
}

// follow finds the definition that ref names, and returns the result of convert for it. If there is no such definition,
// or the references form a cycle, follow records an error and returns nil.
func (r *reader) follow(ref *yaml.Node, convert func(*element) *yaml.Node, kinds ...string) *yaml.Node {
	const deepest = 8
	e := r.find(strings.TrimPrefix(ref.Value, "#"), kinds...)
	if e == nil {
		r.failf(Place(r.file, ref), "no %s has the ID %q", kinds[0], ref.Value)
		return nil
	} else if r.depth == deepest {
		r.failf(Place(r.file, ref), "the %s %q refers to itself", kinds[0], ref.Value)
		return nil
	}
	r.depth++
	defer func() { r.depth-- }()
	n := convert(e)
	if n != nil && e.file != r.file { // an entry has one file, so positions from another file would be misleading
		moveTo(n, ref)
	}
	return n
}

func moveTo(n, at *yaml.Node) {
	n.Line, n.Column = at.Line, at.Column
	for _, child := range n.Content {
		moveTo(child, at)
	}
}

func (r *reader) emit(e *element, key string, value *yaml.Node) {
	name := Text(e.at, key)
	name.HeadComment = e.comment
	r.Entries = append(r.Entries, Entry{File: r.file, Scope: r.scope, Key: name, Value: value, Optional: r.optional[identity(r.file)]})
}

// settings are the defaults that a camelContext gives its routes.
type settings struct {
	autoStartup string
}

var (
	// definitions lists the elements that matter only where they are referred to, or that only tune the JVM.
	definitions = strings.Fields("description endpoint dataFormats redeliveryPolicyProfile threadPool threadPoolProfile jmxAgent streamCaching template fluentTemplate consumerTemplate")
	inJava      = strings.Fields("routeBuilder package packageScan contextScan component-scan")
)

// top reads an element that is outside any route.
func (r *reader) top(e *element, s settings) {
	reference, isReference := strings.CutSuffix(e.name, "ContextRef")
	switch {
	case e.name == "beans" || e.name == "blueprint":
		r.container(e)
	case e.name == "camelContext":
		r.context(e)
	case slices.Contains(holders, e.name):
		r.noText(e)
		for _, child := range e.children {
			r.top(child, s)
		}
	case isReference:
		if held := r.find(e.get("ref"), reference+"Context"); held == nil {
			r.failf(e.place(), "no %sContext has the ID %q; import its file, or load that too", reference, e.get("ref"))
		} else {
			r.enter(held.file, r.scope)
			r.top(held, s)
			r.enter(e.file, r.scope)
		}
	case slices.Contains(entries, e.name):
		value := r.convert(e, e.name)
		if e.name == "route" && s.autoStartup != "" && Get(value, "autoStartup") == nil {
			Put(value, "autoStartup", Text(e.at, s.autoStartup))
		}
		r.emit(e, e.name, value)
	case e.name == "errorHandler" && e.get("id") == "":
		r.emit(e, e.name, r.errorHandler(e))
	case e.name == "errorHandler" || e.name == "bean" || slices.Contains(definitions, e.name):
	case e.name == "propertyPlaceholder":
		r.placeholders(e)
	case e.name == "globalOptions" || e.name == "properties":
		r.warnf(e.place(), "%s is ignored", e.name)
	case slices.Contains(inJava, e.name):
		r.failf(e.place(), "%s is not supported, since it names Java code; write that with package dsl", e.name)
	default:
		hint := ""
		if near := option.Nearest(e.name, slices.Concat(entries, holders, definitions)); near != "" {
			hint = fmt.Sprintf("; did you mean %q?", near)
		}
		r.failf(e.place(), "%s is not supported outside a route%s", e.name, hint)
	}
}

// tuning lists the camelContext attributes that can change a result, each with the only value that Sakia supports.
// Attributes that only tune the JVM are ignored.
var tuning = map[string]string{"logMask": "false", "useDataType": "false", "delayer": "0", "caseInsensitiveHeaders": "true"}

func (r *reader) context(e *element) {
	r.contexts++
	defer r.enter(r.file, r.scope)
	r.enter(e.file, fmt.Sprint(e.file, "#", r.contexts))
	for _, a := range e.attributes {
		harmless, matters := tuning[a.key.Value]
		switch near := option.Nearest(a.key.Value, []string{"errorHandlerRef", "autoStartup"}); {
		case near != "" && near != a.key.Value:
			r.failf(Place(e.file, a.key), "camelContext: %w", option.Unknown("attribute", a.key.Value, []string{near}))
		case a.key.Value == "useBreadcrumb" && a.value.Value != "false":
			r.warnf(Place(e.file, a.key), "camelContext: useBreadcrumb is ignored, so messages get no header breadcrumbId")
		case matters && a.value.Value != harmless:
			r.failf(Place(e.file, a.key), "camelContext: %s is not supported; Sakia always acts as Camel does with %s", a.key.Value, harmless)
		case a.key.Value == "errorHandlerRef":
			if handler := r.follow(a.value, r.errorHandler, "errorHandler", "bean"); handler != nil {
				r.emit(&element{at: a.key}, "errorHandler", handler)
			}
		}
	}
	r.noText(e)
	for _, child := range e.children {
		r.top(child, settings{autoStartup: e.get("autoStartup")})
	}
}

// leftOver reads the beans and the route contexts that nothing has used so far.
func (r *reader) leftOver(holder *element) {
	for _, e := range holder.children {
		switch isBean := e.name == "bean" || e.name == "reference"; {
		case isBean && !r.used[e] && holder.name != "route" && !slices.Contains(entries, holder.name):
			r.bean(e)
		case e.name == "beans" && e.get("profile") == "" || e.name == "blueprint" || e.name == "camelContext":
			r.leftOver(e)
		case !slices.Contains(holders, e.name) || r.used[e] || holder.name != "beans" && holder.name != "blueprint":
		case r.contexts > 0:
			r.warnf(e.place(), "no camelContext refers to this %s, so it is left out", e.name)
		default:
			r.top(e, settings{})
		}
	}
}

func (r *reader) noText(e *element) {
	if strings.TrimSpace(e.text) != "" {
		r.failf(Place(e.file, e.textAt), "%s: text is not allowed here; is a tag or the end of a comment missing?", e.name)
	}
}

// namespaces returns the prefixes that an XPath element uses, with the namespaces that they are bound to at that element.
func namespaces(e *element) *yaml.Node {
	used := Map(e.at)
	for _, prefix := range slices.Sorted(maps.Keys(e.prefixes)) {
		if prefix != "" && prefix != "xml" && strings.Contains(e.text, prefix+":") {
			Put(used, prefix, Text(e.at, e.prefixes[prefix]))
		}
	}
	return used
}

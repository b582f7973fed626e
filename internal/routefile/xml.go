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

// Shapes has the struct that each step, language, format and section of a route file is decoded into.
type Shapes struct {
	Keys map[string]reflect.Type
	// Steps and Languages name those of the Keys that are such.
	Steps, Languages []string
}

// XML is a file to read.
type XML struct {
	File, Text string
	// Start is where the text begins, if it stands within a resource.
	Start *yaml.Node
}

// Kind is what an XML file holds.
type Kind int

const (
	// Other is a file that is not Camel's, such as a pom.xml.
	Other Kind = iota
	// Beans is a Spring or Blueprint file with nothing of Camel's in it.
	Beans
	// Routes is a file of Camel's.
	Routes
)

var (
	rootTag  = regexp.MustCompile(`(?s)^(?:[\s\x{a0}]+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*<(?:([\w.-]+):)?([\w.-]+)([^>]*)`)
	comments = regexp.MustCompile(`(?s)<!--.*?-->`)
	contexts = regexp.MustCompile(`<(?:[\w.-]+:)?(?:camel|route|rest|routeTemplate|routeConfiguration)Context[\s/>]`)
	// holders only hold entries.
	holders = strings.Fields("camel routes rests routeTemplates templatedRoutes routeConfigurations routeContext restContext routeTemplateContext routeConfigurationContext")
	// entries are the elements that are the YAML entry of the same name.
	entries = strings.Fields("route rest restConfiguration routeTemplate templatedRoute routeConfiguration onException onCompletion intercept interceptFrom interceptSendToEndpoint")
)

// KindOf judges a text by its root, so that it can tell a damaged file of Camel's from a damaged one that is not.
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

// KindOfFile is [KindOf] for a file. Of one that is not Camel's it reads only the start, since that may be data of any size.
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
	optional map[string]bool     // by each file that has been opened: it has only beans, and none imports it
	named    map[string]*element // the definitions that others refer to by ID
	used     map[*element]bool
	contexts int
	// hasBridge says that Spring's placeholders may stand in routes.
	hasBridge bool

	file, scope string
	depth       int // of references
	spent       int // elements that have been converted
	generated   int // names
}

// ReadXML adds what the files hold, and the files that they import. Each is of the kind [Routes] or [Beans].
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
	// These come last, since only now is it known which of them a context has taken in.
	for _, root := range r.roots {
		r.enter(root.file, root.file)
		r.leftOver(root)
	}
}

func identity(file string) string {
	whole, _ := filepath.Abs(file) // without a working directory no file could be read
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

// index notes the definitions that have an ID, and opens what is imported.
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
		if r.optional[identity(file)] = false; opened || strings.Contains(e.get("resource"), "META-INF/cxf/") { // which is in CXF's jar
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

// find returns the definition of one of the kinds that has an ID, or nil. One in the current file comes first.
func (r *reader) find(id string, kinds ...string) *element {
	for _, kind := range kinds {
		if e := cmp.Or(r.named[r.file+" "+kind+" "+id], r.named[kind+" "+id]); e != nil {
			r.used[e] = true
			return e
		}
	}
	return nil
}

// follow returns what convert makes of the definition that ref names, or nil after a mistake.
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
	if n != nil && e.file != r.file { // an entry has one file, so its lines would be taken for that one's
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

// settings are what a camelContext gives its routes.
type settings struct {
	autoStartup string
}

var (
	// definitions only matter where something refers to them, or tune the JVM.
	definitions = strings.Fields("description endpoint dataFormats redeliveryPolicyProfile threadPool threadPoolProfile jmxAgent streamCaching template fluentTemplate consumerTemplate")
	inJava      = strings.Fields("routeBuilder package packageScan contextScan component-scan")
)

// top reads an element that stands outside any route.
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

// tuning has the attributes of a camelContext that can change a result, each with the value that does not. The others tune the JVM.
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

// leftOver reads the beans, and the contexts of routes that no camelContext has taken in.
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
		r.failf(Place(e.file, e.textAt), "%s: text cannot stand here; is a tag or the end of a comment missing?", e.name)
	}
}

// namespaces returns the prefixes that an XPath uses, with what they stand for where it is written.
func namespaces(e *element) *yaml.Node {
	used := Map(e.at)
	for _, prefix := range slices.Sorted(maps.Keys(e.prefixes)) {
		if prefix != "" && prefix != "xml" && strings.Contains(e.text, prefix+":") {
			Put(used, prefix, Text(e.at, e.prefixes[prefix]))
		}
	}
	return used
}

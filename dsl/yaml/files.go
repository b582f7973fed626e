package yaml

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// sources is the part of the loader that holds the files read so far, and their content.
type sources struct {
	routefile.Set
	files        []string          // the paths that have been read as route files
	texts        map[string]string // the content of each of files
	hasRoutes    map[string]bool
	unrecognised map[string]error
	xml          []routefile.XML
	skipped      int // the number of XML files that were skipped because they are not Camel's
	// overrides are the properties files that the caller named explicitly.
	overrides []string
}

// readPaths reads files and folders.
func (l *loader) readPaths(paths []string) {
	var skipped []string
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			skipped = append(skipped, l.readFolder(path)...)
		} else if strings.EqualFold(filepath.Ext(path), ".properties") {
			l.overrides = append(l.overrides, filepath.Clean(path))
		} else {
			l.readFile(filepath.Clean(path), true) // readFile reports a missing file
		}
	}
	l.convert()
	for _, file := range skipped {
		if !slices.Contains(l.files, file) && !slices.Contains(l.Imported, file) {
			l.warn(file, "this file is not loaded, since its folder has routes in YAML; name it, or give --xml")
		}
	}
}

// convert turns the XML that has been read into entries.
func (l *loader) convert() {
	if len(l.xml) > 0 {
		l.converting(func() { l.ReadXML(l.shapes(), l.xml) })
	}
	l.errs, l.warnings, l.read = append(l.errs, l.Errors...), append(l.warnings, l.Warnings...), append(l.read, l.Imported...)
}

// converting calls read, and raises the node budget (see limits.go) to cover the entries that read adds.
func (l *loader) converting(read func()) {
	before := len(l.Entries)
	read()
	for _, e := range l.Entries[before:] {
		l.allow(e.Value)
	}
}

// readFolder reads the route files in dir. It returns the Camel XML files that it skipped because dir has YAML routes.
func (l *loader) readFolder(dir string) (skipped []string) {
	entries, err := os.ReadDir(dir)
	var xml []string
	found, hasRoutes := false, false
	for _, entry := range entries {
		switch file, ext := filepath.Join(dir, entry.Name()), strings.ToLower(filepath.Ext(entry.Name())); {
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
		case ext == ".xml":
			xml = append(xml, file)
		case ext == ".yaml" || ext == ".yml":
			found = l.readFile(file, false) || found
			hasRoutes = hasRoutes || l.hasRoutes[file]
		}
	}
	for _, file := range xml {
		kind, err := routefile.KindOfFile(file)
		switch wanted := !hasRoutes || l.XML; {
		case kind == routefile.Routes && !wanted:
			skipped = append(skipped, file)
		case wanted && (kind != routefile.Other || err != nil):
			l.readFile(file, false)
			found = found || kind != routefile.Beans
		}
	}
	if err == nil && !found {
		err = errors.New("this folder has no .yaml or .yml file with routes, and no Camel .xml file")
	}
	l.errs = append(l.errs, route.At(dir, err))
	return skipped
}

var (
	errUnusedPolicy = errors.New("this is a redaction policy that no route uses, or a vocabulary that no policy uses; name the file in a tap's redact")
	errNoRouteFile  = errors.New("a route file is a list of route or from entries, and a tap file has the one key tap")
)

// readFile reads a route file, unless it has been read already. It returns false if the file is known to belong to
// another program, as a Compose file does. named is true if the caller named the file itself, not its folder.
func (l *loader) readFile(file string, named bool) bool {
	if slices.Contains(l.files, file) {
		return true
	}
	text, err := textio.ReadFile(file) // read only once, because the file may be a pipe
	return l.readText(file, text, err, named)
}

// readText is like readFile, for a file whose text has been read. err is the error from reading it, which readText
// records.
func (l *loader) readText(file, text string, err error, named bool) bool {
	l.files, l.texts[file] = append(l.files, file), text
	l.ReadModeline(file, text)
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "<") && !strings.HasPrefix(start, "<<") {
		if routefile.KindOf(text) == routefile.Other {
			l.warn(file, "this XML file is skipped, because its root is not a Camel element such as routes or camelContext")
			l.skipped++
			return false
		}
		l.xml = append(l.xml, routefile.XML{File: file, Text: text})
		return true
	}
	documents, ok := l.parse(file, text, err)
	if l.hasRoutes[file] = !ok; ok && len(documents) == 0 {
		l.unrecognised[file] = route.At(file, errors.New("this file is empty"))
	}
	foreign := 0
	for i, root := range documents {
		switch kind := l.member(root, "kind"); {
		case i == 0 && strings.HasPrefix(root.Value, "///"): // the first line of a JBang script
		case root.Kind == yaml.ScalarNode || root.Kind == yaml.MappingNode && len(root.Content) == 0:
			l.unrecognised[file] = route.At(l.place(root), errNoRouteFile)
		case kind != nil && kind.Value == "Kamelet":
			l.Entries = append(l.Entries, routefile.Entry{File: file, Scope: file, Key: kind, Value: root})
		case kind != nil && routefile.IsResource(kind.Value):
			l.converting(func() { l.xml, l.hasRoutes[file] = append(l.xml, l.ReadResource(file, l.plain(root))...), true })
		case kind != nil && strings.HasPrefix(routefile.Value(root, "apiVersion"), "camel.apache.org/") && !strings.HasPrefix(kind.Value, "Integration"):
			l.fail(kind, option.Unknown("kind", kind.Value, []string{"Kamelet", "Pipe", "KameletBinding", "Integration"}))
			l.hasRoutes[file] = true
		case l.readForeign(root):
			foreign++
		case root.Kind == yaml.MappingNode && l.isPolicy(root):
			l.unrecognised[file] = route.At(l.place(root), errUnusedPolicy)
		default:
			l.addEntries(root)
		}
	}
	if foreign > 0 && foreign == len(documents) && named && !isSpringProperties(file) {
		l.unrecognised[file] = route.At(file, errNoRouteFile)
	}
	return foreign == 0 || foreign < len(documents)
}

func (l *loader) addEntries(root *yaml.Node) {
	for _, item := range l.items(root) {
		for _, p := range l.pairs("a route file's entry", item) {
			p.key.HeadComment = cmp.Or(p.key.HeadComment, item.HeadComment)
			l.Entries = append(l.Entries, routefile.Entry{File: l.file, Scope: l.file, Key: p.key, Value: p.value})
			l.hasRoutes[l.file] = l.hasRoutes[l.file] || p.key.Value != "governance" && p.key.Value != "beans"
		}
	}
}

func isSpringProperties(file string) bool {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) == "application"
}

// readForeign reports whether a document is one of the other kinds that are often kept next to Camel routes: OpenAPI, a
// Kubernetes resource, a Compose file or Spring Boot's application.yaml. It reads the last of these as properties.
func (l *loader) readForeign(root *yaml.Node) bool {
	has := func(key string) bool { return l.member(root, key) != nil }
	switch {
	case root.Kind != yaml.MappingNode || slices.Contains(entryNames, option.CamelCase(root.Content[0].Value)):
		return false
	case has("openapi") || has("swagger"): // read later if a rest refers to it
	case has("apiVersion") && has("kind"):
		l.warnf(root, "a %s has no routes, and is skipped", l.member(root, "kind").Value)
	case has("services") && strings.Contains(filepath.Base(l.file), "compose"):
	case isSpringProperties(l.file) && !l.isPolicy(root):
		l.flatten("", l.plain(root))
	default:
		return false
	}
	return true
}

// flatten reads Spring Boot's application.yaml as properties. It skips a document that applies to only one profile.
func (l *loader) flatten(name string, n *yaml.Node) {
	if name == "" && isForProfile(n) {
		l.warnf(n, "these properties are ignored, because they apply only to a Spring profile")
		return
	}
	for key, value := range routefile.Pairs(n) {
		l.flatten(strings.TrimPrefix(name+"."+key.Value, "."), value)
	}
	if n.Kind != yaml.MappingNode {
		var values []string
		for _, item := range routefile.Items(n) {
			values = append(values, item.Value)
		}
		l.Set.Properties = append(l.Set.Properties, routefile.Property{Name: name, Value: strings.Join(values, ","), Place: fmt.Sprint(l.file, ":", n.Line), Default: true})
	}
}

func isForProfile(n *yaml.Node) bool {
	return routefile.Value(n, "spring", "config", "activate", "onProfile")+routefile.Value(n, "spring", "profiles")+routefile.Value(n, "spring.config.activate.onProfile") != ""
}

// plain returns a copy of a tree, with its aliases and merge keys expanded.
func (l *loader) plain(n *yaml.Node) *yaml.Node {
	l.depth++
	defer func() { l.depth-- }()
	c := *l.visit(n)
	if c.Anchor, c.Content = "", nil; c.Kind == yaml.MappingNode {
		for _, p := range l.pairs("a map", n) {
			c.Content = append(c.Content, new(*p.key), l.plain(p.value))
		}
	} else if c.Kind == yaml.SequenceNode {
		for _, item := range l.items(l.visit(n)) {
			c.Content = append(c.Content, l.plain(item))
		}
	}
	return &c
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// open parses a file and makes it the current one. It returns the documents that are not empty.
func (l *loader) open(file string) (documents []*yaml.Node, ok bool) {
	text, err := textio.ReadFile(file)
	return l.parse(file, text, err)
}

// parse is like open, for a file whose text has been read. err is the error from reading it, which parse records.
func (l *loader) parse(file, text string, err error) (documents []*yaml.Node, ok bool) {
	l.file, err = file, cmp.Or(err, checkSize(text))
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for err == nil {
		var document yaml.Node
		if err = decoder.Decode(&document); err == nil && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
			l.allow(&document)
		}
	}
	if errors.Is(err, io.EOF) {
		return documents, true
	}
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		file, err = strings.TrimSuffix(file+":"+m[1], ":"), fmt.Errorf("not valid YAML: %s%s", m[2], syntaxHint(text))
	}
	l.errs = append(l.errs, route.At(file, err))
	return nil, false
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

func syntaxHint(text string) string {
	switch {
	case tabIndent.MatchString(text):
		return "; the file is indented with tabs, and YAML allows only spaces"
	case strings.Contains(text, "\u00a0"):
		return "; the file has non-breaking spaces, as text from a web page does, and YAML needs plain ones"
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		return "; remove the ``` lines that came with it from Markdown"
	}
	return ""
}

// beside resolves a path that the current route file refers to, as [routefile.Locate] does, and records the file as a
// dependency. A Go route has no current file, so its paths are resolved against the project's first file.
func (l *loader) beside(path string) string {
	found := routefile.Locate(cmp.Or(l.file, append(slices.Clip(l.files), "")[0]), path)
	l.read, l.resources[path], l.basis.files = append(l.read, found), found, append(l.basis.files, found)
	return found
}

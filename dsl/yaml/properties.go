package yaml

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/magiconair/properties"

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

const (
	componentPrefix = "camel.component."
	// mountPrefix starts Camel's names for the folders that secrets and config maps are mounted in.
	mountPrefix = "camel.kubernetes-config.mount-path-"
)

// values are what placeholders and settings are filled from.
type values struct {
	properties map[string]property
	used       map[string]bool // by a placeholder, or as a setting
	defaults   sync.Map        // by scheme and option
	main       mainSettings
	server     serverSettings

	// onClasspath says that the application.properties of a file's Maven project is to be read.
	onClasspath, skippedClasspath, lacksProperty bool
	loaded                                       bool // nothing more is noted, since the engine may ask from any goroutine
}

type property struct {
	value, place string
	rank         rank
}

// A rank says which of two values of a property counts.
type rank int

const (
	asDefault   rank = iota
	byLocation       // in a file that a route file names; the last one counts
	ofTheRoutes      // in application.properties; two must agree
	ofAResource      // likewise
	asOverride       // in a profile's file, or one that the user names
)

func (l *loader) readProperties(files []string) {
	var dirs []string
	for _, file := range files {
		dir, root := filepath.Dir(file), routefile.ClasspathRoot(file)
		lacks := !routefile.Exists(filepath.Join(dir, "application.properties"))
		isXML := slices.ContainsFunc(l.xml, func(x routefile.XML) bool { return x.File == file })
		if dirs = append(dirs, dir); lacks && root != "" && (isXML || l.onClasspath) {
			dirs = append(dirs, root)
		} else if lacks && root != "" {
			l.skippedClasspath = true
		}
	}
	for _, dir := range dirs {
		if !slices.Contains(l.overrides, filepath.Join(dir, "application.properties")) {
			l.readPropertiesFile(filepath.Join(dir, "application.properties"), "", ofTheRoutes)
		}
	}
	for _, p := range l.Set.Properties {
		l.setProperty(p.Name, property{p.Value, p.Place, map[bool]rank{true: asDefault, false: ofAResource}[p.Default]})
	}
	for _, path := range l.overrides {
		l.readPropertiesFile(path, path, asOverride)
	}
	for _, location := range l.Locations {
		path, err := l.resolve(location.Path)
		if needed := map[bool]string{false: location.Place}[location.Optional]; err == nil {
			l.readPropertiesFile(routefile.Locate(location.From, path), needed, byLocation)
		} else if needed != "" {
			l.errs = append(l.errs, route.At(needed, err))
		}
	}
	if profile, _, _ := l.property(0, "camel.main.profile"); profile != "" {
		for _, dir := range dirs {
			l.readPropertiesFile(filepath.Join(dir, "application-"+profile+".properties"), "", asOverride)
		}
	}
}

func (l *loader) setProperty(name string, p property) {
	name = strings.NewReplacer("[", ".", "]", "").Replace(name) // as in additional-properties[sasl.mechanism]
	other, taken := l.properties[name]
	if taken && p.rank == other.rank && (p.rank == ofTheRoutes || p.rank == ofAResource) && other.value != p.value {
		l.errs = append(l.errs, route.At(p.place, fmt.Errorf("%s has another value at %s", name, other.place)))
	}
	if p.rank >= other.rank {
		l.properties[name] = p
	}
}

// readPropertiesFile reads one, unless that has been done. It may be missing unless neededAt gives the place that names it.
func (l *loader) readPropertiesFile(path, neededAt string, r rank) {
	if slices.Contains(l.read, path) && neededAt == "" {
		return
	}
	l.read = append(l.read, path)
	text, err := textio.ReadFile(path)
	var parsed *properties.Properties
	if err == nil {
		parsed, err = (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	}
	if missing := errors.Is(err, fs.ErrNotExist); missing && neededAt != "" && neededAt != path {
		l.errs = append(l.errs, route.At(neededAt, fmt.Errorf("%s: %w", path, err)))
	} else if !missing || neededAt != "" {
		l.errs = append(l.errs, route.At(path, err))
	}
	if err != nil {
		return
	}
	lines := strings.Split(text, "\n")
	for _, name := range parsed.Keys() {
		value, _ := parsed.Get(name)
		line := slices.IndexFunc(lines, func(line string) bool {
			rest, ok := strings.CutPrefix(strings.TrimSpace(line), name)
			return ok && (rest == "" || strings.ContainsAny(rest[:1], "=: \t"))
		})
		// Camel trims values too: a space at the end of a line cannot be seen.
		l.setProperty(name, property{strings.TrimSpace(value), fmt.Sprintf("%s:%d", path, max(line, 0)+1), r})
	}
}

// componentDefault looks for an option under its own name and in kebab case.
func (l *loader) componentDefault(scheme, name string) string {
	if scheme == "properties" { // for Simple's ${properties:NAME}
		value, _, _ := l.property(0, name)
		return value
	}
	if scheme == "variables" { // for those that outlast an exchange
		value, _, _ := l.property(0, "camel.variable."+strings.TrimPrefix(name, "global:"), "camel.variable."+strings.ReplaceAll(name, ":", "."))
		return value
	}
	// Each endpoint asks for each of its options.
	if value, ok := l.defaults.Load([2]string{scheme, name}); ok {
		return value.(string)
	}
	value, _, _ := l.property(0, spellings(componentPrefix+scheme+".", name)...) // configureComponents has reported any error
	l.defaults.Store([2]string{scheme, name}, value)
	return value
}

// spellings returns a property's name in camel case and in kebab case.
func spellings(prefix, name string) []string {
	var kebab strings.Builder
	for _, r := range name {
		if 'A' <= r && r <= 'Z' {
			kebab.WriteByte('-')
		}
		kebab.WriteString(strings.ToLower(string(r)))
	}
	return []string{prefix + name, prefix + kebab.String()}
}

var envSpelling = strings.NewReplacer(".", "_", "-", "_")

// property returns the value under any of the names: the caller's, the environment's or the file's.
func (l *loader) property(depth int, names ...string) (value string, found bool, err error) {
	if l.instance != nil {
		if value, ok := l.instance.parameters[names[0]]; ok {
			return value, true, nil
		}
	}
	for _, name := range names {
		if value, ok := l.Properties[name]; ok {
			return value, true, nil
		}
	}
	for _, name := range names {
		if value, ok := os.LookupEnv(strings.ToUpper(envSpelling.Replace(name))); ok {
			return value, true, nil
		}
	}
	for _, name := range names {
		if p, ok := l.properties[name]; ok {
			value, err = l.expand(p.value, depth+1)
			return value, true, err
		}
	}
	return "", false, nil
}

// resolve fills in the placeholders of text.
func (l *loader) resolve(text string) (string, error) { return l.expand(text, 0) }

func (l *loader) expand(text string, depth int) (string, error) {
	const deepest = 16
	var out strings.Builder
	for {
		before, inside, after, found := cutPlaceholder(text)
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		if depth > deepest || out.Len() > textio.MaxFileSize {
			return "", fmt.Errorf("{{%s}} refers to itself, or grows without bound", inside)
		}
		value, err := l.placeholder(inside, depth)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = after
	}
}

// cutPlaceholder finds the first {{...}}, which may have others in its default.
func cutPlaceholder(text string) (before, inside, after string, found bool) {
	start := strings.Index(text, "{{")
	for i, open := start, 0; start >= 0 && i+2 <= len(text); i++ {
		switch text[i : i+2] {
		case "{{":
			open, i = open+1, i+1
		case "}}":
			if open--; open == 0 {
				return text[:start], text[start+2 : i], text[i+2:], true
			}
			i++
		}
	}
	return text, "", "", false
}

// laterFunctions are those of Camel's placeholders that a property of the same name comes before.
var laterFunctions = strings.Fields("sys configmap aws gcp azure hashicorp ibm cyberark")

func (l *loader) isProperty(name string, depth int) bool {
	_, found, _ := l.property(depth, name) // any error shows when it is filled in
	return found
}

func (l *loader) placeholder(inside string, depth int) (value string, err error) {
	if name, optional := strings.CutPrefix(strings.TrimSpace(inside), "?"); optional {
		return l.placeholder(name+":", depth)
	}
	function, rest, _ := strings.Cut(strings.TrimSpace(inside), ":")
	switch {
	case function == "env" || function == "secret":
	case rest == "" || !slices.Contains(laterFunctions, function) || l.isProperty(function, depth):
		function, rest = "", strings.TrimSpace(inside)
	case function != "sys" && function != "configmap": // a system property is one like any other here
		name, _, _ := strings.Cut(rest, ":")
		if value, found, err := l.property(depth, function+":"+name); found {
			return value, err
		}
		return "", fmt.Errorf("{{%s:%s}} asks a vault, which Sakia cannot; give a property of that whole name, or use {{env:NAME}} or {{secret:NAME/KEY}}", function, name)
	}
	name, fallback, hasFallback := strings.Cut(rest, ":")
	found, missing := false, error(nil)
	switch function {
	case "env":
		value, found, err = environment.Lookup(name)
		missing = fmt.Errorf("the environment has no %s", name)
	case "secret", "configmap":
		value, missing = l.mounted(function, name, depth)
		found = missing == nil
	default:
		if value, found, err = l.property(depth, name); !l.loaded {
			l.used[name], l.lacksProperty = true, l.lacksProperty || !found && !hasFallback
		}
		if found {
			break
		}
		known := slices.Concat(slices.Collect(maps.Keys(l.properties)), slices.Collect(maps.Keys(l.Properties)))
		missing = fmt.Errorf("{{%s}} has no value; give one with --set, the environment or application.properties", name)
		if near := option.Nearest(name, known); near != "" {
			missing = fmt.Errorf("{{%s}} has no value; did you mean %q?", name, near)
		} else if !hasFallback && !l.loaded && routefile.Exists(filepath.Join(filepath.Dir(l.file), "application-dev.properties")) {
			missing = fmt.Errorf("%w; --set camel.main.profile=dev reads application-dev.properties too", missing)
		}
	}
	switch {
	case found:
		return value, err
	case hasFallback:
		return l.expand(fallback, depth+1)
	default:
		return "", missing
	}
}

// mounted reads a key of a secret or a configmap.
func (l *loader) mounted(kind, name string, depth int) (string, error) {
	if !filepath.IsLocal(name) || !strings.Contains(name, "/") {
		return "", fmt.Errorf("write a %s as {{%[1]s:NAME/KEY}}", kind)
	}
	setting := mountPrefix + kind + "s"
	dir, _, err := l.property(depth, setting)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(filepath.Join(cmp.Or(dir, "/etc/camel/conf.d/_"+kind+"s"), name))
	if err != nil {
		return "", fmt.Errorf("%s %s: %w; %s sets the folder", kind, name, err, setting)
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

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
	// mountPrefix is the prefix of the Camel properties that name the folders in which secrets and config maps are
	// mounted.
	mountPrefix = "camel.kubernetes-config.mount-path-"
)

// values is the part of the loader that holds the properties, and the settings that are read from them.
type values struct {
	properties map[string]property
	used       map[string]bool // the properties that a placeholder or a setting has read
	defaults   sync.Map        // cached component defaults, keyed by scheme and option
	main       mainSettings
	server     serverSettings

	// onClasspath makes the loader read the application.properties of a route file's Maven project. If the loader
	// skipped such a file and a placeholder had no value, [Load] tries again with onClasspath set.
	onClasspath, skippedClasspath, lacksProperty bool
	loaded                                       bool // stops usage tracking, because the engine may call from any goroutine
}

type property struct {
	value, place string
	rank         rank
}

// A rank is the precedence of a property's source. Of two values for one property, the one with the higher rank wins.
type rank int

const (
	asDefault   rank = iota
	byLocation       // in a properties file that a route file names; the last value wins
	ofTheRoutes      // in application.properties; conflicting values are an error
	ofAResource      // in a resource such as an Integration; conflicting values are an error
	asOverride       // in a profile's file, or in a file that the user names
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

// readPropertiesFile reads a properties file. If neededAt is empty, the file is optional and is read only once.
// Otherwise neededAt is the location that names the file, and a missing file is an error.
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
		// Camel trims values too, because trailing spaces are invisible.
		l.setProperty(name, property{strings.TrimSpace(value), fmt.Sprintf("%s:%d", path, max(line, 0)+1), r})
	}
}

// componentDefault returns the configured default of a component's option, or "". The property may spell the option in
// camel case or in kebab case.
func (l *loader) componentDefault(scheme, name string) string {
	if scheme == "properties" { // for Simple's ${properties:NAME}
		value, _, _ := l.property(0, name)
		return value
	}
	if scheme == "variables" { // for variables that outlive an exchange, such as global ones
		value, _, _ := l.property(0, "camel.variable."+strings.TrimPrefix(name, "global:"), "camel.variable."+strings.ReplaceAll(name, ":", "."))
		return value
	}
	// The result is cached, because every endpoint looks up each of its options.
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

// property returns the value of a property that has any of the names. It looks at the current template's parameters,
// [Config.Properties], the environment and the properties files, in that order.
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

// cutPlaceholder splits text around its first {{...}} placeholder, whose default value may contain nested placeholders.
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

// overridableFunctions are the Camel placeholder functions that a property of the same name overrides. For example, if there
// is a property named aws, {{aws:x}} means that property with the default x.
var overridableFunctions = strings.Fields("sys configmap aws gcp azure hashicorp ibm cyberark")

func (l *loader) isProperty(name string, depth int) bool {
	_, found, _ := l.property(depth, name) // any error is reported when the placeholder is resolved
	return found
}

func (l *loader) placeholder(inside string, depth int) (value string, err error) {
	if name, optional := strings.CutPrefix(strings.TrimSpace(inside), "?"); optional {
		return l.placeholder(name+":", depth)
	}
	function, rest, _ := strings.Cut(strings.TrimSpace(inside), ":")
	switch {
	case function == "env" || function == "secret":
	case rest == "" || !slices.Contains(overridableFunctions, function) || l.isProperty(function, depth):
		function, rest = "", strings.TrimSpace(inside)
	case function != "sys" && function != "configmap": // sys reads an ordinary property, and configmap a mounted file
		name, _, _ := strings.Cut(rest, ":")
		if value, found, err := l.property(depth, function+":"+name); found {
			return value, err
		}
		return "", fmt.Errorf("{{%s:%s}} reads from a vault, which is not supported; define a property with that full name, or use {{env:NAME}} or {{secret:NAME/KEY}}", function, name)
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

// mounted reads the file for a key of a mounted secret or config map.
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

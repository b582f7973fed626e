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

	"github.com/magiconair/properties"

	"github.com/sakia-go/sakia/internal/environment"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

const (
	componentPrefix = "camel.component."
	// secretsProperty is Camel's name for the folder that secrets are mounted in.
	secretsProperty = "camel.kubernetes-config.mount-path-secrets"
	secretsDefault  = "/etc/camel/conf.d/_secrets"
)

type property struct{ value, place string }

func (l *loader) readProperties(files []string) {
	for _, file := range files {
		if path := filepath.Join(filepath.Dir(file), "application.properties"); !slices.Contains(l.read, path) {
			l.read = append(l.read, path)
			l.errs = append(l.errs, route.At(path, l.readPropertiesFile(path)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.properties)) {
		l.errs = append(l.errs, route.At(l.properties[name].place, l.checkSetting(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Properties)) {
		l.errs = append(l.errs, route.At("--set", l.checkSetting(name)))
	}
}

func (l *loader) readPropertiesFile(path string) error {
	text, err := textio.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		return err
	}
	lines := strings.Split(text, "\n")
	var errs []error
	for _, name := range parsed.Keys() {
		value, _ := parsed.Get(name)
		line := slices.IndexFunc(lines, func(line string) bool {
			rest, ok := strings.CutPrefix(strings.TrimSpace(line), name)
			return ok && (rest == "" || strings.ContainsAny(rest[:1], "=: \t"))
		})
		// Camel trims values too: a space at the end of a line cannot be seen.
		p := property{strings.TrimSpace(value), fmt.Sprintf("%s:%d", path, max(line, 0)+1)}
		name = strings.NewReplacer("[", ".", "]", "").Replace(name) // as in additional-properties[sasl.mechanism]
		if other, ok := l.properties[name]; ok && other.value != p.value {
			errs = append(errs, route.At(p.place, fmt.Errorf("%s has another value at %s", name, other.place)))
		}
		l.properties[name] = p
	}
	return errors.Join(errs...)
}

// checkSetting checks a property that configures the engine, and leaves the user's own alone.
func (l *loader) checkSetting(name string) error {
	rest, ok := strings.CutPrefix(name, componentPrefix)
	if !ok {
		if strings.HasPrefix(name, "camel.") && name != secretsProperty {
			return fmt.Errorf("%s is not supported; of Camel's settings, only %sSCHEME.OPTION and %s are", name, componentPrefix, secretsProperty)
		}
		return nil
	}
	scheme, setting, _ := strings.Cut(rest, ".")
	var schemes []string
	for _, c := range l.Components {
		if schemes = append(schemes, c.Schemes()...); slices.Contains(c.Schemes(), scheme) {
			value, err := l.resolve("{{" + name + "}}")
			if err == nil {
				err = c.CheckOption(setting, value)
			}
			if err != nil {
				return fmt.Errorf("%s%s: %w", componentPrefix, scheme, err)
			}
			return nil
		}
	}
	return option.Unknown("component", scheme, schemes)
}

// componentDefault looks for an option under its own name and in kebab case.
func (l *loader) componentDefault(scheme, name string) string {
	if scheme == "properties" { // for Simple's ${properties:NAME}
		value, _, _ := l.property(0, name)
		return value
	}
	// Each endpoint asks for each of its options.
	if value, ok := l.defaults.Load([2]string{scheme, name}); ok {
		return value.(string)
	}
	var kebab strings.Builder
	for _, r := range name {
		if 'A' <= r && r <= 'Z' {
			kebab.WriteByte('-')
		}
		kebab.WriteString(strings.ToLower(string(r)))
	}
	names := []string{componentPrefix + scheme + "." + name, componentPrefix + scheme + "." + kebab.String()}
	value, _, _ := l.property(0, names...) // readProperties has reported any error
	l.defaults.Store([2]string{scheme, name}, value)
	return value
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

func (l *loader) placeholder(inside string, depth int) (value string, err error) {
	if name, optional := strings.CutPrefix(strings.TrimSpace(inside), "?"); optional {
		return l.placeholder(name+":", depth)
	}
	function, rest, _ := strings.Cut(strings.TrimSpace(inside), ":")
	if function != "env" && function != "secret" {
		function, rest = "", strings.TrimSpace(inside)
	}
	name, fallback, hasFallback := strings.Cut(rest, ":")
	found, missing := false, error(nil)
	switch function {
	case "env":
		value, found, err = environment.Lookup(name)
		missing = fmt.Errorf("the environment has no %s", name)
	case "secret":
		value, missing = l.secret(name, depth)
		found = missing == nil
	default:
		value, found, err = l.property(depth, name)
		known := slices.Concat(slices.Collect(maps.Keys(l.properties)), slices.Collect(maps.Keys(l.Properties)))
		missing = fmt.Errorf("{{%s}} has no value; give one with --set, the environment or application.properties", name)
		if near := option.Nearest(name, known); near != "" {
			missing = fmt.Errorf("{{%s}} has no value; did you mean %q?", name, near)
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

func (l *loader) secret(name string, depth int) (string, error) {
	if !filepath.IsLocal(name) || !strings.Contains(name, "/") {
		return "", errors.New("write a secret as {{secret:NAME/KEY}}")
	}
	dir, _, err := l.property(depth, secretsProperty)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(filepath.Join(cmp.Or(dir, secretsDefault), name))
	if err != nil {
		return "", fmt.Errorf("secret %s: %w; %s sets the folder", name, err, secretsProperty)
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/routefile"
)

// Output holds the files to write to one folder, by name, and notes about them for the user.
type Output struct {
	Files map[string][]byte
	Notes []string
}

// YAML converts the project to YAML route files. If the routes need Go functions, the output also includes a runner
// with stubs for them.
func (m *Migration) YAML() (Output, error) {
	o, err := m.asFiles(m.Entries)
	if len(m.functions) > 0 {
		err = errors.Join(err, m.addProgram(o, ""))
	}
	return o, err
}

// asFiles returns the entries as YAML files, together with the project's properties, the files that the routes refer
// to, and the files of any route test.
func (m *Migration) asFiles(entries []routefile.Entry) (Output, error) {
	o := Output{Files: map[string][]byte{}}
	var scopes []string // each scope gets its own file, since a file's rules apply to all its routes
	documents := map[string][]*yaml.Node{}
	for _, e := range entries {
		scope := e.Scope
		if !isRule(e) && !slices.ContainsFunc(m.shared, func(other routefile.Entry) bool { return other.Scope == scope && isRule(other) }) {
			scope = e.File
		}
		if documents[scope] == nil {
			scopes, documents[scope] = append(scopes, scope), []*yaml.Node{{Kind: yaml.SequenceNode, Value: e.File}}
		}
		if list := documents[scope][0]; e.Key.Value == "Kamelet" {
			documents[scope] = append(documents[scope], e.Value)
		} else {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.MappingNode, HeadComment: e.Key.HeadComment, Content: []*yaml.Node{routefile.Text(e.Key, e.Key.Value), e.Value}})
		}
	}
	var errs []error
	for _, scope := range scopes {
		list := documents[scope][0]
		name := o.freeName(list.Value)
		if list.Value = ""; len(list.Content) == 0 {
			documents[scope] = documents[scope][1:]
		}
		var text bytes.Buffer
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		for _, document := range documents[scope] {
			errs = append(errs, encoder.Encode(document))
		}
		o.Files[name], errs = text.Bytes(), append(errs, encoder.Close())
	}
	if len(m.Properties) > 0 {
		o.Files["application.properties"] = m.propertiesFile()
	}
	copied := maps.Clone(m.Resources)
	for _, name := range []string{"input.json", "expect.json", "case.json"} {
		if file := filepath.Join(m.Dir, name); routefile.Exists(file) {
			copied[name] = file
		}
	}
	for _, written := range slices.Sorted(maps.Keys(copied)) {
		name := routefile.Locate("", written)
		content, err := os.ReadFile(copied[written])
		if err == nil && filepath.IsLocal(name) && o.Files[name] == nil {
			o.Files[name] = content
		} else if err == nil && !filepath.IsAbs(name) && !bytes.Equal(o.Files[name], content) { // the report already lists missing files
			o.Notes = append(o.Notes, fmt.Sprintf("%s is not copied, because it would be outside the output folder or have the same name as a route file", written))
		}
	}
	return o, errors.Join(errs...)
}

// freeName returns an unused name for the YAML version of file.
func (o Output) freeName(file string) string {
	stem := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	name := stem + ".yaml"
	for n := 2; o.Files[name] != nil || name == "application.yaml"; n++ {
		name = fmt.Sprint(stem, "-", n, ".yaml")
	}
	return name
}

var (
	valueEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	nameEscapes  = strings.NewReplacer(`\`, `\\`, "\n", `\n`, " ", `\ `, ":", `\:`, "=", `\=`, "#", `\#`, "!", `\!`)
)

// propertiesFile merges the properties from all the project's files, each with its effective value.
func (m *Migration) propertiesFile() []byte {
	var text bytes.Buffer
	for _, p := range m.Properties {
		fmt.Fprintf(&text, "%s=%s\n", nameEscapes.Replace(p.Name), valueEscapes.Replace(p.Value))
	}
	return text.Bytes()
}

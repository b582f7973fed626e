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

// Output is the files of one folder, by their names, and what the user is to know about them.
type Output struct {
	Files map[string][]byte
	Notes []string
}

// YAML returns the project as route files. If it needs Go functions, a runner with those comes along.
func (m *Migration) YAML() (Output, error) {
	o, err := m.asFiles(m.Entries)
	if len(m.functions) > 0 {
		err = errors.Join(err, m.addProgram(o, ""))
	}
	return o, err
}

// asFiles returns entries with the properties, the files that they name, and any route test.
func (m *Migration) asFiles(entries []routefile.Entry) (Output, error) {
	o := Output{Files: map[string][]byte{}}
	var scopes []string // each becomes a file, since a file's rules are for its routes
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
		} else if err == nil && !filepath.IsAbs(name) && !bytes.Equal(o.Files[name], content) { // the report has those that are missing
			o.Notes = append(o.Notes, fmt.Sprintf("%s is not copied, since it would lie outside the folder or take a route file's name", written))
		}
	}
	return o, errors.Join(errs...)
}

// freeName returns the name of the YAML file for what a file had.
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

// propertiesFile has the properties of all the project's files, each with the value that counts.
func (m *Migration) propertiesFile() []byte {
	var text bytes.Buffer
	for _, p := range m.Properties {
		fmt.Fprintf(&text, "%s=%s\n", nameEscapes.Replace(p.Name), valueEscapes.Replace(p.Value))
	}
	return text.Bytes()
}

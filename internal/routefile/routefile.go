// Package routefile converts Camel's other route formats to the entries of a YAML route file. It reads XML, including
// Spring and Blueprint files, and Camel K resources.
//
// The package has no knowledge of individual patterns. What an element may contain is derived from the structs that
// package yaml decodes into, and package yaml reports any errors within an entry. Every node keeps the line and column
// of its source. Start with [Set].
package routefile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/route"
)

// Entry is one of a route file's top-level keys, with its value.
type Entry struct {
	File string
	// Scope identifies the file, or the camelContext within a file. A top-level rule applies to the routes that have
	// the same Scope.
	Scope      string
	Key, Value *yaml.Node
	// Optional marks a bean in a file that has no routes. Such a bean causes no error unless a route uses it.
	Optional bool
}

// Property is a property that is defined somewhere other than in application.properties.
type Property struct {
	Name, Value, Place string
	// Default marks a property that any other definition with the same name overrides.
	Default bool
}

// Location is a properties file that a route file names.
type Location struct {
	// From is the route file, and Path is the path as written there.
	From, Path, Place string
	Optional          bool
}

// Set collects the content of several files.
type Set struct {
	Entries    []Entry
	Properties []Property
	Locations  []Location
	// Imported lists the files that other files import, whether or not they could be read.
	Imported []string
	// Every error and warning starts with its position in a file.
	Errors   []error
	Warnings []string
}

// mostValues limits the number of values in a file. It is far more than thousands of routes need. A parsed value uses
// about 200 bytes.
const mostValues = 250_000

// CheckSize returns an error if a file's estimated number of values is above the limit. It applies to YAML and XML
// alike.
func CheckSize(values int) error {
	if values > mostValues {
		return fmt.Errorf("the file has more than the limit of about %d values; split it", mostValues)
	}
	return nil
}

// Place returns the file, line and column of a node.
func Place(file string, n *yaml.Node) string { return fmt.Sprintf("%s:%d:%d", file, n.Line, n.Column) }

func (s *Set) failf(place, format string, args ...any) {
	s.Errors = append(s.Errors, route.At(place, fmt.Errorf(format, args...)))
}

func (s *Set) warnf(place, format string, args ...any) {
	if warning := place + ": " + fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

// ClasspathRoot returns the src/main/resources or src/test/resources folder that contains file, or "".
func ClasspathRoot(file string) string {
	for dir := filepath.Dir(file); ; dir = filepath.Join(dir, "..") {
		whole, err := filepath.Abs(dir)
		if err != nil || whole == filepath.Dir(whole) {
			return ""
		} else if whole = filepath.ToSlash(whole); strings.HasSuffix(whole, "/src/main/resources") || strings.HasSuffix(whole, "/src/test/resources") {
			return dir
		}
	}
}

// Locate resolves a path that appears in the route file from. A relative path is resolved against the route file's
// folder. If no such file exists, Locate also looks where Camel would: on Maven's class path and, for a file: path, in
// the working directory.
func Locate(from, path string) string {
	path, inWorkingDirectory := strings.CutPrefix(path, "file:")
	if rest, ok := strings.CutPrefix(strings.Replace(path, "classpath*:", "classpath:", 1), "classpath:"); ok {
		if path = rest; !Exists(path) || !filepath.IsAbs(path) {
			path = strings.TrimLeft(path, "/")
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	candidates := []string{filepath.Join(filepath.Dir(from), path)}
	if root := ClasspathRoot(from); root != "" {
		candidates = append(candidates, filepath.Join(root, path), filepath.Join(root, "..", "..", "main", "resources", path))
	}
	if inWorkingDirectory {
		candidates = append(candidates, filepath.Clean(path))
	}
	return candidates[max(0, slices.IndexFunc(candidates, Exists))]
}

// Exists reports whether there is a file at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Survey is everything that a load has read. sakia migrate uses it.
type Survey struct {
	Entries    []Entry
	Properties []Property
	Shapes     Shapes
	// Resources maps each path that the routes refer to, such as that of a schema, to the file that it resolves to.
	Resources map[string]string
}

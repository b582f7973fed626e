// Package routefile turns the other forms that Camel's routes are kept in into the entries of a YAML route file: XML, also
// within Spring and Blueprint files, and Camel K's resources.
//
// It defines no pattern. What an element may hold comes from the structs that package yaml decodes, and that package
// reports what is wrong within an entry. Each node has the line and column that it came from. Start with [Set].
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
	// Scope is shared by the routes and the top-level rules that apply to them. It is the file, or a camelContext within one.
	Scope      string
	Key, Value *yaml.Node
	// Optional marks a bean in a file that has no routes. Nothing is wrong with it unless a route needs it.
	Optional bool
}

// Property is one that a file other than application.properties gives.
type Property struct {
	Name, Value, Place string
	// Default marks one that any other of its name replaces.
	Default bool
}

// Location is a properties file that a route file names.
type Location struct {
	// From is the route file, and Path is as that has it.
	From, Path, Place string
	Optional          bool
}

// Set is what some files hold.
type Set struct {
	Entries    []Entry
	Properties []Property
	Locations  []Location
	// Imported has the files that were read or looked for because another names them.
	Imported []string
	// Each of the Errors and the Warnings has its place.
	Errors   []error
	Warnings []string
}

// mostValues is far above what thousands of routes have. A value takes some 200 bytes once it is parsed.
const mostValues = 250_000

// CheckSize refuses a file of any form that is estimated to have too many values.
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

// ClasspathRoot returns the src/main/resources or src/test/resources that a file lies in, or "".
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

// Locate returns the file that a route file means by a path. That is the one beside it, unless there is none and Camel
// would find one: on Maven's class path, or for file: in the working directory.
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

// Survey is all that a load has read.
type Survey struct {
	Entries    []Entry
	Properties []Property
	Shapes     Shapes
	// Resources has the files that the routes name, such as schemas, by how they name them.
	Resources map[string]string
}

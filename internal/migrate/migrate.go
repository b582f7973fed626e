// Package migrate implements sakia migrate. It reads a Camel project, reports what each route needs in order to run,
// and converts the routes to YAML or Go.
//
// The verdicts come from actually loading the routes, with a placeholder for each piece of Java. Start with [Projects]
// and [Read].
package migrate

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Project is a set of route files that run together.
type Project struct {
	// Dir is the project's folder.
	Dir string
	// Routes lists the route files to load, and Java lists the project's Java source files.
	Routes, Java []string
}

var (
	// skipped matches hidden folders, build output and test folders.
	skipped = regexp.MustCompile(`(^|/)(\.[^/.][^/]*|target|build|node_modules|src/test)$`)
	// camelYAML matches text that only a Camel YAML file contains.
	camelYAML = regexp.MustCompile(`(?m)^[ \t]{0,2}-\s+\{?["']?(route|from|rest|beans|templated-?[rR]oute|(route|rest)-?[cC]onfiguration|route-?[tT]emplate|error-?[hH]andler|on-?[eE]xception)["']?:|^kind: *["']?Kamelet\b|^apiVersion:\W*camel\.apache\.org/`)
)

// Projects returns the projects in and below a folder. Each Maven or Gradle module is a project. Outside such modules,
// a folder is a project if it has an application.properties or is a route test. Any remaining files belong to a project
// for dir itself.
func Projects(dir string) ([]Project, error) {
	dir = filepath.Clean(dir)
	byDir := map[string]*Project{}
	err := filepath.WalkDir(dir+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		within, _ := filepath.Rel(dir, file) // cannot fail: the file is below dir
		if err != nil || entry.IsDir() && !skipped.MatchString(filepath.ToSlash(within)) {
			return err
		} else if entry.IsDir() {
			return filepath.SkipDir
		}
		wanted, err := isWanted(file)
		if !wanted || err != nil {
			return route.At(file, err)
		}
		root := cmp.Or(nearest(dir, file, "pom.xml", "build.gradle", "build.gradle.kts", "src/main"), nearest(dir, file, "application.properties", "input.json"), dir)
		byDir[root] = cmp.Or(byDir[root], &Project{Dir: root})
		if p := byDir[root]; filepath.Ext(file) == ".java" {
			p.Java = append(p.Java, file)
		} else {
			p.Routes = append(p.Routes, file)
		}
		return nil
	})
	var all []Project
	for _, root := range slices.Sorted(maps.Keys(byDir)) {
		all = append(all, *byDir[root])
	}
	return all, err
}

func isWanted(file string) (bool, error) {
	switch name := filepath.Base(file); strings.ToLower(filepath.Ext(name)) {
	case ".java":
		return true, nil
	case ".xml":
		kind, err := routefile.KindOfFile(file)
		return kind != routefile.Other, err
	case ".yaml", ".yml":
		text, err := textio.ReadFile(file)
		return camelYAML.MatchString(text) || strings.HasPrefix(name, "application.") && routefile.ClasspathRoot(file) != "", err
	}
	return false, nil
}

// nearest searches from the folder of file upwards to top, and returns the first folder that contains one of the names.
// It returns "" if there is none.
func nearest(top, file string, names ...string) string {
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return routefile.Exists(filepath.Join(dir, name)) }) {
			return dir
		} else if dir == top || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// Migration is the result of analysing a project.
type Migration struct {
	Project
	routefile.Survey
	config    yaml.Config
	loaded    yaml.Project
	java      classes
	functions []*function
	scripts   int
	// shared lists the entries that routes may use, such as rules and templates. beans maps each bean's name to its
	// definition.
	shared []routefile.Entry
	beans  map[string]*yamlv3.Node
	// mistakes and warnings come from the loader and the engine. Each starts with its position in a file.
	mistakes, warnings []string
}

// Read loads and analyses a project. It calls check to get the errors that an engine finds in the loaded routes. If
// whole is set, check must also validate the references between routes.
func Read(p Project, c yaml.Config, check func(loaded yaml.Project, whole bool) error) *Migration {
	m := &Migration{Project: p, config: c}
	var javaErr, err error
	if m.java, javaErr = readClasses(p.Java); len(p.Routes) > 0 {
		m.config.Processors, m.config.Expressions, m.config.Strategies = cloned(c.Processors), cloned(c.Expressions), cloned(c.Strategies)
		m.loaded, m.Survey, err = yaml.Survey(private.Key, m.config, m.findFunctions, p.Routes...)
		if len(m.Entries) == 0 && !slices.ContainsFunc(p.Routes, isRouteFile) { // the files have only beans or settings, for routes written in Java
			return m
		}
		err = errors.Join(err, check(m.loaded, err == nil))
	}
	if m.warnings, err = m.loaded.Warnings, errors.Join(javaErr, err); err != nil {
		m.mistakes = slices.Compact(slices.Sorted(strings.SplitSeq(err.Error(), "\n")))
	}
	return m
}

func isRouteFile(file string) bool {
	kind, _ := routefile.KindOfFile(file) // the file has already been read successfully
	return kind == routefile.Routes || kind == routefile.Other && !strings.HasPrefix(filepath.Base(file), "application.")
}

func cloned[V any](all map[string]V) map[string]V {
	c := map[string]V{}
	maps.Copy(c, all)
	return c
}

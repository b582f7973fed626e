package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the manual's option tables, and api.txt")

// pages lists every page of the manual, by its path from the root.
func pages() (found []string) {
	for _, pattern := range []string{"*.md", "examples/*.md", "docs/*.md", "docs/*/*.md"} {
		found = append(found, testenv.Must(fs.Glob(os.DirFS(testenv.Root()), pattern))...)
	}
	return found
}

func snippets(text, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

// splitPatterns takes the patterns' examples, which a test of their own runs, out of a page.
func splitPatterns(page string) (rest, patterns string) {
	patterns = regexp.MustCompile(`(?s)^# Patterns\n.*\n## Stateful patterns`).FindString(page)
	return strings.Replace(page, patterns, "", 1), patterns
}

// manual calls check with each snippet in a language, and requires that there is one.
func manual(t *testing.T, language string, check func(page, snippet string)) {
	found := false
	for _, page := range pages() {
		text, _ := splitPatterns(read(page))
		if isWalkthrough(page) && language != "go" { // a test of their own runs these
			continue
		}
		for _, snippet := range snippets(text, language) {
			check(page, snippet)
			found = true
		}
	}
	if !found {
		t.Errorf("the manual has no %s", language)
	}
}

// execute runs a command within the test, and returns what it has written.
func execute(t *testing.T, args ...string) (output string, ok bool) {
	var out strings.Builder
	status := runner.Runner{}.Execute(t.Context(), args, strings.NewReader(""), &out, &out)
	return out.String(), status == 0
}

// golden compares a file with what it should have.
func golden(t *testing.T, path, want string) {
	if have, _ := os.ReadFile(testenv.Root(path)); *update {
		testenv.Check(t, os.WriteFile(testenv.Root(path), []byte(want), 0o600))
	} else if string(have) != want {
		gone := slices.DeleteFunc(strings.Split(string(have), "\n"), func(line string) bool { return strings.Contains(want, line+"\n") })
		t.Errorf("%s is out of date; run: go test ./internal/e2e -run %s -update\nThese lines would go:\n%s", path, t.Name(), strings.Join(gone, "\n"))
	}
}

func TestTheOptionTablesAreWhatSakiaDocPrints(t *testing.T) {
	table := regexp.MustCompile(`(?s)<!-- options (\S+) -->\n.*?<!-- end -->`)
	// The manual lists the keys that every step has only once.
	common := regexp.MustCompile("(?m)^\\| `(id|description|note|disabled|parameters)` .*\n")
	for _, page := range pages() {
		golden(t, page, table.ReplaceAllStringFunc(read(page), func(old string) string {
			name := table.FindStringSubmatch(old)[1]
			rows, ok := execute(t, "doc", name, "--format", "markdown")
			if !ok {
				t.Error(rows)
			} else if !strings.HasSuffix(name, ":") {
				rows = common.ReplaceAllString(rows, "")
			}
			return "<!-- options " + name + " -->\n" + rows + "<!-- end -->"
		}))
	}
}

func TestEveryComponentHasAPageWithItsOptions(t *testing.T) {
	index := read("docs/components/README.md")
	for _, c := range all.Components(nil, nil, nil) {
		scheme := c.Schemes()[0]
		page := strings.NewReplacer("https", "http", "smtps", "smtp").Replace(scheme)
		if !strings.Contains(index, "]("+page+".md)") {
			t.Errorf("the list of components lacks %s", scheme)
		} else if len(c.Options()) > 0 && !strings.Contains(read("docs/components", page+".md"), "<!-- options "+page+": -->") {
			t.Errorf("the page of %s has no table of its options", scheme)
		}
	}
}

// writeRoutes writes a route file with an application.properties beside it, and returns the route file's path.
func writeRoutes(t *testing.T, routes, properties string) string {
	path := writeFile(t, "routes.yaml", routes)
	testenv.Check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "application.properties"), []byte(properties), 0o600))
	return path
}

func TestTheManualsFilesLoad(t *testing.T) {
	check := func(page, routes, properties string) {
		properties = regexp.MustCompile(`\{\{(env|secret):.*?\}\}`).ReplaceAllString(properties, "secret")
		if out, ok := execute(t, "check", writeRoutes(t, routes, properties)); !ok {
			t.Errorf("%s: %s", page, out)
		}
	}
	manual(t, "yaml", func(page, snippet string) { check(page, snippet, "") })
	manual(t, "properties", func(page, snippet string) { check(page, `- from: {uri: "kafka:a", steps: [to: "kafka:b"]}`, snippet) })
	manual(t, "json", func(page, snippet string) {
		if !json.Valid([]byte(snippet)) {
			t.Errorf("%s: %s", page, snippet)
		}
	})
}

// Most of the commands need a running instance or a broker, so here they are parsed. Other tests run them.
func TestTheManualsCommandsExist(t *testing.T) {
	bash := testenv.Tool(t, "bash")
	manual(t, "sh", func(page, snippet string) {
		testenv.Run(t, t.TempDir(), nil, bash, "-n", "-c", snippet)
		for _, line := range regexp.MustCompile(`(?m)^sakia (('.*?'|[^'&|<>#\n])*)`).FindAllStringSubmatch(snippet, -1) {
			args := strings.Split(testenv.Run(t, t.TempDir(), nil, bash, "-c", `printf '%s\n' `+line[1]+" --help"), "\n")
			if out, ok := execute(t, args[:len(args)-1]...); !ok || !strings.Contains(out, "Usage:\n  sakia "+args[0]) {
				t.Errorf("%s: %s: %s", page, line[0], out)
			}
		}
	})
}

func TestTheManualsGoCompiles(t *testing.T) {
	const start = `package manual
import ("context"; "testing"; "time"; "%[1]s/cmd/runner"; "%[1]s/dsl"; "%[1]s/dsl/yaml"; "%[1]s/processors"; "%[1]s/route"; "%[1]s/route/routetest")
var enrich func(context.Context, string) (string, error)
var t *testing.T
`
	declarations, statements := fmt.Sprintf(start, module), ""
	manual(t, "go", func(page, snippet string) {
		switch first := strings.Fields(snippet)[0]; {
		case first == "package" || page == guide: // which tests of their own run
		case first == "func" || first == "type" || first == "//":
			declarations += snippet
		default:
			statements += snippet
		}
	})
	testenv.Run(t, testenv.Root(), nil, "go", "build", writeFile(t, "manual.go", declarations+"\nfunc _() {\n"+statements+"}\n"))
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, notInAnAnchor := regexp.MustCompile(`\]\(([^)#:]*)(#[^)]*)?\)`), regexp.MustCompile(`[^\w\n#-]`)
	for _, page := range pages() {
		for _, m := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(page), ""), -1) {
			target := testenv.Root(page)
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(target), m[1])
			}
			text, _ := os.ReadFile(target)
			headings := notInAnAnchor.ReplaceAllString(strings.NewReplacer("# ", "#", " ", "-").Replace(strings.ToLower(string(text))), "")
			if _, err := os.Stat(target); err != nil || m[2] != "" && !strings.Contains(headings, m[2]+"\n") {
				t.Errorf("%s links to %s%s", page, m[1], m[2])
			}
		}
	}
}

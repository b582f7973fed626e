package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

const module = "github.com/sakia-go/sakia"

func read(path ...string) string { return string(testenv.Must(os.ReadFile(testenv.Root(path...)))) }

func TestThePatternsDoWhatTheManualShows(t *testing.T) {
	t.Parallel()
	quoted := func(text string) (all []string) {
		for _, m := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(text, -1) {
			all = append(all, strings.ReplaceAll(m[1], `\n`, "\n"))
		}
		return all
	}
	source := fmt.Sprintf("package patterns\nimport (%q; %q; %q; %q; %q; %q)\nvar examples = []example{\n",
		"context", "time", module+"/dsl", module+"/processors", module+"/processors/format", module+"/route")
	_, patterns := splitPatterns(read("docs", "patterns.md"))
	sections := strings.Split(patterns, "\n### ")[1:]
	for _, section := range sections {
		name, _, _ := strings.Cut(section, "\n")
		code, yaml := strings.TrimSpace(snippets(section, "go")[0]), snippets(section, "yaml")[0]
		if strings.HasPrefix(code, ".") {
			code, yaml = `dsl.From("direct:in")`+code, "- from:\n    uri: direct:in\n    steps:"+strings.ReplaceAll("\n"+yaml, "\n", "\n      ")
		}
		line, want := regexp.MustCompile(`\n> (.*) → (.*)`).FindStringSubmatch(section), map[string][]string{}
		for mock := range strings.SplitSeq(line[2], "; ") {
			want[mock[:strings.IndexByte(mock, ':')]] = quoted(mock)
		}
		source += fmt.Sprintf("{%q, routes(%s), %q, %#v, %#v},\n", name, code, yaml, quoted(line[1]), want)
	}
	dir := testenv.Root("internal", "e2e", "testdata", "patterns")
	overlay := fmt.Sprintf(`{"Replace": {%q: %q}}`, filepath.Join(dir, "examples_test.go"), writeFile(t, "examples_test.go", source+"}"))
	output := testenv.Run(t, dir, nil, "go", "test", "-v", "-vet=off", "-count=1", "-overlay", writeFile(t, "overlay.json", overlay))
	if passed := strings.Count(output, "--- PASS: TestExamples/"); passed != 2*len(sections) || passed == 0 {
		t.Errorf("%d examples passed, of %d patterns in two forms", passed, len(sections))
	}
}

func TestTheREADMEsProgramRunsInAModuleOfItsOwn(t *testing.T) {
	dir := newModule(t, map[string]string{"main.go": snippets(read("README.md"), "go")[0]})
	testenv.Run(t, dir, nil, "go", "build", "-o", "lab")

	k, kcat := testenv.NewKafka(t), testenv.Tool(t, "kcat")
	const source, emr, observer = "clinical.lab.results", "emr.lab.results.inbound", "obs.clinical.lab.results"
	originals, copies := k.Count(emr), k.Count(observer)
	p := testenv.Start(t, "env", "SAKIA_KEY=a key for the tests alone", filepath.Join(dir, "lab"))
	testenv.Run(t, testenv.Root(), nil, kcat, "-P", "-b", k.Brokers, "-t", source, "examples/lab/lab-result.json")
	for _, r := range k.Read(emr, originals+1) {
		if string(r.Value) != read("examples", "lab", "lab-result.json") {
			t.Errorf("the medical record system got %s", r.Value)
		}
	}
	for _, r := range k.Read(observer, copies+1) {
		if text := string(r.Value); !strings.Contains(text, "Patient/HASH-") || strings.Contains(text, "García") {
			t.Errorf("the observers got %s", text)
		}
	}
	if status := p.Signal(syscall.SIGTERM); status != 0 {
		t.Errorf("the exit status is %d", status)
	}
}

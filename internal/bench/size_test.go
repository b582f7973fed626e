package bench

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// A variant of the runner replaces the text of some source files, by their paths from the root.
type variant map[string]string

func sourceOf(path string) string { return string(testenv.Must(os.ReadFile(testenv.Root(path)))) }

// without removes from components/all the packages whose names match a regular expression, and the calls to them.
func without(packages string) variant {
	uses := regexp.MustCompile(`(?m)^\t".*/(` + packages + `)"$|kafka\.\w+\((` + packages + `)\.\w+\),?|\b(` + packages + `)\.New\w*\(([^()]|\([^()]*\))*\),`)
	v := variant{}
	for _, path := range []string{"components/all/all.go", "components/all/full.go"} {
		v[path] = uses.ReplaceAllString(sourceOf(path), "")
	}
	return v
}

// measure builds the variant as a release is built, and returns its size in MB and the number of its packages.
func (v variant) measure(b *testing.B) (size, packages float64) {
	dir, replace := b.TempDir(), map[string]string{}
	for path, text := range v {
		replace[testenv.Root(path)] = filepath.Join(dir, strings.ReplaceAll(path, "/", "-"))
		testenv.Check(b, os.WriteFile(replace[testenv.Root(path)], []byte(text), 0o600))
	}
	testenv.Check(b, os.WriteFile(dir+"/overlay.json", testenv.Must(json.Marshal(map[string]map[string]string{"Replace": replace})), 0o600))
	goTool := func(command string, args ...string) string {
		return testenv.Run(b, testenv.Root(), []string{"CGO_ENABLED=0", "GOFLAGS="}, slices.Concat([]string{"go", command, "-trimpath", "-overlay", dir + "/overlay.json"}, args, []string{"./cmd/sakia"})...)
	}
	goTool("build", "-ldflags=-s -w", "-o", dir+"/sakia")
	return float64(testenv.Must(os.Stat(dir+"/sakia")).Size()) / 1e6, float64(strings.Count(goTool("list", "-deps"), "\n"))
}

// BenchmarkSize reports what each part adds to the full runner, by building the runner without it. Run it with -benchtime 1x.
func BenchmarkSize(b *testing.B) {
	variants := map[string]variant{"AWS": without(`aws2\w+|mskiam`), "Azure": without(`azure\w+`), "RabbitMQ": without("amqp|rabbitmq"), "kafka": without("kafka|mskiam|registry")}
	for _, m := range regexp.MustCompile(`components/(\w+)"`).FindAllStringSubmatch(sourceOf("components/all/all.go")+sourceOf("components/all/full.go"), -1) {
		if variants[m[1]] == nil {
			variants[m[1]] = without(m[1])
		}
	}
	// These two take one function, or all, from the files of the core build.
	core := func(dir string) string { return strings.TrimPrefix(sourceOf(dir+"/core.go"), "//go:build sakia_core") }
	variants["Avro and Protobuf"] = without("registry")
	variants["Avro and Protobuf"]["dsl/yaml/full.go"] = core("dsl/yaml")
	variants["Avro and Protobuf"]["cmd/runner/full.go"] = regexp.MustCompile(`".*/avro"|avro\.Containers\{\}`).ReplaceAllString(sourceOf("cmd/runner/full.go"), "")
	variants["OTLP"] = variant{"cmd/runner/full.go": strings.NewReplacer(
		"WithSchemas()", "WithSchemas(avro.Containers{})", "import (", `import ("github.com/sakia-go/sakia/route/schema/avro"`).Replace(core("cmd/runner"))}

	allSize, allPackages := variant{}.measure(b)
	b.Logf("the full runner has %.1f MB and %.0f packages", allSize, allPackages)
	for _, name := range slices.Sorted(maps.Keys(variants)) {
		b.Run(name, func(b *testing.B) {
			size, packages := variants[name].measure(b)
			b.ReportMetric(allSize-size, "MB")
			b.ReportMetric(allPackages-packages, "packages")
		})
	}
}

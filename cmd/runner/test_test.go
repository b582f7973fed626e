package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// The expect.json files in testdata/camel were recorded from Apache Camel 4.22.3. Never rewrite them
// from Sakia's output.
func TestRoutesGiveCamelsResults(t *testing.T) {
	for _, dir := range testenv.Must(filepath.Glob("testdata/camel/*")) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			if got := sakia(t, "", "test", dir); got.status != 0 {
				t.Error(got.stdout, got.stderr)
			}
		})
	}
}

func writeFiles(t *testing.T, files map[string]string) {
	for name, text := range files {
		testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o750))
		testenv.Check(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestACaseIsRecordedAndThenHoldsTheRouteToThat(t *testing.T) {
	t.Chdir(t.TempDir())
	const route = "- from:\n    uri: direct:in\n    steps:\n      - setHeader: {name: size, constant: small}\n      - process: upper\n      - to: mock:out\n"
	writeFiles(t, map[string]string{"a/route.yaml": route, "a/input.json": "\ufeff[{\"body\": \"x\"},\r\n{\"body\": \"y\"}]"})
	expect := func(status int, text string, args ...string) {
		t.Helper()
		if got := sakia(t, "", append([]string{"test", "."}, args...)...); got.status != status || !strings.Contains(got.stdout+got.stderr, text) {
			t.Errorf("exit status %d, with:\n%s%s\nwant %d, with:\n%s", got.status, got.stdout, got.stderr, status, text)
		}
	}
	expect(2, "--update writes it")
	expect(0, "1 of 1 case passed", "--update")
	expect(0, "ok   a")
	writeFiles(t, map[string]string{"a/route.yaml": strings.Replace(route, "small", "large", 1)})
	expect(1, "FAIL a\n  result 1: header size\n      want \"small\"\n      got  \"large\"\n")
	writeFiles(t, map[string]string{"a/route.yaml": strings.Replace(route, "mock:out", "mock:other", 1)})
	expect(1, `mock:out, message 2: missing: want "Y"`)
	writeFiles(t, map[string]string{"a/input.json": "[{\"body\": \"x\"},\n]"})
	expect(2, "input.json: not valid JSON at line 2")
}

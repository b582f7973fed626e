package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestMigrateSaysWhatEachRouteNeeds(t *testing.T) {
	t.Chdir("testdata")
	out := t.TempDir()
	got := sakia(t, "", "migrate", "shop", "--go", out)
	text := got.stdout
	for _, name := range []string{"application.properties", "camel-context.yaml", "main.go", "routes.go", "functions.go"} {
		text += "\n== " + name + "\n" + string(testenv.Must(os.ReadFile(filepath.Join(out, name))))
	}
	if *update {
		testenv.Check(t, os.WriteFile("shop.txt", []byte(text), 0o600))
	}
	if want := string(testenv.Must(os.ReadFile("shop.txt"))); got.status != 0 || text != want {
		t.Errorf("exit status %d, with %s and:\n%s\nwant 0, with:\n%s", got.status, got.stderr, text, want)
	}
	expectRun(t, "", "migrate shop --go "+out, 2, "already exists")
	expectRun(t, "", "migrate "+t.TempDir(), 2, "contains no Camel routes")
}

func TestXMLAndTheYAMLThatIsWrittenFromItGiveCamelsResults(t *testing.T) {
	for _, file := range testenv.Must(filepath.Glob("testdata/camel/*/route.xml")) {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			inXML, written := testenv.XMLCase(t, dir, t.TempDir()), t.TempDir()
			for _, args := range [][]string{{"test", inXML}, {"migrate", inXML, "--yaml", written}, {"test", written}} {
				if got := sakia(t, "", args...); got.status != 0 {
					t.Fatal(args, got.stdout, got.stderr)
				}
			}
		})
	}
}

func TestAMistakesLineInXMLShowsNoSecret(t *testing.T) {
	for _, line := range []string{
		`<route><from uri="direct:a"/><to uri="kafka:a?x=1&amp;saslPassword=hunter2"/></route>`,
		`<bean name="a" type="com.acme.A"><property name="password" value="hunter2"/></bean>`,
		`<bean name="a" type="com.acme.A"><constructor-arg><value>hunter2</value></constructor-arg></bean>`,
		`<keyStore password='hunter2'/>`,
	} {
		t.Chdir(t.TempDir())
		writeFiles(t, map[string]string{"a.xml": "<camel>\n" + line + "\n</camel>"})
		if got := sakia(t, "", "check", "."); got.status != 2 || !strings.Contains(got.stderr, "^") || strings.Contains(got.stderr, "unter2") {
			t.Errorf("%s:\n%s", line, got.stderr)
		}
	}
}

func TestCamelsPropertiesEndARun(t *testing.T) {
	inFolderWith(t, "- from: {uri: 'timer:a?period=1&delay=0', steps: [setBody: {constant: a}, to: 'stream:out']}")
	writeFiles(t, map[string]string{"application.properties": "camel.main.durationMaxMessages=2"})
	for args, want := range map[string]string{"run .": "a\na\n", "run . --max-messages 1": "a\n"} {
		if got := sakia(t, "", strings.Fields(args)...); got.status != 0 || got.stdout != want {
			t.Errorf("%s gives %+v", args, got)
		}
	}
	inFolderWith(t, "- from: {uri: 'timer:a?delay=1h', steps: [stop]}")
	expectRun(t, "", "run . --set camel.main.durationMaxSeconds=1", 0, "")
}

func TestWhatARouteNamesComesAlong(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{
		"app/src/main/resources/schemas/a.json":         "{}",
		"app/src/main/resources/application.properties": "a\\:b=one\\\\two",
		"app/src/main/resources/camel/a.xml":            `<route><from uri="direct:{{name:a}}"/><to uri="json-validator:classpath:/schemas/a.json"/></route>`,
	})
	expectRun(t, "", "migrate app --yaml out", 0, "Wrote 3 files")
	expectRun(t, "", "check out", 0, "ok: 1 route")
	if got := string(testenv.Must(os.ReadFile("out/application.properties"))); got != `a\:b=one\\two`+"\n" {
		t.Error(got)
	}
}

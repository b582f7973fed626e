package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestTheDeploymentsCommandLinesRun(t *testing.T) {
	t.Parallel()
	var routes struct{ Data map[string]string }
	testenv.Check(t, yaml.Unmarshal([]byte(read("deploy/kubernetes.yaml")), &routes))
	k, sakia := testenv.NewKafka(t), testenv.BuildRunner(t)
	for file, pattern := range map[string]string{"Dockerfile": `CMD \[(.*)\]`, "deploy/sakia.service": `ExecStart=\S+ (.*)`, "deploy/kubernetes.yaml": `args: \[(.*)\]`} {
		root, address := t.TempDir(), testenv.FreeAddress()
		line := strings.NewReplacer(`"`, "", ",", "").Replace(regexp.MustCompile(pattern).FindStringSubmatch(read(file))[1])
		args := strings.Fields(regexp.MustCompile(`\S+:8080`).ReplaceAllString(strings.ReplaceAll(line, " /", " "+root+"/"), address))
		files := map[string]string{root + "/secrets/tokens": "operator operate 0123456789abcdef", root + "/secrets/key": "0123456789abcdef\n"}
		for name, text := range routes.Data {
			files[filepath.Join(args[1], name)] = strings.NewReplacer("kafka:9092", k.Brokers, "clinical.lab.results\n", k.Topic(1)+"\n").Replace(text)
		}
		for path, text := range files {
			testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
			testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
		}
		p := testenv.Start(t, append([]string{"env", "SAKIA_KEY_FILE=" + root + "/secrets/key", sakia}, args...)...)
		for _, probe := range regexp.MustCompile(`httpGet: \{path: (\S+),`).FindAllStringSubmatch(read(file), -1) {
			testenv.Eventually(t, probe[1], func() bool {
				response, err := http.Get("http://" + address + probe[1])
				return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
			})
		}
		if status := p.Signal(syscall.SIGTERM); status != 0 || strings.Contains(p.Log.String(), "SAKIA_KEY is not set") {
			t.Errorf("%s: the exit status is %d, after:\n%s", file, status, p.Log)
		}
	}
}

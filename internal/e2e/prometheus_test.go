package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestTheAlertRules(t *testing.T) {
	testenv.Run(t, testenv.Root("deploy"), nil, testenv.Tool(t, "promtool"), "test", "rules", "alerts_test.yaml")
}

func TestPrometheusHasDataForEveryQueryOfTheDashboardAndTheAlerts(t *testing.T) {
	program := testenv.Tool(t, "prometheus")
	i := startHospital(t, "--admin-tokens", writeFile(t, "tokens", "prometheus view "+secret))
	config := fmt.Sprintf(`scrape_configs: [{job_name: sakia, scrape_interval: 2s, authorization: {credentials: %q}, static_configs: [targets: [%q]]}]`, secret, strings.TrimPrefix(i.url, "http://"))
	var log testenv.Buffer
	prometheus := exec.CommandContext(t.Context(), program, "--config.file", writeFile(t, "prometheus.yaml", config), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0")
	prometheus.Stderr = &log
	testenv.Check(t, prometheus.Start())
	t.Cleanup(func() { _ = prometheus.Wait() })
	listening := regexp.MustCompile(`Listening on"? .*?address=(127\S+)`)
	testenv.Eventually(t, "Prometheus to listen", func() bool { return listening.MatchString(log.String()) })

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	testenv.Check(t, json.Unmarshal([]byte(read("deploy", "dashboard.json")), &dashboard))
	// An alert that is quiet gives nothing, so it is the metrics that it names that must be there.
	queries := regexp.MustCompile(`sakia_\w+(\{.*?\})?`).FindAllString(read("deploy", "alerts.yaml"), -1)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$route", ".*", "$__rate_interval", "1m").Replace(target.Expr))
		}
	}
	for _, query := range queries {
		testenv.Eventually(t, "data for "+query, func() bool {
			response, err := http.Get("http://" + listening.FindStringSubmatch(log.String())[1] + "/api/v1/query?query=" + url.QueryEscape("("+query+") >= 0")) // which NaN is not
			testenv.Check(t, err)
			defer response.Body.Close()
			var answer struct {
				Data struct{ Result []json.RawMessage }
			}
			if response.StatusCode == http.StatusBadRequest {
				t.Fatalf("Prometheus refuses %s", query)
			}
			return json.NewDecoder(response.Body).Decode(&answer) == nil && len(answer.Data.Result) > 0
		})
	}
	if len(queries) < 20 {
		t.Errorf("only %d queries were found", len(queries))
	}
}

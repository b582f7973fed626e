package route_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

const module = "github.com/sakia-go/sakia/"

func TestImportsPointOneWay(t *testing.T) {
	for packages, forbidden := range map[string]string{
		"route route/admin route/tracing": module + "(cmd|dsl|processors|components)",
		"processors/...":                  module + "(cmd|dsl|components)",
		"components/...":                  module + "(cmd|dsl|processors)",
		"dsl/...":                         module + "(cmd|components)",
		"dsl components/kafka":            "amqp|yaml|cobra|database/sql$|sqlite|sqlstore|pgx|prometheus|grpc|aws|smithy|Azure|avro|protobuf|protocompile|franz-go",
		"components/lake":                 "aws|Azure",
		"components/azureblob":            "apache/arrow", // which its SDK links from 1.8.1 on
		"components/aws2s3":               "Azure|service/(sqs|sns)|sarama",
		"dsl components/rabbitmq":         "sarama|yaml|cobra",
		"route/state/sqlite":              "pgx",
		"route/state/postgres":            "sqlite",
		"dsl/yaml":                        "sarama|amqp",
		"route/routetest":                 "sqlite|pgx|aws|azure-sdk",
	} {
		args := []string{"list", "-deps"}
		for name := range strings.FieldsSeq(packages) {
			args = append(args, module+name)
		}
		deps := testenv.Must(exec.Command("go", args...).Output())
		if found := regexp.MustCompile("(?m)^.*(" + forbidden + ").*$").Find(deps); found != nil {
			t.Errorf("%s links %s", packages, found)
		}
	}
}

// Each package below route may import only those on earlier lines. docs/architecture.md has the same order.
func TestTheEnginesPackagesAreLayered(t *testing.T) {
	layers := []string{
		"route/header route/uri route/status route/state route/schema internal/batcher route/internal/timelimit",
		"internal/spool route/internal/errs",
		"route/internal/flow route/internal/content",
		"route/internal/host route/internal/graph route/internal/stuck",
		"route/internal/spooler route/internal/audit route/internal/envelope route/internal/redrive",
		"route/internal/groups",
		"route/internal/orphans",
		"route",
	}
	level, args := map[string]int{}, []string{"list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module + "route/internal/..."}
	for i, layer := range layers {
		for name := range strings.FieldsSeq(layer) {
			level[module+name], args = i+1, append(args, module+name)
		}
	}
	for line := range strings.Lines(string(testenv.Must(exec.Command("go", args...).Output()))) {
		name, deps, _ := strings.Cut(strings.TrimSpace(line), " ")
		if level[name] == 0 {
			t.Errorf("%s has no place in the order", name)
			continue
		}
		for dep := range strings.FieldsSeq(deps) {
			if level[dep] >= level[name] {
				t.Errorf("%s imports %s, which is not below it", name, dep)
			}
		}
	}
}

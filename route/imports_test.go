package route_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/sakia-go/sakia/"
	for packages, forbidden := range map[string]string{
		"route route/admin route/tracing": module + "(cmd|dsl|processors|components)",
		"processors/...":                  module + "(cmd|dsl|components)",
		"components/...":                  module + "(cmd|dsl|processors)",
		"dsl/...":                         module + "(cmd|components)",
		"dsl components/kafka":            "amqp|yaml|cobra|database/sql$|sqlite|sqlstore|pgx|prometheus|grpc|aws|smithy|Azure|avro|protobuf|protocompile|franz-go",
		"components/lake":                 "aws|Azure",
		"components/aws2s3":               "Azure|service/(sqs|sns)|sarama",
		"dsl components/rabbitmq":         "sarama|yaml|cobra",
		"route/state/sqlite":              "pgx",
		"route/state/postgres":            "sqlite",
		"route/routetest dsl/yaml":        "sarama|amqp",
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

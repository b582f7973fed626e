package runner_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestWhatIsPrintedOfTheGovernedRoutes(t *testing.T) {
	t.Chdir("testdata/governed")
	var all strings.Builder
	for _, args := range []string{
		"check routes.yaml", "check .", "taps routes.yaml", "taps routes.yaml --format csv", "taps routes.yaml --format markdown",
		"graph routes.yaml", "graph routes.yaml --format dot",
	} {
		got := sakia(t, "", strings.Fields(args)...)
		all.WriteString("$ sakia " + args + "\n" + got.stdout + got.stderr + strings.Repeat("(exit status 2)\n", got.status/2))
	}
	if *update {
		testenv.Check(t, os.WriteFile("../governed.txt", []byte(all.String()), 0o600))
	}
	if want := string(testenv.Must(os.ReadFile("../governed.txt"))); all.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &all, want)
	}
}

func TestCheckFindsCopiesThatFlowBack(t *testing.T) {
	for _, tt := range []struct {
		source, tap, from, to string
		loops                 bool
	}{
		{"kafka:a", "kafka:a", "kafka:x", "kafka:y", true},
		{"kafka:z,a", "kafka:b", "kafka:b", "kafka:a", true},
		{"kafka:a", "kafka:b", "kafka:b", "kafka:a?brokers=other:9092", false},
		{"kafka:a", "kafka:b", "kafka:c", "kafka:a", false},
		{"amqp:a", "amqp:topic:b", "rabbitmq:b?exchangeType=fanout", "rabbitmq:default?routingKey=a", true},
		{"amqp:queue:a", "amqp:topic:a", "amqp:queue:x", "amqp:queue:y", false},
		{"rabbitmq:e?exchangeType=topic&routingKey=lab.#", "rabbitmq:e?routingKey=lab.copy.1", "kafka:x", "kafka:y", true},
		{"rabbitmq:e?exchangeType=topic&routingKey=lab.*", "rabbitmq:e?routingKey=lab.copy.1", "kafka:x", "kafka:y", false},
		{"master:m:file:in", "seda:b", "seda:b", "file:./in/", true},
	} {
		inFolderWith(t, "- from: {uri: '"+tt.source+"', steps: [wireTap: '"+tt.tap+"']}")
		writeFiles(t, map[string]string{"more.yaml": "- from: {uri: '" + tt.from + "', steps: [to: '" + tt.to + "']}"})
		if got := sakia(t, "", "check", "."); (got.status == 2) != tt.loops || strings.Contains(got.stderr, "flow back into its source") != tt.loops {
			t.Errorf("%+v gives %+v", tt, got)
		}
	}
}

func TestAdminBeyondLoopbackNeedsTokens(t *testing.T) {
	inFolderWith(t, "- from: {uri: 'stream:in', steps: [to: 'stream:out']}")
	if got := sakia(t, "", "run", ".", "--admin", "0.0.0.0:0"); got.status != 2 || !strings.Contains(got.stderr, "--admin-tokens") {
		t.Errorf("it gives %+v", got)
	}
}

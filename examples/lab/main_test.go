package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	client "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

var ownParts = regexp.MustCompile(`HASH-[0-9a-f]+|\d{4}-\d\d-\d\dT[\d:]+\.\d{3}Z`)

// expectCopy compares a copy with lab-result.copy.json, member for member and in order, apart from
// its own hash and time.
func expectCopy(t *testing.T, got, channel string) {
	t.Helper()
	normal := func(text string) string {
		return ownParts.ReplaceAllString(string(testenv.Must(json.Marshal(json.RawMessage(text)))), "*")
	}
	want := strings.Replace(string(testenv.Must(os.ReadFile("lab-result.copy.json"))), "clinical.lab.results", channel, 1)
	if root, _ := jsondoc.Parse(got, 10); root.Kind() != jsondoc.Object || normal(got) != normal(want) {
		t.Errorf("the copy is\n%s\nwant\n%s", got, want)
	}
}

func TestWithNoBroker(t *testing.T) {
	out := testenv.Run(t, ".", nil, "go", "run", ".")
	original, rest, _ := strings.Cut(out, "\nThe observers get the copy:\n")
	copied, ledger, _ := strings.Cut(rest, "The tap's ledger")
	if expectCopy(t, copied, "clinical.lab.results"); !strings.HasSuffix(original, string(labResult)) || !strings.Contains(ledger, "Seen:1 Delivered:1") {
		t.Errorf("the example printed:\n%s", out)
	}
}

// A channel is a topic or a queue, with a client outside Sakia to write and read it.
type channel struct {
	name, uri string
	write     func()
	read      func() string
}

func topic(t *testing.T, k *testenv.Kafka) channel {
	name, kcat := k.Topic(3), testenv.Tool(t, "kcat")
	return channel{
		name, "kafka:" + name + "?brokers=" + k.Brokers,
		func() { testenv.Run(t, ".", nil, kcat, "-P", "-b", k.Brokers, "-t", name, "lab-result.json") },
		func() string { return string(k.Read(name, 1)[0].Value) },
	}
}

func onKafka(t *testing.T) channel       { return topic(t, testenv.NewKafka(t)) }
func onSecondKafka(t *testing.T) channel { return topic(t, testenv.SecondKafka(t)) }

func onRabbit(t *testing.T) channel {
	r := testenv.NewRabbit(t)
	name := r.Reserve()
	return channel{
		name, "amqp:queue:" + name,
		func() { r.Publish(name, client.Publishing{Body: labResult}) },
		func() string { return string(r.Read(name, 1)[0].Body) },
	}
}

func TestOnBrokers(t *testing.T) {
	testenv.Need(t, "KAFKA_BROKERS")
	runner := testenv.BuildRunner(t)
	starts := map[string]func(t *testing.T, source, observer, emr string){
		"Go": func(t *testing.T, source, observer, emr string) {
			routetest.New(t, route.With(all.Components(nil, nil, nil)...)).Start(lab(source, observer, emr, []byte("a key for the tests alone")))
		},
		"YAML": func(t *testing.T, source, observer, emr string) {
			p := testenv.Start(t, runner, "run", testenv.Root("examples", "lab"), "--set", "source="+source, "--set", "observer="+observer, "--set", "emr="+emr)
			t.Cleanup(func() {
				if status := p.Signal(syscall.SIGTERM); status != 0 || strings.Contains(p.Log.String(), "García") {
					t.Errorf("after SIGTERM the exit status is %d", status)
				}
			})
		},
	}
	for name, on := range map[string][3]func(*testing.T) channel{
		"Kafka":                   {onKafka, onKafka, onKafka},
		"RabbitMQ":                {onRabbit, onRabbit, onRabbit},
		"Kafka to RabbitMQ":       {onKafka, onRabbit, onRabbit},
		"RabbitMQ to Kafka":       {onRabbit, onKafka, onKafka},
		"tap to a second cluster": {onKafka, onSecondKafka, onKafka},
	} {
		for language, start := range starts {
			t.Run(name+"/"+language, func(t *testing.T) {
				source, observer, emr := on[0](t), on[1](t), on[2](t)
				start(t, source.uri, observer.uri, emr.uri)
				source.write()
				if got := emr.read(); got != string(labResult) {
					t.Errorf("the medical record system got\n%s", got)
				}
				expectCopy(t, observer.read(), source.name)
			})
		}
	}
}

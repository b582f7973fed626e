package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/IBM/sarama"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/internal/testenv"
)

const (
	invoice         = `{"id":"INV-1","buyer":{"name":"Ana Li"},"iban":"ES9121000418450200051332","total":10.50}`
	redactedInvoice = `{"id":"INV-1","buyer":{},"total":10.50}`
)

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	testenv.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestATapFileOnKafka(t *testing.T) {
	t.Parallel()
	k := testenv.SecondKafka(t) // it creates no topics, so a missing one is an observer that is down
	source, lake, audit, kpi, group := k.Topic(2), k.Topic(2), k.Topic(2), testenv.Name("kpi"), testenv.Name("group")
	file := writeFile(t, "tap.yaml", strings.NewReplacer(
		"edi.canonical.invoic.canonical", source, "lake.invoic.raw", lake, "audit.invoic.replay", audit, "kpi.invoic.live", kpi, "tap-fanout", group,
	).Replace(string(testenv.Must(os.ReadFile(testenv.Root("examples", "invoices", "tap-config.yaml"))))))
	k.Produce(&sarama.ProducerMessage{Topic: source, Value: sarama.StringEncoder(invoice)}) // before any group exists
	p := testenv.Start(t, testenv.BuildRunner(t), "run", file, "--set", "camel.component.kafka.brokers="+k.Brokers)
	expect := func(observer string) {
		if got := k.Read(observer, 1); len(got) != 1 || string(got[0].Value) != redactedInvoice {
			t.Errorf("an observer got %d records, the first %s", len(got), got[0].Value)
		}
	}
	expect(lake)
	expect(audit)
	testenv.Eventually(t, "the observer that is down to lag", func() bool { return strings.Contains(p.Log.String(), "stuck") })
	testenv.Check(t, k.Admin.CreateTopic(kpi, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))
	expect(kpi)
	if status, groups := p.Signal(syscall.SIGTERM), testenv.Must(k.Admin.ListConsumerGroups()); status != 0 || groups[group+"."+lake] == "" {
		t.Errorf("the exit status is %d, and the groups are %v", status, groups)
	}
}

func TestATapFileOnRabbitMQWithObserversOfTheirOwn(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	source, lake, whole, group := r.Reserve(), r.Reserve(), r.Reserve(), testenv.Name("group")
	file := writeFile(t, "tap.yaml", fmt.Sprintf(`
tap:
  source_topic: amqp:topic:%s
  consumer_group: %s
  pii_redaction: enabled
  observer_topics:
    - amqp:queue:%s
    - uri: amqp:queue:%s
      redact: none
      when: body.total > 10
`, source, group, lake, whole))
	p := testenv.Start(t, testenv.BuildRunner(t), "run", file)
	for _, body := range []string{`{"total":1}`, invoice} {
		testenv.Check(t, r.Channel.Publish(source, "", false, false, amqp.Publishing{Body: []byte(body)}))
	}
	if got := string(r.Read(lake, 2)[1].Body) + string(r.Read(whole, 1)[0].Body); got != redactedInvoice+invoice {
		t.Errorf("the observers got %s", got)
	}
	p.Signal(syscall.SIGTERM)
	for _, observer := range []string{lake, whole} {
		if left := r.Count(group + "." + observer); left != 0 {
			t.Errorf("an observer's queue has %d messages", left)
		}
		testenv.Must(r.Channel.QueueDelete(group+"."+observer, false, false, false))
	}
}

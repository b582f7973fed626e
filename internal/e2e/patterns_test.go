package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/testenv"
)

// A job is a route between two topics, with a state folder that outlasts its runners.
type job struct {
	*testenv.Kafka
	in, out string
	args    []string
}

// newJob fills in IN and OUT in the steps.
func newJob(t *testing.T, steps string) job {
	t.Parallel()
	k := testenv.NewKafka(t)
	j := job{Kafka: k, in: k.Topic(1), out: k.Topic(1)}
	routes := "- from:\n    uri: kafka:IN?autoOffsetReset=earliest&sessionTimeoutMs=6000&groupId=IN\n    steps:" + steps
	routes = strings.NewReplacer("IN", j.in, "OUT", j.out).Replace(routes)
	j.args = []string{testenv.BuildRunner(t), "run", writeFile(t, "routes.yaml", routes), "--state", t.TempDir()}
	return j
}

func (j job) produce(from, to int) {
	var records []*sarama.ProducerMessage
	for n := from; n < to; n++ {
		records = append(records, &sarama.ProducerMessage{Topic: j.in, Value: sarama.StringEncoder(strconv.Itoa(n))})
	}
	j.Produce(records...)
}

func TestAnAggregateOf100000SurvivesKills(t *testing.T) {
	const count = 100_000
	j := newJob(t, fmt.Sprintf(`
      - aggregate:
          correlationExpression: {constant: all}
          aggregationStrategy: "#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy"
          completionSize: %d
          steps:
            - to: kafka:OUT
`, count))
	j.produce(0, count-1) // so the group is open at each kill
	for _, saved := range []int{count / 5, count / 2} {
		p := testenv.Start(t, j.args...)
		testenv.Eventually(t, "members to be saved", func() bool { return j.Committed(j.in, j.in) > saved })
		p.Signal(syscall.SIGKILL)
	}
	j.produce(count-1, count)
	p := testenv.Start(t, j.args...)
	var members []string
	testenv.Check(t, json.Unmarshal(j.Read(j.out, 1)[0].Value, &members))
	for n, member := range members {
		if member != strconv.Itoa(n) {
			t.Fatalf("member %d is %s", n, member)
		}
	}
	if status := p.Signal(syscall.SIGTERM); status != 0 || len(members) != count || j.Count(j.out) != 1 || j.Committed(j.in, j.in) != count {
		t.Errorf("exit status %d, with %d groups, %d members and %d committed", status, j.Count(j.out), len(members), j.Committed(j.in, j.in))
	}
}

func TestAKillInTheMiddleOfASplitLosesNoPart(t *testing.T) {
	const parts = 400
	j := newJob(t, `
      - split:
          tokenize: ","
          steps:
            - delay: {expr: 'body == "200" ? {{wait}} : 0'}
            - to: kafka:OUT
`)
	var all []string
	for n := range parts {
		all = append(all, strconv.Itoa(n))
	}
	j.Produce(&sarama.ProducerMessage{Topic: j.in, Value: sarama.StringEncoder(strings.Join(all, ","))})
	p := testenv.Start(t, append(j.args, "--set", "wait=25000")...)
	j.Read(j.out, 10)
	p.Signal(syscall.SIGKILL)
	if sent := j.Count(j.out); sent >= parts {
		t.Fatal("the split had finished before the kill")
	}
	testenv.Run(t, t.TempDir(), nil, append(j.args, "--set", "wait=0", "--max-messages", "1")...)
	records := j.Read(j.out, parts)
	for n, r := range records[len(records)-parts:] {
		if string(r.Value) != all[n] {
			t.Fatalf("part %d is %s", n, r.Value)
		}
	}
}

func TestE1AKillAfterTheKeyIsSeenAndBeforeTheSendIsSafe(t *testing.T) {
	j := newJob(t, `
      - idempotentConsumer:
          simple: ${body}
          steps:
            - log: the key is new
            - delay: {constant: "{{wait}}"}
            - to: kafka:OUT
`)
	j.produce(0, 1)
	p := testenv.Start(t, append(j.args, "--set", "wait=25s")...)
	testenv.Eventually(t, "the key to be seen", func() bool { return strings.Contains(p.Log.String(), "the key is new") })
	p.Signal(syscall.SIGKILL)
	for range 2 { // the second run gets only a repeat
		testenv.Run(t, t.TempDir(), nil, append(j.args, "--set", "wait=0", "--max-messages", "1")...)
		if sent := j.Count(j.out); sent != 1 {
			t.Fatalf("%d were sent, want 1", sent)
		}
		j.produce(0, 1)
	}
}

func TestE5ABrokerThatIsDownIsFailedOver(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]string{
		"failover": `
      - loadBalance:
          failoverLoadBalancer: {}
          steps:
            - to: kafka:never?brokers=DOWN
            - to: kafka:OUT
`, "breaker": `
      - circuitBreaker:
          steps:
            - to: amqp:queue:never?url=amqp://DOWN/
          onFallback:
            steps:
              - to: kafka:OUT
`} {
		t.Run(name, func(t *testing.T) {
			down := testenv.NewProxy(t, "127.0.0.1:0", "")
			down.Set(testenv.Down)
			j := newJob(t, strings.ReplaceAll(steps, "DOWN", down.Address))
			j.produce(0, 20)
			testenv.Run(t, t.TempDir(), nil, append(j.args, "--max-messages", "20")...)
			for n, r := range j.Read(j.out, 20) {
				if string(r.Value) != strconv.Itoa(n) {
					t.Fatalf("message %d is %s", n, r.Value)
				}
			}
		})
	}
}

package bench

import (
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/internal/testenv"
)

const benthos, benthosVersion = "github.com/redpanda-data/benthos/v4/cmd/benthos", "@v4.60.0"

var chartTo = flag.String("chart", "", "write a chart of the rates on Kafka to this SVG `file`")

// result is a lab result of 1 KB, with a patient and a doctor to redact.
func result(n int) (key, body string) {
	values := strings.Repeat(fmt.Sprintf(`,{"display":"Hemoglobin","value":%d.%d,"unit":"g/dL","interpretation":"normal"}`, 10+n%7, n%10), 8)
	return fmt.Sprint("P-", n%1000), fmt.Sprintf(`{"resourceType":"DiagnosticReport","id":"LR-2026-%07d","category":"LAB","code":{"text":"Complete Blood Count"},`+
		`"subject":{"reference":"Patient/P-%d","display":"María García López"},"issued":"2026-04-07T14:32:15Z","performer":{"display":"Lab Central - Hospital Norte"},`+
		`"result":[%s],"requestedBy":{"reference":"Practitioner/DR-4521","display":"Dr. Alejandro Ruiz"},"status":"final"}`, n, n%1000, values[1:])
}

func fill(k *testenv.Kafka, topic string, count int) {
	var records []*sarama.ProducerMessage
	for n := range count {
		key, body := result(n)
		if records = append(records, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(body)}); len(records) == 20_000 || n == count-1 {
			k.Produce(records...)
			records = nil
		}
	}
}

// programs has the contenders' binaries, and Camel's classes.
type programs string

func build(b *testing.B) programs {
	bin, peers := b.TempDir(), testenv.Root("internal/bench/peers")
	testenv.Run(b, testenv.Root(), nil, "go", "build", "-o", bin, "./cmd/sakia", "./internal/bench/direct")
	testenv.Run(b, testenv.Root(), nil, "go", "build", "-o", bin+"/sakia-router", "-ldflags=-X github.com/sakia-go/sakia/internal/private.Driver=router", "./cmd/sakia")
	testenv.Run(b, peers, nil, "go", "build", "-o", bin)
	for _, args := range []string{"go mod init peer", "go get " + benthos + benthosVersion, "go build " + benthos} {
		testenv.Run(b, bin, nil, strings.Fields(args)...)
	}
	testenv.Check(b, os.CopyFS(bin, os.DirFS(peers+"/camel")))
	testenv.Run(b, bin, nil, testenv.Tool(b, "mvn"), "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib")
	testenv.Run(b, bin, nil, testenv.Tool(b, "javac"), "-cp", "lib/*", "Jobs.java")
	return programs(bin)
}

func (p programs) run(name, program string, args ...string) contender {
	return contender{name, append([]string{filepath.Join(string(p), program)}, args...)}
}

func (p programs) sakia(name, scheme string, settings ...string) contender {
	return p.run(name, "sakia", append([]string{"run", testenv.Root("internal/bench/tap.yaml"), "--set", "scheme=" + scheme, "--set", "camel.component.kafka.autoOffsetReset=earliest"}, settings...)...)
}

func (p programs) camel(name, job string) contender {
	return contender{name, []string{"java", "-XX:+UseParallelGC", "-cp", fmt.Sprintf("%s:%[1]s/lib/*", p), "Jobs", job}}
}

// BenchmarkPeers prints a table for each job. Run it with -benchtime 1x.
func BenchmarkPeers(b *testing.B) {
	p := build(b)
	for _, partitions := range []int{1, 6} {
		b.Run(fmt.Sprint("kafka-", partitions), func(b *testing.B) {
			onRouter := p.sakia("Sakia, on a Router", "kafka:")
			onRouter.command[0] += "-router"
			all := contest(b, onKafka(b, partitions, 600_000),
				p.sakia("Sakia", "kafka:"), onRouter, p.sakia("Sakia, phi", "kafka:", "--set", "redact=phi"),
				p.sakia("Sakia, durable", "kafka:", "--set", "delivery=durable"), p.run("bare sarama", "peers", "sarama"),
				p.camel("Camel, batches", "batch"), p.camel("Camel", "kafka"), p.run("stock Watermill", "peers", "watermill-kafka"))
			if *chartTo != "" {
				testenv.Check(b, os.WriteFile(*chartTo, chart(fmt.Sprintf("Kafka → tap → Kafka, %d partitions: messages a second", partitions), all), 0o600))
			}
		})
	}
	b.Run("rabbitmq", func(b *testing.B) {
		contest(b, onRabbit(b), p.sakia("Sakia", "amqp:queue:"),
			p.run("bare amqp091", "peers", "amqp091"), p.run("stock Watermill", "peers", "watermill-amqp"))
	})
	b.Run("memory", func(b *testing.B) {
		contest(b, inMemory, p.run("Sakia", "direct"), contender{"Sakia, GOGC=400", []string{"GOGC=400", string(p) + "/direct"}},
			p.camel("Camel", "memory"), p.run("Benthos", "benthos", "run", testenv.Root("internal/bench/peers/benthos.yaml")))
	})
}

func onKafka(b *testing.B, partitions, messages int) func() heat {
	k := testenv.NewKafka(b)
	source := k.Topic(partitions)
	fill(k, source, messages)
	return func() heat {
		main, tap := k.Topic(partitions), k.Topic(partitions)
		return heat{
			[]string{"SOURCE=" + source, "MAIN=" + main, "TAP=" + tap}, messages,
			func(*testenv.Process) (int, int) { return k.Count(main), k.Count(tap) },
			func() { _, _ = k.Admin.DeleteTopic(main), k.Admin.DeleteTopic(tap) }, // now, so that they do not fill the disk
		}
	}
}

func onRabbit(b *testing.B) func() heat {
	r, messages := testenv.NewRabbit(b), make([]amqp.Publishing, 60_000)
	for n := range messages {
		_, body := result(n)
		messages[n] = amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
	}
	return func() heat {
		source, main, tap := r.Queue(nil), r.Queue(nil), r.Queue(nil)
		r.Publish(source, messages...)
		return heat{
			[]string{"SOURCE=" + source, "MAIN=" + main, "TAP=" + tap}, len(messages),
			func(*testenv.Process) (int, int) { return r.Count(main), r.Count(tap) },
			func() {
				for _, queue := range []string{source, main, tap} {
					testenv.Must(r.Channel.QueueDelete(queue, false, false, false))
				}
			},
		}
	}
}

// inMemory reads the counts from a program's last line, or from Benthos's metrics.
func inMemory() heat {
	address := testenv.FreeAddress()
	_, body := result(1)
	return heat{[]string{"BODY=" + body, "ADDRESS=" + address}, math.MaxInt, func(p *testenv.Process) (int, int) {
		if lines := strings.Split(p.Out.String(), "\n"); len(lines) > 1 {
			return int(figure(lines[len(lines)-2], "originals ")), int(figure(lines[len(lines)-2], "copies "))
		}
		const sent = `output_sent\{label=\\"%s[^}]*\}":`
		metrics := get("http://" + address + "/metrics")
		return int(figure(metrics, fmt.Sprintf(sent, "originals"))), int(figure(metrics, fmt.Sprintf(sent, "copies")))
	}, func() {}}
}

// get returns nothing while the server is not up.
func get(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return string(testenv.Must(io.ReadAll(response.Body)))
}

func chart(title string, all []standing) []byte {
	most := 0.0
	for _, s := range all {
		most = max(most, s.median(rate))
	}
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="640" height="%d" font-family="sans-serif" font-size="14">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/><text x="10" y="22" font-weight="bold">%s</text>`+"\n", 44+28*len(all), title)
	for i, s := range all {
		y, width, colour := 38+28*i, 420*s.median(rate)/most, "#9aa5b1"
		if strings.HasPrefix(s.name, "Sakia") {
			colour = "#0d9488"
		}
		svg = fmt.Appendf(svg, `<text x="10" y="%d">%s</text><rect x="145" y="%d" width="%.0f" height="20" fill="%s"/><text x="%.0f" y="%[1]d">%[7]s</text>`+"\n",
			y+15, s.name, y, width, colour, 151+width, rounded(s.median(rate)))
	}
	return append(svg, "</svg>\n"...)
}

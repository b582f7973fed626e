package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/testenv"
)

// BenchmarkShapes compares routes from Kafka with the one that has a single send. It counts the main flow's sends, each
// of 1 KB. Run it with -benchtime 1x.
func BenchmarkShapes(b *testing.B) {
	const sends = 1_200_000
	k, sakia := testenv.NewKafka(b), testenv.BuildRunner(b)
	single, tens := k.Topic(1), k.Topic(1)
	fill(k, single, sends)
	for n := 0; n < sends; {
		var records []*sarama.ProducerMessage
		for range 1000 {
			key, body := result(n)
			n, records = n+10, append(records, &sarama.ProducerMessage{Topic: tens, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(strings.Repeat(body+"\n", 10))})
		}
		k.Produce(records...)
	}
	hung := testenv.NewProxy(b, "127.0.0.1:0", k.Brokers)
	hung.Set(testenv.Stalled)

	const send = `to: "kafka:{{env:MAIN}}"`
	shape := func(name, source, steps string) contender {
		file := routeFile(b, fmt.Sprintf(`- route: {id: "{{env:MAIN}}", from: {uri: "kafka:%s?autoOffsetReset=earliest", steps: [%s]}}`, source, steps))
		return contender{name: name, command: []string{sakia, "run", file}}
	}
	contest(b, func() heat {
		main, second, tap := k.Topic(1), k.Topic(1), k.Topic(1)
		return heat{
			[]string{"MAIN=" + main, "SECOND=" + second, "TAP=" + tap}, sends,
			func(*testenv.Process) (int, int) { n := k.Count(main) + k.Count(second); return n, n },
			func() { _, _, _ = k.Admin.DeleteTopic(main), k.Admin.DeleteTopic(second), k.Admin.DeleteTopic(tap) },
		}
	},
		shape("one send", single, send),
		shape("two sends", single, `to: "kafka:{{env:SECOND}}", `+send),
		shape("a split in ten", tens, `split: {tokenize: "\n", steps: [`+send+`]}`),
		shape("a hung tap", single, `wireTap: "kafka:nowhere?brokers=`+hung.Address+`", `+send),
		shape("a slow tap", single, `wireTap: {uri: "kafka:{{env:TAP}}", steps: [delay: {constant: 10}]}, `+send))
}

// BenchmarkExactlyOnce compares a route from Kafka to Kafka with and without transactions. It counts the records, each of
// 1 KB, that a reader of committed ones can get. Run it with -benchtime 1x.
func BenchmarkExactlyOnce(b *testing.B) {
	const count = 1_200_000
	k, sakia := testenv.NewKafka(b), testenv.BuildRunner(b)
	for _, partitions := range []int{1, 6} {
		b.Run(fmt.Sprint(partitions, " partitions"), func(b *testing.B) {
			source := k.Topic(partitions)
			fill(k, source, count)
			job := func(name, option, tap string) contender {
				const route = `- route: {id: "{{env:MAIN}}", from: {uri: "kafka:%s?autoOffsetReset=earliest%s", steps: [%s to: "kafka:{{env:MAIN}}"]}}`
				return contender{name: name, command: []string{sakia, "run", routeFile(b, fmt.Sprintf(route, source, option, tap))}}
			}
			const once, tap = "&exactlyOnce=true", `wireTap: {uri: "kafka:{{env:TAP}}", delivery: block},`
			contest(b, func() heat {
				main, copies := k.Topic(partitions), k.Topic(partitions)
				return heat{
					[]string{"MAIN=" + main, "TAP=" + copies}, count,
					func(*testenv.Process) (int, int) { n := k.Stable(main); return n, n },
					func() { _, _ = k.Admin.DeleteTopic(main), k.Admin.DeleteTopic(copies) },
				}
			}, job("at least once", "", ""), job("exactly once", once, ""), job("at least once, tapped", "", tap), job("exactly once, tapped", once, tap))
		})
	}
}

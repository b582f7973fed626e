package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// A wiring is a dialer that shows a test every request, and can lose the answer to one.
type wiring struct {
	// onWrite says whether to cut the connection once the answer to this request has come.
	onWrite func(c net.Conn, request []byte) bool
}

func (w wiring) component() route.Option {
	config := sarama.NewConfig()
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, w
	config.Metadata.Full = false
	return route.With(kafka.New(kafka.Config(config)))
}

func (w wiring) Dial(network, addr string) (net.Conn, error) {
	c, err := net.Dial(network, addr)
	return &wire{Conn: c, wiring: w}, err
}

type wire struct {
	net.Conn
	wiring
	doomed atomic.Bool
}

func (w *wire) Write(p []byte) (int, error) {
	w.doomed.Store(w.onWrite(w.Conn, p))
	return w.Conn.Write(p)
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if w.doomed.Load() {
		return 0, errors.Join(errors.New("cut"), w.Close())
	}
	return n, err
}

func isProduce(request []byte) bool { return len(request) > 6 && request[4] == 0 && request[5] == 0 }

func TestK3RecordsLandOnceAndInOrderWhileTheLeaderMoves(t *testing.T) {
	t.Parallel()
	k := testenv.SecondKafka(t)
	in := k.Topic(1)
	out := k.Create(&sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: map[int32][]int32{0: {1, 2}}})
	var requests, lost atomic.Int32
	loseAnswers := wiring{func(_ net.Conn, request []byte) bool {
		return isProduce(request) && requests.Add(1)%7 == 0 && lost.Add(1) > 0
	}}
	h, log := harness(t, k, loseAnswers.component())
	h.Start(dsl.From("kafka:" + in + "?inFlight=100").To("kafka:" + out))

	sent := 0
	feed := func() {
		var records []*sarama.ProducerMessage
		for range 1000 {
			key := sarama.StringEncoder(fmt.Sprint(sent / 2))
			records = append(records, &sarama.ProducerMessage{Topic: in, Key: key, Value: key}, &sarama.ProducerMessage{Topic: in, Key: key})
			sent += 2
		}
		k.Produce(records...)
	}
	for _, replicas := range [][]int32{{2, 1}, {1, 2}, {2, 1}} {
		feed()
		testenv.Check(t, k.Admin.AlterPartitionReassignments(out, [][]int32{replicas}))
		testenv.Eventually(t, "the leader to move", func() bool {
			_, _ = k.Admin.ElectLeaders(sarama.PreferredElection, map[string][]int32{out: {0}})
			_ = k.Client.RefreshMetadata(out)
			leader, err := k.Client.Leader(out, 0)
			return err == nil && leader.ID() == replicas[0]
		})
	}
	feed()
	k.Read(out, sent)
	testenv.Check(t, h.Stop())
	records := k.Read(out, 0)
	for i, r := range records {
		if string(r.Key) != fmt.Sprint(i/2) || (r.Value == nil) != (i%2 == 1) {
			t.Fatalf("record %d has the key %s and the value %q", i, r.Key, r.Value)
		}
	}
	if len(records) != sent || lost.Load() == 0 || strings.Contains(log.String(), "stuck") {
		t.Errorf("got %d of %d records, with %d answers lost; no step may have failed", len(records), sent, lost.Load())
	}
}

func TestK4OnlyTheLargeRecordFails(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	in, out, dead := k.Topic(1), k.Topic(1, "max.message.bytes=102400"), k.Topic(1)
	var records []*sarama.ProducerMessage
	for n := range 1000 {
		key, body := testenv.Numbered(n, 1024)
		if records = append(records, text(in, body)); n == 500 {
			records = append(records, text(in, strings.Repeat("x", 200<<10)))
		}
		records[n+min(n/501, 1)].Key = sarama.StringEncoder(key)
	}
	k.Produce(records...)
	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:" + in + "?groupId=" + in).DeadLetterChannel("kafka:" + dead).To("kafka:" + out))
	awaitCommit(t, k, in, in, 1001)
	got := k.Read(out, 0)
	testenv.ExpectOnceInOrder(t, got, 1000)
	for n, r := range got {
		if testenv.NumberOf(r.Value) != n {
			t.Fatalf("message %d is in place %d", testenv.NumberOf(r.Value), n)
		}
	}
	letters := k.Read(dead, 0)
	if len(letters) != 1 || len(letters[0].Value) != 200<<10 || !bytes.Contains(letters[0].Headers[3].Value, []byte("too large")) {
		t.Errorf("there are %d dead letters, want the large record alone, with the reason", len(letters))
	}
}

func TestW1ATapSharesNoConnectionWithTheMainFlow(t *testing.T) {
	t.Parallel()
	const count = 5000
	k := testenv.SecondKafka(t)
	onFirstNode := &sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: map[int32][]int32{0: {1}}}
	in, out, copies := k.Topic(1), k.Create(onFirstNode), k.Create(onFirstNode)
	k.Fill(in, count, 100)
	for name, observer := range map[string]string{"directly": "kafka:" + copies, "through a route": "direct:observer"} {
		t.Run(name, func(t *testing.T) {
			// The tap's requests never get through, and whatever shared their connection would hang too.
			stalled, release := context.WithCancel(t.Context())
			var reached sync.Once
			tapHangs := make(chan struct{})
			h, _ := harness(t, k, wiring{func(_ net.Conn, request []byte) bool {
				if isProduce(request) && bytes.Contains(request[:min(len(request), 100)], []byte(copies)) {
					reached.Do(func() { close(tapHangs) })
					<-stalled.Done()
				}
				return false
			}}.component())
			defer release()
			afterTheTapHangs := dsl.Func(func(context.Context, *route.Exchange) error { <-tapHangs; return nil })
			group := testenv.Name("group")
			h.Start(
				dsl.From("kafka:"+in+"?groupId="+group).DeadLetterChannel("mock:dead").WireTap(observer).Process(afterTheTapHangs).To("kafka:"+out),
				dsl.From("direct:observer").To("kafka:"+copies),
			)
			awaitCommit(t, k, group, in, count)
			h.Mock("mock:dead").ExpectBodies()
			if ledger := h.Engine.Taps()[0].Ledger; ledger.Pending != count {
				t.Errorf("the ledger is %+v, want every copy still waiting", ledger)
			}
		})
	}
}

func TestW1ATapTopicWithNoLeaderLeavesTheMainFlowAlone(t *testing.T) {
	const count = 5000
	k := testenv.SecondKafka(t)
	on := func(node int32) *sarama.TopicDetail {
		return &sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: map[int32][]int32{0: {node}}}
	}
	main := testenv.NewKafka(t)
	in, out, copies := main.Topic(1), k.Create(on(1)), k.Create(on(2))
	main.Fill(in, count, 100)
	testenv.Brokers(t, "stop", "kafka2.2")
	restart := sync.OnceFunc(func() { testenv.Brokers(t, "start", "kafka2") })
	defer restart()

	h, _ := harness(t, k)
	h.Start(dsl.From("kafka:" + in + "?groupId=" + in + "&brokers=" + main.Brokers).WireTap("kafka:" + copies).To("kafka:" + out))
	awaitCommit(t, main, in, in, count)
	testenv.Eventually(t, "the tap's problem", func() bool { return len(h.Engine.Health().Problems) > 0 })
	if health, ledger := h.Engine.Health(), h.Engine.Taps()[0].Ledger; !health.Ready || ledger.Pending != count {
		t.Errorf("health is %+v and the ledger %+v", health, ledger)
	}
	restart()
	testenv.ExpectOnceInOrder(t, k.Read(out, count), count)
	testenv.ExpectOnceInOrder(t, k.Read(copies, count), count)
}

func TestAMissingTopicIsAnErrorAndAMissingBrokerIsWaitedFor(t *testing.T) {
	t.Parallel()
	k := testenv.SecondKafka(t)
	h, _ := harness(t, k)
	h.Start()
	if err := h.Engine.Send(t.Context(), "kafka:"+testenv.Name("missing"), route.NewExchange(nil)); !errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		t.Errorf("sending to a missing topic: %v", err)
	}
	closed := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	testenv.Check(t, closed.Close())
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if err := h.Engine.Send(ctx, "kafka:any?brokers="+closed.Addr().String(), route.NewExchange(nil)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("sending to a broker that is down: %v", err)
	}
}

func TestATopicThatIsMadeAnewWithFewerPartitionsIsFollowed(t *testing.T) {
	t.Parallel()
	k := testenv.SecondKafka(t)
	topic := k.Create(&sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: map[int32][]int32{0: {1}, 1: {1}, 2: {1}}})
	h, _ := harness(t, k)
	h.Start().Send("kafka:"+topic, "m")
	testenv.Check(t, k.Admin.DeleteTopic(topic))
	testenv.Eventually(t, "the topic to be made anew", func() bool {
		return k.Admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: map[int32][]int32{0: {1}}}, false) == nil
	})
	for key := range 10 {
		testenv.Eventually(t, "a send to pass", func() bool {
			ex := route.NewExchange([]byte("m"))
			ex.Headers.Add(route.KeyHeader, key)
			return h.Engine.Send(t.Context(), "kafka:"+topic, ex) == nil
		})
	}
}

func TestNoRequestIsAboveMaxRequestSize(t *testing.T) {
	t.Parallel()
	const most, overhead = 20_000, 1000
	k := testenv.NewKafka(t)
	in, out := k.Topic(1), k.Topic(6)
	k.Fill(in, 2000, 1000)
	h, _ := harness(t, k, wiring{func(_ net.Conn, request []byte) bool {
		if len(request) > most+overhead {
			t.Errorf("a request has %d bytes", len(request))
		}
		return false
	}}.component())
	to := fmt.Sprint("kafka:", out, "?maxRequestSize=", most)
	h.Start(dsl.From("kafka:" + in).To(to))
	testenv.ExpectOnceInOrder(t, k.Read(out, 2000), 2000)
	if err := h.Engine.Send(t.Context(), to, route.NewExchange(make([]byte, most))); !route.IsPermanent(err) {
		t.Errorf("a record that is too large gives %v", err)
	}
}

package kafka_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// A script is a broker that gives the answers that a real one gives only in rare moments. It passes every
// request on to the real broker, except those to produce, which it answers itself while it has answers left.
type script struct {
	mu      sync.Mutex
	answers []answer
	topic   string
	// sent has the producer's epoch and first sequence number in each batch, as epoch/sequence.
	sent []string
}

// An answer is an error code. If written is set, the real broker has taken the batch all the same.
type answer struct {
	code    sarama.KError
	written bool
	before  func()
}

func (s *script) component() route.Option {
	config := sarama.NewConfig()
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer, config.Metadata.Full = true, s, false
	return route.With(kafka.New(kafka.Config(config)))
}

func (s *script) Dial(network, addr string) (net.Conn, error) {
	broker, err := net.Dial(network, addr)
	if err != nil {
		return nil, err
	}
	client, own := net.Pipe()
	go func() {
		defer own.Close()
		defer broker.Close()
		for request := readFrame(own); request != nil; request = readFrame(own) {
			if _, err := own.Write(s.answer(broker, request)); err != nil {
				return
			}
		}
	}()
	return client, nil
}

func readFrame(c net.Conn) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(c, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(c, frame[4:]); err != nil {
		return nil
	}
	return frame
}

func (s *script) answer(broker net.Conn, request []byte) []byte {
	forward := func() []byte { _, _ = broker.Write(request); return readFrame(broker) }
	if !isProduce(request) {
		return forward()
	}
	// The topic's name is followed by the count of partitions, the partition, the size, and the batch.
	batch := request[bytes.Index(request, []byte(s.topic))+len(s.topic)+12:]
	s.mu.Lock()
	s.sent = append(s.sent, fmt.Sprint(binary.BigEndian.Uint16(batch[51:]), "/", binary.BigEndian.Uint32(batch[53:])))
	if len(s.answers) == 0 {
		s.mu.Unlock()
		return forward()
	}
	a := s.answers[0]
	s.answers = s.answers[1:]
	s.mu.Unlock()
	if a.written {
		forward()
	}
	if a.before != nil {
		a.before()
	}
	// Version 8 of the response, for partition 0 of one topic.
	body := binary.BigEndian.AppendUint16(append(slices.Clone(request[8:12]), 0, 0, 0, 1), uint16(len(s.topic)))
	body = binary.BigEndian.AppendUint16(append(append(body, s.topic...), 0, 0, 0, 1, 0, 0, 0, 0), uint16(a.code))
	body = append(append(body, make([]byte, 3*8+4)...), 0xff, 0xff, 0, 0, 0, 0)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func values(records []*sarama.ConsumerMessage) (all string) {
	for _, r := range records {
		all += string(r.Value)
	}
	return all
}

func TestTheProducerAgainstScriptedErrors(t *testing.T) {
	t.Parallel()
	const passes, fails, failsForGood = "", "fails", "fails for good"
	for name, tt := range map[string]struct {
		answers      []answer
		outcome      string
		sent, landed string
	}{
		"a leader that has moved": {[]answer{{code: sarama.ErrNotLeaderForPartition}, {code: sarama.ErrLeaderNotAvailable}}, passes, "0/0 0/0 0/0 0/1", "ab"},
		"damage on the way, a quota, a restart": {
			[]answer{{code: sarama.ErrInvalidMessage}, {code: sarama.ErrThrottlingQuotaExceeded}, {code: sarama.ErrBrokerNotAvailable}}, passes, "0/0 0/0 0/0 0/0 0/1", "ab",
		},
		"too few replicas":                       {[]answer{{code: sarama.ErrNotEnoughReplicas}, {code: sarama.ErrKafkaStorageError}}, passes, "0/0 0/0 0/0 0/1", "ab"},
		"too few replicas after the write":       {[]answer{{code: sarama.ErrNotEnoughReplicasAfterAppend, written: true}}, passes, "0/0 0/0 0/1", "ab"},
		"a time-out after the write":             {[]answer{{code: sarama.ErrRequestTimedOut, written: true}}, passes, "0/0 0/0 0/1", "ab"},
		"a repeat that the broker recognises":    {[]answer{{code: sarama.ErrDuplicateSequenceNumber, written: true}}, passes, "0/0 0/1", "ab"},
		"a producer that it has forgotten":       {[]answer{{code: sarama.ErrUnknownProducerID}}, passes, "0/0 1/0 1/1", "ab"},
		"a sequence that it does not expect":     {[]answer{{code: sarama.ErrOutOfOrderSequenceNumber}, {code: sarama.ErrInvalidProducerEpoch}}, passes, "0/0 1/0 2/0 2/1", "ab"},
		"a record that is not valid":             {[]answer{{code: sarama.ErrInvalidRecord}}, failsForGood, "0/0 1/0", "b"},
		"a record that is too large":             {[]answer{{code: sarama.ErrMessageSizeTooLarge}}, failsForGood, "0/0 1/0", "b"},
		"no right to write":                      {[]answer{{code: sarama.ErrTopicAuthorizationFailed}}, fails, "0/0 1/0", "b"},
		"a refusal after a try that was written": {[]answer{{code: sarama.ErrRequestTimedOut, written: true}, {code: sarama.ErrUnknown}}, fails, "0/0 0/0 1/0", "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := testenv.NewKafka(t)
			s := &script{answers: tt.answers, topic: k.Topic(1)}
			h, _ := harness(t, k, s.component())
			outcome := passes
			if err := h.Start().Engine.Send(t.Context(), "kafka:"+s.topic, route.NewExchange([]byte("a"))); route.IsPermanent(err) {
				outcome = failsForGood
			} else if err != nil {
				outcome = fails
			}
			h.Send("kafka:"+s.topic, "b")
			testenv.Check(t, h.Stop())
			if sent, landed := strings.Join(s.sent, " "), values(k.Read(s.topic, 1)); outcome != tt.outcome || sent != tt.sent || landed != tt.landed {
				t.Errorf("the send %q, after the batches %s, and %q have landed; want %+v", outcome, sent, landed, tt)
			}
		})
	}
}

func TestAnAbandonedRecordIsNotSentLate(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	owned, revoke := context.WithCancel(t.Context())
	s := &script{answers: []answer{{code: sarama.ErrNotLeaderForPartition, before: revoke}}, topic: k.Topic(1)}
	h, _ := harness(t, k, s.component())
	if err := h.Start().Engine.Send(owned, "kafka:"+s.topic, route.NewExchange([]byte("abandoned "))); !errors.Is(err, context.Canceled) {
		t.Fatalf("the send gives %v", err)
	}
	if h.Send("kafka:"+s.topic, "later"); values(k.Read(s.topic, 1)) != "later" {
		t.Errorf("the topic has %q", values(k.Read(s.topic, 1)))
	}
}

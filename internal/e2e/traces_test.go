package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestATraceCrossesKafkaAndAMQPAndACopyLinksToIt(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var exported []byte
	spans := map[string]*trace.Span{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var request collector.ExportTraceServiceRequest
		data := testenv.Must(io.ReadAll(r.Body))
		if exported = append(exported, data...); proto.Unmarshal(data, &request) != nil {
			t.Error("the export is not OTLP")
		}
		for _, s := range request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			spans[s.GetName()] = s
		}
	}))
	defer server.Close()

	const traceID, senderID = "41111111111111110000000000000001", "00f067aa0ba902b7" // the first looks like a card to redact
	k, queue := testenv.NewKafka(t), testenv.NewRabbit(t).Reserve()
	in, out, copies := k.Topic(1), k.Topic(1), k.Topic(1)
	k.Produce(&sarama.ProducerMessage{Topic: in, Value: sarama.StringEncoder(`{"patientName":"García"}`), Headers: []sarama.RecordHeader{
		{Key: []byte("traceparent"), Value: []byte("00-" + traceID + "-" + senderID + "-01")},
	}})
	testenv.Run(t, t.TempDir(), []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL}, testenv.BuildRunner(t), "run", "--max-messages", "2", writeFile(t, "r.yaml", fmt.Sprintf(`
- route: {id: a, from: {uri: "kafka:%s?autoOffsetReset=earliest&groupId=%[1]s", steps: [wireTap: {id: T, uri: "kafka:%s", redact: phi, delivery: durable}, to: "amqp:%s"]}}
- route: {id: b, from: {uri: "amqp:%[3]s", steps: [to: "kafka:%s"]}}
`, in, copies, queue, out)))

	mu.Lock()
	defer mu.Unlock()
	context := func(traceID, spanID []byte) string {
		return hex.EncodeToString(traceID) + "-" + hex.EncodeToString(spanID)
	}
	follow := func(parent, topic string, names ...string) {
		for _, name := range names {
			if s := spans[name]; context(s.GetTraceId(), s.GetParentSpanId()) != parent {
				t.Fatalf("%s is not a child of %s: %v", name, parent, spans)
			}
			parent = context(spans[name].GetTraceId(), spans[name].GetSpanId())
		}
		if !slices.ContainsFunc(k.Read(topic, 1)[0].Headers, func(h *sarama.RecordHeader) bool { return string(h.Value) == "00-"+parent+"-01" }) {
			t.Errorf("the record on %s does not name %s as its parent", topic, parent)
		}
	}
	follow(traceID+"-"+senderID, out, "route a", "send amqp:"+queue, "route b", "send kafka:"+out)
	tap := spans["tap T"]
	follow(context(tap.GetTraceId(), nil), copies, "tap T", "send kafka:"+copies)
	if links := tap.GetLinks(); len(links) != 1 || context(links[0].GetTraceId(), links[0].GetSpanId()) != context(spans["route a"].GetTraceId(), spans["route a"].GetSpanId()) {
		t.Errorf("the copy's span has the links %v", links)
	}
	if strings.Contains(string(exported), "García") {
		t.Error("a span has text from the body")
	}
}

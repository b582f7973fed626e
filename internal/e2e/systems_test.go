package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

const admissions = `
import asyncio, sys, hl7, hl7.client, hl7.mllp
async def listen(reader, writer):
    while not reader.at_eof():
        block = await reader.readblock()
        got.append(block)
        writer.writemessage(hl7.parse(block.decode()).create_ack())
def send():
    with hl7.client.MLLPClient("127.0.0.1", int(sys.argv[1].split(":")[1])) as client:
        return [hl7.parse(client.send_message(m).strip(b"\x0b\x1c\r").decode())["MSA.1"] for m in sent]
async def main():
    await hl7.mllp.start_hl7_server(listen, *sys.argv[2].split(":"))
    print(set(await asyncio.to_thread(send)), got == sent, flush=True)
    __import__("os")._exit(0)
got, sent = [], [f"MSH|^~\\&|ADT|NORTE|EMR|NORTE|20260407143200||ADT^A01|C{n}|P|2.5\rPID|1||MRN-70{n}^^^NORTE||Szabó^Amaia||19800203|F|||12 Larkspur Row\rPV1|1|I|W{n % 2}\r".encode() for n in range(50)]
asyncio.run(main())`

func TestAdmissionsOverMLLPReachAListenerAndTwoLakes(t *testing.T) {
	in, listener, moto, dir := testenv.FreeAddress(), testenv.FreeAddress(), testenv.FreeAddress(), t.TempDir()
	testenv.Moto(t, moto)
	testenv.Boto(t, "bucket('hospital')")
	p := testenv.Start(t, testenv.BuildRunner(t), "run", "--set", "camel.component.aws2-s3.forcePathStyle=true", writeFile(t, "routes.yaml", fmt.Sprintf(`
- from:
    uri: mllp:%s
    steps:
      - wireTap: {id: folder, uri: "lake:%s", redact: phi, delivery: durable}
      - wireTap: {id: s3, uri: "lake:admissions?to=aws2-s3:hospital", redact: phi, delivery: durable}
      - to: mllp:%s`, in, dir, listener)))
	if got := testenv.Run(t, dir, nil, testenv.Python(t), "-c", admissions, in, listener); got != "{'AA'} True\n" {
		t.Errorf("the acknowledgements, and whether the originals have arrived unchanged: %s", got)
	}
	p.Signal(syscall.SIGTERM)
	for _, lake := range []string{dir, "s3://hospital/admissions"} {
		got := testenv.DuckDB(t, "SELECT regexp_extract(body, 'ADT.A01'), count(*), string_agg(concat(body, headers, message_id)) FROM '"+lake+"/*/*.parquet' GROUP BY ALL")
		if !strings.HasPrefix(got, "ADT^A01,50,") || identifierIn(got) != "" {
			t.Errorf("%s has %.400q", lake, got)
		}
	}
}

func TestDurableTapsToAWSOutlastARestartOfTheEmulator(t *testing.T) {
	const half = 150
	k, address := testenv.NewKafka(t), testenv.FreeAddress()
	in, out := k.Topic(1), k.Topic(1)
	// The emulator forgets everything, so it is kept out of reach until it has been set up again.
	front, outage := testenv.Outage(t, "127.0.0.1:0", address)
	start := func() *testenv.Process {
		defer testenv.Boto(t, `stream('copies'); sns.subscribe(TopicArn=sns.create_topic(Name='copies')['TopicArn'], Protocol='sqs', Endpoint=queue('copies'))`)
		return testenv.Moto(t, address)
	}
	moto := start()
	i := startInstance(t, fmt.Sprintf(`
- from:
    uri: kafka:%s?autoOffsetReset=earliest
    steps:
      - wireTap: {id: sns, uri: "aws2-sns:copies?uriEndpointOverride=http://%s", delivery: durable}
      - wireTap: {id: firehose, uri: "aws2-kinesis-firehose:copies?appendNewLine=true&uriEndpointOverride=http://%[2]s", delivery: durable}
      - to: kafka:%s`, in, front, out))
	expect := func(from int) {
		testenv.Eventually(t, "the copies", func() bool {
			return strings.Count(i.sakia("ctl", "taps", "--format", "json"), fmt.Sprintf(`"delivered": %d,`, from+half)) == 2
		})
		got := testenv.Boto(t, fmt.Sprintf(`
want, queued, stored = list(range(%d, %d)), [], []
while page := sqs.receive_message(QueueUrl='copies', MaxNumberOfMessages=10, VisibilityTimeout=600).get('Messages'):
    queued += [json.loads(json.loads(m['Body'])['Message'])['n'] for m in page]
for o in s3.list_objects_v2(Bucket='copies')['Contents']:
    stored += [json.loads(line)['n'] for line in s3.get_object(Bucket='copies', Key=o['Key'])['Body'].iter_lines()]
print(sorted(queued) == want, sorted(stored) == want)`, from, from+half))
		if got != "True True\n" {
			t.Errorf("whether SQS and S3 have each copy from %d on: %s", from, got)
		}
	}
	k.Fill(in, half, 100)
	expect(0)

	moto.Signal(syscall.SIGKILL)
	k.FillFrom(in, half, 2*half, 100)
	k.Read(out, 2*half)
	testenv.Eventually(t, "the outage to be reported", func() bool { return strings.Contains(i.Log.String(), "tap firehose: aws2-kinesis-firehose:copies") })
	restore := outage()
	start()
	restore()
	expect(half)
}

func TestATapFileOnSNSTakesNothingFromTheTopicsReaders(t *testing.T) {
	testenv.Moto(t, testenv.FreeAddress())
	testenv.Boto(t, `sns.subscribe(TopicArn=sns.create_topic(Name='orders')['TopicArn'], Protocol='sqs', Endpoint=queue('theirs'))`)
	p := testenv.Start(t, testenv.BuildRunner(t), "run", writeFile(t, "tap.yaml", "tap: {source_topic: 'aws2-sns:orders', pii_redaction: enabled, observer_topics: ['stream:out', 'stream:err']}"))
	theirs := testenv.Boto(t, `sns.publish(TopicArn=sns.create_topic(Name='orders')['TopicArn'], Message='{"n":1,"email":"amaia@buyers.example"}')
print(sqs.receive_message(QueueUrl='theirs')['Messages'][0]['Body'])`)
	testenv.Eventually(t, "both observers", func() bool { return p.Out.String() == `{"n":1}`+"\n" && strings.Contains(p.Log.String(), `{"n":1}`) })
	if !strings.Contains(theirs, "amaia") {
		t.Errorf("the topic's own reader has got %s", theirs)
	}
}

func TestARestBlockAndTheBuiltInKamelets(t *testing.T) {
	t.Parallel()
	address, k := testenv.FreeAddress(), testenv.NewKafka(t)
	topic := k.Topic(1)
	p := testenv.Start(t, testenv.BuildRunner(t), "run", writeFile(t, "routes.yaml", fmt.Sprintf(`
- restConfiguration: {component: platform-http, host: 127.0.0.1, port: %s, contextPath: /api, bindingMode: json}
- rest:
    path: /orders
    get: [{path: "/{id}", to: "direct:one"}]
    post: [{to: {uri: "kamelet:kafka-sink", parameters: {topic: %s, bootstrapServers: "%s"}}}]
- from: {uri: "direct:one", steps: [setBody: {expr: "{id: headers.id}"}]}
- from: {uri: "kamelet:timer-source?message=hello&period=50&repeatCount=3", steps: [to: "kamelet:http-sink?url=http://%s/api/orders"]}
- from: {uri: "kamelet:kafka-source?topic=%[2]s&bootstrapServers=%[3]s&autoOffsetReset=earliest", steps: [to: "kamelet:log-sink"]}`, address[len("127.0.0.1:"):], topic, k.Brokers, address)))
	testenv.Eventually(t, "three in the log", func() bool { return strings.Count(p.Log.String(), "hello") == 3 })
	reply, err := http.Get("http://" + address + "/api/orders/7")
	testenv.Check(t, err)
	defer reply.Body.Close()
	if body := string(testenv.Must(io.ReadAll(reply.Body))); body != `{"id":"7"}` || reply.Header.Get("Content-Type") != "application/json" {
		t.Errorf("the reply is %s, with %v", body, reply.Header)
	}
}

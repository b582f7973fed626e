package all_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// No emulator fails a part of a batch, so this server does, as the references of the three services have it.
func TestOnlyTheFailedPartOfABatchIsSentAgain(t *testing.T) {
	for uri, limit := range map[string]int{"aws2-sqs:q": 10, "aws2-eventbridge:b": 10, "aws2-kinesis-firehose:s": 500} {
		var mu sync.Mutex
		var taken []string
		tries := map[string]int{}
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			type entry struct {
				ID, MessageBody, Detail string
				Data                    []byte
			}
			var in struct{ Entries, Records []entry }
			testenv.Must(0, json.NewDecoder(r.Body).Decode(&in))
			mu.Lock()
			defer mu.Unlock()
			var good, bad, each []string
			for i, e := range append(in.Entries, in.Records...) {
				body := e.MessageBody + e.Detail + string(e.Data)
				if tries[body]++; i >= limit {
					t.Errorf("%s has a batch of more than %d", uri, limit)
				} else if strings.HasSuffix(body, "7}") && tries[body] == 1 {
					bad, each = append(bad, fmt.Sprintf(`{"Id":%q,"Code":"InternalError","SenderFault":false}`, e.ID)), append(each, `{"ErrorCode":"ThrottlingException"}`)
				} else {
					taken, good, each = append(taken, body), append(good, fmt.Sprintf(`{"Id":%q}`, e.ID)), append(each, `{}`)
				}
			}
			fmt.Fprintf(w, `{"QueueUrl":"q","Successful":[%s],"Failed":[%s],"Entries":[%s],"RequestResponses":[%[3]s]}`, strings.Join(good, ","), strings.Join(bad, ","), strings.Join(each, ","))
		})
		t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
		h := harness(t).Start(dsl.From("direct:in").Split(dsl.Expr("map(1..60, ({n: #}))"), dsl.Steps().To(uri+"?region=eu-west-1&accessKey=test&secretKey=test&uriEndpointOverride="+url)))
		h.Send("direct:in", nil)
		if slices.Sort(taken); len(taken) != 60 || len(slices.Compact(taken)) != 60 || tries[`{"n":17}`] != 2 {
			t.Errorf("%s has taken %v", uri, taken)
		}
	}
}

func TestAMessageThatTakesLongIsKeptFromOtherReaders(t *testing.T) {
	moto := testenv.FreeAddress()
	testenv.Moto(t, moto)
	for name, uri := range map[string]string{
		"sqs": "aws2-sqs:slow?autoCreateQueue=true&visibilityTimeout=3&waitTimeSeconds=1&uriEndpointOverride=http://" + moto, "service bus": "azure-servicebus:slow?" + connection(serviceBus(t)),
	} {
		t.Run(name, func(t *testing.T) {
			var arrivals atomic.Int64
			count := dsl.Func(func(context.Context, *route.Exchange) error { arrivals.Add(1); return nil })
			slow := func() route.Definition { return dsl.From(uri).Process(count).Delay(dsl.Constant(7000)).To("mock:done") }
			first := harness(t).Start(slow())
			first.Send(uri, "outlasts two locks")
			testenv.Eventually(t, "it to arrive", func() bool { return arrivals.Load() == 1 })
			harness(t).Start(slow())
			if first.Mock("mock:done").Await(1); arrivals.Load() != 1 {
				t.Errorf("it has been read %d times", arrivals.Load())
			}
		})
	}
}

func TestMLLPAnswersOnlyOnceAMessageIsSafe(t *testing.T) {
	address, entered, release := testenv.FreeAddress(), make(chan struct{}), make(chan struct{})
	h := harness(t, route.WithLimits(route.Limits{MessageSize: 200, Depth: 10})).Start(
		dsl.From("mllp:"+address).Validate(dsl.Expr(`headers.CamelMllpTriggerEvent != "A99"`)).To("seda:later"),
		dsl.From("seda:later").Process(dsl.Func(func(context.Context, *route.Exchange) error { entered <- struct{}{}; <-release; return nil })).To("mock:out"))
	conn := testenv.Must(net.Dial("tcp", address))
	defer conn.Close()
	answers := bufio.NewReader(conn)
	expect := func(want string) {
		t.Helper()
		if got, err := answers.ReadString('\x1c'); err != nil || !strings.HasSuffix(got, want+"\r\x1c") {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	const latin = "MSH#^~\\&#LAB#H1#EMR#H2#2026##ADT^A01#7#P#2.3######8859/1\rPID#1####Mar\xeda\r"
	fmt.Fprint(conn, "noise\x0bgiven up\x0b"+latin[:20])
	fmt.Fprint(conn, latin[20:]+"\x1c\r")
	<-entered
	_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := answers.Peek(1); err == nil {
		t.Error("the answer has come before the message was safe")
	}
	_ = conn.SetReadDeadline(time.Time{})
	close(release)
	expect("#P#2.3######8859/1\rMSA#AA#7")
	h.Mock("mock:out").ExpectBodies(latin)

	for message, want := range map[string]string{
		"MSH|^~\\&|||||||ADT^A99|8": "MSA|AE|8|the message does not meet the condition headers.CamelMllpTriggerEvent != \"A99\"",
		"no HL7":                    "MSA|AR||the message does not start with an MSH, BHS or FHS segment",
		"MSH|^~\\&|||||||ADT^A01|9\r" + strings.Repeat("x", 9000): "MSA|AR|9|the message is above the size limit",
	} {
		fmt.Fprint(conn, "\x0b"+message+"\x1c\r")
		expect(want)
	}
	if err := h.Engine.Send(t.Context(), "mllp:"+address, route.NewExchange([]byte("MSH|^~\\&|||||||ADT^A99|8"))); !route.IsPermanent(err) {
		t.Errorf("a send that is answered with AE gives %v", err)
	}
}

func TestCronKeepsUnixsWeekdaysAndQuartzs(t *testing.T) {
	for schedule, want := range map[string]string{
		"30 6 * * 1": "Mon 05:30:00", "15+30+6+?+*+2": "Mon 05:30:15", "0 0 12 ? * TUE-FRI *": "Tue 11:00:00", "0/20 * * * * ?": "Sat 00:00:20",
	} {
		synctest.Test(t, func(t *testing.T) { // whose clock starts on a Saturday in January
			fired := make(chan string, 1)
			h := harness(t).Start(dsl.From("cron:c?timeZone=Europe/Madrid&schedule=" + schedule).Process(dsl.Func(func(context.Context, *route.Exchange) error {
				fired <- time.Now().UTC().Format("Mon 15:04:05")
				return nil
			})))
			if got := <-fired; got != want {
				t.Errorf("%s fires at %s, want %s", schedule, got, want)
			}
			testenv.Check(t, h.Stop())
		})
	}
	if got := mistake(dsl.From("cron:c?schedule=0 0 30 2 *").Stop()); !strings.Contains(got, "never comes") {
		t.Error(got)
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/internal/inquiry"
	"github.com/sakia-go/sakia/internal/testenv"
)

// An office is a folder with a route file, in which commands are run on one state layer.
type office struct {
	t          *testing.T
	dir, state string
}

// newOffice fills DIR in the routes with the folder.
func newOffice(t *testing.T, database, routes string) office {
	t.Parallel()
	o := office{t, t.TempDir(), ""}
	if o.state = o.dir + "/state"; database == "postgres" {
		o.state = testenv.Postgres(t)
	}
	o.write("routes.yaml", strings.ReplaceAll(routes, "DIR", o.dir))
	return o
}

func (o office) write(name, content string) {
	testenv.Check(o.t, os.MkdirAll(filepath.Dir(filepath.Join(o.dir, name)), 0o700))
	testenv.Check(o.t, os.WriteFile(filepath.Join(o.dir, name), []byte(content), 0o600))
}

func (o office) try(stdin string, args ...string) (status int, out string) {
	cmd := exec.Command(testenv.BuildRunner(o.t), append(args, "--state", o.state)...)
	cmd.Dir, cmd.Stdin, cmd.Env = o.dir, strings.NewReader(stdin), append(os.Environ(), "SAKIA_KEY=")
	all, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(all)
}

// expect runs a command, whose words have + for a space, and returns what it prints.
func (o office) expect(command string, status int, pattern string, stdin ...string) string {
	o.t.Helper()
	args := strings.Fields(command)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "+", " ")
	}
	got, out := o.try(strings.Join(stdin, "\n"), args...)
	if got != status || !regexp.MustCompile("(?s)"+pattern).MatchString(out) {
		o.t.Fatalf("sakia %s has the exit status %d, and prints:\n%s\nwant %d and %s", command, got, out, status, pattern)
	}
	return out
}

func (o office) await(command, pattern string) {
	o.t.Helper()
	testenv.Eventually(o.t, command+" to print "+pattern, func() bool {
		_, out := o.try("", strings.Fields(command)...)
		return regexp.MustCompile("(?s)" + pattern).MatchString(out)
	})
}

func (o office) start() instance {
	return startInstance(o.t, string(testenv.Must(os.ReadFile(o.dir+"/routes.yaml"))), "--state", o.state)
}

func (o office) letters(selection string) (all []inquiry.Letter) {
	o.t.Helper()
	testenv.Check(o.t, json.Unmarshal([]byte(o.expect("dlq list --format json "+selection, 0, "")), &all))
	return all
}

// filesWith returns those in a folder that have the text.
func (o office) filesWith(dir, text string) (found []string) {
	testenv.Check(o.t, filepath.WalkDir(filepath.Join(o.dir, dir), func(path string, entry fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			found = append(found, entry.Name())
		}
		return nil
	}))
	return found
}

func result(order int, patient, status string) string {
	return fmt.Sprintf(`{"order":%d,"patientId":%q,"status":%q}`, order, patient, status)
}

const keysOfAResult = `keys: {order: {expr: body.order}, patient: {jsonpath: $.patientId}}`

func TestDeadLettersAreListedEditedRedrivenAndDiscardedInEachChannel(t *testing.T) {
	t.Parallel()
	for name, dead := range map[string]func(*testing.T) string{
		"kafka": func(t *testing.T) string { return "kafka:" + testenv.NewKafka(t).Topic(2) },
		"quorum": func(t *testing.T) string {
			return "amqp:queue:" + testenv.NewRabbit(t).Queue(amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1})
		},
		"file":  func(*testing.T) string { return "file:DIR/dead" },
		"store": func(*testing.T) string { return "store:dead" },
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, map[bool]string{true: "postgres"}[name == "quorum"], fmt.Sprintf(`
- route:
    id: lab
    errorHandler: {deadLetterChannel: "%s"}
    from:
      uri: stream:in
      steps:
        - wireTap: {id: WT, uri: "store:audit", delivery: durable, redact: phi, %s}
        - validate: {expr: body.status != "draft"}
        - detour: {name: outage, enabled: true, steps: [rollback: the ward is closed]}
        - log: passed ${body} ${header.fixed}${header.sakia_error}.`, dead(t), keysOfAResult))
			o.expect("run routes.yaml --max-messages 5", 0, "", result(1, "P-1", "draft"), result(2, "P-2", "final"), result(3, "P-3", "final"), result(4, "P-4", "final"), "{\"order\":\xff")
			for range 3 { // which is more than the quorum queue allows a letter to be returned
				o.expect("dlq list", 0, `^3 letters, 3 open: lab: throwException: [^\n]*closed\n.*1 letter, 1 open: lab: validate.*1 letter, 1 open: lab: validate`)
			}
			o.expect("dlq show --body --cause JSON", 0, `^\{"order":.$`)
			draft := o.letters("--where body.order==1 --cause condition")[0].ID
			o.expect("dlq edit "+draft+" --header fixed=yes --file -", 0, "edited", result(1, "P-1", "final"))
			o.expect("dlq show "+draft, 0, `open, edited.*fixed: yes.*"final"`)
			o.expect("dlq show --original --body "+draft, 0, `"draft"`)
			o.expect("dlq redrive --dry-run --since 1h", 0, `(would be redriven.*){5}`)
			o.expect("dlq discard --cause JSON", 0, `discarded`)
			o.expect("dlq discard", 2, `--all`)
			o.expect("dlq list --until 1h", 0, `no such dead letter`)

			i := o.start()
			o.expect("dlq redrive --where body.order==2", 1, `failed again`)
			i.sakia("ctl", "detour", "outage", "off")
			o.expect("dlq redrive "+draft, 0, `redriven +through route lab`)
			o.expect("dlq redrive "+draft, 0, `skipped +its status is redriven, by`)
			o.expect("dlq redrive --where body.order==3 --to file:elsewhere", 0, `redriven +to file:elsewhere`)
			// The older command takes those that are left, and the list knows of that too.
			if out := i.sakia("ctl", "resend", "lab"); !strings.HasPrefix(out, "2 sent again\n") {
				t.Errorf("resend says %q", out)
			}
			o.await("dlq list --status open", "no such dead letter")
			for _, want := range []string{`1,\"patientId\":\"P-1\",\"status\":\"final\"} yes.`, `P-2\",\"status\":\"final\"} .`, `P-4\",\"status\":\"final\"} .`} {
				if log := i.Log.String(); strings.Count(log, want) != 1 || strings.Count(log, "passed {") != 3 {
					t.Errorf("%s has not passed once, as one of three", want)
				}
			}
			o.await("trace order=1", `validate +failed.*dead letter.*edited.*redrive number 1.*log[^\n]*passed.*redriven`)
			if got := o.filesWith("elsewhere", "P-3"); len(got) != 1 {
				t.Errorf("--to has written %v", got)
			}
		})
	}
}

func TestLettersThatRabbitMQHasGivenUpAreListedAndWaitForTheirRoute(t *testing.T) {
	r := testenv.NewRabbit(t)
	dead := r.Queue(nil)
	o := newOffice(t, "", `- route: {id: lab, from: {uri: "direct:lab", steps: [to: "file:out"]}}`)
	r.Publish(r.Queue(amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}), amqp.Publishing{Body: []byte("twin")}, amqp.Publishing{Body: []byte("twin")})
	o.await("dlq list amqp:queue:"+dead, "2 letters, 2 open: RabbitMQ's reason is expired")
	o.expect("dlq list amqp:queue:"+dead+".typo", 1, "NOT_FOUND")
	o.expect("dlq redrive", 1, `(failed +it names no route.*){2}`)
	o.expect("dlq redrive --through lab", 1, `(queued +no instance on this state runs the route lab now.*){2}`)
	o.expect("run routes.yaml --max-idle 100ms", 0, "")
	if o.expect("dlq list", 0, "2 letters, 0 open"); len(o.filesWith("out", "twin")) != 2 {
		t.Error("the next run has not sent both")
	}
}

func TestATraceHasThePeerTheAnswersTheRetriesAndTheReplay(t *testing.T) {
	var calls atomic.Int32
	ward := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusCreated}[calls.Add(1) <= 2])
	}))
	t.Cleanup(ward.Close)
	address, emr := testenv.FreeAddress(), testenv.FreeAddress()
	o := newOffice(t, "postgres", fmt.Sprintf(`
- route:
    id: lab
    errorHandler: {defaultErrorHandler: {redeliveryPolicy: {maximumRedeliveries: 5, redeliveryDelay: 1}}}
    from:
      uri: mllp:%s
      steps:
        - setHeader: {name: file, simple: "result for ${header.CamelMllpMessageControlId} of MRN-700123"}
        - wireTap: {id: WT, uri: "store:audit", redact: phi, messageId: {header: file}, keys: {order: {header: CamelMllpMessageControlId}}}
        - to: mllp:%s
        - to: direct:ward
- route: {id: ward, errorHandler: {defaultErrorHandler: {redeliveryPolicy: {maximumRedeliveries: 5, redeliveryDelay: 1}}}, from: {uri: "direct:ward", steps: [to: "%s"]}}
- route: {id: emr, from: {uri: "mllp:%[2]s", steps: [to: "mock:emr"]}}`, address, emr, ward.URL))
	o.start()
	if status, out := o.try("", "send", "mllp:"+address, "MSH|^~\\&|LIS|A|EMR|B|20260407||ORU^R01|4711|P|2.5\rPID|1||MRN-700123\r"); status != 0 {
		t.Fatal(out)
	}
	const id = "result+for+4711+of+MRN-700123"
	o.await("store query audit", "result for 4711 of HASH-")
	o.expect("store query audit --message-id "+id, 0, "result for 4711 of HASH-")
	o.expect("replay audit --to store:audit", 0, "1 of 1 sent")
	o.await("trace order=4711", "HTTP 201")
	for _, search := range []string{"order=4711", "id=" + id} {
		out := o.expect("trace "+search, 0, `lab +received +mllp:\S+ +sent by 127\.0\.0\.1:\d+; order=4711.*setHeader[^\n]* passed.*tap +WT +copied.*sent +mllp:\S+ +answered MLLP AA`+
			`.*ward +step +to http\S+ +passed at attempt 3; last error: [^\n]*503.*ward +sent +http\S+ +answered HTTP 201.*replayed +store:audit, entry 1 +to store:audit`)
		if strings.Count(out, " stored ") != 1 || strings.Contains(out, "MRN") {
			t.Errorf("the timeline is:\n%s", out)
		}
	}
}

func TestAReconciliationAccountsForEachRecordOfATopic(t *testing.T) {
	k := testenv.NewKafka(t)
	topic := k.Topic(1)
	o := newOffice(t, "", fmt.Sprintf(`
- from:
    uri: kafka:%s?autoOffsetReset=earliest
    steps:
      - filter: {expr: headers.lose != nil, steps: [stop: {}]}
      - wireTap: {id: WT-ALL, uri: "store:all", delivery: block}
      - wireTap: {id: WT, uri: "store:audit", delivery: durable, redact: pii, when: {expr: body.status != "test"}, sample: 50%%}`, topic))
	send := func(headers []sarama.RecordHeader, bodies ...string) {
		for _, body := range bodies {
			k.Produce(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(body), Headers: headers})
		}
	}
	final := result(1, "P-1", "final")
	send(nil, final, final, final, final, result(2, "P-1", "test"), "{")
	i := o.start()
	reconcile := "reconcile kafka:" + topic + " audit --report report.json"
	o.await(reconcile, `2  stored\n +1  filtered\n +2  sampled out\n +1  stub\n +0  tap disabled\n +0  erased\n +0  missing`)
	i.sakia("ctl", "disable", "WT")
	send([]sarama.RecordHeader{{Key: []byte("lose"), Value: []byte("it")}}, final, final)
	send(nil, final)
	o.await(reconcile, `1  tap disabled`)
	o.expect(reconcile+" --offsets 0-5", 0, `6 messages`)
	o.expect(reconcile+" --offsets 0:5-99", 1, `whose next offset is 9`)
	o.expect(reconcile+" --since 2099-01-01", 0, `nothing is proved`)
	o.expect("reconcile all audit", 0, `7 messages`)
	o.expect("reconcile kafka:"+topic+" all --tap lab", 2, `WT or WT-ALL`)

	openssl := testenv.Tool(t, "openssl")
	for _, name := range []string{"own", "other"} {
		testenv.Run(t, o.dir, nil, openssl, "genpkey", "-algorithm", "ed25519", "-out", name+".key")
		testenv.Run(t, o.dir, nil, openssl, "pkey", "-in", name+".key", "-pubout", "-out", name+".pub")
	}
	o.expect(reconcile+" --key own.key", 1, `audit +\S+/0/6 +\S+/0/7 +2 +no tap has a record.*2 of 9 messages are missing`)
	o.expect("store verify audit --report report.json --key own.pub", 0, `seals cover them`)
	o.state = o.dir + "/nowhere"
	o.expect("store verify --report report.json --key own.pub", 0, `has a valid signature.*2  missing`)
	o.expect("store verify --report report.json --key other.pub", 1, `signature is wrong`)
	report := string(testenv.Must(os.ReadFile(o.dir + "/report.json")))
	o.write("mailed.json", "\ufeff"+strings.ReplaceAll(report, "\n", "\r\n"))
	o.expect("store verify --report mailed.json --key own.pub", 0, `has a valid signature`)
	o.write("forged.json", strings.Replace(report, `"missing": 2`, `"missing": 0`, 1))
	o.expect("store verify --report forged.json --key own.pub", 1, `signature is wrong`)
}

func TestAReconciliationTellsFilesOfOneSizeAndTimeApart(t *testing.T) {
	o := newOffice(t, "", `
- from:
    uri: file:in?delay=10
    steps: [wireTap: {uri: "store:audit", redact: pii, when: {expr: body.order != 2}}]`)
	put := func(name string, order int) {
		o.write(name, result(order, "P-700123", "final"))
		testenv.Check(t, os.Chtimes(filepath.Join(o.dir, name), time.Time{}, time.Date(2026, 4, 7, 0, 0, 0, 0, time.UTC)))
	}
	put("in/P-700123.json", 1)
	put("in/b.json", 2)
	put("in/c.json", 3)
	o.expect("run routes.yaml --max-messages 3", 0, "")
	o.expect("reconcile file:in audit", 0, `2  stored\n +1  filtered`)
	put("in/.camel/lost.json", 4)
	o.expect("reconcile file:in audit", 1, `lost\.json.*1 of 4 messages are missing`)
	o.expect("reconcile file:ni audit", 2, `not found`)
}

func TestAPersonIsErasedFromEveryPlaceAndNobodyElseIs(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			var up atomic.Bool
			var received testenv.Buffer
			observer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !up.Load() {
					w.WriteHeader(http.StatusServiceUnavailable)
				} else {
					fmt.Fprintln(&received, r.Header.Get("tap_original_message_id"))
				}
			}))
			t.Cleanup(observer.Close)
			o := newOffice(t, database, fmt.Sprintf(`
- route:
    id: lab
    errorHandler: {deadLetterChannel: "file:DIR/dead"}
    from:
      uri: file:DIR/in?delay=10&delete=true
      steps:
        - wireTap: {id: WT, uri: "store:audit", delivery: durable, redact: phi, %s}
        - wireTap: {id: WT-LATE, uri: "%s", delivery: durable}
        - to: lake:DIR/parquet?maxAge=10ms&columns=order:long
        - to: lake:DIR/lines?maxAge=10ms&format=ndjson
        - to: lake:DIR/waiting?maxAge=1h
        - validate: {expr: body.status == "final"}
        - to: store:whole`, keysOfAResult, observer.URL))
			for n := range 40 {
				o.write(fmt.Sprintf("in/%02d", n), result(n, fmt.Sprint("MRN-100", n%4), map[bool]string{true: "final", false: "draft"}[n < 36]))
			}
			o.write("in/40", `{"patientId":"MRN-1001",,`)
			o.write("in/41", `{"order":41,"patientId":"MRN-1002","status":"final","mother":"MRN-1001"}`)
			i := o.start()
			const person, others = " patient=MRN-1001", "subject export patient=MRN-1002"
			o.await("subject export"+person, `spool WT-LATE\S+ +11 .*dead +2 .*store:audit +10 .*store:whole +9 .*waiting +11 .*trail of WT +10 `)
			o.await("subject export"+person, `\nlake:\S+(lines|parquet) +11 .*\nlake:\S+(lines|parquet) +11 `)
			o.await(others, `store:audit +11 .*store:whole +10 .*\nlake:\S+(lines|parquet) +11 .*\nlake:\S+(lines|parquet) +11 .*trail of WT +11 `)
			before := regexp.MustCompile(`(?s)PLACE.*Out of reach`).FindString(o.expect(others, 0, ""))

			const erase = "subject erase --reason request+41" + person
			o.expect(erase, 1, `store:whole +9 +will be erased.*has the value in 1 further message.*nothing is erased`, "no")
			o.expect("store hold whole lawsuit", 0, "")
			o.expect(erase+" --yes", 1, `nothing is erased, since store:whole is under a legal hold: lawsuit`)
			o.expect("store release whole", 0, "")
			o.expect(erase, 1, `spool WT-LATE\S+ +11 +stay.*store:audit +10 +erased.*is incomplete`, "yes")
			o.expect(erase+" --yes --undelivered", 0, `spool WT-LATE\S+ +11 +erased.*dead +2 +erased.*Out of reach.*file:\S+/in\n.*`+map[string]string{"sqlite": "backups", "postgres": "WAL"}[database])

			o.expect("subject export"+person, 0, `^nothing is found`)
			o.expect("trace"+person, 0, `has asked for the erasure`)
			o.expect("store verify audit", 0, `10 of them are erased:\n  10 of patient=HASH-\w+, by \S+ at \S+: request 41`)
			if after := o.expect(others, 0, ""); !strings.Contains(after, before) {
				t.Errorf("another person had:\n%s\nand has:\n%s", before, after)
			}
			if found := o.filesWith(".", `"patientId":"MRN-1001"`); found != nil {
				t.Errorf("the person is still in %v", found)
			}
			if rows := testenv.DuckDB(t, "SELECT count(*), sum(\"order\") FROM '"+o.dir+"/parquet/dt*/*.parquet'"); !regexp.MustCompile(`31\D+631`).MatchString(rows) {
				t.Errorf("the lake has %s", rows)
			}
			up.Store(true)
			o.await("spool", `^SPOOL[^\n]*\n$`)
			if i.Signal(syscall.SIGTERM); strings.Count(received.String(), "\n") != 31 || strings.Contains(received.String(), "01\n") {
				t.Errorf("once it is back, the observer gets %q", strings.Fields(received.String()))
			}
		})
	}
}

func TestADutyKeepsWhatItCoversAndAnotherSecretIsNotAnEmptyResult(t *testing.T) {
	o := newOffice(t, "", `
- from:
    uri: stream:in
    steps:
      - wireTap: {id: WT, uri: "store:audit?keepAtLeast={{store}}", delivery: block, redact: phi, `+keysOfAResult+`}
      - wireTap: {id: WT-2, uri: "store:copies", delivery: block, keepAtLeast: "{{tap}}"}
      - to: store:operations?retention=30d`)
	const erase = "subject erase patient=P-1 --reason asked --yes"
	o.expect("run routes.yaml --max-messages 1 --set store=10y --set tap=1w", 0, "", result(1, "P-1", "final"))
	o.expect(erase, 1, `audit +1 +stay: store:audit has a minimum retention \(keepAtLeast\) of 3660 days.*copies +1 +stay: the tap WT-2 has a minimum retention \(keepAtLeast\) of 7 days.*operations +1 +erased`)
	key := o.state + "/key"
	testenv.Check(t, os.Rename(key, key+".away"))
	o.expect("trace patient=P-1", 1, `another secret`)
	o.expect("trace order=1", 0, `store:audit, entry 1.*another secret`)
	testenv.Check(t, os.Rename(key+".away", key))
	o.expect("run routes.yaml --max-idle 100ms --set store=0d --set tap=0d", 0, "")
	o.expect(erase, 0, `audit +1 +erased.*copies +1 +erased`)
}

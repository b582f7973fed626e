package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/testenv/browser"
)

// The orders that have something happen to them. Any other's result goes straight through.
const (
	retried     = 4711 // the record system answers 503 once
	hanging     = 4712 // it does not answer until the test lets it
	refused     = 4713 // it answers 422 until the unit is mended
	alsoRefused = 4714
	untapped    = 4715 // an operator has switched the tap off
	lost        = 4716 // Kafka deletes its copy before the audit route has read it

	operator, officer = "operate-0123456789abcdef", "bodies-0123456789abcdef"
)

// A ward is the example's routes on Kafka, under topics of their own, with a record system that misbehaves.
type ward struct {
	t                *testing.T
	kafka            *testenv.Kafka
	prefix, dir, url string
	answer           chan struct{} // closed when the hanging result may be answered
}

func openWard(t *testing.T) *ward {
	w := &ward{t: t, kafka: testenv.NewKafka(t), prefix: testenv.Name("ward") + ".", dir: t.TempDir(), answer: make(chan struct{})}
	var tries atomic.Int32
	emr := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var body strings.Builder
		_ = r.Write(&body) // a part of it will not be accepted
		switch order, _ := strconv.Atoi(r.Header.Get("order_number")); {
		case order == retried && tries.Add(1) == 1:
			out.WriteHeader(http.StatusServiceUnavailable)
		case strings.Contains(body.String(), "furlongs"):
			out.WriteHeader(http.StatusUnprocessableEntity)
		case order == hanging:
			select {
			case <-w.answer:
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(emr.Close)
	topic := regexp.MustCompile(`([:,])((clinical|obs|emr|pharmacy)\.[a-z.]+)`)
	for _, name := range []string{"clinical.yaml", "observers.yaml"} {
		text := string(testenv.Must(routes.ReadFile(name)))
		for _, match := range topic.FindAllStringSubmatch(text, -1) {
			if w.kafka.Admin.CreateTopic(w.prefix+match[2], &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false) == nil { // else it has been made
				t.Cleanup(func() { _ = w.kafka.Admin.DeleteTopic(w.prefix + match[2]) })
			}
		}
		w.write(name, topic.ReplaceAllString(text, "${1}"+w.prefix+"$2"))
	}
	tokens := w.write("tokens", "on-call operate "+operator+"\nofficer bodies "+officer)
	p := testenv.Start(t, testenv.BuildRunner(t), "run", w.dir, "--state", w.dir+"/state", "--admin", ":0", "--admin-tokens", tokens,
		"--set", "emr="+emr.URL+"?timeout=10m", "--set", "camel.component.kafka.autoOffsetReset=earliest")
	w.url = regexp.MustCompile(`"url":"(.+?)"`).FindStringSubmatch(p.Log.String())[1]
	return w
}

func (w *ward) write(name, content string) string {
	path := filepath.Join(w.dir, name)
	testenv.Check(w.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func patientOf(order int) string { return fmt.Sprint("MRN-70000", order%2) }

func resultOf(order int, unit string) string {
	return strings.Replace(fmt.Sprintf(labResult, fmt.Sprint("LR-2026-", order), "2026-04-07T09:00:00Z", patientOf(order), givenNames[order%2], familyNames[order%2], 0, "normal"), "mmol/L", unit, 1)
}

func (w *ward) send(order int, unit string) {
	w.kafka.Produce(&sarama.ProducerMessage{
		Topic: w.prefix + lab.topic, Key: sarama.StringEncoder(patientOf(order)), Value: sarama.StringEncoder(resultOf(order, unit)),
		Headers: []sarama.RecordHeader{
			{Key: []byte("order_number"), Value: fmt.Append(nil, order)}, {Key: []byte("patient_id"), Value: []byte(patientOf(order))},
			{Key: []byte("sent_at"), Value: time.Now().AppendFormat(nil, time.RFC3339)}, {Key: []byte("sending_system"), Value: []byte(lab.system)},
		},
	})
}

func (w *ward) try(command string) (int, string) {
	args := append(strings.Fields(command), "--state", "state")
	if args[0] == "ctl" {
		args = append(strings.Fields(command), "--admin", w.url)
	}
	cmd := exec.Command(testenv.BuildRunner(w.t), args...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "SAKIA_KEY=", "SAKIA_TOKEN="+operator)
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

func (w *ward) expect(command string, status int, pattern string) string {
	w.t.Helper()
	got, out := w.try(command)
	if got != status || !regexp.MustCompile("(?s)"+pattern).MatchString(out) {
		w.t.Fatalf("sakia %s has the exit status %d, and prints:\n%s\nwant %d and %s", command, got, out, status, pattern)
	}
	return out
}

func (w *ward) await(command, pattern string) {
	w.t.Helper()
	testenv.Eventually(w.t, "sakia "+command+" to print "+pattern, func() bool {
		_, out := w.try(command)
		return regexp.MustCompile("(?s)" + pattern).MatchString(out)
	})
}

func trace(order int) string { return fmt.Sprint("trace order=", order) }

// plant sends seven results. The last still hangs when it returns.
func (w *ward) plant() {
	w.send(4710, "mmol/L")
	w.send(retried, "mmol/L")
	w.send(refused, "furlongs")
	w.send(alsoRefused, "furlongs")
	w.await(trace(alsoRefused), `dead letter.*store:audit|store:audit.*dead letter`)

	w.expect("ctl disable WT-LAB-01", 0, "")
	w.send(untapped, "mmol/L")
	w.await("ctl taps --format json", `"filtered": 1`)
	w.expect("ctl enable WT-LAB-01", 0, "")

	w.expect("ctl stop audit", 0, "")
	w.await("ctl routes", `audit +stopped`)
	w.send(lost, "mmol/L")
	w.await(trace(lost), `store:operations`)
	copies := w.prefix + "obs.clinical.lab.results"
	testenv.Check(w.t, w.kafka.Admin.DeleteRecords(copies, map[int32]int64{0: int64(w.kafka.Count(copies))}))
	w.expect("ctl start audit", 0, "")

	w.send(hanging, "mmol/L")
	w.await(trace(hanging), `store:audit`)
	w.await(trace(hanging), `store:operations`)
}

func TestTheFourQuestionsAreAnsweredOnTheCommandLineAndInABrowser(t *testing.T) {
	b, w := browser.New(t), openWard(t)
	w.plant()
	b.Do(chromedp.EmulateViewport(1360, 880), chromedp.Navigate(w.url+"/#trace"))
	logIn := func(token, name string) {
		b.AwaitText("dialog[open]", "Log in")
		b.Do(chromedp.KeyEvent(token + kb.Enter))
		b.AwaitText("#status", name)
	}
	logIn(operator, "on-call")
	w.whereIsTheResult(b)
	b.Press("Log out")
	logIn(officer, "officer")
	if b.Holds("document.body.textContent.includes('HTTP 503')") {
		t.Error("the page still has what the last caller saw")
	}
	w.whatHasFailed(b)
	w.isTheAuditTrailComplete(b)
	w.whatIsHeldOnThisPerson(b)

	log := w.expect("ctl audit --format json", 0, `"on-call",\s+"action": "trace".*"officer",\s+"action": "dlq edit".*"action": "reconcile".*"officer",\s+"action": "subject erase"`)
	if strings.Contains(log, "MRN-") {
		t.Errorf("the audit log names a patient:\n%s", log)
	}
}

func (w *ward) whereIsTheResult(b browser.Browser) {
	w.expect(trace(retried), 0, `/0/1 +lab-results +received +kafka:\S+clinical.lab.results +order=4711; patient=HASH-.*passed at attempt 2; last error: [^\n]*503.*sent +http\S+ +answered HTTP 200`)
	w.expect(trace(refused), 0, `failed 3 times; answered HTTP 422.*dead letter +kafka:\S+clinical.lab.dead`)
	w.await(trace(hanging), `to http\S+ +had not ended`)
	close(w.answer)
	w.await(trace(hanging), `answered HTTP 200`)
	if out := w.expect(trace(lost), 0, `WT-LAB-01 +copied`); strings.Contains(out, "store:audit") {
		w.t.Errorf("the result that was lost is in the audit store:\n%s", out)
	}
	w.expect("trace patient="+patientOf(retried), 0, `order=4711.*order=4713`)

	b.Fill("#trace [name=key]", "order", "#trace [name=value]", fmt.Sprint(retried))
	b.Press("Trace")
	b.AwaitText("#trace table", "passed at attempt 2")
	b.AwaitText("#trace table", "store:audit, entry 2")
	b.Picture("trace")
	b.Fill("#trace [name=key]", "patient", "#trace [name=value]", patientOf(retried))
	b.Press("Trace")
	b.AwaitText("#trace", "in clear needs the role bodies; search by its pseudonym")
}

func (w *ward) whatHasFailed(b browser.Browser) {
	ids := regexp.MustCompile(`(?m)^[0-9a-f]{16}`).FindAllString(w.expect("dlq list", 0, `^2 letters, 2 open: lab-results: to http\S+ the server answers 422`), -1)
	w.expect("dlq edit "+ids[0]+" --file "+w.write("mended.json", resultOf(refused, "mmol/L")), 0, "edited")
	w.expect("dlq redrive "+ids[0], 0, "redriven +through route lab-results")
	w.await(trace(refused), `edited.*redrive number 1.*answered HTTP 200`)

	b.Do(chromedp.KeyEvent("9"))
	b.Press("List")
	b.AwaitText("#letters", "1 of 2 open")
	b.Picture("letters")
	b.Press("Edit " + ids[1])
	b.Await("document.querySelector('dialog textarea')?.value.includes('furlongs')")
	b.Fill("dialog textarea", resultOf(alsoRefused, "mmol/L"))
	b.Press("Save")
	b.Await("!document.querySelector('dialog').open && document.querySelector('#letters').innerText.split('edited').length === 3")
	b.Press("Redrive " + ids[1])
	b.AwaitText("dialog[open]", "would be redriven")
	b.Press("Redrive")
	b.AwaitText("#letters table", "through route lab-results")
	b.Press("List again")
	b.AwaitText("#letters", "0 of 2 open")
	w.await(trace(alsoRefused), `edited[^\n]*by officer.*answered HTTP 200`)
}

func (w *ward) isTheAuditTrailComplete(b browser.Browser) {
	source := "kafka:" + w.prefix + lab.topic
	w.expect("reconcile "+source+" operations", 0, `6  stored.*1  tap disabled.*0  missing`)
	w.expect("reconcile "+source+" audit", 1, `5  stored.*1  tap disabled.*1  missing.*audit +\S+/0/5 +\S+/0/5 +1 +the tap WT-LAB-01 has copied it, and the copy has not arrived`)
	w.expect("reconcile kafka:"+w.prefix+"obs.clinical.lab.results audit --offsets 5-5", 0, `1  stored`)
	w.expect("reconcile kafka:"+w.prefix+"obs.clinical.lab.results audit --offsets 0-5", 1, `Kafka has deleted the offsets before 5`)
	w.expect("trace id="+w.prefix+lab.topic+"/0/5", 0, fmt.Sprint("order=", lost))

	b.Holds("location.hash = '#reconcile'")
	b.Fill("#reconcile [name=source]", source, "#reconcile [name=store]", "audit")
	b.Press("Reconcile")
	b.AwaitText("#reconcile", "1 of 7 messages are missing")
	b.Picture("reconcile")
	b.Press("Save the signed report")
	w.expect("store verify audit --report "+b.Saved("reconcile-audit.json"), 0, `has a valid signature.*seals cover`)
}

func (w *ward) whatIsHeldOnThisPerson(b browser.Browser) {
	// Each of the two patients has had a result mended, which is in the stores twice.
	for _, store := range []string{"audit", "operations"} {
		w.await("store query "+store, `(LR-2026-471[34].*){8}`)
	}
	odd, even := "patient="+patientOf(1), patientOf(0)
	w.expect("subject export "+odd, 0, `Björn.*clinical.lab.dead +1 .*store:audit +3 .*store:operations +3 .*Out of reach.*kafka:\S+clinical.lab.results`)
	w.expect("subject erase --reason request-41 --yes "+odd, 0, `store:audit +3 +erased.*clinical.lab.dead keeps 1 dead letter`)
	w.expect("subject export "+odd, 0, `^nothing is found`)

	b.Holds("location.hash = '#subject'")
	b.Fill("#subject [name=key]", "patient", "#subject [name=value]", even, "#subject [name=reason]", "request 42")
	b.Press("Export")
	if export := string(testenv.Must(os.ReadFile(b.Saved("subject.json")))); !strings.Contains(export, "Amaia") || strings.Contains(export, "Björn") {
		w.t.Errorf("the export is %s", export)
	}
	b.Press("Erase…")
	b.AwaitText("#subject", "Nothing is erased yet")
	b.Picture("subject")
	b.Do(chromedp.Focus("#subject [role=status] button"), chromedp.KeyEvent(kb.Enter))
	b.Press("Erase for good")
	b.AwaitText("#subject", "The erasure is made")

	b.Holds("location.hash = '#store'")
	b.Fill("#store [name=store]", "audit")
	b.Press("Verify")
	b.AwaitText("#store", "7 of them are erased")
	b.AwaitText("#found", "request 42")
	w.expect("reconcile kafka:"+w.prefix+lab.topic+" operations", 0, `0  stored.*6  erased`)
}

package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/testenv/browser"
)

func TestARoundingFaultIsShadowedCaughtFixedPromotedAndRolledBack(t *testing.T) {
	const token, batch = "deploy-0123456789abcdef", 60
	t.Setenv("SAKIA_TOKEN", token)
	k, b, work := testenv.NewKafka(t), browser.New(t), t.TempDir()
	results, record, tokens := k.Topic(1), k.Topic(1), filepath.Join(work, "tokens")
	testenv.Check(t, os.WriteFile(tokens, []byte("release deploy "+token), 0o600))
	properties := []string{"--set", "results=" + results, "--set", "record=" + record}
	p := testenv.Start(t, append([]string{testenv.BuildRunner(t), "run", testenv.Root("examples/hospital/units"), "--admin", ":0", "--admin-tokens", tokens}, properties...)...)
	url := regexp.MustCompile(`"url":"(.+?)"`).FindStringSubmatch(p.Log.String())[1]
	sakia := func(status int, want string, args ...string) string {
		t.Helper()
		var out testenv.Buffer
		if args[0] == "ctl" {
			args = append(args, "--admin", url)
		}
		if got := (runner.Runner{}).Execute(t.Context(), args, nil, &out, &out); got != status || !regexp.MustCompile(want).MatchString(out.String()) {
			t.Fatalf("sakia %s: exit status %d, want %d and %s:\n%s", args, got, status, want, &out)
		}
		return out.String()
	}
	// Each batch has glucose and creatinine in turn, and returns what the medical record has got of it.
	sent := 0
	send := func() (got string) {
		var records []*sarama.ProducerMessage
		for n := range batch {
			code, value, unit := "2345-7", 4+float64(n)/10, "mmol/L"
			if n%2 == 1 {
				code, value, unit = "2160-0", 60+float64(n), "umol/L"
			}
			records = append(records, &sarama.ProducerMessage{Topic: results, Value: sarama.StringEncoder(
				fmt.Sprintf(`{"code":%q,"patient":{"mrn":"MRN-70%04d","name":"%s %s"},"unit":%q,"value":%.1f}`, code, n, givenNames[0], familyNames[0], unit, value))})
		}
		k.Produce(records...)
		sent += batch
		for _, r := range k.Read(record, sent)[sent-batch:] {
			got += string(r.Value) + "\n"
		}
		return got
	}
	awaitReport := func(want string) string {
		t.Helper()
		testenv.Eventually(t, want, func() bool { return strings.Contains(sakia(0, "", "ctl", "shadow"), want) })
		return sakia(0, "", "ctl", "shadow")
	}

	// The next version is to convert creatinine too. Its author also rewrites the rounding of glucose, and gets it wrong.
	original, file := string(testenv.Must(os.ReadFile("units/units.yaml"))), filepath.Join(work, "units.yaml")
	fixed := strings.Replace(original, "        - setHeader:", `        - filter:
            expr: body.code == "2160-0" && body.unit == "umol/L"
            steps:
              - setBody:
                  jq: '.conventional = {value: ((.value / 88.42 * 100 | round) / 100), unit: "mg/dL"}'
        - setHeader:`, 1)
	testenv.Check(t, os.WriteFile(file, []byte(strings.Replace(fixed, "18.016 | round", "18.016 | floor", 1)), 0o600))
	truncated := 0
	for n := 0; n < batch; n += 2 {
		if mg := (4 + float64(n)/10) * 18.016; math.Floor(mg) != math.Round(mg) {
			truncated++
		}
	}
	asItWas := send()
	sakia(0, "shadowing lab-units", "ctl", "shadow", file, "--ignore", "mapped_at")
	if send() != asItWas {
		t.Error("the shadow has changed what the medical record gets")
	}
	report := awaitReport(fmt.Sprintf("%d the same, %d different, 0 not compared, 0 skipped", batch/2-truncated, batch/2+truncated))
	fault := regexp.MustCompile(fmt.Sprintf(`(\d+) +%d +lab-units +to kafka:%s +field +body.value +76 +75\n`, truncated, record)).FindStringSubmatch(report)
	if fault == nil || !strings.Contains(report, "body.conventional.value") {
		t.Fatalf("the report lacks the fault, or the change that is meant:\n%s", report)
	}

	b.Do(chromedp.EmulateViewport(1360, 1000), chromedp.Navigate(url+"/#versions"))
	b.AwaitText("dialog[open]", "Log in")
	b.Do(chromedp.SetValue("dialog input", token), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))
	b.AwaitText("table", "body.value")
	b.AwaitText(".diff", "18.016 | floor")
	b.Picture("shadow")

	// The fault becomes a test, which fails until it is mended.
	saved := filepath.Join(work, "tests", "rounding")
	sakia(0, "^saved", "ctl", "shadow", "--save", fault[1], "--to", saved)
	for _, name := range []string{"input.json", "expect.json"} {
		report += string(testenv.Must(os.ReadFile(filepath.Join(saved, name))))
	}
	if strings.Contains(report, familyNames[0]) || strings.Contains(report, "MRN-") {
		t.Errorf("the report or the case names a patient:\n%s", report)
	}
	sakia(1, `want .*"value\\":76.*\n.*"value\\":75`, append([]string{"test", saved}, properties...)...)
	testenv.Check(t, os.WriteFile(file, []byte(fixed), 0o600))
	sakia(0, "1 of 1 case passed", append([]string{"test", saved}, properties...)...)

	sakia(0, "shadowing lab-units", "ctl", "shadow", file, "--ignore", "mapped_at,conventional")
	send()
	awaitReport(fmt.Sprintf("%d the same, 0 different, 0 not compared, 0 skipped", batch))
	// Had a shadow sent anything, the medical record or the tap's store would have more than the live route has had.
	testenv.Eventually(t, "the copies", func() bool {
		return regexp.MustCompile(fmt.Sprintf(` %d +%[1]d +0`, sent)).MatchString(sakia(0, "", "ctl", "taps"))
	})
	if sakia(0, fmt.Sprintf(`units +1 +%d `, sent), "store", "--state", filepath.Join(p.Dir(), ".sakia")); k.Count(record) != sent {
		t.Errorf("the medical record has %d results, and %d were sent", k.Count(record), sent)
	}

	sakia(0, "version 2: replaced lab-units", "ctl", "promote", "--why", "creatinine in mg/dL too")
	if got := send(); !strings.Contains(got, `"conventional":{"unit":"mg/dL","value":0.69}`) || !strings.Contains(got, `"value":76}`) {
		t.Errorf("after the promotion the medical record gets\n%s", got)
	}
	sakia(0, "version 3: replaced lab-units", "ctl", "rollback", "lab-units", "--why", "the record cannot show it yet")
	if send() != asItWas || k.Count(record) != sent || strings.Count(p.Log.String(), "reading Kafka") != 1 {
		t.Error("after the rollback the medical record does not get what it did, or the route has left its group on the way")
	}
	sakia(0, `2 .* release +promote .*creatinine in mg/dL too\n3 .* release +rollback +units.yaml +lab-units +lab-units +the record cannot`, "ctl", "versions")
	b.AwaitText("#page", "the record cannot show it yet")
	b.Press("Diff of version 2")
	b.AwaitText("#opened", "+            expr: body.code == \"2160-0\"")
	b.Picture("versions")
}

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/monitor"
)

var hospitalDay = flag.Int("hospital-day", 6000, "how many `messages` a day the hospital on Kafka and PostgreSQL has")

// identifierIn returns a part of any identifier that the examples have made up, or "".
func identifierIn(text string) string {
	const parts = "MRN-,Amaia,Björn,Chidi,Dolores,Emeka,Farida,Gwendolyn,Etxeberria,Lindqvist,Okonkwo,Quintanilla,Szabó,7700 900,.example,Larkspur,GB82WEST,DE8937"
	for part := range strings.SplitSeq(parts, ",") {
		if strings.Contains(text, part) {
			return part
		}
	}
	return ""
}

// runHospital runs the example to its end, and returns its folder, what it planted and the alerts, each as kind and key.
func runHospital(t *testing.T, flags ...string) (dir string, faults, alerts []string) {
	dir = t.TempDir()
	out := testenv.Run(t, dir, nil, append([]string{testenv.Build(t, "./examples/hospital"), "-dir", dir, "-admin", "0", "-max-idle", "6s"}, flags...)...)
	t.Log(out)
	for line := range strings.Lines(out) {
		if a := (monitor.Alert{}); json.Unmarshal([]byte(line), &a) == nil {
			if a.Kind != "delay" { // which a slow machine causes
				alerts = append(alerts, a.Kind+" "+a.Key)
			}
		} else if fault, ok := strings.CutPrefix(line, "planted at "); ok {
			faults = append(faults, strings.TrimSpace(fault[len("00:00"):]))
		}
	}
	if slices.Sort(faults); identifierIn(out) != "" {
		t.Error("the output has an identifier")
	}
	slices.Sort(alerts)
	return dir, faults, alerts
}

func TestTheHospitalReportsItsBadDayOnKafkaAndPostgreSQL(t *testing.T) {
	t.Parallel()
	k, database, sakia := testenv.NewKafka(t), testenv.Postgres(t), testenv.BuildRunner(t)
	topics := regexp.MustCompile(`\b(clinical|obs|emr|pharmacy)\.[a-z.]+`).FindAllString(read("examples/hospital/clinical.yaml")+read("examples/hospital/observers.yaml"), -1)
	forget := func() {
		for _, topic := range topics {
			_ = k.Admin.DeleteTopic(topic) // it need not be there
		}
	}
	forget()
	defer forget()
	dir, faults, alerts := runHospital(t, "-brokers", k.Brokers, "-postgres", database, "-history", "1", "-messages", fmt.Sprint(*hospitalDay))
	if len(faults) != 16 || !slices.Equal(faults, alerts) {
		t.Errorf("planted:  %q\nreported: %q", faults, alerts)
	}

	// look counts a topic's records, and those with an identifier.
	look := func(topic string) (records, personal int) {
		for _, r := range k.Read(topic, 1) {
			whole := slices.Concat(r.Key, r.Value)
			for _, h := range r.Headers {
				whole = append(whole, h.Value...)
			}
			if records++; identifierIn(string(whole)) != "" {
				personal++
			}
		}
		return records, personal
	}
	total := 0
	for source, observer := range map[string]string{
		"lab.results": "lab.results", "radiology.reports": "radiology", "prescriptions": "prescriptions.meta", "referrals": "referrals",
	} {
		originals, personal := look("clinical." + source)
		copies, leaks := look("obs.clinical." + observer)
		if total += originals; personal != originals || copies != originals || leaks != 0 {
			t.Errorf("%s: %d of %d originals are personal, and %d of %d copies", source, personal, originals, leaks, copies)
		}
	}
	for _, store := range []string{"audit", "operations"} {
		if entries := testenv.Run(t, dir, nil, sakia, "store", "export", store, "--state", database); strings.Count(entries, "\n") != total || identifierIn(entries) != "" {
			t.Errorf("%s has %d of %d entries, with the identifier %q", store, strings.Count(entries, "\n"), total, identifierIn(entries))
		}
		testenv.Run(t, dir, nil, sakia, "store", "verify", store, "--state", database)
	}
}

func TestTheHospitalIsCalmInAQuietWeek(t *testing.T) {
	t.Parallel()
	if _, _, alerts := runHospital(t, "-quiet", "-messages", fmt.Sprint(*hospitalDay/5)); len(alerts) > 1 {
		t.Errorf("it has raised %q", alerts)
	}
}

func TestTheInvoicesReachEveryObserver(t *testing.T) {
	t.Parallel()
	const count = 600
	dir, sakia, age := t.TempDir(), testenv.BuildRunner(t), testenv.Tool(t, "age")
	p := testenv.Start(t, testenv.Build(t, "./examples/invoices"), "-dir", dir, "-admin", "0", "-messages", fmt.Sprint(count))
	var sealed []string
	testenv.Eventually(t, "the figures and the partner's copies", func() bool {
		sealed = testenv.Must(filepath.Glob(dir + "/partner/*.age"))
		return len(sealed) == count && strings.Contains(p.Out.String(), `"percentiles"`)
	})
	if status := p.Signal(syscall.SIGTERM); status != 0 {
		t.Errorf("the exit status is %d", status)
	}

	lake, store := testenv.DuckDB(t, "SELECT id, total, headers, message_key, body FROM '"+dir+"/lake/*/*.parquet'"), testenv.Run(t, dir, nil, sakia, "store", "export", "invoices")
	for _, copies := range []string{lake, store} {
		if strings.Count(copies, "\n") != count || identifierIn(copies) != "" || !strings.Contains(copies, "Harbour Freight") || strings.Contains(copies, "attachment") {
			t.Errorf("%d copies, with the identifier %q: %.300s", strings.Count(copies, "\n"), identifierIn(copies), copies)
		}
	}
	if out := testenv.Run(t, dir, nil, sakia, "store", "verify", "invoices", "--seals", "seals", "--key", "seal.key"); !strings.Contains(out, fmt.Sprint("up to entry ", count)) {
		t.Error(out)
	}

	claims := map[string]bool{}
	for _, path := range testenv.Must(filepath.Glob(dir + "/claims/*")) {
		claims[string(testenv.Must(os.ReadFile(path)))] = true
	}
	large := 0
	for _, path := range sealed {
		invoice := testenv.Run(t, dir, nil, age, "--decrypt", "--identity", "partner.key", path)
		if claims[invoice] {
			large++
		} else if !strings.Contains(invoice, `"iban"`) || strings.Contains(string(testenv.Must(os.ReadFile(path))), `"iban"`) {
			t.Fatalf("the partner's copy is not whole, or not encrypted: %s", invoice)
		}
	}
	if large != 2 {
		t.Errorf("%d of 2 invoices have got their attachments back", large)
	}
}

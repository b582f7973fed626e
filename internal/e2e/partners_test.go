package e2e

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestTheGatewayPostsALabResultAsObservations(t *testing.T) {
	t.Parallel()
	keys, example, web := testenv.Certificate(t), testenv.Root("examples/hospital/gateway"), testenv.FreeAddress()
	p := testenv.Start(t, testenv.BuildRunner(t), "run", example, "--set", "certFile="+keys+"/cert", "--set", "keyFile="+keys+"/key", "--set", "results="+example+"/lab",
		"--set", "mllp="+testenv.FreeAddress(), "--set", "port="+web[strings.IndexByte(web, ':')+1:])
	testenv.Eventually(t, "the gateway to answer", func() bool { return strings.Contains(p.Log.String(), "answers A") })
	if status := p.Signal(syscall.SIGTERM); status != 0 || !strings.Contains(p.Log.String(), "The gateway answers AA") {
		t.Fatalf("the exit status is %d", status)
	}
	const check = `import sys
from fhir.resources.R4B.observation import Observation
for o in map(Observation.model_validate_json, sys.argv[1].splitlines()):
    q = o.valueQuantity
    print(o.code.coding[0].code, o.status, o.subject.identifier.value, o.effectiveDateTime.isoformat(), (q.value, q.unit) if q else repr(o.valueString))`
	const want = `2951-2 final MRN-4417 2026-04-07T12:00:00+00:00 (Decimal('139'), 'mmol/L')
2823-3 final MRN-4417 2026-04-07T12:00:00+00:00 (Decimal('6.8'), 'mmol/L')
6690-2 preliminary MRN-4417 2026-04-07T12:05:00+00:00 (Decimal('7.2'), '10^9/L')
8251-1 final MRN-4417 2026-04-07T12:05:00+00:00 'Clotted & redrawn.\nRepeat tomorrow.'
`
	if got := testenv.Run(t, ".", nil, testenv.Python(t), "-c", check, p.Out.String()); got != want {
		t.Errorf("the observations are\n%s", got)
	}
}

func TestTheExchangeAnswersAZipOfInvoicesFromSFTP(t *testing.T) {
	t.Parallel()
	server, example, dir := testenv.NewSSH(t), testenv.Root("examples/invoices/exchange"), t.TempDir()
	var batch bytes.Buffer
	w := zip.NewWriter(&batch)
	testenv.Check(t, w.AddFS(os.DirFS(example+"/batch")))
	testenv.Check(t, w.Close())
	inbox := filepath.Join(server.Home, "acme", "inbox")
	testenv.Check(t, os.MkdirAll(inbox, 0o700))
	for name, content := range map[string][]byte{"april.zip": batch.Bytes(), "april.zip.done": nil, "cut.zip": batch.Bytes()[:500], "cut.zip.done": nil, "unfinished.zip": batch.Bytes()} {
		testenv.Check(t, os.WriteFile(filepath.Join(inbox, name), content, 0o600))
	}
	log := testenv.Run(t, dir, nil, testenv.BuildRunner(t), "run", example, "--max-messages", "2", "--set", "partner="+server.User+"@"+server.Address+"/acme",
		"--set", "key="+server.Key, "--set", "camel.component.sftp.knownHostsFile="+server.KnownHosts(t, server.Address))
	for pattern, want := range map[string][]string{
		dir + "/approved/*": {"F-118"}, dir + "/review/*": {"U-7", "F-119"}, dir + "/unreadable/*.zip": {"PK"}, inbox + "/*zip*": {"PK"}, inbox + "/.camel/*": {"PK", "PK"},
		server.Home + "/acme/outbox/*": {"ResponseCode>AP<", "SUM: The lines do not add up", "UCM+1+INVOIC:D:96A:UN+7'\nUCM+2+INVOIC:D:96A:UN+7'\nUCM+3+INVOIC:D:96A:UN+4+18'"},
	} {
		files := testenv.Must(filepath.Glob(pattern))
		if len(files) != len(want) {
			t.Fatalf("%s has %q\n%s", pattern, files, log)
		}
		for i, file := range files {
			if content := string(testenv.Must(os.ReadFile(file))); !strings.Contains(content, want[i]) {
				t.Errorf("%s lacks %q:\n%s", file, want[i], content)
			}
		}
	}
}

func TestATapAndItsStoreReadFieldsOfHL7(t *testing.T) {
	t.Parallel()
	dir, sakia := t.TempDir(), testenv.BuildRunner(t)
	testenv.Check(t, os.Mkdir(dir+"/in", 0o700))
	for name, text := range map[string]string{
		"in/a": read("internal/edi/testdata/result.hl7"), "in/b": read("internal/edi/testdata/batch.hl7"),
		"routes.yaml": `- from: {uri: "file:in?delay=20", steps: [wireTap: {uri: "store:audit", delivery: durable, redact: phi,
            when: {hl7terser: "OBX(*)-8"}, messageId: {field: MSH-10}, keys: {order: {field: OBR-2}}, fields: [PID-5, OBX-5]}]}`,
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	run := func(args ...string) string { return testenv.Run(t, dir, nil, append([]string{sakia}, args...)...) }
	run("run", "routes.yaml", "--max-messages", "2")
	const copied = `PID|||||***\rOBX|||||139\rOBX|||||6.8\rOBX|||||5\rOBX|||||7.2\r`
	for where, want := range map[string]int{"true": 1, `field("OBX(1)-5") > 5`: 1, `any(body.OBX, .f5[0].c1 == "139")`: 1, `field("OBX-5") > 200`: 0} {
		if out := run("store", "query", "audit", "--format", "json", "--where", where); strings.Count(out, "MSH") != want || want == 1 && !strings.Contains(out, copied) {
			t.Errorf("%s finds %s", where, out)
		}
	}
	if out := run("trace", "order=A1"); !strings.Contains(out, "store:audit, entry 1") {
		t.Errorf("the trace is %s", out)
	}
}

package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

const schemaRoute = `
- from:
    uri: kafka:%[1]s?autoOffsetReset=earliest&valueDeserializer=io.confluent.kafka.serializers.KafkaAvroDeserializer
    steps:
      - wireTap: {uri: "kafka:%[2]s?autoRegisterSchemas=true", redact: phi, delivery: %[4]s}
      - wireTap: {uri: "lake:%[5]s", redact: phi, delivery: block}
      - filter: {expr: 'body.n > 0 && lower(body.triage) startsWith "urgent" && headers["kafka.KEY"].mrn > 0', steps: [to: "kafka:%[3]s"]}
`

func TestConfluentsClientReadsWhatARedactingTapHasCopied(t *testing.T) {
	t.Parallel()
	const count = 40
	k, registry, dir := testenv.NewKafka(t), testenv.Need(t, "TEST_REGISTRY_URL"), t.TempDir()
	var routes string
	var sources, taps []string
	forwarded := map[string]string{}
	for format, delivery := range map[string]string{"avro": "best-effort", "protobuf": "durable", "json": "block"} {
		source, tap, out := k.Topic(1), k.Topic(1), k.Topic(1)
		routes += fmt.Sprintf(schemaRoute, source, tap, out, delivery, format)
		sources, taps, forwarded[source] = append(sources, format+"="+source), append(taps, format+"="+tap), out
	}
	client := func(action string, topics []string) {
		testenv.Run(t, dir, nil, append([]string{testenv.Python(t), testenv.Root("internal/e2e/testdata/confluent/client.py"), action, k.Brokers, registry, fmt.Sprint(count)}, topics...)...)
	}
	client("write", sources)
	t.Log(testenv.Run(t, dir, nil, testenv.BuildRunner(t), "run", writeFile(t, "routes.yaml", routes),
		"--set", "camel.component.kafka.schemaRegistryURL="+registry, "--max-messages", fmt.Sprint(3*count)))
	client("read", taps)

	for source, out := range forwarded {
		originals := k.Read(source, count)
		for i, r := range k.Read(out, count) {
			if !bytes.Equal(r.Value, originals[i].Value) || !bytes.Equal(r.Key, originals[i].Key) {
				t.Fatalf("record %d has changed on the main flow", i)
			}
		}
	}
	// Each schema has files of its own, with its own columns.
	for format, query := range map[string][2]string{
		"avro":     {"total, typeof(total), epoch_us(seenat), day, extras->>'bed', patient_firstname", "-123456789012345678901.250,DECIMAL(24,3),1775572339123456,2026-04-07,9007199254740993,"},
		"protobuf": {"counter, epoch_us(seen_at), triage, patient_surname", "18446744073709551615,1775572339123456,URGENT_CARE,None"},
		"json":     {"triage, patient_zip", "urgent care,00000"},
	} {
		from := fmt.Sprintf(" FROM read_parquet('%s/%s/*/*.parquet', union_by_name=true, filename=true)", dir, format)
		got := testenv.DuckDB(t, "SELECT count(DISTINCT filename), count(*), sum(n), sum(ward), "+query[0]+from+" GROUP BY ALL")
		if want := "2,40,820,240," + query[1]; strings.TrimSpace(got) != want {
			t.Errorf("the lake of %s has %s, want %s", format, got, want)
		}
	}
}

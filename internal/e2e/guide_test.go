package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/IBM/sarama"

	"github.com/sakia-go/sakia/internal/testenv"
)

const guide = "docs/watermill.md"

// The guide's service and each of its steps become packages of one program. It is built lean, since the guide says that it can be.
func TestTheWatermillGuideDoesWhatItSays(t *testing.T) {
	t.Parallel()
	k, code := testenv.NewKafka(t), snippets(read(guide), "go")
	service, ending, _ := strings.Cut(code[0], "\trouter.AddHandler(")
	code[0] = "router.AddHandler(" + strings.TrimSuffix(ending, "}\n")
	const more = `import ("cmp"; "M/components/kafka"; "M/dsl"; "M/processors/redact"; "M/processors/wiretap"; "M/route")
`
	const used = "\nvar _, _, _, _, _, _ = cmp.Or[int], kafka.New, dsl.From, redact.PII, wiretap.Open, route.With\n"
	files, imports, calls := map[string]string{}, "", ""
	var topics [][]string
	for i, step := range code {
		name, own := fmt.Sprint("step", i), []string{k.Topic(1), k.Topic(1), k.Topic(1), k.Topic(1)}
		files[name+"/main.go"] = strings.NewReplacer(
			"package main\n", "package "+name+"\n"+strings.ReplaceAll(more, "M/", module+"/"), "func main()", "func Main()",
			"kafka:orders.poison", "kafka:"+own[2], "orders.poison", own[2], "kafka:orders.audit", "kafka:"+own[3],
			`"orders"`, `"`+own[0]+`"`, "kafka:orders", "kafka:"+own[0], `"shipments"`, `"`+own[1]+`"`, "kafka:shipments", "kafka:"+own[1],
			`"shipping"`, `"`+own[0]+`"`, "=shipping", "="+own[0],
		).Replace(service + step + "}" + used)
		imports, calls, topics = imports+`import "example.com/own/`+name+"\"\n", calls+name+".Main,", append(topics, own)
	}
	files["main.go"] = "package main\nimport \"os\"\n" + imports + "func main() { []func(){" + calls + "}[os.Args[1][0]-'0']() }"
	dir := newModule(t, files)
	testenv.Run(t, dir, nil, "go", "build", "-tags", "sakia_lean", "-o", "service")
	if program := string(testenv.Must(os.ReadFile(filepath.Join(dir, "service")))); strings.Contains(program, "expr-lang/expr/") || strings.Contains(program, "gojq.") {
		t.Error("the lean build has expr or jq")
	}

	const redacted = `{"paid":false} {"paid":true,"items":["tea","jam"]}`
	wants := [][]string{{`{"parcels":2}`, "{broken", ""}, {`{"parcels":2}`, "{broken", redacted}, {`{"parcels":2}`, "{broken", redacted}, {"tea jam", "{broken", redacted}}
	if len(wants) != len(code) {
		t.Fatalf("the guide has %d programs, want %d", len(code), len(wants))
	}
	for i, own := range topics {
		t.Run(fmt.Sprint("step ", i), func(t *testing.T) {
			t.Parallel()
			for n, order := range []string{`{"paid":false}`, "{broken", `{"email":"someone@mail.example","paid":true,"items":["tea","jam"]}`} {
				id := sarama.RecordHeader{Key: []byte("_watermill_message_uuid"), Value: fmt.Append(nil, "order-", n)}
				k.Produce(&sarama.ProducerMessage{Topic: own[0], Value: sarama.StringEncoder(order), Headers: []sarama.RecordHeader{id}})
			}
			p := testenv.Launch(t, "env", "SAKIA_KEY=a key for the tests alone", filepath.Join(dir, "service"), fmt.Sprint(i))
			testenv.Eventually(t, "the service to commit", func() bool { return k.Committed(own[0], own[0]) == 3 })
			if status := p.Signal(syscall.SIGTERM); status != 0 {
				t.Errorf("the exit status is %d", status)
			}
			var got []string
			for _, topic := range own[1:] {
				var values []string
				for _, r := range k.ReadCommitted(topic) {
					values = append(values, string(r.Value))
				}
				got = append(got, strings.Join(values, " "))
			}
			if !slices.Equal(got, wants[i]) {
				t.Errorf("the shipments, the poison queue and the audit topic have %q, want %q", got, wants[i])
			}
		})
	}
}

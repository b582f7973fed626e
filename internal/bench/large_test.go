package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// BenchmarkLargeBody has the runner redact or split a file of 60 MB, with no streaming. It reports the peak memory as a
// multiple of the file's size. Run it with -benchtime 1x.
func BenchmarkLargeBody(b *testing.B) {
	const size = 60_000_000
	runner := testenv.BuildRunner(b)
	const out = `steps: [{to: "stream:out"}]`
	for _, f := range []struct{ name, start, record, between, end, split string }{
		{
			"json", "[", `{"orderId":"O-%d","customer":{"name":"Ana Li","email":"ana%d@example.org"},"sku":"A-1001","quantity":3,"status":"paid"}`, ",\n", "]",
			`{split: {jsonpath: "$[*]", ` + out + `}}`,
		},
		{
			"xml", "<orders>", `<order id="O-%d"><customer><name>Ana Li</name><email>ana%d@example.org</email></customer><sku>A-1001</sku><quantity>3</quantity></order>`, "\n", "</orders>",
			`{split: {xpath: /orders/order, ` + out + `}}`,
		},
		{
			"csv", "order_id,customer_name,email,sku,quantity,status\n", `O-%d,Ana Li,ana%d@example.org,A-1001,3,paid`, "\n", "\n",
			`{unmarshal: {csv: {useMaps: true}}}, {split: {simple: "${body}", ` + out + `}}`,
		},
	} {
		dir := b.TempDir()
		file := testenv.Must(os.Create(filepath.Join(dir, "large."+f.name)))
		text, records := bufio.NewWriter(file), 0
		for written, before := 0, f.start; written < size; records, before = records+1, f.between {
			written += testenv.Must(fmt.Fprintf(text, before+f.record, records, records))
		}
		testenv.Must(text.WriteString(f.end))
		testenv.Check(b, text.Flush())
		testenv.Check(b, file.Close())
		for job, steps := range map[string]string{"redact": `{wireTap: {uri: "stream:out", redact: pii, delivery: block}}`, "split": f.split} {
			b.Run(job+"/"+f.name, func(b *testing.B) {
				var lines lineCounter
				cmd := exec.Command(runner, "run", routeFile(b, `- from: {uri: "file:.?include=large.*&noop=true", steps: [`+steps+"]}"), "--max-messages", "1", "--shutdown-timeout", "10m")
				cmd.Dir, cmd.Stdout, cmd.Env = dir, &lines, append(os.Environ(), "SAKIA_KEY=0123456789abcdef")
				if err := cmd.Run(); err != nil || int(lines) < records {
					b.Fatalf("%d of %d records came out: %v", lines, records, err)
				}
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/size, "peak/body")
			})
		}
	}
}

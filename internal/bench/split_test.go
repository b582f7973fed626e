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

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	for _, b := range p {
		if b == '\n' {
			*c++
		}
	}
	return len(p), nil
}

// BenchmarkSplitLargeCSV has the runner split a file of 1 GB, and reports its peak memory. Run it with -benchtime 1x.
func BenchmarkSplitLargeCSV(b *testing.B) {
	runner := testenv.BuildRunner(b)
	for name, steps := range map[string]string{
		"lines": `[{split: {tokenize: {token: "\n", skipFirst: true}, streaming: true, steps: [{to: "stream:out"}]}}]`,
		"rows":  `[{unmarshal: {csv: {useMaps: true}}}, {split: {simple: "${body}", streaming: true, steps: [{to: "stream:out"}]}}]`,
	} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			testenv.Check(b, os.WriteFile(filepath.Join(dir, "routes.yaml"), []byte(`- from: {uri: "file:.?include=.*csv&noop=true", steps: `+steps+"}"), 0o600))
			file := testenv.Must(os.Create(filepath.Join(dir, "large.csv")))
			out, rows := bufio.NewWriter(file), 0
			size := testenv.Must(fmt.Fprintln(out, "id,name,note"))
			for ; size < 1<<30; rows++ {
				size += testenv.Must(fmt.Fprintf(out, "%d,\"Li, Ana\",%0180d\n", rows, rows))
			}
			testenv.Check(b, out.Flush())
			testenv.Check(b, file.Close())

			var lines lineCounter
			cmd := exec.Command(runner, "run", "routes.yaml", "--max-messages", "1", "--shutdown-timeout", "10m")
			cmd.Dir, cmd.Stdout, cmd.Env = dir, &lines, append(os.Environ(), "GOGC=100")
			b.ResetTimer()
			if err := cmd.Run(); err != nil || int(lines) != rows {
				b.Fatalf("%d of %d rows came out: %v", lines, rows, err)
			}
			b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
			b.ReportMetric(float64(rows), "rows")
		})
	}
}

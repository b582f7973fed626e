package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Tool returns the path of a program, and skips the test if the program is not installed.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, name+" is not installed: apt-get install "+name)
	}
	return path
}

// Python returns the path of a Python interpreter with the libraries that check Sakia's output. It skips the test if
// there is none.
func Python(t testing.TB) string {
	t.Helper()
	python := os.Getenv("TEST_PYTHON")
	if python == "" {
		Skip(t, "TEST_PYTHON is not set; name a Python that has internal/testenv/requirements.txt installed")
	}
	return python
}

// DuckDB runs a query, and returns one line for each row, with commas between the values.
func DuckDB(t testing.TB, query string) string {
	t.Helper()
	const script = `import sys, duckdb
db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
if "s3://" in sys.argv[1]: db.register_filesystem(__import__("s3fs").S3FileSystem())
for row in db.sql(sys.argv[1]).fetchall(): print(*row, sep=",")`
	return Run(t, ".", nil, Python(t), "-c", script, query)
}

// Run runs a command in dir with the extra environment variables env, and returns its output. A failure ends the test.
func Run(t testing.TB, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// BuildRunner builds the sakia command and returns its path.
func BuildRunner(t testing.TB) string { return Build(t, "./cmd/sakia") }

// Build builds one of the repository's commands and returns its path. It returns the executable that go run keeps in
// Go's build cache, because go build takes seconds to link, and even to find that there is nothing to link.
func Build(t testing.TB, command string) string {
	built.Lock()
	defer built.Unlock()
	if built.paths[command] == "" {
		Run(t, Root(), nil, "go", "run", "-exec", "true", command) // the first run uses a temporary folder, which is then removed
		built.paths[command] = strings.TrimSpace(Run(t, Root(), nil, "go", "run", "-exec", "echo", command))
	}
	return built.paths[command]
}

var built = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

// Process is a program that a test has started. It is killed when the test ends.
type Process struct {
	// Log is its standard error, and Out its standard output.
	Log, Out *Buffer
	cmd      *exec.Cmd
	wait     func() error
}

// Start is like [Launch], but also waits until the program's engine is running.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	p := Launch(t, args...)
	Eventually(t, args[0]+" to run", func() bool { return runningLine.MatchString(p.Log.String()) })
	return p
}

// runningLine matches the log line that an engine writes once its sources are connected, in JSON or as text.
var runningLine = regexp.MustCompile(`"msg":"running"|running routes=`)

// Launch starts a program in a new temporary folder.
func Launch(t testing.TB, args ...string) *Process {
	t.Helper()
	p := &Process{Log: &Buffer{}, Out: &Buffer{}, cmd: exec.Command(args[0], args[1:]...)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = t.TempDir(), p.Out, p.Log, append(os.Environ(), "SAKIA_KEY=", "GOGC=")
	Check(t, p.cmd.Start())
	p.wait = sync.OnceValue(p.cmd.Wait)
	t.Cleanup(func() {
		if p.Signal(syscall.SIGKILL); t.Failed() {
			t.Logf("%s wrote:\n%s", args[0], p.Log)
		}
	})
	return p
}

// ID returns the process's ID.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Dir returns the process's working directory.
func (p *Process) Dir() string { return p.cmd.Dir }

// Notify sends a signal, and does not wait for the process to end.
func (p *Process) Notify(s os.Signal) error { return p.cmd.Process.Signal(s) }

// Signal sends a signal, waits for the process to end, and returns its exit status.
func (p *Process) Signal(s os.Signal) int {
	_, _ = p.cmd.Process.Signal(s), p.wait()
	return p.cmd.ProcessState.ExitCode()
}

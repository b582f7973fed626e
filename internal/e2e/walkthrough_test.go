package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

// A reader follows a page of the manual in one shell, as a person would:
//
//   - A sh block is run, and each of its commands must succeed.
//   - In a console block, each line that starts with $ is run, and must print the lines below it. It is repeated until it does,
//     since a person would wait for a route in the background. In the output, … stands for any text, and times and IDs may differ.
//   - Any other block is saved as the file that the sentence before it ends with, as in "Save it as `lab.yaml`:".
type reader struct {
	*testing.T
	input  io.Writer
	status *bufio.Scanner
	output string
	kill   func() // ends the shell and all that it has started
}

// newReader starts a shell in dir, in which the command sakia is the given program.
func newReader(t *testing.T, dir, sakia string) *reader {
	shell := exec.Command(testenv.Tool(t, "bash"), "-o", "pipefail")
	shell.Dir, shell.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(sakia)+":"+os.Getenv("PATH"), "SAKIA_KEY=", "LC_ALL=C.UTF-8")
	r := &reader{T: t, input: testenv.Must(shell.StdinPipe()), status: bufio.NewScanner(testenv.Must(shell.StdoutPipe())), output: filepath.Join(t.TempDir(), "output")}
	testenv.Check(t, shell.Start())
	r.kill = func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		r.kill()
		_ = shell.Wait() // it has just been killed
		for _, log := range testenv.Must(filepath.Glob(filepath.Join(dir, "*.log"))) {
			t.Logf("%s has:\n%s", log, testenv.Must(os.ReadFile(log)))
		}
	})
	return r
}

// try runs commands in the shell. After set -e, one that fails ends the shell, so that no status comes.
func (r *reader) try(options, commands string) (output string, ok bool) {
	if deadline, limited := r.Deadline(); limited { // so that a command that hangs is reported, instead of the whole test timing out
		defer time.AfterFunc(time.Until(deadline)-10*time.Second, r.kill).Stop()
	}
	_, err := fmt.Fprintf(r.input, "set %s; {\n%s\n} </dev/null >%q 2>&1; echo $?\n", options, commands, r.output)
	ok = err == nil && r.status.Scan() && r.status.Text() == "0"
	return string(testenv.Must(os.ReadFile(r.output))), ok
}

func (r *reader) run(commands string) {
	if output, ok := r.try("-e", commands); !ok {
		r.Fatalf("%s\nfailed:\n%s", commands, output)
	}
}

var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|(^|[ "])[0-9a-f]{16,}`)

func (r *reader) expect(command, want string) {
	plain := func(text string) string {
		return varying.ReplaceAllString(strings.Join(strings.Fields(text), " "), "${1}VARIES")
	}
	pattern := regexp.MustCompile("^" + regexp.MustCompile(" ?… ?").ReplaceAllString(regexp.QuoteMeta(plain(want)), ".*") + "$")
	for deadline, poll := time.Now().Add(time.Minute), time.Tick(500*time.Millisecond); ; <-poll {
		if got, ok := r.try("+e", command); ok && pattern.MatchString(plain(got)) {
			return
		} else if time.Now().After(deadline) {
			r.Fatalf("%s\nprints (and succeeds: %t):\n%s\nwant:\n%s", command, ok, got, want)
		}
	}
}

func (r *reader) follow(page string) {
	blocks := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```").FindAllStringSubmatch(r.localise(page), -1)
	if len(blocks) == 0 {
		r.Fatal("the page has nothing to run")
	}
	for _, block := range blocks {
		switch name, language, text := block[1], block[2], block[3]; {
		case language == "sh":
			r.run(text)
		case language == "console":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				r.expect(command, strings.TrimSuffix(want, "\n")+"\n")
			}
		case language == "go": // TestTheREADMEsProgramRunsInAModuleOfItsOwn runs the only one
		case name == "":
			r.Fatalf("the page does not say which file this is:\n%s", text)
		default:
			r.run(fmt.Sprintf("mkdir -p %q; cat >%q <<'END OF FILE'\n%sEND OF FILE", filepath.Dir(name), name, text))
		}
	}
}

// localise gives a page ports, topics and servers of its own, so that pages can run side by side.
func (r *reader) localise(page string) string {
	ports := map[string]string{}
	page = regexp.MustCompile(`\b(808\d|2575)\b`).ReplaceAllStringFunc(page, func(port string) string {
		if ports[port] == "" {
			ports[port] = strings.TrimPrefix(testenv.FreeAddress(), "127.0.0.1:")
		}
		return ports[port]
	})
	r.run("export SAKIA_ADMIN=:" + ports["8080"]) // sakia ctl's default is :8080
	if strings.Contains(page, "localhost:9092") {
		page = strings.ReplaceAll(page, "localhost:9092", testenv.NewKafka(r).Brokers)
		page = regexp.MustCompile(`\b[a-z]+\.(invoices|results|receipts|orders)\b`).ReplaceAllString(page, "$0-"+rand.Text())
	}
	if database := "postgres://sakia@localhost/sakia"; strings.Contains(page, database) {
		page = strings.ReplaceAll(page, database, testenv.Postgres(r))
	}
	return regexp.MustCompile(`export SFTP_.*`).ReplaceAllStringFunc(page, func(string) string {
		server := testenv.NewSSH(r)
		host, port, _ := strings.Cut(server.Address, ":")
		return fmt.Sprintf("export SFTP_USER=%s SFTP_HOST=%s SFTP_PORT=%s SFTP_KEY=%q", server.User, host, port, server.Key)
	})
}

func TestTheTutorialAndTheHowTosDoWhatTheySay(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "curl")
	for _, page := range pages() {
		if isWalkthrough(page) && page != "README.md" {
			t.Run(filepath.Base(page), func(t *testing.T) {
				t.Parallel()
				newReader(t, t.TempDir(), testenv.BuildRunner(t)).follow(read(page))
			})
		}
	}
}

const tutorial = "docs/tutorial.md"

func isWalkthrough(page string) bool {
	return page == "README.md" || page == tutorial || strings.HasPrefix(page, "docs/howto/")
}

// The README starts in the clone, and installs the runner itself.
func TestTheREADMEDoesWhatItSays(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	r := newReader(t, testenv.Root(), filepath.Join(home, "sakia"))
	r.run("export GOBIN=" + home)
	r.follow(strings.NewReplacer("~/", home+"/", "go test ./...", ": this test is a part of that command").Replace(read("README.md")))
}

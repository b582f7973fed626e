// Package runner is the sakia command, as a package, so that a team can build a runner with its own
// processors and components.
//
// The exit status is 0 when the work is done, 1 when it failed, and 2 for wrong usage or an invalid
// file. Messages go to standard error and data to standard output. Start with [Runner.Main].
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

// Runner is the command line. The zero value is the stock sakia command.
type Runner struct {
	// Components are added to the built-in ones, and replace any of the same scheme.
	Components []route.Component
	// Processors are the functions that route files can call with process: {ref: NAME}, or instead of a Java bean. See [yaml.Config].
	Processors map[string]route.Processor
	// Expressions are the functions that route files can call with method: {ref: NAME}.
	Expressions map[string]route.Expression
	// Steps are additional steps with typed options, which check, doc and schema know like the built-in ones. See [yaml.NewStep].
	Steps []yaml.Step
	// Strategies are the aggregation strategies that route files can name in aggregationStrategy.
	Strategies map[string]processors.Strategy
	// Pure names the processors, expressions, steps and strategies that have no side effects, so that sakia ctl shadow may run them.
	Pure []string
	// Routes, if set, returns routes that are written in Go. The commands run, check and test add them to the routes of the
	// files. It is called each time that the files are loaded.
	Routes func(yaml.Project) ([]route.Definition, error)
}

// headroom is the size of a ballast that makes the garbage collector run less often. A route keeps little memory and
// allocates much, so the collector would otherwise run constantly. A higher GOGC would also multiply a heap that is
// already large, whereas a ballast that is never touched uses no physical memory.
const headroom = 40 << 20

// Main runs the command that the process's arguments give, and exits. SIGINT and SIGTERM shut down
// gracefully, and a second one ends the process immediately. SIGHUP makes sakia run reload its files.
func (r Runner) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	ctx = watchHangUps(ctx, stop)
	var ballast []byte
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, headroom)
	}
	status := r.Execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

// Execute runs one command and returns its exit status.
func (r Runner) Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "sakia",
		Short:         "Sakia runs integration routes and wire taps that are written in Camel's YAML or XML",
		Long:          rootHelp,
		SilenceErrors: true,
		SilenceUsage:  true,
		Example:       "  sakia init orders\n  sakia run orders/routes --dev --trace\n  sakia doc wireTap",
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Write and run routes:", r.initCommand(), r.runCommand(), r.checkCommand(), r.testCommand(), r.migrateCommand(), r.docCommand(), r.schemaCommand())
	group("Work with messages:", r.sendCommand(), r.tailCommand(), redactCommand(), r.storeCommand(), r.replayCommand())
	group("Follow a message:", r.traceCommand(), r.dlqCommand(), r.reconcileCommand(), r.subjectCommand())
	group("Operate:", ctlCommand(), tapCommand(), r.tapsCommand(), r.graphCommand(), spoolCommand())
	root.AddCommand(versionCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd() // called here, because the command captures the output writer when it is created
	giveExamples(root)
	err := yaml.Config{Steps: r.Steps, Processors: r.Processors, Expressions: r.Expressions, Strategies: r.Strategies, Pure: r.Pure}.CheckSteps()
	if err == nil {
		err = root.ExecuteContext(ctx)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, err)
	if errors.As(err, new(workFailed)) {
		return 1
	}
	return 2
}

// giveExamples fills in the examples of each command that has none, from the lines of its parent's examples that use it.
func giveExamples(parent *cobra.Command) {
	if parent.Name() == "completion" {
		parent.Example = "  source <(sakia completion bash)\n  source <(sakia completion zsh)\n  sakia completion fish | source\n" +
			"  sakia completion powershell | Out-String | Invoke-Expression"
	}
	for _, cmd := range parent.Commands() {
		if cmd.Example == "" {
			isAboutAnother := func(line string) bool {
				_, rest, found := strings.Cut(line+" ", cmd.CommandPath())
				return !found || unicode.IsLetter(rune(rest[0]))
			}
			cmd.Example = strings.Join(slices.DeleteFunc(strings.Split(parent.Example, "\n"), isAboutAnother), "\n")
		}
		giveExamples(cmd)
	}
}

// workFailed marks an error that is not caused by the command line or a file, and so has the exit status 1.
type workFailed struct{ error }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, the platform, and whether this is the full or the core build",
		Example: "  sakia version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			version, build := "(devel)", "full"
			if edition.Core {
				build = "core"
			}
			if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
				version = info.Main.Version
			}
			fmt.Fprintln(cmd.OutOrStdout(), "sakia", version, runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH, build)
		},
	}
}

// Package exec is the component for exec: URIs, which run a program for each message. The body is the program's
// standard input, and its standard output becomes the new body.
//
// No shell is involved. Only the route can name the program, and a value from a message never becomes more than one
// argument. Start with [New].
package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/components/internal/procgroup"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// mostStderr is how much of a program's error output is kept.
const mostStderr = 64 << 10

type options struct {
	Program   string        `uri:"executable,path" doc:"Program to run: a path, or a name on $PATH."`
	Args      string        `uri:"args" doc:"Arguments of the program, separated by spaces. Put double quotes around an argument that contains spaces. Each argument is a Simple template."`
	Dir       string        `uri:"workingDir" doc:"Working directory of the program."`
	Timeout   time.Duration `uri:"timeout" default:"1m" doc:"Time limit for the program. After it, the program and the processes that it has started are killed."`
	MaxOutput option.Size   `uri:"maxOutput" doc:"Maximum size of the program's standard output. A program that writes more is killed. The default is the message size limit."`
	Statuses  []string      `uri:"exitValues" default:"0" doc:"Exit statuses that count as a success, separated by commas."`
	UseStderr bool          `uri:"useStderrOnEmptyStdout" doc:"If the program writes nothing to standard output, use its standard error as the body."`
}

// New returns the component for exec: URIs.
func New() route.Component {
	all := option.Names(option.Fields(reflect.TypeFor[options](), "uri")) // no template may be evaluated before args is split
	return route.NewComponent("exec", route.Endpoints[options]{Path: route.LiteralPath, Templates: all, To: newCommand})
}

type command struct {
	options
	args []argument
}

func newCommand(s *route.Scope, o options) (route.Processor, error) {
	switch {
	case s.RouteID() == "": // the URI has come from a message, or over the admin API
		return nil, errors.New("a program can be run only by a route that names it")
	case strings.Contains(o.Program+o.Dir, "${"):
		return nil, errors.New("a message may not choose the program or its folder; only args are filled in")
	case o.Timeout == 0:
		return nil, errors.New("timeout must be more than 0")
	}
	for _, status := range o.Statuses {
		if _, err := strconv.Atoi(status); err != nil {
			return nil, errors.New("exitValues are numbers, as in 0,1")
		}
	}
	if strings.ContainsRune(o.Program, filepath.Separator) && !filepath.IsAbs(o.Program) {
		o.Program, _ = filepath.Abs(filepath.Join(o.Dir, o.Program)) // fails only without a working directory, and then LookPath fails too
	}
	path, err := exec.LookPath(o.Program)
	if err != nil {
		return nil, fmt.Errorf("the program cannot be run: %w", errors.Unwrap(err))
	}
	args, err := parseArguments(s, o.Args)
	o.Program = path
	return command{o, args}, err
}

func (c command) Process(ctx context.Context, ex *route.Exchange) error {
	args, err := fill(ctx, ex, c.args)
	if err != nil {
		return err
	}
	input, err := ex.Open()
	if err != nil {
		return err
	}
	defer input.Close()
	limited, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	defer time.AfterFunc(c.Timeout, func() {
		kill(&java.Exception{Class: java.Exec, Err: fmt.Errorf("the program has not ended within %v", c.Timeout)})
	}).Stop()
	limit := cmp.Or(int(c.MaxOutput), ex.Limits().MessageSize)
	stdout := &bounded{room: limit, full: func() {
		kill(java.Raise(java.Exec, fmt.Errorf("the program writes more than the limit of %d bytes", limit)))
	}}
	stderr := &bounded{room: mostStderr, full: func() {}}

	cmd := exec.CommandContext(limited, c.Program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, input, stdout, stderr, time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SAKIA_") }) // these contain Sakia's keys
	procgroup.Apart(cmd)
	err = cmd.Run()
	status := cmd.ProcessState.ExitCode()
	switch {
	case context.Cause(limited) != nil:
		return context.Cause(limited)
	case errors.Is(err, exec.ErrWaitDelay):
		return errors.Join(&java.Exception{Class: java.Exec, Err: errors.New("the program has ended, and left a process that may still write its output")}, cmd.Cancel())
	case status < 0 || err != nil && !errors.As(err, new(*exec.ExitError)): // it did not start, or a signal killed it
		return &java.Exception{Class: java.Exec, Err: err}
	}
	// Standard error may quote the message. So it goes into a hidden header, which no copy or store gets, and not into
	// the error.
	ex.Headers.Set("CamelExecExitValue", status)
	ex.Hide(route.HiddenHeader{Header: route.Header{Name: "CamelExecStderr", Value: textio.Valid(stderr.kept.String())}})
	if !slices.Contains(c.Statuses, strconv.Itoa(status)) {
		return java.Raise(java.Exec, fmt.Errorf("the program exits with status %d; see the header CamelExecStderr, or list the status in exitValues", status))
	} else if c.UseStderr && stdout.kept.Len() == 0 {
		stdout = stderr
	}
	return ex.SetBody(stdout.kept.String())
}

// bounded is a writer that keeps the first room bytes, and calls full when it has to discard more.
type bounded struct {
	kept bytes.Buffer
	room int
	full func()
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.kept.Write(p[:min(len(p), b.room)]); len(p) > b.room {
		b.full()
	}
	b.room -= min(len(p), b.room)
	return len(p), nil
}

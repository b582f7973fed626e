// Package exec is the component for exec: URIs, which run a program for each message. The body is its input, and its
// output becomes the body.
//
// There is no shell. The route names the program, and a value from a message is never more than one argument. Start with [New].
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
	Program   string        `uri:"executable,path" doc:"The program: a path, or a name on $PATH."`
	Args      string        `uri:"args" doc:"Its arguments, with spaces between and double quotes around one that has spaces. Each is a Simple template."`
	Dir       string        `uri:"workingDir" doc:"Folder that it runs in."`
	Timeout   time.Duration `uri:"timeout" default:"1m" doc:"After this long it is killed, with the processes that it has started."`
	MaxOutput option.Size   `uri:"maxOutput" doc:"It is killed if it writes more. The default is the limit on a message's size."`
	Statuses  []string      `uri:"exitValues" default:"0" doc:"The exit statuses that are no failure, with commas between."`
	UseStderr bool          `uri:"useStderrOnEmptyStdout" doc:"If it writes no output, make its error output the body."`
}

// New returns the component for exec: URIs.
func New() route.Component {
	all := option.Names(option.Fields(reflect.TypeFor[options](), "uri")) // so that nothing is filled in before the arguments are apart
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
		o.Program, _ = filepath.Abs(filepath.Join(o.Dir, o.Program)) // which fails only if there is no current folder, as LookPath then does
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
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SAKIA_") }) // which has the keys
	procgroup.Apart(cmd)
	err = cmd.Run()
	status := cmd.ProcessState.ExitCode()
	switch {
	case context.Cause(limited) != nil:
		return context.Cause(limited)
	case errors.Is(err, exec.ErrWaitDelay):
		return errors.Join(&java.Exception{Class: java.Exec, Err: errors.New("the program has ended, and left a process that may still write its output")}, cmd.Cancel())
	case status < 0 || err != nil && !errors.As(err, new(*exec.ExitError)): // it has not started, or a signal has ended it
		return &java.Exception{Class: java.Exec, Err: err}
	}
	// The error output may quote the message, so it goes into a header that no copy or store gets, and not into the error.
	ex.Headers.Set("CamelExecExitValue", status)
	ex.Hide(route.HiddenHeader{Header: route.Header{Name: "CamelExecStderr", Value: textio.Valid(stderr.kept.String())}})
	if !slices.Contains(c.Statuses, strconv.Itoa(status)) {
		return java.Raise(java.Exec, fmt.Errorf("the program exits with status %d; see the header CamelExecStderr, or list the status in exitValues", status))
	} else if c.UseStderr && stdout.kept.Len() == 0 {
		stdout = stderr
	}
	return ex.SetBody(stdout.kept.String())
}

// bounded keeps the start of what is written to it.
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

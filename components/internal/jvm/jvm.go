// Package jvm runs XML Schema validation and XSLT in long-lived Java processes, because no Go library covers either. It
// uses the same engines as Camel: the JDK's validator and Saxon.
//
// A process fetches nothing from the network and reads no external entity. Its errors about a message quote no value.
package jvm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sakia-go/sakia/components/internal/procgroup"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Engine is the name of the Java class that a process runs.
type Engine string

// The engines.
const (
	Schemas     Engine = "Schemas"
	Stylesheets Engine = "Stylesheets"
)

// longestJob is the time limit for one request. It stops a stylesheet that loops forever.
const longestJob = 5 * time.Minute

var (
	//go:embed Worker.java
	workerSource string
	//go:embed Schemas.java
	schemasSource string
	//go:embed Stylesheets.java
	stylesheetsSource string
)

// Resource is a schema or a stylesheet.
type Resource struct {
	Engine Engine
	// Path is the resource's file. If Text is set, Text is compiled instead, and Path only serves to resolve references
	// to other files.
	Path, Text string
}

// A refusal is an engine's report that a resource or a message is invalid. The process is still usable afterwards.
type refusal string

func (r refusal) Error() string { return string(r) }

// errChanged means that a resource that compiled at load time fails to compile in another process. It is not a
// permanent failure of the message.
var errChanged = errors.New("a file has changed since the routes were loaded")

// Load compiles the resource in the file at path, or the given text if that is not empty, and returns it.
func Load(s *route.Scope, e Engine, path, text string) (Resource, error) {
	path, err := filepath.Abs(strings.TrimPrefix(path, "file:"))
	if err == nil {
		_, err = os.Stat(path)
	}
	r := Resource{e, path, text}
	if err == nil {
		_, err = poolOf(s, e).ask(context.Background(), r, nil)
	}
	return r, err
}

// Apply validates or transforms the body, and returns the result. If the engine rejects the body, the error is a Java
// exception of the given class. parameters alternates between names and values.
func (r Resource) Apply(ctx context.Context, ex *route.Exchange, class string, parameters ...string) (string, error) {
	text, err := ex.Decoded()
	if err != nil {
		return "", err
	}
	limits := ex.Limits()
	answer, err := poolOf(ex.Scope(), r.Engine).ask(ctx, r, append([]string{text, strconv.Itoa(limits.MessageSize), strconv.Itoa(limits.Depth)}, parameters...))
	if errors.As(err, new(refusal)) {
		err = java.Raise(class, fmt.Errorf("body: %w", err))
	}
	return answer, err
}

// A pool runs the processes of one engine. It starts a process when none is idle, up to one for each core and at most
// four. Each process uses a few hundred megabytes.
type pool struct {
	slots chan struct{}
	mu    sync.Mutex
	idle  []*process
}

func poolOf(s *route.Scope, e Engine) *pool {
	return route.Shared(s, e, func() *pool { return &pool{slots: make(chan struct{}, min(runtime.GOMAXPROCS(0), 4))} })
}

func (p *pool) ask(ctx context.Context, r Resource, job []string) (string, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	for {
		worker, wasIdle, err := p.take(r.Engine)
		if err != nil {
			return "", err
		}
		answer, err := worker.ask(ctx, r, job)
		if err == nil || errors.As(err, new(refusal)) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.idle = append(p.idle, worker)
			return answer, err
		} else if ending := worker.end(); ctx.Err() != nil || route.IsPermanent(err) || errors.Is(err, errChanged) {
			return "", cmp.Or(ctx.Err(), err)
		} else if !wasIdle { // an idle process may have died while it waited, so that case is retried
			return "", ending
		}
	}
}

func (p *pool) take(e Engine) (_ *process, wasIdle bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		worker := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return worker, true, nil
	}
	worker, err := start(e)
	return worker, false, err
}

// Close kills the processes. If the Sakia engine never runs, Close is not called. Its processes then exit when their
// standard input closes, which happens at program exit or garbage collection.
func (p *pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, worker := range p.idle {
		_ = worker.end() // the error only says that it was killed
	}
	p.idle = nil
	return nil
}

type process struct {
	cmd    *exec.Cmd
	in     *bufio.Writer
	out    *bufio.Reader
	log    *bytes.Buffer // what Java prints before the worker starts
	source string        // the temporary source file, removed after the first response
	known  map[Resource]string
}

func start(e Engine) (_ *process, err error) {
	program, err := exec.LookPath("java")
	if err != nil {
		return nil, errors.New("this needs Java 17 or later on $PATH; on Debian, install default-jre-headless")
	}
	args, source := []string{"-XX:+UseSerialGC", "-Xss16m", "-XX:+DisplayVMOutputToStderr", "-Xlog:disable"}, schemasSource
	if e == Stylesheets {
		jar := cmp.Or(os.Getenv("SAXON_CLASSPATH"), "/usr/share/java/Saxon-HE.jar")
		if _, err := os.Stat(strings.TrimSuffix(filepath.SplitList(jar)[0], "*")); err != nil {
			return nil, fmt.Errorf("this needs Saxon-HE 9.9 or later, which is not at %s; on Debian, install libsaxonhe-java, or else name its jars in $SAXON_CLASSPATH", jar)
		}
		args, source = append(args, "-cp", jar), stylesheetsSource
	}
	file, err := os.CreateTemp("", "sakia-*.java")
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(file, workerSource+source)
	p := &process{cmd: exec.Command(program, append(args, file.Name(), string(e))...), source: file.Name(), log: &bytes.Buffer{}, known: map[Resource]string{}}
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	if err = errors.Join(err, file.Close(), inErr, outErr); err == nil {
		p.cmd.Stderr = p.log
		procgroup.Apart(p.cmd)
		err = p.cmd.Start()
	}
	if p.in, p.out = bufio.NewWriter(in), bufio.NewReader(out); err != nil {
		_ = os.Remove(p.source)
	}
	return p, err
}

func (p *process) end() error {
	_ = p.cmd.Process.Kill() // it may have exited already
	if err := p.cmd.Wait(); len(p.known) > 0 {
		return fmt.Errorf("the Java process has ended: %w", err)
	}
	_ = os.Remove(p.source)
	return fmt.Errorf("the Java process has not started; it needs Java 17 or later with the module jdk.compiler, and for XSLT all of Saxon's jars: %.400s",
		strings.Join(strings.Fields(p.log.String()), " "))
}

// ask sends one request and reads the response. A request is a count of strings, followed by each string with its
// length. A response is an outcome byte, followed by one string with its length.
func (p *process) ask(ctx context.Context, r Resource, job []string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestJob, route.Permanent(fmt.Errorf("it has not ended within %v", longestJob)))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })()
	id, text := p.known[r], ""
	if id == "" {
		id, text = strconv.Itoa(len(p.known)), r.Text
	}
	all := append([]string{id, r.Path, text}, job...)
	_ = binary.Write(p.in, binary.BigEndian, int32(len(all))) // Flush reports any failure
	for _, s := range all {
		_ = binary.Write(p.in, binary.BigEndian, int32(len(s)))
		_, _ = p.in.WriteString(s)
	}
	var head struct {
		Outcome byte
		Length  uint32
	}
	const done, broken = 0, 2 // 1 means the message is invalid, and 2 that the resource does not compile
	err := cmp.Or(p.in.Flush(), binary.Read(p.out, binary.BigEndian, &head))
	if err == nil && head.Outcome > broken {
		err = errors.New("the Java process wrote output that is not a valid response")
	}
	var answer []byte
	if err == nil {
		answer = make([]byte, head.Length)
		_, err = io.ReadFull(p.out, answer)
	}
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	} else if len(p.known) == 0 {
		_ = os.Remove(p.source)
	}
	if head.Outcome != broken {
		p.known[r] = id
	}
	switch {
	case head.Outcome == done:
		return frozen.String(answer), nil
	case head.Outcome == broken && job != nil:
		return "", fmt.Errorf("%w: %s", errChanged, answer)
	}
	return "", refusal(answer)
}

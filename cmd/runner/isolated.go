package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/shadow"
	"github.com/sakia-go/sakia/route"
)

// This file implements isolated route tests. As in a shadow, the routes keep their real URIs, and every endpoint is
// replaced by a mock.

// isolation holds the settings in case.json that make a test case isolated.
type isolation struct {
	// Isolate lists the IDs of the routes that run. The input enters the first of them at its source or, if Enter is
	// set, at the later steps that Enter names, such as those after an aggregate.
	Isolate []string `json:"isolate,omitempty"`
	Enter   string   `json:"enter,omitempty"`
	Ignore  []string `json:"ignore,omitempty"`
}

func (t *tester) recordIsolated(cmd *cobra.Command, c testCase) (got outcome, err error) {
	l := t.loading
	l.preset = c.set
	config, project, err := l.project(cmd, c.routes, testKey)
	if err != nil {
		return got, present(cmd.ErrOrStderr(), err)
	}
	options := append(engineOptions(config, project.Defaults), route.Internal(private.Key).Sandbox(nil))
	routes := filesOf(project).Only(route.NewEngine(options...), c.Isolate)
	if !slices.ContainsFunc(routes, func(r route.Definition) bool { return r.Definition().ID == c.Isolate[0] }) {
		return got, fmt.Errorf("case.json isolates route %s, which is not in the case's route files", c.Isolate[0])
	}
	engine, stop, err := sandbox(routes, options...)
	if err != nil {
		return got, present(cmd.ErrOrStderr(), err)
	}
	defer stop()
	got = outcome{Results: []message{}, Mocks: map[string][]message{}, Unordered: c.want.Unordered}
	for i, input := range c.inputs {
		result, err := shadow.Trial{Route: c.Isolate[0], Entry: c.Enter, Message: shadow.MessageOf(input), Replies: c.replies[i]}.Run(cmd.Context(), engine)
		if err != nil {
			return got, workFailed{fmt.Errorf("input %d: %w", i+1, err)}
		}
		got.add(result)
	}
	return got, nil
}

func (o *outcome) add(trial shadow.Outcome) {
	result := messageOf(trial.Result.Exchange())
	if result.Failed = new(trial.Failure != ""); trial.Failure != "" {
		result.err = errors.New("at " + trial.Failure)
	}
	o.Results = append(o.Results, result)
	for target, sent := range trial.Sent {
		for _, m := range sent {
			o.Mocks[target] = append(o.Mocks[target], messageOf(m.Exchange()))
		}
	}
}

// overlook hides differences in ignored fields. Where a message in got differs from the expected message in o only in
// those fields, overlook replaces its body and headers with the expected ones.
func (o outcome) overlook(got outcome, ignore []string) outcome {
	level := func(want, have []message) {
		for i := range min(len(want), len(have)) {
			if shadow.Alike(want[i].exchange(), have[i].exchange(), ignore) {
				have[i].Body, have[i].Headers = want[i].Body, want[i].Headers
			}
		}
	}
	level(o.Results, got.Results)
	for name, have := range got.Mocks {
		level(o.Mocks[name], have)
	}
	return got
}

func (m message) exchange() *route.Exchange {
	plain := shadow.Message{Headers: map[string]string{}}
	if m.Body != nil {
		plain.Body = &m.Body.text
	}
	for name, v := range m.Headers {
		plain.Headers[name] = v.text
	}
	return plain.Exchange()
}

// writeCase saves a difference that a shadow found as a test case in dir. It reports whether the new version fails that
// case.
func writeCase(dir string, routes []string, c shadow.Case) (shows bool, err error) {
	settings := struct {
		Routes []string `json:"routes"`
		isolation
	}{isolation: isolation{append([]string{c.Route}, slices.DeleteFunc(c.Isolate, func(id string) bool { return id == c.Route })...), c.Entry, c.Ignore}}
	from, err := filepath.Abs(dir)
	for _, path := range routes {
		to, absErr := filepath.Abs(path)
		relative, relErr := filepath.Rel(from, to)
		if err = cmp.Or(err, absErr, relErr); !routefile.Exists(path) {
			return false, fmt.Errorf("%s does not exist on this machine; use --routes to name the route files that the case should load", path)
		}
		settings.Routes = append(settings.Routes, filepath.ToSlash(relative))
	}
	if entries, _ := os.ReadDir(dir); slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".json") }) {
		return false, fmt.Errorf("%s already contains a test case; give another folder", dir)
	}
	type input struct {
		shadow.Message
		Replies map[string][]shadow.Message `json:"replies,omitempty"`
	}
	want, other := outcome{Mocks: map[string][]message{}}, outcome{Mocks: map[string][]message{}}
	want.add(c.Expect)
	other.add(c.Shadow)
	if err = cmp.Or(err, os.MkdirAll(dir, 0o755)); err == nil {
		err = errors.Join(writeJSON(filepath.Join(dir, "input.json"), []input{{c.Message, c.Replies}}),
			writeJSON(filepath.Join(dir, "expect.json"), want), writeJSON(filepath.Join(dir, "case.json"), settings))
	}
	return want.compare(want.overlook(other, c.Ignore)) != nil, err
}

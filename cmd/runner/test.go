package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/route"
)

// caseTimeout ends a case whose route waits for something that is not available in a test, such as a broker.
const caseTimeout = 30 * time.Second

type tester struct {
	loading
	update bool
}

func (r Runner) testCommand() *cobra.Command {
	t := &tester{loading: loading{Runner: r}}
	cmd := t.attach(&cobra.Command{
		Use:     "test DIR...",
		Short:   "Run route tests, without a broker",
		Long:    testHelp,
		Example: "  sakia test tests/\n  sakia test tests/orders --update",
		RunE:    t.run,
	})
	cmd.Flags().BoolVar(&t.update, "update", false, "overwrite each expect.json with the routes' actual output")
	return cmd
}

func (t *tester) run(cmd *cobra.Command, paths []string) error {
	var cases []string
	for _, path := range paths {
		before := len(cases)
		err := filepath.WalkDir(path+string(filepath.Separator), func(file string, _ fs.DirEntry, err error) error {
			if err == nil && marksCase(file) && !slices.Contains(cases, filepath.Dir(file)) {
				cases = append(cases, filepath.Dir(file))
			}
			return err
		})
		if err != nil {
			return err
		} else if len(cases) == before {
			return fmt.Errorf("%s has no case: no folder in it has a route.yaml, a route.xml with an input.json, or a case.json", path)
		}
	}
	failed, invalid, out := 0, 0, cmd.OutOrStdout()
	for _, dir := range cases {
		differences, err := t.check(cmd, dir)
		if err != nil {
			differences, invalid = strings.Split(err.Error(), "\n"), invalid+1
		}
		switch {
		case cmd.Context().Err() != nil:
			return workFailed{errors.New("interrupted")}
		case differences != nil:
			failed++
			fmt.Fprintf(out, "FAIL %s\n  %s\n", dir, strings.Join(differences, "\n  "))
		default:
			fmt.Fprintln(out, "ok  ", dir)
		}
	}
	summary := fmt.Errorf("%d of %s passed", len(cases)-failed, count(len(cases), "case"))
	if invalid > 0 {
		return summary
	} else if failed > 0 {
		return workFailed{summary}
	}
	fmt.Fprintln(cmd.ErrOrStderr(), summary)
	return nil
}

func marksCase(file string) bool {
	name := filepath.Base(file)
	return name == "route.yaml" || name == "case.json" || name == "route.xml" && routefile.Exists(filepath.Join(filepath.Dir(file), "input.json"))
}

// check runs a case and returns the differences from the expected outcome. It returns an error if one of the case's
// files is invalid.
func (t *tester) check(cmd *cobra.Command, dir string) ([]string, error) {
	c, err := readCase(dir, t.update, t.xml)
	if err != nil {
		return nil, err
	}
	record := t.record
	if c.Isolate != nil {
		record = t.recordIsolated
	}
	got, err := record(cmd, c)
	switch {
	case errors.As(err, new(workFailed)):
		return []string{err.Error()}, nil
	case err != nil:
		return nil, err
	case t.update:
		return nil, writeJSON(filepath.Join(dir, "expect.json"), got)
	case c.Isolate != nil:
		got = c.want.overlook(got, c.Ignore)
	}
	return c.want.compare(got), nil
}

// record runs a case on its own engine and temporary state layer, and returns the outcome.
func (t *tester) record(cmd *cobra.Command, c testCase) (got outcome, err error) {
	var mu sync.Mutex
	mocks := map[string][]message{}
	l := t.loading
	l.preset = c.set
	l.Components = append([]route.Component{mock.New(func(_ context.Context, name string, ex *route.Exchange) error {
		mu.Lock()
		defer mu.Unlock()
		mocks[name] = append(mocks[name], messageOf(ex))
		return nil
	})}, l.Components...)
	store, err := newScratch()
	if err != nil {
		return got, err
	}
	defer store.remove()
	engine, _, err := l.load(cmd, c.routes, testKey, store.options...)
	if err == nil {
		_, err = store.openFor(cmd.Context(), engine, false)
	}
	if err != nil {
		return got, err
	}

	ctx, stop := context.WithTimeout(cmd.Context(), caseTimeout+c.settle)
	var running sync.WaitGroup
	running.Go(func() { _ = engine.Run(ctx) }) // unfinished messages show up as differences in the outcome
	defer running.Wait()
	defer stop()
	got.Results, err = send(ctx, engine, c.inputs)
	_ = backoff.Sleep(ctx, c.settle)
	quiet, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	engine.Idle(quiet)
	mu.Lock()
	defer mu.Unlock()
	got.Mocks, got.Unordered, mocks = mocks, c.want.Unordered, map[string][]message{}
	return got, err
}

func send(ctx context.Context, engine *route.Engine, inputs []*route.Exchange) (results []message, err error) {
	select {
	case <-engine.Ready():
	case <-ctx.Done():
		return nil, workFailed{errors.New("a route's source has not connected; in a test case, the routes should read direct:in")}
	}
	results = []message{}
	for i, ex := range inputs {
		err := engine.Send(ctx, "direct:in", ex)
		if ctx.Err() != nil {
			return nil, workFailed{fmt.Errorf("input %d has not finished after %v; does the route send to a broker?", i+1, caseTimeout)}
		} else if err != nil && !errors.As(err, new(*route.Failure)) && ex.Origin.Route == "" {
			return nil, errors.New("no route reads direct:in")
		}
		result := messageOf(ex)
		result.Failed, result.err = new(err != nil), err
		results = append(results, result)
	}
	return results, nil
}

const defaultTestKey = "for route tests alone"

// testKey returns $SAKIA_KEY or a fixed key, so that pseudonyms are the same in every run and can appear in
// expect.json.
func testKey() ([]byte, error) {
	key, _, err := keyFromEnvironment()
	return []byte(cmp.Or(string(key), defaultTestKey)), err
}

// Package testenv connects tests to real brokers, through clients that share no code with Sakia's components.
package testenv

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for something that should happen.
const Patience = 5 * time.Minute

// Need returns an environment variable that scripts/brokers prints. It skips the test if the variable is not set.
func Need(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		Skip(t, variable+" is not set; start the brokers with: export $(scripts/brokers start all)")
	}
	return value
}

// Skip skips a test that lacks a service or a program. If SAKIA_TEST_NO_SKIP is set, as it is in CI, the test fails
// instead.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("SAKIA_TEST_NO_SKIP") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Must returns v, and panics if err is not nil. It is meant for a test's setup.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Name returns a name for a topic or a queue that no other test uses.
func Name(hint string) string { return "test." + hint + "." + strings.ToLower(rand.Text()[:10]) }

// Root returns the path of a file in the repository.
func Root(elements ...string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(here), "..", ".."}, elements...)...)
}

// Eventually waits until cond holds. It is for state outside the process, which can only be polled.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	tick, deadline := time.Tick(20*time.Millisecond), time.After(Patience)
	for !cond() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// LiveHeap returns how many bytes are still in use after a garbage collection.
func LiveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Buffer collects output from several goroutines.
type Buffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.String()
}

// Brokers runs scripts/brokers with args, to disrupt a broker that only the tests use.
func Brokers(t testing.TB, args ...string) {
	t.Helper()
	Run(t, Root(), nil, append([]string{Root("scripts", "brokers")}, args...)...)
}

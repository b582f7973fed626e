//go:build linux && long

package faults

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

// These reach past a group's session, a lease, and the clients' own time-outs.
var longHolds = []time.Duration{time.Second, time.Second, 3 * time.Second, 3 * time.Second, 12 * time.Second, 40 * time.Second}

func TestExactlyOnceAtLength(t *testing.T) {
	r := kafkaPostgres.rig(t)
	r.holds = longHolds
	r.runOnce(500_000, 100, onceFaults())
}

// TestLongForm takes hours, and so is built only with the tag long.
func TestLongForm(t *testing.T) {
	for _, row := range []struct {
		setup
		messages, faults int
	}{
		{kafkaPostgres, 2_000_000, 200}, {kafkaSQLite, 2_000_000, 200}, {rabbitPostgres, 500_000, 50}, {rabbitSQLite, 500_000, 50},
	} {
		for _, driver := range []string{"lane", "router"} {
			t.Run(row.name+"/"+driver, func(t *testing.T) {
				r := row.rig(t)
				r.binary = filepath.Join(t.TempDir(), "sakia")
				testenv.Run(t, testenv.Root(), nil, "go", "build", "-o", r.binary, "-ldflags=-X github.com/sakia-go/sakia/internal/private.Driver="+driver, "./cmd/sakia")
				r.holds = longHolds
				r.run(row.messages, row.faults, everyFault)
				r.finish()
				testenv.Check(t, r.check())
			})
		}
	}
}

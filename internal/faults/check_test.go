//go:build linux

package faults

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/monitor"
	"github.com/sakia-go/sakia/route"
)

var errLost = errors.New("lost")

// check returns what is wrong with what has arrived, once the rig has finished.
func (r *rig) check() error {
	large := maps.Clone(r.kinds)
	maps.DeleteFunc(large, func(_ int, kind string) bool { return kind != "large" })
	copies := r.broker.arrivals(tapPath)
	return errors.Join(
		r.checkPath("main path", r.broker.arrivals(mainPath), r.kinds), r.checkPath("tap", copies, large),
		checkCopies(copies), r.checkDeadLetters(), r.checkSetAside(len(large)), r.checkAlerts(),
	)
}

// checkPath wants every message that is not excused, and the first arrivals of each key in order.
func (r *rig) checkPath(name string, arrivals []arrival, excused map[int]string) error {
	seen := make([]bool, r.sent)
	var latest [patients]int
	lost, overtaken, repeats := 0, 0, 0
	for _, a := range arrivals {
		switch n := testenv.NumberOf(a.body); {
		case seen[n]:
			repeats++
		case n < latest[n%patients]:
			seen[n] = true
			overtaken++
		default:
			seen[n], latest[n%patients] = true, n
		}
	}
	for n, arrived := range seen {
		if !arrived && excused[n] == "" {
			lost++
		}
	}
	r.t.Logf("%s: %d sent, %d lost, %d out of order, %d repeats", name, r.sent, lost, overtaken, repeats)
	if lost > 0 {
		return fmt.Errorf("%s: %d %w", name, lost, errLost)
	} else if overtaken > 0 {
		return fmt.Errorf("%s: %d out of order", name, overtaken)
	}
	return nil
}

// checkCopies wants one ID for each message and one pseudonym for each patient, and no two alike.
func checkCopies(copies []arrival) error {
	ids, pseudonyms := pairs{}, pairs{}
	for _, a := range copies {
		var body struct {
			N         int
			PatientID string
		}
		if err := json.Unmarshal(a.body, &body); err != nil {
			return err
		}
		if bytes.Contains(a.body, []byte("MRN-")) || bytes.Contains(a.body, []byte("someone@")) {
			return fmt.Errorf("a copy is not redacted: %s", a.body)
		}
		if err := errors.Join(ids.add(fmt.Sprint("message ", body.N), a.copyID), pseudonyms.add(patient(body.N), body.PatientID)); err != nil {
			return err
		}
	}
	return nil
}

type pairs map[string]string

func (p pairs) add(a, b string) error {
	if p[a] != "" && p[a] != b || p[b] != "" && p[b] != a || b == "" {
		return fmt.Errorf("%s goes with %q, but it also goes with %q, and that with %q", a, b, p[a], p[b])
	}
	p[a], p[b] = b, a
	return nil
}

func (r *rig) checkDeadLetters() error {
	dead := map[int]string{}
	for _, name := range testenv.Must(filepath.Glob(filepath.Join(r.dir, "dead", "[^.]*"))) {
		n := testenv.NumberOf(testenv.Must(os.ReadFile(name)))
		dead[n] = r.kinds[n]
		label := testenv.Must(os.ReadFile(filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".sakia.json")))
		attempts := map[string]string{"poison": "3", "large": "1"}[r.kinds[n]] // a record's size is permanent
		if !bytes.Contains(label, []byte(`"sakia_attempts": "`+attempts+`"`)) || !bytes.Contains(label, []byte(route.EnvelopeHeader)) {
			return fmt.Errorf("dead letter %d has not had %s attempts, or has no envelope: %s", n, attempts, label)
		}
	}
	if !maps.Equal(dead, r.kinds) {
		return fmt.Errorf("the dead letters are %.500s, want %v", fmt.Sprint(dead), r.kinds)
	}
	return nil
}

// alerts counts the monitor's alerts by kind, and returns the messages that have missed their deadline.
func (r *rig) alerts() (kinds map[string]int, late map[int]bool) {
	kinds, late = map[string]int{}, map[int]bool{}
	for _, name := range testenv.Must(filepath.Glob(filepath.Join(r.dir, "alerts", "[^.]*"))) {
		var a monitor.Alert
		testenv.Check(r.t, json.Unmarshal(testenv.Must(os.ReadFile(name)), &a))
		if kinds[a.Kind]++; a.Kind == "deadline" {
			late[testenv.Must(strconv.Atoi(a.Key))] = true
		}
	}
	return kinds, late
}

// unalerted returns the messages that were never delivered, and have no alert.
func (r *rig) unalerted() []int {
	_, late := r.alerts()
	return slices.DeleteFunc(slices.Collect(maps.Keys(r.kinds)), func(n int) bool { return late[n] })
}

// checkAlerts allows an alert for any message that is watched, since a fault may have made it late.
func (r *rig) checkAlerts() error {
	kinds, late := r.alerts()
	r.t.Logf("monitor: %d dead letters, %d of them with no alert; alerts by kind: %v", len(r.kinds), len(r.unalerted()), kinds)
	for n := range late {
		if r.kinds[n] == "" && n%1000 != 0 {
			return fmt.Errorf("message %d has an alert, and is not watched", n)
		}
	}
	return nil
}

func (r *rig) checkSetAside(want int) error {
	ids := map[string]bool{}
	if strings.Contains(r.spool(), "WT@") {
		for _, line := range strings.Split(strings.TrimSpace(r.spool("show", "WT")), "\n")[1:] {
			ids[strings.Fields(line)[1]] = true
		}
	}
	if len(ids) != want {
		return fmt.Errorf("%d copies are set aside, want %d", len(ids), want)
	}
	return nil
}

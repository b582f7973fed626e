package monitor

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

var monday = time.Date(2026, 1, 5, 0, 0, 0, 0, time.Local)

func at(d time.Duration) int64 { return monday.Add(d).UnixMilli() }

// reload takes a machine through a restart.
func reload(t *testing.T, m machine, blank func() machine) machine {
	fresh := blank()
	testenv.Check(t, json.Unmarshal(testenv.Must(json.Marshal(m)), fresh))
	return fresh
}

func (f *findings) alerts() (all []string) {
	for _, body := range f.bodies {
		var a Alert
		_ = json.Unmarshal([]byte(body), &a)
		all = append(all, a.Kind+" "+a.Key)
	}
	return all
}

func TestADeadlineIsJudgedByTimesInAnyOrderOfArrival(t *testing.T) {
	const start, end = true, false
	note := func(key string, side bool, minute time.Duration) event {
		return event{Time: at(minute * time.Minute), Key: key, Flag: side}
	}
	events := []event{
		note("in time", start, 0), note("in time", end, 30), note("in time", start, 0), note("late", start, 1), note("late", end, 32),
		note("late", end, 40), note("never", start, 2), note("never", start, 2), note("no start", end, 3), note("not due", start, 45),
	}
	random, d := rand.New(rand.NewPCG(1, 2)), Deadline{Within: 30 * time.Minute}
	for range 200 {
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		m, found := d.blank(), &findings{}
		for _, e := range events {
			m = reload(t, m, d.blank)
			m.observe(e, found)
		}
		m.advance(at(time.Hour), found)
		m.advance(at(61*time.Minute), found)
		if got := found.alerts(); !slices.Equal(got, []string{"deadline late", "deadline never"}) {
			t.Fatalf("%v gave %v", events, got)
		}
		heldUp := reload(t, m, d.blank)
		if heldUp.advance(at(9*time.Hour), &findings{unread: true}); heldUp.(*deadlines).Pairs["no start"].End == 0 {
			t.Fatal("it has forgotten an end whose start may be unread")
		}
		if m.advance(at(9*time.Hour), found); len(m.(*deadlines).Pairs) != 1 {
			t.Fatalf("it still keeps %v", m)
		}
	}
}

// simulate runs weeks of a stream that has busy days and idle nights. change may alter an hour's rate and share.
func simulate(t *testing.T, seed uint64, perHour float64, weeks int, change func(hour int, rate, share *float64)) []string {
	random, a := rand.New(rand.NewPCG(seed, 0)), Anomaly{}
	m, found := a.blank(), &findings{}
	for hour := range weeks * 7 * 24 {
		rate, share := perHour*(1.05-math.Cos(float64(hour)*math.Pi/12))*(1+0.05*random.NormFloat64()), 0.03
		if hour/24%7 >= 5 {
			rate *= 0.3
		}
		change(hour, &rate, &share)
		for part := random.ExpFloat64() / rate; part < 1; part += random.ExpFloat64() / rate {
			m.observe(event{Time: at(time.Duration((float64(hour) + part) * float64(time.Hour))), Key: "lab", Flag: random.Float64() < share}, found)
		}
		if m.advance(at(time.Duration(hour+1)*time.Hour), found); hour%50 == 0 {
			m = reload(t, m, a.blank)
		}
	}
	return found.alerts()
}

func TestQuietWeeksRaiseNextToNoAlert(t *testing.T) {
	var alerts []string
	for seed := range uint64(12) {
		alerts = append(alerts, simulate(t, seed, []float64{2, 30, 400}[seed%3], 4, func(int, *float64, *float64) {})...)
	}
	if len(alerts) > 1 {
		t.Errorf("36 weeks raised %v", alerts)
	}
}

func TestAnIncidentIsReportedOnceAndDoesNotBecomeTheUsual(t *testing.T) {
	for want, change := range map[string]func(rate, share *float64){
		"silence lab": func(rate, _ *float64) { *rate = 0 },
		"volume lab":  func(rate, _ *float64) { *rate *= 4 },
		"share lab":   func(_, share *float64) { *share = 0.3 },
	} {
		got := simulate(t, 1, 100, 3, func(hour int, rate, share *float64) {
			if noon := 8*24 + 12; hour >= noon && hour < noon+3 {
				change(rate, share)
			}
		})
		if !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestASenderIsNewOnlyAfterTheFirstWeek(t *testing.T) {
	m, found := Anomaly{}.blank(), &findings{}
	for day, sender := range strings.Fields("a b c a b c d a e e d") {
		m.observe(event{Time: at(time.Duration(day) * 24 * time.Hour), Text: sender}, found)
	}
	if got := found.alerts(); !slices.Equal(got, []string{"sender e"}) {
		t.Errorf("got %v", got)
	}
}

func TestASummaryAddsExactlyAndItsPercentilesAreClose(t *testing.T) {
	m, found := Summary{}.blank(), &findings{}
	for n := -2000; n < 8000; n++ {
		m.observe(event{Time: at(time.Second), Key: "EUR", Text: fmt.Sprintf("%.2f", float64(n)/100)}, found)
	}
	m.observe(event{Time: at(time.Minute), Key: "EUR"}, found)
	m = reload(t, m, Summary{}.blank)
	m.advance(at(time.Minute), found)
	var f Figures
	if testenv.Check(t, json.Unmarshal([]byte(found.bodies[0]), &f)); len(found.bodies) != 1 || f.Count != 10000 || f.Sum != "299950" || *f.Min != -20 || *f.Max != 79.99 {
		t.Errorf("got %v", found.bodies)
	}
	for name, want := range map[string]float64{"p50": 29.99, "p95": 74.99, "p99": 78.99} {
		if math.Abs(f.Percentiles[name]/want-1) > 0.01 {
			t.Errorf("%s is %v, want %v", name, f.Percentiles[name], want)
		}
	}
}

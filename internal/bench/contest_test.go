package bench

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

var (
	rounds  = flag.Int("rounds", 3, "how many turns each contender has")
	longest = flag.Duration("longest", 15*time.Second, "the longest turn, from its first message")
	only    = flag.String("only", "", "run only the contenders whose names match this `pattern`")
)

// A contender is a program that does a job until it is killed.
type contender struct {
	name    string
	command []string
}

// A heat is a job, made ready for one turn.
type heat struct {
	// env tells the program where to read and write.
	env []string
	// messages is how many there are to copy.
	messages int
	// arrived counts the originals and the copies at their destinations.
	arrived func(*testenv.Process) (originals, copies int)
	clear   func()
}

// A turn's figures are of the time after its warm-up, but for the first and the peak.
type turn struct{ rate, cpu, peak, first, copied float64 }

// A standing is a contender's turns.
type standing struct {
	name  string
	turns []turn
}

func (s standing) sorted(figure func(turn) float64) (all []float64) {
	for _, t := range s.turns {
		all = append(all, figure(t))
	}
	slices.Sort(all)
	return all
}

func (s standing) median(figure func(turn) float64) float64 { return s.sorted(figure)[len(s.turns)/2] }

func rate(t turn) float64 { return t.rate }

// contest gives the contenders their turns in rotation, and prints a table. The first is Sakia.
func contest(b *testing.B, prepare func() heat, contenders ...contender) []standing {
	contenders = slices.DeleteFunc(contenders, func(c contender) bool { return !regexp.MustCompile(*only).MatchString(c.name) })
	all := make([]standing, len(contenders))
	for range *rounds {
		for i, c := range contenders {
			all[i] = standing{c.name, append(all[i].turns, measure(b, c, prepare()))}
		}
	}
	fmt.Printf("\n%s\n\n| | messages/s | range | Sakia's ratio | CPU s per million | peak MiB | first message, ms | copies |\n%s|\n", b.Name(), strings.Repeat("|---", 8))
	for _, s := range all {
		rates := s.sorted(rate)
		fmt.Printf("| %s | %s | %s to %s | %.3g× | %.3g | %s | %s | %.1f%% |\n", s.name, rounded(s.median(rate)), rounded(rates[0]), rounded(rates[len(rates)-1]),
			all[0].median(rate)/s.median(rate), s.median(func(t turn) float64 { return t.cpu }), rounded(s.median(func(t turn) float64 { return t.peak })),
			rounded(s.median(func(t turn) float64 { return t.first })), s.sorted(func(t turn) float64 { return t.copied })[0])
	}
	b.ReportMetric(0, "ns/op")
	return all
}

// rounded gives three digits, with commas.
func rounded(v float64) string {
	text := fmt.Sprintf("%.0f", testenv.Must(strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64)))
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// A sample is how far a program had got at some time.
type sample struct {
	at   time.Time
	done int
	cpu  float64
}

// measure counts a message once both it and its copy have arrived. The first third of the messages or of
// the time is a warm-up.
func measure(b *testing.B, c contender, h heat) turn {
	defer h.clear()
	start, p := time.Now(), testenv.Launch(b, slices.Concat([]string{"env"}, h.env, c.command)...)
	defer p.Signal(syscall.SIGKILL)
	var first, warm, now sample
	var originals, copies int
	for pace := 5 * time.Millisecond; now.done < h.messages && (first.done == 0 || time.Since(first.at) < *longest); {
		<-time.After(pace)
		originals, copies = h.arrived(p)
		now = sample{time.Now(), min(originals, copies), cpuSeconds(p)}
		switch {
		case now.done == 0 && time.Since(start) > time.Minute:
			b.Fatalf("%s has sent nothing:\n%s", c.name, p.Log)
		case first.done == 0 && now.done > 0:
			first, pace = now, 100*time.Millisecond
		case warm.done == 0 && now.done > 0 && (now.done > h.messages/3 || time.Since(first.at) > *longest/3):
			warm = now
		}
	}
	n := float64(now.done - warm.done)
	return turn{n / now.at.Sub(warm.at).Seconds(), (now.cpu - warm.cpu) * 1e6 / n, memory(p, "VmHWM"), first.at.Sub(start).Seconds() * 1000, 100 * min(float64(copies)/float64(originals), 1)}
}

func proc(p *testenv.Process, file string) string {
	return string(testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.ID(), file))))
}

func cpuSeconds(p *testenv.Process) float64 {
	const user, system, ticks = 13, 14, 100
	fields := strings.Fields(proc(p, "stat"))
	return float64(testenv.Must(strconv.Atoi(fields[user]))+testenv.Must(strconv.Atoi(fields[system]))) / ticks
}

// memory returns a line of the process's status, in MiB.
func memory(p *testenv.Process, name string) float64 {
	return figure(proc(p, "status"), name+`:\s+`) / 1024
}

// figure returns the number that follows a pattern, or 0.
func figure(text, before string) (v float64) {
	if m := regexp.MustCompile(before + `([\d.e+]+)`).FindStringSubmatch(text); m != nil {
		v = testenv.Must(strconv.ParseFloat(m[1], 64))
	}
	return v
}

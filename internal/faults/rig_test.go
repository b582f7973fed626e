//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

// A message of the kind "large" grows past both brokers' limits, and one of the kind "poison" fails a step.
// The second is redelivered. Both become dead letters, and miss their deadline. Every thousandth is delivered at its
// third try, and is watched by the monitor too. For the others the send is the last step, which no goroutine waits for.
const routes = `
- route:
    id: suite
    errorHandler:
      deadLetterChannel: {deadLetterUri: "file:%[1]s/dead", redeliveryPolicy: {maximumRedeliveries: 2, redeliveryDelay: 10}}
    from:
      uri: "%s"
      steps:
        - filter: {expr: 'body.kind != "" || body.n %% 1000 == 0', steps: [to: "direct:watch"]}
        - filter:
            expr: body.kind == "large"
            steps:
              - setBody: {expr: '"{\"n\":" + string(body.n) + ",\"amount\":1,\"pad\":\"" + body.pad + body.pad + "\"}"'}
        - wireTap: {id: WT, uri: "%s", delivery: durable, redact: pii}
        - setHeader: {name: amount, expr: int(body.amount)}
        - validate: {expr: 'body.n %% 1000 != 0 || body.kind != "" || headers.CamelRedeliveryCounter == 2'}
        - choice:
            when: [{expr: body.n %% 1000 == 0, steps: [to: "%[4]s", setProperty: {name: delivered, constant: "true"}, to: "direct:watch"]}]
            otherwise: {steps: [to: "%[4]s"]}
- from:
    uri: direct:watch
    steps:
      - deadline:
          {id: late, key: {expr: body.n}, start: {expr: properties.delivered == nil}, end: {expr: properties.delivered != nil},
           within: 1s, grace: 1s, steps: [to: "file:%[1]s/alerts"]}
`

// eagerRoute hands each message on through a best-effort tap, so its source is acknowledged before the send.
const eagerRoute = `
- from: {uri: "%s", steps: [wireTap: {uri: "direct:suite", metadata: none}]}
`

const patients = 1000

func patient(n int) string { return fmt.Sprintf("MRN-%06d", n%patients) }

// A rig is runners between a broker and a store.
type rig struct {
	t      testing.TB
	random *rand.Rand
	broker broker
	store  store
	binary string
	dir    string

	runners []*testenv.Process // oldest first
	holds   []time.Duration    // how long a fault may last
	sent    int
	kinds   map[int]string // of the messages that are not ordinary
}

func newRig(t testing.TB, binary string, b broker, s store) *rig {
	r := &rig{t: t, random: rand.New(rand.NewPCG(*seed, 0)), broker: b, store: s, binary: binary, dir: t.TempDir(), kinds: map[int]string{}}
	c := b.layout()
	r.write(fmt.Sprintf(routes, r.dir, c.source, c.destinations[tapPath], c.destinations[mainPath]))
	return r
}

func (r *rig) write(routes string) {
	testenv.Check(r.t, os.WriteFile(filepath.Join(r.dir, "routes.yaml"), []byte(routes), 0o600))
}

func (r *rig) start() {
	r.runners = append(r.runners, testenv.Start(r.t, r.binary, "run", r.dir, "--state", r.store.location, "--admin", ":0"))
}

// stop ends the oldest runner, which on RabbitMQ is the one that has the queue.
func (r *rig) stop(signal syscall.Signal) {
	r.taps()
	// A runner that outstays its deadline by far prints its goroutines, which the failure then shows.
	p := r.runners[0]
	overdue := time.AfterFunc(3*route.DefaultShutdownTimeout, func() { p.Signal(syscall.SIGQUIT) })
	if p.Signal(signal); !overdue.Stop() {
		r.t.Errorf("a runner did not end on %v", signal)
	}
	r.runners = slices.Delete(r.runners, 0, 1)
}

// send sends the next count messages.
func (r *rig) send(count int) {
	bodies := map[int]string{}
	for n := r.sent; n < r.sent+count; n++ {
		amount, pad := `12`, ""
		switch r.kinds[n] {
		case "poison":
			amount = `"twelve"`
		case "large":
			pad = strings.Repeat("word ", 120_000)
		}
		bodies[n] = fmt.Sprintf(`{"n":%d,"kind":%q,"patientId":%q,"email":"someone@example.org","amount":%s,"pad":%q}`, n, r.kinds[n], patient(n), amount, pad)
	}
	r.broker.send(bodies, r.sent, r.sent+count)
	r.sent += count
}

// surge sends count messages so that they reach the runners at once, and returns when a part of them
// is through.
func (r *rig) surge(count int) {
	proxy := r.broker.layout().proxies[mainPath]
	proxy.Set(testenv.Stalled)
	r.send(count)
	goal := r.broker.count(mainPath) + 1 + r.random.IntN(count/4)
	proxy.Set(testenv.Clear)
	testenv.Eventually(r.t, "the main flow to move", func() bool { return r.broker.count(mainPath) >= goal })
}

var adminURL = regexp.MustCompile(`"url":"(http://.+?)"`)

// taps returns each runner's tap, and checks its ledger.
func (r *rig) taps() (all []route.TapStatus) {
	for _, p := range r.runners {
		response, err := http.Get(adminURL.FindStringSubmatch(p.Log.String())[1] + "/api/taps")
		testenv.Check(r.t, err)
		var taps []route.TapStatus
		testenv.Check(r.t, json.NewDecoder(response.Body).Decode(&taps))
		_ = response.Body.Close()
		if l := taps[0].Ledger; l.Seen != l.Delivered+l.Dropped+l.Failed+l.Pending || l.Pending < 0 {
			r.t.Errorf("a ledger does not add up: %+v", l)
		}
		all = append(all, taps[0])
	}
	return all
}

func (r *rig) spoolIsEmpty() bool {
	return !slices.ContainsFunc(r.taps(), func(t route.TapStatus) bool { return t.Pending > 0 || t.Spool.Waiting > 0 })
}

// finish lets the runners end their work, and stops them. It does not look at what has arrived.
func (r *rig) finish() {
	empty := regexp.MustCompile(`^SPOOL.*\n(\S+ +0 .*\n)?$`)
	for {
		testenv.Eventually(r.t, "the source and the spool to be empty", func() bool { return r.broker.consumed() && r.spoolIsEmpty() })
		testenv.Eventually(r.t, "an alert for each dead letter", func() bool { return len(r.unalerted()) == 0 })
		for len(r.runners) > 0 {
			r.stop(syscall.SIGTERM)
		}
		if r.broker.consumed() && empty.MatchString(r.spool()) {
			return
		}
		r.start()
	}
}

func (r *rig) spool(args ...string) string {
	return testenv.Run(r.t, r.dir, nil, append([]string{r.binary, "spool", "--state", r.store.location}, args...)...)
}

//go:build linux

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
)

// onceRoute has its tap and its dead letters in the transaction. A large message is refused only when that is written.
const onceRoute = `
- route:
    id: once
    errorHandler: {deadLetterChannel: {deadLetterUri: "kafka:%[2]s?%[5]s", useOriginalMessage: true}}
    from:
      uri: "%[1]s&exactlyOnce=true"
      steps:
        - wireTap: {uri: "kafka:%[3]s?%[5]s", delivery: block, fields: [n, kind]}
        - setHeader: {name: amount, expr: int(body.amount)}
        - filter: {expr: body.kind == "large", steps: [setBody: {simple: "${body}${body}"}]}
        - to: "kafka:%[4]s?%[5]s"
`

// freeze stops a runner until another has its partitions, and then lets it go on with what it had in hand.
var freeze = fault{name: "a runner frozen past its session", strike: func(r *rig) {
	frozen := r.runners[0].ID()
	testenv.Check(r.t, syscall.Kill(frozen, syscall.SIGSTOP))
	r.start()
	r.endure()
	testenv.Check(r.t, syscall.Kill(frozen, syscall.SIGCONT))
	r.endure()
	for len(r.runners) > 1 {
		r.stop(syscall.SIGTERM)
	}
}}

// fence kills the broker, and keeps it away until its controller has noticed. If it is back sooner, it takes its old leadership
// for current until it is fenced, and Kafka 4.4 then skips the markers of the transactions that it was ending. Those hang, for any client.
var fence = fault{name: "broker killed", strike: func(r *rig) {
	const session = 9 * time.Second
	testenv.Brokers(r.t, "crash", "kafka3")
	testenv.Brokers(r.t, "start", "controller3")
	_ = backoff.Sleep(r.t.Context(), session+5*time.Second)
	testenv.Brokers(r.t, "crash", "kafka3")
	testenv.Brokers(r.t, "start", "kafka3")
}}

// onceFaults leaves out those of a store and of an observer's own brokers, which the route does not have.
func onceFaults() []fault {
	return append(slices.DeleteFunc(slices.Clone(everyFault), func(f fault) bool {
		return strings.Contains(f.name, "store") || f.name == "observer down" || f.name == "queue deleted" || f.name == fence.name
	}), freeze, fence)
}

// runOnce strikes as soon as records reach the output, which is before their transaction ends.
func (r *rig) runOnce(count, rounds int, faults []fault) {
	k := r.broker.(*kafka)
	letters := k.Topic(1)
	r.write(fmt.Sprintf(onceRoute, k.source, letters, k.topics[tapPath], k.topics[mainPath], "brokers="+k.proxies[mainPath].Address))
	r.run(count, rounds, faults)
	testenv.Eventually(r.t, "the group to commit", k.consumed)
	for len(r.runners) > 0 {
		r.stop(syscall.SIGTERM)
	}
	for name, topic := range map[string]string{"main path": k.topics[mainPath], "tap": k.topics[tapPath]} {
		var arrivals []arrival
		for _, record := range k.ReadCommitted(topic) {
			arrivals = append(arrivals, arrival{body: record.Value})
		}
		excused := map[string]map[int]string{"main path": r.kinds}[name]
		if testenv.Check(r.t, r.checkPath(name, arrivals, excused)); len(arrivals) != count-len(excused) {
			r.t.Errorf("%s: %d repeats", name, len(arrivals)-count+len(excused))
		}
		r.t.Logf("%s: %d aborted records and markers", name, k.Count(topic)-len(arrivals))
	}
	var dead []int
	for _, record := range k.ReadCommitted(letters) {
		dead = append(dead, testenv.NumberOf(record.Value))
	}
	if slices.Sort(dead); !slices.Equal(dead, slices.Sorted(maps.Keys(r.kinds))) {
		r.t.Errorf("the dead letters are %v, want each of %v once", dead, r.kinds)
	}
}

func TestExactlyOnce(t *testing.T) {
	kafkaPostgres.rig(t).runOnce(40_000, 4, slices.DeleteFunc(onceFaults(), func(f fault) bool {
		return !slices.Contains([]string{kill.name, freeze.name, "connections cut", "message over the limit"}, f.name)
	}))
}

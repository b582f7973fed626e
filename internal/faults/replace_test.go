//go:build linux

package faults

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/cmd/runner"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
)

const deployToken = "deploy-0123456789abcdef"

// A site is a runner whose routes are deployed. Each route is in a file of its own, with VERSION in the place of a number.
type site struct {
	*testenv.Process
	t               *testing.T
	dir, state, url string
	templates       map[string]string
}

func newSite(t *testing.T, state string, templates map[string]string) *site {
	t.Setenv("SAKIA_TOKEN", deployToken)
	s := &site{t: t, dir: t.TempDir(), state: state, templates: templates}
	testenv.Check(t, os.WriteFile(filepath.Join(s.dir, "tokens"), []byte("release deploy "+deployToken), 0o600))
	for name := range templates {
		s.write(s.dir, name, 0)
	}
	s.start()
	return s
}

func (s *site) write(dir, name string, version int) string {
	// Every other version has a step more, so that the two do not line up.
	text := strings.NewReplacer("VERSION", strconv.Itoa(version), "MORE", strings.Repeat("removeHeader: none, ", version%2)).Replace(s.templates[name])
	path := filepath.Join(dir, name+".yaml")
	testenv.Check(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *site) start() {
	s.Process = testenv.Start(s.t, testenv.BuildRunner(s.t), "run", s.dir, "--state", s.state, "--admin", ":0", "--admin-tokens", filepath.Join(s.dir, "tokens"))
	s.url = adminURL.FindStringSubmatch(s.Log.String())[1]
}

func (s *site) ctl(args ...string) (string, bool) {
	var out testenv.Buffer
	status := runner.Runner{}.Execute(s.t.Context(), append([]string{"ctl", "--admin", s.url}, args...), nil, &out, &out)
	return out.String(), status == 0
}

// load calls send with rising numbers, until the function that it returns is called. That gives the next number.
func load(t *testing.T, pause time.Duration, send func(n int)) (stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	n := 0
	running.Go(func() {
		for ; backoff.Sleep(ctx, pause) == nil && !t.Failed(); n++ {
			send(n)
		}
	})
	stop = func() int { cancel(); running.Wait(); return n }
	t.Cleanup(func() { stop() })
	return stop
}

func publish(r *testenv.Rabbit, queue string, first, count int) {
	batch := make([]amqp.Publishing, count)
	for i := range batch {
		_, body := testenv.Numbered(first+i, 100)
		batch[i] = amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
	}
	r.Publish(queue, batch...)
}

// ask sends message n over MLLP, and returns the text of the acknowledgement.
func ask(conn net.Conn, n int) (string, error) {
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := fmt.Fprintf(conn, "\x0bMSH|^~\\&|LIS|LAB|EMR|WARD|20260407143215||ORU^R01|%d|P|2.5.1\r\x1c\r", n); err != nil {
		return "", err
	}
	ack, err := bufio.NewReader(conn).ReadString('\x1c')
	_, text, accepted := strings.Cut(strings.TrimRight(ack, "\r\x1c"), fmt.Sprintf("MSA|AA|%d|", n))
	if err == nil && !accepted {
		err = fmt.Errorf("the answer to %d is %q", n, ack)
	}
	return text, err
}

// expectVersionsToRise wants each of a lane's messages to have taken no older version than the one before it.
func expectVersionsToRise(t *testing.T, what string, versions []int) {
	t.Helper()
	different := len(slices.Compact(slices.Clone(versions)))
	if t.Logf("%s: %d messages in %d versions", what, len(versions), different); !slices.IsSorted(versions) || different < 20 {
		t.Errorf("%s: an old version came after a new one, or too few had a message", what)
	}
}

func TestARouteIsReplacedAHundredTimesUnderLoad(t *testing.T) {
	k, r := testenv.NewKafka(t), testenv.NewRabbit(t)
	in, out, copies, otherIn, otherOut := k.Topic(3), k.Topic(3), k.Topic(3), k.Topic(3), k.Topic(3)
	queue, queueOut, queueCopies, results := r.Queue(nil), r.Queue(nil), r.Queue(nil), r.Queue(nil)
	address, otherAddress, group := testenv.FreeAddress(), testenv.FreeAddress(), testenv.Name("other")
	const marking = `MORE setHeader: {name: version, constant: "VERSION"}`
	s := newSite(t, t.TempDir(), map[string]string{
		"kafka": fmt.Sprintf(`- route: {id: kafka, from: {uri: "kafka:%s?groupId=%[1]s&autoOffsetReset=earliest", steps: [%s, wireTap: {uri: "kafka:%s", delivery: durable}, to: "kafka:%s"]}}`,
			in, marking, copies, out),
		"rabbit": fmt.Sprintf(`- route: {id: rabbit, from: {uri: "amqp:queue:%s", steps: [%s, wireTap: {uri: "amqp:queue:%s", delivery: block}, to: "amqp:queue:%s"]}}`,
			queue, marking, queueCopies, queueOut),
		"mllp": fmt.Sprintf(`- route: {id: mllp, from: {uri: "mllp:%s?maxConcurrentConsumers=50", steps: [%s, to: "amqp:queue:%s", setHeader: {name: CamelMllpAcknowledgementMsaText, constant: "VERSION"}]}}`,
			address, marking, results),
		"others": fmt.Sprintf(`[route: {id: other, from: {uri: "kafka:%s?groupId=%s&autoOffsetReset=earliest", steps: [to: "kafka:%s"]}},
  from: {uri: "mllp:%s", steps: [setHeader: {name: CamelMllpAcknowledgementMsaText, constant: other}]}]`, otherIn, group, otherOut, otherAddress),
	})
	members := func() (ids []string) {
		for _, g := range testenv.Must(k.Admin.DescribeConsumerGroups([]string{in, group})) {
			for id := range g.Members {
				ids = append(ids, g.State+" "+id)
			}
		}
		return slices.Sorted(slices.Values(ids))
	}
	before := members()

	const batch = 25
	stopKafka := load(t, 10*time.Millisecond, func(n int) {
		k.FillFrom(in, n*batch, (n+1)*batch, 100)
		k.FillFrom(otherIn, n*batch, (n+1)*batch, 100)
	})
	stopRabbit := load(t, 20*time.Millisecond, func(n int) { publish(r, queue, n*batch, batch) })
	lasting, otherLasting := testenv.Must(net.Dial("tcp", address)), testenv.Must(net.Dial("tcp", otherAddress))
	defer lasting.Close()
	defer otherLasting.Close()
	var answers []int
	stopMLLP := load(t, time.Millisecond, func(n int) {
		conn, err := lasting, error(nil)
		if n%4 == 0 { // as from a sender that connects for each message
			if conn, err = net.Dial("tcp", address); err != nil {
				t.Errorf("a connection was refused: %v", err)
				return
			}
			defer conn.Close()
		}
		version, err := ask(conn, n)
		if _, otherErr := ask(otherLasting, n); err != nil || otherErr != nil {
			t.Errorf("message %d: %v, and for the other route: %v", n, err, otherErr)
			return
		}
		answers = append(answers, testenv.Must(strconv.Atoi(version)))
	})
	drafts := t.TempDir()
	for version := 1; version <= 100 && !t.Failed(); version++ {
		for _, name := range []string{"kafka", "rabbit", "mllp"} {
			if said, ok := s.ctl("deploy", s.write(drafts, name, version)); !ok || !strings.HasSuffix(said, ": replaced "+name+"\n") || strings.Contains(said, "note") {
				t.Errorf("deploy: %s", said)
			}
		}
	}
	records, queued, asked := stopKafka()*batch, stopRabbit()*batch, stopMLLP()

	for _, topic := range []string{out, copies, otherOut} {
		arrived := k.Read(topic, records)
		testenv.ExpectOnceInOrder(t, arrived, records)
		var versions []int
		for _, record := range arrived {
			for _, h := range record.Headers {
				if string(h.Key) == "version" && record.Partition == 0 {
					versions = append(versions, testenv.Must(strconv.Atoi(string(h.Value))))
				}
			}
		}
		if topic != otherOut {
			expectVersionsToRise(t, "a partition of "+topic, versions)
		}
	}
	for name, count := range map[string]int{queueOut: queued, queueCopies: queued, results: asked} {
		var versions []int
		for i, d := range r.Read(name, count) {
			if own := fmt.Sprintf(`{"n":%d,`, i); !strings.HasPrefix(string(d.Body), own) && !strings.Contains(string(d.Body), fmt.Sprintf("|ORU^R01|%d|", i)) {
				t.Fatalf("message %d of %s is %.80q", i, name, d.Body)
			}
			versions = append(versions, testenv.Must(strconv.Atoi(fmt.Sprint(d.Headers["version"]))))
		}
		if expectVersionsToRise(t, name, versions); len(versions) != count {
			t.Errorf("%s has %d messages, want %d", name, len(versions), count)
		}
	}
	expectVersionsToRise(t, "the acknowledgements", answers)
	// A consumer says that it is reading each time that it has joined its group.
	if joins := strings.Count(s.Log.String(), "reading Kafka"); joins != 2 || len(before) != 2 || !slices.Equal(members(), before) {
		t.Errorf("the two routes have joined their groups %d times; the members were %v and are %v", joins, before, members())
	}
}

func TestAKillDuringADeployLeavesTheOldVersionOrTheNew(t *testing.T) {
	for name, state := range map[string]func(testing.TB) string{"SQLite": testing.TB.TempDir, "PostgreSQL": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			r, random := testenv.NewRabbit(t), rand.New(rand.NewPCG(*seed, 0))
			in, out, address := r.Queue(nil), r.Queue(nil), testenv.FreeAddress()
			// The three routes change together or not at all.
			s := newSite(t, state(t), map[string]string{"all": fmt.Sprintf(`
- route: {id: queue, from: {uri: "amqp:queue:%s", steps: [MORE to: "direct:mark", setHeader: {name: own, constant: "VERSION"}, to: "amqp:queue:%s"]}}
- route: {id: probe, from: {uri: "mllp:%s", steps: [to: "direct:mark", setHeader: {name: CamelMllpAcknowledgementMsaText, simple: "VERSION-${header.version}"}]}}
- route: {id: mark, from: {uri: "direct:mark", steps: [setHeader: {name: version, constant: "VERSION"}]}}`, in, out, address)})
			const batch = 20
			stop := load(t, 20*time.Millisecond, func(n int) { publish(r, in, n*batch, batch) })
			drafts, running, outcomes, took := t.TempDir(), 0, map[bool]int{}, time.Duration(0)
			// On PostgreSQL the next deploy may have to wait for the lease of the runner that was killed.
			for version := 1; version <= map[string]int{"SQLite": 24, "PostgreSQL": 4}[name]; version += 2 {
				began := time.Now()
				if said, ok := s.ctl("deploy", s.write(drafts, "all", version)); !ok {
					t.Fatal(said)
				} else if running = version; version == 1 {
					took = time.Since(began)
				}
				var confirmed atomic.Bool
				var deploying sync.WaitGroup
				path := s.write(drafts, "all", version+1)
				deploying.Go(func() { _, ok := s.ctl("deploy", path); confirmed.Store(ok) })
				_ = backoff.Sleep(t.Context(), time.Duration(random.Int64N(int64(took))))
				s.Signal(syscall.SIGKILL)
				deploying.Wait()
				s.start()
				conn := testenv.Must(net.Dial("tcp", address))
				answer := testenv.Must(ask(conn, version))
				testenv.Check(t, conn.Close())
				isNew := answer == fmt.Sprint(version+1, "-", version+1)
				if outcomes[isNew]++; !isNew && (confirmed.Load() || answer != fmt.Sprint(running, "-", running)) {
					t.Fatalf("after a kill in the deploy of %d, the routes answer %s", version+1, answer)
				}
				if list, _ := s.ctl("versions"); !regexp.MustCompile(`queue, probe, mark +queue, probe, mark +-\n$`).MatchString(list) {
					t.Fatalf("the last version is not the one that runs:\n%s", list)
				}
			}
			sent, first := stop()*batch, 0
			// A kill repeats messages, so only their first arrivals count. One that is lost never comes, and fails the wait.
			arrivals := testenv.Must(r.Channel.Consume(out, "", true, false, false, false, nil))
			for patience := time.After(2 * time.Minute); first < sent; {
				select {
				case <-patience:
					t.Fatalf("%d of %d messages have arrived", first, sent)
				case d := <-arrivals:
					if n := testenv.NumberOf(d.Body); n > first {
						t.Fatalf("message %d came before %d", n, first)
					} else if n == first {
						first++
					}
				}
			}
			t.Logf("%d kills left the old version and %d the new; %d messages", outcomes[false], outcomes[true], sent)
		})
	}
}

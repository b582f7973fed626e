package amqp_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	client "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
)

func shortenConsumerTimeout(t *testing.T) {
	set := func(ms int) {
		testenv.Brokers(t, "ctl", "rabbitmq2", "eval", fmt.Sprintf("application:set_env(rabbit, consumer_timeout, %d), application:set_env(rabbit, channel_tick_interval, 500).", ms))
	}
	set(3000)
	t.Cleanup(func() { set(1_800_000) })
}

func TestR1AHoldPastTheConsumerTimeout(t *testing.T) {
	const members = 10
	r := testenv.SecondRabbit(t)
	in := r.Queue(nil)
	r.Fill(in, members, 0)
	shortenConsumerTimeout(t)

	// The step gathers a group under holds. It completes only when the broker has given up on the
	// first channel and delivered everything again, and then releases the stale holds too.
	var holds []func(error)
	var group []int
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).To("mock:delivered").Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		if holds = append(holds, ex.Hold()); len(holds) > members {
			group = append(group, testenv.NumberOf(ex.Body()))
		}
		if ex.Stopped = len(group) < members; ex.Stopped {
			return nil
		}
		for _, release := range holds {
			release(nil)
		}
		return ex.SetBody(group)
	})).To("mock:group"))
	h.Mock("mock:group").ExpectBodies("[0,1,2,3,4,5,6,7,8,9]")
	// An old tag on the new channel would have acknowledged the wrong message, or closed that too.
	finish(t, h, r, in)
	if n := len(h.Mock("mock:delivered").Await(0)); n != 2*members {
		t.Errorf("there were %d deliveries, want each message twice", n)
	}
}

func TestR1AnAggregateOutlastsTheConsumerTimeoutWithEachMemberOnce(t *testing.T) {
	r := testenv.SecondRabbit(t)
	in := r.Queue(nil)
	publish := func(id string) { r.Publish(in, client.Publishing{MessageId: id, Body: []byte(id)}) }
	shortenConsumerTimeout(t)
	group := processors.Aggregation{Key: dsl.Constant("k"), Strategy: processors.Join(","), Size: dsl.Constant(3), Timeout: dsl.Constant(route.LongestHold)}
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:"+in).Aggregate(group, dsl.Steps().To("mock:group")).To("mock:delivered"))
	publish("a")
	publish("b")
	h.Mock("mock:delivered").Await(4)
	publish("c")
	h.Mock("mock:group").ExpectBodies("a,b,c")
	finish(t, h, r, in)
}

func TestR2AMessageThatFailsFiftyTimesStillArrives(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	// The limit is spelled out, for servers older than 4.0 that have none by default.
	in, out := r.Queue(client.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(20)}), r.Reserve()
	r.Fill(in, 100, 0)
	var failures atomic.Int32
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:"+in).DeadLetterChannel("mock:dead", dsl.Redeliver(-1, time.Millisecond)).
		Process(dsl.Func(func(_ context.Context, ex *route.Exchange) error {
			if testenv.NumberOf(ex.Body()) == 3 && failures.Add(1) <= 50 {
				return errors.New("not yet")
			}
			return nil
		})).To("amqp:queue:" + out))
	messages := r.Read(out, 100)
	expectNumbers(t, messages, 100)
	if returns := messages[3].Headers["x-delivery-count"]; failures.Load() != 51 || returns != nil && returns != int64(0) {
		t.Errorf("after %d tries the message had gone back to its queue %v times", failures.Load(), returns)
	}
	finish(t, h, r, in)
}

func TestR2AQuorumQueueThatSakiaDeclaresHasNoDeliveryLimit(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	queue := r.Reserve()
	harness(t, r.URL).Start().Send("amqp:queue:"+queue+"?queueType=quorum", "m")
	var last client.Delivery
	for n := range 25 {
		ch := testenv.Must(r.Conn.Channel())
		testenv.Eventually(t, fmt.Sprint("delivery ", n+1), func() (ok bool) { last, ok, _ = ch.Get(queue, false); return ok })
		testenv.Check(t, ch.Close()) // as a crash would
	}
	if returns := last.Headers["x-delivery-count"]; returns != int64(24) {
		t.Errorf("the queue counted %v returns, want the 24 of a quorum queue", returns)
	}
}

func TestR3AMemoryAlarmBlocksOnlyPublishing(t *testing.T) {
	r := testenv.SecondRabbit(t)
	blocked, drained, out := r.Queue(nil), r.Queue(nil), r.Queue(nil)
	r.Fill(blocked, 100, 500_000) // enough to fill the socket, so that a write hangs too
	r.Fill(drained, 100, 0)
	testenv.Brokers(t, "ctl", "rabbitmq2", "set_vm_memory_high_watermark", "0")
	defer testenv.Brokers(t, "ctl", "rabbitmq2", "set_vm_memory_high_watermark", "0.4")

	h := harness(t, r.URL, route.WithShutdownTimeout(time.Second))
	alarm := make(chan struct{})
	h.Start(
		dsl.From("amqp:queue:"+blocked).To("amqp:queue:"+out),
		dsl.From("amqp:queue:"+drained+"?inFlight=1").Process(dsl.Func(func(context.Context, *route.Exchange) error { <-alarm; return nil })).To("mock:out"),
	)
	testenv.Eventually(t, "health to name the alarm", func() bool { return strings.Contains(fmt.Sprint(h.Engine.Health()), "memory") })
	close(alarm)
	h.Mock("mock:out").Await(100) // with a prefetch of one, each needs the acknowledgement of the last
	if err := h.Stop(); err == nil {
		t.Error("Stop() = nil, although nothing could be published")
	}
	testenv.Eventually(t, "the blocked messages to be back", func() bool { return r.Count(blocked) == 100 })
}

func TestR4ExactlyTheUnroutableMessagesFail(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	for kind, binding := range map[string]client.Table{"direct": nil, "headers": {"route": "yes"}} {
		t.Run(kind, func(t *testing.T) {
			in, out, exchange := r.Queue(nil), r.Queue(nil), r.Reserve()
			testenv.Check(t, r.Channel.ExchangeDeclare(exchange, kind, false, false, false, false, nil))
			testenv.Check(t, r.Channel.QueueBind(out, "yes", exchange, false, binding))
			r.Fill(in, 1000, 0)
			key := map[string]string{"direct": "${header.route}", "headers": "same"}[kind]
			h := harness(t, r.URL).Start(dsl.From("amqp:queue:"+in).DeadLetterChannel("mock:dead").
				SetHeader("CamelNumber", dsl.Expr("body.n")).SetHeader("route", dsl.Expr(`body.n % 10 == 0 ? "no" : "yes"`)).
				SetBody(dsl.Constant("equal")).To("rabbitmq:" + exchange + "?routingKey=" + key).To("mock:sent"))
			h.Mock("mock:sent").Await(900)
			h.Mock("mock:dead").Await(100)
			finish(t, h, r, in)
			for _, ex := range h.Mock("mock:dead").Await(0) {
				if n := ex.Headers.Get("CamelNumber").(int); n%10 != 0 {
					t.Errorf("message %d failed: %v", n, ex.Failure())
				}
			}
			if n := r.Count(out); n != 900 {
				t.Errorf("%d messages arrived, want 900", n)
			}
		})
	}
}

func TestR5WhatTheBrokerActsOnIsNotPassedOnBlindly(t *testing.T) {
	t.Parallel()
	r := testenv.SecondRabbit(t)
	user := testenv.Name("user")
	testenv.Brokers(t, "ctl", "rabbitmq2", "add_user", user, "test-only")
	testenv.Brokers(t, "ctl", "rabbitmq2", "set_permissions", user, ".*", ".*", ".*")
	other := testenv.Must(url.Parse(r.URL))
	other.User = url.UserPassword(user, "test-only")

	in, cc, out, copies, dead := r.Queue(nil), r.Queue(nil), r.Queue(nil), r.Queue(nil), r.Queue(nil)
	r.Publish(in, client.Publishing{UserId: "guest", Expiration: "600000", Headers: client.Table{"CC": []any{cc}}})
	h := harness(t, other.String()).Start(dsl.From("amqp:queue:" + in).DeadLetterChannel("amqp:queue:" + dead).
		WireTap("amqp:queue:" + copies).To("amqp:queue:" + out).Process(dsl.Func(func(context.Context, *route.Exchange) error { return errors.New("no") })))
	for queue, want := range map[string]string{out: "600000", copies: "", dead: ""} {
		if got := r.Read(queue, 1)[0]; got.Expiration != want || got.UserId != "" {
			t.Errorf("a message has the expiration %q and the user %q, want %q and none", got.Expiration, got.UserId, want)
		}
	}
	finish(t, h, r, in)
	if n := r.Count(cc); n != 1 {
		t.Errorf("the CC queue has %d messages, want only the sender's own", n)
	}
}

func TestR6WhatBreaksAProtocolLimitFailsAlone(t *testing.T) {
	t.Parallel()
	r := testenv.SecondRabbit(t)
	in, out := r.Queue(nil), r.Queue(nil)
	r.Fill(in, 200, 0)
	long := strings.Repeat("x", 300)
	spoil := dsl.Func(func(_ context.Context, ex *route.Exchange) error {
		ex.Headers.Set("key", out)
		switch testenv.NumberOf(ex.Body()) {
		case 50:
			ex.Headers.Set("large", strings.Repeat("x", 200<<10))
		case 100:
			ex.Headers.Set("nested", map[string]any{long: 1})
		case 150:
			ex.Headers.Set("key", long)
		}
		return nil
	})
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).DeadLetterChannel("mock:dead").Process(spoil).To("rabbitmq:default?routingKey=${header.key}"))
	h.Mock("mock:dead").Await(3)
	r.Read(out, 197)
	finish(t, h, r, in)
	// Had the connection been lost, the messages in flight would have been sent twice.
	if dead, more := len(h.Mock("mock:dead").Await(0)), r.Count(out); dead != 3 || more != 0 {
		t.Errorf("%d failed and %d came twice, want 3 and 0", dead, more)
	}
}

func TestR6ADeadLettersErrorIsTrimmedToFit(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	dead := r.Queue(nil)
	h := harness(t, r.URL).Start(dsl.From("direct:in").DeadLetterChannel("amqp:queue:" + dead).
		Process(dsl.Func(func(context.Context, *route.Exchange) error { return errors.New(strings.Repeat("é", 100_000)) })))
	h.Send("direct:in", "m", route.Header{Name: "large", Value: strings.Repeat("x", r.Conn.Config.FrameSize-600)})
	if reason := r.Read(dead, 1)[0].Headers["sakia_error"].(string); reason == "" || len(reason) > 600 || strings.Trim(reason, "é") != "" {
		t.Errorf("the reason is %q", reason)
	}
}

func TestAMessageAboveTheServersLimitFailsAlone(t *testing.T) {
	t.Parallel()
	r := testenv.SecondRabbit(t)
	in, out := r.Queue(nil), r.Queue(nil)
	r.Fill(in, 200, 0)
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:"+in).DeadLetterChannel("mock:dead").
		If(dsl.Expr("body.n == 100"), dsl.Steps().SetBody(dsl.Constant(strings.Repeat("x", 2<<20)))).To("amqp:queue:" + out).To("mock:sent"))
	h.Mock("mock:sent").Await(199)
	finish(t, h, r, in)
	// The broker closes the channel for it, so the unconfirmed ones before it may come twice.
	next := 0
	for _, m := range r.Read(out, 199) {
		if n := testenv.NumberOf(m.Body); n == next || n == 101 && next == 100 {
			next = n + 1
		} else if n > next {
			t.Fatalf("message %d came before %d", n, next)
		}
	}
	if dead := h.Mock("mock:dead").Await(0); next != 200 || len(dead) != 1 || len(dead[0].Text()) != 2<<20 {
		t.Errorf("the messages up to %d arrived, and %d failed", next, len(dead))
	}
}

func TestW1ATapsMissingExchangeLeavesTheMainFlowAlone(t *testing.T) {
	t.Parallel()
	const count = 2000
	r := testenv.NewRabbit(t)
	in, out := r.Queue(nil), r.Queue(nil)
	r.Fill(in, count, 0)
	h := harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).DeadLetterChannel("mock:dead").WireTap("rabbitmq:" + r.Reserve()).To("amqp:queue:" + out))
	expectNumbers(t, r.Read(out, count), count)
	finish(t, h, r, in)
	h.Mock("mock:dead").ExpectBodies()
	if ledger := h.Engine.Taps()[0].Ledger; ledger != (route.Ledger{Seen: count, Failed: count}) {
		t.Errorf("the ledger is %+v", ledger)
	}
}

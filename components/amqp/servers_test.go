package amqp_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	wmamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	client "github.com/rabbitmq/amqp091-go"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestAStreamIsResumedAfterARestart(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	in, store := r.Queue(client.Table{"x-queue-type": "stream"}), testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	defer store.Close()
	onDemand := route.WithStateOnDemand(func(context.Context) (state.Store, error) { return store, nil })
	for _, whileDown := range [][]string{nil, {"a", "b"}, {"c"}} {
		for _, body := range whileDown {
			r.Publish(in, client.Publishing{Body: []byte(body)})
		}
		h := harness(t, r.URL, onDemand).Start(dsl.From("amqp:queue:" + in).To("mock:out"))
		h.Mock("mock:out").Await(len(whileDown))
		testenv.Check(t, h.Stop())
		h.Mock("mock:out").ExpectBodies(whileDown...)
	}
	// Version 1 of the place, as it is released: the first message is safe.
	testenv.Check(t, store.Write(t.Context(), state.Batch{Put: []state.Value{{Key: state.Key{Space: "rabbitmq-stream", ID: "old " + in}, Data: []byte("1 0 1798560000")}}}))
	harness(t, r.URL, onDemand).Start(dsl.From("amqp:queue:"+in).ID("old").To("mock:out")).Mock("mock:out").ExpectBodies("b", "c")
	if h := harness(t, r.URL).Start(dsl.From("amqp:queue:" + in).To("mock:out")); !strings.Contains(fmt.Sprint(h.Engine.Health()), "a restart will skip") {
		t.Errorf("without a state layer the engine reports %v", h.Engine.Health())
	}
}

func TestOtherQueuesAreNotTakenForStreams(t *testing.T) {
	t.Parallel()
	r := testenv.NewRabbit(t)
	for _, kind := range []string{"classic", "quorum"} {
		in := r.Queue(client.Table{"x-queue-type": kind})
		r.Publish(in, client.Publishing{Body: []byte("a")})
		h := harness(t, r.URL, route.WithStateOnDemand(func(context.Context) (state.Store, error) {
			t.Errorf("a %s queue needs a state layer", kind)
			return nil, context.Canceled
		})).Start(dsl.From("amqp:queue:" + in).To("mock:out"))
		h.Mock("mock:out").ExpectBodies("a")
	}
}

// strictConn makes each passive declare of a queue an ordinary one, which any server checks as 4.2.6 checks both.
type strictConn struct{ net.Conn }

func (c strictConn) Write(frame []byte) (int, error) {
	const methodAt, nameAt = 7, 13
	if len(frame) > nameAt && bytes.HasPrefix(frame[methodAt:], []byte{0, 50, 0, 10}) {
		frame = bytes.Clone(frame)
		frame[nameAt+1+int(frame[nameAt])] &^= 1
	}
	return c.Conn.Write(frame)
}

func TestAUserWhoMayNotConfigureCanReadAndSend(t *testing.T) {
	t.Parallel()
	r, user := testenv.NewRabbit(t), testenv.Name("user")
	in := r.Queue(nil)
	testenv.Brokers(t, "ctl", "rabbitmq", "eval", fmt.Sprintf(`U = <<"%s">>, rabbit_auth_backend_internal:add_user(U, <<"guest">>, U),
		rabbit_auth_backend_internal:set_permissions(U, <<"/">>, <<"^$">>, <<".*">>, <<".*">>, U).`, user))
	strict := amqp.Config(wmamqp.ConnectionConfig{AmqpConfig: &client.Config{
		Dial: func(network, address string) (net.Conn, error) {
			conn, err := net.Dial(network, address)
			return strictConn{conn}, err
		},
	}})
	uri := "amqp:queue:" + in + "?url=" + strings.Replace(r.URL, "guest", user, 1)
	h := routetest.New(t, route.With(amqp.New(strict))).Start(dsl.From(uri).To("mock:out"))
	h.Send(uri, "a")
	h.Mock("mock:out").ExpectBodies("a")
}

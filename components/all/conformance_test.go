package all_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/components/componenttest"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

type (
	subject = componenttest.Subject
	channel = componenttest.Channel
)

const anyPort = "127.0.0.1:0"

// name is fit for a queue, a table or a bucket.
func name() string { return strings.ReplaceAll(testenv.Name("x"), ".", "") }

func queue(open func(*testing.T) channel) subject {
	return subject{Open: open, Keeps: true, Ordered: true, Binary: true, Headers: true}
}

func both(uri string, outage func() func()) channel {
	return channel{To: uri, From: uri, Outage: outage}
}

func withState(t *testing.T, c channel) channel {
	store := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = store.Close() })
	c.Options = []route.Option{route.WithState(store)}
	return c
}

// behindProxy returns a URL with a proxy in the place of its server.
func behindProxy(t *testing.T, server string) (string, func() func()) {
	u := testenv.Must(url.Parse(server))
	address, outage := testenv.Outage(t, anyPort, u.Host)
	u.Host = address
	return u.String(), outage
}

func inObject(text string) string { return `{"text":` + jsondoc.Quote(text) + "}" }

func member(text, name string) jsondoc.Value { return testenv.Must(jsondoc.Parse(text, 10)).Get(name) }

// server returns a platform-http endpoint, and the address of a proxy before it.
func server(t *testing.T, options string) (from, address string, outage func() func()) {
	own := testenv.FreeAddress()
	address, outage = testenv.Outage(t, anyPort, own)
	return "platform-http:/in?host=127.0.0.1&port=" + port(own) + options, address, outage
}

func lake(open func(*testing.T) channel) subject {
	return subject{Open: func(t *testing.T) channel { return withState(t, open(t)) }, Keeps: true, Ordered: true, Unwrap: func(ex *route.Exchange) (bodies []string) {
		for line := range strings.Lines(string(testenv.Must(io.ReadAll(testenv.Must(gzip.NewReader(strings.NewReader(ex.Text()))))))) {
			bodies = append(bodies, member(line, "body").Text())
		}
		return bodies
	}}
}

func table(open func(t *testing.T, create string) (source string, outage func() func())) subject {
	return subject{Keeps: true, Ordered: true, Wrap: inObject, Unwrap: func(ex *route.Exchange) []string { return []string{inObject(member(ex.Text(), "text").Text())} },
		Open: func(t *testing.T) channel {
			source, outage := open(t, "CREATE TABLE m (id %s PRIMARY KEY, text text)")
			return channel{
				To:   "sql:INSERT INTO m (text) VALUES (:#text)?dataSource=RAW(" + source + ")",
				From: "sql:SELECT * FROM m ORDER BY id?delay=20&maxMessagesPerPoll=25&onConsume=DELETE FROM m WHERE id = :#id&dataSource=RAW(" + source + ")", Outage: outage,
			}
		}}
}

// subjects has each by the schemes that it tests, and then a word for the kind.
func subjects() map[string]subject {
	local := func(scheme string) subject {
		return subject{Ordered: true, Binary: true, Headers: true, Open: func(*testing.T) channel { return both(scheme+":in", nil) }}
	}
	rabbit := func(to, from string, subscribes bool) subject {
		return queue(func(t *testing.T) channel {
			r := testenv.NewRabbit(t)
			server, outage := behindProxy(t, r.URL)
			names := strings.NewReplacer("EXCHANGE", r.Reserve(), "QUEUE", r.Reserve())
			return channel{To: names.Replace(to) + "url=" + server, From: names.Replace(from) + "url=" + server, Subscribes: subscribes, Outage: outage}
		})
	}
	jms := func(kind string) subject {
		return queue(func(t *testing.T) channel {
			server, outage := behindProxy(t, testenv.Need(t, "JMS_URL"))
			c := both(kind+name()+"?subscriptionName="+name()+"&brokerURL="+server, outage)
			c.Subscribes = strings.Contains(kind, "topic")
			return c
		})
	}
	return map[string]subject{
		"direct": local("direct"), "seda": local("seda"),
		"amqp queue": rabbit("amqp:queue:QUEUE?", "amqp:queue:QUEUE?", false),
		"amqp topic": rabbit("amqp:topic:EXCHANGE?", "amqp:topic:EXCHANGE?subscriptionName=QUEUE&", true),
		"rabbitmq":   rabbit("rabbitmq:EXCHANGE?routingKey=k&", "rabbitmq:EXCHANGE?queues=QUEUE&routingKey=k&", true),
		"jms queue":  jms("jms:queue:"), "jms topic": jms("activemq:topic:"),
		"kafka": queue(func(t *testing.T) channel {
			proxy, target, _ := strings.Cut(testenv.Need(t, "TEST_KAFKA_PROXY"), ",")
			_, outage := testenv.Outage(t, proxy, target)
			return both("kafka:"+testenv.NewKafka(t).Topic(1)+"?autoOffsetReset=earliest&sessionTimeoutMs=6000&groupId="+name()+"&brokers="+proxy, outage)
		}),
		"file": {Keeps: true, Ordered: true, Binary: true, Open: func(t *testing.T) channel {
			dir := filepath.Join(t.TempDir(), "in")
			return both("file:"+dir+"?delay=20", func() func() {
				testenv.Must(0, os.Rename(dir, dir+".away"))
				_ = os.WriteFile(dir, nil, 0o600)
				return func() { _, _ = os.RemoveAll(dir), os.Rename(dir+".away", dir) }
			})
		}},
		"master": {Keeps: true, Ordered: true, Binary: true, Open: func(t *testing.T) channel {
			dir := t.TempDir()
			return withState(t, channel{To: "file:" + dir, From: "master:one:file:" + dir + "?delay=20"})
		}},
		"store": queue(func(t *testing.T) channel { return withState(t, both("store:audit", nil)) }),
		"lake": lake(func(t *testing.T) channel {
			dir := t.TempDir()
			return channel{To: "lake:" + dir + "?format=ndjson", From: "file:" + dir + "?recursive=true&delay=20"}
		}),
		"http platform-http": {Ordered: true, Binary: true, Headers: true, Open: func(t *testing.T) channel {
			from, address, outage := server(t, "&authUsername=a&authPassword=b")
			return channel{To: "http://" + address + "/in?authUsername=a&authPassword=b", From: from, Outage: outage}
		}},
		"https": {Ordered: true, Binary: true, Headers: true, Open: func(t *testing.T) channel {
			dir := testenv.Certificate(t)
			options := fmt.Sprintf("authBearerToken=t&caFile=%s/cert&certFile=%[1]s/cert&keyFile=%[1]s/key", dir)
			from, address, outage := server(t, "&"+options)
			return channel{To: "https://" + address + "/in?" + options, From: from, Outage: outage}
		}},
		"mllp": {Ordered: true, Wrap: func(text string) string {
			return fmt.Sprintf("MSH|^~\\&|||||||ADT^A01|%.20x|P|2.5\rNTE|1||%[1]s\r", text)
		},
			Open: func(t *testing.T) channel {
				own := testenv.FreeAddress()
				address, outage := testenv.Outage(t, anyPort, own)
				return channel{To: "mllp:" + address, From: "mllp:" + own, Outage: outage}
			}},
		"sql postgres": table(func(t *testing.T, create string) (string, func() func()) {
			database := testenv.Postgres(t)
			testenv.SQL(t, database, fmt.Sprintf(create, "serial"))()
			return behindProxy(t, database)
		}),
		"sql sqlite": table(func(t *testing.T, create string) (string, func() func()) {
			return sqliteWith(t, fmt.Sprintf(create, "integer")), nil
		}),
		"sftp": {Keeps: true, Ordered: true, Binary: true, Open: func(t *testing.T) channel {
			s := testenv.NewSSH(t)
			address, outage := testenv.Outage(t, anyPort, s.Address)
			return both(sftpURI(t, s, address, "in")+"&doneFileName=${file:name}.done", outage)
		}},
		"smtp": mails("smtp", "plain"), "smtps": mails("smtps", "smtps"),
		"exec": {Keeps: true, Ordered: true, Binary: true, Open: func(t *testing.T) channel {
			dir := t.TempDir()
			return channel{To: `exec:sh?args=RAW(-c "cat >.part && mv .part $(date +%s%N)")&workingDir=` + dir, From: "file:" + dir + "?delay=20"}
		}},
		"paho-mqtt5": queue(func(t *testing.T) channel {
			address, outage := testenv.Outage(t, anyPort, testenv.Mosquitto(t, ""))
			return channel{To: "paho-mqtt5:a/b?brokerUrl=tcp://" + address, From: "paho-mqtt5:a/+?brokerUrl=tcp://" + address, Subscribes: true, Outage: outage}
		}),
		"nats": queue(func(t *testing.T) channel {
			address, outage := testenv.Outage(t, anyPort, testenv.NATS(t))
			return both("nats:a.b?jetstreamName=a&ackWait=1s&servers="+address, outage)
		}),
		"http oauth2": {Ordered: true, Binary: true, Headers: true, Open: func(t *testing.T) channel {
			from, address, outage := server(t, "&authBearerToken=token1")
			return channel{To: "http://" + address + "/in?" + newIssuer(t, 3600).options, From: from, Outage: outage}
		}},
		"azure-eventgrid": {Binary: true, Unwrap: cloudEvents, Open: func(t *testing.T) channel {
			from, address, outage := server(t, "&consumes=application/cloudevents-batch+json")
			return channel{To: "azure-eventgrid:http://" + address + "/in?accessKey=test", From: from, Outage: outage}
		}},
	}
}

func cloudEvents(ex *route.Exchange) (bodies []string) {
	var events []struct {
		SpecVersion, ID, Source, Type string
		Data                          []byte `json:"data_base64"`
	}
	testenv.Must(0, json.Unmarshal([]byte(ex.Text()), &events))
	for _, e := range events {
		if e.SpecVersion == "1.0" && e.ID != "" && e.Source != "" && e.Type != "" { // which the specification requires
			bodies = append(bodies, string(e.Data))
		}
	}
	return bodies
}

func conform(t *testing.T, name string, s subject) {
	s.Components = all.Components(nil, nil, nil)
	t.Run(name, func(t *testing.T) { componenttest.Run(t, s) })
}

func TestConformance(t *testing.T) {
	// These lead nowhere or come from nowhere, so there is no channel to test. The clouds' have tests of their own.
	covered := strings.Fields("controlbus cron json-validator log micrometer mock saga schematron stream timer validator xslt " + clouds)
	for name, s := range subjects() {
		covered = append(covered, strings.Fields(name)...)
		conform(t, name, s)
	}
	for _, c := range all.Components(nil, nil, nil) {
		if !slices.Contains(covered, c.Schemes()[0]) {
			t.Errorf("%s is not held to the suite", c.Schemes()[0])
		}
	}
}

// port returns that of an address.
func port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

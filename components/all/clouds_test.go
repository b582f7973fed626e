package all_test

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

const clouds = "aws2-sqs aws2-sns aws2-s3 aws2-eventbridge aws2-kinesis-firehose azure-storage-blob azure-servicebus"

// TestMain has the process trust the certificate of Go's test servers, since Azure's SDK speaks TLS.
func TestMain(m *testing.M) {
	server, trusted := httptest.NewTLSServer(nil), testenv.Must(os.CreateTemp("", "trusted"))
	defer os.Remove(trusted.Name()) //nolint:errcheck // it is only clutter
	server.Close()
	testenv.Must(0, errors.Join(pem.Encode(trusted, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), trusted.Close(), os.Setenv("SSL_CERT_FILE", trusted.Name())))
	m.Run()
}

func TestConformanceOnMoto(t *testing.T) {
	moto := testenv.FreeAddress()
	testenv.Moto(t, moto)
	// open runs a script, and returns the channel. NAME is a new one in all three.
	open := func(script, to, from string) func(*testing.T) channel {
		return func(t *testing.T) channel {
			address, outage := testenv.Outage(t, anyPort, moto)
			names := strings.NewReplacer("NAME", name(), "?", "?uriEndpointOverride=http://"+address+"&")
			if script != "" {
				testenv.Boto(t, names.Replace(script))
			}
			return channel{To: names.Replace(to), From: names.Replace(from), Outage: outage, Subscribes: strings.HasPrefix(from, "aws2-sns")}
		}
	}
	const polling, s3 = "waitTimeSeconds=1&visibilityTimeout=3", "aws2-s3:NAME?forcePathStyle=true&delay=20"
	for kind, uri := range map[string]string{
		"sqs": "aws2-sqs:NAME?autoCreateQueue=true&", "sqs fifo": "aws2-sqs:NAME.fifo?autoCreateQueue=true&",
		"sns": "aws2-sns:NAME?autoCreateTopic=true&subscriptionName=NAME&", "sns fifo": "aws2-sns:NAME.fifo?autoCreateTopic=true&subscriptionName=NAME&",
	} {
		s := queue(open("", uri+polling, uri+polling))
		s.Ordered = strings.HasSuffix(kind, "fifo")
		conform(t, kind, s)
	}
	conform(t, "s3", queue(open("bucket('NAME')", s3, s3)))
	conform(t, "lake", lake(func(t *testing.T) channel {
		c := open("bucket('NAME')", s3, s3)(t)
		return channel{To: "lake:copies?format=ndjson&to=RAW(" + c.To + ")", From: c.From}
	}))
	conform(t, "firehose", subject{
		Keeps: true, Open: open("stream('NAME')", "aws2-kinesis-firehose:NAME?appendNewLine=true", s3),
		Unwrap: func(ex *route.Exchange) []string { return strings.Split(strings.TrimSuffix(ex.Text(), "\n"), "\n") },
	})
	conform(t, "eventbridge", subject{
		Keeps: true, Wrap: inObject, Unwrap: func(ex *route.Exchange) []string {
			return []string{inObject(member(ex.Text(), "detail").Get("text").Text())}
		},
		Open: open(`events.create_event_bus(Name='NAME'); events.put_rule(Name='all', EventBusName='NAME', EventPattern='{"source":["sakia"]}')
events.put_targets(Rule='all', EventBusName='NAME', Targets=[{'Id': 'q', 'Arn': queue('NAME')}])`, "aws2-eventbridge:NAME?operation=putEvent", "aws2-sqs:NAME?"+polling),
	})
}

func TestConformanceOnAzurite(t *testing.T) {
	azurite := testenv.FreeAddress()
	testenv.Azurite(t, azurite)
	open := func(t *testing.T) channel {
		own, key := name(), testenv.Must(container.NewSharedKeyCredential("test", testenv.AzuriteKey))
		testenv.Must(testenv.Must(container.NewClientWithSharedKeyCredential("http://"+azurite+"/test/"+own, key, nil)).Create(t.Context(), nil))
		address, outage := testenv.Outage(t, anyPort, azurite)
		return both("azure-storage-blob:test/"+own+"?deleteAfterRead=true&delay=20&accessKey="+testenv.AzuriteKey+"&serviceUrl=http://"+address+"/test", outage)
	}
	conform(t, "blob", queue(open))
	conform(t, "lake", lake(func(t *testing.T) channel {
		c := open(t)
		return channel{To: "lake:copies?format=ndjson&to=RAW(" + c.To + ")", From: c.From}
	}))
}

// serviceBus starts the stand-in, and returns one address for it and for the calls that manage it, as Azure has.
func serviceBus(t *testing.T) string {
	broker, subscriptions := testenv.FreeAddress(), t.TempDir()
	const python = "/usr/bin/python3"
	if _, err := os.Stat("/usr/lib/python3/dist-packages/proton"); err != nil {
		testenv.Skip(t, "Qpid Proton is not installed: apt-get install python3-qpid-proton")
	}
	testenv.Serve(t, broker, python, testenv.Root("components/all/testdata/servicebus.py"), "PORT", subscriptions)
	manager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || os.MkdirAll(filepath.Join(subscriptions, r.URL.Path), 0o700) != nil {
			t.Errorf("the stand-in has no %s %s", r.Method, r.URL.Path)
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, subscriptionEntry)
	}))
	t.Cleanup(manager.Close)
	front := testenv.Must(tls.Listen("tcp", anyPort, certifiedForAnyName()))
	t.Cleanup(func() { _ = front.Close() })
	go func() {
		for client, err := front.Accept(); err == nil; client, err = front.Accept() {
			go func(client net.Conn) {
				defer client.Close()
				in := bufio.NewReader(client)
				start, _ := in.Peek(4)
				if server, err := net.Dial("tcp", map[bool]string{true: broker, false: manager.Listener.Addr().String()}[string(start) == "AMQP"]); err == nil {
					go func() { _, _ = io.Copy(server, in); _ = server.Close() }()
					_, _ = io.Copy(client, server)
				}
			}(client)
		}
	}()
	return front.Addr().String()
}

// certifiedForAnyName signs with the key that TestMain trusts. The SDK takes an endpoint's port for a part of its name.
func certifiedForAnyName() *tls.Config {
	server := httptest.NewTLSServer(nil)
	server.Close()
	issuer, key := server.Certificate(), server.TLS.Certificates[0].PrivateKey
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		leaf := &x509.Certificate{NotAfter: issuer.NotAfter, IPAddresses: issuer.IPAddresses, DNSNames: []string{cmp.Or(hello.ServerName, "localhost")}}
		der, err := x509.CreateCertificate(rand.Reader, leaf, issuer, issuer.PublicKey, key)
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
	}}
}

const subscriptionEntry = `<entry xmlns="http://www.w3.org/2005/Atom"><title>s</title><content type="application/xml">` +
	`<SubscriptionDescription xmlns="http://schemas.microsoft.com/netservices/2010/10/servicebus/connect"><MaxDeliveryCount>2000</MaxDeliveryCount>` +
	`</SubscriptionDescription></content></entry>`

func connection(address string) string {
	return "connectionString=RAW(Endpoint=sb://" + address + ";SharedAccessKeyName=test;SharedAccessKey=test)"
}

func TestConformanceOnAStandInForServiceBus(t *testing.T) {
	bus := serviceBus(t)
	for _, kind := range []string{"queue", "topic"} {
		conform(t, kind, subject{Keeps: true, Binary: true, Headers: true, Open: func(t *testing.T) channel {
			address, outage := testenv.Outage(t, anyPort, bus)
			c := both("azure-servicebus:"+name()+"?serviceBusType="+kind+"&"+connection(address), outage)
			c.Subscribes = kind == "topic"
			return c
		}})
	}
}

package kafka_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestAClientCertificateLogsInFromEachKindOfStore(t *testing.T) {
	t.Parallel()
	k, authority, dir := testenv.SecondKafka(t), testenv.Need(t, "TEST_CA_FILE"), t.TempDir()
	pem, keytool := filepath.Join(filepath.Dir(authority), "keystore.pem"), testenv.Tool(t, "keytool")
	testenv.Run(t, dir, nil, testenv.Tool(t, "openssl"), "pkcs12", "-export", "-in", pem, "-name", "me", "-out", "key.p12", "-passout", "pass:test-only")
	testenv.Run(t, dir, nil, keytool, "-importkeystore", "-srckeystore", "key.p12", "-srcstorepass", "test-only", "-srcalias", "me",
		"-destkeystore", "key.jks", "-deststoretype", "JKS", "-deststorepass", "test-only", "-destkeypass", "another")
	for _, kind := range []string{"JKS", "PKCS12"} {
		testenv.Run(t, dir, nil, keytool, "-importcert", "-noprompt", "-file", authority, "-keystore", "trust."+kind, "-storetype", kind, "-storepass", "test-only")
	}
	testenv.Check(t, os.WriteFile(dir+"/windows.pem", append([]byte("\ufeff"), bytes.ReplaceAll(testenv.Must(os.ReadFile(pem)), []byte("\n"), []byte("\r\n"))...), 0o600))
	mutual := "?securityProtocol=SSL&sslKeystorePassword=test-only&sslTruststorePassword=test-only&brokers=" + testenv.Need(t, "TEST_KAFKA2_MUTUAL")
	for _, stores := range [][2]string{{"windows.pem", "windows.pem"}, {"key.p12", "trust.PKCS12"}, {"key.jks&sslKeyPassword=another", "trust.JKS"}} {
		t.Run(stores[1], func(t *testing.T) {
			uri := fmt.Sprintf("kafka:%s%s&sslKeystoreLocation=%s/%s&sslTruststoreLocation=%[3]s/%[5]s", k.Topic(1), mutual, dir, stores[0], stores[1])
			h, _ := harness(t, k)
			h.Start(dsl.From(uri).To("mock:out")).Send(uri, "hello")
			h.Mock("mock:out").ExpectBodies("hello")
		})
	}
	expectRefusal(t, k, "kafka:any"+mutual+"&sslTruststoreLocation="+authority, "run out of available brokers")
}

// expectRefusal runs a source until it has a problem, which must be logged with no secret.
func expectRefusal(t *testing.T, k *testenv.Kafka, uri, want string) {
	t.Helper()
	h, log := harness(t, k)
	testenv.Check(t, h.Engine.Add(dsl.From(uri).To("mock:out")))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- h.Engine.Run(ctx) }()
	testenv.Eventually(t, "a problem", func() bool { return len(h.Engine.Health().Problems) > 0 })
	stop()
	if err := <-stopped; err != nil || !strings.Contains(log.String(), want) || strings.Contains(log.String(), "hunter2") {
		t.Errorf("Run() = %v; the log must have %q, and no secret:\n%s", err, want, log)
	}
}

func TestARouteRunsOnPastItsTokensExpiry(t *testing.T) {
	t.Parallel()
	const life = 4
	var first, issued atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "tap" || secret != url.QueryEscape(`a "b"; c`) || r.FormValue("scope") != "kafka" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret)
			return
		}
		now, encode := time.Now(), base64.RawURLEncoding.EncodeToString
		issued.Add(1)
		first.CompareAndSwap(0, now.Unix())
		claims := fmt.Appendf(nil, `{"sub":"tap","exp":%.3f}`, float64(now.UnixMilli())/1000+life)
		fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":%d}`, encode([]byte(`{"alg":"none"}`)), encode(claims), life)
	}))
	defer issuer.Close()
	k := testenv.SecondKafka(t)
	options := "?securityProtocol=SASL_SSL&brokers=" + testenv.Need(t, "TEST_KAFKA2_SECURE") + "&sslTruststoreLocation=" + testenv.Need(t, "TEST_CA_FILE") +
		"&additionalProperties.sasl.oauthbearer.token.endpoint.url=" + issuer.URL +
		`&saslJaasConfig=RAW(org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId='tap' scope=kafka clientSecret="a \"b\"; c";)`
	uri := "kafka:" + k.Topic(1) + options
	h, _ := harness(t, k)
	h.Start(dsl.From(uri).To("mock:out"))
	var sent []string
	testenv.Eventually(t, "three tokens to expire", func() bool {
		sent = append(sent, fmt.Sprint(len(sent)))
		h.Send(uri, sent[len(sent)-1])
		return time.Now().Unix() > first.Load()+3*life
	})
	if h.Mock("mock:out").ExpectBodies(sent...); issued.Load() < 3 {
		t.Errorf("only %d tokens were fetched", issued.Load())
	}
	expectRefusal(t, k, "kafka:any"+options+"&oauthClientSecret=hunter2", "invalid_client")
}

func TestJAASAsPeoplePasteIt(t *testing.T) {
	k := testenv.SecondKafka(t)
	secure := "?securityProtocol=sasl_ssl&brokers=" + testenv.Need(t, "TEST_KAFKA2_SECURE") + "&sslTruststoreLocation=" + testenv.Need(t, "TEST_CA_FILE")
	for _, options := range []string{
		`&saslJaasConfig=org.apache.kafka.common.security.plain.PlainLoginModule required username='sakia' password='test-only';`,
		"&saslMechanism=SCRAM-SHA-512&saslJaasConfig=RAW(org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  username = \"sakia\" \\\n  password=\"test-only\")",
	} {
		h, _ := harness(t, k)
		topic := k.Topic(1)
		h.Start(dsl.From("direct:in").To("kafka:"+topic+secure+options)).Send("direct:in", "hello")
		if k.Count(topic) != 1 {
			t.Errorf("nothing was sent with %s", options)
		}
	}
}

func TestIAMLogsInWithWhatItsSignerGives(t *testing.T) {
	t.Parallel()
	k, asked := testenv.SecondKafka(t), make(chan string, 100)
	sign := func(_ context.Context, broker string, jaas map[string]string) (string, time.Time, error) {
		asked <- broker + " " + jaas["awsRoleArn"]
		expires, encode := time.Now().Add(time.Hour), base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"role","exp":%d}`, expires.Unix())) + ".", expires, nil
	}
	broker := testenv.Need(t, "TEST_KAFKA2_SECURE")
	uri := "kafka:" + k.Topic(1) + "?securityProtocol=SASL_SSL&saslMechanism=AWS_MSK_IAM&brokers=" + broker + "&sslTruststoreLocation=" + testenv.Need(t, "TEST_CA_FILE") +
		`&saslJaasConfig=software.amazon.msk.auth.iam.IAMLoginModule required awsRoleArn="arn:aws:iam::1:role/tap";`
	routetest.New(t, route.With(kafka.New(kafka.IAM(sign)))).Start(dsl.From("direct:in").To(uri)).Send("direct:in", "hello")
	if got := <-asked; got != broker+" arn:aws:iam::1:role/tap" || len(asked) > 0 {
		t.Errorf("the signer was asked for %s, and %d times more", got, len(asked))
	}
}

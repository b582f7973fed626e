package all_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/components/internal/oauth"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// A mail is one as [testenv.MailServer] keeps it.
type mail struct {
	Recipients []string
	Headers    map[string]string
	Text       string
	Files      map[string][]byte
}

func readMail(text string) (m mail) {
	testenv.Must(0, json.Unmarshal([]byte(text), &m))
	return m
}

func mails(scheme, mode string) subject {
	return subject{Keeps: true, Ordered: true, Binary: true, Unwrap: func(ex *route.Exchange) []string { return []string{string(readMail(ex.Text()).Files["body"])} },
		Open: func(t *testing.T) channel {
			server, folder, cert := testenv.MailServer(t, mode)
			address, outage := testenv.Outage(t, anyPort, server)
			return channel{To: scheme + "://" + address + "?to=a@example.org&attachmentName=body&caFile=" + cert, From: "file:" + folder + "?delay=20", Outage: outage}
		}}
}

func TestAMailHasOnlyWhatItsURIGivesIt(t *testing.T) {
	address, folder, cert := testenv.MailServer(t, "login")
	uri := "smtp://me@" + address + "?caFile=" + cert + "&to=later@example.org&password="
	h := harness(t).Start(
		dsl.From("direct:plain").SetVariable("año.csv", dsl.Constant("a;b")).To(uri+"right&bcc=b@example.org&subject=${header.kind}&attachVariables=año.csv"),
		dsl.From("direct:trusting").To(uri+"right&useHeaderRecipients=true"), dsl.From("direct:wrong").To(uri+"wrong"))
	send := func(to, recipient string) error {
		ex := route.NewExchange([]byte("María\n.\n"))
		ex.Headers = route.Headers{{Name: "To", Value: recipient}, {Name: "Subject", Value: "theirs"}, {Name: "kind", Value: "tarde ñ\r\nBcc: x@example.org"}}
		return h.Engine.Send(t.Context(), to, ex)
	}
	testenv.Check(t, send("direct:plain", "c@example.org"))
	testenv.Check(t, send("direct:trusting", "c@example.org; D <d@example.org>"))
	for i, want := range []string{
		`[later@example.org b@example.org] "tarde ñ Bcc: x@example.org" "María\r\n.\r\n" map["año.csv":"a;b"] [Content-Type Date From MIME-Version Message-ID Subject To]`,
		`[c@example.org d@example.org] "" "María\r\n.\r\n" map[] [Content-Transfer-Encoding Content-Type Date From MIME-Version Message-ID Subject To]`,
	} {
		m := readMail(string(testenv.Must(os.ReadFile(filepath.Join(folder, fmt.Sprintf("%06d", i))))))
		if got := fmt.Sprintf("%v %q %q %q %v", m.Recipients, m.Headers["Subject"], m.Text, m.Files, slices.Sorted(maps.Keys(m.Headers))); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	for _, c := range [][3]string{{"direct:trusting", "nobody@example.org", "answers 550"}, {"direct:trusting", "nobody", "To is not a list"}, {"direct:wrong", "", "credentials with 535"}} {
		if err := fmt.Sprint(send(c[0], c[1])); !strings.Contains(err, c[2]) || strings.Contains(err, "nobody") {
			t.Errorf("%s, want %q", err, c[2])
		}
	}
}

// An issuer gives out token1, token2 and so on.
type issuer struct {
	options string
	issued  atomic.Int32
}

func newIssuer(t *testing.T, seconds int) *issuer {
	i := &issuer{}
	i.options = "oauth2ClientId=me&oauth2ClientSecret=hunter2&oauth2Scope=a b&oauth2TokenEndpoint=" + serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret != "hunter2" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "a b" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, r.FormValue("client_secret"))
			return
		}
		fmt.Fprintf(w, `{"access_token":"token%d","token_type":"Bearer","expires_in":%d}`, i.issued.Add(1), seconds)
	})
	return i
}

func TestOneTokenServesUntilItIsRefused(t *testing.T) {
	var valid atomic.Value
	var calls atomic.Int32
	tokens, h := newIssuer(t, 3600), harness(t).Start()
	uri := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); r.Header.Get("Authorization") != valid.Load() || r.ContentLength != 4 {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}) + "?" + tokens.options
	for _, c := range []struct {
		valid, uri string
		sends      int
		want       string
	}{
		{"token1", uri, 20, "1 tokens, 20 calls: <nil>"}, {"token2", uri, 20, "2 tokens, 41 calls: <nil>"}, {"none", uri, 1, "3 tokens, 43 calls: the server answers 401 Unauthorized"},
		{"none", strings.Replace(uri, "hunter2", "hunter3", 1), 1, "3 tokens, 43 calls: the token endpoint answers invalid_client"},
	} {
		var err error
		for valid.Store("Bearer " + c.valid); c.sends > 0 && err == nil; c.sends-- {
			err = h.Engine.Send(t.Context(), c.uri, route.NewExchange([]byte("body")))
		}
		if got := fmt.Sprintf("%d tokens, %d calls: %v", tokens.issued.Load(), calls.Load(), route.Cause(err)); got != c.want {
			t.Errorf("%s, want %s", got, c.want)
		}
	}
}

func TestATokenIsRenewedEarlyAndBridgesAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, got := time.Now(), ""
		cache := oauth.Cache{Fetch: func(context.Context) (string, time.Time, error) {
			if time.Since(start) > time.Hour {
				return "", time.Time{}, errors.New("down")
			}
			return time.Since(start).String(), time.Now().Add(time.Hour), nil
		}}
		for range 6 {
			token, err := cache.Token(t.Context(), "")
			got += fmt.Sprintf("%s %v, ", token, err)
			time.Sleep(20 * time.Minute) // on the test's own clock
		}
		if got != "0s <nil>, 0s <nil>, 40m0s <nil>, 40m0s <nil>, 40m0s <nil>,  down, " {
			t.Error(got)
		}
	})
}

func TestAProgramGetsEachValueAsOneArgumentAndIsKeptWithinLimits(t *testing.T) {
	t.Setenv("SAKIA_KEY", "SECRET")
	for _, c := range []struct{ uri, value, want string }{
		{`exec:printf?args=RAW([%s] "a ""b" ${header.v} x${expr(1 + 1)})`, `1 "2"; $(id) *`, `[a "b][1 "2"; $(id) *][x2]`},
		{`exec:printf?args=RAW([%s] ${header.v})`, "--SECRET", "argument 2 starts with -"},
		{`exec:printf?args=RAW(-- [%s] ${header.v})`, "--x", "[--x]"},
		{`exec:tr?args=a-z A-Z`, "", "BODY"},
		{`exec:printenv?args=SAKIA_KEY&exitValues=1`, "", ""},
		{`exec:ls?args=${header.v}`, "SECRET", "exits with status 2"},
		{`exec:yes?maxOutput=1kB`, "", "more than the limit of 1000 bytes"},
		{`exec:sh?timeout=50ms&args=RAW(-c "sleep 600; true")`, "", "has not ended within 50ms"},
	} {
		ex := route.NewExchange([]byte("body"))
		ex.Headers.Set("v", c.value)
		ex.Headers.Set("CamelExecCommandExecutable", "false")
		if err := harness(t).Start(dsl.From("direct:in").To(c.uri)).Engine.Send(t.Context(), "direct:in", ex); err == nil && ex.Text() != c.want {
			t.Errorf("%s gives %q, want %q", c.uri, ex.Text(), c.want)
		} else if err != nil && (c.want == "" || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s: %v, want %q", c.uri, err, c.want)
		}
	}
}

func TestOnlyARouteChoosesAProgram(t *testing.T) {
	for uri, want := range map[string]string{"exec:${header.v}": "may not choose the program", "exec:no-such-program": "cannot be run", "exec:true?timeout=${header.v}": "use milliseconds"} {
		if err := harness(t).Engine.Add(dsl.From("direct:in").ToD(uri)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", uri, err, want)
		}
	}
	if err := harness(t).Start().Engine.Send(t.Context(), "exec:true", route.NewExchange(nil)); !strings.Contains(fmt.Sprint(err), "only by a route") {
		t.Errorf("from outside a route: %v", err)
	}
}

func TestMQTTAndNATSFailOnlyTheMessageThatTheyCannotCarry(t *testing.T) {
	acl := filepath.Join(t.TempDir(), "acl")
	testenv.Check(t, os.WriteFile(acl, []byte("topic a\n"), 0o600))
	mqtt, nats := "?brokerUrl=tcp://"+testenv.Mosquitto(t, "max_packet_size 100000\nacl_file "+acl), testenv.NATS(t, "--auth", "hunter2")
	h := harness(t).Start(dsl.From("paho-mqtt5:a"+mqtt).To("mock:mqtt"), dsl.From("nats:a?jetstreamName=a&servers=hunter2@"+nats).To("mock:nats"))
	for uri, refused := range map[string]string{"paho-mqtt5:a" + mqtt: "paho-mqtt5:b" + mqtt, "nats:a?servers=hunter2@" + nats: "nats:a?servers=hunter3@" + nats} {
		lines, twice := route.NewExchange(nil), route.NewExchange([]byte("twice"))
		lines.Headers.Set("note", "a\nb")
		twice.Headers.Set("Nats-Msg-Id", "1")
		for _, ex := range []*route.Exchange{lines, route.NewExchange(make([]byte, 2<<20))} {
			if err := h.Engine.Send(t.Context(), uri, ex); !route.IsPermanent(err) {
				t.Errorf("%s: %v", uri, err)
			}
		}
		if err := h.Engine.Send(t.Context(), refused, twice.Copy()); !strings.Contains(strings.ToLower(fmt.Sprint(err)), "authoriz") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", refused, err)
		}
		testenv.Check(t, h.Engine.Send(t.Context(), uri, twice.Copy()))
		testenv.Check(t, h.Engine.Send(t.Context(), uri, twice))
	}
	if err := h.Engine.Send(t.Context(), "nats:b?servers=hunter2@"+nats, route.NewExchange(nil)); !strings.Contains(fmt.Sprint(err), "no stream has the subject") {
		t.Errorf("with no stream: %v", err)
	}
	h.Mock("mock:mqtt").ExpectBodies("twice", "twice")
	h.Mock("mock:nats").ExpectBodies("twice", "twice")
}

func TestAnMQTTBacklogLargerThanTheWindowIsReadOnce(t *testing.T) {
	const count = 300
	uri := "paho-mqtt5:a?inFlight=5&connectionTimeout=5&brokerUrl=tcp://" + testenv.Mosquitto(t, "")
	reader := func() *routetest.Harness { return harness(t).Start(dsl.From(uri).To("mock:out")) }
	testenv.Check(t, reader().Stop())
	sender, bodies := harness(t).Start(), make([]string, count)
	for n := range bodies {
		bodies[n] = fmt.Sprint(n)
		sender.Send(uri, bodies[n])
	}
	h := reader()
	h.Mock("mock:out").ExpectBodies(bodies...)
	testenv.Check(t, h.Stop())
	sender.Send(uri, "next")
	reader().Mock("mock:out").ExpectBodies("next")
}

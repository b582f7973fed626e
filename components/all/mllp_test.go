package all_test

import (
	"bufio"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// admission returns a message whose MSH-15 and MSH-16 are given as AL|NE.
func admission(id, modes string) string {
	return "MSH|^~\\&|LAB||EMR||2026||ADT^A01^ADT_A01|" + id + "|P|2.5|||" + modes + "\rPID|1\r"
}

// ward starts a receiver that fails the message with the ID bad, and answers some others in ways of its own.
func ward(t *testing.T, options string) (h *routetest.Harness, address string) {
	address = testenv.FreeAddress()
	when := func(id string) *dsl.Chain {
		return dsl.When(dsl.Expr(`headers.CamelMllpMessageControlId == "` + id + `"`))
	}
	return harness(t).Start(dsl.From("mllp:"+address+options).Choice(
		when("bad").ThrowException("java.lang.Exception", "no bed|in\nward"),
		when("own").SetProperty("CamelMllpAcknowledgementString", dsl.Constant("MSH|^~\\&\rMSA|AA|own|Łódź\r")),
		when("typed").SetHeader("CamelMllpAcknowledgementType", dsl.Constant("AR")).SetProperty("CamelMllpAcknowledgementMsaText", dsl.Constant("full")),
		when("quiet").SetProperty("CamelMllpAutoAcknowledge", dsl.Constant(false)),
	).To("mock:out")), address
}

func TestMLLPAnswersInTheModeThatIsAskedFor(t *testing.T) {
	h, address := ward(t, "?charsetName=ISO-8859-2")
	conn := testenv.Must(net.Dial("tcp", address))
	defer conn.Close()
	answers, essentials := bufio.NewReader(conn), regexp.MustCompile(`(?:MSA|BTS|FTS)\|[^\r]*|\|[FB]1\b`)
	const reason = `|no bed\F\in ward`
	batch := "FHS|^~\\&|||||||||F1\rBHS|^~\\&|||||||||B1\r" + admission("1", "|") + admission("bad", "|") + admission("3", "ER|NE")
	for _, tt := range [][2]string{
		{batch + "BTS|3\rFTS|1\r", "|F1 |B1 MSA|AA|1 MSA|AE|bad" + reason + " BTS|2 FTS|1"},
		{"BHS|^~\\&\r" + admission("1", "|") + "BTS|2", "MSA|AR|1|BTS-1 counts 2 messages, and the batch has 1 BTS|1"},
		{admission("1", "AL|AL"), "MSA|CA|1 MSA|AA|1"}, {admission("1", "AL|NE"), "MSA|CA|1"}, {admission("1", "NE|SU"), "MSA|AA|1"},
		{admission("1", "NE|NE"), ""}, {admission("1", "ER|ER"), ""}, {admission("quiet", "|"), ""},
		{admission("bad", "AL|AL"), "MSA|CE|bad" + reason}, {admission("bad", "SU|ER"), "MSA|AE|bad" + reason},
		{admission("own", "|"), "MSA|AA|own|\xa3\xf3d\xbc"}, {admission("typed", "NE|NE"), "MSA|AR|typed|full"},
	} {
		// The answer to a second message shows that no more are coming for the first.
		fmt.Fprint(conn, "\x0b"+tt[0]+"\x1c\r\x0b"+admission("last", "|")+"\x1c\r")
		var got []string
		answer := testenv.Must(answers.ReadString('\x1c'))
		for ; !strings.Contains(answer, "MSA|AA|last"); answer = testenv.Must(answers.ReadString('\x1c')) {
			got = append(got, essentials.FindAllString(answer, -1)...)
		}
		if !strings.Contains(answer, "|EMR||LAB||") || !strings.Contains(answer, "|ACK^A01^ACK|") {
			t.Fatalf("the acknowledgement is %q", answer)
		}
		if strings.Join(got, " ") != tt[1] {
			t.Errorf("%q is answered with %q, want %q", tt[0], got, tt[1])
		}
	}
	if first := h.Mock("mock:out").Await(2); first[0].Text() != admission("1", "|") || first[1].Text() != admission("3", "ER|NE") {
		t.Errorf("the batch has become %q and %q", first[0].Text(), first[1].Text())
	}
}

func TestAnMLLPSenderFollowsBatchesModesAndCharsets(t *testing.T) {
	h, address := ward(t, "")
	send := func(options, message string) error {
		return h.Engine.Send(t.Context(), "mllp:"+address+options, route.NewExchange([]byte(message)))
	}
	if err := send("", "BHS|^~\\&\r"+admission("1", "|")+admission("bad", "|")); !route.IsPermanent(err) {
		t.Errorf("a batch with a message that fails gives %v", err)
	}
	for id := range 2 { // whose second answers must not be taken for the next one's
		testenv.Check(t, send("", admission(fmt.Sprint(id), "AL|AL")))
	}
	testenv.Check(t, send("?receiveTimeout=300", admission("4", "NE|NE")))
	h.Mock("mock:out").Await(4)
	testenv.Check(t, send("?charsetName=latin2", admission("5", "|")+"Ł"))
	if got := h.Mock("mock:out").Await(5)[4].Text(); !strings.HasSuffix(got, "\r\xa3") {
		t.Errorf("in Latin-2 it has sent %q", got)
	}
}

func TestMLLPOverTLSNeedsAClientCertificate(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, dir, nil, testenv.Tool(t, "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN=lab", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem")
	cert, key := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	files := "?caFile=" + cert + "&certFile=" + cert + "&keyFile=" + key
	h, address := ward(t, files)
	// python-hl7 has no TLS of its own, so the peer is Python's ssl module.
	const client = `import socket, ssl, sys
host, port = sys.argv[1].split(":")
for certified in False, True:
    context = ssl.create_default_context(cafile="cert.pem")
    if certified: context.load_cert_chain("cert.pem", "key.pem")
    try:
        with context.wrap_socket(socket.create_connection((host, port)), server_hostname=host) as s:
            s.sendall(b"\x0b" + sys.argv[2].encode() + b"\x1c\r")
            print(b"MSA|AA" in s.recv(1000), end=" ")
    except OSError: print(False, end=" ")`
	if got := testenv.Run(t, dir, nil, testenv.Python(t), "-c", client, address, admission("1", "|")); strings.TrimSpace(got) != "False True" {
		t.Errorf("without a certificate and with one, it is accepted: %s", got)
	}
	h.Send("mllp:"+address+files, admission("2", "|"))
	if got := h.Mock("mock:out").Await(2); len(got) != 2 || got[1].Headers.Get("CamelMllpSslClientCertSubjectName") != "CN=lab" {
		t.Errorf("%d have arrived, with %v", len(got), got[1].Headers)
	}
}

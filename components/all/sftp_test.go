package all_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
)

func sftpURI(t *testing.T, s testenv.SSH, address, dir string) string {
	return fmt.Sprintf("sftp://%s@%s/%s?delay=20&privateKeyFile=%s&knownHostsFile=%s", s.User, address, dir, s.Key, s.KnownHosts(t, address))
}

// listing returns each file under a folder with its content.
func listing(dir string) (all string) {
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil {
			all += fmt.Sprintf("%s=%.20s ", path[len(dir)+1:], content)
		}
		return nil
	})
	return all
}

func named(body, name string) *route.Exchange {
	ex := route.NewExchange([]byte(body))
	ex.Headers.Set(route.FileNameHeader, name)
	return ex
}

func TestSFTPWritesNoFileOverAnotherOrOutsideItsFolder(t *testing.T) {
	s := testenv.NewSSH(t)
	uri, h := sftpURI(t, s, s.Address, "out"), harness(t).Start()
	for _, c := range []struct{ options, name, body, failure string }{
		{"&tempPrefix=tmp/", "a.csv", "one", ""}, {"", "a.csv", "one", ""}, {"&tempFileName=${file:name}.part", "a.csv", "two", ""},
		{"&fileExist=Fail", "a.csv", "three", "exists"}, {"&fileExist=Ignore", "a.csv", "four", ""},
		{"&doneFileName=${file:name.noext}.ok", `in\b.csv`, "five", ""}, {"&fileExist=Override", "in/b.csv", "six", ""},
		{"", "../SECRET", "seven", "out of the folder"}, {"", "a.csv/SECRET", "eight", "writing the file"},
	} {
		if err := h.Engine.Send(t.Context(), uri+c.options, named(c.body, c.name)); (err == nil) != (c.failure == "") || err != nil && (!strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s: %v, want %q", c.body, err, c.failure)
		}
	}
	if got, want := listing(s.Home), "out/a-3fc4ccfe7458.csv=two out/a.csv=one out/in/b.csv=six out/in/b.ok= "; got != want {
		t.Errorf("the server has %s", got)
	}
}

func TestSFTPRoutesAFileOnceEvenIfItCannotBeMoved(t *testing.T) {
	s := testenv.NewSSH(t)
	put := func(name, content string) {
		testenv.Check(t, os.WriteFile(filepath.Join(s.Home, name), []byte(content), 0o600))
	}
	put("done", "in the way of the folder")
	put("a.csv", "one")
	h := harness(t).Start(dsl.From(sftpURI(t, s, s.Address, "") + `&readLockCheckInterval=50&move=done&include=.*\.csv`).To("mock:out"))
	reports(t, h.Engine, "a.csv stays where it is: it has been routed, but cannot be moved aside")
	put("b.csv", "two")
	h.Mock("mock:out").Await(2)
	testenv.Check(t, os.Remove(filepath.Join(s.Home, "done")))
	testenv.Eventually(t, "both to be moved", func() bool {
		return listing(s.Home) == "done/a.csv=one done/b.csv=two " && len(h.Engine.Health().Problems) == 0
	})
	put("a.csv", "three")
	testenv.Eventually(t, "the same name to be kept too", func() bool { return listing(s.Home) == "done/a-8b5b9db0c13d.csv=three done/a.csv=one done/b.csv=two " })
	h.Mock("mock:out").ExpectBodies("one", "two", "three")
}

func TestSFTPRemovesADoneFileWithTheLastFileThatItStandsFor(t *testing.T) {
	s := testenv.NewSSH(t)
	for _, name := range []string{"a.csv", "a.pdf", "a.ok", "b.csv"} {
		testenv.Check(t, os.WriteFile(filepath.Join(s.Home, name), []byte(name), 0o600))
	}
	h := harness(t).Start(dsl.From(sftpURI(t, s, s.Address, "") + "&doneFileName=${file:name.noext}.ok&delete=true").To("mock:out"))
	testenv.Eventually(t, "the finished files to go", func() bool { return listing(s.Home) == "b.csv=b.csv " })
	h.Mock("mock:out").ExpectBodies("a.csv", "a.pdf")
}

func TestSFTPStreamsAnArchiveThatIsAboveTheLimit(t *testing.T) {
	s, big := testenv.NewSSH(t), route.NewExchange([]byte("UNB+UNOC:3+S+R+260407:1200+1'"+strings.Repeat("UNH+1+X'UNT+2+1'", 60)+"UNZ+60+1'"))
	testenv.Check(t, format.Tar{}.Marshal(t.Context(), big))
	testenv.Check(t, os.WriteFile(filepath.Join(s.Home, "a.tar"), big.Body(), 0o600))
	h := harness(t, route.WithLimits(route.Limits{MessageSize: 1500, Depth: 10})).Start(dsl.From(sftpURI(t, s, s.Address, "")+"&readLockCheckInterval=0&delete=true").
		Unmarshal(format.Tar{Archive: format.Archive{Each: true}}).
		Split(dsl.Parts{Expression: dsl.Simple("${body}"), Streaming: true}, dsl.Steps().Split(dsl.Messages(), dsl.Steps().To("mock:out"))))
	h.Mock("mock:out").Await(60)
	testenv.Eventually(t, "the file to be deleted", func() bool { return listing(s.Home) == "" })
}

// passwordServer asks for the password as a question. OpenSSH takes passwords only of the machine's own users.
func passwordServer(t *testing.T, dir string) (address string, key ssh.PublicKey) {
	signer := testenv.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	config := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		if answers, err := ask("", "", []string{"Password:"}, []bool{false}); err != nil || answers[0] != "right" {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
	config.AddHostKey(signer)
	l := testenv.Must(net.Listen("tcp", anyPort))
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			if _, channels, _, err := ssh.NewServerConn(conn, config); err == nil {
				channel, requests, _ := (<-channels).Accept()
				_ = (<-requests).Reply(true, nil)
				_ = testenv.Must(sftp.NewServer(channel, sftp.WithServerWorkingDirectory(dir))).Serve()
			}
		}
	}()
	return l.Addr().String(), signer.PublicKey()
}

func TestSFTPLogsInOnlyToTheServerThatItKnows(t *testing.T) {
	dir, known := t.TempDir(), filepath.Join(t.TempDir(), "known_hosts")
	address, key := passwordServer(t, dir)
	other := testenv.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed([]byte(strings.Repeat("x", ed25519.SeedSize))))).PublicKey()
	for _, c := range []struct{ known, password, want string }{
		{knownhosts.Line([]string{"elsewhere"}, key), "right", "add what ssh-keyscan -p " + port(address) + " 127.0.0.1 prints"},
		{knownhosts.Line([]string{address}, other), "right", "another server is impersonating it"},
		{knownhosts.Line([]string{address}, key), "wrong", "unable to authenticate"},
		{"\ufeff" + knownhosts.Line([]string{address}, key) + "\r\n", "right", "<nil>"},
	} {
		testenv.Check(t, os.WriteFile(known, []byte(c.known), 0o600))
		h := harness(t).Start()
		if err := h.Engine.Send(t.Context(), "sftp:me@"+address+"?knownHostsFile="+known+"&password="+c.password, named("one", "a")); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v, want %q", err, c.want)
		}
		testenv.Check(t, h.Stop())
	}
	if listing(dir) != "a=one " {
		t.Errorf("the server has %s", listing(dir))
	}
}

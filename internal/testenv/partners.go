package testenv

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"testing"
)

// daemon returns the path of a server that Debian keeps off a user's $PATH.
func daemon(t testing.TB, name, debianPackage string) string {
	t.Helper()
	path := filepath.Join("/usr/sbin", name)
	if _, err := os.Stat(path); err != nil {
		Skip(t, name+" is not installed: apt-get install "+debianPackage)
	}
	return path
}

func write(t testing.TB, dir, name, format string, args ...any) string {
	path := filepath.Join(dir, name)
	Check(t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

// SSH is an OpenSSH server that lets the test's own user in with a key.
type SSH struct {
	// Address is where it listens, Home the folder that paths start from, and Key the file of the user's key.
	Address, User, Home, Key string
	hostKey                  string
}

// NewSSH starts one. Of its two keys the tests know only the one that Go's client likes less.
func NewSSH(t testing.TB) SSH {
	dir, sshd := t.TempDir(), daemon(t, "sshd", "openssh-server")
	s := SSH{Address: FreeAddress(), User: Must(user.Current()).Username, Home: t.TempDir(), Key: filepath.Join(dir, "user")}
	for name, kind := range map[string]string{"user": "ed25519", "known": "ed25519", "other": "ecdsa"} {
		Run(t, dir, nil, "ssh-keygen", "-q", "-t", kind, "-N", "", "-f", name)
	}
	s.hostKey, _ = string(Must(os.ReadFile(filepath.Join(dir, "known.pub")))), os.MkdirAll("/run/sshd", 0o755) // which only root's server needs
	Serve(t, s.Address, sshd, "-D", "-e", "-f", write(t, dir, "config", "ListenAddress %s\nHostKey %s/other\nHostKey %[2]s/known\nAuthorizedKeysFile %[2]s/user.pub\n"+
		"StrictModes no\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSubsystem sftp internal-sftp -d %s\n", s.Address, dir, s.Home))
	return s
}

// KnownHosts returns a file that has the server's key for an address, which may be a proxy's.
func (s SSH) KnownHosts(t testing.TB, address string) string {
	host, port, _ := net.SplitHostPort(address)
	return write(t, t.TempDir(), "known_hosts", "[%s]:%s %s", host, port, s.hostKey)
}

// Mosquitto starts that MQTT broker with more settings, and returns its address.
func Mosquitto(t testing.TB, settings string) string {
	address := FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	config := write(t, t.TempDir(), "config", "listener %s 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\nuser %s\n%s\n", port, Must(user.Current()).Username, settings)
	Serve(t, address, daemon(t, "mosquitto", "mosquitto"), "-c", config)
	return address
}

// NATS starts that server with JetStream, and returns its address.
func NATS(t testing.TB, flags ...string) string {
	address := FreeAddress()
	Serve(t, address, append([]string{daemon(t, "nats-server", "nats-server"), "-js", "-sd", t.TempDir(), "-a", "127.0.0.1", "-p", "PORT"}, flags...)...)
	return address
}

// Certificate returns a folder with cert and key, for 127.0.0.1.
func Certificate(t testing.TB) string {
	dir := t.TempDir()
	Run(t, dir, nil, Tool(t, "openssl"), "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert")
	return dir
}

// mailServer keeps each mail as JSON, as Python's parser reads it. It refuses the recipient nobody, and makes later wait once.
const mailServer = `import sys, os, ssl, json, base64, email.policy, itertools, signal
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
port, folder, keys, mode = sys.argv[1:]
numbers, waited = itertools.count(), []
class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"): return "550 no such user: " + address
        if address.startswith("later@") and not waited: return waited.append(1) or "451 try again"
        return envelope.rcpt_tos.append(address) or "250 OK"
    async def handle_DATA(self, server, session, envelope):
        m = email.message_from_bytes(envelope.content, policy=email.policy.default)
        files = {a.get_filename(): base64.b64encode(a.get_payload(decode=True)).decode() for a in m.iter_attachments()}
        with open(folder + "/.part", "w") as out:
            json.dump({"recipients": envelope.rcpt_tos, "headers": {k: str(v) for k, v in m.items()}, "text": m.get_body().get_content(), "files": files}, out)
        os.rename(folder + "/.part", "%s/%06d" % (folder, next(numbers)))
        return "250 OK"
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
tls.load_cert_chain(keys + "/cert", keys + "/key")
login = dict(tls_context=tls, auth_required=True, authenticator=lambda *a: AuthResult(success=a[-1].password == b"right", handled=False))
Controller(Handler(), "127.0.0.1", int(port), **{"plain": {}, "smtps": dict(ssl_context=tls), "login": login}[mode]).start()
signal.pause()`

// MailServer starts aiosmtpd as plain, smtps, or with a login after STARTTLS. It returns its address, the folder that gets
// the mails, and its certificate.
func MailServer(t testing.TB, mode string) (address, folder, cert string) {
	address, folder, keys := FreeAddress(), t.TempDir(), Certificate(t)
	Serve(t, address, Python(t), "-c", mailServer, "PORT", folder, keys, mode)
	return address, folder, filepath.Join(keys, "cert")
}

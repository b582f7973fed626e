package testenv

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"testing"
)

// daemon returns the path of a server in /usr/sbin, which Debian leaves out of a user's $PATH.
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

// SSH is an OpenSSH server that authenticates the user who runs the test, with a key.
type SSH struct {
	// Address is where the server listens, Home is the folder that relative paths start from, and Key is the path of
	// the user's private key.
	Address, User, Home, Key string
	hostKey                  string
}

// NewSSH starts an OpenSSH server with two host keys. [SSH.KnownHosts] lists only the key that Go's client does not
// prefer.
func NewSSH(t testing.TB) SSH {
	dir, sshd := t.TempDir(), daemon(t, "sshd", "openssh-server")
	s := SSH{Address: FreeAddress(), User: Must(user.Current()).Username, Home: t.TempDir(), Key: filepath.Join(dir, "user")}
	for name, kind := range map[string]string{"user": "ed25519", "known": "ed25519", "other": "ecdsa"} {
		Run(t, dir, nil, "ssh-keygen", "-q", "-t", kind, "-N", "", "-f", name)
	}
	s.hostKey, _ = string(Must(os.ReadFile(filepath.Join(dir, "known.pub")))), os.MkdirAll("/run/sshd", 0o755) // sshd needs /run/sshd only when it runs as root
	Serve(t, s.Address, sshd, "-D", "-e", "-f", write(t, dir, "config", "ListenAddress %s\nHostKey %s/other\nHostKey %[2]s/known\nAuthorizedKeysFile %[2]s/user.pub\n"+
		"StrictModes no\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSubsystem sftp internal-sftp -d %s\n", s.Address, dir, s.Home))
	return s
}

// KnownHosts returns the path of a known_hosts file that lists the server's key for address. The address may be that of
// a proxy.
func (s SSH) KnownHosts(t testing.TB, address string) string {
	host, port, _ := net.SplitHostPort(address)
	return write(t, t.TempDir(), "known_hosts", "[%s]:%s %s", host, port, s.hostKey)
}

// Mosquitto starts a Mosquitto MQTT broker with the given extra settings, and returns its address.
func Mosquitto(t testing.TB, settings string) string {
	address := FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	config := write(t, t.TempDir(), "config", "listener %s 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\nuser %s\n%s\n", port, Must(user.Current()).Username, settings)
	Serve(t, address, daemon(t, "mosquitto", "mosquitto"), "-c", config)
	return address
}

// NATS starts a NATS server with JetStream, and returns its address.
func NATS(t testing.TB, flags ...string) string {
	address := FreeAddress()
	Serve(t, address, append([]string{daemon(t, "nats-server", "nats-server"), "-js", "-sd", t.TempDir(), "-a", "127.0.0.1", "-p", "PORT"}, flags...)...)
	return address
}

// Certificate returns a folder with the files cert and key, which are a self-signed certificate for 127.0.0.1 and its
// key.
func Certificate(t testing.TB) string {
	dir := t.TempDir()
	Run(t, dir, nil, Tool(t, "openssl"), "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert")
	return dir
}

// mailServer is an SMTP server that parses each mail with Python's parser and stores the result as JSON. It rejects the
// recipient nobody@, and gives the recipient later@ one temporary failure.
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

// MailServer starts aiosmtpd. mode is "plain", "smtps", or "login" for authentication after STARTTLS. It returns the
// server's address, the folder in which mails are stored, and the path of the server's certificate.
func MailServer(t testing.TB, mode string) (address, folder, cert string) {
	address, folder, keys := FreeAddress(), t.TempDir(), Certificate(t)
	Serve(t, address, Python(t), "-c", mailServer, "PORT", folder, keys, mode)
	return address, folder, filepath.Join(keys, "cert")
}

package sftp

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sakia-go/sakia/internal/files"
)

type server struct {
	Username   string        `uri:"username" doc:"User name, if the URI has no USER@ before the host."`
	Password   string        `uri:"password" doc:"Password for password or keyboard-interactive authentication."`
	KeyFile    string        `uri:"privateKeyFile" doc:"File with the private key to authenticate with, in OpenSSH or PEM format."`
	Passphrase string        `uri:"privateKeyPassphrase" doc:"Passphrase that decrypts privateKeyFile."`
	KnownHosts string        `uri:"knownHostsFile" doc:"File that contains the server's host key, in the format that ssh-keyscan prints. The default is ~/.ssh/known_hosts."`
	Strict     string        `uri:"strictHostKeyChecking" enum:"yes" doc:"The server's host key is always checked, because another server could otherwise impersonate it."`
	Connect    time.Duration `uri:"connectTimeout" default:"10s" doc:"Time limit for connecting and authenticating."`
	Silence    time.Duration `uri:"timeout" default:"30s" doc:"How long the server may stay silent while a response is expected."`
	host       string        // HOST:PORT
}

// config returns the SSH configuration. It reads the key files again for each connection, so keys can be rotated while
// routes run.
func (s server) config() (*ssh.ClientConfig, error) {
	c := &ssh.ClientConfig{User: s.Username}
	if s.KeyFile != "" {
		signer, err := s.signer()
		if err != nil {
			return nil, fmt.Errorf("privateKeyFile: %w", err)
		}
		c.Auth = append(c.Auth, ssh.PublicKeys(signer))
	}
	if s.Password != "" { // many servers accept a password only through keyboard-interactive authentication
		c.Auth = append(c.Auth, ssh.Password(s.Password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{s.Password}, len(questions)), nil
		}))
	} else if c.Auth == nil {
		return nil, errors.New("it needs a password or a privateKeyFile")
	}
	return c, s.checkHostWith(c)
}

func (s server) signer() (ssh.Signer, error) {
	text, err := files.ReadText(s.KeyFile)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey([]byte(text))
	if locked := errors.As(err, new(*ssh.PassphraseMissingError)); locked && s.Passphrase == "" {
		return nil, errors.New("it needs privateKeyPassphrase")
	} else if locked {
		return ssh.ParsePrivateKeyWithPassphrase([]byte(text), []byte(s.Passphrase))
	}
	return signer, err
}

// errHostKey names both possible causes, because only the operator can find out which one applies.
var errHostKey = errors.New("the server's key is not the one in the known hosts: either it has a new key, or another server is impersonating it")

// checkHostWith makes c verify the server's host key against the known hosts. It also restricts the host key algorithms
// to the key types listed there. Otherwise the library could negotiate its preferred type, for which no key is known.
func (s server) checkHostWith(c *ssh.ClientConfig) error {
	home, _ := os.UserHomeDir() // without a home folder, the error below names the file that was tried
	file := cmp.Or(s.KnownHosts, filepath.Join(home, ".ssh", "known_hosts"))
	host, port, _ := net.SplitHostPort(s.host)
	advice := fmt.Sprintf("add what ssh-keyscan -p %s %s prints to %s, once the server's owner has confirmed it", port, host, file)
	check, err := readKnownHosts(file)
	if err != nil {
		return fmt.Errorf("knownHostsFile: %w; %s", err, advice)
	}
	dummyKey, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	known, _ := errors.AsType[*knownhosts.KeyError](check(s.host, &net.TCPAddr{}, dummyKey))
	if known == nil || len(known.Want) == 0 {
		return fmt.Errorf("the known hosts have no key for this server; %s", advice)
	}
	for _, key := range known.Want {
		if key.Key.Type() == ssh.KeyAlgoRSA {
			c.HostKeyAlgorithms = append(c.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		c.HostKeyAlgorithms = append(c.HostKeyAlgorithms, key.Key.Type())
	}
	c.HostKeyCallback = func(name string, remote net.Addr, key ssh.PublicKey) error {
		if check(name, remote, key) != nil {
			return fmt.Errorf("%w; it presents %s", errHostKey, ssh.FingerprintSHA256(key))
		}
		return nil
	}
	return nil
}

// readKnownHosts reads a known_hosts file in any encoding that files.ReadText accepts. The library reads only plain
// UTF-8, and only from a file, so any other encoding is converted into a temporary file.
func readKnownHosts(name string) (ssh.HostKeyCallback, error) {
	text, err := files.ReadText(name)
	if err != nil {
		return nil, err
	} else if saved, _ := os.ReadFile(name); string(saved) == text {
		return knownhosts.New(name)
	}
	plain, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, err
	}
	defer os.Remove(plain.Name()) //nolint:errcheck // it contains only public keys
	_, err = plain.WriteString(text)
	if err = errors.Join(err, plain.Close()); err != nil {
		return nil, err
	}
	return knownhosts.New(plain.Name())
}

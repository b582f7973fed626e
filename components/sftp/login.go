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
	Username   string        `uri:"username" doc:"The user, if the host has none before it."`
	Password   string        `uri:"password" doc:"The user's password."`
	KeyFile    string        `uri:"privateKeyFile" doc:"A private key to log in with, in OpenSSH's form or as PEM."`
	Passphrase string        `uri:"privateKeyPassphrase" doc:"Its passphrase."`
	KnownHosts string        `uri:"knownHostsFile" doc:"The file that has the server's key, as ssh-keyscan prints it. The default is ~/.ssh/known_hosts."`
	Strict     string        `uri:"strictHostKeyChecking" enum:"yes" doc:"Always yes, since another server could otherwise pose as this one."`
	Connect    time.Duration `uri:"connectTimeout" default:"10s" doc:"How long to wait for a connection and the log-in."`
	Silence    time.Duration `uri:"timeout" default:"30s" doc:"How long the server may stay silent while an answer is due."`
	host       string        // with its port
}

// config reads the files anew for each connection, so that keys can change while routes run.
func (s server) config() (*ssh.ClientConfig, error) {
	c := &ssh.ClientConfig{User: s.Username}
	if s.KeyFile != "" {
		signer, err := s.signer()
		if err != nil {
			return nil, fmt.Errorf("privateKeyFile: %w", err)
		}
		c.Auth = append(c.Auth, ssh.PublicKeys(signer))
	}
	if s.Password != "" { // many servers ask for a password only as a question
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

// errHostKey is worded for the operator, who has to find out which it is.
var errHostKey = errors.New("the server's key is not the one in the known hosts: either it has a new key, or another server poses as it")

// checkHostWith also has the server present a key of a type that is known, and not just the type that the library likes best.
func (s server) checkHostWith(c *ssh.ClientConfig) error {
	home, _ := os.UserHomeDir() // without one, the error names the file that was looked for
	file := cmp.Or(s.KnownHosts, filepath.Join(home, ".ssh", "known_hosts"))
	host, port, _ := net.SplitHostPort(s.host)
	advice := fmt.Sprintf("add what ssh-keyscan -p %s %s prints to %s, once the server's owner has confirmed it", port, host, file)
	check, err := readKnownHosts(file)
	if err != nil {
		return fmt.Errorf("knownHostsFile: %w; %s", err, advice)
	}
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	known, _ := errors.AsType[*knownhosts.KeyError](check(s.host, &net.TCPAddr{}, nobodys))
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

// readKnownHosts takes the file however it was saved. The library reads only from a file, and only plain UTF-8.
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
	defer os.Remove(plain.Name()) //nolint:errcheck // it has only public keys
	_, err = plain.WriteString(text)
	if err = errors.Join(err, plain.Close()); err != nil {
		return nil, err
	}
	return knownhosts.New(plain.Name())
}

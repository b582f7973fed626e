// Command invoices taps a simulated day of invoices. The copies feed a data lake, an audit store and live summary
// figures, and a partner gets encrypted copies. The command prints the figures.
package main

import (
	"crypto/ed25519"
	"crypto/x509"
	"embed"
	"encoding/pem"
	"errors"
	"flag"
	"log"
	"os"

	"filippo.io/age"

	"github.com/sakia-go/sakia/examples/internal/demo"
)

//go:embed *.yaml
var routes embed.FS

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	count := flag.Int("messages", 2000, "send `N` invoices")
	d, err := demo.Prepare(routes)
	if err != nil {
		return err
	}
	recipient, err := makeKeys()
	if err != nil {
		return err
	}
	return d.Run(morning, invoices(d.Seed, *count), map[string]string{"partnerKey": recipient})
}

// makeKeys writes seal.key and partner.key, and returns the partner's public key. In production you would create the
// keys with openssl genpkey and age-keygen, and only the partner would have its private key.
func makeKeys() (recipient string, err error) {
	partner, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	_, private, keyErr := ed25519.GenerateKey(nil)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	return partner.Recipient().String(), errors.Join(keyErr, err,
		os.WriteFile("partner.key", []byte(partner.String()+"\n"), 0o600),
		os.WriteFile("seal.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
}

// Package keystore reads certificates and keys in the formats that are used with Kafka: PEM, PKCS #12 and JKS. The
// format is detected from the file's content.
package keystore

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/sakia-go/sakia/internal/files"
)

// A store is a file's certificates, and its private key in PEM if it has one.
type store struct {
	chain, authorities [][]byte
	key                []byte
}

// Authorities adds the certificates in a file to a pool of trusted certificate authorities.
func Authorities(pool *x509.CertPool, path, password string) error {
	s, err := read(path, password, password)
	if err == nil && len(s.chain)+len(s.authorities) == 0 {
		err = fmt.Errorf("%s has no certificate", path)
	}
	for _, der := range append(s.authorities, s.chain...) {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		pool.AddCert(certificate)
	}
	return err
}

// Identity returns the private key in a file, with its certificates.
func Identity(path, password, keyPassword string) (tls.Certificate, error) {
	s, err := read(path, password, cmp.Or(keyPassword, password))
	if err != nil {
		return tls.Certificate{}, err
	} else if s.key == nil {
		return tls.Certificate{}, fmt.Errorf("%s has no private key; a PEM file needs the key and its certificate together", path)
	}
	var chain []byte
	for _, der := range s.chain {
		chain = append(chain, encode("CERTIFICATE", der)...)
	}
	identity, err := tls.X509KeyPair(chain, s.key)
	if err != nil {
		err = fmt.Errorf("%s: %w; a PEM key must not be encrypted, so use PKCS #12 for one that is", path, err)
	}
	return identity, err
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func read(path, password, keyPassword string) (s store, err error) {
	data, err := os.ReadFile(path)
	switch {
	case err != nil:
		return s, err
	case bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")):
		err = s.readJKS(data, password, keyPassword)
	case bytes.HasPrefix(data, []byte("\x30\x82")) || bytes.HasPrefix(data, []byte("\x30\x83")) || bytes.HasPrefix(data, []byte("\x30\x80")):
		err = s.readPKCS12(data, password)
	default:
		err = s.readPEM(path)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return s, err
}

func (s *store) readPEM(path string) error {
	text, err := files.ReadText(path)
	block, rest := pem.Decode([]byte(text))
	if block == nil {
		return cmp.Or(err, errors.New("it is neither PEM, PKCS #12 nor JKS"))
	}
	for ; block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			s.chain = append(s.chain, block.Bytes)
		} else {
			s.key = append(s.key, pem.EncodeToMemory(block)...)
		}
	}
	return nil
}

func (s *store) readPKCS12(data []byte, password string) error {
	if _, err := x509.ParseCertificate(data); err == nil { // a bare certificate, as Windows exports one
		s.authorities = [][]byte{data}
		return nil
	}
	trusted, err := pkcs12.DecodeTrustStore(data, password)
	for _, certificate := range trusted {
		s.authorities = append(s.authorities, certificate.Raw)
	}
	if err == nil {
		return nil
	}
	key, own, above, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return err
	}
	for _, certificate := range append([]*x509.Certificate{own}, above...) {
		s.chain = append(s.chain, certificate.Raw)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	s.key = encode("PRIVATE KEY", der)
	return err
}

func (s *store) readJKS(data []byte, password, keyPassword string) error {
	entries := jks.New(jks.WithOrderedAliases())
	if err := entries.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return errors.New("the password is missing or wrong, or the file is damaged")
	}
	for _, alias := range entries.Aliases() {
		if trusted, err := entries.GetTrustedCertificateEntry(alias); err == nil {
			s.authorities = append(s.authorities, trusted.Certificate.Content)
		} else if s.key == nil {
			entry, err := entries.GetPrivateKeyEntry(alias, []byte(keyPassword))
			if err != nil {
				return errors.New("the key's password is wrong")
			}
			s.key = encode("PRIVATE KEY", entry.PrivateKey)
			for _, certificate := range entry.CertificateChain {
				s.chain = append(s.chain, certificate.Content)
			}
		}
	}
	return nil
}

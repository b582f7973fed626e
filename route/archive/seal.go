package archive

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/sakia-go/sakia/internal/files"
)

// statement is the text of a seal file, which is named NAME-ENTRY.seal. Beside it, a .sig file contains its Ed25519
// signature, and a .tsr file the response of a time-stamping authority. Both are in formats that openssl reads.
const statement = "sakia-seal-v1\nstore %s\nentry %d\nhash %x\ntime %s\n"

// Seal records the number and the link of a store's newest entry at a point in time.
type Seal struct {
	Entry int64
	Link  []byte
	Time  time.Time
	// Stamped is the time given by the time-stamping authority, or zero if the seal has no time stamp.
	Stamped time.Time
}

func (s Seal) at() string { return s.Time.Format(time.RFC3339) }

// Sealer configures how seals are signed and where they are written. Nobody who can write to the store should be able
// to write to Dir.
type Sealer struct {
	Dir string
	Key ed25519.PrivateKey
	// Authority, if set, is the URL of an RFC 3161 time-stamping service.
	Authority string
}

// ReadKey reads an Ed25519 key from a PEM file. For a public key, private is nil.
func ReadKey(path string) (private ed25519.PrivateKey, public ed25519.PublicKey, err error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, nil, err
	}
	if block, _ := pem.Decode([]byte(text)); block != nil {
		secret, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		open, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if private, ok := secret.(ed25519.PrivateKey); ok {
			return private, private.Public().(ed25519.PublicKey), nil
		} else if public, ok := open.(ed25519.PublicKey); ok {
			return nil, public, nil
		}
	}
	return nil, nil, fmt.Errorf("%s has no Ed25519 key in PEM; make one with: openssl genpkey -algorithm ed25519", path)
}

// Seal signs the store's newest entry, unless that entry already has a seal, and returns the path of the seal file. If
// the time-stamping authority fails, the seal is kept without a time stamp, and the next call tries again.
func (s *Store) Seal(ctx context.Context, by Sealer, now time.Time) (path string, err error) {
	head, err := s.Head(ctx)
	if err != nil {
		return "", err
	}
	path = filepath.Join(by.Dir, fmt.Sprintf("%s-%012d.seal", s.name, head.Last))
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		text = fmt.Appendf(nil, statement, s.name, head.Last, head.LastLink, now.UTC().Format(time.RFC3339))
		if err = files.Write(path+".sig", ed25519.Sign(by.Key, text)); err == nil {
			err = files.Write(path, text)
		}
	}
	if _, stampErr := os.Stat(path + ".tsr"); err != nil || by.Authority == "" || stampErr == nil {
		return path, err
	}
	answer, err := stamp(ctx, by.Authority, text)
	if err != nil {
		return path, fmt.Errorf("the seal has no time stamp: %w", err)
	}
	return path, files.Write(path+".tsr", answer)
}

// Seals reads the store's seals from a folder. It checks each signature, and checks that each time stamp belongs to its
// seal. It does not check that the time-stamping authority is trusted: use openssl ts -verify for that.
func (s *Store) Seals(dir string, key ed25519.PublicKey) (all []Seal, err error) {
	entries, err := os.ReadDir(dir)
	own := regexp.MustCompile(`^` + regexp.QuoteMeta(s.name) + `-\d{12}\.seal$`)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); own.MatchString(entry.Name()) {
			seal, err := s.readSeal(path, key)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			all = append(all, seal)
		}
	}
	if all == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s has no seal of %s", dir, s.name))
	}
	return all, nil
}

func (s *Store) readSeal(path string, key ed25519.PublicKey) (seal Seal, err error) {
	text, textErr := os.ReadFile(path)
	signature, err := os.ReadFile(path + ".sig")
	if err = cmp.Or(textErr, err); err != nil {
		return seal, err
	} else if !ed25519.Verify(key, text, signature) {
		return seal, errors.New("its signature is wrong: it has been changed, or was made with another key")
	}
	var name, at string
	if _, err = fmt.Sscanf(string(text), statement, &name, &seal.Entry, &seal.Link, &at); err == nil {
		seal.Time, err = time.Parse(time.RFC3339, at)
	}
	if err != nil || name != s.name {
		return seal, errors.New("it is for another store, or from a later Sakia")
	}
	answer, err := os.ReadFile(path + ".tsr")
	if err == nil {
		seal.Stamped, err = stampedAt(answer, text, nil)
	} else if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return seal, err
}

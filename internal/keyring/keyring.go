// Package keyring reads the keys that encrypt fields and stored messages.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ShortestSecret is the minimum length of a secret, in bytes.
const ShortestSecret = 16

var keyID = regexp.MustCompile(`^[A-Za-z0-9]{1,32}$`)

// Key is an AES-256-GCM cipher with random nonces, together with a secret for keyed hashes.
type Key struct {
	ID string
	cipher.AEAD
	HashKey []byte
}

// Ring is a list of keys. The first key encrypts, and every key can decrypt.
type Ring []Key

// Parse parses a comma-separated list of keys, each written as ID:SECRET. The same secret yields a different key for
// each purpose.
func Parse(text, purpose string) (ring Ring, err error) {
	for n, entry := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
		id, secret, _ := strings.Cut(strings.TrimSpace(entry), ":")
		if !keyID.MatchString(id) || len(secret) < ShortestSecret || ring.Find(id) != nil {
			return nil, fmt.Errorf("key %d must be ID:SECRET, with a unique ID of 1 to 32 letters and digits, and a secret of %d bytes or more", n+1, ShortestSecret)
		}
		key, err := Derive([]byte(secret), purpose)
		if err != nil {
			return nil, err
		}
		key.ID = id
		ring = append(ring, key)
	}
	return ring, nil
}

// Derive derives the key for a purpose from a secret. The key has no ID.
func Derive(secret []byte, purpose string) (Key, error) {
	if len(secret) < ShortestSecret {
		return Key{}, fmt.Errorf("a secret needs %d bytes or more", ShortestSecret)
	}
	keys, err := hkdf.Key(sha256.New, secret, nil, purpose, 64)
	if err != nil {
		return Key{}, err
	}
	block, blockErr := aes.NewCipher(keys[:32])
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return Key{AEAD: aead, HashKey: keys[32:]}, errors.Join(blockErr, err)
}

// Find returns the cipher of the key with the given ID, or nil.
func (r Ring) Find(id string) cipher.AEAD {
	if i := slices.IndexFunc(r, func(key Key) bool { return key.ID == id }); i >= 0 {
		return r[i].AEAD
	}
	return nil
}

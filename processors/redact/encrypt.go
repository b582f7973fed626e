package redact

import (
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/keyring"
	"github.com/sakia-go/sakia/internal/textio"
)

// An encrypted value has the form ENC1-KEYID-DATA, where 1 is the format's version. DATA is the base32 encoding of a
// nonce and an AES-256-GCM ciphertext. The plaintext is one of the form bytes below, followed by the value as the
// document spelled it, in UTF-8.
const (
	encryptedMark = "ENC1-"
	quoted        = 'q' // the value was inside quotes, or needs none
	bare          = 'b' // a JSON number, which was put in quotes when it was encrypted
	narrow        = 'n' // like quoted, but in a single-byte charset; the encrypted body may look like UTF-8
)

var (
	encrypted = regexp.MustCompile(`("?)` + encryptedMark + `([A-Za-z0-9]{1,32})-([A-Z2-7]+)("?)`)
	base32Raw = base32.StdEncoding.WithPadding(base32.NoPadding)
)

// Keyring holds the keys that encrypt and decrypt fields. The zero value has none.
type Keyring struct{ keys keyring.Ring }

// ParseKeyring parses a comma-separated list of keys, each written as ID:SECRET. The first key encrypts and every key
// can decrypt, so to rotate keys, put a new key in front. An ID consists of letters and digits, and a secret has at
// least 16 bytes.
func ParseKeyring(text string) (Keyring, error) {
	keys, err := keyring.Parse(text, "sakia field encryption 1")
	return Keyring{keys}, err
}

func (t *tree) encrypt(i int32) {
	key := t.keyring.keys[0]
	t.learn(i, byPolicy)
	t.values(i, func(j int32) {
		n, form := &t.nodes[j], string(quoted)
		value := t.text[n.start:n.end]
		if n.kind == number {
			form = string(bare)
		} else if t.charset != textio.UTF8 && !t.charset.IsUTF16() && !t.isHeaders {
			// Decrypt is not given the charset, so encrypt the bytes as if they were Windows-1252.
			form = string(narrow)
			value, _ = textio.Windows1252.Decode(encodeText(value, t.charset))
		}
		sealed := key.Seal(nil, nil, []byte(form+value), []byte(key.ID))
		t.setFate(j, replaced, encryptedMark+key.ID+"-"+base32Raw.EncodeToString(sealed), byPolicy)
	})
}

// Decrypt returns a body, or a header's value, with each encrypted field restored to its original value.
func (k Keyring) Decrypt(body []byte) ([]byte, error) {
	text, stored, err := decodeText(string(body), "")
	if err != nil {
		return nil, err
	} else if stored != textio.UTF8 && !stored.IsUTF16() {
		stored = textio.Windows1252
		text, _ = stored.Decode(string(body))
	}
	fields := 0
	text = encrypted.ReplaceAllStringFunc(text, func(token string) string {
		m := encrypted.FindStringSubmatch(token)
		fields++
		value, openErr := k.open(m[2], m[3])
		if openErr != nil && err == nil {
			err = fmt.Errorf("encrypted field %d: %w", fields, openErr)
		}
		if strings.HasPrefix(value, string(narrow)) && stored == textio.UTF8 && utf8.RuneCount(body) == len(body) {
			stored = textio.Windows1252
		}
		if rest, isBare := strings.CutPrefix(value, string(bare)); isBare && m[1] != "" && m[4] != "" {
			return rest
		}
		return m[1] + value[min(len(value), 1):] + m[4]
	})
	if err != nil {
		return nil, err
	}
	return []byte(encodeText(text, stored)), nil
}

func (k Keyring) open(id, data string) (string, error) {
	aead := k.keys.Find(id)
	if aead == nil {
		return "", fmt.Errorf("there is no key with the ID %s", id)
	}
	sealed, _ := base32Raw.DecodeString(data) // if decoding fails, so does Open
	value, err := aead.Open(nil, nil, sealed, []byte(id))
	if err != nil {
		return "", fmt.Errorf("it has been changed, or key %s has a different secret from the one that encrypted it", id)
	}
	return string(value), nil
}

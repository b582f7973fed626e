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

// An encrypted value is ENC1-KEYID-DATA. The 1 is the format's version. DATA is base32 of a nonce
// and the AES-256-GCM sealing of one byte that gives the form, and, in UTF-8, the value as the document spelled it.
const (
	encryptedMark = "ENC1-"
	quoted        = 'q' // the value was inside quotes, or needs none
	bare          = 'b' // a JSON number, whose token has been given quotes
	narrow        = 'n' // as quoted, in a body of one byte a character, which may look like UTF-8 without it
)

var (
	encrypted = regexp.MustCompile(`("?)` + encryptedMark + `([A-Za-z0-9]{1,32})-([A-Z2-7]+)("?)`)
	base32Raw = base32.StdEncoding.WithPadding(base32.NoPadding)
)

// Keyring holds the keys that encrypt and decrypt fields. The zero value has none.
type Keyring struct{ keys keyring.Ring }

// ParseKeyring reads keys written as ID:SECRET, with commas between them. The first encrypts, and
// any decrypts: to rotate, put a new key in front. An ID is letters and digits, and a secret has 16
// bytes or more.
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
			// Decrypt is told no charset, so the bytes are sealed as Windows-1252 reads them.
			form = string(narrow)
			value, _ = textio.Windows1252.Decode(encodeText(value, t.charset))
		}
		sealed := key.Seal(nil, nil, []byte(form+value), []byte(key.ID))
		t.setFate(j, replaced, encryptedMark+key.ID+"-"+base32Raw.EncodeToString(sealed), byPolicy)
	})
}

// Decrypt returns a body, or a header's value, with each encrypted field as it was before.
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
	sealed, _ := base32Raw.DecodeString(data) // if that fails, so does Open
	value, err := aead.Open(nil, nil, sealed, []byte(id))
	if err != nil {
		return "", fmt.Errorf("it has been changed, or key %s is another than it was", id)
	}
	return string(value), nil
}

// Package encrypt encrypts whole messages to public keys in the age format, for example for an external archive.
//
// The sender cannot decrypt the messages: only a recipient's private key can. Start with [To].
package encrypt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/sakia-go/sakia/route"
)

// HeadersHeader is the header that carries the message's key and original headers. Its value is a JSON list of name and
// value pairs, encrypted in the same way as the body and encoded in Base64.
const HeadersHeader = "sakia_encrypted_headers"

// inClear lists the tap headers that stay unencrypted. They reveal nothing about the message's content, and an archive
// needs them to file the message.
var inClear = []string{"tap_id", "tap_source_channel", "tap_captured_at", "tap_copy_id", "tap_hops"}

type encrypter struct {
	recipients []age.Recipient
	err        error
}

// To returns a step that encrypts each message to the given age public keys, which start with age1. The body becomes a
// file that age --decrypt turns back into the original bytes. The message gets a file name that reveals nothing about
// it.
func To(recipients ...string) route.Processor {
	all, err := age.ParseRecipients(strings.NewReader(strings.Join(recipients, "\n")))
	if err != nil { // replace the error, which could quote a secret key that was given by mistake
		err = errors.New("encrypt: each recipient must be a public key of age, which starts with age1")
	}
	return encrypter{all, err}
}

func (e encrypter) Check() error { return e.err }

func (e encrypter) Process(_ context.Context, ex *route.Exchange) error {
	var kept route.Headers
	var hidden [][2]string
	for _, h := range ex.Headers {
		if ex.Origin.Hops > 0 && slices.Contains(inClear, h.Name) { // without a hop, no tap set them: a sender did
			kept = append(kept, h)
		} else {
			hidden = append(hidden, [2]string{h.Name, route.Text(h.Value)})
		}
	}
	body, bodyErr := e.encrypt(ex.Text())
	headers, err := e.encrypt(route.Text(hidden))
	if err = cmp.Or(bodyErr, err); err != nil {
		return err
	}
	// Replace the message's ID too, so that a sink cannot expose the original ID in a name or a header.
	ex.Origin.ID = cmp.Or(route.Text(kept.Get("tap_copy_id")), rand.Text())
	kept.Add(HeadersHeader, base64.StdEncoding.EncodeToString(headers))
	kept.Add(route.FileNameHeader, ex.Origin.ID+".age")
	ex.Headers = kept
	ex.Forget()
	return ex.SetBody(body)
}

func (e encrypter) encrypt(text string) ([]byte, error) {
	var out bytes.Buffer
	w, err := age.Encrypt(&out, e.recipients...)
	if err == nil {
		_, err = io.WriteString(w, text)
		err = cmp.Or(err, w.Close())
	}
	return out.Bytes(), err
}

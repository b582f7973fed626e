// Package encrypt encrypts whole messages to public keys, in the age format, for an outside archive.
//
// The sender cannot read them again: only a recipient's own key opens them. Start with [To].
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

// HeadersHeader has the message's key and headers, as a JSON list of names and values that is
// encrypted as the body is, in Base64.
const HeadersHeader = "sakia_encrypted_headers"

// inClear are the headers that say nothing of the message, and that an archive needs to file it.
var inClear = []string{"tap_id", "tap_source_channel", "tap_captured_at", "tap_copy_id", "tap_hops"}

type encrypter struct {
	recipients []age.Recipient
	err        error
}

// To returns the step that encrypts to age's public keys, which start with age1. The body becomes a
// file that age --decrypt turns back into the same bytes, and gets a file name that tells nothing.
func To(recipients ...string) route.Processor {
	all, err := age.ParseRecipients(strings.NewReader(strings.Join(recipients, "\n")))
	if err != nil { // whose text could quote a secret key that was given by mistake
		err = errors.New("encrypt: each recipient must be a public key of age, which starts with age1")
	}
	return encrypter{all, err}
}

func (e encrypter) Check() error { return e.err }

func (e encrypter) Process(_ context.Context, ex *route.Exchange) error {
	var kept route.Headers
	var hidden [][2]string
	for _, h := range ex.Headers {
		if ex.Origin.Hops > 0 && slices.Contains(inClear, h.Name) { // else a sender has set them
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
	// A random ID also keeps the original's out of what a sink makes of it.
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

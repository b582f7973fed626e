package route

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route/internal/envelope"
)

// EnvelopeHeader is the header of a dead letter that stores what brokers do not carry: the headers that control the
// engine, the types and the order of the other headers, and the message's origin. It is encrypted and authenticated
// with the key of [WithKey], and only a resend or a replay reads it.
const EnvelopeHeader = "sakia_envelope"

// The content of an envelope is a stored exchange, with these variables.
const (
	envelopeRoute   = "route"
	envelopeResends = "resends"
	envelopeBody    = "body" // the body's hash, so that the envelope cannot be moved to another message
	// envelopeOmitted lists the indexes of long text headers, whose values are taken from the dead letter itself.
	envelopeOmitted = "omitted"
	envelopeKeys    = "keys" // the business keys that taps have found
)

func bodyHash(ex *Exchange) string {
	if ex.Stream() != nil {
		return ""
	}
	sum := sha256.Sum256(frozen.Bytes(ex.Text()))
	return string(sum[:16])
}

// envelope returns the envelope for the dead letter ex, or "" if there is no key.
func (ex *Exchange) envelope() string {
	if ex.scope == nil {
		return ""
	}
	l := ex.failure.letter
	content := &Exchange{Origin: ex.Origin, properties: l.properties}
	var omitted []any
	for i, h := range ex.Headers {
		if h.Steers() || slices.Contains(letterHeaderNames, h.Name) {
			continue
		} else if envelope.Omits(ex.Headers, i) {
			h.Value, omitted = nil, append(omitted, len(content.Headers))
		}
		content.Headers = append(content.Headers, h)
	}
	content.Headers = append(content.Headers, steeringOf(l.headers)...)
	content.variables = map[string]any{envelopeRoute: l.reenters, envelopeResends: ex.resends, envelopeBody: bodyHash(ex), envelopeOmitted: omitted}
	if keys := ex.way.Keys(); keys != "" {
		content.variables[envelopeKeys] = string(keys)
	}
	if !ex.IsNull() {
		_ = content.SetBody("") // not every broker distinguishes null from empty
	}
	data, _ := content.AppendBinary(nil)
	return ex.scope.engine.envelopes.Seal(data)
}

// steeringOf returns the headers that control the engine, which are not sent to brokers.
func steeringOf(h Headers) Headers {
	return slices.DeleteFunc(slices.Clone(h), func(header Header) bool { return !header.Steers() })
}

// openEnvelope returns the content of a dead letter's envelope. Unless edited is set, the dead letter must still have
// the body that the envelope was created for.
func (e *Engine) openEnvelope(letter *Exchange, edited bool) (*Exchange, error) {
	data, err := e.envelopes.Open(Text(letter.Headers.Get(EnvelopeHeader)))
	if err != nil {
		return nil, err
	}
	content := &Exchange{}
	if content.UnmarshalBinary(data) != nil || !edited && content.variables[envelopeBody] != any(bodyHash(letter)) {
		return nil, envelope.ErrNone
	}
	return content, nil
}

// restore turns a dead letter back into the message that its envelope describes, and returns the route to resend it
// through.
func (ex *Exchange) restore(content *Exchange) (routeID string) {
	omitted, _ := content.variables[envelopeOmitted].([]any)
	for _, index := range omitted {
		h := &content.Headers[index.(int)]
		h.Value = ex.Headers.Get(h.Name)
	}
	ex.Headers, ex.properties = content.Headers, content.properties
	content.Origin.Time = ex.Origin.Time
	if ex.Origin = content.Origin; content.IsNull() && ex.Stream() == nil && ex.Text() == "" {
		_ = ex.SetBody(nil)
	}
	ex.resends, _ = content.variables[envelopeResends].(int)
	return Text(content.variables[envelopeRoute])
}

// A revived is a dead letter that has been restored to the message that it was before it failed.
type revived struct {
	*Exchange
	// Route is the ID of the route to resend it through.
	Route string
	Keys  trail.Keys
	// Bare means that the dead letter has no usable envelope, and so has only the headers that its channel preserved.
	Bare bool
}

// Revive prepares a dead letter to be sent again. If its envelope was encrypted with another key, the result is Bare,
// and an error is returned too unless withoutHeaders is set.
func (internalAPI) Revive(e *Engine, letter *Exchange, withoutHeaders bool) (revived, error) {
	r := revived{Exchange: letter.Copy(), Route: Text(letter.Headers.Get(letters.RouteHeader))}
	// The envelope of a file is stored beside it, and an operator may edit the file, so the body is not verified. No
	// sender can set this header.
	content, err := e.openEnvelope(letter, letter.Headers.Get(fileModifiedHeader) != nil)
	if r.Bare = err != nil; r.Bare {
		r.Headers = slices.DeleteFunc(r.Headers, func(h Header) bool { return slices.Contains(letterHeaderNames, h.Name) })
	} else {
		r.Route, r.Keys = r.restore(content), trail.Keys(Text(content.variables[envelopeKeys]))
	}
	if r.resends++; withoutHeaders || errors.Is(err, envelope.ErrNone) {
		err = nil
	}
	return r, err
}

// Replay prepares a message from a message store to be routed again. It restores the headers that control the engine:
// from steering, or from the envelope if the message is a dead letter. The error says why the envelope could not be
// opened.
func (internalAPI) Replay(in *Intake, ex *Exchange, steering Headers) (err error) {
	if in.resending {
		return nil
	}
	if ex.resends = 1; ex.Headers.Get(EnvelopeHeader) != nil {
		var content *Exchange
		if content, err = in.engine.openEnvelope(ex, false); err == nil {
			steering, ex.properties = steeringOf(content.Headers), content.properties
		}
	}
	for _, h := range steering {
		ex.Headers.Set(h.Name, h.Value)
	}
	return err
}

// WithKey sets the secret, of 16 bytes or more, that encrypts the [EnvelopeHeader] of dead letters. The function is
// called when the secret is first needed. Without this option the engine generates a key and keeps it in the state
// layer. If there is no state layer either, dead letters from before a restart are resent without the headers in their
// envelopes.
func WithKey(secret func() ([]byte, error)) Option {
	return func(e *Engine) { e.envelopes.Secret = secret }
}

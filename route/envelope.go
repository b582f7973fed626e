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

// EnvelopeHeader is on a dead letter, and has what the wire does not carry: the headers that steer the
// engine, the types and the order of the others, and the message's origin. It is encrypted and
// authenticated with the key of [WithKey], and only a resend or a replay reads it.
const EnvelopeHeader = "sakia_envelope"

// The content of an envelope is a stored exchange, with these variables.
const (
	envelopeRoute   = "route"
	envelopeResends = "resends"
	envelopeBody    = "body" // its hash, so that the envelope is no use on another message
	// The values of long text headers are left to the letter, and this lists their indexes.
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

// envelope returns that of a dead letter, or "" if there is no key.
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
		_ = content.SetBody("") // not every broker tells null from empty
	}
	data, _ := content.AppendBinary(nil)
	return ex.scope.engine.envelopes.Seal(data)
}

// steeringOf returns the headers that the wire does not carry.
func steeringOf(h Headers) Headers {
	return slices.DeleteFunc(slices.Clone(h), func(header Header) bool { return !header.Steers() })
}

// openEnvelope returns the content of a letter's envelope. Unless edited is set, it must have been
// sealed with this body.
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

// restore makes a letter the message that its envelope describes, and returns the route that it enters.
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

// A revived letter is the message that it was before it failed.
type revived struct {
	*Exchange
	// Route is the one that it enters.
	Route string
	Keys  trail.Keys
	// Bare says that it has no envelope that opens, and so has only the headers that its endpoint has kept.
	Bare bool
}

// Revive returns a dead letter as it is sent again. If its envelope is under another key, the result is bare, and comes with
// an error unless withoutHeaders is set.
func (internalAPI) Revive(e *Engine, letter *Exchange, withoutHeaders bool) (revived, error) {
	r := revived{Exchange: letter.Copy(), Route: Text(letter.Headers.Get(letters.RouteHeader))}
	// A file's envelope lies beside it, so that an operator can mend the file. No sender can set this header.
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

// Replay readies a message from a store. It gets back the headers that steer the engine: those given, or
// those in its envelope if it is a dead letter. The error says why an envelope has stayed closed.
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

// WithKey gives the secret, of 16 bytes or more, that seals the [EnvelopeHeader] of dead letters. It is
// asked for when it is first needed. Without it the engine keeps a key of its own in the state layer. If
// there is none, letters from before a restart are sent again without their headers.
func WithKey(secret func() ([]byte, error)) Option {
	return func(e *Engine) { e.envelopes.Secret = secret }
}

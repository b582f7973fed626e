package route

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/frozen"
)

// EnvelopeHeader is on a dead letter, and has what the wire does not carry: the headers that steer the
// engine, the types and the order of the others, and the message's origin. It is encrypted and
// authenticated with the key of [WithKey], and only a resend or a replay reads it.
const EnvelopeHeader = "sakia_envelope"

// An envelope is this version, the key's ID and the sealed content in Base64, with dots between them. The
// content is a stored exchange, whose variables are those below.
const envelopeVersion = "v1"

const (
	envelopeRoute   = "route"
	envelopeResends = "resends"
	envelopeBody    = "body" // its hash, so that the envelope is no use on another message
	// The values of long text headers are left to the letter, and this lists their indexes.
	envelopeOmitted = "omitted"
)

var (
	errNoEnvelope = errors.New("it has no envelope that is its own")
	errOtherKey   = errors.New("its headers are sealed with another key")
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
	key, err := ex.scope.engine.envelopeKey()
	if err != nil {
		return ""
	}
	l := ex.failure.letter
	content := &Exchange{Origin: ex.Origin, properties: l.properties}
	var omitted []any
	for _, h := range ex.Headers {
		if steersEngine(h.Name) || slices.Contains(letterHeaderNames, h.Name) {
			continue
		} else if ex.Headers.travelsWhole(h) {
			h.Value, omitted = nil, append(omitted, len(content.Headers))
		}
		content.Headers = append(content.Headers, h)
	}
	content.Headers = append(content.Headers, l.headers.steering()...)
	content.variables = map[string]any{envelopeRoute: l.reenters, envelopeResends: ex.resends, envelopeBody: bodyHash(ex), envelopeOmitted: omitted}
	if !ex.IsNull() {
		content.body.form = formText // not every broker tells null from empty
	}
	data, _ := content.AppendBinary(nil)
	prefix := envelopeVersion + "." + key.ID + "."
	return prefix + base64.RawURLEncoding.EncodeToString(key.Seal(nil, nil, data, []byte(prefix)))
}

// travelsWhole reports whether h is long, and comes back from any broker as it was sent.
func (h Headers) travelsWhole(header Header) bool {
	const short = 32
	text, _ := header.Value.(string)
	first := slices.IndexFunc(h, func(other Header) bool { return sameName(other.Name, header.Name) })
	return len(text) > short && utf8.ValidString(text) && first == h.index(header.Name)
}

// steering returns the headers that the wire does not carry.
func (h Headers) steering() Headers {
	return slices.DeleteFunc(slices.Clone(h), func(header Header) bool { return !steersEngine(header.Name) })
}

// openEnvelope returns the content of a letter's envelope. Unless edited is set, it must have been
// sealed with this body.
func (e *Engine) openEnvelope(letter *Exchange, edited bool) (*Exchange, error) {
	parts := strings.Split(Text(letter.Headers.Get(EnvelopeHeader)), ".")
	if len(parts) != 3 || parts[0] != envelopeVersion {
		return nil, errNoEnvelope
	}
	sealed, err := base64.RawURLEncoding.DecodeString(parts[2])
	if err != nil {
		return nil, errNoEnvelope
	}
	key, err := e.envelopeKey()
	if err != nil {
		return nil, err
	} else if parts[1] != key.ID && parts[1] != passingKeyID {
		return nil, errOtherKey
	}
	content := &Exchange{}
	data, err := key.Open(nil, nil, sealed, []byte(parts[0]+"."+parts[1]+"."))
	if err != nil || content.UnmarshalBinary(data) != nil || !edited && content.variables[envelopeBody] != any(bodyHash(letter)) {
		return nil, errNoEnvelope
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
		ex.body = body{}
	}
	ex.resends, _ = content.variables[envelopeResends].(int)
	return Text(content.variables[envelopeRoute])
}

// Resending reports whether the source is being read for [Engine.Resend], and not for a route.
func (in *Intake) Resending() bool { return in.resending }

// Replay readies a message from a store. It gets back the headers that steer the engine: those given, or
// those in its envelope if it is a dead letter. The error says why an envelope has stayed closed.
func (in *Intake) Replay(ex *Exchange, steering Headers) (err error) {
	if in.resending {
		return nil
	}
	if ex.resends = 1; ex.Headers.Get(EnvelopeHeader) != nil {
		var content *Exchange
		if content, err = in.engine.openEnvelope(ex, false); err == nil {
			steering, ex.properties = content.Headers.steering(), content.properties
		}
	}
	for _, h := range steering {
		ex.Headers.Set(h.Name, h.Value)
	}
	return err
}

package wiretap

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// The headers that carry a copy's metadata.
const (
	IDHeader                = "tap_id"
	SourceChannelHeader     = "tap_source_channel"
	CapturedAtHeader        = "tap_captured_at"
	OriginalMessageIDHeader = "tap_original_message_id"
	// SourcePositionHeader is the original's position in its source. It is set only if the original's ID differs from
	// that position, or redaction has changed the ID.
	SourcePositionHeader = "tap_source_position"
	// CopyIDHeader identifies a durable tap's copy. A copy that is sent again has the same ID.
	CopyIDHeader = "tap_copy_id"
	// StubHeader is "true" on a stub: the message that a durable tap sends instead of a copy that it could not make.
	StubHeader = "tap_stub"
)

const (
	timeLayout     = "2006-01-02T15:04:05.000Z"
	metadataMember = "tap_metadata"
)

func isMetadata(header string) bool {
	return header == IDHeader || header == SourceChannelHeader || header == CapturedAtHeader || header == OriginalMessageIDHeader || header == SourcePositionHeader ||
		header == KeysHeader
}

// stripMetadata deletes the incoming headers that use the metadata's names, except a valid hop count. Such a header
// either describes another copy or was set by a sender. Redaction and encryption would mistake a sender's text for the
// tap's own and leave it readable.
func stripMetadata(cp *route.Exchange) {
	cp.Headers = slices.DeleteFunc(cp.Headers, func(h route.Header) bool {
		if h.Name == "" || h.Name[0]|0x20 != 't' { // a fast path for nearly every name
			return false
		}
		return h.Name == HopsHeader && !isHopCount(h) || slices.ContainsFunc(signed[:], func(name string) bool { return strings.EqualFold(name, h.Name) })
	})
}

var signed = [...]string{IDHeader, SourceChannelHeader, CapturedAtHeader, OriginalMessageIDHeader, SourcePositionHeader, CopyIDHeader, StubHeader, KeysHeader}

// sign adds the metadata headers that contain no data from the message: the tap's ID, the channel and the time. cp must
// not have these headers already. No cryptography is involved.
func (t *tap) sign(cp *route.Exchange, now time.Time) {
	s := t.signature.Load()
	if s == nil || s.millisecond != now.UnixMilli() || s.channel != cp.Origin.Channel {
		s = &signature{now.UnixMilli(), cp.Origin.Channel, [...]route.Header{
			{Name: IDHeader, Value: t.scope.Tap()}, {Name: SourceChannelHeader, Value: cp.Origin.Channel}, {Name: CapturedAtHeader, Value: now.UTC().Format(timeLayout)},
		}}
		t.signature.Store(s)
	}
	cp.Headers = append(cp.Headers, s.headers[:]...)
}

// A signature caches the headers that sign adds, which are the same for all copies from one channel in one millisecond.
type signature struct {
	millisecond int64
	channel     string
	headers     [3]route.Header
}

// embedMetadata repeats the metadata headers in the body. It runs after the copy's steps, so that any of them can
// redact the headers first. If the body is not a JSON object, the metadata is only in the headers.
func (t *tap) embedMetadata(_ context.Context, cp *route.Exchange) error {
	if t.metadata != InBody {
		return nil
	}
	text, _ := cp.Decoded() // on an error text is the raw bytes, which do not parse as JSON
	if t.mode == HeadersOnly && text == "" {
		text = "{}"
	}
	root, _ := jsondoc.Parse(text, cp.Limits().Depth)
	if root.Kind() != jsondoc.Object {
		return nil
	}
	var members []string
	for _, m := range [][2]string{
		{"source_channel", SourceChannelHeader}, {"tap_id", IDHeader},
		{"captured_at", CapturedAtHeader}, {"original_message_id", OriginalMessageIDHeader},
	} {
		members = append(members, `"`+m[0]+`":`+jsondoc.Quote(route.Text(cp.Headers.Get(m[1]))))
	}
	if earlier := root.Get(metadataMember); earlier.Kind() != jsondoc.Missing {
		edit := jsondoc.Edit(root) // this is a copy of a copy, and readers would use the last of two equal names
		edit.Remove(earlier)
		root, _ = jsondoc.Parse(edit.String(), cp.Limits().Depth)
	}
	return cp.SetValue(jsondoc.Prepend(root, metadataMember, "{"+strings.Join(members, ",")+"}"))
}

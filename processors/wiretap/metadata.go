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
	// SourcePositionHeader has the original's place in its source, if its ID is not that place or a file's name.
	SourcePositionHeader = "tap_source_position"
	// CopyIDHeader is on a durable tap's copies. A repeat of a copy has the same.
	CopyIDHeader = "tap_copy_id"
	// StubHeader is "true" on what a durable tap sends in the place of a copy that it could not make.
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

// unsign drops what came under the metadata's names, but for a hop count. It speaks of another copy, or
// is a sender's text, which redaction and encryption would take for the tap's and leave readable.
func unsign(cp *route.Exchange) {
	cp.Headers = slices.DeleteFunc(cp.Headers, func(h route.Header) bool {
		if h.Name == "" || h.Name[0]|0x20 != 't' { // which settles nearly every name
			return false
		}
		return h.Name == HopsHeader && !isHopCount(h) || slices.ContainsFunc(signed[:], func(name string) bool { return strings.EqualFold(name, h.Name) })
	})
}

var signed = [...]string{IDHeader, SourceChannelHeader, CapturedAtHeader, OriginalMessageIDHeader, SourcePositionHeader, CopyIDHeader, StubHeader, KeysHeader}

// sign adds the metadata that has nothing of the message in it, to a copy that has none.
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

// A signature is the headers that the copies of one millisecond share.
type signature struct {
	millisecond int64
	channel     string
	headers     [3]route.Header
}

// embedMetadata repeats the headers in the body, after every step has had its chance to redact them.
// A body that is no JSON object has no place for them, and keeps to the headers.
func (t *tap) embedMetadata(_ context.Context, cp *route.Exchange) error {
	if t.metadata != InBody {
		return nil
	}
	text, _ := cp.Decoded() // or else the bytes, which are no JSON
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
		edit := jsondoc.Edit(root) // a copy of a copy: readers would take the last of two members
		edit.Remove(earlier)
		root, _ = jsondoc.Parse(edit.String(), cp.Limits().Depth)
	}
	return cp.SetValue(jsondoc.Prepend(root, metadataMember, "{"+strings.Join(members, ",")+"}"))
}

// Package objects implements the sink and the source for object stores, such as S3.
package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// headersKey is the metadata key that stores all of a message's headers, as escaped JSON. Headers cannot be separate
// keys, because the stores change the case of names and allow few characters in names and values.
const headersKey = "sakia_headers"

// Object describes one version of a stored object.
type Object struct {
	Name, Version string
	Size          int64
	ContentType   string
	// ContentEncoding is only reported in a header. The bytes are read as they are stored.
	ContentEncoding string
	// Archived means that, according to the listing, the object must be restored before it can be read.
	Archived bool
	Metadata map[string]string
}

// ErrArchived is the error for reading an object that has to be restored first.
var ErrArchived = errors.New("it is archived")

// Store is a bucket or a container. Its errors are classified as a [batch.Sink] expects. If an object has been deleted
// or replaced since it was listed, the error is [fs.ErrNotExist].
type Store interface {
	Put(ctx context.Context, o Object, body string) error
	// List yields the objects in order of name.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	// Get returns the object's content, and fills in the metadata, content type and content encoding of o.
	Get(ctx context.Context, o *Object) (io.ReadCloser, error)
	Delete(ctx context.Context, o Object) error
}

// Options contains the URI options that all object stores share.
type Options struct {
	Prefix string        `uri:"prefix" doc:"Prefix of the objects' names. A source reads only names that start with it, and a sink prepends it to each name."`
	Delay  time.Duration `uri:"delay" default:"500" doc:"How long a source waits between polls."`
	Polls  int           `uri:"repeatCount" doc:"How many times a source polls. The default, 0, means no limit."`
}

// Endpoint is a source and a sink for a location in a store.
type Endpoint[K comparable] struct {
	Options
	// Key identifies the store, so that endpoints can share batches. Open returns a scope's client for the store.
	Key  K
	Open func(*route.Scope) (Store, error)
	// Label is the endpoint's URI. Name is the object's name if an option sets it, and NameHeader is the header that
	// can set it otherwise.
	Label, Name, NameHeader string
	// HeaderPrefix is the prefix of the ContentType and ContentEncoding headers' names.
	HeaderPrefix string
	MostMetadata int
	Delete       bool
}

type upload struct {
	Object
	body string
}

// Process stores the body, and replaces any object with the same name.
func (e Endpoint[K]) Process(ctx context.Context, ex *route.Exchange) error {
	header := func(name string) string { return route.Text(ex.Headers.Get(name)) }
	o := Object{Name: e.Prefix + cmp.Or(e.Name, header(e.NameHeader), header(route.FileNameHeader), url.PathEscape(ex.Origin.ID)), ContentType: header("Content-Type")}
	if ex.Failure() != nil && ex.Resends() > 0 { // a new name, since the dead letter that it was read from is about to be deleted
		o.Name += fmt.Sprint(".again-", ex.Resends())
	}
	if len(o.Name) > 1024 || !utf8.ValidString(o.Name) || strings.ContainsFunc(o.Name+o.ContentType, unicode.IsControl) ||
		slices.ContainsFunc(strings.Split(strings.ReplaceAll(o.Name, `\`, "/"), "/"), func(part string) bool { return strings.Trim(part, ".") == "" }) {
		return route.Permanent(errors.New("the object's name is too long, has a control character, or has a part that is empty or only dots"))
	}
	o.Metadata = metadataOf(ex, e.MostMetadata)
	if size := len(headersKey) + len(o.Metadata[headersKey]); size > e.MostMetadata {
		return route.Permanent(fmt.Errorf("the headers take %d bytes, but an object's metadata is limited to %d; remove some headers before the send", size, e.MostMetadata))
	}
	return batch.Write(ctx, ex, e.Key, upload{o, ex.Text()}, ex.Size(), func() batch.Sink[upload] {
		return batch.Sink[upload]{Subject: e.Label, MostItems: 16, MostBytes: 64 << 20, Apart: func(a, b upload) bool { return a.Name == b.Name }, Commit: e.put}
	})
}

// metadataOf returns the headers as metadata. If a dead letter's headers exceed most bytes, the error text is
// shortened. If that is not enough, the envelope header is removed, which a later resend reports.
func metadataOf(ex *route.Exchange, most int) map[string]string {
	var headers route.Headers
	for name, value := range ex.Outbound() {
		headers.Add(name, value)
	}
	for headers != nil {
		members := make([]string, len(headers))
		for i, h := range headers {
			members[i] = jsondoc.Quote(h.Name) + ":" + jsondoc.Quote(route.Text(h.Value))
		}
		const shortestReason = 100
		packed, reason := escape("{"+strings.Join(members, ",")+"}"), route.Text(headers.Get(route.ErrorHeader))
		switch tooLarge := ex.Failure() != nil && len(headersKey)+len(packed) > most; {
		case tooLarge && len(reason) > shortestReason:
			headers.Set(route.ErrorHeader, strings.ToValidUTF8(reason[:max(len(reason)/2, shortestReason)], ""))
		case tooLarge && headers.Get(route.EnvelopeHeader) != nil:
			headers.Delete(route.EnvelopeHeader)
		default:
			return map[string]string{headersKey: packed}
		}
	}
	return nil
}

// escape percent-encodes everything except printable ASCII. It also encodes spaces, because request signing collapses
// them.
func escape(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

func (e Endpoint[K]) put(ctx context.Context, s *route.Scope, all []upload) error {
	store, err := e.Open(s)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	each := make(batch.Each, len(all))
	for i, u := range all {
		running.Go(func() { each[i] = store.Put(ctx, u.Object, u.body) })
	}
	running.Wait()
	return each
}

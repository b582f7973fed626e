// Package objects is the sink and the source on a store of named objects, such as S3.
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

// headersKey is the metadata that has a message's headers, as escaped JSON. The stores change the case
// of names, and allow few letters in names and in values.
const headersKey = "sakia_headers"

// Object is one version of a name.
type Object struct {
	Name, Version string
	Size          int64
	ContentType   string
	// ContentEncoding is only passed on: the bytes are read as they are stored.
	ContentEncoding string
	// Archived says that a listing shows it cannot be read without a restore.
	Archived bool
	Metadata map[string]string
}

// ErrArchived is the error for reading an object that has to be restored first.
var ErrArchived = errors.New("it is archived")

// Store is a bucket or a container. Its errors are as a [batch.Sink] has them. An object that has been
// deleted or replaced since it was listed is [fs.ErrNotExist].
type Store interface {
	Put(ctx context.Context, o Object, body string) error
	// List goes by name.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	// Get completes o.
	Get(ctx context.Context, o *Object) (io.ReadCloser, error)
	Delete(ctx context.Context, o Object) error
}

// Options are those that the stores share.
type Options struct {
	Prefix string        `uri:"prefix" doc:"What the names start with. A sink puts it in front."`
	Delay  time.Duration `uri:"delay" default:"500" doc:"A source's wait between polls."`
	Polls  int           `uri:"repeatCount" doc:"How many polls a source makes. The default, 0, is no limit."`
}

// Endpoint is a place in a store.
type Endpoint[K comparable] struct {
	Options
	// Key is equal for equal stores, and Open returns the one of a scope.
	Key  K
	Open func(*route.Scope) (Store, error)
	// Label is the URI, Name the option that names the object, and NameHeader the header that does.
	Label, Name, NameHeader string
	// HeaderPrefix leads the names of the headers ContentType and ContentEncoding.
	HeaderPrefix string
	MostMetadata int
	Delete       bool
}

type upload struct {
	Object
	body string
}

// Process stores the body, in the place of any object of that name.
func (e Endpoint[K]) Process(ctx context.Context, ex *route.Exchange) error {
	header := func(name string) string { return route.Text(ex.Headers.Get(name)) }
	o := Object{Name: e.Prefix + cmp.Or(e.Name, header(e.NameHeader), header(route.FileNameHeader), url.PathEscape(ex.Origin.ID)), ContentType: header("Content-Type")}
	if ex.Failure() != nil && ex.Resends() > 0 { // it must outlast the object that it was read from
		o.Name += fmt.Sprint(".again-", ex.Resends())
	}
	if len(o.Name) > 1024 || !utf8.ValidString(o.Name) || strings.ContainsFunc(o.Name+o.ContentType, unicode.IsControl) ||
		slices.ContainsFunc(strings.Split(strings.ReplaceAll(o.Name, `\`, "/"), "/"), func(part string) bool { return strings.Trim(part, ".") == "" }) {
		return route.Permanent(errors.New("the object's name is too long, has a control character, or has a part that is empty or only dots"))
	}
	o.Metadata = metadataOf(ex, e.MostMetadata)
	if size := len(headersKey) + len(o.Metadata[headersKey]); size > e.MostMetadata {
		return route.Permanent(fmt.Errorf("the headers take %d bytes, and an object's metadata may have %d; remove some first", size, e.MostMetadata))
	}
	return batch.Write(ctx, ex, e.Key, upload{o, ex.Text()}, ex.Size(), func() batch.Sink[upload] {
		return batch.Sink[upload]{Subject: e.Label, MostItems: 16, MostBytes: 64 << 20, Apart: func(a, b upload) bool { return a.Name == b.Name }, Commit: e.put}
	})
}

// metadataOf returns the headers as metadata. For a dead letter to fit in most bytes, its error's text is
// trimmed, and then its envelope left out, which a resend reports.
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

// escape leaves printable ASCII as it is. Spaces go too, since signing would fold them.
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

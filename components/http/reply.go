package http

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// StatusError is the error for a response whose status is outside okStatusCodeRange. Its text never includes the
// response body.
type StatusError struct {
	Status int
	Header http.Header
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answers %d %s", e.Status, http.StatusText(e.Status))
}

// readBody returns the decompressed body of a response. It handles all common encodings, because a proxy route forwards
// its caller's Accept-Encoding.
func readBody(reply *http.Response, limit int) (body string, err error) {
	in := bufio.NewReader(reply.Body)
	var plain io.Reader = in
	if start, _ := in.Peek(1); len(start) > 0 && reply.StatusCode != http.StatusPartialContent {
		switch strings.ToLower(reply.Header.Get("Content-Encoding")) {
		case "gzip", "x-gzip":
			plain, err = gzip.NewReader(in)
		case "deflate":
			if plain = flate.NewReader(in); start[0]&0x0f == 8 { // some servers send deflate with a zlib header, and some without
				plain, err = zlib.NewReader(in)
			}
		case "br":
			plain = brotli.NewReader(in)
		case "zstd":
			decoder, _ := zstd.NewReader(in, zstd.WithDecoderConcurrency(1)) // fails only for an invalid option
			defer decoder.Close()
			plain = decoder
		}
	}
	if err != nil {
		return "", fmt.Errorf("unpacking the reply: %w", err)
	} else if plain != io.Reader(in) {
		reply.Header.Del("Content-Encoding")
	}
	data, err := io.ReadAll(io.LimitReader(plain, int64(limit)+1))
	if len(data) > limit {
		return "", route.Permanent(fmt.Errorf("the reply is above the limit of %d bytes", limit))
	}
	return frozen.String(data), err
}

func statusText(reply *http.Response) string {
	_, text, _ := strings.Cut(reply.Status, " ")
	return text
}

// take sets the exchange's body and headers from a response.
func (s *sink) take(ex *route.Exchange, reply *http.Response, body string) error {
	// These headers described the request. Left in place, they would affect the next request.
	for _, name := range []string{"Content-Type", "Content-Encoding", "Authorization"} {
		ex.Headers.Delete(name)
	}
	web.Take(ex, reply.Header, nil, web.IsCredential)
	back := web.WithoutHop(reply.Header)
	// If the route authenticated with its own credentials, the session cookies belong to the route and must not reach
	// the caller.
	if ownCredentials := s.Token != "" || s.Username != "" || s.TokenURL != ""; ownCredentials || !s.Bridge && !s.Credentials {
		maps.DeleteFunc(back, func(name string, _ []string) bool { return web.IsCredential(name) })
	}
	ex.Hide(route.HiddenHeader{Header: route.Header{Name: web.ReplyHeader, Value: back}, Secret: true})
	ex.RemoveHeaders(func(name string) bool { return name == web.StatusHeader || name == web.StatusTextHeader })
	ex.Headers.Set(web.StatusHeader, reply.StatusCode)
	ex.Headers.Set(web.StatusTextHeader, statusText(reply))
	err := ex.SetBody(body)
	ex.SetCharset(string(textio.InContentType(reply.Header.Get("Content-Type"))))
	return err
}

// failure returns the error for a status that is not OK. A 4xx is a permanent failure of the message, unless the status
// is transient (see web.IsPassing) or is 401 or 403, which point to the endpoint's credentials.
func (s *sink) failure(ex *route.Exchange, reply *http.Response, body string) error {
	status, headers := reply.StatusCode, map[string]any{}
	// The status headers are hidden. Otherwise a route that handles the failure would reply to its own caller with this
	// status.
	for name, value := range map[string]any{web.StatusHeader: status, web.StatusTextHeader: statusText(reply)} {
		ex.Hide(route.HiddenHeader{Header: route.Header{Name: name, Value: value}, Shown: ex.Headers.Get(name)})
	}
	for name := range reply.Header {
		headers[name] = reply.Header.Get(name)
	}
	decoded, _ := textio.Decode(body, textio.InContentType(reply.Header.Get("Content-Type"))) // an unknown charset must not hide the failure
	redirected := status >= 300 && status < 400
	err := error(&java.Exception{Class: java.HTTPFailed, Err: &StatusError{status, reply.Header, body}, Fields: map[string]any{
		"statusCode": status, "statusText": statusText(reply), "httpResponseCode": status, "httpResponseStatus": statusText(reply),
		"responseBody": decoded, "responseHeaders": headers, "redirectError": redirected, "redirectLocation": headers["Location"],
		"uri": s.url.Scheme + "://" + s.url.Host + s.url.Path,
	}})
	if status < 400 || web.IsPassing(status) || status == http.StatusUnauthorized || status == http.StatusForbidden {
		return err
	}
	return route.Permanent(err)
}

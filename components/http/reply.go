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

// StatusError is a reply with a status that is not OK. Its text has nothing of the body.
type StatusError struct {
	Status int
	Header http.Header
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answers %d %s", e.Status, http.StatusText(e.Status))
}

// readBody returns a reply's body unpacked. A proxy passes its caller's Accept-Encoding on, so any usual coding may come.
func readBody(reply *http.Response, limit int) (body string, err error) {
	in := bufio.NewReader(reply.Body)
	var plain io.Reader = in
	if start, _ := in.Peek(1); len(start) > 0 && reply.StatusCode != http.StatusPartialContent {
		switch strings.ToLower(reply.Header.Get("Content-Encoding")) {
		case "gzip", "x-gzip":
			plain, err = gzip.NewReader(in)
		case "deflate":
			if plain = flate.NewReader(in); start[0]&0x0f == 8 { // servers differ on whether it has zlib's frame
				plain, err = zlib.NewReader(in)
			}
		case "br":
			plain = brotli.NewReader(in)
		case "zstd":
			decoder, _ := zstd.NewReader(in, zstd.WithDecoderConcurrency(1)) // only a wrong option fails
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

// take gives the exchange a reply.
func (s *sink) take(ex *route.Exchange, reply *http.Response, body string) error {
	// These spoke of the request, and would steer the next one.
	for _, name := range []string{"Content-Type", "Content-Encoding", "Authorization"} {
		ex.Headers.Delete(name)
	}
	web.Take(ex, reply.Header, nil, web.IsCredential)
	back := web.WithoutHop(reply.Header)
	// A session that the route's own log-in has opened is not the caller's.
	if ownLogIn := s.Token != "" || s.Username != "" || s.TokenURL != ""; ownLogIn || !s.Bridge && !s.Credentials {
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

// failure takes a refused log-in for the endpoint's fault, and any other 4xx that will not pass for the message's.
func (s *sink) failure(ex *route.Exchange, reply *http.Response, body string) error {
	status, headers := reply.StatusCode, map[string]any{}
	// Hidden, or else a route that handles the failure would answer its own caller with this status.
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

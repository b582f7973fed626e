package web

import (
	"iter"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Camel's headers for a request and its reply.
const (
	MethodHeader     = "CamelHttpMethod"
	PathHeader       = "CamelHttpPath"
	QueryHeader      = "CamelHttpQuery"
	RawQueryHeader   = "CamelHttpRawQuery"
	URIHeader        = "CamelHttpUri"
	URLHeader        = "CamelHttpUrl"
	StatusHeader     = "CamelHttpResponseCode"
	StatusTextHeader = "CamelHttpResponseText"
	// TargetHeader is a hidden header with the request's path and query exactly as they arrived. It remains even if the
	// route removes CamelHttpUri.
	TargetHeader = "CamelSakiaHttpTarget"
	// ReplyHeader is a hidden header with the [http.Header] of the last response, reduced to the headers that a proxy
	// passes back to its caller.
	ReplyHeader = "CamelSakiaHttpReply"
)

// OfTheHop reports whether a header applies only to one connection (hop-by-hop), and not to the message.
func OfTheHop(name string) bool {
	return slices.Contains([]string{
		"connection", "content-length", "expect", "host", "keep-alive", "proxy-authenticate", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
	}, strings.ToLower(name))
}

// ofTheCall reports whether a header applies only to one request and its response. Such a header is never sent as an
// ordinary message header; at most, a proxy forwards it.
func ofTheCall(name string) bool {
	return OfTheHop(name) || strings.EqualFold(name, "Accept-Encoding") || strings.EqualFold(name, "Date")
}

// WithoutHop returns a copy of header without the hop-by-hop headers, including any that Connection names.
func WithoutHop(header http.Header) http.Header {
	rest := maps.Clone(header)
	maps.DeleteFunc(rest, func(name string, _ []string) bool {
		return OfTheHop(name) || strings.EqualFold(name, "Proxy-Authorization") || httpguts.HeaderValuesContainsToken(header["Connection"], name)
	})
	return rest
}

var (
	secretName = regexp.MustCompile(`(?i)(authorization|cookie|apikey|token|secret|password|subscriptionkey|saskey|functionskey|jwt|jwtassertion)$`)
	cursorName = regexp.MustCompile(`(?i)(page|paging|pagination|continuation|continue|cursor|next|prev|previous|skip|delta|sync|resume|resumption|scroll|idempotency|lock)token$`)
	separators = strings.NewReplacer("-", "", "_", "")
)

// MayBeSecret reports whether the name of a header or a query parameter could be that of a credential.
func MayBeSecret(name string) bool { return secretName.MatchString(separators.Replace(name)) }

// IsCredential is like [MayBeSecret], but excludes tokens that only mark a position, such as pageToken.
func IsCredential(name string) bool {
	return MayBeSecret(name) && !cursorName.MatchString(separators.Replace(name))
}

// Take copies the headers or query parameters of a request or response into an exchange, replacing any headers of the
// same names. Those that are secret or apply only to one call become hidden headers. proxied lists the headers that a
// proxy may forward.
func Take(ex *route.Exchange, header, proxied http.Header, isSecret func(name string) bool) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		values := header[name]
		if (route.Header{Name: name}).Steers() || len(values) == 0 {
			continue
		}
		h := route.HiddenHeader{Header: route.Header{Name: name, Value: Value(values)}, Secret: isSecret(name), Proxied: proxied[name] != nil}
		if h.Secret || ofTheCall(name) || proxied != nil && !h.Proxied {
			h.Shown = ex.Headers.Get(name)
			ex.Hide(h)
			continue
		}
		ex.RemoveHeader(name)
		for _, value := range values {
			ex.Headers.Add(name, value)
		}
		if len(values) > 1 {
			ex.Hide(route.HiddenHeader{Header: h.Header, Shown: values[len(values)-1]})
		}
	}
}

// Value returns a header's values as Camel represents them: a string for one value, and a list for several.
func Value(values []string) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

// Parameters parses a query. Unlike [url.ParseQuery], it keeps a parameter that contains a semicolon or a stray percent
// sign.
func Parameters(query string) http.Header {
	unescape := func(text string) string {
		if plain, err := url.QueryUnescape(text); err == nil {
			return plain
		}
		return text
	}
	all := http.Header{}
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			all[unescape(name)] = append(all[unescape(name)], unescape(value))
		}
	}
	return all
}

// WithoutParameters returns a query without the parameters whose names match. The others keep their order and encoding.
func WithoutParameters(query string, match func(name string) bool) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(Parameters(pair))), match)
	}), "&")
}

// Outbound yields the headers of an exchange that HTTP can carry, and logs the names of the others.
func Outbound(ex *route.Exchange) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for name, value := range ex.Outbound() {
			if text := route.Text(value); !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
				LogOnce(ex.Scope(), slog.LevelWarn, "a header that HTTP cannot carry is left out; encode it if it is needed", name)
			} else if value != nil && !ofTheCall(name) && !yield(name, text) {
				return
			}
		}
	}
}

// logged is the set of names for which [LogOnce] has written one message.
type logged struct {
	sync.Mutex
	names map[string]bool
}

// LogOnce logs message with name, unless it has already logged that pair.
func LogOnce(s *route.Scope, level slog.Level, message, name string) {
	const most = 200 // a limit is needed because senders choose the names
	type key struct{ message string }
	l := route.Shared(s, key{message}, func() *logged { return &logged{names: map[string]bool{}} })
	l.Lock()
	defer l.Unlock()
	if name = name[:min(len(name), 64)]; !l.names[strings.ToLower(name)] && len(l.names) < most {
		l.names[strings.ToLower(name)] = true
		s.Logger().Log(s.Context(), level, message, "name", name)
	}
}

// Body returns the bytes to send with the given Content-Type. If the body's charset is known and contentType names a
// different one, the body is converted.
func Body(ex *route.Exchange, contentType string) (string, error) {
	if wanted := textio.InContentType(contentType); ex.Charset() != "" && !wanted.Is(textio.Charset(ex.Charset())) && wanted.IsKnown() {
		return ex.TextIn(string(wanted))
	}
	return ex.Text(), nil
}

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
	// TargetHeader is hidden. It has a request's path and query as they came, also once the route has removed CamelHttpUri.
	TargetHeader = "CamelSakiaHttpTarget"
	// ReplyHeader is hidden. It has the [http.Header] of the last reply, as far as a proxy passes it back.
	ReplyHeader = "CamelSakiaHttpReply"
)

// OfTheHop reports whether a header concerns one connection, and not the message.
func OfTheHop(name string) bool {
	return slices.Contains([]string{
		"connection", "content-length", "expect", "host", "keep-alive", "proxy-authenticate", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
	}, strings.ToLower(name))
}

// ofTheCall reports whether a header concerns one call, so that only a proxy passes it on.
func ofTheCall(name string) bool {
	return OfTheHop(name) || strings.EqualFold(name, "Accept-Encoding") || strings.EqualFold(name, "Date")
}

// WithoutHop returns the headers that concern the message. Connection may name further ones that do not.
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

// IsCredential is [MayBeSecret] without the tokens that only mark a place, such as pageToken.
func IsCredential(name string) bool {
	return MayBeSecret(name) && !cursorName.MatchString(separators.Replace(name))
}

// Take gives an exchange the headers or parameters of a request or a reply, in the place of its own of those names. Those
// that are secret or concern one call are hidden. proxied has the ones that a proxy may pass on.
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

// Value returns a header's values as Camel has them: a list only if there are several.
func Value(values []string) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

// Parameters reads a query. Unlike [url.ParseQuery] it keeps a parameter that has a semicolon or a stray percent sign.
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

// WithoutParameters returns a query without the parameters whose names match. The others keep their order and spelling.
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

// logged is the lines that [LogOnce] has written.
type logged struct {
	sync.Mutex
	names map[string]bool
}

// LogOnce logs a message the first time that it comes with a name.
func LogOnce(s *route.Scope, level slog.Level, message, name string) {
	const most = 200 // since senders choose the names
	type key struct{ message string }
	l := route.Shared(s, key{message}, func() *logged { return &logged{names: map[string]bool{}} })
	l.Lock()
	defer l.Unlock()
	if name = name[:min(len(name), 64)]; !l.names[strings.ToLower(name)] && len(l.names) < most {
		l.names[strings.ToLower(name)] = true
		s.Logger().Log(s.Context(), level, message, "name", name)
	}
}

// Body returns the bytes to send under a Content-Type. Text whose charset is known is converted to the one that it names.
func Body(ex *route.Exchange, contentType string) (string, error) {
	if wanted := textio.InContentType(contentType); ex.Charset() != "" && !wanted.Is(textio.Charset(ex.Charset())) && wanted.IsKnown() {
		return ex.TextIn(string(wanted))
	}
	return ex.Text(), nil
}

package amazon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

const (
	// formAttribute marks a body that replaces one that SQS cannot carry. Its value is base64, empty or null.
	formAttribute = "sakia_body"
	// restAttribute contains the headers that cannot be attributes, as a JSON object.
	restAttribute  = "sakia_headers"
	mostAttributes = 10
)

var (
	attributeName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	reservedName  = regexp.MustCompile(`(?i)^(aws\.|amazon\.|sakia_body$|sakia_headers$)`)
	groupID       = regexp.MustCompile(`^[!-~]{1,128}$`)
)

// Message is an exchange, encoded to fit the limits that SQS and SNS share.
type Message struct {
	Body string
	// Attributes are sent as strings if they are valid text, and as binary otherwise.
	Attributes map[string]string
	// Group and Deduplication are set for a FIFO channel.
	Group, Deduplication *string
	Size                 int
}

// IsText reports whether SQS accepts s as text. SQS allows the same characters as XML.
func IsText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff })
}

// Pack encodes ex for a queue or topic. On a FIFO channel, the message group is the first non-empty value among group,
// the message's key and its lane.
func Pack(ex *route.Exchange, channel, group string) Message {
	m := Message{Body: ex.Text(), Attributes: map[string]string{}}
	switch {
	case ex.IsNull():
		m.Body, m.Attributes[formAttribute] = "-", "null"
	case m.Body == "":
		m.Body, m.Attributes[formAttribute] = "-", "empty"
	case !IsText(m.Body):
		m.Body, m.Attributes[formAttribute] = base64.StdEncoding.EncodeToString([]byte(m.Body)), "base64"
	}
	var rest []string
	for name, value := range ex.Outbound() {
		_, taken := m.Attributes[name]
		if text := route.Text(value); !taken && text != "" && len(m.Attributes) < mostAttributes-1 && len(name) <= 256 && attributeName.MatchString(name) && !reservedName.MatchString(name) {
			m.Attributes[name] = text
		} else {
			rest = append(rest, jsondoc.Quote(name)+":"+jsondoc.Quote(text))
		}
	}
	if rest != nil {
		m.Attributes[restAttribute] = "{" + strings.Join(rest, ",") + "}"
	}
	m.Size = len(m.Body)
	for name, value := range m.Attributes {
		m.Size += len(name) + len("String") + len(value)
	}
	if strings.HasSuffix(channel, ".fifo") {
		if group = cmp.Or(group, route.Text(ex.Headers.Get(route.KeyHeader)), ex.Origin.Lane); !groupID.MatchString(group) {
			group = digest(group)
		}
		m.Group, m.Deduplication = &group, new(rand.Text()) // the same for every attempt, and unique to this message
	}
	return m
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Exchange decodes a message. It is the inverse of [Pack].
func (m Message) Exchange() *route.Exchange {
	ex, body := route.NewExchange(nil), any(m.Body)
	for _, name := range slices.Sorted(maps.Keys(m.Attributes)) {
		value := m.Attributes[name]
		if name == formAttribute {
			body = unpackBody(m.Body, value)
		} else if rest, err := jsondoc.Parse(value, 1); name == restAttribute && err == nil {
			for h := range rest.Children() {
				ex.Headers.Accept(h.Key(), h.Text())
			}
		} else {
			ex.Headers.Accept(name, value)
		}
	}
	if m.Group != nil {
		ex.Headers.Add(route.KeyHeader, *m.Group)
	}
	_ = ex.SetBody(body)                   // cannot fail for text
	if m.Attributes[formAttribute] == "" { // SQS text is Unicode, whatever charset its content declares
		ex.SetCharset("UTF-8")
	}
	return ex
}

func unpackBody(body, form string) any {
	if decoded, err := base64.StdEncoding.DecodeString(body); form == "base64" && err == nil {
		return string(decoded)
	} else if body == "-" && form == "empty" {
		return ""
	} else if body == "-" && form == "null" {
		return nil
	}
	return body
}

// Batches returns the sink for SQS or SNS. A batch never contains two messages of the same group, because the second
// could succeed while the first has to be retried.
func Batches(subject string, commit func(context.Context, *route.Scope, []Message) error) batch.Sink[Message] {
	apart := func(a, b Message) bool { return a.Group != nil && *a.Group == *b.Group }
	return batch.Sink[Message]{Subject: subject, MostItems: 10, MostBytes: 256 << 10, Apart: apart, Commit: commit}
}

// Attributes converts the attributes of m to a service's own type. value builds one attribute from a data type and
// either text or bytes.
func Attributes[V any](m Message, value func(dataType, text *string, binary []byte) V) map[string]V {
	all := map[string]V{}
	for name, text := range m.Attributes {
		if IsText(text) {
			all[name] = value(new("String"), &text, nil)
		} else {
			all[name] = value(new("Binary"), nil, []byte(text))
		}
	}
	return all
}

// Answer records the result of one batch entry. An entry's ID is its index in the batch.
func Answer(each batch.Each, id *string, err error) {
	if id == nil {
		return
	} else if i, parseErr := strconv.Atoi(*id); parseErr == nil && i >= 0 && i < len(each) {
		each[i] = err
	}
}

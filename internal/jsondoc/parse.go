package jsondoc

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/textio"
)

// Parse indexes text, which must contain one JSON value nested no deeper than maxDepth. The text may start with a byte
// order mark. An error gives the line and column, and never quotes the text.
func Parse(text string, maxDepth int) (Value, error) {
	var p Parser
	v, err := p.Next(text, 0, maxDepth)
	if err == nil && p.p.at < len(text) {
		return Value{}, p.p.expected("the end of the text")
	}
	return v, err
}

// Parser reads the values of a text one after another, as in NDJSON, and reuses its memory.
type Parser struct{ p parser }

// Next reads the value at or after the given offset. The result is valid until Next is called again.
func (r *Parser) Next(text string, offset, maxDepth int) (Value, error) {
	if len(text) > math.MaxInt32 {
		return Value{}, errors.New("JSON of more than 2 GiB cannot be read")
	}
	p := &r.p
	p.text, p.at, p.maxDepth = text, offset, maxDepth
	p.nodes = slices.Grow(p.nodes[:0], min(len(text)/16+4, 4096))
	p.skip(textio.ByteOrderMark)
	p.skipSpace()
	if err := p.value(false, 0); err != nil {
		return Value{}, err
	}
	p.skipSpace()
	return Value{doc: &p.document}, nil
}

// Offset returns where the next value would start.
func (r *Parser) Offset() int { return r.p.at }

// Forget drops the parser's reference to the text.
func (r *Parser) Forget() { r.p.text = "" }

// IsContainer reports whether text starts like a JSON object or array.
func IsContainer(text string) bool {
	text = strings.TrimLeft(strings.TrimPrefix(text, textio.ByteOrderMark), " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[')
}

// Room returns index with capacity for at least one more element. index must describe the first done bytes of a text of
// total bytes, from which Room estimates the final size. For a large text the slice reaches that size in a few steps,
// whereas append would leave four times as much behind as garbage.
func Room[T any](index []T, done, total int) []T {
	if len(index) < cap(index) {
		return index
	}
	return grow(index, done, total)
}

func grow[T any](index []T, done, total int) []T {
	const step = 8 // the start of a text may be denser than the rest
	size := int(1.02 * float64(len(index)) * float64(total) / float64(done+1))
	for size/step > 2*len(index) {
		size /= step
	}
	return append(make([]T, 0, max(size, len(index)+len(index)/2+16)), index...)
}

type parser struct {
	document
	at, maxDepth int
}

// value reads the value at p.at, preceded by its key if member is set. It fills in the node in place, which is faster
// than building the node and then copying it.
func (p *parser) value(member bool, depth int) (err error) {
	index := len(p.nodes)
	p.nodes = append(Room(p.nodes, p.at, len(p.text)), node{})
	n := &p.nodes[index]
	if n.keyStart = int32(p.at); member {
		if err := p.key(n); err != nil {
			return err
		}
	}
	n.start = int32(p.at)
	switch c := p.peek(); {
	case c == '"':
		n.kind = String
		n.escaped, err = p.string()
	case c == '{':
		n.kind = Object
		err = p.container('}', depth+1)
	case c == '[':
		n.kind = Array
		err = p.container(']', depth+1)
	case c == '-' || isDigit(c):
		n.kind, err = Number, p.number()
	case p.skip("true") || p.skip("false"):
		n.kind = Bool
	case p.skip("null"):
		n.kind = Null
	default:
		err = p.expected("a value")
	}
	n = &p.nodes[index] // appending a container's children may have reallocated p.nodes
	n.end, n.next = int32(p.at), int32(len(p.nodes))
	return err
}

func (p *parser) container(closer byte, depth int) error {
	if depth > p.maxDepth {
		return fmt.Errorf("JSON at %s is nested deeper than the limit of %d levels", p.place(), p.maxDepth)
	}
	p.at++
	p.skipSpace()
	for first := true; !p.skipByte(closer); first = false {
		if !first && !p.skipByte(',') {
			return p.expected(fmt.Sprintf("a comma or %c", closer))
		}
		p.skipSpace()
		if err := p.value(closer == '}', depth); err != nil {
			return err
		}
		p.skipSpace()
	}
	return nil
}

func (p *parser) key(n *node) (err error) {
	if p.peek() != '"' {
		return p.expected("a name in double quotes")
	}
	if n.keyEscaped, err = p.string(); err != nil {
		return err
	}
	n.keyEnd = int32(p.at)
	if p.skipSpace(); !p.skipByte(':') {
		return p.expected("a colon")
	}
	p.skipSpace()
	return nil
}

func (p *parser) string() (escaped bool, err error) {
	text := p.text
	for i := p.at + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c > '"' && c != '\\':
		case c == '"':
			p.at = i + 1
			return escaped, nil
		case c == '\\':
			n := escapeLength(text[i:])
			if n == 0 {
				p.at = i
				return false, p.expected("a valid escape")
			}
			escaped, i = true, i+n-1
		case c < ' ':
			p.at = i
			return false, p.expected("a closing quote")
		}
	}
	p.at = len(text)
	return false, p.expected("a closing quote")
}

// escapeLength returns the length of the escape that s starts with, or 0 if it is not a valid one.
func escapeLength(s string) int {
	switch {
	case len(s) >= 2 && strings.IndexByte(`"\/bfnrt`, s[1]) >= 0:
		return 2
	case len(s) >= 6 && s[1] == 'u' && strings.Trim(s[2:6], "0123456789abcdefABCDEF") == "":
		return 6
	}
	return 0
}

func (p *parser) number() error {
	p.skipByte('-')
	ok := p.skipByte('0') || p.skipDigits()
	if ok && p.skipByte('.') {
		ok = p.skipDigits()
	}
	if ok && (p.skipByte('e') || p.skipByte('E')) {
		_ = p.skipByte('+') || p.skipByte('-')
		ok = p.skipDigits()
	}
	if !ok {
		return p.expected("a digit")
	}
	return nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (p *parser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *parser) skipByte(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *parser) skip(word string) bool {
	found := strings.HasPrefix(p.text[p.at:], word)
	if found {
		p.at += len(word)
	}
	return found
}

func (p *parser) skipDigits() bool {
	start := p.at
	for isDigit(p.peek()) {
		p.at++
	}
	return p.at > start
}

func (p *parser) skipSpace() {
	text, i := p.text, p.at
	for i < len(text) && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
	}
	p.at = i
}

func (p *parser) expected(what string) error {
	if p.at >= len(p.text) {
		return fmt.Errorf("not valid JSON: it ends at %s, before %s", p.place(), what)
	}
	return fmt.Errorf("not valid JSON at %s: expected %s%s", p.place(), what, p.likelyCause())
}

// likelyCause returns a hint if the error is a common mistake in text that is nearly JSON, and otherwise "".
func (p *parser) likelyCause() string {
	starts := func(prefix string) bool { return strings.HasPrefix(p.text[p.at:], prefix) }
	switch {
	case starts("//") || starts("/*") || starts("#"):
		return "; JSON has no comments"
	case starts("NaN") || starts("Infinity") || starts("-Infinity"):
		return "; JSON has no NaN or Infinity"
	case starts("```"):
		return "; remove the Markdown fence"
	case (starts("]") || starts("}")) && strings.HasSuffix(strings.TrimSpace(p.text[:p.at]), ","):
		return "; JSON allows no comma at the end"
	}
	return ""
}

func (p *parser) place() string {
	before := p.text[:p.at]
	return fmt.Sprintf("line %d, column %d", strings.Count(before, "\n")+1, p.at-strings.LastIndexByte(before, '\n'))
}

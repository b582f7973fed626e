package redact

import (
	"fmt"
	"html"
	"iter"
	"regexp"
	"strings"
)

const (
	cdataOpen  = "<![CDATA["
	cdataClose = "]]>"
)

type xmlSyntax struct{ positional }

func (xmlSyntax) decode(raw string) string {
	var out strings.Builder
	for raw != "" {
		before, rest, _ := strings.Cut(raw, cdataOpen)
		inside, after, _ := strings.Cut(rest, cdataClose)
		out.WriteString(html.UnescapeString(before) + inside) // the parser accepts only XML's predefined entities
		raw = after
	}
	return out.String()
}

var xmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;", "\r", "&#13;")

func (xmlSyntax) encode(value, raw string, n *node) string {
	if n.kind == remark {
		return strings.ReplaceAll(value, "--", "- ")
	} else if isPlain(value) {
		return value
	}
	return escapeAgain(xmlEscapes.Replace(value), raw, func(r rune) string { return fmt.Sprintf("&#%d;", r) })
}

// cut includes the node's indentation in the span, so that no empty line is left.
func (xmlSyntax) cut(t *tree, i int32) (from, to int32) {
	return int32(beforeSpace(t.text, int(t.nodes[i].from))), t.nodes[i].to
}

// An xmlParser builds a tree from XML. Each element becomes a group, whose children are its attributes, its unnamed
// runs of text and its child elements. Names lose their namespace prefix. The parser expands no entity that a document
// declares, and fetches nothing. It exists because encoding/xml does not report the offsets of attribute values.
type xmlParser struct {
	*tree
	at   int
	open []int32
}

func readXML(t *tree) (func(*tree), error) {
	t.syntax = xmlSyntax{}
	p := xmlParser{tree: t, at: len(t.text) - len(start(t.text)), open: append(t.open[:0], root)}
	defer func() { t.open = p.open }()
	top := nowhere
	for p.at < len(t.text) {
		at, before, outside := p.at, int32(len(t.nodes)), len(p.open) == 1
		if err := p.next(); err != nil {
			return nil, err
		}
		if outside && int32(len(t.nodes)) > before && t.nodes[before].kind != remark {
			if top != nowhere || t.nodes[before].kind != group {
				return nil, t.errorAt(at, "XML", "there is content outside the root element")
			}
			top = before
		}
	}
	if top == nowhere || len(p.open) > 1 {
		return nil, t.errorAt(p.at, "XML", "it ends before its root element does")
	}
	t.nodes[top].unnamed = true
	return func(t *tree) {
		for i := range t.nodes {
			if t.nodes[i].kind == remark && !strings.HasPrefix(t.text[t.nodes[i].from:], "<?xml") {
				t.prose(int32(i))
			}
		}
		guideByNames(t)
	}, nil
}

func (p *xmlParser) fail(problem string) error { return p.errorAt(p.at, "XML", problem) }

func (p *xmlParser) parent() int32 { return p.open[len(p.open)-1] }

func (p *xmlParser) next() error {
	switch rest := p.text[p.at:]; {
	case len(rest) > 1 && rest[0] == '<' && inXMLName[rest[1]]:
	case rest[0] != '<' || strings.HasPrefix(rest, cdataOpen):
		return p.characters()
	case strings.HasPrefix(rest, "</"):
		return p.endTag()
	case strings.HasPrefix(rest, "<!--"):
		return p.remark("<!--", "-->")
	case strings.HasPrefix(rest, "<?"):
		return p.remark("<?", "?>")
	case strings.HasPrefix(rest, "<!DOCTYPE") && len(p.open) == 1:
		end := strings.IndexAny(rest, "[>")
		if end < 0 || rest[end] == '[' {
			return p.fail("a DOCTYPE that declares entities is not read")
		}
		p.at += end + 1
		return nil
	}
	return p.startTag()
}

func (p *xmlParser) remark(opening, closing string) error {
	length := strings.Index(p.text[p.at+len(opening):], closing)
	if length < 0 {
		return p.fail("a comment or processing instruction is not closed")
	}
	i := p.add(p.parent(), remark, p.at, p.at+len(opening)+length+len(closing))
	n := &p.nodes[i]
	n.start, n.end, p.at = n.from+int32(len(opening)), n.to-int32(len(closing)), int(n.to)
	if strings.HasPrefix(p.text[n.from:], "<?xml ") {
		n.class = kept
	}
	return nil
}

// characters reads adjacent text and CDATA as one value, so that a name that spans both is still found.
func (p *xmlParser) characters() error {
	from, escaped := p.at, false
	for p.at < len(p.text) {
		rest := p.text[p.at:]
		if strings.HasPrefix(rest, cdataOpen) {
			length := strings.Index(rest, cdataClose)
			if length < 0 {
				return p.fail("a CDATA section is not closed")
			}
			p.at, escaped = p.at+length+len(cdataClose), true
			continue
		}
		run := rest
		if end := strings.IndexByte(rest, '<'); end >= 0 {
			run = rest[:end]
		}
		if run == "" {
			break
		}
		entities, err := p.checkEntities(run)
		if err != nil {
			return err
		}
		p.at, escaped = p.at+len(run), escaped || entities
	}
	for from < p.at && isSpace(p.text[from]) {
		from++
	}
	if from < p.at {
		p.nodes[p.add(p.parent(), text, from, beforeSpace(p.text, p.at))].escaped = escaped
	}
	return nil
}

var xmlEntity = regexp.MustCompile(`^(?:lt|gt|amp|quot|apos|#\d+|#x[\da-fA-F]+);`)

func (p *xmlParser) checkEntities(raw string) (found bool, err error) {
	for at := strings.IndexByte(raw, '&'); at >= 0; at = strings.IndexByte(raw, '&') {
		if raw, found = raw[at+1:], true; !strings.HasPrefix(raw, "amp;") && !xmlEntity.MatchString(raw) {
			return true, p.fail("it has a bare &, or an entity other than XML's own five")
		}
	}
	return found, nil
}

func (p *xmlParser) skipSpace() {
	for p.at < len(p.text) && p.text[p.at] <= ' ' {
		p.at++
	}
}

var inXMLName = func() (table [256]bool) {
	for c := range table {
		table[c] = isAlphanumeric(byte(c)) || c >= 0x80 || c == '_' || c == '-' || c == '.'
	}
	return table
}()

// qualifiedName reads a name, and returns it with the offset of its local part.
func (p *xmlParser) qualifiedName() (name string, local int) {
	text, from, at := p.text, p.at, p.at
	for local = from; at < len(text); at++ {
		if c := text[at]; !inXMLName[c] {
			if c != ':' {
				break
			}
			local = at + 1
		}
	}
	p.at = at
	return text[from:at], local
}

func (p *xmlParser) startTag() error {
	if len(p.open) > p.maxDepth {
		return p.fail(fmt.Sprintf("it is nested deeper than the limit of %d levels", p.maxDepth))
	}
	i := p.add(p.parent(), group, p.at, p.at)
	p.at++
	_, local := p.qualifiedName()
	if local == p.at {
		return p.fail("expected the name of an element")
	}
	p.nodes[i].nameStart, p.nodes[i].nameEnd = int32(local), int32(p.at)
	for {
		switch p.skipSpace(); {
		case strings.HasPrefix(p.text[p.at:], ">"):
			p.at, p.open = p.at+1, append(p.open, i)
			p.nodes[i].start = int32(p.at)
			return nil
		case strings.HasPrefix(p.text[p.at:], "/>"):
			p.at += 2
			p.nodes[i].start, p.nodes[i].to = int32(p.at), int32(p.at)
			p.close(i)
			return nil
		}
		if err := p.attribute(i); err != nil {
			return err
		}
	}
}

func (p *xmlParser) attribute(element int32) error {
	from := p.at
	name, local := p.qualifiedName()
	nameEnd := p.at
	if p.skipSpace(); local == nameEnd || p.text[from-1] > ' ' || !strings.HasPrefix(p.text[p.at:], "=") {
		return p.fail("expected an attribute or the end of the tag")
	}
	p.at++
	p.skipSpace()
	rest := p.text[p.at:]
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return p.fail("expected a value in quotes")
	}
	length := strings.IndexByte(rest[1:], rest[0])
	raw := rest[1 : 1+max(length, 0)]
	if length < 0 || strings.IndexByte(raw, '<') >= 0 {
		return p.fail("an attribute's value is not closed")
	}
	escaped, err := p.checkEntities(raw)
	n := &p.nodes[p.add(element, text, from, p.at+len(raw)+2)]
	n.nameStart, n.nameEnd, n.start, n.end, n.escaped = int32(local), int32(nameEnd), int32(p.at+1), n.to-1, escaped
	if p.at = int(n.to); strings.HasPrefix(name, "xmlns") || name == "xsi:type" || name == "xsi:schemaLocation" || name == "xsi:noNamespaceSchemaLocation" {
		n.class, n.envelope = kept, true
	}
	return err
}

func (p *xmlParser) endTag() error {
	p.at += 2
	i, matches := p.parent(), false
	if i != root {
		name := p.text[p.nodes[i].from+1 : p.nodes[i].nameEnd]
		if matches = strings.HasPrefix(p.text[p.at:], name); matches {
			p.at += len(name)
		}
	}
	if p.skipSpace(); !matches || !strings.HasPrefix(p.text[p.at:], ">") {
		return p.fail("this end tag does not match the open element")
	}
	p.at, p.open = p.at+1, p.open[:len(p.open)-1]
	p.nodes[i].to = int32(p.at)
	p.close(i)
	return nil
}

func (t *tree) isXML() bool {
	_, ok := t.syntax.(xmlSyntax)
	return ok
}

// isAttribute reports whether node i is an XML attribute.
func (t *tree) isAttribute(i int32) bool {
	return t.isXML() && t.nodes[i].kind == text && t.nodes[i].nameEnd > 0 && t.text[t.nodes[i].from] != '<'
}

// content calls f for each text and child element of element i.
func (t *tree) content(i int32, f func(child int32)) {
	for child := range t.children(i) {
		if !t.isAttribute(child) && t.nodes[child].kind != remark {
			f(child)
		}
	}
}

// attributes yields the attributes of element i.
func (t *tree) attributes(i int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for j := i + 1; j < t.nodes[i].next && t.nodes[j].from < t.nodes[i].start; j++ {
			if !yield(j) {
				return
			}
		}
	}
}

// declares reports whether element i declares a namespace or a schema whose value contains the given text.
func (t *tree) declares(i int32, namespace string) bool {
	for j := range t.attributes(i) {
		if t.nodes[j].envelope && strings.Contains(t.value(j), namespace) {
			return true
		}
	}
	return false
}

// namespace returns the namespace of element i, or "".
func (t *tree) namespace(i int32) string {
	n := &t.nodes[i]
	prefix := strings.TrimSuffix(t.text[n.from+1:n.nameStart], ":")
	for ; i > root; i = t.nodes[i].parent {
		for j := range t.attributes(i) {
			declared, ok := strings.CutPrefix(t.text[t.nodes[j].from:t.nodes[j].nameEnd], "xmlns")
			if ok && strings.TrimPrefix(declared, ":") == prefix {
				return t.value(j)
			}
		}
	}
	return ""
}

package lang

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	tagPattern       = regexp.MustCompile(`^<(?:[^>"']|"[^"]*"|'[^']*')*>`)
	tagName          = regexp.MustCompile(`^<([^\s/>!?]+)`)
	namespacePattern = regexp.MustCompile(`(xmlns(?::[^\s=]+)?)\s*=\s*(?:"[^"]*"|'[^']*')`)
)

// cutMarkup is a [bufio.SplitFunc] that splits XML into tags, comments, similar markup and the text between them.
// Unlike a parser, it preserves every byte.
func cutMarkup(data []byte, atEnd bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '<')
	if end == 0 {
		if at := tagPattern.FindIndex(data); at != nil {
			end = at[1]
		}
		for _, marks := range [][2]string{{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}} {
			if bytes.HasPrefix(data, []byte(marks[0])) {
				if end = bytes.Index(data, []byte(marks[1])); end >= 0 {
					end += len(marks[1])
				}
			}
		}
	}
	if end <= 0 && atEnd {
		end = len(data)
	}
	if end <= 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func localName(tag string) string {
	if m := tagName.FindStringSubmatch(tag); m != nil {
		return m[1][strings.IndexByte(m[1], ':')+1:]
	}
	return ""
}

// elements calls found with the original text of each element that has the token's name.
func (t tokenizer) elements(scanner *bufio.Scanner, limit int, found func(string) bool) error {
	var open []string // start tags
	var prologue string
	var part strings.Builder
	depth := -1 // the depth of the part that is being read, or -1 between parts
	wanted := t.Token[strings.IndexByte(t.Token, ':')+1:]
	for scanner.Scan() {
		markup := scanner.Text()
		name := localName(markup)
		switch {
		case depth < 0 && name == wanted:
			depth = len(open)
			part.WriteString(t.inherit(markup, open))
		case depth >= 0:
			part.WriteString(markup)
		case strings.HasPrefix(markup, "<?xml "):
			prologue = markup
		}
		if strings.HasPrefix(markup, "</") && len(open) > 0 {
			open = open[:len(open)-1]
		} else if name != "" && !strings.HasSuffix(markup, "/>") {
			open = append(open, markup)
		}
		if part.Len() > limit || len(open) > 1<<16 {
			return fmt.Errorf("an element is above the limit of %d bytes, or nested too deeply", limit)
		}
		if depth == len(open) {
			element := part.String()
			if depth = -1; t.InheritNamespaces == "*" {
				element = prologue + strings.Join(open, "") + element
				for _, tag := range slices.Backward(open) {
					element += "</" + tagName.FindStringSubmatch(tag)[1] + ">"
				}
			}
			if part.Reset(); !found(element) {
				return nil
			}
		}
	}
	if len(open) > 0 && scanner.Err() == nil {
		return errors.New("the XML ends before its elements do")
	}
	return nil
}

// inherit adds an ancestor's namespace declarations to a start tag.
func (t tokenizer) inherit(tag string, ancestors []string) string {
	i := slices.IndexFunc(ancestors, func(ancestor string) bool { return localName(ancestor) == strings.Trim(t.InheritNamespaces, "<>") })
	if i < 0 {
		return tag
	}
	start := strings.TrimSuffix(strings.TrimSuffix(tag, ">"), "/")
	end := tag[len(start):]
	own := namespacePattern.FindAllStringSubmatch(tag, -1)
	for _, m := range namespacePattern.FindAllStringSubmatch(ancestors[i], -1) {
		if !slices.ContainsFunc(own, func(o []string) bool { return o[1] == m[1] }) {
			start += " " + m[0]
		}
	}
	return start + end
}

package textio

import (
	"regexp"
	"strings"
)

// headSize is the number of bytes at the start of a message that are searched for a charset declaration.
const headSize = 2048

var (
	xmlDeclaration = regexp.MustCompile(`^<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)["']`)
	syntaxLevel    = regexp.MustCompile(`^(?:UNA(?s:.{6})\s*)?UNB.(UNO[A-Z])`)
)

// marked returns the charset that a byte order mark gives.
func marked(data string) Charset {
	switch {
	case strings.HasPrefix(data, ByteOrderMark):
		return UTF8
	case strings.HasPrefix(data, "\xff\xfe"):
		return utf16LE
	case strings.HasPrefix(data, "\xfe\xff"):
		return utf16BE
	}
	return ""
}

// Within returns the charset that a message declares in its own content: in its XML declaration, in MSH-18 or as
// EDIFACT's syntax level.
func Within(data string) (c Charset) {
	head := strings.TrimLeft(data[:min(len(data), headSize)], " \t\r\n\v")
	var found []string
	switch head[:min(len(head), 3)] {
	case "<?x":
		found = xmlDeclaration.FindStringSubmatch(head)
	case "UNA", "UNB":
		found = syntaxLevel.FindStringSubmatch(head)
	case "MSH", "FHS", "BHS":
		c = inMSH(head)
	}
	if found != nil {
		c = Charset(found[1])
	}
	if c != "" && c.IsUTF16() { // the declaration was readable as ASCII, so it cannot be true
		return ""
	}
	return c
}

// inMSH returns the charset in MSH-18 of the first message. If the field repeats, the first repeat is the default
// charset, and the last is one that escape sequences switch to. Japanese is sent that way, so the last is used if the
// first is ASCII or empty.
func inMSH(head string) Charset {
	for line := range strings.FieldsFuncSeq(head, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if len(line) > 5 && strings.HasPrefix(line, "MSH") {
			fields := append(strings.SplitN(line, line[3:4], 19), make([]string, 18)...)
			names := strings.Split(fields[17], line[5:6])
			if first := Charset(strings.Trim(names[0], ` "`)); first.AsSent() != "" {
				return first
			}
			return Charset(strings.Trim(names[len(names)-1], ` "`))
		}
	}
	return ""
}

// InContentType returns the charset that a media type such as text/csv; charset=latin1 names.
func InContentType(contentType string) Charset {
	for parameter := range strings.SplitSeq(contentType, ";") {
		if name, value, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(name), "charset") {
			return Charset(strings.Trim(value, ` "'`))
		}
	}
	return ""
}

package redact

import (
	"cmp"
	"crypto/sha256"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/pseudonym"
)

// mostDerived is the most characters of a stand-in that one HMAC can supply.
const mostDerived = sha256.Size

// standIn replaces the values within node i with stand-ins, and reports whether it did. A stand-in is a dummy value in
// a shape that the schema accepts. XML with a schema always gets stand-ins, since any element may be required. Other
// formats get a stand-in only where their vocabulary defines one.
func (t *tree) standIn(i int32, r *rule) bool {
	n := &t.nodes[i]
	if n.vocabulary == 0 {
		return false
	}
	switch value := t.value(i); {
	case !t.isXML() && (!n.isValue() || t.entry(i).standIn == ""), n.kind == remark:
		return false
	case !n.isValue():
		for child := range t.children(i) {
			if t.nodes[child].vocabulary = n.vocabulary; !t.saysKind(child, n.vocabulary) {
				t.drop(child, r)
			}
		}
	case !n.settled() && value != "" && value != "true" && value != "false":
		t.setFate(i, replaced, t.standInFor(i, value, r), r)
	}
	return true
}

// lose removes a value whatever its class, or gives it a stand-in.
func (t *tree) lose(i int32, r *rule) {
	t.nodes[i].class = open
	if !t.standIn(i, r) {
		t.setFate(i, removed, "", r)
	}
}

// entry returns the vocabulary's entry for node i, or the zero entry.
func (t *tree) entry(i int32) entry {
	v := t.vocabularyOf(i)
	if v == nil {
		return entry{}
	}
	e := t.entryOf(i, v)
	e.maxLength = cmp.Or(e.maxLength, v.maxLength)
	return e
}

// standInFor returns a value that reveals nothing, and is likely to be valid wherever the real value is.
func (t *tree) standInFor(i int32, value string, r *rule) string {
	digits := countDigits(value)
	length, isDate := parseDate(value)
	switch template := t.entry(i).standIn; {
	case template != "":
		return t.derive(template, normalID(value))
	case r == attachment:
		return maskedBase64
	case isDate && length == 10:
		return "1900-01-01" + blank(value[length:], false)
	case isDate && r == birthDate:
		return "19000101" + blank(value[length:], false)
	case strings.Contains(value, "@") && !strings.Contains(value, " "):
		return "x@x.invalid"
	case digits > 0 && (!strings.Contains(value, " ") || 2*digits > len(value)), utf8.RuneCountInString(value) < len(masked):
		return blank(value, true)
	}
	return masked
}

// blank replaces each digit with 0 and, if letters is set, each letter with X.
func blank(value string, letters bool) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '0'
		} else if letters && unicode.IsLetter(r) {
			return 'X'
		}
		return r
	}, value)
}

// derive fills in the # and ? of a stand-in template from the same HMAC that gives the value's pseudonym.
func (m *message) derive(template, value string) string {
	if !strings.ContainsAny(template, "#?") {
		return template
	}
	sum, out := m.digest("", strings.TrimSpace(value)), []byte(template)
	for i, c := range out {
		switch c {
		case '#':
			out[i], sum = '0'+sum[0]%10, sum[1:]
		case '?':
			out[i], sum = 'A'+sum[0]%26, sum[1:]
		}
	}
	return string(out)
}

// setPseudonym replaces node i with the token of a value, in a shape that its vocabulary allows.
func (t *tree) setPseudonym(i int32, value, token string, r *rule) {
	if e := t.entry(i); e.standIn != "" {
		token = t.derive(e.standIn, value)
	} else if e.maxLength > 0 {
		token = shorten(token, max(e.maxLength, utf8.RuneCountInString(t.value(i))))
	}
	t.setFate(i, replaced, token, r)
}

// shorten truncates a pseudonym or the mask to the given length.
func shorten(token string, length int) string {
	if len(token) > length {
		token = strings.TrimPrefix(token, pseudonym.Mark)
	}
	return token[:min(len(token), length)]
}

// fit returns scrubbed, the scrubbed value of node i, if the node's schema allows it. Otherwise it returns a stand-in
// or a version with shorter replacements.
func (t *tree) fit(i int32, value, scrubbed string, found []match) string {
	e := t.entry(i)
	if scrubbed == masked && t.isXML() || e.standIn != "" {
		return t.standInFor(i, value, found[0].rule)
	} else if e.maxLength == 0 || utf8.RuneCountInString(scrubbed) <= max(e.maxLength, utf8.RuneCountInString(value)) {
		return scrubbed
	}
	for k, f := range found {
		found[k].token = shorten(cmp.Or(f.token, masked), utf8.RuneCountInString(value[f.start:f.end]))
	}
	return t.replace(value, found, open, masked)
}

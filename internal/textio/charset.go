package textio

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// Charset is the name of a character set, in any common spelling. The empty name means that none is declared.
type Charset string

// The charsets that Sakia itself names.
const (
	UTF8        Charset = "UTF-8"
	Windows1252 Charset = "windows-1252"
	utf16LE     Charset = "UTF-16LE"
	utf16BE     Charset = "UTF-16BE"
)

// ErrUnknown is wrapped by every error about an unknown charset name.
var ErrUnknown = errors.New("unknown charset")

// aliases maps the names in HL7's table 0211, EDIFACT's syntax levels and Java's names to standard names. Its keys have
// no punctuation.
var aliases = map[string]string{
	"UTF8": "UTF-8", "UTF16": "UTF-16", "UTF16LE": "UTF-16LE", "UTF16BE": "UTF-16BE", "ASCII": "US-ASCII",
	"UNICODE": "UTF-8", "UNICODEUTF8": "UTF-8", "UNICODEUTF16": "UTF-16", "ISOIR6": "US-ASCII", "ISOIR100": "ISO-8859-1", "ISOIR192": "UTF-8",
	"ISOIR14": "Shift_JIS", "ISOIR87": "ISO-2022-JP", "ISOIR159": "ISO-2022-JP", "GB180302000": "GB18030", "KSX1001": "EUC-KR", "BIG5": "Big5",
	"UNOA": "US-ASCII", "UNOB": "US-ASCII", "UNOC": "ISO-8859-1", "UNOD": "ISO-8859-2", "UNOE": "ISO-8859-5", "UNOF": "ISO-8859-7",
	"UNOG": "ISO-8859-3", "UNOH": "ISO-8859-4", "UNOI": "ISO-8859-6", "UNOJ": "ISO-8859-8", "UNOK": "ISO-8859-9", "UNOL": "ISO-8859-15",
	"UNOQ": "ISO-8859-15", "UNOW": "UTF-8", "UNOY": "UTF-8",
	"LATIN1": "ISO-8859-1", "LATIN2": "ISO-8859-2", "LATIN9": "ISO-8859-15", "MS932": "Shift_JIS", "MS936": "GBK", "MACROMAN": "macintosh",
}

var (
	punctuation = strings.NewReplacer("-", "", "_", "", " ", "", "/", "")
	numbered    = regexp.MustCompile(`^(?:(?:ISO)?8859(\d+)|(?:CP|WIN|WINDOWS)(125\d))$`)
)

// usual caches the encodings of the most common names, because looking up a name costs more than reading a small
// message.
var usual = sync.OnceValue(func() map[Charset]encoding.Encoding {
	all := map[Charset]encoding.Encoding{}
	for alias, name := range aliases {
		for _, c := range [...]Charset{Charset(alias), Charset(name), Charset(strings.ToLower(name)), Windows1252} {
			if e, err := c.lookUp(); err == nil {
				all[c] = e
			}
		}
	}
	return all
})

// Encoding returns the encoding that c names, without the substitutions that [Charset.AsSent] makes.
func (c Charset) Encoding() (encoding.Encoding, error) {
	if c == UTF8 {
		return unicode.UTF8, nil
	} else if e, ok := usual()[c]; ok {
		return e, nil
	}
	return c.lookUp()
}

func (c Charset) lookUp() (encoding.Encoding, error) {
	name := strings.TrimSpace(string(c))
	bare := punctuation.Replace(strings.ToUpper(name))
	if alias, ok := aliases[bare]; ok {
		name = alias
	} else if m := numbered.FindStringSubmatch(bare); m != nil && m[1] != "" {
		name = "ISO-8859-" + m[1]
	} else if m != nil {
		name = "windows-" + m[2]
	}
	e, _ := ianaindex.IANA.Encoding(name)
	if e == nil {
		e, _ = htmlindex.Get(name)
	}
	if e == nil || e == encoding.Replacement {
		return nil, fmt.Errorf("%w %.32q", ErrUnknown, string(c))
	}
	return e, nil
}

// Name returns the charset's standard name, for use in a Content-Type.
func (c Charset) Name() string {
	e, _ := c.Encoding()
	if name, err := ianaindex.MIME.Name(e); err == nil {
		return name
	}
	return string(c)
}

// UnmarshalText lets an option have the type Charset, so that its value is checked at load time.
func (c *Charset) UnmarshalText(name []byte) error {
	if *c = Charset(name); !c.IsKnown() {
		return errors.New("use the name of a charset, such as UTF-8, ISO-8859-1 or windows-1250")
	}
	return nil
}

// IsKnown reports whether c names a supported charset.
func (c Charset) IsKnown() bool {
	_, err := c.Encoding()
	return err == nil
}

// Is reports whether two names refer to the same charset.
func (c Charset) Is(other Charset) bool {
	if c == other || c == "" || other == "" {
		return c == other
	}
	a, err := c.Encoding()
	b, _ := other.Encoding()
	return err == nil && a == b
}

// AsSent returns the charset that senders actually use when they declare c. ISO-8859-1 becomes Windows-1252, as it does
// in browsers. ASCII becomes "", because it does not say how to read any bytes above 127.
func (c Charset) AsSent() Charset {
	switch {
	case c == "" || c == UTF8:
	case c.Is(UTF8):
		return UTF8
	case c.Is("US-ASCII"):
		return ""
	case c.Is("ISO-8859-1") || c.Is(Windows1252):
		return Windows1252
	}
	return c
}

// IsUTF16 reports whether c is UTF-16, in either byte order.
func (c Charset) IsUTF16() bool { return c.Is("UTF-16") || c.Is(utf16LE) || c.Is(utf16BE) }

// Decode converts data to UTF-8. A byte order mark is kept, and invalid bytes become U+FFFD.
func (c Charset) Decode(data string) (string, error) {
	e, err := c.Encoding()
	if err != nil {
		return "", err
	} else if e == charmap.Windows1252 {
		return fromWindows1252(data), nil
	}
	return e.NewDecoder().String(data)
}

// Encode converts UTF-8 text to the charset. If the charset lacks a character, the error gives that character's
// position.
func (c Charset) Encode(text string) (string, error) {
	e, err := c.Encoding()
	if err != nil || e == unicode.UTF8 {
		return text, err
	} else if e == charmap.Windows1252 {
		return c.toWindows1252(text)
	}
	data, err := e.NewEncoder().String(text)
	if err != nil {
		return "", c.lacks(text, strings.IndexFunc(text, func(r rune) bool {
			_, err := e.NewEncoder().String(string(r))
			return err != nil
		}))
	}
	return data, nil
}

func (c Charset) lacks(text string, at int) error {
	before := text[:max(at, 0)]
	return fmt.Errorf("character %d of the text cannot be written in %s", utf8.RuneCountInString(before)+1, c)
}

// fromWindows1252 decodes Windows-1252. Like browsers, it also maps the five bytes that the library leaves undefined.
// Text in any other code page therefore survives a round trip through [Charset.Encode] unchanged, which redaction
// relies on.
func fromWindows1252(data string) string {
	text := make([]byte, 0, len(data)+len(data)/8)
	for i := range len(data) {
		r := charmap.Windows1252.DecodeByte(data[i])
		if r == utf8.RuneError {
			r = rune(data[i])
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}

func (c Charset) toWindows1252(text string) (string, error) {
	data := make([]byte, 0, len(text))
	for at, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok && r > 0xff {
			return "", c.lacks(text, at)
		} else if !ok {
			b = byte(r)
		}
		data = append(data, b)
	}
	return string(data), nil
}

package lang

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Tokenizer splits the body into parts, as Camel's tokenize does. It reads only as far ahead as it needs to, so a
// streaming split can use it on a file of any size.
type Tokenizer struct {
	// Token is the delimiter. A delimiter at the very start or end of the body does not produce an empty part. The
	// token "\n" matches any line ending: LF, CRLF or CR.
	Token string
	// Regex reads Token as a regular expression.
	Regex bool
	// EndToken, if set, makes each part the text between a Token and the next EndToken. IncludeTokens includes both
	// tokens in the part.
	EndToken      string
	IncludeTokens bool
	// XML makes each element named Token a part. Each part gets the namespace declarations of the ancestor that
	// InheritNamespaces names. If InheritNamespaces is "*", each part is wrapped in all its ancestors instead.
	XML               bool
	InheritNamespaces string
	// SkipFirst leaves the first part out, such as a header line.
	SkipFirst bool
	// Group joins this many consecutive parts into one, separated by GroupDelimiter. If Token is a literal delimiter,
	// it is the default GroupDelimiter.
	Group          int
	GroupDelimiter string
}

// Compile returns the expression. Its value is the list of parts.
func (t Tokenizer) Compile() (route.Expression, error) {
	c := tokenizer{Tokenizer: t}
	switch {
	case t.Token == "":
		return nil, errors.New("tokenize: the token is empty")
	case t.XML:
		c.Token = strings.Trim(t.Token, "</>")
	case t.EndToken != "":
		c.split = t.between
	case t.Token == "\n":
		if c.split = cutAt(lineEnd); !t.Regex {
			c.GroupDelimiter = cmp.Or(t.GroupDelimiter, t.Token)
		}
	default:
		pattern := regexp.QuoteMeta(t.Token)
		if t.Regex {
			pattern = t.Token
		} else {
			c.GroupDelimiter = cmp.Or(t.GroupDelimiter, t.Token)
		}
		delimiter, err := compileRegexp(pattern)
		if err == nil && delimiter.MatchString("") {
			err = errors.New("the token matches empty text")
		}
		if c.split = cutAt(delimiter.FindIndex); err != nil {
			return nil, fmt.Errorf("tokenize: %w", err)
		}
	}
	return c, nil
}

type tokenizer struct {
	Tokenizer
	split bufio.SplitFunc
}

func (t tokenizer) Evaluate(ctx context.Context, ex *route.Exchange) (any, error) {
	parts := []string{}
	for part, err := range t.Parts(ctx, ex) {
		if err != nil {
			return nil, err
		}
		parts = append(parts, part.(string))
	}
	return parts, nil
}

func (t tokenizer) Parts(_ context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		body, err := ex.OpenDecoded()
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		var group []string
		skip := t.SkipFirst
		err = t.scan(body, ex.Limits().MessageSize, func(part string) bool {
			if skip {
				skip = false
				return true
			}
			if group = append(group, part); len(group) < t.Group {
				return true
			}
			part, group = strings.Join(group, t.GroupDelimiter), nil
			return yield(part, nil)
		})
		if err != nil {
			yield(nil, err)
		} else if group != nil {
			yield(strings.Join(group, t.GroupDelimiter), nil)
		}
	}
}

func (t tokenizer) scan(body io.Reader, limit int, found func(string) bool) error {
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, limit+bufio.MaxScanTokenSize)
	if t.XML {
		scanner.Split(cutMarkup)
		if err := t.elements(scanner, limit, found); err != nil {
			return java.Raise(java.SAXParse, fmt.Errorf("tokenize: %w", err))
		}
	} else {
		scanner.Split(t.split)
		for n := 0; scanner.Scan(); n++ {
			if (n > 0 || len(scanner.Bytes()) > 0 || t.EndToken != "") && !found(scanner.Text()) {
				break
			}
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return route.Permanent(fmt.Errorf("tokenize: a part is above the limit of %d bytes", limit))
	}
	return scanner.Err()
}

// lineEnd finds the first line ending. It is equivalent to the regular expression \r\n?|\n, which is forty times
// slower.
func lineEnd(data []byte) []int {
	at := bytes.IndexAny(data, "\r\n")
	if at < 0 {
		return nil
	} else if bytes.HasPrefix(data[at:], []byte("\r\n")) {
		return []int{at, at + 2}
	}
	return []int{at, at + 1}
}

func cutAt(find func([]byte) []int) bufio.SplitFunc {
	return func(data []byte, atEnd bool) (int, []byte, error) {
		// A match that reaches the end of the buffer could continue in data that has not been read yet.
		if at := find(data); at != nil && (at[1] < len(data) || atEnd) {
			return at[1], data[:at[0]], nil
		} else if atEnd && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	}
}

func (t Tokenizer) between(data []byte, atEnd bool) (int, []byte, error) {
	before, rest, opened := bytes.Cut(data, []byte(t.Token))
	inside, after, closed := bytes.Cut(rest, []byte(t.EndToken))
	switch {
	case !opened:
		return max(0, len(data)-len(t.Token)), nil, nil
	case !closed && !atEnd:
		return len(before), nil, nil
	case t.IncludeTokens:
		inside = []byte(t.Token + string(inside) + t.EndToken)
	}
	return len(data) - len(after), inside, nil
}

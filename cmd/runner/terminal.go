package runner

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
)

// These are ANSI text styles (Select Graphic Rendition parameters).
const bold, faint, red, green, yellow = "1", "2", "31", "32", "33"

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// styled returns text in a style if out is a terminal, unless the user wants no colour.
func styled(out io.Writer, style, text string) string {
	if os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "" || os.Getenv("TERM") == "dumb" || !isTerminal(out) {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// newLogger writes text for a person at a terminal, and JSON for anything else.
func newLogger(out io.Writer, level slog.Level) *slog.Logger {
	if !isTerminal(out) {
		return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(terse{out}, &slog.HandlerOptions{Level: level}))
}

// terse rewrites each line from a [slog.TextHandler] to start with a short time, a coloured level and the unquoted
// message. The handler has already escaped any control characters.
type terse struct{ out io.Writer }

func (t terse) Write(line []byte) (int, error) {
	_, rest, _ := strings.Cut(string(line), " level=")
	level, rest, _ := strings.Cut(rest, " msg=")
	if quoted, err := strconv.QuotedPrefix(rest); err == nil {
		rest = strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + rest[len(quoted):]
	}
	style := map[string]string{"INFO": green, "WARN": yellow, "ERROR": red}[level]
	_, err := fmt.Fprint(t.out, styled(t.out, faint, time.Now().Format(time.TimeOnly)), " ", styled(t.out, style, level), " ", rest)
	return len(line), err
}

package runner

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/internal/textio"
)

// A mistake is one line of the error from loading route files, with the position that the line starts with.
type mistake struct {
	text, file   string
	line, column int
}

var placed = regexp.MustCompile(`^(.+?)(?::(\d+))?(?::(\d+))?: `)

// present formats load errors for the user. It sorts them by file and line, removes duplicates, and follows each with
// an excerpt of the source line.
func present(out io.Writer, err error) error {
	if err == nil {
		return nil
	}
	var all []mistake
	for text := range strings.SplitSeq(err.Error(), "\n") {
		m := mistake{text: text}
		if place := placed.FindStringSubmatch(text); place != nil {
			m.file = place[1]
			m.line, _ = strconv.Atoi(place[2]) // 0 if there is none
			m.column, _ = strconv.Atoi(place[3])
		}
		all = append(all, m)
	}
	slices.SortFunc(all, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.file, b.file), a.line-b.line, a.column-b.column, cmp.Compare(a.text, b.text))
	})
	var texts, lines []string
	var read string
	for _, m := range slices.Compact(all) {
		if m.line > 0 && m.file != read {
			text, _ := textio.ReadFile(m.file) // if the file cannot be read, the excerpt is omitted
			lines, read = strings.Split(text, "\n"), m.file
		}
		if texts = append(texts, styled(out, bold, m.text)); m.line > 0 && m.line <= len(lines) {
			texts = append(texts, m.excerpt(out, lines))
		}
	}
	return errors.New(strings.Join(texts, "\n"))
}

var quoted = regexp.MustCompile(`(?:unknown \w+|is) "([^"]+)"|(\{\{[^}]+\}\})`)

// excerpt returns the source line with carets under it. The carets mark the word that the error quotes or, if it quotes
// none, the error's column.
func (m mistake) excerpt(out io.Writer, lines []string) string {
	const widest, mostParameters = 120, 30
	word := ""
	if found := quoted.FindStringSubmatch(m.text); found != nil {
		word = found[1] + found[2]
	}
	line := lines[m.line-1]
	if !strings.Contains(line, word) { // an endpoint's error points at its uri, but the word may be in the parameters below
		below := lines[m.line:min(m.line+mostParameters, len(lines))]
		if i := slices.IndexFunc(below, func(line string) bool { return strings.Contains(line, word+":") || strings.HasSuffix(line, ": "+word) }); i >= 0 {
			line, m.line, m.column = below[i], m.line+i+1, 0
		}
	}
	visible := []rune(withoutSecrets(strings.ReplaceAll(line, "\t", " "), word, strings.HasSuffix(m.file, ".properties")))
	start, width := min(max(m.column-1, len(line)-len(strings.TrimLeft(line, " \t"))), len(visible)), 1
	if before, _, found := strings.Cut(string(visible[start:]), word); found && word != "" {
		start, width = start+utf8.RuneCountInString(before), min(utf8.RuneCountInString(word), widest/2)
	}
	if cut := start - widest/2; len(visible) > widest && cut > 0 {
		visible, start = append([]rune("…"), visible[cut:]...), start-cut+1
	}
	if len(visible) > widest {
		visible = append(visible[:widest], '…')
	}
	number := strconv.Itoa(m.line)
	return "  " + number + " | " + shown.Printable(string(visible)) + "\n  " + strings.Repeat(" ", len(number)) + " | " +
		strings.Repeat(" ", start) + styled(out, red, strings.Repeat("^", width))
}

// In each of these patterns, the first group matches a part of a source line that may be a secret. Every option value
// in a URI is masked, because a secret option's name may be misspelt.
var (
	secretParts = []*regexp.Regexp{
		regexp.MustCompile(`(?i)[\w.-]*(?:pas|pw|secr|token\b|key\b|keys\b|jaas|info|conn|cred|auth)[\w.-]*["']?\s*:\s+([^\s{\[].*)`),
		regexp.MustCompile(`[\w/]:([^\s/]\S*)@`), regexp.MustCompile(`://\S*?:(\S+)@`),
		regexp.MustCompile(`[?&](?:amp;)?[\w.-]+=(RAW\(.*\)|[^&]*)`), regexp.MustCompile(`&([^&=]+)(?:&|$)`),
		// In XML, all of a bean's values are masked, because a constructor argument has no name to judge it by.
		regexp.MustCompile(`(?i)[\s:](?:value|[\w.-]*(?:pas|pw|secr|token\b|jaas|cred)[\w.-]*)\s*=\s*["']([^"]*)`), regexp.MustCompile(`<(?:value|prop\s[^>]*)>([^<]*)`),
		regexp.MustCompile(`^\s*-?\s*["']?[\w.-]+\s*=\s*([^"'\s].*)`), // a Camel K resource's property, or an option on its own line
		regexp.MustCompile(`\{\{[^{}]*(?i:pas|secr|token|key)[^{}]*:([^{}]+)\}\}`),
	}
	propertyValue = regexp.MustCompile(`^\s*[^\s=:]*\s*[=:\s]\s*(.+)`)
)

// withoutSecrets replaces each character of a possible secret with an asterisk, so that columns do not shift. It does
// not mask word, which the error message quotes anyway.
func withoutSecrets(line, word string, isProperty bool) string {
	patterns, hidden := secretParts, make([]bool, len(line))
	if isProperty {
		patterns = []*regexp.Regexp{propertyValue}
	}
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(line, -1) {
			part := strings.TrimRight(line[match[2]:match[3]], `"' `)
			for i := 0; i < len(part) && strings.Trim(part, `"'`) != word; i++ {
				hidden[match[2]+i] = true
			}
		}
	}
	var masked strings.Builder
	for i, r := range line {
		if hidden[i] {
			r = '*'
		}
		masked.WriteRune(r)
	}
	return masked.String()
}

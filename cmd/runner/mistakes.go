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

// A mistake is one line of a load's error.
type mistake struct {
	text, file   string
	line, column int
}

var placed = regexp.MustCompile(`^(.+?)(?::(\d+))?(?::(\d+))?: `)

// present returns the mistakes in err by file and line, without repeats, each above the line that it is in.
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
			text, _ := textio.ReadFile(m.file) // then it goes without
			lines, read = strings.Split(text, "\n"), m.file
		}
		if texts = append(texts, styled(out, bold, m.text)); m.line > 0 && m.line <= len(lines) {
			texts = append(texts, m.excerpt(out, lines))
		}
	}
	return errors.New(strings.Join(texts, "\n"))
}

var quoted = regexp.MustCompile(`(?:unknown \w+|is) "([^"]+)"|(\{\{[^}]+\}\})`)

// excerpt returns the line, and under it carets at the word that the mistake quotes, or else at its column.
func (m mistake) excerpt(out io.Writer, lines []string) string {
	const widest, mostParameters = 120, 30
	word := ""
	if found := quoted.FindStringSubmatch(m.text); found != nil {
		word = found[1] + found[2]
	}
	line := lines[m.line-1]
	if !strings.Contains(line, word) { // an endpoint's mistake is placed at its uri, and may lie in its parameters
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

// Each of these has a part of a line that may be a secret as its first group. A name may be mistyped, so
// no option's value in a URI is shown.
var (
	secretParts = []*regexp.Regexp{
		regexp.MustCompile(`(?i)[\w.-]*(?:pas|pw|secr|token\b|key\b|keys\b|jaas|info|conn|cred|auth)[\w.-]*["']?\s*:\s+([^\s{\[].*)`),
		regexp.MustCompile(`[\w/]:([^\s/]\S*)@`), regexp.MustCompile(`://\S*?:(\S+)@`),
		regexp.MustCompile(`[?&](?:amp;)?[\w.-]+=(RAW\(.*\)|[^&]*)`), regexp.MustCompile(`&([^&=]+)(?:&|$)`),
		// In XML a bean's values are hidden whatever they are, since an argument has no name.
		regexp.MustCompile(`(?i)[\s:](?:value|[\w.-]*(?:pas|pw|secr|token\b|jaas|cred)[\w.-]*)\s*=\s*["']([^"]*)`), regexp.MustCompile(`<(?:value|prop\s[^>]*)>([^<]*)`),
		regexp.MustCompile(`^\s*-?\s*["']?[\w.-]+\s*=\s*([^"'\s].*)`), // a resource's property, or an option on a line of its own
		regexp.MustCompile(`\{\{[^{}]*(?i:pas|secr|token|key)[^{}]*:([^{}]+)\}\}`),
	}
	propertyValue = regexp.MustCompile(`^\s*[^\s=:]*\s*[=:\s]\s*(.+)`)
)

// withoutSecrets masks letter for letter, so that columns stay. The word that the mistake quotes is shown anyway.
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

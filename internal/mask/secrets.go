package mask

import (
	"regexp"
	"strings"
)

const (
	stars = "***"
	// secretWord matches the part of a key, option or header name that suggests a secret value.
	secretWord = `(?:passw|passphrase|pwd|secret|token(?:$|[^i])|credential|jaas|userinfo|user\.info|connection[-_.]?string|authorization|cookie|signature|` +
		`(?:api|access|account|private|shared|signing|encryption|subscription|license|functions|master|sas)[-_.]?key|^sig$|^pass$|^auth$)`
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWord)
	// Each pattern in pairs captures a name and its value.
	pairs = []*regexp.Regexp{
		regexp.MustCompile(`(?:[?&;]|&amp;|^\s*-?\s*["']?|property=)([\w.\[\]-]+)=(RAW\(.*?\)(?:&|["']|$)|RAW\{.*\}|[^&"'\s][^&"'\n]*)`), // in a URI, or a property
		regexp.MustCompile(`([\w.:-]+)\s*=\s*\\?"([^"]*)`), regexp.MustCompile(`([\w.:-]+)\s*=\s*'([^']*)`), // in XML, or in a JAAS line
		regexp.MustCompile(`(?:^\s*(?:-\s+)*(?:#\s*)?)["']?([\w.-]+)["']?\s*:\s+([^\s{\[].*)`),            // in YAML
		regexp.MustCompile(`[{,]\s*["']?([\w.-]+)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s{\[][^,}]*)`), // and in its flow style, or JSON
		regexp.MustCompile(`<([\w.:-]+)>([^<]+)`),
		regexp.MustCompile(`\{\{\??(?:env:|secret:|sys:)?([\w./-]+):([^{}]+)\}\}`), // a placeholder's default
	}
	// Each pattern in anywhere captures a secret that is recognised by its context, such as the password in a URL.
	anywhere = []*regexp.Regexp{
		regexp.MustCompile(`[\w:]//[^\s/:@]*:(\S+)@`), regexp.MustCompile(`\w:[^\s/:@]+:([^\s/:@]+)@[\w{]`),
		regexp.MustCompile(`\b(?:Bearer|Basic) +([\w.~+/=-]{8,})`), regexp.MustCompile(`[?&;]keys=([^&\s"']+)`), regexp.MustCompile(`^\s*keys:\s+([^\s{\[].*)`),
	}
	// naming captures a name whose value follows under another key, as in setHeader or a bean's property.
	naming      = regexp.MustCompile(`\b(?:name|key)["']?\s*[:=]\s*["']?([\w.-]+)`)
	valueKey    = regexp.MustCompile(`^(?:value|defaultValue|constant|simple|expr|expression|default)$`)
	blockStart  = regexp.MustCompile(`^(\s*(?:-\s+)*)["']?([\w.-]+)["']?\s*:\s*(?:[|>][+\d-]*)?\s*$`)
	placeholder = regexp.MustCompile(`^(?:RAW[({])?(?:Bearer |Basic )?(?:\{\{[^{}]*\}\}|\$\{[^{}]*\})[)}]?$`)
	word        = regexp.MustCompile(`\w{2}`)
)

// Secrets returns the lines of a route file with each literal secret replaced by ***. It recognises secrets mainly by
// the names of keys, options and headers. A placeholder is kept, unless it supplies a secret and has a default value.
func Secrets(lines []string) []string {
	const reach = 4 // how many lines after a name its value may appear
	masked := make([]string, len(lines))
	named, block := 0, -1 // block is the indentation of a key whose value is on the lines below
	for i, line := range lines {
		indentation := len(line) - len(strings.TrimLeft(line, " \t"))
		if block >= 0 && (indentation > block || strings.TrimSpace(line) == "") {
			masked[i] = hide(line, [][2]int{{indentation, len(line)}})
			continue
		}
		named, block = max(named-1, 0), -1
		for j, m := range naming.FindAllStringSubmatch(line, -1) {
			if secretName.MatchString(m[1]) {
				named = reach
			} else if j == 0 && !strings.Contains(line, "{") {
				named = 0
			}
		}
		isSecret := func(name string) bool { return secretName.MatchString(name) || named > 0 && valueKey.MatchString(name) }
		if m := blockStart.FindStringSubmatch(line); m != nil && isSecret(m[2]) {
			block = len(m[1])
		}
		masked[i] = hide(line, secretsIn(line, isSecret))
	}
	return masked
}

func secretsIn(line string, isSecret func(name string) bool) (spans [][2]int) {
	for _, pattern := range pairs {
		for _, m := range pattern.FindAllStringSubmatchIndex(line, -1) {
			name, value := line[m[2]:m[3]], line[m[4]:m[5]]
			isDelimiter := strings.HasSuffix(strings.ToLower(name), "token") && !word.MatchString(strings.ReplaceAll(value, `\`, " ")) // such as a splitter's token
			isFunction := strings.HasSuffix(line[:m[3]], "{{secret")
			if isSecret(name) && !isDelimiter && !isFunction {
				spans = append(spans, [2]int{m[4], m[5]})
			}
		}
	}
	for _, pattern := range anywhere {
		for _, m := range pattern.FindAllStringSubmatchIndex(line, -1) {
			spans = append(spans, [2]int{m[2], m[3]})
		}
	}
	return spans
}

func hide(line string, spans [][2]int) string {
	hidden := make([]bool, len(line))
	for _, span := range spans {
		value := strings.TrimRight(line[span[0]:span[1]], "&\"' \r\n")
		start := len(value) - len(strings.TrimLeft(value, `"'`))
		if placeholder.MatchString(value[start:]) && !hasDefault(value) || strings.Trim(value, "|>+-") == "" {
			continue
		}
		for i := start; i < len(value); i++ {
			hidden[span[0]+i] = true
		}
	}
	var out strings.Builder
	for i := range len(line) {
		if !hidden[i] {
			out.WriteByte(line[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(stars)
		}
	}
	return out.String()
}

func hasDefault(placeholder string) bool {
	_, inside, _ := strings.Cut(placeholder, "{{")
	for _, function := range []string{"env:", "secret:", "configmap:", "sys:"} {
		inside = strings.TrimPrefix(inside, function)
	}
	return strings.Contains(inside, ":")
}

package lang

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha3"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// A libraryFunction is a function of Simple whose arguments are values.
type libraryFunction struct {
	least, most int // the minimum and maximum number of explicit arguments
	body        bodyPlace
	do          func(a values) (any, error)
}

// A bodyPlace says which argument of a function defaults to the body when it is omitted.
type bodyPlace int

const (
	nowhere bodyPlace = iota
	first
	firstUnlessAll
	last
	many = math.MaxInt
)

type values []any

// text returns an argument as text, or fallback if it is missing.
func (a values) text(i int, fallback string) string {
	if i >= len(a) || a[i] == nil {
		return fallback
	}
	return java.Text(a[i])
}

func (a values) elements() (all []any) {
	for _, v := range a {
		all = append(all, java.Elements(v)...)
	}
	return all
}

// ofText returns a function whose first argument is text, by default the body, followed by the given number of further
// arguments. If the text is nil, the result is nil.
func ofText(further int, do func(text string, a values) any) libraryFunction {
	return libraryFunction{further, further + 1, first, func(a values) (any, error) {
		if a[0] == nil {
			return nil, nil
		}
		return do(java.Text(a[0]), a), nil
	}}
}

func mapping[T any](do func(string) T) libraryFunction {
	return ofText(0, func(text string, _ values) any { return do(text) })
}

func ofValue(do func(any) any) libraryFunction {
	return libraryFunction{0, 1, first, func(a values) (any, error) { return do(a[0]), nil }}
}

func consistsOf(test func(rune) bool) libraryFunction {
	return ofValue(func(v any) any { return java.Text(v) != "" && strings.TrimFunc(java.Text(v), test) == "" })
}

func ofList(do func([]any) any) libraryFunction {
	return libraryFunction{0, many, first, func(a values) (any, error) { return do(a.elements()), nil }}
}

func ofNumbers(do func([]int) int) libraryFunction {
	return libraryFunction{0, many, first, func(a values) (any, error) {
		var numbers []int
		for _, v := range a.elements() {
			n, err := java.Int(v)
			if numbers = append(numbers, n); err != nil {
				return nil, err
			}
		}
		if numbers == nil {
			return nil, nil
		}
		return do(numbers), nil
	}}
}

func rounding(round func(float64) float64) libraryFunction {
	return libraryFunction{0, 1, first, func(a values) (any, error) {
		v, err := java.Double.Convert(a[0])
		if n, ok := v.(json.Number); ok {
			f, _ := n.Float64()
			return int(round(f)), nil
		}
		return nil, err
	}}
}

// ofRange returns a function whose arguments are (to) or (from, to). from is the default start.
func ofRange(from int, do func(from, count int) any) libraryFunction {
	return libraryFunction{1, 2, nowhere, func(a values) (any, error) {
		a = append(values{from}, a...)[len(a)-1:]
		start, startErr := java.Int(a[0])
		end, endErr := java.Int(a[1])
		if err := cmp.Or(startErr, endErr); err != nil || end <= start {
			return nil, cmp.Or(err, errors.New("the end must be above the start"))
		}
		result := do(start, end-start)
		err, _ := result.(error)
		return result, err
	}}
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func found(text string, ok bool) any {
	if !ok {
		return nil
	}
	return text
}

func unquote(text string) string {
	if len(text) > 1 && strings.ContainsAny(text[:1], `'"`) && text[0] == text[len(text)-1] {
		return text[1 : len(text)-1]
	}
	return text
}

func toJSON(v any) any {
	if _, isText := v.(string); isText || v == nil {
		return v
	}
	return java.JSON(v)
}

var (
	spaces    = regexp.MustCompile(`\s+`)
	wordStart = regexp.MustCompile(`(^|\s)\pL`)
	lineEnds  = strings.NewReplacer("\r", "", "\n", "")
	emptyOf   = libraryFunction{1, 1, nowhere, func(a values) (any, error) {
		empty, ok := map[string]route.JSON{"string": `""`, "list": "[]", "set": "[]", "map": "{}"}[strings.ToLower(a.text(0, ""))]
		if !ok {
			return nil, errors.New("the kind must be string, list, set or map")
		}
		return java.Of(empty), nil
	}}
)

var library = map[string]libraryFunction{
	"uppercase": mapping(strings.ToUpper), "lowercase": mapping(strings.ToLower), "trim": mapping(strings.TrimSpace),
	"bodyOneLine": mapping(lineEnds.Replace), "unquote": mapping(unquote),
	"length":     mapping(utf8.RuneCountInString),
	"quote":      mapping(func(text string) string { return `"` + unquote(text) + `"` }),
	"safeQuote":  ofValue(func(v any) any { return java.JSON(v) }),
	"capitalize": mapping(func(text string) string { return wordStart.ReplaceAllStringFunc(text, strings.ToUpper) }),
	"normalizeWhitespace": mapping(func(text string) string {
		return spaces.ReplaceAllStringFunc(strings.TrimSpace(text), func(run string) string { return run[:1] })
	}),
	"base64Encode": mapping(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
	"base64Decode": {0, 1, first, func(a values) (any, error) {
		decoded, err := base64.StdEncoding.DecodeString(a.text(0, ""))
		return string(decoded), err
	}},
	"substringAfter": ofText(1, func(text string, a values) any {
		_, after, ok := strings.Cut(text, a.text(1, ""))
		return found(after, ok)
	}),
	"substringBefore": ofText(1, func(text string, a values) any {
		before, _, ok := strings.Cut(text, a.text(1, ""))
		return found(before, ok)
	}),
	"substringBetween": ofText(2, func(text string, a values) any {
		_, after, _ := strings.Cut(text, a.text(1, ""))
		between, _, ok := strings.Cut(after, a.text(2, ""))
		return found(between, ok)
	}),
	"substring": {1, 3, last, func(a values) (any, error) {
		head, headErr := java.Int(a[0])
		tail, tailErr := java.Int(cmp.Or(a[1], 0))
		if head < 0 && tail == 0 {
			head, tail = 0, head
		}
		text := []rune(a.text(2, ""))
		text = text[min(max(head, -head, 0), len(text)):]
		return found(string(text[:len(text)-min(max(tail, -tail, 0), len(text))]), a[2] != nil), cmp.Or(headErr, tailErr)
	}},
	"replace": {2, 3, last, func(a values) (any, error) {
		return found(strings.ReplaceAll(a.text(2, ""), a.text(0, ""), a.text(1, "")), a[2] != nil), nil
	}},
	"concat": {1, 3, first, func(a values) (any, error) {
		if a[0] == nil || a[1] == nil {
			return cmp.Or(a[0], a[1]), nil
		}
		return a.text(0, "") + a.text(2, "") + a.text(1, ""), nil
	}},
	"pad": {2, 3, nowhere, func(a values) (any, error) {
		width, err := java.Int(a[1])
		n, countErr := boundedCount(max(width, -width), len(a.text(2, " ")))
		padding := strings.Repeat(a.text(2, " "), max(n-utf8.RuneCountInString(a.text(0, "")), 0))
		if width < 0 {
			return padding + a.text(0, ""), countErr
		}
		return a.text(0, "") + padding, cmp.Or(err, countErr)
	}},
	"hash": {1, 2, nowhere, func(a values) (any, error) {
		digest := map[string]func([]byte) [32]byte{"SHA-256": sha256.Sum256, "SHA3-256": sha3.Sum256}[a.text(1, "SHA-256")]
		if digest == nil {
			return nil, errors.New("the algorithm must be SHA-256 or SHA3-256")
		}
		sum := digest([]byte(a.text(0, "")))
		return found(hex.EncodeToString(sum[:]), a[0] != nil), nil
	}},

	"isAlpha": consistsOf(unicode.IsLetter), "isNumeric": consistsOf(unicode.IsDigit),
	"isAlphaNumeric": consistsOf(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }),
	"isEmpty": ofValue(func(v any) any {
		container, ok := v.(jsondoc.Value)
		return ok && java.Size(container) == 0 || strings.TrimSpace(java.Text(v)) == ""
	}),
	"contains": {1, 2, first, func(a values) (any, error) { return a[0] != nil && containsFold(a.text(0, ""), a.text(1, "")), nil }},
	"kindOfType": ofValue(func(v any) any {
		for kind, t := range map[string]java.Type{"string": java.String, "number": java.Number, "boolean": java.Boolean, "array": java.AList, "object": java.AMap} {
			if t.Is(v) {
				return kind
			}
		}
		return "null"
	}),
	"pretty": ofValue(pretty), "prettyBody": ofValue(pretty), "toPrettyJson": ofValue(pretty), "toPrettyJsonBody": ofValue(pretty),
	"val": ofValue(java.Of), "toJson": ofValue(toJSON), "toJsonBody": ofValue(toJSON), "empty": emptyOf, "createEmpty": emptyOf, "newEmpty": emptyOf,
	"uuid": {0, 1, nowhere, func(values) (any, error) { return uuid.NewString(), nil }},

	"size": ofValue(func(v any) any {
		if container, ok := v.(jsondoc.Value); ok {
			return java.Size(container)
		} else if v == nil {
			return 0
		}
		return 1
	}),
	"split": {0, 2, firstUnlessAll, func(a values) (any, error) {
		return textMethods["split"].do(a.text(0, ""), values{a.text(1, ",")})
	}},
	"join": {0, 3, last, func(a values) (any, error) {
		var texts []string
		for _, v := range java.Elements(a[2]) {
			texts = append(texts, a.text(1, "")+java.Text(v))
		}
		return strings.Join(texts, a.text(0, ",")), nil
	}},
	"list": {0, many, nowhere, func(a values) (any, error) { return java.List(a), nil }},
	"map": {0, many, nowhere, func(a values) (any, error) {
		var members []string
		for pair := range slices.Chunk(a, 2) {
			members = append(members, jsondoc.Quote(pair.text(0, ""))+":"+java.JSON(append(pair, nil)[1]))
		}
		return java.Of(route.JSON("{" + strings.Join(members, ",") + "}")), nil
	}},
	"reverse": ofList(func(all []any) any { slices.Reverse(all); return java.List(all) }),
	"shuffle": ofList(func(all []any) any {
		rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return java.List(all)
	}),
	"distinct": ofList(func(all []any) any {
		seen := map[string]bool{}
		return java.List(slices.DeleteFunc(all, func(v any) (repeat bool) { repeat, seen[java.JSON(v)] = seen[java.JSON(v)], true; return repeat }))
	}),
	"sort": {0, 2, first, func(a values) (any, error) {
		all := java.Elements(a[0])
		if slices.SortStableFunc(all, java.Natural); a.text(1, "") == "true" {
			slices.Reverse(all)
		}
		return java.List(all), nil
	}},
	"skip": {1, 2, last, func(a values) (any, error) {
		n, err := boundedCount(a[0], 1)
		all := java.Elements(a[1])
		return java.List(all[min(n, len(all)):]), err
	}},
	"collate": {1, 2, last, func(a values) (any, error) {
		n, err := boundedCount(a[0], 1)
		var groups []any
		for group := range slices.Chunk(java.Elements(a[1]), max(n, 1)) {
			groups = append(groups, java.List(group))
		}
		return java.List(groups), err
	}},

	"sum": ofNumbers(sum), "max": ofNumbers(slices.Max), "min": ofNumbers(slices.Min),
	"average": ofNumbers(func(n []int) int { return sum(n) / len(n) }), "abs": ofNumbers(func(n []int) int { return max(n[0], -n[0]) }),
	"ceil": rounding(math.Ceil), "floor": rounding(math.Floor),
	"random": ofRange(0, func(from, count int) any { return from + rand.IntN(count) }),
	"range": ofRange(1, func(from, count int) any {
		count, err := boundedCount(count, 8)
		if err != nil {
			return err
		}
		numbers := make([]int, count)
		for i := range numbers {
			numbers[i] = from + i
		}
		return java.List(numbers)
	}),
}

package inquiry

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
)

// A person decides which messages are about one data subject. If a tap gave the message a value for the key, that value
// decides. For any other message, the key's expressions are evaluated.
type person struct {
	*query
	expressions []route.Expression
	// uncompiled lists the key's owners whose expressions cannot be compiled here, such as expressions written in Go.
	uncompiled []string
	// mention matches the value or its pseudonym as a whole word.
	mention *regexp.Regexp
	// distinctive is true if the value is unlikely to be an unrelated ID or an amount.
	distinctive bool
}

func (d *Desk) newPerson(q *query) *person {
	p := &person{query: q}
	seen := map[catalogue.Source]bool{}
	for _, k := range q.declared {
		if seen[k.Source] || k.Source == (catalogue.Source{}) && strings.HasPrefix(k.Owner, "store:") {
			continue
		} else if value, err := d.Compile(k.Source); err != nil || k.Source == (catalogue.Source{}) {
			p.uncompiled = append(p.uncompiled, k.Owner)
		} else {
			seen[k.Source], p.expressions = true, append(p.expressions, value)
		}
	}
	words := []string{regexp.QuoteMeta(strings.ToValidUTF8(q.value, "?"))}
	for _, token := range q.pseudonyms {
		words = append(words, regexp.QuoteMeta(strings.ToValidUTF8(token, "?")))
	}
	p.mention = regexp.MustCompile(`(?:^|[^\pL\pN])(?:` + strings.Join(words, "|") + `)(?:$|[^\pL\pN])`)
	const shortest = 6
	p.distinctive = len(q.value) >= shortest && strings.ContainsAny(q.value, "0123456789@") && strings.Trim(q.value, "0123456789.,-:/ ") != ""
	return p
}

// is reports whether a message belongs to the person. If it does not, mentions reports whether it contains their value
// anyway.
func (p *person) is(ctx context.Context, ex *route.Exchange, keys trail.Keys) (theirs, mentions bool) {
	if keys = keys.With(keysIn(ex)); keys.Shares(p.keys) {
		return true, false
	}
	tapped := false
	for name := range keys.All() {
		tapped = tapped || name == p.name
	}
	hasKey := tapped
	for i := 0; i < len(p.expressions) && !tapped; i++ {
		values, _ := read(ctx, p.expressions[i], ex) // the message may be in another format
		if slices.ContainsFunc(values, p.isValue) {
			return true, false
		}
		hasKey = hasKey || values != nil
	}
	mentions = p.isIn(ex)
	// A malformed message yields no key, but must still be found if it contains a distinctive value.
	return mentions && !hasKey && p.distinctive, mentions
}

func (p *person) isValue(value string) bool {
	return value == p.value || slices.ContainsFunc(p.pseudonyms, func(token string) bool { return strings.Contains(value, token) }) ||
		pseudonym.Is(p.value) && slices.ContainsFunc(p.secrets, func(hash pseudonym.Func) bool { return hash(value) == p.value })
}

func (p *person) isIn(ex *route.Exchange) bool {
	has := func(text string) bool { // try Contains first, since the pattern is slow
		contains := func(word string) bool { return strings.Contains(text, word) }
		return (contains(p.value) || slices.ContainsFunc(p.pseudonyms, contains)) && p.mention.MatchString(text)
	}
	return has(ex.Readable().Text()) || slices.ContainsFunc(ex.Headers, func(h route.Header) bool {
		text, _ := h.Value.(string)
		return h.Name != "tap_source_position" && has(text)
	})
}

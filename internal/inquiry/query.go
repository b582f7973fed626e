package inquiry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
)

// A query is a search for one value of a business key. It includes every form in which the value may have been stored.
type query struct {
	name, value string
	declared    []catalogue.Key
	// secrets are the pseudonym functions that, as far as is known, produced the key's stored pseudonyms.
	secrets    []pseudonym.Func
	pseudonyms []string
	keys       trail.Keys
	// subject is the query in a form that is safe to write to the audit log.
	subject string
	// doubt, if set, explains why the search may miss something.
	doubt string
}

// KeyNames returns the names of the keys that a search can use.
func (d *Desk) KeyNames(ctx context.Context) ([]string, error) {
	declared, err := catalogue.Keys.All(ctx, d.State)
	return namesOf(declared), err
}

func namesOf(declared []catalogue.Key) []string {
	names := []string{trail.IDKey}
	for _, k := range declared {
		names = append(names, k.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// parseQuery parses NAME=VALUE. Its errors never contain the value.
func (d *Desk) parseQuery(ctx context.Context, text string) (*query, error) {
	declared, err := catalogue.Keys.All(ctx, d.State)
	if err != nil {
		return nil, err
	}
	names := namesOf(declared)
	name, value, _ := strings.Cut(text, "=")
	q := &query{name: strings.TrimSpace(name), value: strings.TrimSpace(value)}
	switch {
	case q.value == "" || q.name != trail.IDKey && trail.CheckName(q.name) != nil:
		return nil, invalid("write the search as KEY=VALUE, with the key %s", option.OneOf(names))
	case !slices.Contains(names, q.name):
		return nil, refusal{option.NotAmong("key", q.name, names), route.ErrNotFound}
	}
	q.declared = slices.DeleteFunc(declared, func(k catalogue.Key) bool { return k.Name != q.name && q.name != trail.IDKey })
	q.keys, q.subject = trail.Key(q.name, q.value), q.name+"="+q.value
	unknown := q.chooseSecrets(d.secrets())
	if pseudonym.Is(q.value) {
		q.pseudonyms = []string{q.value}
		return q, nil
	}
	q.subject = q.name + "=***"
	if len(q.secrets) > 0 {
		q.subject = q.name + "=" + q.secrets[0](q.value)
	}
	switch personal := q.isPersonal(); {
	// A caller who sees only redacted messages may search for such a value literally, but not for its pseudonym.
	case d.Redact != nil && (q.name == trail.IDKey || personal && pseudonym.IsUUID(q.value)):
		return q, nil
	case d.Redact != nil && personal:
		return nil, ErrForbidden
	case personal && len(q.secrets) == 0:
		return nil, fmt.Errorf("the key %s is kept as pseudonyms, which were made with another secret; set SAKIA_KEY to the one that the routes run with", q.name)
	case unknown != nil:
		q.doubt = fmt.Sprintf("the search misses pseudonyms from %s, which were made with another secret than this SAKIA_KEY", option.OneOf(unknown))
	}
	q.addPseudonyms()
	return q, nil
}

// chooseSecrets sets q.secrets to the candidates whose fingerprints the key's owners recorded, or to all candidates if
// no owner recorded one. It returns the owners whose secret is not among the candidates.
func (q *query) chooseSecrets(candidates []pseudonym.Func) (unknown []string) {
	unchecked, used := true, map[int]bool{}
	for _, k := range q.declared {
		if k.Fingerprint == "" {
			continue
		}
		i := slices.IndexFunc(candidates, func(f pseudonym.Func) bool { return f.Fingerprint() == k.Fingerprint })
		if unchecked = false; i < 0 && !slices.Contains(unknown, k.Owner) {
			unknown = append(unknown, k.Owner)
		} else if i >= 0 && !used[i] {
			used[i], q.secrets = true, append(q.secrets, candidates[i])
		}
	}
	if unchecked {
		q.secrets = candidates
	}
	return unknown
}

// isPersonal reports whether the key is personal. A key is assumed to be personal until a message has had a value for
// it.
func (q *query) isPersonal() bool {
	has := func(verdict string) bool {
		return slices.ContainsFunc(q.declared, func(k catalogue.Key) bool { return k.Verdict == verdict })
	}
	return q.name != trail.IDKey && (has(catalogue.Personal) || !has(catalogue.Plain))
}

func (q *query) addPseudonyms() {
	// In Patient/4711 or system|4711, redaction replaces only the last part.
	cut := strings.LastIndexAny(q.value, "/|") + 1
	for _, hash := range q.secrets {
		if q.pseudonyms = append(q.pseudonyms, hash(q.value)); cut > 0 && cut < len(q.value) {
			q.pseudonyms = append(q.pseudonyms, q.value[:cut]+hash(q.value[cut:]))
		}
	}
	for _, token := range q.pseudonyms {
		q.keys = q.keys.With(trail.Key(q.name, token))
	}
}

// limits returns notes that explain what an unsuccessful search could have missed.
func (q *query) limits() (notes []string) {
	if q.name == trail.IDKey || len(q.declared) == 0 {
		return nil
	}
	first := slices.MinFunc(q.declared, func(a, b catalogue.Key) int { return a.Since.Compare(b.Since) })
	notes = append(notes, fmt.Sprintf("the key %s is known since %s; run sakia store index to add it to a store's older entries", q.name, moment(first.Since)))
	if q.isPersonal() && !pseudonym.Is(q.value) && !slices.ContainsFunc(q.declared, func(k catalogue.Key) bool { return k.Fingerprint != "" }) {
		notes = append(notes, "its pseudonyms were made elsewhere, so check that SAKIA_KEY is the secret that made them")
	}
	return notes
}

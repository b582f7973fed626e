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

// A query is a key's name with a value, and all the forms in which that may have been kept.
type query struct {
	name, value string
	declared    []catalogue.Key
	// secrets are those that have made the key's pseudonyms, as far as can be told.
	secrets    []pseudonym.Func
	pseudonyms []string
	keys       trail.Keys
	// subject is the query as the audit log may have it.
	subject string
	// doubt says why the search may miss something.
	doubt string
}

// KeyNames returns the names that can be searched by.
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

// parseQuery reads NAME=VALUE. Its errors never have the value.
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
	case d.Redact != nil && (q.name == trail.IDKey || personal && pseudonym.IsUUID(q.value)): // it is taken only as it is shown
		return q, nil
	case d.Redact != nil && personal:
		return nil, ErrForbidden
	case personal && len(q.secrets) == 0:
		return nil, fmt.Errorf("the key %s is kept as pseudonyms, which were made with another secret; set SAKIA_KEY to the one that the routes run with", q.name)
	case unknown != nil:
		q.doubt = fmt.Sprintf("what %s has kept as a pseudonym is not found, since that was made with another secret than this SAKIA_KEY", option.OneOf(unknown))
	}
	q.addPseudonyms()
	return q, nil
}

// chooseSecrets returns the owners of the key whose secret is not among the candidates.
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

// isPersonal is true of a key that no message has had yet, too.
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

// limits says what a search that has found nothing could not have found.
func (q *query) limits() (notes []string) {
	if q.name == trail.IDKey || len(q.declared) == 0 {
		return nil
	}
	first := slices.MinFunc(q.declared, func(a, b catalogue.Key) int { return a.Since.Compare(b.Since) })
	notes = append(notes, fmt.Sprintf("the key %s is known since %s; sakia store index gives it to a store's older entries", q.name, moment(first.Since)))
	if q.isPersonal() && !pseudonym.Is(q.value) && !slices.ContainsFunc(q.declared, func(k catalogue.Key) bool { return k.Fingerprint != "" }) {
		notes = append(notes, "its pseudonyms were made elsewhere, so check that SAKIA_KEY is the secret that made them")
	}
	return notes
}

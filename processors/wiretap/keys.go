package wiretap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// KeysHeader has a copy's business keys, as in order=4711&patient=HASH-…. A message store indexes them. It also has the key id,
// with a pseudonym, if redaction has masked the message's ID or changed a part of it.
const KeysHeader = trail.KeysHeader

// Key declares a business key, by which sakia trace finds a message and sakia subject a person. value sees the original, and a
// list gives the key each of its elements. A value that redaction would change is kept only as its pseudonym.
//
// A tap with keys also records the steps that each message takes, so it needs a state layer.
func Key(name string, value route.Expression) Option {
	return optionFunc(func(c *config) { c.keys = append(c.keys, &key{name: name, value: value}) })
}

const (
	// judged is how many of a key's first messages the profile phi is tried on, since a tap's own redaction may be weaker or none.
	judged = 100
	// longestValue is that of a value which may be kept in clear.
	longestValue = 200
)

type key struct {
	name  string
	value route.Expression

	seen     atomic.Int64 // messages that it has been judged on
	personal atomic.Bool
	failures atomic.Int64
}

func checkKeys(c config) (errs []error) {
	for i, k := range c.keys {
		switch {
		case k.value == nil:
			errs = append(errs, fmt.Errorf("wireTap: the key %s has no expression", k.name))
		case slices.ContainsFunc(c.keys[:i], func(other *key) bool { return other.name == k.name }):
			errs = append(errs, fmt.Errorf("wireTap: the key %s is given twice", k.name))
		case trail.CheckName(k.name) != nil:
			errs = append(errs, fmt.Errorf("wireTap: keys: %w", trail.CheckName(k.name)))
		}
		errs = append(errs, route.Check(k.value))
	}
	if c.keys != nil && (c.metadata == NoMetadata || c.summary != nil) {
		errs = append(errs, errors.New("wireTap: keys travel in a copy's headers, which metadata: none and a summary leave out"))
	}
	return errs
}

func (k *key) read(ctx context.Context, ex *route.Exchange) (values []string, err error) {
	err = route.Try(ctx, route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		value, err := k.value.Evaluate(ctx, ex)
		values = trail.Values(route.Text(value))
		return err
	}), ex)
	if err != nil {
		return nil, err
	}
	return values, nil
}

// compare judges a key by what it gives after redaction, and returns that.
func (k *key) compare(ctx context.Context, values []string, redacted *route.Exchange) []string {
	left, _ := k.read(ctx, redacted) // a field that is gone may fail it
	if !slices.Equal(left, values) {
		k.personal.Store(true)
	}
	return left
}

func (k *key) verdict() string {
	if k.personal.Load() {
		return catalogue.Personal
	} else if k.seen.Load() > 0 {
		return catalogue.Plain
	}
	return ""
}

// A keyValues is what a message has for each of its tap's keys.
type keyValues struct {
	values [][]string
	// unjudged says that redaction has failed, so that nothing may be kept in clear.
	unjudged bool
}

// readKeys must see the message before it is redacted. A key that fails costs no copy: an audit trail needs malformed messages too.
func (t *tap) readKeys(ctx context.Context, cp *route.Exchange) (found keyValues) {
	var probe *route.Exchange
	room := trail.MostValues
	for _, k := range t.keys {
		values, err := k.read(ctx, cp)
		if len(values) > room {
			values, err = values[:room], fmt.Errorf("a message has more than %d values, and the rest are not indexed", trail.MostValues)
		}
		if room -= len(values); err != nil {
			if n := k.failures.Add(1); n&(n-1) == 0 { // at each doubling
				t.scope.Logger().Warn("tap "+t.scope.Tap()+": the key "+k.name+" has failed, so sakia trace finds such a message only by its ID", "messages", n, "error", route.Confidential(err))
			}
		}
		if found.values = append(found.values, values); values == nil || k.personal.Load() || k.seen.Load() >= judged {
			continue
		}
		if probe == nil {
			probe = cp.Copy()
			probe.Forget()
			found.unjudged = route.Try(ctx, t.judge, probe) != nil
		}
		if !found.unjudged {
			k.compare(ctx, values, probe)
			k.seen.Add(1)
		}
	}
	return found
}

func newJudge() *redact.Redactor { return redact.PHI([]byte(rand.Text())) }

// spellKeys returns the keys as they may be kept. redacted is nil unless the tap's own redaction has passed.
func (t *tap) spellKeys(ctx context.Context, found keyValues, redacted *route.Exchange) (all trail.Keys) {
	for i, values := range found.values {
		k := t.keys[i]
		if redacted != nil && values != nil {
			// Of Patient/4711, redaction leaves Patient/HASH-…, and 4711 is what the person knows.
			for _, left := range k.compare(ctx, values, redacted) {
				for _, token := range pseudonym.In(left) {
					if !slices.Contains(values, left) {
						all = all.With(trail.Key(k.name, token))
					}
				}
			}
		}
		plain := !k.personal.Load() && !found.unjudged && (redacted != nil || len(t.redactors) == 0)
		for _, value := range values {
			if (!plain || len(value) > longestValue) && !pseudonym.Is(value) {
				value = t.pseudonym(value)
			}
			if value != "" {
				all = all.With(trail.Key(k.name, value))
			}
		}
	}
	return all
}

// pseudonym returns "" if there is no secret to make one with, which the engine reports.
func (t *tap) pseudonym(value string) string {
	if len(t.redactors) > 0 {
		return t.redactors[0].Pseudonym(value)
	} else if secret, err := route.Internal(private.Key).Secret(t.scope.Engine()); err == nil {
		return pseudonym.With(secret)(value)
	}
	return ""
}

// putKeys enters the keys in the catalogue. One that has been personal stays so, for as long as its expression is the same.
func (t *tap) putKeys(ctx context.Context, store state.Store) error {
	for _, k := range t.keys {
		item := catalogue.Key{Name: k.name, Owner: t.scope.Tap(), Verdict: k.verdict(), Fingerprint: pseudonym.Func(t.pseudonym).Fingerprint(), Since: t.scope.Now().UTC()}
		if text, ok := k.value.(interface{ YAML() string }); ok {
			item.YAML = text.YAML()
		}
		if text, ok := k.value.(interface{ Expr() string }); ok {
			item.Expr = text.Expr()
		}
		if err := catalogue.Keys.Put(ctx, store, item, func(item *catalogue.Key, old catalogue.Key) {
			if item.Since = old.Since; item.Source == old.Source && (item.Verdict == "" || old.Verdict == catalogue.Personal) {
				item.Verdict = old.Verdict
			}
			k.personal.CompareAndSwap(false, item.Verdict == catalogue.Personal)
		}); err != nil {
			return err
		}
	}
	return nil
}

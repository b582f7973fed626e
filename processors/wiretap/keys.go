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

// KeysHeader is the header that lists a copy's business keys, as in order=4711&patient=HASH-…. A message store indexes
// these keys. If redaction has masked or changed part of the message's ID, the header also contains the key "id" with
// the ID's pseudonym.
const KeysHeader = trail.KeysHeader

// Key declares a business key, which sakia trace uses to find a message and sakia subject uses to find a person. The
// expression value is evaluated on the original message. If it returns a list, each element is a value of the key. A
// value that redaction would change is stored only as its pseudonym.
//
// A tap with keys also records the steps that each message takes, so it needs a state layer.
func Key(name string, value route.Expression) Option {
	return optionFunc(func(c *config) { c.keys = append(c.keys, &key{name: name, value: value}) })
}

const (
	// judged is the number of messages on which a key is tested against the phi profile, to find out whether the key is
	// personal. The tap's own redaction is not enough for that, since it may be weaker or absent.
	judged = 100
	// longestValue is the maximum length of a value that is stored in clear text. A longer value gets a pseudonym.
	longestValue = 200
)

type key struct {
	name  string
	value route.Expression

	seen     atomic.Int64 // how many messages the key has been tested on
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
		errs = append(errs, errors.New("wireTap: keys cannot be used with metadata: none or with a summary, because keys travel in a copy's metadata headers"))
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

// compare evaluates the key on the redacted message and returns the result. If the result differs from the original
// values, compare marks the key as personal.
func (k *key) compare(ctx context.Context, values []string, redacted *route.Exchange) []string {
	left, _ := k.read(ctx, redacted) // the expression may fail because a field was removed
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

// A keyValues contains one message's values for each of the tap's keys.
type keyValues struct {
	values [][]string
	// unjudged is set if the test redaction failed, in which case no value may be stored in clear text.
	unjudged bool
}

// readKeys evaluates the tap's keys, and must be called before cp is redacted. A key that fails is logged and does not
// stop the copy, because an audit trail needs malformed messages too.
func (t *tap) readKeys(ctx context.Context, cp *route.Exchange) (found keyValues) {
	var probe *route.Exchange
	room := trail.MostValues
	for _, k := range t.keys {
		values, err := k.read(ctx, cp)
		if len(values) > room {
			values, err = values[:room], fmt.Errorf("a message has more than %d values, and the rest are not indexed", trail.MostValues)
		}
		if room -= len(values); err != nil {
			if n := k.failures.Add(1); n&(n-1) == 0 { // log only at powers of two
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

// spellKeys returns the keys in the form that may be stored, with personal values replaced by pseudonyms. redacted is
// the copy after the tap's own redaction, or nil if that redaction did not run or failed.
func (t *tap) spellKeys(ctx context.Context, found keyValues, redacted *route.Exchange) (all trail.Keys) {
	for i, values := range found.values {
		k := t.keys[i]
		if redacted != nil && values != nil {
			// Redaction turns Patient/4711 into Patient/HASH-…. Index that inner pseudonym too, because the person will
			// be looked up by 4711.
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

// pseudonym returns the pseudonym of value, or "" if there is no secret to derive it from. The engine reports a missing
// secret.
func (t *tap) pseudonym(value string) string {
	if len(t.redactors) > 0 {
		return t.redactors[0].Pseudonym(value)
	} else if secret, err := route.Internal(private.Key).Secret(t.scope.Engine()); err == nil {
		return pseudonym.With(secret)(value)
	}
	return ""
}

// putKeys writes the tap's keys to the catalogue. A key that was once found to be personal remains personal until its
// expression changes.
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

package inquiry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// Indexed is what [Desk.Index] has found for one key.
type Indexed struct {
	Key string `json:"key"`
	// Entries counts the entries that have a value for the key. Failed counts those on which its expression failed.
	Entries  int  `json:"entries"`
	Failed   int  `json:"failed"`
	Personal bool `json:"personal"`
}

// An indexKey is one expression for a key.
type indexKey struct {
	item  catalogue.Key
	value route.Expression
	Indexed
}

func read(ctx context.Context, value route.Expression, ex *route.Exchange) ([]string, error) {
	result, err := value.Evaluate(ctx, ex)
	if err != nil {
		return nil, err
	}
	return trail.Values(route.Text(result)), nil
}

// Index makes a store's existing entries searchable by business keys. Each spec has the form NAME=EXPR. If specs is
// empty, Index uses the keys that taps have declared. judge is a redactor: a key is personal if judge changes its
// value.
func (d *Desk) Index(ctx context.Context, name string, specs []string, judge route.Processor) (results []Indexed, err error) {
	store, err := d.store(ctx, name)
	if err != nil {
		return nil, err
	}
	keys, err := d.indexKeys(ctx, specs)
	secrets := d.secrets()
	if err != nil {
		return nil, err
	} else if secrets == nil {
		return nil, invalid("there is no secret to make pseudonyms with; set SAKIA_KEY")
	}
	var names []string
	for _, k := range keys {
		names = append(names, k.Key)
	}
	err = d.audited(ctx, "index", "store:"+name, strings.Join(names, ", "), func() error {
		if err := archive.Internal(private.Key, store).Index(ctx, func(e archive.Entry) (all trail.Keys) {
			d.Engine.Scope().Adopt(e.Message)
			for _, k := range keys {
				all = all.With(k.of(ctx, e.Message, judge, secrets[0]))
			}
			return all
		}); err != nil {
			return err
		}
		for _, k := range keys {
			if results = append(results, k.Indexed); k.Entries == 0 {
				continue
			}
			k.item.Owner, k.item.Since, k.item.Verdict = fmt.Sprintf("store:%s (%s)", name, strings.TrimSpace(cmp.Or(k.item.Expr, k.item.YAML))), time.Now().UTC(), catalogue.Plain
			if k.Personal {
				k.item.Verdict = catalogue.Personal
			}
			if err := catalogue.Keys.Put(ctx, d.State, k.item, nil); err != nil {
				return err
			}
		}
		if i := slices.IndexFunc(names, func(name string) bool {
			return !slices.ContainsFunc(results, func(r Indexed) bool { return r.Key == name && r.Entries > 0 })
		}); i >= 0 && len(specs) > 0 {
			return fmt.Errorf("no entry has a value for the key %s; the expression sees entries as they are stored, after any redaction", names[i])
		}
		return nil
	})
	return results, err
}

func (d *Desk) indexKeys(ctx context.Context, specs []string) (keys []*indexKey, err error) {
	var declared []catalogue.Key
	for _, spec := range specs {
		name, source, _ := strings.Cut(spec, "=")
		if err := trail.CheckName(name); err != nil || source == "" {
			return nil, invalid("write each key as NAME=EXPR, such as order=body.order; the name id is reserved")
		}
		declared = append(declared, catalogue.Key{Name: name, Source: catalogue.Source{Expr: source}})
	}
	if len(specs) == 0 {
		declared, err = catalogue.Keys.All(ctx, d.State)
	}
	for _, k := range declared {
		if k.Source == (catalogue.Source{}) || slices.ContainsFunc(keys, func(other *indexKey) bool { return other.Key == k.Name && other.item.Source == k.Source }) {
			continue
		}
		value, err := d.Compile(k.Source)
		if err != nil {
			return nil, invalid("the key %s: %w", k.Name, err)
		}
		keys = append(keys, &indexKey{catalogue.Key{Name: k.Name, Source: k.Source}, value, Indexed{Key: k.Name, Personal: k.Verdict == catalogue.Personal}})
	}
	if keys == nil && err == nil {
		return nil, invalid("no tap has declared a key here; give some as NAME=EXPR, such as order=body.order")
	}
	return keys, err
}

// of returns the keys under which to index an entry. An unredacted personal value is indexed by its pseudonym.
func (k *indexKey) of(ctx context.Context, ex *route.Exchange, judge route.Processor, hash pseudonym.Func) (all trail.Keys) {
	const judged = 100
	values, err := read(ctx, k.value, ex)
	if err != nil {
		k.Failed++
	} else if values != nil {
		k.Entries++
	}
	if values != nil && k.Entries <= judged && !k.Personal {
		if probe := ex.Copy(); route.Try(ctx, judge, probe) == nil {
			left, _ := read(ctx, k.value, probe) // the expression may fail on a removed field
			k.Personal = !slices.Equal(left, values)
		}
	}
	for _, value := range values[:min(len(values), trail.MostValues)] {
		tokens := pseudonym.In(value)
		if k.Personal = k.Personal || strings.Contains(value, pseudonym.Mark); !k.Personal || tokens != nil {
			tokens = append(tokens, value)
		}
		if k.Personal && !strings.Contains(value, pseudonym.Mark) {
			if tokens = append(tokens, hash(value)); !pseudonym.IsUUID(value) { // a UUID may be a pseudonym from another secret
				k.item.Fingerprint = hash.Fingerprint()
			}
		}
		for _, token := range tokens {
			all = all.With(trail.Key(k.Key, token))
		}
	}
	return all
}

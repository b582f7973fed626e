package store

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/state"
)

// keyNames enters in the catalogue the keys that a store's entries have, since their tap may run on another state layer.
type keyNames struct {
	scope *route.Scope
	state state.Store
	owner string

	mu    sync.Mutex
	known map[catalogue.Key]bool
}

func newKeyNames(s *route.Scope, store string) *keyNames {
	layer, _ := s.State() // the sink reports a lack of it
	return &keyNames{scope: s, state: layer, owner: "store:" + store, known: map[catalogue.Key]bool{}}
}

// note leaves a failure to the next entry. If the state layer is down, this one waits for it anyway.
func (k *keyNames) note(ctx context.Context, ex *route.Exchange) {
	const most = 100 // senders can set the header too
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, value := range trail.Keys(route.Text(ex.Headers.Get(trail.KeysHeader))).All() {
		item := catalogue.Key{Name: name, Owner: k.owner, Verdict: catalogue.Plain}
		if pseudonym.Is(value) || pseudonym.IsUUID(value) { // which says nothing: a plain key is a pseudonym too where redaction has failed
			item.Verdict = ""
		}
		if k.known[item] || len(k.known) >= most || trail.CheckName(name) != nil {
			continue
		}
		item.Name = strings.Clone(name)
		dated := item
		dated.Since = k.scope.Now().UTC()
		if catalogue.Keys.Put(ctx, k.state, dated, func(item *catalogue.Key, old catalogue.Key) {
			item.Since, item.Verdict = old.Since, cmp.Or(item.Verdict, old.Verdict)
		}) == nil {
			k.known[item] = true
		}
	}
}

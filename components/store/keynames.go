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

// keyNames adds to the catalogue the names of the business keys in a store's entries. The tap that declared the keys
// may run on another state layer, whose catalogue this one cannot see.
type keyNames struct {
	scope *route.Scope
	state state.Store
	owner string

	mu    sync.Mutex
	known map[catalogue.Key]bool
}

func newKeyNames(s *route.Scope, store string) *keyNames {
	layer, _ := s.State() // newSink reports a missing state layer
	return &keyNames{scope: s, state: layer, owner: "store:" + store, known: map[catalogue.Key]bool{}}
}

// note adds the names of the keys of ex to the catalogue. If that fails, the next entry tries again. The attempt adds
// no delay when the state layer is down, since the entry has to wait for the state layer anyway.
func (k *keyNames) note(ctx context.Context, ex *route.Exchange) {
	const most = 100 // a limit is needed because any sender can set the header
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, value := range trail.Keys(route.Text(ex.Headers.Get(trail.KeysHeader))).All() {
		item := catalogue.Key{Name: name, Owner: k.owner, Verdict: catalogue.Plain}
		// A pseudonym does not prove that the key is personal: if redaction fails, plain keys become pseudonyms too.
		if pseudonym.Is(value) || pseudonym.IsUUID(value) {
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

// Package seen stores the keys of messages that have been processed. The idempotent consumer and idempotent sources
// both use it.
package seen

import (
	"container/list"
	"crypto/sha256"

	"github.com/sakia-go/sakia/route/state"
)

// Key returns the state layer's key for a message key in a repository. The message key is hashed, because it may be
// long and may contain personal data.
func Key(repository, key string) state.Key {
	sum := sha256.Sum256([]byte(key))
	return state.Key{Space: "seen/" + repository, ID: string(sum[:])}
}

// Recent is a set of limited size that evicts the least recently used key.
type Recent struct {
	// Size is the maximum number of keys.
	Size  int
	order list.List
	at    map[string]*list.Element
}

// Has reports whether key is in the set, and if so marks it as recently used.
func (r *Recent) Has(key string) bool {
	if r.at[key] != nil {
		r.order.MoveToBack(r.at[key])
	}
	return r.at[key] != nil
}

// Add adds key to the set.
func (r *Recent) Add(key string) {
	if r.at == nil {
		r.at = map[string]*list.Element{}
	}
	if !r.Has(key) {
		r.at[key] = r.order.PushBack(key)
	}
	if len(r.at) > r.Size {
		delete(r.at, r.order.Remove(r.order.Front()).(string))
	}
}

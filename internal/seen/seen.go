// Package seen has what the idempotent consumer and an idempotent source share: how keys are kept.
package seen

import (
	"container/list"
	"crypto/sha256"

	"github.com/sakia-go/sakia/route/state"
)

// Key returns where the state layer has a key of a repository. It is hashed, since it may be long and may be personal.
func Key(repository, key string) state.Key {
	sum := sha256.Sum256([]byte(key))
	return state.Key{Space: "seen/" + repository, ID: string(sum[:])}
}

// Recent is a set that forgets what was least recently used.
type Recent struct {
	// Size is how many keys it holds.
	Size  int
	order list.List
	at    map[string]*list.Element
}

// Has reports whether key is there, which counts as a use.
func (r *Recent) Has(key string) bool {
	if r.at[key] != nil {
		r.order.MoveToBack(r.at[key])
	}
	return r.at[key] != nil
}

// Add puts key in.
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

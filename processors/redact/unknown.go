package redact

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sakia-go/sakia/route/status"
)

const (
	mostCounted = 10_000
	mostShown   = 100
	longestPath = 200 // bytes
)

// A tally records the paths of the unknown fields that a redactor has seen.
type tally struct {
	seed maphash.Seed

	mu     sync.RWMutex
	met    map[uint64]struct{} // hashes of the raw paths, so that no path is redacted twice
	safe   map[uint64]struct{} // hashes of the redacted paths
	latest []string
}

// Counting returns a redactor with the same policy that also counts the unknown fields it sees. Each tap makes its own.
func (r *Redactor) Counting() *Redactor {
	return &Redactor{settings: r.settings, unknown: &tally{seed: maphash.MakeSeed(), met: map[uint64]struct{}{}, safe: map[uint64]struct{}{}}}
}

// Unknown returns what a redactor from [Redactor.Counting] has counted.
func (r *Redactor) Unknown() status.UnknownFields {
	if r.unknown == nil {
		return status.UnknownFields{}
	}
	r.unknown.mu.RLock()
	defer r.unknown.mu.RUnlock()
	return status.UnknownFields{Count: len(r.unknown.safe), Paths: slices.Clone(r.unknown.latest)}
}

// count adds a message's unknown fields. The tally may be nil.
func (u *tally) count(m *message) {
	if u == nil {
		return
	}
	for _, t := range m.trees[:m.used] {
		for i := range t.nodes {
			if t.nodes[i].unknown {
				u.add(t, int32(i))
			}
		}
	}
}

func (u *tally) add(t *tree, i int32) {
	var key uint64
	for j := i; j > root; j = t.nodes[j].parent {
		key = key*31 + maphash.String(u.seed, t.name(j)) + uint64(t.nodes[j].position)
	}
	u.mu.RLock()
	_, met := u.met[key]
	u.mu.RUnlock()
	if met {
		return
	}
	path := t.safePath(i)
	path = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, strings.Clone(path[:min(len(path), longestPath)]))
	safe := maphash.String(u.seed, path)

	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.met) == mostCounted {
		clear(u.met)
	}
	u.met[key] = struct{}{}
	if _, counted := u.safe[safe]; !counted && len(u.safe) < mostCounted {
		u.safe[safe] = struct{}{}
		u.latest = append(u.latest[max(0, len(u.latest)+1-mostShown):], path)
	}
}

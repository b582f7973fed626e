package redact

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"hash/maphash"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/processors/redact/internal/detect"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A message is the working state for redacting one exchange. It is pooled, and reused for later exchanges.
type message struct {
	*Redactor
	ctx      context.Context // for the policy's detector
	failure  error           // the first error from the policy's detector
	maxDepth int
	explain  listing
	charset  textio.Charset
	changes  []Change
	learned  words.Table[phrase]
	tokens   []string
	shortIDs []string // IDs too short to scrub from text; a header that equals one is still replaced
	lastID   knownID
	lastName knownName
	patient  string // the ID of the first patient in the message
	embedded int    // how many documents enclose the one that is being read

	mac    hash.Hash
	sum    [sha256.Size]byte
	json   jsondoc.Parser
	trees  []*tree
	used   int
	words  []words.Word
	finder detect.Finder
	found  []match
	open   []int32 // the stack of open elements while XML is parsed
	cells  []cell
	stack  []field // the interpreted members of the objects that are being handled
	seed   maphash.Seed
	fields words.Table[field] // lookUpField's cache
}

func (r *Redactor) newMessage(ctx context.Context, maxDepth int, explain listing) *message {
	m, ok := r.messages.Get().(*message)
	if !ok {
		m = &message{Redactor: r, mac: hmac.New(sha256.New, r.key), seed: maphash.MakeSeed()}
	}
	m.ctx, m.maxDepth, m.explain = ctx, maxDepth, explain
	return m
}

// release drops all references to the message's text and returns m to the pool, so that no personal data stays there.
func (m *message) release() {
	const largestKept = 1 << 16 // the most nodes, words and cells that a pooled message may keep
	nodes := 0
	for _, t := range m.trees[:m.used] {
		clear(t.edits)
		clear(t.records)
		if t.delimiters != nil {
			t.delimiters.Syntax = nil // the syntax refers to the text
		}
		nodes += cap(t.nodes)
		*t = tree{nodes: t.nodes[:0], edits: t.edits[:0], records: t.records[:0], delimiters: t.delimiters}
	}
	m.json.Forget()
	m.learned.Clear()
	clear(m.shortIDs)
	m.shortIDs, m.tokens = m.shortIDs[:0], m.tokens[:0]
	m.ctx, m.failure, m.lastName = nil, nil, knownName{}
	m.used, m.changes, m.patient, m.lastID = 0, nil, "", knownID{}
	if nodes+len(m.trees)+cap(m.words)+cap(m.cells) < largestKept {
		m.messages.Put(m)
	}
}

type knownName struct {
	value  string
	bearer detect.Bearer
}

// bearerOf returns the kind of owner that a name suggests. It caches the last result, because the same name is often
// looked up several times in a row.
func (m *message) bearerOf(name string) detect.Bearer {
	if name != m.lastName.value {
		m.lastName = knownName{name, m.finder.BearerOf(name)}
	}
	return m.lastName.bearer
}

func (m *message) digest(purpose, value string) []byte {
	m.mac.Reset()
	m.mac.Write(frozen.Bytes(purpose))
	m.mac.Write(frozen.Bytes(value))
	return m.mac.Sum(m.sum[:0])
}

func (m *message) pseudonym(value string) string {
	return pseudonym.Make(value, func(text string) []byte { return m.digest("", text) })
}

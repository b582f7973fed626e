package avro

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// A reviser copies a value and applies edits to it. It decodes the value as it goes, to track the index of each part.
type reviser struct {
	*decoder
	edits schema.Edits
}

// Revise implements [schema.Schema]. A field that no edit touches keeps its bytes.
func (s *Schema) Revise(data string, l schema.Limits, edits schema.Edits) (string, error) {
	r := reviser{newDecoder(data, l), edits}
	out := r.revise(nil, s.root)
	r.end()
	return string(out), r.Err
}

func (r reviser) revise(out []byte, declared *node) []byte {
	n, start := declared, out
	if n.Type == "union" {
		i := r.choice(len(n.branches))
		if i < 0 {
			return out
		}
		n, out = n.branches[i], binary.AppendVarint(out, int64(i))
	}
	edit, edited := r.edits[r.Index()]
	if r.Err != nil || !edited && (n.Type == "record" || n.element != nil) {
		return r.container(out, n)
	}
	before := r.rest
	if r.value(n, 0); !edited {
		return append(out, before[:len(before)-len(r.rest)]...)
	} else if replaced, ok := n.appendLeaf(out, n.textOf(edit)); ok && !edit.Remove {
		return replaced
	} else if declared.nullBranch() >= 0 {
		return r.neutral(start, declared, 0)
	}
	return r.neutral(out, n, 0)
}

func (r reviser) container(out []byte, n *node) []byte {
	if r.Open("", 0); r.Err != nil {
		return out
	}
	defer r.Close("")
	for _, f := range n.fields {
		out = r.revise(out, f.node)
	}
	if n.element == nil {
		return out
	}
	var items []byte
	count := 0
	for key := range r.items(n.Type == "map") {
		if r.edits[r.Index()].Remove {
			r.value(n.element, 0)
			continue
		}
		if count++; n.Type == "map" {
			items = appendBytes(items, key)
		}
		items = r.revise(items, n.element)
	}
	return appendItems(out, count, items)
}

// textOf returns an edit's new value. It converts a pseudonym to a form that the type can store, so that redacted
// copies can still be joined on it.
func (n *node) textOf(e schema.Edit) string {
	switch {
	case e.Hash == 0:
	case n.logical == "decimal":
		return strconv.FormatUint(e.Hash%uint64(math.Pow10(min(n.Precision-n.Scale, 18))), 10)
	case n.logical != "":
	case n.Type == "int" || n.Type == "long":
		return spelling.Whole(e, n.bits())
	case n.Type == "bytes" || n.Type == "fixed":
		size := cmp.Or(n.Size, 8)
		return base64.StdEncoding.EncodeToString(bytes.Repeat(binary.BigEndian.AppendUint64(nil, e.Hash), size/8+1)[:size])
	}
	return e.Text
}

// neutral appends a placeholder that carries no information, such as null, zero or an empty string. A field's default
// is not used, because it may look like real data.
func (r reviser) neutral(out []byte, n *node, depth int) []byte {
	if depth > r.Depth || len(out)+n.Size > r.MessageSize || n.Type == "union" && len(n.branches) == 0 {
		r.Fail("the type %s has no neutral value within the limits", n.name())
	}
	switch {
	case r.Err != nil, n.Type == "null":
		return out
	case n.Type == "union":
		i := n.nullBranch()
		if i < 0 { // prefer a branch that is not a record, since a record may be recursive
			i = max(slices.IndexFunc(n.branches, func(b *node) bool { return b.Type != "record" }), 0)
		}
		return r.neutral(binary.AppendVarint(out, int64(i)), n.branches[i], depth)
	case n.Type == "record":
		for _, f := range n.fields {
			out = r.neutral(out, f.node, depth+1)
		}
		return out
	case n.Type == "enum":
		i := slices.IndexFunc(n.Symbols, func(s string) bool {
			return s == n.EnumDefault || strings.HasSuffix(strings.ToUpper(s), "UNKNOWN") || strings.HasSuffix(strings.ToUpper(s), "UNSPECIFIED")
		})
		return binary.AppendVarint(out, int64(max(i, 0)))
	case n.Type == "string" && n.logical == "uuid":
		return appendBytes(out, uuid.Nil.String())
	case n.Type == "bytes" && n.logical == "decimal":
		return appendBytes(out, "\x00")
	case n.Type == "float" || n.Type == "double":
		return append(out, make([]byte, n.bits()/8)...)
	case n.Type == "fixed":
		return append(out, make([]byte, n.Size)...)
	}
	return append(out, 0) // false, zero, or a length of zero
}

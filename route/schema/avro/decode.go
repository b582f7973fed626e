package avro

import (
	"encoding/binary"
	"iter"
	"math"
	"strconv"

	"github.com/google/uuid"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// mostEmpty limits the number of items that occupy no bytes, such as nulls. Without a limit, a few bytes of input could
// declare billions of them.
const mostEmpty = 4096

// A decoder reads Avro values and writes them as JSON. It only slices its input, so a corrupt length cannot cause a
// large allocation.
type decoder struct {
	spelling.Writer
	rest  string
	empty int
}

func newDecoder(data string, l schema.Limits) *decoder {
	return &decoder{Writer: spelling.Writer{Limits: l}, rest: data}
}

// Decode implements [schema.Schema].
func (s *Schema) Decode(data string, l schema.Limits) (schema.Value, error) {
	d := newDecoder(data, l)
	d.value(s.root, 0)
	d.end()
	return d.Value()
}

func (d *decoder) end() {
	if d.rest != "" {
		d.Fail("%d bytes follow the end of the value", len(d.rest))
	}
}

func (d *decoder) take(n int64) (part string) {
	if n < 0 || n > int64(len(d.rest)) {
		d.Fail("it is cut short, or a length in it is wrong")
		return ""
	}
	part, d.rest = d.rest[:n], d.rest[n:]
	return part
}

func (d *decoder) long() int64 {
	n, size := binary.Varint(frozen.Bytes(d.rest))
	if size == 0 {
		size = -1
	}
	d.take(int64(size))
	return n
}

// choice reads the index of a union branch or an enum symbol, which must be below count. It returns -1 after an error.
func (d *decoder) choice(count int) int {
	if n := d.long(); n >= 0 && n < int64(count) && d.Err == nil {
		return int(n)
	}
	d.Fail("it has a union branch or an enum symbol that is not in the schema")
	return -1
}

// times calls yield count times. Each call must read one item.
func (d *decoder) times(count int64, yield func() bool) bool {
	for ; count > 0 && d.Err == nil; count-- {
		before := len(d.rest)
		if !yield() {
			return false
		} else if len(d.rest) == before {
			if d.empty++; d.empty > mostEmpty {
				d.Fail("it claims more than %d items that take no bytes", mostEmpty)
			}
		}
	}
	return d.Err == nil
}

// items iterates over an array or a map, and yields each key of a map. The caller must read each item's value.
func (d *decoder) items(isMap bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		item := func() bool {
			if isMap {
				return yield(d.take(d.long()))
			}
			return yield("")
		}
		for count := d.long(); count != 0; count = d.long() {
			if count < 0 {
				count = -count
				d.long() // the block's size
			}
			if !d.times(count, item) {
				return
			}
		}
	}
}

func (d *decoder) value(n *node, t schema.Trait) {
	if d.Err != nil {
		return
	}
	if len(n.Props) > 0 {
		t |= n.trait()
	}
	switch n.Type {
	case "union":
		if i := d.choice(len(n.branches)); i >= 0 {
			d.value(n.branches[i], t)
		}
	case "record":
		d.Open("{", t)
		for _, f := range n.fields {
			d.Member(f.Name)
			d.value(f.node, f.trait)
		}
		d.Close("}")
	case "map":
		d.Open("{", t)
		for key := range d.items(true) {
			d.Member(key)
			d.value(n.element, 0)
		}
		d.Close("}")
	case "array":
		d.Open("[", t)
		for range d.items(false) {
			d.Element()
			d.value(n.element, 0)
		}
		d.Close("]")
	default:
		d.leaf(n, t)
	}
}

func (d *decoder) leaf(n *node, t schema.Trait) {
	var word [8]byte
	switch n.Type {
	case "null":
		d.Raw("null", t)
	case "boolean":
		d.Raw(strconv.FormatBool(d.take(1) != "\x00"), t)
	case "int", "long":
		if c, ok := clocks[n.logical]; ok {
			d.Text(c.spell(d.long()), t|schema.Coded)
		} else {
			d.Raw(strconv.FormatInt(d.long(), 10), t)
		}
	case "float":
		copy(word[:], d.take(4))
		d.Float(float64(math.Float32frombits(binary.LittleEndian.Uint32(word[:]))), 32, t)
	case "double":
		copy(word[:], d.take(8))
		d.Float(math.Float64frombits(binary.LittleEndian.Uint64(word[:])), 64, t)
	case "string":
		d.Text(d.take(d.long()), t)
	case "enum":
		if i := d.choice(len(n.Symbols)); i >= 0 {
			d.Text(n.Symbols[i], t|schema.Coded)
		}
	case "fixed":
		d.bytes(n, frozen.Bytes(d.take(int64(n.Size))), t)
	default:
		d.bytes(n, frozen.Bytes(d.take(d.long())), t)
	}
}

func (d *decoder) bytes(n *node, b []byte, t schema.Trait) {
	switch id, err := uuid.FromBytes(b); {
	case n.logical == "decimal":
		d.Decimal(b, n.Scale, t)
	case n.logical == "uuid" && err == nil:
		d.Text(id.String(), t)
	case n.logical == "duration" && len(b) == 12:
		d.Text(spellDuration(b), t|schema.Coded)
	default:
		d.Bytes(b, t)
	}
}

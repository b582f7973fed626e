package avro

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// Encode implements [schema.Schema]. A union uses the first branch that fits, and a missing field gets its default.
func (s *Schema) Encode(json string, l schema.Limits) (string, error) {
	v, err := jsondoc.Parse(json, l.Depth)
	if err != nil {
		return "", err
	}
	out, misfit := s.root.encode(nil, v)
	if misfit != nil {
		return "", misfit
	}
	return string(out), nil
}

func (n *node) encode(out []byte, v jsondoc.Value) ([]byte, *spelling.Misfit) {
	switch kind := v.Kind(); {
	case n.Type == "union":
		return n.encodeUnion(out, v)
	case n.Type == "record" && kind == jsondoc.Object:
		return n.encodeRecord(out, v)
	case n.Type == "map" && kind == jsondoc.Object, n.Type == "array" && kind == jsondoc.Array:
		var items []byte
		count := 0
		for item := range v.Children() {
			var misfit *spelling.Misfit
			if count++; n.Type == "map" {
				items = appendBytes(items, item.Key())
			}
			if items, misfit = n.element.encode(items, item); misfit != nil {
				return nil, misfit.Within("*") // do not quote a map's key, which may be personal data
			}
		}
		return appendItems(out, count, items), nil
	case kind == jsondoc.Number && clocks[n.logical].unit != 0: // a date or time as a plain count, as is usual in JSON
		if count, err := strconv.ParseInt(v.Raw(), 10, n.bits()); err == nil {
			return binary.AppendVarint(out, count), nil
		}
	case n.takes(v):
		if out, ok := n.appendLeaf(out, v.Text()); ok {
			return out, nil
		}
	}
	return nil, &spelling.Misfit{Problem: "does not fit the type " + cmp.Or(n.logical, n.name())}
}

// takes reports whether v is the kind of JSON value that represents this type. For example, the string "7" does not
// select the int branch of a union.
func (n *node) takes(v jsondoc.Value) bool {
	numeric := n.Type == "int" || n.Type == "long" || n.Type == "float" || n.Type == "double"
	switch v.Kind() {
	case jsondoc.Null:
		return n.Type == "null"
	case jsondoc.Bool:
		return n.Type == "boolean"
	case jsondoc.Number:
		return numeric || n.logical == "decimal"
	case jsondoc.String:
		return n.logical != "" || !numeric && n.Type != "null" && n.Type != "boolean" || slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, v.Text()) && numeric
	}
	return false
}

func (n *node) encodeUnion(out []byte, v jsondoc.Value) ([]byte, *spelling.Misfit) {
	best := &spelling.Misfit{Problem: "fits no branch of its union"}
	for i, branch := range n.branches {
		encoded, misfit := branch.encode(binary.AppendVarint(out, int64(i)), v)
		if misfit == nil {
			return encoded, nil
		} else if len(misfit.Path) > len(best.Path) {
			best = misfit
		}
	}
	return nil, best
}

func (n *node) encodeRecord(out []byte, v jsondoc.Value) (_ []byte, misfit *spelling.Misfit) {
	for member := range v.Children() {
		if !slices.ContainsFunc(n.fields, func(f field) bool { return f.Name == member.Key() }) {
			return nil, &spelling.Misfit{Path: "." + member.Key(), Problem: "is not a field of " + n.name()}
		}
	}
	for _, f := range n.fields {
		switch member := v.Get(f.Name); {
		case member.Kind() != jsondoc.Missing:
			out, misfit = f.node.encode(out, member)
		case f.HasDefault:
			out, misfit = f.appendDefault(out)
		case f.node.nullBranch() >= 0:
			out = binary.AppendVarint(out, int64(f.node.nullBranch()))
		default:
			misfit = &spelling.Misfit{Problem: "is missing"}
		}
		if misfit != nil {
			return nil, misfit.Within(f.Name)
		}
	}
	return out, nil
}

func (f field) appendDefault(out []byte) ([]byte, *spelling.Misfit) {
	data, err := f.defaultValue()
	if err != nil {
		return nil, &spelling.Misfit{Problem: "is missing, and its default cannot be written"}
	}
	return append(out, data...), nil
}

func appendBytes[T string | []byte](out []byte, b T) []byte {
	return append(binary.AppendVarint(out, int64(len(b))), b...)
}

func appendItems(out []byte, count int, items []byte) []byte {
	if count > 0 {
		out = append(binary.AppendVarint(out, int64(count)), items...)
	}
	return append(out, 0)
}

func (n *node) bits() int {
	if n.Type == "int" || n.Type == "float" {
		return 32
	}
	return 64
}

// appendLeaf parses text as a value of the type and appends its encoding. It reports whether the text was valid.
func (n *node) appendLeaf(out []byte, text string) ([]byte, bool) {
	switch n.Type {
	case "null":
		return out, true
	case "boolean":
		i := slices.Index([]string{"false", "true"}, text)
		return append(out, byte(i)), i >= 0
	case "int", "long":
		if c, isClock := clocks[n.logical]; isClock {
			count, ok := c.read(text)
			return binary.AppendVarint(out, count), ok
		}
		number, err := strconv.ParseInt(text, 10, n.bits())
		return binary.AppendVarint(out, number), err == nil
	case "float":
		f, err := strconv.ParseFloat(text, 32)
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(f))), err == nil
	case "double":
		f, err := strconv.ParseFloat(text, 64)
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(f)), err == nil
	case "string":
		return appendBytes(out, text), n.logical != "uuid" || uuid.Validate(text) == nil
	case "enum":
		i := slices.Index(n.Symbols, text)
		return binary.AppendVarint(out, int64(i)), i >= 0
	case "bytes":
		b, ok := n.readBytes(text)
		return appendBytes(out, b), ok
	case "fixed":
		b, ok := n.readBytes(text)
		return append(out, b...), ok && len(b) == n.Size
	}
	return nil, false
}

func (n *node) readBytes(text string) ([]byte, bool) {
	switch n.logical {
	case "decimal":
		return spelling.Unscaled(text, n.Precision, n.Scale, n.Size)
	case "uuid":
		id, err := uuid.Parse(text)
		return id[:], err == nil
	case "duration":
		return readDuration(text)
	}
	b, err := base64.StdEncoding.DecodeString(text)
	return b, err == nil
}

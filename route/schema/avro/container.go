package avro

import (
	"bytes"
	"cmp"
	"compress/flate"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro/ocf"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route/schema"
)

const magic, syncSize = "Obj\x01", 16

// Containers is the [schema.Finder] for Avro container files, which embed their schema.
type Containers struct{}

// Waits implements [schema.Finder].
func (Containers) Waits(string) bool { return false }

// Find implements [schema.Finder].
func (Containers) Find(_ context.Context, data string) (schema.Schema, error) {
	if !strings.HasPrefix(data, magic) {
		return nil, nil
	}
	d := newDecoder(data, schema.Limits{})
	metadata, _ := d.header()
	if d.Err != nil {
		return nil, fmt.Errorf("the header of an Avro file: %w", d.Err)
	}
	s, err := Parse(schema.Definition{Text: metadata["avro.schema"]})
	if err != nil {
		return nil, fmt.Errorf("the schema of an Avro file: %w", err)
	}
	return container{s, cmp.Or(metadata["avro.codec"], "null")}, nil
}

// Container returns a schema for deflate-compressed container files whose records have the schema s. As JSON, a file is
// an array of its records.
func (s *Schema) Container() schema.Schema { return container{s, "deflate"} }

type container struct {
	records *Schema
	codec   string
}

func (c container) String() string           { return "a file of " + c.records.String() }
func (c container) Columns() []schema.Column { return nil }

func (d *decoder) header() (metadata map[string]string, sync string) {
	metadata = map[string]string{}
	d.take(int64(len(magic)))
	for key := range d.items(true) {
		metadata[key] = d.take(d.long())
	}
	return metadata, d.take(syncSize)
}

func openCodec(name string) (ocf.Codec, error) {
	switch name {
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression), nil
	case "snappy":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	}
	return nil, fmt.Errorf("its codec is %.20q; use null, deflate, snappy or zstandard", name)
}

// read calls record once for each record of a file, with d positioned at that record.
func (c container) read(d *decoder, data string, record func()) {
	file := newDecoder(data, d.Limits)
	metadata, sync := file.header()
	expand := func(block []byte, _ int64) ([]byte, error) { return block, nil }
	if name := cmp.Or(metadata["avro.codec"], "null"); name != "null" {
		codec, err := openCodec(name)
		if d.Err = err; err != nil {
			return
		}
		defer codec.Close()
		expand = codec.(ocf.BoundedDecompressor).DecompressBounded
	}
	d.Open("[", 0)
	for room := int64(d.MessageSize); file.rest != "" && file.Err == nil && d.Err == nil; {
		count, stored := file.long(), file.take(file.long())
		block, err := expand(frozen.Bytes(stored), max(room, 1))
		if file.take(syncSize) != sync || err != nil || count < 0 {
			file.Fail("a block is damaged, or expands to more than the limit of %d bytes", d.MessageSize)
			break
		}
		d.rest, room = frozen.String(block), room-int64(len(block))
		d.times(count, func() bool { record(); return true })
		d.end()
	}
	d.Close("]")
	d.Err = cmp.Or(file.Err, d.Err)
}

func (c container) Decode(data string, l schema.Limits) (schema.Value, error) {
	d := newDecoder("", l)
	c.read(d, data, func() { d.Element(); d.value(c.records.root, 0) })
	return d.Value()
}

// Revise drops the file's custom metadata, because no redaction rule has inspected it.
func (c container) Revise(data string, l schema.Limits, edits schema.Edits) (string, error) {
	r := reviser{newDecoder("", l), edits}
	var records [][]byte
	c.read(r.decoder, data, func() {
		if edits[r.Index()].Remove {
			r.value(c.records.root, 0)
		} else {
			records = append(records, r.revise(nil, c.records.root))
		}
	})
	if r.Err != nil {
		return "", r.Err
	}
	return c.write(records)
}

// Encode accepts an array of records, or a single record.
func (c container) Encode(json string, l schema.Limits) (string, error) {
	root, err := jsondoc.Parse(json, l.Depth)
	if err != nil {
		return "", err
	}
	values := []jsondoc.Value{root}
	if root.Kind() == jsondoc.Array {
		values = slices.Collect(root.Children())
	}
	records := make([][]byte, len(values))
	for i, v := range values {
		record, misfit := c.records.root.encode(nil, v)
		if records[i] = record; misfit != nil {
			return "", misfit.Within(fmt.Sprint(i))
		}
	}
	return c.write(records)
}

func (c container) write(records [][]byte) (string, error) {
	compress := func(block []byte) ([]byte, error) { return block, nil }
	if c.codec != "null" {
		codec, err := openCodec(c.codec)
		if err != nil {
			return "", err
		}
		defer codec.Close()
		compress = codec.Compress
	}
	var metadata []byte
	for _, text := range []string{"avro.schema", c.records.parsed.String(), "avro.codec", c.codec} {
		metadata = appendBytes(metadata, text)
	}
	const blockRecords = 1000
	sync := rand.Text()[:syncSize]
	out := append(appendItems([]byte(magic), 2, metadata), sync...)
	for block := range slices.Chunk(records, blockRecords) {
		stored, err := compress(bytes.Join(block, nil))
		if err != nil {
			return "", err
		}
		out = append(appendBytes(binary.AppendVarint(out, int64(len(block))), stored), sync...)
	}
	return frozen.String(out), nil
}

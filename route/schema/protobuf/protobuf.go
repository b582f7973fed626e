// Package protobuf reads and writes Protocol Buffers, from a .proto file or a descriptor set.
//
// As JSON, a field has its name in the schema, a 64-bit integer is a number, an enum is its symbol and
// bytes are Base64. A Timestamp, a wrapper and Confluent's Decimal are single values. Start with [Load].
package protobuf

import (
	"context"
	"embed"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route/schema"
)

// File contains the message types of a schema and of its imports.
type File struct {
	files []protoreflect.FileDescriptor // the schema's own file is first
	tags  schema.Tags
}

// confluent contains the imports that Confluent's serializers treat as built in, and therefore never register.
//
//go:embed confluent
var confluent embed.FS

// Load reads a .proto file, or a descriptor set as written by protoc --include_imports -o. The imports of a .proto file
// are searched for in its folder and then in each parent folder.
func Load(path string) (*File, error) {
	if strings.EqualFold(filepath.Ext(path), ".proto") {
		return compileFile(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if proto.Unmarshal(data, &set) != nil || len(set.File) == 0 {
		return nil, fmt.Errorf("%s is neither a .proto file nor a descriptor set", path)
	}
	// protoc lists a file after its imports.
	var names []string
	for _, f := range slices.Backward(set.File) {
		names = append(names, f.GetName())
	}
	return compile(nil, func(name string) (protocompile.SearchResult, bool) {
		i := slices.IndexFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == name })
		return protocompile.SearchResult{Proto: set.File[max(i, 0)]}, i >= 0
	}, names...)
}

func compileFile(path string) (*File, error) {
	path, err := filepath.Abs(path)
	if _, statErr := os.Stat(path); err != nil || statErr != nil {
		return nil, statErr
	}
	return compile(nil, func(name string) (protocompile.SearchResult, bool) {
		for dir, below := filepath.Dir(path), ""; dir != below; dir, below = filepath.Dir(dir), dir {
			if text, err := files.ReadText(filepath.Join(dir, name)); err == nil {
				return protocompile.SearchResult{Source: strings.NewReader(text)}, true
			}
		}
		return protocompile.SearchResult{}, false
	}, filepath.Base(path))
}

// Parse reads a schema in the form that a registry stores: the text of a .proto file, or its descriptor in Base64.
func Parse(d schema.Definition) (*File, error) {
	const own = "(schema).proto"
	all := append([]schema.Reference{{Name: own, Text: d.Text}}, d.References...)
	return compile(d.Tags, func(name string) (protocompile.SearchResult, bool) {
		i := slices.IndexFunc(all, func(r schema.Reference) bool { return r.Name == name })
		if i < 0 {
			return protocompile.SearchResult{}, false
		}
		described := &descriptorpb.FileDescriptorProto{}
		if data, err := base64.StdEncoding.DecodeString(all[i].Text); err == nil && proto.Unmarshal(data, described) == nil {
			described.Name = &name
			return protocompile.SearchResult{Proto: described}, true
		}
		return protocompile.SearchResult{Source: strings.NewReader(all[i].Text)}, true
	}, own)
}

func compile(tags schema.Tags, find func(name string) (protocompile.SearchResult, bool), names ...string) (*File, error) {
	resolve := func(name string) (protocompile.SearchResult, error) {
		// Prefer the built-in copies of Google's files, because a registry may store versions that do not compile.
		if known, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil && strings.HasPrefix(name, "google/") {
			return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(known)}, nil
		} else if result, ok := find(name); ok {
			return result, nil
		} else if source, err := confluent.Open(name); err == nil {
			return protocompile.SearchResult{Source: source}, nil
		}
		return protocompile.SearchResult{}, fmt.Errorf("the import %s is missing", name)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(resolve))}
	compiled, err := compiler.Compile(context.Background(), names...)
	f := &File{tags: tags}
	for _, file := range compiled {
		f.files = append(f.files, file)
	}
	return f, err
}

// Message returns the message type with the given name, which may omit the package. "" selects the file's first
// message.
func (f *File) Message(name string) (*Schema, error) {
	if name == "" {
		return f.At([]int{0})
	}
	var names []string
	for _, file := range f.files {
		for pending := []protoreflect.MessageDescriptors{file.Messages()}; len(pending) > 0; pending = pending[1:] {
			for i := range pending[0].Len() {
				m := pending[0].Get(i)
				if string(m.FullName()) == name || string(m.Name()) == name {
					return &Schema{message: m, tags: f.tags}, nil
				}
				names, pending = append(names, string(m.FullName())), append(pending, m.Messages())
			}
		}
	}
	return nil, option.Unknown("message", name, names)
}

// At returns the message type at a path of indexes. The first index selects a top-level message, and each later one
// selects a nested message.
func (f *File) At(indexes []int) (*Schema, error) {
	s, among := &Schema{tags: f.tags}, f.files[0].Messages()
	for _, i := range indexes {
		if i < 0 || i >= among.Len() {
			return nil, fmt.Errorf("the schema has no message at the indexes %v", indexes)
		}
		s.message = among.Get(i)
		among = s.message.Messages()
	}
	return s, nil
}

//go:build sakia_core

package yaml

import (
	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/processors/format"
)

func (*avroKeys) format(*loader) (format.Format, error) { return nil, edition.Lacks("Avro") }

func (*protobufKeys) format(*loader) (format.Format, error) { return nil, edition.Lacks("Protobuf") }

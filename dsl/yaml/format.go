package yaml

import (
	"errors"
	"strings"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
)

type marshal struct {
	stepKeys
	variableKeys
	JSON     *yaml.Node `yaml:"json,present" of:"json" doc:"JSON."`
	XML      *yaml.Node `yaml:"jacksonXml,present" of:"jacksonXml" doc:"XML, as a map of the root's children."`
	CSV      *yaml.Node `yaml:"csv,present" of:"csv" doc:"CSV."`
	Avro     *yaml.Node `yaml:"avro,present" of:"avro" doc:"Avro."`
	Protobuf *yaml.Node `yaml:"protobuf,present" of:"protobuf" doc:"Protobuf."`
	Base64   *yaml.Node `yaml:"base64,present" of:"base64" doc:"Base64."`
	Gzip     *yaml.Node `yaml:"gzipDeflater,present" of:"gzipDeflater" doc:"Gzip."`
	Document *yaml.Node `yaml:"xml,present" of:"xml" doc:"XML, with its root, namespaces, attributes and order."`
	HL7      *yaml.Node `yaml:"hl7,present" of:"hl7" doc:"HL7 v2."`
	EDIFACT  *yaml.Node `yaml:"edifact,present" of:"edifact" doc:"UN/EDIFACT."`
	X12      *yaml.Node `yaml:"x12,present" of:"x12" doc:"ASC X12."`
	Zip      *yaml.Node `yaml:"zipFile,present" of:"zipFile" doc:"A ZIP archive."`
	Tar      *yaml.Node `yaml:"tarFile,present" of:"tarFile" doc:"A tar archive."`
	Tuning   struct{}   `inert:"allowNullBody"`
	add      func(*dsl.Chain, format.Format) *dsl.Chain
}

type formatKeys interface {
	format(*loader) (format.Format, error)
}

// formats returns blank keys for each name.
func formats() map[string]formatKeys {
	return map[string]formatKeys{
		"json": &jsonKeys{}, "jacksonXml": &xmlKeys{}, "csv": &csvKeys{}, "avro": &avroKeys{},
		"protobuf": &protobufKeys{}, "base64": &base64Keys{}, "gzipDeflater": &gzipKeys{}, "xml": &documentKeys{},
		"hl7": &hl7Keys{}, "edifact": &edifactKeys{}, "x12": &x12Keys{}, "zipFile": &zipKeys{}, "tarFile": &tarKeys{},
	}
}

func (s *marshal) addTo(l *loader, c *dsl.Chain) {
	name, n := l.one(s.node.Value, s.node, map[string]*yaml.Node{
		"json": s.JSON, "jacksonXml": s.XML, "csv": s.CSV, "avro": s.Avro, "protobuf": s.Protobuf, "base64": s.Base64, "gzipDeflater": s.Gzip,
		"xml": s.Document, "hl7": s.HL7, "edifact": s.EDIFACT, "x12": s.X12, "zipFile": s.Zip, "tarFile": s.Tar,
	})
	keys := formats()[name]
	if keys == nil || !l.decode(name, n, keys) {
		return
	}
	if f, err := keys.format(l); err != nil {
		l.failf(n, "%s: %w", name, err)
	} else {
		s.add(c, f).Around(processors.Variables(s.variableKeys).Around)
	}
}

type jsonKeys struct {
	described
	subjectKey
	Library     string   `yaml:"library" enum:"Jackson,Gson,Jsonb,Fastjson" doc:"Makes no difference: each is read as Jackson."`
	Pretty      bool     `yaml:"prettyPrint" doc:"Lay the text out on lines."`
	ContentType bool     `yaml:"contentTypeHeader" default:"true" doc:"Set the header Content-Type."`
	Type        string   `yaml:"unmarshalType" enum:"java.util.Map,java.util.HashMap,java.util.LinkedHashMap,java.util.List,java.lang.Object,com.fasterxml.jackson.databind.JsonNode" doc:"Makes no difference: the body is a structure in any case."`
	Tuning      struct{} `inert:"useList useDefaultObjectMapper autoDiscoverObjectMapper"`
}

func (k *jsonKeys) format(*loader) (format.Format, error) {
	if k.Subject != "" {
		return format.Typed{Subject: k.Subject}, nil
	}
	return format.JSON{Pretty: k.Pretty, NoContentType: !k.ContentType}, nil
}

type xmlKeys struct {
	described
	Root string `yaml:"rootName" doc:"Name of the root element that is written."`
}

func (k *xmlKeys) format(*loader) (format.Format, error) { return format.XML{Root: k.Root}, nil }

type base64Keys struct {
	described
	LineLength int    `yaml:"lineLength" default:"76" doc:"Characters in a line. 0 is one line."`
	LineEnd    string `yaml:"lineSeparator" doc:"What ends a line. The default is CRLF."`
	URLSafe    bool   `yaml:"urlSafe" doc:"Write - and _, and no padding."`
}

func (k *base64Keys) format(*loader) (format.Format, error) {
	return format.Base64{LineLength: k.LineLength, LineEnd: routefile.Unescape(k.LineEnd), URLSafe: k.URLSafe}, nil
}

type gzipKeys struct{ described }

func (*gzipKeys) format(*loader) (format.Format, error) { return format.Gzip{}, nil }

type documentKeys struct{ described }

func (*documentKeys) format(*loader) (format.Format, error) { return format.XMLDocument{}, nil }

type archiveKeys struct {
	described
	Each     bool     `yaml:"usingIterator" doc:"Take any number of files, for a split on ${body}."`
	MaxSize  int      `yaml:"maxDecompressedSize" default:"1073741824" min:"1" doc:"The most bytes that all files together may have."`
	KeepPath bool     `yaml:"preservePathElements" doc:"Keep the folders in the name that is written."`
	Tuning   struct{} `inert:"allowEmptyDirectory=false"`
}

func (k *archiveKeys) archive() format.Archive {
	return format.Archive{Each: k.Each, MaxSize: int64(k.MaxSize), KeepPath: k.KeepPath}
}

type zipKeys struct{ archiveKeys }

func (k *zipKeys) format(*loader) (format.Format, error) {
	return format.Zip{Archive: k.archive()}, nil
}

type tarKeys struct{ archiveKeys }

func (k *tarKeys) format(*loader) (format.Format, error) {
	return format.Tar{Archive: k.archive()}, nil
}

type csvKeys struct {
	described
	Format      string    `yaml:"format" enum:"DEFAULT,RFC4180,EXCEL,TDF" doc:"TDF has tabs between the values."`
	Delimiter   character `yaml:"delimiter" doc:"What stands between the values. The default is a comma."`
	Comment     character `yaml:"commentMarker" doc:"What starts a line that is skipped."`
	Quote       string    `yaml:"quote" enum:"\"" doc:"Always the double quote."`
	Header      []string  `yaml:"header" doc:"Names of the columns."`
	SkipHeader  bool      `yaml:"skipHeaderRecord" doc:"Skip the first line, and write no header."`
	SkipRows    int       `yaml:"skipRows" doc:"Lines to skip before the header, such as a title."`
	Maps        bool      `yaml:"useMaps" doc:"Read each row as a map."`
	OrderedMaps bool      `yaml:"useOrderedMaps" doc:"The same."`
	Trim        bool      `yaml:"trim" doc:"Remove the white space around each value."`
	Spaces      bool      `yaml:"ignoreSurroundingSpaces" doc:"The same."`
	EmptyLines  string    `yaml:"ignoreEmptyLines" enum:"true" doc:"Empty lines are always skipped."`
	Null        *string   `yaml:"nullString" doc:"The text that stands for null."`
	LineEnd     string    `yaml:"recordSeparator" doc:"What ends a written row. The default is CRLF."`
	QuoteMode   string    `yaml:"quoteMode" enum:"MINIMAL,ALL,ALL_NON_NULL" doc:"Which written values get quotes."`
	Formulas    bool      `yaml:"escapeFormulas" doc:"Write an apostrophe before text that starts with =, +, - or @, so that a spreadsheet does not run it."`
	Tuning      struct{}  `inert:"lazyLoad"`
}

func (k *csvKeys) format(*loader) (format.Format, error) {
	if k.Format == "TDF" && k.Delimiter == 0 {
		k.Delimiter = '\t'
	}
	return format.CSV{
		Delimiter: rune(k.Delimiter), Comment: rune(k.Comment), Header: k.Header, SkipHeader: k.SkipHeader, Maps: k.Maps || k.OrderedMaps,
		Trim: k.Trim || k.Spaces, Null: k.Null, LineEnd: routefile.Unescape(k.LineEnd), QuoteAll: strings.HasPrefix(k.QuoteMode, "ALL"),
		SkipRows: k.SkipRows, EscapeFormulas: k.Formulas,
	}, nil
}

type character rune

func (c *character) UnmarshalText(text []byte) error {
	one := routefile.Unescape(string(text))
	r, size := utf8.DecodeRuneInString(one)
	if *c = character(r); size != len(one) || size == 0 || strings.ContainsAny(one, "\"\r\n") {
		return errors.New("use one character, other than a quote or a line end")
	}
	return nil
}

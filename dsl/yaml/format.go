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
	JSON     *yaml.Node `yaml:"json,present" of:"json" doc:"Use JSON as the data format."`
	XML      *yaml.Node `yaml:"jacksonXml,present" of:"jacksonXml" doc:"Use XML as the data format, represented as a map of the root element's children, as in Jackson."`
	CSV      *yaml.Node `yaml:"csv,present" of:"csv" doc:"Use CSV as the data format."`
	Avro     *yaml.Node `yaml:"avro,present" of:"avro" doc:"Use Avro as the data format."`
	Protobuf *yaml.Node `yaml:"protobuf,present" of:"protobuf" doc:"Use Protobuf as the data format."`
	Base64   *yaml.Node `yaml:"base64,present" of:"base64" doc:"Use Base64 as the data format."`
	Gzip     *yaml.Node `yaml:"gzipDeflater,present" of:"gzipDeflater" doc:"Use gzip compression as the data format."`
	Document *yaml.Node `yaml:"xml,present" of:"xml" doc:"Use XML as the data format, keeping the root element, namespaces, attributes and element order."`
	HL7      *yaml.Node `yaml:"hl7,present" of:"hl7" doc:"Use HL7 v2 as the data format."`
	EDIFACT  *yaml.Node `yaml:"edifact,present" of:"edifact" doc:"Use UN/EDIFACT as the data format."`
	X12      *yaml.Node `yaml:"x12,present" of:"x12" doc:"Use ASC X12 as the data format."`
	Zip      *yaml.Node `yaml:"zipFile,present" of:"zipFile" doc:"Use a ZIP archive as the data format."`
	Tar      *yaml.Node `yaml:"tarFile,present" of:"tarFile" doc:"Use a tar archive as the data format."`
	Tuning   struct{}   `inert:"allowNullBody"`
	add      func(*dsl.Chain, format.Format) *dsl.Chain
}

type formatKeys interface {
	format(*loader) (format.Format, error)
}

// formats returns a new, empty set of keys for each data format, by name.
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
	Library     string   `yaml:"library" enum:"Jackson,Gson,Jsonb,Fastjson" doc:"Makes no difference: Sakia always behaves as Jackson does. Accepted for compatibility with Camel."`
	Pretty      bool     `yaml:"prettyPrint" doc:"When marshalling, indent the JSON over several lines."`
	ContentType bool     `yaml:"contentTypeHeader" default:"true" doc:"When marshalling, set the Content-Type header."`
	Type        string   `yaml:"unmarshalType" enum:"java.util.Map,java.util.HashMap,java.util.LinkedHashMap,java.util.List,java.lang.Object,com.fasterxml.jackson.databind.JsonNode" doc:"Makes no difference: the body is always unmarshalled to maps and lists. Accepted for compatibility with Camel."`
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
	Root string `yaml:"rootName" doc:"The name of the root element that marshal writes. The default is LinkedHashMap, as in Jackson."`
}

func (k *xmlKeys) format(*loader) (format.Format, error) { return format.XML{Root: k.Root}, nil }

type base64Keys struct {
	described
	LineLength int    `yaml:"lineLength" default:"76" doc:"The number of characters in each line that marshal writes. 0 writes a single line."`
	LineEnd    string `yaml:"lineSeparator" doc:"The text that ends each line that marshal writes. The default is CRLF."`
	URLSafe    bool   `yaml:"urlSafe" doc:"When marshalling, use the URL-safe alphabet (- and _) and omit the padding."`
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
	Each     bool     `yaml:"usingIterator" doc:"When unmarshalling, accept an archive with any number of files. A split on ${body} then gets each file as a part."`
	MaxSize  int      `yaml:"maxDecompressedSize" default:"1073741824" min:"1" doc:"The maximum total size of the files in the archive, in bytes after decompression."`
	KeepPath bool     `yaml:"preservePathElements" doc:"When marshalling, keep the folders in the name of the file that is added to the archive."`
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
	Format      string    `yaml:"format" enum:"DEFAULT,RFC4180,EXCEL,TDF" doc:"The CSV dialect. TDF separates values with tabs, and the other dialects all use the default delimiter."`
	Delimiter   character `yaml:"delimiter" doc:"The character that separates values. The default is a comma. With useMaps, a semicolon or tab is also detected from the first line."`
	Comment     character `yaml:"commentMarker" doc:"The character that starts a comment line. Comment lines are skipped."`
	Quote       string    `yaml:"quote" enum:"\"" doc:"The character that quotes values. Only the double quote is supported."`
	Header      []string  `yaml:"header" doc:"The column names. Marshal writes them as the first line, and unmarshal uses them instead of reading names from the first line."`
	SkipHeader  bool      `yaml:"skipHeaderRecord" doc:"Skip the first line when unmarshalling, and write no header line when marshalling."`
	SkipRows    int       `yaml:"skipRows" doc:"The number of lines to skip before the header when unmarshalling, such as a title."`
	Maps        bool      `yaml:"useMaps" doc:"Unmarshal each row as a map from column name to value."`
	OrderedMaps bool      `yaml:"useOrderedMaps" doc:"Another name for useMaps: unmarshal each row as a map from column name to value."`
	Trim        bool      `yaml:"trim" doc:"Remove leading and trailing white space from each value."`
	Spaces      bool      `yaml:"ignoreSurroundingSpaces" doc:"Another name for trim: remove leading and trailing white space from each value."`
	EmptyLines  string    `yaml:"ignoreEmptyLines" enum:"true" doc:"Accepted for compatibility with Camel. Empty lines are always skipped."`
	Null        *string   `yaml:"nullString" doc:"The text that represents a null value."`
	LineEnd     string    `yaml:"recordSeparator" doc:"The text that ends each row that marshal writes. The default is CRLF."`
	QuoteMode   string    `yaml:"quoteMode" enum:"MINIMAL,ALL,ALL_NON_NULL" doc:"Which values marshal puts in quotes. MINIMAL, the default, quotes only the values that need it. ALL and ALL_NON_NULL both quote every value that is not null."`
	Formulas    bool      `yaml:"escapeFormulas" doc:"When marshalling, put an apostrophe before text that starts with =, +, - or @, so that a spreadsheet does not run it as a formula."`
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

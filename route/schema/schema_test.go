package schema_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/schema"
	"github.com/sakia-go/sakia/route/schema/avro"
	"github.com/sakia-go/sakia/route/schema/jsonschema"
	"github.com/sakia-go/sakia/route/schema/protobuf"
)

var (
	limits = schema.Limits{MessageSize: 1 << 20, Depth: 64}
	pii    = redact.PII([]byte("0123456789abcdef"))
)

func avroOf(text string) *avro.Schema { return testenv.Must(avro.Parse(schema.Definition{Text: text})) }

var allProto = testenv.Must(testenv.Must(protobuf.Parse(schema.Definition{Text: everyProto})).Message(""))

const everyAvro = `{"type":"record","name":"All","namespace":"t","fields":[
	{"name":"flag","type":"boolean"},{"name":"small","type":"int"},{"name":"f","type":"float"},{"name":"odd","type":"double"},
	{"name":"raw","type":{"type":"fixed","name":"Two","size":2}},{"name":"again","type":"Two"},
	{"name":"price","type":{"type":"fixed","name":"Price","size":4,"logicalType":"decimal","precision":8,"scale":2}},
	{"name":"id","type":{"type":"fixed","name":"ID","size":16,"logicalType":"uuid"}},
	{"name":"lasts","type":{"type":"fixed","name":"Lasts","size":12,"logicalType":"duration"}},
	{"name":"at","type":{"type":"long","logicalType":"local-timestamp-nanos"}},{"name":"before","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"clock","type":{"type":"long","logicalType":"time-micros"}},{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["A","B"]}},
	{"name":"mixed","type":{"type":"array","items":["int","string","null",{"type":"map","values":"Kind"}]}},
	{"name":"next","type":["null",{"type":"record","name":"Link","fields":[{"name":"next","type":["Link","int"]}]}]}]}`

const everyProto = `syntax = "proto2";
import "confluent/type/decimal.proto"; import "google/type/date.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
message All {
	enum Kind { A = 3; B = 4; }
	message Link { required sint32 n = 1 [default = 9]; optional Link next = 2; required Kind kind = 3; }
	required string name = 1; required Link link = 2; repeated fixed64 counts = 3; map<int32, Link> links = 4; optional bytes raw = 5;
	optional confluent.type.Decimal price = 6; optional google.type.Date day = 7; repeated google.protobuf.Timestamp times = 8;
	optional google.protobuf.Int32Value boxed = 9; optional double odd = 10; required bool flag = 11; required bytes blob = 12;
}`

const everyJSON = `{"type":"object","required":["code","age","tags","inner","kind"],"properties":{
	"code":{"type":"string","pattern":"^[A-Z]{2}-\\d+$"},"age":{"type":"integer","exclusiveMinimum":0},"kind":{"enum":["a","b"]},
	"tags":{"type":"array","minItems":1,"items":{"type":"string","minLength":1}},"inner":{"$ref":"inner.json"}}}`

var samples = []struct {
	schema.Schema
	json string
}{
	{avroOf(everyAvro), `{"flag":true,"small":-7,"f":0.1,"odd":"NaN","raw":"/wA=","again":"AAE=","price":-1.28,"id":"abcdef00-0000-4000-8000-000000000001","lasts":"P1M2DT3.004S",` +
		`"at":"2026-04-07T14:32:19.000000001","before":"1969-12-31T23:59:59.999Z","clock":"23:59:59.000001","kind":"B","mixed":[7,"7",null,{"k":"B"}],"next":{"next":{"next":1}}}`},
	{avroOf(everyAvro).Container(), `[]`},
	{avroOf(`"string"`).Container(), `["a","é"]`},
	{allProto, `{"name":"x","link":{"n":-1,"next":{"n":2,"kind":"A"},"kind":"B"},"counts":[18446744073709551615,0],"links":{"5":{"n":1,"kind":"A"}},"raw":"/wA=",` +
		`"price":-12.50,"day":{"year":2026,"month":4,"day":7},"times":["2026-04-07T14:32:19.5Z"],"boxed":0,"odd":"-Infinity","flag":true,"blob":"AA=="}`},
	{testenv.Must(jsonschema.Parse(schema.Definition{Text: everyJSON, References: []schema.Reference{
		{Name: "inner.json", Text: `{"oneOf":[{"type":"boolean"},{"type":"object","required":["at"],"properties":{"at":{"type":"string","format":"date"}}}]}`},
	}})), `{"code":"ES-12","age":40,"kind":"b","tags":["x","y"],"inner":{"at":"2026-04-07"}}`},
}

func TestWhatIsEncodedDecodesTheSame(t *testing.T) {
	for _, s := range samples {
		v, err := s.Decode(testenv.Must(s.Encode(s.json, limits)), limits)
		if err != nil || v.JSON != s.json {
			t.Errorf("%s: %v\n got %s\nwant %s", s.Schema, err, v.JSON, s.json)
		}
	}
}

func countValues(v jsondoc.Value) int {
	n := 1
	for child := range v.Children() {
		n += countValues(child)
	}
	return n
}

func TestAnyEditsLeaveAValidValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	changes := []schema.Edit{{Remove: true}, {Text: "***"}, {Text: "1980"}, {Text: "HASH-ffffffffffffffff", Hash: 1<<64 - 1}}
	for _, s := range samples {
		data := testenv.Must(s.Encode(s.json, limits))
		count := len(testenv.Must(s.Decode(data, limits)).Traits)
		if want := countValues(testenv.Must(jsondoc.Parse(s.json, 64))); count != want {
			t.Fatalf("%s has %d traits for %d values", s.Schema, count, want)
		}
		for range 300 {
			edits := schema.Edits{}
			for range random.IntN(4) {
				edits[random.IntN(count)] = changes[random.IntN(len(changes))]
			}
			revised, err := s.Revise(data, limits, edits)
			v, decodeErr := s.Decode(revised, limits)
			if _, strictErr := s.Encode(v.JSON, limits); err != nil || decodeErr != nil || strictErr != nil || len(edits) == 0 && v.JSON != s.json {
				t.Fatalf("%s with %v: %v, %v, %v: %s", s.Schema, edits, err, decodeErr, strictErr, v.JSON)
			}
		}
	}
}

func TestDamagedValuesFailWithoutAPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, s := range samples {
		whole := testenv.Must(s.Encode(s.json, limits))
		if _, err := s.Decode(whole[:len(whole)-1], limits); err == nil {
			t.Errorf("%s reads a value that is cut short", s.Schema)
		}
		for range 1000 {
			data := []byte(whole)
			data[random.IntN(len(data))] = byte(random.Uint32())
			if v, err := s.Decode(string(data), limits); err == nil {
				if _, err := jsondoc.Parse(v.JSON, 64); err != nil {
					t.Fatalf("%s gave %s: %v", s.Schema, v.JSON, err)
				}
			}
			_, _ = s.Revise(string(data), limits, schema.Edits{1: {Remove: true}})
		}
	}
}

func TestALengthThatLiesAllocatesNothing(t *testing.T) {
	huge := string(binary.AppendVarint(nil, 1<<30))
	file := testenv.Must(avroOf(`"null"`).Container().Encode("[]", limits))
	for _, tt := range []struct {
		schema.Schema
		data string
	}{
		{avroOf(`"string"`), huge + "a"}, {avroOf(`"bytes"`), huge}, {avroOf(`{"type":"array","items":"long"}`), huge + "\x02"},
		{avroOf(`{"type":"map","values":"int"}`), huge}, {avroOf(`{"type":"array","items":"null"}`), huge}, {avroOf(`{"type":"fixed","name":"F","size":1000000000}`), "a"},
		{avroOf(`"null"`).Container(), file + "\x02" + huge}, {allProto, "\x0a" + huge}, {allProto, "\x1a" + huge},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := tt.Decode(tt.data, schema.Limits{MessageSize: 1 << 40, Depth: 64})
		if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > 200_000 {
			t.Errorf("%s: %v after %d bytes", tt.Schema, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestWhatDoesNotFitIsNamedAndNotQuoted(t *testing.T) {
	order := avroOf(`{"type":"record","name":"Order","fields":[{"name":"n","type":"int"},{"name":"unit","type":"string","default":"kg"}]}`)
	if data, err := order.Encode(`{"n":1}`, limits); data != "\x02\x04kg" {
		t.Errorf("with a default: %q, %v", data, err)
	}
	for _, tt := range []struct {
		schema.Schema
		json, want string
	}{
		{order, `{"n":"Ana"}`, "body.n does not fit the type int"}, {order, `{}`, "body.n is missing"}, {order, `{"n":1,"m":"Ana"}`, "body.m is not a field of Order"},
		{allProto, `{"link":{"kind":"Ana"}}`, "body.link.kind does not fit the type enum"}, {samples[4].Schema, `{"code":"Ana"}`, "/code fails pattern"},
	} {
		if _, err := tt.Encode(tt.json, limits); !strings.Contains(fmt.Sprint(err), tt.want) || strings.Contains(fmt.Sprint(err), "Ana") {
			t.Errorf("%s: got %v, want %s", tt.json, err, tt.want)
		}
	}
}

func TestAContainerFileIsRedactedWithNoRegistry(t *testing.T) {
	dir, python := t.TempDir(), testenv.Python(t)
	const codecs = "for codec in ['null', 'deflate', 'snappy']: "
	testenv.Run(t, dir, nil, python, "-c", "import fastavro\n"+codecs+`fastavro.writer(open(codec, 'wb'), {'type': 'record', 'name': 'Buyer', 'fields':
		[{'name': 'n', 'type': 'int'}, {'name': 'surname', 'type': 'string'}]}, [{'n': n, 'surname': 'Okonkwo'} for n in range(3000)], codec, metadata={'by': 'Okonkwo'})`)
	h := routetest.New(t, route.WithSchemas(avro.Containers{})).Start(dsl.From("direct:in").Filter(dsl.Expr("len(body) == 3000")).Process(pii))
	for _, path := range testenv.Must(filepath.Glob(dir + "/*")) {
		ex := route.NewExchange(testenv.Must(os.ReadFile(path)))
		testenv.Check(t, h.Engine.Send(t.Context(), "direct:in", ex))
		testenv.Check(t, os.WriteFile(path, ex.Body(), 0o600))
	}
	testenv.Run(t, dir, nil, python, "-c", "import fastavro\n"+codecs+
		`r = fastavro.reader(open(codec, 'rb')); assert r.codec == codec and 'by' not in r.metadata and list(r) == [{'n': n, 'surname': ''} for n in range(3000)]`)
}

func TestADescriptorSetNeedsNoRegistry(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/order.proto", []byte(`syntax = "proto3"; package shop; message Other {} message Order { int32 n = 1; string hint = 2 [debug_redact = true]; }`), 0o600))
	testenv.Run(t, dir, nil, testenv.Python(t), "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oorder.desc", "order.proto")
	for _, file := range []string{"order.desc", "order.proto"} {
		order := format.Typed{Schema: testenv.Must(testenv.Must(protobuf.Load(filepath.Join(dir, file))).Message("shop.Order"))}
		h := routetest.New(t).Start(dsl.From("direct:in").Unmarshal(order).Process(pii).To("mock:json").Marshal(format.Typed{}).To("mock:bytes"))
		h.Send("direct:in", "\x08\x07\x12\x03Ana\x1a\x03Ana") // with a field that the schema does not know
		h.Mock("mock:json").ExpectBodies(`{"n":7,"hint":""}`)
		h.Mock("mock:bytes").ExpectBodies("\x08\x07")
	}
}

func TestEachFormatsTagsMarkAField(t *testing.T) {
	tags := schema.Tags{"shop.Order.c": {"phi"}, "$.c": {"PHI"}, "**.a": {"PUBLIC"}}
	file := testenv.Must(protobuf.Parse(schema.Definition{Tags: tags, Text: `syntax = "proto3"; package shop; import "confluent/meta.proto";
		message Order { string a = 1; string b = 2 [(confluent.field_meta) = {doc: "x", tags: ["OTHER", "PII"]}]; string c = 3; }`}))
	for _, s := range []schema.Schema{
		testenv.Must(file.Message("Order")),
		testenv.Must(avro.Parse(schema.Definition{Tags: tags, Text: `{"type":"record","name":"shop.Order","fields":[
			{"name":"a","type":"string"},{"name":"b","type":"string","confluent:tags":["PII"]},{"name":"c","type":"string"}]}`})),
		testenv.Must(jsonschema.Parse(schema.Definition{Tags: tags, Text: `{"$schema":"https://json-schema.org/draft/2020-12/schema",
			"properties":{"b":{"oneOf":[{"type":"null"},{"$ref":"#/$defs/b"}]}},"$defs":{"b":{"type":"string","confluent:tags":["PII"]}}}`})),
	} {
		v := testenv.Must(s.Decode(testenv.Must(s.Encode(`{"a":"1","b":"2","c":"3"}`, limits)), limits))
		if !slices.Equal(v.Traits, []schema.Trait{0, 0, schema.Personal, schema.Personal}) {
			t.Errorf("%s has the traits %v", s, v.Traits)
		}
	}
}

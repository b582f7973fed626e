"""Writes records with Confluent's serializers, or reads a tap's copies back with its deserializers.

usage: client.py write|read BROKERS REGISTRY COUNT FORMAT=TOPIC...
Half of each topic's records have a second version of the schema.
"""
import datetime as dt, decimal, json, pathlib, sys, tempfile, uuid

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from grpc_tools import protoc

HERE = pathlib.Path(__file__).parent
PERSONAL = "Gwendolyn Etxeberria Larkspur Ambleside 7700 .example GB82WEST Wendy QUAKER Quaker 1961 4400123 Marigold".split()
SEEN = dt.datetime(2026, 4, 7, 14, 32, 19, 123456, dt.timezone.utc)
KEY = '{"type": "record", "name": "Key", "fields": [{"name": "mrn", "type": "long"}, {"name": "email", "type": "string"}]}'

action, brokers, url, count = *sys.argv[1:4], int(sys.argv[4])
registry = SchemaRegistryClient({"url": url})


class Avro:
    def serializer(self, version):
        registry.register_schema("clinic.Address", Schema((HERE / "address.avsc").read_text(), "AVRO"))
        visit = json.loads((HERE / "visit.avsc").read_text())
        visit["fields"] += version * [
            {"name": "ward", "type": "int", "default": 0},
            {"name": "pet", "type": ["null", "string"], "default": None, "confluent:tags": ["PII"]},
        ]
        version = registry.get_latest_version("clinic.Address").version
        return AvroSerializer(registry, Schema(json.dumps(visit), "AVRO", [SchemaReference("clinic.Address", "clinic.Address", version)]))

    def deserializer(self):
        return AvroDeserializer(registry)

    def record(self, n, version):
        return {
            "n": n, "alias": "Wendy", "faith": "QUAKER", "triage": "URGENT_CARE",
            "patient": {"id": 44001230 + n % 5, "firstName": "Gwendolyn", "surname": "Etxeberria", "birthDate": dt.date(1961, 3, 4),
                        "address": {"street": "4 Larkspur Row", "city": "Ambleside", "floor": 3}, "phones": ["+44 7700 900123"]},
            "extras": {"email": "g@mail.example", "bed": 9007199254740993},
            "payment": {"iban": "GB82WEST12345698765432", "fee": 0.5} if n % 2 else {"fee": 1.5},
            "total": decimal.Decimal("-123456789012345678901.250"), "seenAt": SEEN, "day": SEEN.date(), "opens": dt.time(8, 30, 0, 5000),
            "batch": uuid.UUID(int=0xABCDEF << 100 | 0xABCDEFABCDEFABCDEF), "scan": b"Gwendolyn\xff",
        } | ({"ward": 12, "pet": "Marigold"} if version else {})

    def expected(self, record, copy):
        record["patient"] = {"id": copy["patient"]["id"], "firstName": "", "surname": None, "birthDate": dt.date(1970, 1, 1),
                             "address": {"street": "", "city": "", "floor": 0}, "phones": []}
        del record["extras"]["email"]
        record["payment"] |= {"iban": ""} if "iban" in record["payment"] else {}
        return record | {"alias": "", "faith": "UNKNOWN", "scan": b""} | ({"pet": None} if "pet" in record else {})


class Protobuf:
    def __init__(self):
        self.types = [self.compile(""), self.compile('int32 ward = 13; string pet = 14 [(confluent.field_meta).tags = "PII"];')]

    def compile(self, added):
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "visit.proto").write_text((HERE / "visit.proto").read_text().replace("// The second version adds fields here.", added))
            includes = [folder, HERE, HERE / "../../../../route/schema/protobuf", pathlib.Path(protoc.__file__).parent / "_proto"]
            assert protoc.main(["protoc", *(f"-I{pathlib.Path(i).resolve()}" for i in includes), "--include_imports", f"-o{folder}/set", "visit.proto"]) == 0
            pool = descriptor_pool.DescriptorPool()
            for file in descriptor_pb2.FileDescriptorSet.FromString(pathlib.Path(folder, "set").read_bytes()).file:
                pool.AddSerializedFile(meta_pb2.DESCRIPTOR.serialized_pb if file.name == meta_pb2.DESCRIPTOR.name else file.SerializeToString())
        return message_factory.GetMessageClass(pool.FindMessageTypeByName("clinic.Visit"))

    def serializer(self, version):
        serialize = ProtobufSerializer(self.types[version], registry)
        return lambda record, context: serialize(json_format.ParseDict(record, self.types[version]()), context)

    def deserializer(self):
        deserialize = ProtobufDeserializer(self.types[1], schema_registry_client=registry)
        return lambda data, context: json_format.MessageToDict(deserialize(data, context), preserving_proto_field_name=True)

    def record(self, n, version):
        return {
            "n": str(n), "alias": "Wendy", "faith": "Quaker", "triage": "URGENT_CARE",
            "patient": {"id": str(44001230 + n % 5), "first_name": "Gwendolyn", "surname": "Etxeberria",
                        "address": {"street": "4 Larkspur Row", "city": "Ambleside"}, "phones": ["+44 7700 900123"]},
            "extras": {"email": "g@mail.example", "bed": "B-12"}, "seen_at": "2026-04-07T14:32:19.123456Z", "email": "g@mail.example",
            "counter": str(2**64 - 1), "scan": "R3dlbmRvbHlu",
        } | ({"card": {"iban": "GB82WEST12345698765432", "fee": 0.5}} if n % 2 else {"cash": 1.5}) | ({"ward": 12, "pet": "Marigold"} if version else {})

    def expected(self, record, copy):
        record = {name: value for name, value in record.items() if name not in ("alias", "faith", "email", "scan", "pet")}
        return record | {"patient": {"id": copy["patient"]["id"]}, "extras": {"bed": "B-12"}} | ({"card": {"fee": 0.5}} if "card" in record else {})


class JSON:
    def serializer(self, version):
        patient = {"type": "object", "required": ["id", "email", "zip", "birthDate"], "properties": {
            "id": {"type": "integer"}, "email": {"type": "string", "format": "email"}, "surname": {"type": "string"},
            "zip": {"type": "string", "pattern": "^[0-9]{5}$"}, "birthDate": {"type": ["string", "null"]}}}
        properties = {"n": {"type": "integer"}, "patient": {"$ref": "#/definitions/patient"}, "triage": {"enum": ["routine", "urgent care"]},
                      "alias": {"type": "string", "minLength": 2, "confluent:tags": ["PII"]}} | ({"ward": {"type": "integer"}} if version else {})
        return JSONSerializer(json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Visit", "type": "object", "properties": properties,
                                          "required": ["alias"], "additionalProperties": False, "definitions": {"patient": patient}}), registry)

    def deserializer(self):
        return JSONDeserializer(None, schema_registry_client=registry)

    def record(self, n, version):
        return {"n": n, "alias": "Wendy", "triage": "urgent care", "patient": {
            "id": 44001230 + n % 5, "email": "g@mail.example", "surname": "Etxeberria", "zip": "77001", "birthDate": "1961-03-04"}} | ({"ward": 12} if version else {})

    def expected(self, record, copy):
        return record | {"alias": "**", "patient": {"id": copy["patient"]["id"], "email": "redacted@example.invalid", "zip": "00000", "birthDate": None}}


def write(form, topic):
    producer, values, keys = Producer({"bootstrap.servers": brokers}), [form.serializer(0), form.serializer(1)], AvroSerializer(registry, KEY)
    for n in range(1, count + 1):
        version, key = int(n > count / 2), {"mrn": 44001230 + n % 5, "email": "g@mail.example"}
        value = values[version](form.record(n, version), SerializationContext(topic, MessageField.VALUE))
        producer.produce(topic, value, keys(key, SerializationContext(topic, MessageField.KEY)))
    assert producer.flush(120) == 0


def read(form, topic):
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": topic, "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    values, keys, pseudonyms = form.deserializer(), AvroDeserializer(registry), {}
    for n in range(1, count + 1):
        message = consumer.poll(120)
        copy = values(message.value(), SerializationContext(topic, MessageField.VALUE))
        key = keys(message.key(), SerializationContext(topic, MessageField.KEY))
        wanted = form.expected(form.record(n, int(n > count / 2)), copy)
        assert copy == wanted, f"{topic}:\n got {copy}\nwant {wanted}"
        pseudonyms.setdefault(n % 5, set()).add((copy["patient"]["id"], key["mrn"]))
        assert int(copy["patient"]["id"]) not in range(44001230, 44001235) and key["mrn"] not in range(44001230, 44001235), (copy, key)
        # The pseudonyms and the position are digits, in which a planted number could turn up by chance.
        whole = repr([copy | {"patient": copy["patient"] | {"id": 0}}, "@" in key["email"]]).replace("redacted@example.invalid", "")
        assert not [word for word in PERSONAL if word in whole] and "True" not in whole, whole
    assert len(set.union(*pseudonyms.values())) == 5 and all(len(one) == 1 for one in pseudonyms.values()), pseudonyms
    assert len(registry.get_versions(topic + "-value")) == 2 and len(registry.get_versions(topic + "-key")) == 1
    consumer.close()


for argument in sys.argv[5:]:
    name, topic = argument.split("=")
    {"write": write, "read": read}[action]({"avro": Avro, "protobuf": Protobuf, "json": JSON}[name](), topic)

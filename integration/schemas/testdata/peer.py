"""For each job, checks the record that Weir wrote to a topic, and then writes the same with an evolved schema."""

import base64
import json
import struct
import sys
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka import schema_registry as sr
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.wrappers_pb2 import StringValue

AT = datetime(2024, 2, 29, 13, 14, 15, 123456, timezone.utc)
ID = "123e4567-e89b-42d3-a456-426614174000"
STRATEGIES = {
    "topic": sr.topic_subject_name_strategy,
    "record": sr.record_subject_name_strategy,
    "topic-record": sr.topic_record_subject_name_strategy,
}


def text(name):
    return (Path(__file__).parent / name).read_text()


# Each format returns, for the key and then the value: a serializer, a deserializer, what the
# deserializer should make of Weir's record, and what to write.


def avro(client, conf, _):
    evolved = json.loads(text("sale.avsc"))
    evolved["fields"].insert(0, {"name": "note", "type": "string", "default": "none"})
    evolved["fields"][2]["type"] = "long"
    price = client.lookup_schema("shop.Price", sr.Schema(text("price.avsc"), "AVRO"))
    schema = sr.Schema(json.dumps(evolved), "AVRO", [sr.SchemaReference("shop.Price", "shop.Price", price.version)])
    millis = AT.replace(microsecond=123000)
    nanos = int(AT.timestamp()) * 10**9 + 123456789  # fastavro leaves nanoseconds and durations raw
    sale = {
        "note": "none", "item": "thé", "count": 3, "price": {"net": Decimal("-12.34")},
        "tip": Decimal("12.34"), "rate": Decimal("0.0775"), "uuid": UUID(ID),
        "day": date(1969, 7, 20), "time_ms": time(13, 14, 15, 123000), "time_us": time(13, 14, 15, 123456),
        "at_ms": millis, "at_us": AT, "at_ns": nanos,
        "local_ms": millis.replace(tzinfo=None), "local_us": AT.replace(tzinfo=None), "local_ns": nanos,
        "warranty": struct.pack("<III", 1, 2, 3), "size": "LARGE", "tags": ["a", "b"], "stock": {"x": -1},
        "photo": b"\x00\xff", "weight": 0.1, "paid": True,
    }
    key = {"number": 2**53 + 1}
    return (
        (AvroSerializer(client, text("id.avsc"), conf=conf), AvroDeserializer(client), key, key),
        (AvroSerializer(client, schema, conf=conf), AvroDeserializer(client, schema), sale, sale | {"note": "new"}),
    )


def json_schema(client, conf, _):
    evolved = json.loads(text("sale.json"))
    evolved["properties"]["note"] = {"type": "string"}
    price = client.lookup_schema("price.json", sr.Schema(text("price.json"), "JSON"))
    schema = sr.Schema(json.dumps(evolved), "JSON", [sr.SchemaReference("price.json", "price.json", price.version)])
    sale = {
        "item": "thé", "count": 2**53 + 1, "price": {"net": -12.34}, "tip": None, "uuid": ID,
        "day": "1969-07-20", "at": "2024-02-29T13:14:15.123456Z", "tags": ["a", "b"], "photo": "AP8=",
    }
    key = {"number": 2**53 + 1}
    return (
        (JSONSerializer(text("id.json"), client, conf=conf), JSONDeserializer(None, schema_registry_client=client), key, key),
        (JSONSerializer(schema, client, conf=conf), JSONDeserializer(schema, schema_registry_client=client), sale, sale | {"note": "new"}),
    )


def protobuf(client, conf, job):
    pool = descriptor_pool.Default()  # which has Confluent's own Decimal
    for file in job["Files"]:
        pool.AddSerializedFile(base64.b64decode(file))
    Sale, Id = (message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in ("shop.Sale", "shop.Sale.Id"))

    def sale(**more):
        m = Sale(item="thé", count=3, size="LARGE", stock={"x": -1}, weights=[0.1, 2], **more)
        m.price.net.value, m.price.net.precision, m.price.net.scale = (-1234).to_bytes(2, "big", signed=True), 4, 2
        m.at.FromDatetime(AT)
        m.warranty.FromTimedelta(timedelta(seconds=1.5))
        m.tip.value = 7
        m.extra.update({"gift": True})
        m.anything.Pack(StringValue(value="a"))
        return m

    key = Id(number=2**53 + 1)
    return (
        (ProtobufSerializer(Id, client, conf), ProtobufDeserializer(Id, None, client), key, key),
        (ProtobufSerializer(Sale, client, conf), ProtobufDeserializer(Sale, None, client), sale(), sale(note="new")),
    )


def main(brokers, jobs):
    producer = Producer({"bootstrap.servers": brokers})
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": jobs[0]["Topic"], "enable.auto.commit": False, "fetch.wait.max.ms": 20})
    for job in jobs:
        topic, client = job["Topic"], sr.SchemaRegistryClient({"url": job["URL"]})
        conf = {"subject.name.strategy": STRATEGIES[job["Strategy"]]}
        sides = {"avro": avro, "json": json_schema, "protobuf": protobuf}[job["Format"]](client, conf, job)
        consumer.assign([TopicPartition(topic, 0, 0)])
        record = consumer.poll(60)
        while record is not None and record.error() is None and record.topic() != topic:
            record = consumer.poll(60)
        assert record is not None and record.error() is None, f"{topic}: no record"
        written = []
        for field, data, (serialize, deserialize, want, reply) in zip((MessageField.KEY, MessageField.VALUE), (record.key(), record.value()), sides):
            context = SerializationContext(topic, field)
            got = deserialize(data, context)
            assert got == want, f"{job['Format']}: read {got}, want {want}"
            written.append(serialize(reply, context))
        producer.produce(topic, key=written[0], value=written[1])
    assert producer.flush(60) == 0
    consumer.close()


main(sys.argv[1], json.loads(sys.argv[2]))

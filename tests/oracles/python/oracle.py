"""The oracle for librdkafka, kafka-python, aiokafka, Azure Event Hubs and Schema Registry framing."""

import ctypes
import sys
from functools import cache
from importlib import metadata
from types import SimpleNamespace

import aiokafka.partitioner
import confluent_kafka
import kafka.partitioner
from azure.eventhub._buffered_producer import BufferedProducerDispatcher
from confluent_kafka.schema_registry import prefix_schema_id_serializer
from confluent_kafka.schema_registry.serde import SchemaId

# kafka-python builds a list of every partition.
LONGEST_LIST = 100_000
PACKAGES = {"confluent-kafka-python": "confluent-kafka", "azure-event-hubs-python": "azure-eventhub"}


class Librdkafka:
    """Calls the partitioners of the library in the confluent-kafka wheel, on a topic with no broker."""

    def __init__(self):
        # The extension module links librdkafka, so its handle finds librdkafka's symbols.
        self.library = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        conf = self.pointer_from("rd_kafka_conf_new")
        self.library.rd_kafka_conf_set(conf, b"log_level", b"0", None, ctypes.c_size_t(0))
        producer = self.pointer_from("rd_kafka_new", 0, conf, None, ctypes.c_size_t(0))
        self.topic = self.pointer_from("rd_kafka_topic_new", producer, b"topic", None)
        mode, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
        defaults = self.pointer_from("rd_kafka_topic_conf_new")
        self.library.rd_kafka_topic_conf_get(defaults, b"partitioner", mode, ctypes.byref(size))
        self.default_mode = mode.value.decode()

    def pointer_from(self, name, *arguments):
        function = getattr(self.library, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def place(self, mode, key, count):
        mode = self.default_mode if mode == "default" else mode
        partitioner = getattr(self.library, f"rd_kafka_msg_partitioner_{mode}")
        return partitioner(self.topic, key, ctypes.c_size_t(len(key or b"")), count, None, None)


LIBRDKAFKA = Librdkafka()


def place_with_kafka_python(key, count):
    if count > LONGEST_LIST:
        return "?"
    cluster = SimpleNamespace(
        topics=lambda: {"topic"},
        partitions_for_topic=lambda _: range(count),
        available_partitions_for_topic=lambda _: range(count),
    )
    return kafka.partitioner.DefaultPartitioner().partition("topic", key, key, None, None, cluster)


@cache
def event_hubs_dispatcher(count):
    # It connects for its first event, which never comes.
    return BufferedProducerDispatcher(
        range(count), None, None, None, "hub", 0, amqp_transport=None, executor=1
    )


def place_with_event_hubs(key, count):
    try:
        text = None if key is None else key.decode()
    except UnicodeDecodeError:
        return "?"
    return event_hubs_dispatcher(count)._get_partition_id(None, text)


def decode(key):
    return None if key == "null" else bytes.fromhex(key)


def answer(question):
    match question:
        case ["version", "librdkafka"]:
            return confluent_kafka.libversion()[0]
        case ["version", client]:
            return metadata.version(PACKAGES.get(client, client))
        case ["place", "kafka-python/default", key, count]:
            return place_with_kafka_python(decode(key), int(count))
        case ["place", "aiokafka/default", key, count]:
            partitions = range(int(count))
            return aiokafka.partitioner.DefaultPartitioner()(decode(key), partitions, partitions)
        case ["place", "azure-event-hubs-python/default", key, count]:
            return place_with_event_hubs(decode(key), int(count))
        case ["place", run, key, count]:
            return LIBRDKAFKA.place(run.removeprefix("librdkafka/"), decode(key), int(count))
        case ["hash", "kafka-python/murmur2", key]:
            return kafka.partitioner.murmur2(decode(key))
        case ["encode", "confluent-kafka-python/schema-registry", text]:
            schema_id, payload = text.split(":")
            return prefix_schema_id_serializer(
                bytes.fromhex(payload), None, SchemaId("AVRO", int(schema_id))
            ).hex()
    raise ValueError(f"unknown question: {question[:2]}")


if __name__ == "__main__":
    for line in sys.stdin:
        print(answer(line.removesuffix("\n").split("\t")), flush=True)

"""produce.py CLIENT BROKERS TOPIC SCHEME: the producer protocol of ../README.md, for each Python client."""

import asyncio
import sys
import time

REFRESH_MS = 500
RECONNECT_S = 0.5


def batches():
    """The records before each flush. Asking for the next batch acknowledges the last."""
    records = []
    for line in sys.stdin:
        if line == "flush\n":
            yield records
            records = []
            print("ok", flush=True)
        else:
            key, value = line.split()
            key = None if key == "null" else b"" if key == "empty" else bytes.fromhex(key)
            records.append((key, value.encode()))


def with_confluent_kafka(brokers, topic, scheme):
    import confluent_kafka

    config = {"bootstrap.servers": brokers}
    if scheme is None:
        producer = confluent_kafka.Producer(config)
    else:
        import kpart.confluent

        def on_resize(*_):
            raise RuntimeError("this callback fails")

        # The client keeps its five-minute refresh, so it is the adapter that must notice a resize.
        options = {"scheme": scheme, "refresh_interval": REFRESH_MS / 1000, "on_resize": on_resize}
        producer = kpart.confluent.Producer(config, **options)

    def check(error, _):
        if error:
            raise confluent_kafka.KafkaException(error)

    with producer:
        for records in batches():
            for key, value in records:
                producer.produce(topic, key=key, value=value, on_delivery=check)
            producer.flush()


def with_kafka_python(brokers, topic, scheme):
    import kafka

    options = {"bootstrap_servers": brokers, "metadata_max_age_ms": REFRESH_MS, "enable_idempotence": True}
    if scheme is not None:
        import kpart.kafka_python

        options["partitioner"] = kpart.kafka_python.Partitioner(scheme)
    while True:
        try:
            producer = kafka.KafkaProducer(**options)
            break
        except kafka.errors.KafkaError:
            time.sleep(RECONNECT_S)
    for records in batches():
        for sent in [producer.send(topic, value, key) for key, value in records]:
            sent.get()
    producer.close()


async def with_aiokafka(brokers, topic, scheme):
    import aiokafka

    options = {"bootstrap_servers": brokers, "metadata_max_age_ms": REFRESH_MS, "enable_idempotence": True}
    if scheme is not None:
        import kpart.aiokafka

        options["partitioner"] = kpart.aiokafka.Partitioner(scheme)
    while True:
        producer = aiokafka.AIOKafkaProducer(**options)
        try:
            await producer.start()
            break
        except aiokafka.errors.KafkaConnectionError:
            await producer.stop()
            await asyncio.sleep(RECONNECT_S)
    pending = batches()
    # Input is read on a thread, so that the loop can go on refreshing metadata.
    while (records := await asyncio.to_thread(next, pending, None)) is not None:
        await asyncio.gather(*[await producer.send(topic, value, key) for key, value in records])
    await producer.stop()


def main(client, brokers, topic, scheme):
    arguments = brokers, topic, None if scheme == "default" else scheme
    if client == "confluent-kafka":
        with_confluent_kafka(*arguments)
    elif client == "aiokafka":
        asyncio.run(with_aiokafka(*arguments))
    else:
        with_kafka_python(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])

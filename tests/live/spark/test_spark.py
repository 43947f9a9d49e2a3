"""`kpart.spark` in a real local Spark, on its Kafka source and on Parquet."""

import sys

import kpart
import kpart.spark
import pyarrow.parquet
import pytest
from live.auditing import JAVA, KEYS, ask, audit, write
from live.copying import split_topic
from pyspark.errors import PythonException
from pyspark.sql import functions
from support.manual import example
from support.printed import promised
from support.tables import many_keys


def from_kafka(reader, broker, *topics):
    options = {
        "kafka.bootstrap.servers": broker.address,
        "subscribe": ",".join(topics),
        "includeHeaders": True,
    }
    return reader.format("kafka").options(**options).load()


def test_the_kafka_source_gives_the_report_of_the_live_audit(spark, broker):
    topic = broker.create_topic(6)
    write(broker, topic, KEYS * 2 + [None, b""], JAVA, headers={"service": "shop"})
    write(broker, topic, KEYS[:100], value=None, headers={"service": "billing"})
    ours = kpart.spark.audit(from_kafka(spark.read, broker, topic), 6, by_header="service", redact=True)
    assert ours["verdict"] == "mixed"
    assert ours | {"status": 1} == audit(broker, topic, "--by-header=service", "--redact")


def test_tasks_past_the_memory_cap_give_the_commands_report_and_the_driver_gets_no_summary(spark, tmp_path):
    table, path = many_keys(500_000, 0.001), tmp_path / "topic.parquet"
    pyarrow.parquet.write_table(table.append_column("odd `name`.x", table["offset"]), path)
    frame = spark.read.parquet(str(path)).repartition(2).withColumnRenamed("offset", "Kafka Offset")
    received = []
    with pytest.MonkeyPatch.context() as patch:
        collect = type(frame).collect
        patch.setattr(type(frame), "collect", lambda it: received.extend(collect(it)) or received)
        ours = kpart.spark.audit(frame, 12, max_memory="64M")
    assert (ours["verdict"], ours["estimated"], [it.__fields__ for it in received]) == (
        "mixed",
        True,
        [["report"]],
    )
    assert ours | {"status": 1} == ask("audit", path, "-n12", "--max-memory=64M")


def test_an_empty_frame_is_inconclusive_and_bad_frames_are_refused(spark, broker):
    topics = [split_topic(broker, KEYS[:20]) for _ in range(2)]
    frame = from_kafka(spark.read, broker, *topics)
    assert kpart.spark.audit(frame.limit(0), 6) == kpart.Audit(6).report()
    assert kpart.spark.audit(frame, 6, topic=topics[0])["records"] == 60
    with pytest.raises(PythonException, match="several topics"):
        kpart.spark.audit(frame, 6)
    with pytest.raises(kpart.KpartError, match='no column named "partition"'):
        kpart.spark.audit(frame.drop("partition"), 6)
    with pytest.raises(TypeError, match=r"spark\.read"):
        kpart.spark.audit(from_kafka(spark.readStream, broker, *topics), 6)


def test_the_column_function_places_keys_where_real_clients_did(spark, broker):
    java, rdkafka = broker.create_topic(7), broker.create_topic(7)
    write(broker, java, [*KEYS, b"", None], JAVA)
    write(broker, rdkafka, [*KEYS, b"", None])
    for topic, scheme, unkeyed in [
        (java, "murmur2", [None]),
        (rdkafka, kpart.client("librdkafka"), [None, b""]),
    ]:
        placed = kpart.spark.partition("key", 7, scheme).alias("placed")
        rows = from_kafka(spark.read, broker, topic).select("key", "partition", placed).collect()
        assert len(rows) == len(KEYS) + 2
        assert [it.placed for it in rows] == [None if it.key in unkeyed else it.partition for it in rows]


def test_it_takes_integers_with_nulls_exactly_and_refuses_bad_arguments_on_the_driver(spark, broker):
    ids, topic = [2**62 + it for it in range(50)], broker.create_topic(12)
    write(broker, topic, [it.to_bytes(8) for it in ids], JAVA)
    real = {int.from_bytes(it.key()): it.partition() for it in broker.read(topic)}
    frame = spark.createDataFrame([(it,) for it in [*ids, None]], "id long")
    rows = frame.select("id", kpart.spark.partition(functions.col("id"), 12, key_type="int64")).collect()
    assert dict(map(tuple, rows)) == real | {None: None}
    with pytest.raises(PythonException, match="many encodings"):
        frame.select(kpart.spark.partition("id", 12)).collect()
    with pytest.raises(kpart.KpartError):
        kpart.spark.partition("id", 0)


@pytest.mark.parametrize("name", ["spark-audit", "spark-column"])
def test_the_manuals_examples_print_what_they_say(spark, broker, name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, broker.address, split_topic(broker, KEYS)])
    exec(example(name), {})
    assert capsys.readouterr().out.splitlines() == promised(example(name))

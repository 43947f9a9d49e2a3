"""What an installed package must do on a real broker, however it was installed."""

import json
import re

from live.auditing import JAVA, KEYS, write, writers
from live.waiting import DEADLINE_S
from support.stopping import run_until


def flags(settings):
    return [word for name, value in settings.items() for word in ["-X", f"{name}={value}"]]


def assert_audits_a_live_topic(user, broker, *kpart):
    """Over TLS, with each SASL mechanism that the broker has, and in every compression codec."""
    topic, codecs = broker.create_topic(12), ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        # The value shrinks, or the producer would send it uncompressed.
        write(broker, topic, KEYS, JAVA | {"compression.type": codec}, value=b"value" * 20)
    write(broker, topic, KEYS)
    for settings in broker.secure_config, broker.plain_config:
        done = user.attempt(*kpart, "audit", "-t", topic, "--json", *flags(settings))
        assert (done.returncode, done.stderr) == (1, "")
        report = json.loads(done.stdout)
        assert (report["verdict"], report["records"]) == ("mixed", len(KEYS) * (len(codecs) + 1))
        assert writers(report) == {("murmur2", 12), ("crc32", 12)}


def assert_consumes_in_order(user, broker, *program):
    """`program` is a consumer of the manual, which prints each value."""
    topic, producer = broker.create_topic(3), broker.producer()
    values = {key: [f"value-{key}-{number}" for number in range(100)] for key in "abcdefgh"}
    for row in zip(*values.values(), strict=True):
        for key, value in zip(values, row, strict=True):
            producer.produce(topic, value, key)
    assert producer.flush(DEADLINE_S) == 0

    output = user.folder / "output"
    command = [*program, broker.address, topic]

    def printed():
        return {key: re.findall(rf"value-{key}-\d+", output.read_text()) for key in values}

    run_until(lambda: printed() == values, command, output, cwd=user.folder, env=user.env)
    assert printed() == values

"""The programs in examples/, as they are."""

import contextlib
import json
import random
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.request
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from live.ports import free_port
from live.waiting import DEADLINE_S, wait_until
from support.manual import ROOT


@contextlib.contextmanager
def running(name, *arguments, **options):
    """Ends with kill -9."""
    interpreter = "node" if name.endswith(".mjs") else sys.executable
    process = subprocess.Popen([interpreter, ROOT / "examples" / name, *map(str, arguments)], **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def write(broker, topic, records):
    producer = broker.producer()
    for key, value in records:
        producer.produce(topic, value, key, headers={"source": "test"})
    assert producer.flush(DEADLINE_S) == 0


def has_committed_all(broker, topic, group):
    return broker.committed(group, topic) == broker.end_offsets(topic)


def test_the_bulk_sink_ends_with_each_keys_last_value(broker, tmp_path):
    topic = broker.create_topic(3)
    records = [(b"key-%d" % (number % 700), b"%d" % number) for number in range(20_000)]
    write(broker, topic, records)
    with running("bulk_sink.py", broker.address, topic, tmp_path / "db") as sink:
        wait_until(lambda: has_committed_all(broker, topic, f"{topic}-sink"), "the sink to finish")
        sink.terminate()
        assert sink.wait(DEADLINE_S) == 0
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as database:
        assert dict(database.execute("SELECT * FROM latest")) == dict(records)


def test_consume_and_produce_loses_nothing_across_kills(broker):
    orders, totals, dead = (broker.create_topic(3) for _ in range(3))
    keys, per_key, dice = 40, 500, random.Random(13)
    bad = {(key, dice.randrange(per_key)) for key in range(keys)}
    write(
        broker,
        orders,
        (
            (str(key), f"bad {n}" if (key, n) in bad else json.dumps({"price": 2, "quantity": n}))
            for n in range(per_key)
            for key in range(keys)
        ),
    )
    port = free_port()
    arguments = ("consume_and_produce.py", broker.address, orders, totals, dead, port)

    def produced():
        return sum(broker.end_offsets(totals).values())

    for _ in range(3):
        before = produced()
        with running(*arguments):
            wait_until(lambda before=before: produced() > before, "it to produce")
            time.sleep(dice.uniform(0.2, 1.2))
    assert not has_committed_all(broker, orders, f"{orders}-totals"), "the kills came too late to matter"
    with running(*arguments) as program:
        wait_until(lambda: has_committed_all(broker, orders, f"{orders}-totals"), "it to finish")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/metrics"
        ) as page:
            assert f'kpart_consumer_healthy{{group="{orders}-totals"}} 1.0' in page.read().decode()
        program.terminate()
        assert program.wait(DEADLINE_S) == 0

    # A repeat goes back, and all that followed comes again.
    standing = defaultdict(list)
    for message in broker.read(totals):
        numbers, number = standing[int(message.key())], json.loads(message.value())["total"] // 2
        while numbers and numbers[-1] >= number:
            numbers.pop()
        numbers.append(number)
    assert standing == {key: [n for n in range(per_key) if (key, n) not in bad] for key in range(keys)}

    originals = {(it.partition(), it.offset()): it for it in broker.read(orders)}
    letters = broker.read(dead)
    assert {(int(it.key()), int(it.value().split()[1])) for it in letters} == bad
    for letter in letters:
        headers = {name: value.decode() for name, value in letter.headers()}
        original = originals[int(headers["kpart.partition"]), int(headers["kpart.offset"])]
        assert (original.key(), original.value()) == (letter.key(), letter.value())
        assert (headers["source"], headers["kpart.topic"]) == ("test", orders)
        assert int(headers["kpart.timestamp"]) == original.timestamp()[1]
        assert (
            "this is not an order" in headers["kpart.error"] and "JSONDecodeError" in headers["kpart.error"]
        )


def test_restore_order_stores_each_version_once_and_in_order_across_a_restart(broker, tmp_path):
    topic, producer, dice = broker.create_topic(1), broker.producer(), random.Random(14)
    keys = [b"key-%d" % number for number in range(5)]
    # The second run is first offered numbers that the first one stored.
    for versions in range(1, 11), range(8, 21):
        arrivals = [(key, version) for key in keys for version in versions] * 2
        dice.shuffle(arrivals)
        for key, version in arrivals:
            producer.produce(topic, b"%d" % version, key, headers={"version": str(version)})
        producer.produce(topic, "no version", keys[0])
        assert producer.flush(DEADLINE_S) == 0
        with running(
            "restore_order.py", broker.address, topic, tmp_path / "db", stdout=subprocess.PIPE
        ) as it:
            wait_until(lambda: has_committed_all(broker, topic, f"{topic}-history"), "it to finish")
            it.terminate()
            printed = it.communicate(timeout=DEADLINE_S)[0].decode()
        assert (it.returncode, printed) == (
            0,
            f"late: partition 0, offset {broker.end_offsets(topic)[0] - 1}\n",
        )
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as database:
        stored = database.execute("SELECT * FROM history ORDER BY key, rowid").fetchall()
    assert stored == [(key, version, b"%d" % version) for key in keys for version in range(1, 21)]


def test_post_in_order_keeps_each_keys_order_through_refusals(broker):
    topic, accepted = broker.create_topic(1), defaultdict(list)
    write(broker, topic, ((str(key), f"{key} {number}") for number in range(20) for key in range(5)))
    # Each is refused once, so the record with 400 would be accepted if it were sent again.
    refusals = {(0, 3): 429, (1, 5): 500, (2, 7): 400}

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            key, number = map(int, self.rfile.read(int(self.headers["Content-Length"])).split())
            status = refusals.pop((key, number), 200)
            if status == 200:
                accepted[key].append(number)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"the answer")

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with running("post_in_order.mjs", broker.address, topic, url, stdout=subprocess.PIPE) as program:
            wait_until(lambda: has_committed_all(broker, topic, f"{topic}-post"), "it to finish")
            program.terminate()
            printed = program.communicate(timeout=DEADLINE_S)[0].decode()
        server.shutdown()
    assert program.returncode == 0
    assert accepted == {key: [n for n in range(20) if (key, n) != (2, 7)] for key in range(5)}
    assert "refused: partition 0, offset 37: the answer\n" in printed

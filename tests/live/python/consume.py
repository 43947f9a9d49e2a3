"""consume.py threads|asyncio SETTINGS: the consumer protocol of ../README.md."""

import asyncio
import faulthandler
import json
import logging
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kpart
from kpart.confluent import ConsumerError, OrderedConsumer
from kpart.prometheus import Collector
from prometheus_client import CollectorRegistry, generate_latest

faulthandler.enable()
logging.getLogger("kpart").setLevel(logging.ERROR)
mode, settings = sys.argv[1], json.loads(sys.argv[2])
journal = os.open(settings["journal"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def write(event, key, number):
    os.write(journal, f"{event} {os.getpid()} {key} {number}\n".encode())


def read(message):
    value = json.loads(message.value() or dict(message.headers())["value"])
    return value.get("as") or message.key().decode(), value


def is_missing(value, field):
    return field in value and not os.path.exists(value[field])


def steps(message):
    """Handles a record, and yields each time that it has to sleep."""
    key, value = read(message)
    if consumer.attempt(message) < value.get("ask_until", 0):
        raise kpart.RetryAfter(0.01)
    if consumer.attempt(message) < value.get("hang_until", 0):
        yield 3600
    if value.get("refuse"):
        raise kpart.DeadLetter("told to")
    if consumer.is_late(message):
        write("late", key, value["n"])
    write("start", key, value["n"])
    if "sleep_ms" in value:
        yield value["sleep_ms"] / 1000
    while is_missing(value, "wait_for"):
        yield 0.02
    if is_missing(value, "fail_until"):
        write("fail", key, value["n"])
        raise RuntimeError("not cured yet")
    write("done", key, value["n"])


def batch_steps(messages):
    write("batch", "-", len(messages))
    values = [read(message)[1] for message in messages]
    if len(values) > 1 and any(is_missing(value, "fail_until") or "refuse" in value for value in values):
        raise RuntimeError("the batch is refused whole")
    for message in messages:
        yield from steps(message)


all_steps = batch_steps if "batch" in settings else steps


def handle(message):
    for seconds in all_steps(message):
        time.sleep(seconds)


async def handle_async(message):
    for seconds in all_steps(message):
        await asyncio.sleep(seconds)


def dead_letter(message, _):
    key, value = read(message)
    write("dead", key, value["n"])


def on_assign(partitions):
    write("assigned", "-", len(partitions))


def on_revoke(partitions, lost):
    write("lost" if lost else "revoked", "-", len(partitions))


def operate(folder):
    registry = CollectorRegistry()
    registry.register(Collector(consumer))
    while True:
        (consumer.pause if (folder / "pause").exists() else consumer.resume)()
        health = consumer.health()
        first_line = f"# {health.state} {'healthy' if health.healthy else 'unhealthy'}\n"
        (folder / "report.new").write_bytes(first_line.encode() + generate_latest(registry))
        (folder / "report.new").rename(folder / "report")
        time.sleep(0.1)


def on_notice(notice):
    os.write(2, f"notice {notice.code} {notice.text}\n".encode())
    if notice.code == "cluster_down":
        write("down", "-", 0)


def look_up(_, key):
    lines = (line.split() for line in Path(settings["journal"]).read_bytes().split(b"\n")[:-1])
    return 1 + max((int(n) for event, _, each, n in lines if (event, each) == (b"done", key)), default=0)


def order(by, field=None, lookup=True, **options):
    if by == "timestamp":
        return kpart.ByTimestamp(**options)
    number = field and (lambda message: json.loads(message.value())[field])
    return kpart.BySequence(number=number, lookup=look_up if lookup else None, **options)


passed_on = ["workers", "max_buffered", "max_buffered_bytes", "hot_keys", "dead_letter_after"]
passed_on += ["cluster_down", "drain_timeout_ms", "metadata_bytes", "batch", "poison_wait_ms"]
passed_on += ["handler_timeout_ms", "stuck_after_ms", "order_by", "key_header", "key_name", "across_topics"]
passed_on += ["growth_wait_ms"]
handlers = {"threads": handle, "asyncio": handle_async}
if settings.get("future"):
    pool = ThreadPoolExecutor(16)

    async def delegate(message):
        return asyncio.ensure_future(handle_async(message))

    handlers = {"threads": lambda message: pool.submit(handle, message), "asyncio": delegate}
consumer = OrderedConsumer(
    settings["clusters"],
    [settings["topic"], *settings.get("other_topics", [])],
    handlers[mode],
    order=order(**settings["order"]) if "order" in settings else None,
    move=kpart.Move(*settings["move"]) if "move" in settings else None,
    dead_letter=dead_letter if "dead_letter_after" in settings else None,
    key_function=(lambda message: read(message)[0]) if "key_name" in settings else None,
    on_assign=on_assign if "operator" in settings else None,
    on_revoke=on_revoke if "operator" in settings else None,
    on_notice=on_notice,
    commit_interval_ms=200,
    retry_backoff_max_ms=200,
    **{name: settings[name] for name in passed_on if name in settings},
)
if "operator" in settings:
    threading.Thread(target=operate, args=[Path(settings["operator"])], daemon=True).start()
signal.signal(signal.SIGTERM, lambda *_: consumer.stop())
try:
    consumer.run()
except ConsumerError as error:
    sys.exit(f"error {error.code} {error}")

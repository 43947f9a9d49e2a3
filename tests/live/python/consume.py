"""consume.py threads|asyncio SETTINGS: the consumer protocol of ../README.md."""

import asyncio
import json
import logging
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kpart
from kpart.confluent import ConsumerError, OrderedConsumer

logging.getLogger("kpart").setLevel(logging.ERROR)
mode, settings = sys.argv[1], json.loads(sys.argv[2])
journal = os.open(settings["journal"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def write(event, key, number):
    os.write(journal, f"{event} {os.getpid()} {key} {number}\n".encode())


def steps(message):
    """Handles a record, and yields each time that it has to sleep."""
    key, value = message.key().decode(), json.loads(message.value() or dict(message.headers())["value"])
    if consumer.is_late(message):
        write("late", key, value["n"])
    write("start", key, value["n"])
    if "sleep_ms" in value:
        yield value["sleep_ms"] / 1000
    while "wait_for" in value and not os.path.exists(value["wait_for"]):
        yield 0.02
    if "fail_until" in value and not os.path.exists(value["fail_until"]):
        write("fail", key, value["n"])
        raise RuntimeError("not cured yet")
    write("done", key, value["n"])


def handle(message):
    for seconds in steps(message):
        time.sleep(seconds)


async def handle_async(message):
    for seconds in steps(message):
        await asyncio.sleep(seconds)


def dead_letter(message, _):
    write("dead", message.key().decode(), json.loads(message.value())["n"])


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
passed_on += ["cluster_down", "drain_timeout_ms", "metadata_bytes"]
handlers = {"threads": handle, "asyncio": handle_async}
if settings.get("future"):
    pool = ThreadPoolExecutor(16)

    async def delegate(message):
        return handle_async(message)

    handlers = {"threads": lambda message: pool.submit(handle, message), "asyncio": delegate}
consumer = OrderedConsumer(
    settings["clusters"],
    [settings["topic"]],
    handlers[mode],
    order=order(**settings["order"]) if "order" in settings else None,
    dead_letter=dead_letter if "dead_letter_after" in settings else None,
    on_notice=on_notice,
    commit_interval_ms=200,
    retry_backoff_max_ms=200,
    **{name: settings[name] for name in passed_on if name in settings},
)
signal.signal(signal.SIGTERM, lambda *_: consumer.stop())
try:
    consumer.run()
except ConsumerError as error:
    sys.exit(f"error {error.code} {error}")

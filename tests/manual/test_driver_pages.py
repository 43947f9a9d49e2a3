"""The programs of scheduler.md, and the checkpoint that commit-metadata.md decodes."""

import base64
import json
import re
import subprocess
import zlib

from support.building import build
from support.manual import ROOT, all_blocks, example


def output_of(name, folder):
    return subprocess.check_output(build("c", example(name), folder, "scheduler-compile"), text=True)


def test_the_scheduler_asks_to_join_and_after_a_stop_to_close(tmp_path):
    requests = [json.loads(line) for line in output_of("scheduler-requests", tmp_path).splitlines()]
    assert [each["kind"] for each in requests] == ["connect", "subscribe", "close"]
    assert requests[1]["topics"] == ["orders"]


def test_the_resequencer_puts_numbers_in_order(tmp_path):
    assert output_of("scheduler-resequencer", tmp_path).split() == ["1", "2", "3"]


def leb128(digits):
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(bytes.fromhex(digits)))


def test_the_sample_checkpoint_is_the_cores_and_decodes_as_the_page_says():
    text, layout = (each.code.strip() for each in all_blocks() if each.page == "docs/commit-metadata.md")
    assert f'"{text}"' in (ROOT / "core/src/order/checkpoint/tests.rs").read_text()

    rows = [re.split(r"  +", line) for line in layout.splitlines()]
    body = base64.urlsafe_b64decode(text.removeprefix("kpart2:") + "==")
    assert bytes.fromhex("".join(row[0] for row in rows)) == body
    digits = {row[1]: row[0] for row in rows}
    assert int(digits["scope's hash"], 16) == zlib.crc32(b"\0".join([b"orders", b"3", b"none", b""]))
    assert int(digits["checksum"], 16) == zlib.crc32(body[:-4])

    # Each number is stored as its distance from another.
    values = {}
    for stored, name, value, *_ in (row for row in rows if len(row) > 2):
        base = values.get("base")
        origins = {"base": -1, "released": -1, "frontier": base, "cursor": values.get("cursor", base)}
        values[name] = origins.get(name, 0) + leb128(stored.split()[0])
        assert values[name] == int(value), name
    assert values["cursor"] == 1200

"""Reads tests/vectors/ and the recorded tables. The format is in tests/vectors/README.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parent.parent
VECTORS = TESTS / "vectors"
RECORDED = TESTS / "oracles" / "recorded"


class Placement(NamedTuple):
    """Where a scheme or client puts one key. A partition of None is unkeyed."""

    name: str
    key: bytes | None
    partitions: int
    partition: int | None
    source: str


def decode_key(text: str) -> bytes | None:
    if text == "null":
        return None
    if text == "empty":
        return b""
    unit, _, repeats = text.partition("*")
    return bytes.fromhex(unit) * int(repeats or 1)


def rows(file: str) -> list[dict[str, str]]:
    """The data rows of a vector file such as "hashes.tsv", checked against its declared count."""
    lines = (VECTORS / file).read_bytes().decode().removesuffix("\n").split("\n")
    [declared] = (int(line.removeprefix("# count: ")) for line in lines if line.startswith("# count: "))
    header, *data = (line.split("\t") for line in lines if not line.startswith("#"))
    assert len(data) == declared > 0, f"{file} declares {declared} rows and has {len(data)}"
    return [dict(zip(header, cells, strict=True)) for cells in data]


def placements(file: str) -> Iterator[Placement]:
    """Each cell of "schemes.tsv" or "clients.tsv" that a client could run."""
    for row in rows(file):
        key = decode_key(row["key"])
        for column, cell in row.items():
            if column.isdigit() and cell != "?":
                partition = None if cell == "-" else int(cell)
                yield Placement(row["name"], key, int(column), partition, row["source"])


def recorded() -> Iterator[Placement]:
    """Each cell of the recorded tables that holds a partition, named by its scheme."""
    for path in sorted(RECORDED.glob("*.tsv")):
        if path.name == "runs.tsv":
            continue
        header, *data = (line.split("\t") for line in path.read_text().splitlines())
        for key, *cells in data:
            for count, cell in zip(header[1:], cells, strict=True):
                if cell.isdigit():
                    yield Placement(path.stem, bytes.fromhex(key), int(count), int(cell), path.name)

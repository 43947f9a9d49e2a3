"""Writes tests/vectors/ from the clients' answers. With --check, fails if the files there differ instead."""

import argparse
import csv
import re
import sys
from functools import cache

import runs
from ask import HERE, ask, cite, place, place_or_spread, wire

VECTORS = HERE.parent / "vectors"
COUNTS = [1, 2, 3, 12, 64, 1000, 65537, 2147483647]
PLACEMENT_HEADER = ["name", "key", "source", *map(str, COUNTS)]
# Comparing every recorded key at each count would add minutes and catch nothing more.
CROSS_CHECK_COUNTS = [1000]


def read_table(name):
    with open(HERE / "recorded" / f"{name}.tsv", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


RECORDED_RUNS = {run["client_version_mode"]: run for run in read_table("runs")}
RECORDED_SCHEMES = {run["scheme"]: name for name, run in RECORDED_RUNS.items() if run["source_of_table"]}


@cache
def recording(scheme):
    return {row["key_hex"] or "empty": row for row in read_table(scheme)}


def recorded_cells(scheme, key, counts):
    """A recorded row, with `?` wherever it does not give a partition."""
    row = recording(scheme).get(key, {}) if scheme in RECORDED_SCHEMES else {}
    cells = (row.get(str(count), "?") for count in counts)
    return [cell if cell.isdigit() else "?" for cell in cells]


def keys_for(name):
    table = re.findall(r"^\| `([^`]+)` \| (\w+) \|", (VECTORS / "README.md").read_text("utf-8"), re.MULTILINE)
    return [key for key, schemes in table if schemes == "all" or schemes in name]


def agreed(subject, answers):
    """Takes {source: cells}, and gives the first source that ran the case, with its cells."""
    for column in zip(*answers.values(), strict=True):
        if len(set(column) - {"?"}) > 1:
            details = "".join(f"\n  {source}: {' '.join(cells)}" for source, cells in answers.items())
            sys.exit(f"clients disagree on {subject}:{details}")
    return next(([source, *cells] for source, cells in answers.items() if set(cells) != {"?"}), None)


def scheme_answer(scheme, key, counts):
    asked = runs.SCHEMES.get(scheme, [])
    if key in ("null", "empty"):
        answers = {cite(run): place_or_spread(run, key, counts) for run in asked}
    else:
        asked = asked + runs.SCHEMES_FOR_OTHER_KEYS.get(scheme, [])
        answers = {cite(run): place(run, key, counts) for run in asked}
    answers[f"recorded:{RECORDED_SCHEMES.get(scheme)}"] = recorded_cells(scheme, key, counts)
    return agreed(f"{scheme} for the key {key}", answers)


def scheme_rows():
    for scheme in [*runs.SCHEMES, *sorted(RECORDED_SCHEMES.keys() - runs.SCHEMES.keys())]:
        for key in recording("murmur2"):
            scheme_answer(scheme, key, CROSS_CHECK_COUNTS)
        for key in keys_for(scheme):
            if answer := scheme_answer(scheme, key, COUNTS):
                yield [scheme, key, *answer]


def client_rows():
    for client, run in runs.CLIENTS.items():
        for key in runs.CLIENT_KEYS:
            cells = place_or_spread(run, key, COUNTS)
            if set(cells) != {"?"}:
                yield [client, key, cite(run), *cells]
    for client, name in runs.RECORDED_CLIENTS.items():
        run = RECORDED_RUNS[name]
        for key in runs.CLIENT_KEYS:
            if key == "empty" and run["empty_key"] == "unkeyed":
                yield [client, key, f"recorded:{name}", *["-"] * len(COUNTS)]
            elif key != "null":
                yield [client, key, f"recorded:{name}", *recorded_cells(run["scheme"], key, COUNTS)]


def hash_rows():
    for name, asked in runs.HASHES.items():
        for key in keys_for(name):
            if key != "null":
                # Some clients give the hash as a signed number.
                answers = {cite(run): [f"{int(ask('hash', run, wire(key))) % 2**32:08x}"] for run in asked}
                source, value = agreed(f"the {name} hash of {key}", answers)
                yield [name, key, value, source]


def encoder_rows():
    for run, inputs in runs.ENCODERS.items():
        for text in inputs:
            yield [run.partition("/")[2], text, ask("encode", run, text), cite(run)]


def render(header, rows):
    lines = ["\t".join(row) + "\n" for row in [header, *rows]]
    comments = f"# Written by `make vectors` from real clients. Do not edit.\n# count: {len(lines) - 1}\n"
    return comments + "".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    files = {
        "schemes.tsv": render(PLACEMENT_HEADER, scheme_rows()),
        "clients.tsv": render(PLACEMENT_HEADER, client_rows()),
        "hashes.tsv": render(["hash", "key", "value", "source"], hash_rows()),
        "encoders.tsv": render(["encoder", "input", "bytes", "source"], encoder_rows()),
    }
    for name, text in files.items():
        if not check:
            (VECTORS / name).write_bytes(text.encode())
        elif (VECTORS / name).read_bytes() != text.encode():
            sys.exit(f"tests/vectors/{name} is stale: run `make vectors` and review the diff")
    print(f"{', '.join(files)}: {'up to date' if check else 'written'}")


if __name__ == "__main__":
    main()

"""Audits Parquet files of 2 and 20 million records on a local Spark, beside the command and kpart.audit."""

import json
import os
import sys
import tempfile
from pathlib import Path

import kpart
import pyarrow
import pyarrow.compute
import pyarrow.parquet
from support.spark import environment

from dumps import measure

SIZES = [2_000_000, 20_000_000]
RECORDS_PER_KEY = 4
PARTITIONS = 12
STRETCH = 250_000
# Of the last quarter of the records, one in this many comes from a second writer.
STRAY_ONE_IN = 50
DRIVER = str(Path(__file__).with_name("driver.py"))
ARROW = """
import json, sys, kpart, pyarrow, pyarrow.parquet
file = pyarrow.parquet.ParquetFile(sys.argv[1])
batches = pyarrow.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
print(json.dumps(kpart.audit(batches, 12)))
"""


def stretch(start: int, records: int) -> pyarrow.Table:
    numbers = range(start, start + STRETCH)
    keys = pyarrow.array(b"customer-%012d" % (it * 7919 % (records // RECORDS_PER_KEY)) for it in numbers)
    is_stray = pyarrow.array(it % STRAY_ONE_IN == 0 and 4 * it >= 3 * records for it in numbers)
    placed = [kpart.partition_many(keys, PARTITIONS, scheme) for scheme in ["crc32", "murmur2"]]
    return pyarrow.table(
        {
            "key": keys,
            "value": [b'{"order":%d,"status":"paid"}' % it for it in numbers],
            "topic": ["orders"] * STRETCH,
            "partition": pyarrow.compute.if_else(is_stray, *placed),
            "offset": numbers,
            "timestamp": pyarrow.array(
                (1_790_000_000_000 + it for it in numbers), pyarrow.timestamp("ms", "UTC")
            ),
        }
    )


def compare(folder: str, records: int) -> dict[str, float]:
    path = f"{folder}/topic.parquet"
    with pyarrow.parquet.ParquetWriter(path, stretch(0, records).schema) as file:
        for start in range(0, records, STRETCH):
            file.write_table(stretch(start, records))
    command = measure([sys.executable, "-m", "kpart", "audit", path, f"-n{PARTITIONS}", "--json"], 1)
    arrow = measure([sys.executable, "-c", ARROW, path], 0)
    spark = json.loads(measure([sys.executable, DRIVER, path, str(PARTITIONS)], 0).output)
    expected, report = json.loads(command.output), spark.pop("report")
    if not (report == expected == json.loads(arrow.output)) or report["records"] != records:
        sys.exit(f"the reports of {records} records differ: Spark's verdict is {report['verdict']}")
    if spark["tasks"] < 4:
        sys.exit(f"Spark read the file in only {spark['tasks']} partitions")
    print(f"{records} records in {spark['tasks']} Spark partitions: {report['verdict']}", file=sys.stderr)
    seconds = {"command": command.seconds, "arrow": arrow.seconds, "spark": spark["seconds"]}
    return {name: records / it for name, it in seconds.items()} | {it: spark[it] for it in ["driver", "jvm"]}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(environment(folder))
        small, large = ({name: f"{it:.0f}" for name, it in compare(folder, size).items()} for size in SIZES)
    command, tenth = "kpart audit on the same file", "kpart on a tenth of it"
    two, twenty = "2 million records", "20 million records"
    for row in [
        (f"kpart.audit on Arrow, {twenty}", large["arrow"], command, large["command"], "records/s", ""),
        (f"Spark, {two}", small["spark"], command, small["command"], "records/s", ""),
        (f"Spark, {twenty}", large["spark"], command, large["command"], "records/s", ""),
        (
            f"Spark, {twenty}: the driver's Python",
            large["driver"],
            tenth,
            small["driver"],
            "MB",
            "ratio<=1.1",
        ),
        (f"Spark, {twenty}: the JVM, with both executors", large["jvm"], tenth, small["jvm"], "MB", ""),
    ]:
        print(*row, sep="\t")


if __name__ == "__main__":
    main()

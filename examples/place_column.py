"""Prints a CSV file with two more columns: each key's partition under Java, and under librdkafka.

Run it with Polars installed: python place_column.py FILE KEY_COLUMN PARTITION_COUNT
"""

import sys

import kpart
import polars as pl

path, column, count = sys.argv[1:]

# Every column is read as text, because "007" and "7" are different keys.
rows = pl.read_csv(path, infer_schema=False)
placed = rows.with_columns(
    java=kpart.partition_many(pl.col(column), int(count), "murmur2"),
    librdkafka=kpart.partition_many(pl.col(column), int(count), "librdkafka"),
)
print(placed.write_csv(), end="")

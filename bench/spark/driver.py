"""Audits one Parquet file on Spark, and prints the report with its cost."""

import json
import os
import re
import sys
import time
from pathlib import Path

import kpart.spark
from pyspark.sql import SparkSession

TASKS = 8


def peak_megabytes(process: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024 / 1e6


def main(path: str, partitions: str) -> None:
    split = os.path.getsize(path) // TASKS + 1
    spark = SparkSession.builder.config("spark.sql.files.maxPartitionBytes", split).getOrCreate()
    frame = spark.read.parquet(path)
    start = time.perf_counter()
    report = kpart.spark.audit(frame, int(partitions))
    seconds = time.perf_counter() - start
    [jvm] = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    memory = {"driver": peak_megabytes(os.getpid()), "jvm": peak_megabytes(int(jvm))}
    print(json.dumps({"report": report, "seconds": seconds, "tasks": frame.rdd.getNumPartitions(), **memory}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`kpart.spark.audit` where every task's summary has its full size, under Spark's default heap."""

import kpart.spark
from pyspark.sql import functions

RECORDS = 24_000_000


def test_two_dozen_full_summaries_are_merged(spark):
    key = functions.concat(functions.lit("customer-"), functions.col("id").cast("string"))
    frame = spark.range(0, RECORDS, 1, 24).select(key.alias("key"), functions.col("id").alias("offset"))
    report = kpart.spark.audit(frame.withColumn("partition", functions.crc32("key") % 12), 12)
    assert (report["verdict"], report["records"], report["estimated"]) == ("consistent", RECORDS, True)
    assert report["writers"][0]["schemes"][0] == "crc32"

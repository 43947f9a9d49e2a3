"""The settings that keep a local Spark on loopback, and in one folder."""

import shlex
import sys
from pathlib import Path

from support.manual import ROOT


def environment(folder: Path | str) -> dict[str, str]:
    """Its class path has Spark's Kafka source."""
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.log.level": "ERROR",
        "spark.local.dir": folder,
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.jars": ",".join(map(str, (ROOT / ".tools/spark-kafka").glob("*.jar"))),
    }
    arguments = [word for name, value in settings.items() for word in ["--conf", f"{name}={value}"]]
    return {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": shlex.join([*arguments, "pyspark-shell"]),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }

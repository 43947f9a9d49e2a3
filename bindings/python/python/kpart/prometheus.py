"""An ordered consumer's metrics for prometheus_client: `REGISTRY.register(Collector(consumer))`."""

import json
from collections.abc import Iterable
from typing import Any

from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from .confluent import OrderedConsumer

__all__ = ["Collector"]

_FAMILIES = {"gauge": GaugeMetricFamily, "counter": CounterMetricFamily, "histogram": HistogramMetricFamily}


class Collector(registry.Collector):
    """Reads the consumers at each scrape. They must be in different groups, since that is their label."""

    def __init__(self, *consumers: OrderedConsumer) -> None:
        self._consumers = consumers

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Any] = {}
        for consumer in self._consumers:
            for metric in json.loads(consumer._scheduler.metrics()):
                empty = _FAMILIES[metric["kind"]](metric["name"], metric["help"], labels=metric["labels"])
                family = families.setdefault(metric["name"], empty)
                for sample in metric["samples"]:
                    buckets = [(str(bound), count) for bound, count in sample["buckets"]]
                    counts = [[*buckets, ("+Inf", sample["count"])]] if buckets else []
                    family.add_metric(sample["labels"], *counts, sample["value"])
        return families.values()

/** An ordered consumer's metrics for prom-client. */
import { type Metric as Registered, register, type Registry } from "prom-client";
import type { OrderedConsumer } from "./consumer";
import type { Metric } from "./consumer/scheduler";

/** Has the registry read the consumers at each scrape. They must be in different groups, which is their label. */
export function registerMetrics(
  consumers: OrderedConsumer | readonly OrderedConsumer[],
  registry: Registry = register,
): void {
  let snapshot: Metric[] | undefined;
  // A scrape asks for every metric in one turn of the event loop, and a snapshot walks every buffered record.
  const read = (): Metric[] => {
    if (!snapshot) setImmediate(() => (snapshot = undefined));
    return (snapshot ??= [consumers].flat().flatMap((consumer) => consumer.metrics()));
  };
  for (const { name, help, kind } of new Map(read().map((metric) => [metric.name, metric])).values()) {
    const get = () => {
      const values = read().flatMap((metric) => (metric.name === name ? valuesOf(metric) : []));
      return Promise.resolve({ name, help, type: kind, aggregator: "sum", values });
    };
    // prom-client's own classes cannot be set to a count or a histogram that is kept elsewhere.
    registry.registerMetric({ name, get, reset() {} } as unknown as Registered);
  }
  snapshot = undefined;
}

function valuesOf({ name, kind, labels: names, samples }: Metric): object[] {
  return samples.flatMap(({ labels: values, value, count, buckets }): object[] => {
    const labels = Object.fromEntries(names.map((label, place) => [label, values[place]]));
    if (kind !== "histogram") return [{ labels, value }];
    return [
      ...[...buckets, ["+Inf", count]].map(([le, upTo]) => ({
        metricName: `${name}_bucket`,
        labels: { ...labels, le },
        value: upTo,
      })),
      { metricName: `${name}_sum`, labels, value },
      { metricName: `${name}_count`, labels, value: count },
    ];
  });
}

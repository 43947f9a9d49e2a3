import { badArgument, checkTopics } from "../errors";
import { Driver } from "./driver";
import type { ConsumerOptions } from "./option-table";
import { checkOptions, createScheduler, settingsOf } from "./options";
import type { Metric, Scheduler } from "./scheduler";
import type { BatchHandler, ClusterConfig, Handler, Health, Stats, TopicPartition } from "./types";

/** Handles records in parallel, and each key's one at a time and in order. Delivery is at least once. */
export class OrderedConsumer {
  readonly #scheduler: Scheduler;
  readonly #driver: Driver;

  /** For several clusters `config` is a list, the home cluster first. */
  constructor(
    config: ClusterConfig | readonly ClusterConfig[],
    topics: readonly string[],
    handler: BatchHandler,
    options: ConsumerOptions & { batch: number },
  );
  constructor(
    config: ClusterConfig | readonly ClusterConfig[],
    topics: readonly string[],
    handler: Handler,
    options?: ConsumerOptions,
  );
  constructor(
    config: ClusterConfig | readonly ClusterConfig[],
    topics: readonly string[],
    handler: Handler | BatchHandler,
    options: ConsumerOptions = {},
  ) {
    checkTopics(topics);
    if (topics.length === 0) throw badArgument("topics is empty");
    if (topics.some((topic) => topic.startsWith("^")))
      throw badArgument("topics must be names, not patterns");
    if (typeof handler !== "function") throw badArgument("handler must be a function");
    checkOptions(options);
    const [clusters, names] = [[config].flat().map(settingsOf), [...new Set(topics)]];
    this.#scheduler = createScheduler(clusters, names, options);
    this.#driver = new Driver(this.#scheduler, clusters, names, handler, { ...options });
  }

  /** Consumes until `stop`, or rejects with an error whose `code` says why it cannot go on. A consumer runs once. */
  run(): Promise<void> {
    return this.#driver.run();
  }

  /** Starts no more handlers. `run` resolves once the running ones are finished and committed. */
  stop(): void {
    this.#driver.command({ kind: "stop" });
  }

  /** Starts no more handlers, of these partitions or of any, until `resume`. It stays in its group. */
  pause(partitions?: readonly TopicPartition[]): void {
    this.#driver.command({ kind: "pause", partitions: checked(partitions) });
  }

  /** Takes back `pause`, for these partitions or for all. */
  resume(partitions?: readonly TopicPartition[]): void {
    this.#driver.command({ kind: "resume", partitions: checked(partitions) });
  }

  /** What the consumer is doing, and whether it is alive. It is for a liveness probe. */
  health(): Health {
    return JSON.parse(this.#scheduler.health()) as Health;
  }

  /** @internal */
  metrics(): Metric[] {
    return JSON.parse(this.#scheduler.metrics()) as Metric[];
  }

  /** Counters, each partition's offsets, the hot and stuck keys, and the disorder seen. */
  stats(): Stats {
    return JSON.parse(this.#scheduler.stats(), (_, value: unknown) => camelCased(value)) as Stats;
  }
}

function checked(partitions?: readonly TopicPartition[]): TopicPartition[] | undefined {
  return partitions?.map(({ topic, partition }) => {
    if (typeof topic === "string" && Number.isInteger(partition)) return { topic, partition };
    throw badArgument('partitions must be a list such as [{ topic: "orders", partition: 0 }]');
  });
}

function camelCased(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const rename = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [rename(name), field]));
}

import { badArgument, checkTopics } from "../errors";
import { Driver } from "./driver";
import { checkOptions, createScheduler, settingsOf } from "./options";
import type { Scheduler } from "./scheduler";
import type { ClusterConfig, ConsumerOptions, Handler, Stats } from "./types";

/** Handles records in parallel, and each key's one at a time and in order. Delivery is at least once. */
export class OrderedConsumer {
  readonly #scheduler: Scheduler;
  readonly #driver: Driver;

  /** For several clusters `config` is a list, the home cluster first. */
  constructor(
    config: ClusterConfig | readonly ClusterConfig[],
    topics: readonly string[],
    handler: Handler,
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
    this.#driver.stop();
  }

  /** Counters, each partition's offsets, the hot and stuck keys, and the disorder seen. */
  stats(): Stats {
    return JSON.parse(this.#scheduler.stats(), (_, value: unknown) => camelCased(value)) as Stats;
  }
}

function camelCased(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const rename = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [rename(name), field]));
}

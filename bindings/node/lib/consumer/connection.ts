// kafkajs's connections to one cluster, without its consumer loop. That loop cannot wait for handlers before it
// rejoins, retries a commit under a later generation, and reads only partitions that a group assigned.
import { type Assigner, type Broker, type Cluster, Kafka, type Logger, PartitionAssigners } from "kafkajs";
import { failure } from "../errors";
import type { Settings } from "./options";
import { type Source, UNKNOWN } from "./scheduler";

/** @internal Who a commit comes from. */
export interface Member {
  memberId: string;
  groupGenerationId: number;
}

/** @internal */
export interface Stored {
  offset: number;
  metadata: string;
}

/** @internal */
export interface Cause extends Error {
  /** The broker's name for the error. */
  type?: string;
  retriable?: boolean;
  topic?: string;
  partition?: number;
}

/** @internal How long to wait before trying a failed request again. */
export const RETRY_MS = 250;

const HOPELESS =
  /^KafkaJS(SASLAuthenticationError|NotImplemented|ServerDoesNotSupportApiKey|UnsupportedMagic)/;

/** @internal The error under kafkajs's retry wrappers. */
export function causeOf(error: unknown): Cause {
  const { name, cause } = error as Error;
  return name.startsWith("KafkaJS") && cause instanceof Error ? causeOf(cause) : (error as Cause);
}

/** @internal Whether trying again cannot help: a refusal by the broker or by kpart, or a missing codec. */
export function isFatal(cause: Cause): boolean {
  if (cause.name === "KafkaJSProtocolError") return !cause.retriable && cause.type !== "UNKNOWN";
  const code = (cause as { code?: string }).code;
  return HOPELESS.test(cause.name) || code === "unknown_topic" || code === "partition_counts_differ";
}

/** @internal */
export class Connection {
  readonly cluster: Cluster;
  readonly logger: Logger;
  readonly assigners: Assigner[];
  #coordinator: Broker | undefined;
  #refreshing: Promise<void> | undefined;
  #stale = true;
  #sawTopics = false;
  #closed = false;

  constructor(
    readonly settings: Settings,
    readonly topics: readonly string[],
    private readonly onReachable: (reachable: boolean) => void = () => {},
  ) {
    const { groupId, partitionAssigners = [PartitionAssigners.roundRobin] } = settings;
    // The callers retry for good, so retries here would only delay the news of an outage.
    const kafka = new Kafka({ retry: { retries: 1 }, ...settings });
    let context!: Parameters<(typeof partitionAssigners)[number]>[0];
    kafka.consumer({
      allowAutoTopicCreation: false,
      ...settings,
      // An assigner is how kafkajs hands out its Cluster.
      partitionAssigners: [(given) => PartitionAssigners.roundRobin((context = given))],
    });
    this.cluster = context.cluster;
    this.logger = kafka.logger().namespace("kpart");
    this.assigners = partitionAssigners.map((create) => create({ ...context, groupId }));
  }

  /** Connects if need be. After any failure, the next request first learns the leaders anew. */
  async request<T>(send: () => Promise<T> | T): Promise<T> {
    try {
      if (this.#stale) await this.refresh();
      else await this.cluster.refreshMetadataIfNecessary();
      return await send();
    } catch (error) {
      this.#stale = true;
      this.#coordinator = undefined;
      throw causeOf(error);
    } finally {
      // kafkajs reconnects for a request that was under way.
      if (this.#closed) await this.close();
    }
  }

  toCoordinator<T>(send: (coordinator: Broker) => Promise<T>): Promise<T> {
    return this.request(async () => {
      if (!this.#coordinator?.isConnected()) {
        this.#coordinator = await this.cluster.findGroupCoordinator({ groupId: this.settings.groupId });
      }
      return send(this.#coordinator);
    });
  }

  refresh(): Promise<void> {
    return (this.#refreshing ??= this.#fetchMetadata().finally(() => (this.#refreshing = undefined)));
  }

  async #fetchMetadata(): Promise<void> {
    if (this.#closed) throw new Error("the consumer has stopped");
    try {
      await this.cluster.connect();
      await this.cluster.addMultipleTargetTopics([...this.topics]);
      await this.cluster.refreshMetadata();
    } catch (error) {
      const cause = causeOf(error);
      if (cause.type === "UNKNOWN_TOPIC_OR_PARTITION" && !this.#sawTopics) {
        const names = this.topics.map((topic) => JSON.stringify(topic)).join(" or ");
        throw failure("unknown_topic", `topic ${names} does not exist`, { cause });
      }
      if (!cause.type && !isFatal(cause)) this.onReachable(false);
      throw cause;
    }
    [this.#stale, this.#sawTopics] = [false, true];
    this.onReachable(true);
  }

  /** Each topic's partition count, as last fetched. */
  partitionCounts(): number[] {
    return this.topics.map((topic) => this.cluster.findTopicPartitionMetadata(topic).length);
  }

  /** For each topic, the brokers that lead its partitions, as last fetched. */
  leaders(): Map<number, string>[] {
    if (!this.#sawTopics || this.#closed) return [];
    return this.topics.map((topic) => {
      const led = this.cluster.findTopicPartitionMetadata(topic).filter(({ leader }) => leader >= 0);
      return new Map(led.map(({ partitionId, leader }) => [partitionId, String(leader)]));
    });
  }

  /** The group's offset and metadata for each source. */
  async stored(sources: Source[]): Promise<Stored[]> {
    const request = { groupId: this.settings.groupId, topics: this.byTopic(sources, () => ({ offset: "" })) };
    const { responses } = await this.toCoordinator((coordinator) => coordinator.offsetFetch(request));
    return this.#pick(sources, responses).map((found) => ({
      offset: Math.max(Number(found.offset), UNKNOWN),
      metadata: (found as { metadata?: string | null }).metadata ?? "",
    }));
  }

  /** Each source's first offset, or the offset past its last readable record. */
  async edges(sources: Source[], fromBeginning: boolean): Promise<number[]> {
    const topics = this.byTopic(sources, () => ({})).map((topic) => ({ ...topic, fromBeginning }));
    const offsets = await this.request(async () =>
      this.#pick(sources, await this.cluster.fetchTopicsOffset(topics)),
    );
    return offsets.map(({ offset }) => Number(offset));
  }

  /** Sources in the nested form that requests take. */
  byTopic<S extends Source, F>(sources: S[], fields: (source: S) => F) {
    const topics = this.topics.map((topic) => ({ topic, partitions: [] as (F & { partition: number })[] }));
    for (const source of sources) {
      topics[source.topic].partitions.push({ partition: source.partition, ...fields(source) });
    }
    return topics.filter(({ partitions }) => partitions.length > 0);
  }

  #pick<P extends { partition: number }>(
    sources: Source[],
    answer: { topic: string; partitions: P[] }[],
  ): P[] {
    const answers = new Map<string, P>();
    for (const { topic, partitions } of answer) {
      for (const entry of partitions) answers.set(`${topic}[${entry.partition}]`, entry);
    }
    return sources.map(({ topic, partition }) => {
      const name = `${this.topics[topic]}[${partition}]`;
      const found = answers.get(name);
      if (!found) throw new Error(`the broker's answer leaves out ${name}`);
      return found;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.cluster.disconnect().catch(() => {});
  }
}

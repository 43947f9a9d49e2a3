// kafkajs's connections to one cluster, without its consumer loop. That loop cannot wait for handlers before it
// rejoins, retries a commit under a later generation, and reads only partitions that a group assigned.
import {
  type Broker,
  type BrokerMetadata,
  type Cluster,
  Kafka,
  type Logger,
  PartitionAssigners,
} from "kafkajs";
import type { Settings } from "./options";
import type { ClientError, Place } from "./scheduler";

// librdkafka's codes, for failures that Kafka has none for.
const TRANSPORT = -195;
const BAD_COMPRESSION = -198;
const TIMED_OUT = -185;
const CODES: Record<string, number> = {
  KafkaJSSASLAuthenticationError: 58,
  KafkaJSNotImplemented: -170,
  KafkaJSUnsupportedMagicByteInMessageSet: -170,
  KafkaJSServerDoesNotSupportApiKey: -150,
  KafkaJSConnectionError: TRANSPORT,
  KafkaJSConnectionClosedError: TRANSPORT,
  KafkaJSRequestTimeoutError: TIMED_OUT,
  KafkaJSLockTimeout: TIMED_OUT,
};
// kafkajs's table of Kafka's errors.
// eslint-disable-next-line @typescript-eslint/no-require-imports -- it has no types
const { createErrorFromCode } = require("kafkajs/src/protocol/error") as {
  createErrorFromCode: (code: number) => Error;
};

/** @internal The error under kafkajs's retry wrappers. */
export function errorOf(thrown: unknown): ClientError {
  const { name, message, cause, code } = Object(thrown) as Partial<Error> & { code?: unknown };
  if (name?.startsWith("KafkaJS") && cause instanceof Error) return errorOf(cause);
  const otherwise = String(code).startsWith("Z_") ? BAD_COMPRESSION : (CODES[name ?? ""] ?? -1);
  return { code: typeof code === "number" ? code : otherwise, text: message ?? String(thrown) };
}

/** @internal */
export function errorWithCode(code: number | undefined): ClientError | undefined {
  return code ? { code, text: createErrorFromCode(code).message } : undefined;
}

/** @internal */
export function within<T>(milliseconds: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timeout = Object.assign(new Error("the broker did not answer in time"), { code: TIMED_OUT });
    const timer = setTimeout(reject, milliseconds, timeout).unref();
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** @internal Partitions in the nested form that requests take. */
export function byTopic<P extends Place, F>(places: readonly P[], fields: (place: P) => F) {
  const topics = new Map<string, (F & { partition: number })[]>();
  for (const place of places) {
    const entry = { partition: place.partition, ...fields(place) };
    if (!topics.get(place.topic)?.push(entry)) topics.set(place.topic, [entry]);
  }
  return [...topics].map(([topic, partitions]) => ({ topic, partitions }));
}

interface Response {
  decode(raw: Buffer): unknown;
  parse(data: unknown): unknown;
}
type Lookup = (...api: unknown[]) => (request: unknown) => { response: Response };

/** @internal The same broker, with its responses read another way. */
export function reading(broker: Broker, change: (usual: Response) => Partial<Response>): Broker {
  const lookupRequest: Lookup =
    (...api) =>
    (fields) => {
      const protocol = (broker as Broker & { lookupRequest: Lookup }).lookupRequest(...api)(fields);
      return { ...protocol, response: { ...protocol.response, ...change(protocol.response) } };
    };
  return Object.create(broker, { lookupRequest: { value: lookupRequest } }) as Broker;
}

/** @internal kafkajs throws a whole answer away if one partition has an error. This broker keeps it. */
export function lenient(broker: Broker): Broker {
  return reading(broker, () => ({ parse: (data) => data }));
}

interface Internals {
  targetTopics: Set<string>;
  brokerPool: { createBroker: (options: unknown) => Broker; metadata: BrokerMetadata | null };
}

/** @internal */
export class Connection {
  readonly cluster: Cluster & Internals;
  readonly logger: Logger;
  #coordinator: Broker | undefined;
  #refreshing: Promise<void> | undefined;
  #stale = true;
  #closed = false;

  constructor(
    readonly settings: Settings,
    topics: readonly string[],
  ) {
    // The scheduler retries, so retries here would only delay the news of an outage.
    const kafka = new Kafka({ retry: { retries: 1 }, ...settings });
    let cluster!: Cluster & Internals;
    kafka.consumer({
      allowAutoTopicCreation: false,
      ...settings,
      // An assigner is how kafkajs hands out its Cluster.
      partitionAssigners: [
        (given) => PartitionAssigners.roundRobin(((cluster = given.cluster as never), given)),
      ],
    });
    const { createBroker } = cluster.brokerPool;
    cluster.brokerPool.createBroker = (options) => {
      const broker = createBroker(options);
      return Object.assign(broker, { metadata: broker.metadata.bind(lenient(broker)) });
    };
    cluster.targetTopics = new Set(topics);
    this.cluster = cluster;
    this.logger = kafka.logger();
  }

  /** Connects if need be. After any failure, the next request first learns the leaders anew. */
  async request<T>(send: () => Promise<T> | T): Promise<T> {
    try {
      if (this.#stale)
        await (this.#refreshing ??= this.#refresh().finally(() => (this.#refreshing = undefined)));
      return await send();
    } catch (error) {
      this.forget();
      throw error;
    } finally {
      // kafkajs reconnects for a request that was under way.
      if (this.#closed) await this.close();
    }
  }

  /** What is known of the leaders and the coordinator may be out of date. */
  forget(): void {
    [this.#stale, this.#coordinator] = [true, undefined];
  }

  async #refresh(): Promise<void> {
    if (this.#closed) throw new Error("the consumer has stopped");
    await this.cluster.connect();
    await this.cluster.refreshMetadata();
    this.#stale = false;
  }

  /** Learns the leaders anew. */
  refresh(): Promise<void> {
    this.#stale = true;
    return this.request(() => {});
  }

  /** Each partition's leader or -1, and the topic's error, as last fetched. */
  topic(name: string): { leaders: number[]; error?: ClientError } {
    const found = this.cluster.brokerPool.metadata?.topicMetadata.find(({ topic }) => topic === name);
    const leaders: number[] = [];
    for (const { partitionId, leader } of found?.partitionMetadata ?? []) leaders[partitionId] = leader;
    return { leaders, error: errorWithCode(found?.topicErrorCode) };
  }

  /** Partitions without a known leader come under undefined. */
  byLeader<P extends Place>(places: Iterable<P>): Map<number | undefined, P[]> {
    const [topics, groups] = [new Map<string, number[]>(), new Map<number | undefined, P[]>()];
    for (const place of places) {
      if (!topics.has(place.topic)) topics.set(place.topic, this.topic(place.topic).leaders);
      const known = topics.get(place.topic)![place.partition];
      const leader = known >= 0 ? known : undefined;
      if (!groups.get(leader)?.push(place)) groups.set(leader, [place]);
    }
    return groups;
  }

  toLeader<T>(leader: number | undefined, send: (broker: Broker) => Promise<T>): Promise<T> {
    return this.request(async () => send(await this.cluster.findBroker({ nodeId: String(leader) })));
  }

  toCoordinator<T>(send: (coordinator: Broker) => Promise<T>): Promise<T> {
    return this.request(async () => {
      const known = this.#coordinator?.isConnected() ? this.#coordinator : undefined;
      const coordinator =
        known ?? (await this.cluster.findGroupCoordinator({ groupId: this.settings.groupId }));
      return send((this.#coordinator = coordinator));
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.cluster.disconnect().catch(() => {});
  }
}

/** The adapter for node-rdkafka and @confluentinc/kafka-javascript, which have no working partitioner hook. */
import type { EventEmitter } from "node:events";
import { CountCache, type CountListeners } from "./counts";
import { badArgument, checkMilliseconds, checkTopics, failure, refuseUnknownOptions } from "./errors";
import { partition, type Scheme } from "./index";

export interface PartitionerOptions extends CountListeners {
  /** A scheme or a client. Default: "murmur2", as in Java. */
  scheme?: Scheme;
  /** Topics whose partition counts are fetched now and then kept fresh. */
  topics?: readonly string[];
  /** Counts, by topic, to use whatever the cluster says. */
  pinned?: Readonly<Record<string, number>>;
  /** How often counts are refreshed. Default: 10,000. */
  refreshMs?: number;
  /** How long one metadata request may take. Default: 10,000. */
  timeoutMs?: number;
}

export interface PartitionCounts {
  /** The count in use for a topic. */
  get(topic: string): number;
  /** Fetches one more topic's count, and keeps it fresh. */
  addTopic(topic: string): Promise<void>;
}

type Produce = (
  topic: string,
  partition: unknown,
  value: unknown,
  key: unknown,
  ...rest: unknown[]
) => unknown;
type Metadata = { topics: { name: string; partitions: unknown[] }[] };

interface Client extends EventEmitter {
  produce: Produce;
  /** A HighLevelProducer calls this after its serializers, so only here is the key what gets sent. */
  _oldProduce?: Produce;
  defaultPartition: number;
  isConnected(): boolean;
  getMetadata(options: object, done: (error: Error | null, metadata: Metadata) => void): void;
}

const OPTIONS = ["scheme", "topics", "pinned", "refreshMs", "timeoutMs", "onChange", "onRefreshError"];
const UNASSIGNED = -1;
const adapted = new WeakSet<Client>();

/** Makes a connected producer place keyed records by a scheme. Await it before the first send. */
export async function usePartitioner(
  producer: object,
  options: PartitionerOptions,
): Promise<PartitionCounts> {
  refuseUnknownOptions(options, OPTIONS);
  const { scheme = "murmur2", topics = [], pinned = {}, refreshMs = 10_000, timeoutMs = 10_000 } = options;
  checkMilliseconds("refreshMs", refreshMs);
  checkMilliseconds("timeoutMs", timeoutMs);
  checkTopics(topics);
  if (typeof pinned !== "object" || !pinned)
    throw badArgument("pinned must map topics to counts: { orders: 12 }");
  // A bad scheme or count fails here, not at the first send.
  for (const count of [1, ...Object.values(pinned)]) partition(null, count, scheme);

  const client = connectedClient(producer);
  const fetch = (topic: string) => fetchCount(client, topic, timeoutMs);
  const counts = new CountCache(fetch, new Map(Object.entries(pinned)), refreshMs, options);
  for (const topic of topics) await counts.add(topic);

  placeRecords(client, scheme, counts);
  counts.start();
  client.on("disconnected", () => counts.stop()).on("ready", () => counts.start());
  return { get: (topic) => counts.get(topic), addTopic: (topic) => counts.add(topic) };
}

function connectedClient(producer: object): Client {
  // Confluent's promise API wraps a producer like node-rdkafka's, and makes it in connect().
  const wrapper = producer as { _getInternalClient?: () => Client | null } | null;
  const client = wrapper?._getInternalClient ? wrapper._getInternalClient() : (producer as Client | null);
  if (typeof client?.produce !== "function" || !client.isConnected()) {
    throw badArgument("expected a connected producer of node-rdkafka or @confluentinc/kafka-javascript");
  }
  return client;
}

function fetchCount(client: Client, topic: string, timeout: number): Promise<number> {
  const name = JSON.stringify(topic);
  return new Promise((resolve, reject) => {
    client.getMetadata({ topic, timeout, allTopics: false }, (cause, metadata) => {
      if (cause) {
        return reject(failure("no_metadata", `no metadata for topic ${name}: ${cause.message}`, { cause }));
      }
      // These clients drop the topic's error code, and show such a topic with no partitions.
      const count = metadata.topics.find((entry) => entry.name === topic)?.partitions.length;
      if (count) resolve(count);
      else reject(failure("unknown_topic", `topic ${name} does not exist, or this client may not see it`));
    });
  });
}

function placeRecords(client: Client, scheme: Scheme, counts: CountCache): void {
  if (adapted.has(client)) throw badArgument("this producer already has a kpart partitioner");
  adapted.add(client);
  const method = client._oldProduce ? "_oldProduce" : "produce";
  const produce = (client._oldProduce ?? client.produce).bind(client);
  client[method] = (topic, chosen, value, key, ...rest) => {
    const sent = wireKey(key);
    let target = chosen ?? client.defaultPartition;
    if (Number(target) < 0 && sent !== null) {
      target = partition(sent, counts.get(topic), scheme) ?? UNASSIGNED;
    }
    return produce(topic, target, value, sent, ...rest);
  };
}

/** The key in a form that the client sends unchanged. */
function wireKey(key: unknown): string | Buffer | null {
  if (key === null || key === undefined) return null;
  if (ArrayBuffer.isView(key)) {
    // An empty Buffer may have no address, and would then be sent as a null key.
    return key.byteLength === 0 ? "" : Buffer.from(key.buffer, key.byteOffset, key.byteLength);
  }
  // eslint-disable-next-line @typescript-eslint/no-base-to-string -- the client does the same
  const text = String(key);
  // The client would cut a string at its first NUL.
  return text.includes("\0") ? Buffer.from(text) : text;
}

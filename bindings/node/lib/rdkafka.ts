/** The adapter for node-rdkafka and @confluentinc/kafka-javascript, which have no working partitioner hook. */
import { setTimeout as sleep } from "node:timers/promises";
import { ruleId } from "./catalog";
import { badArgument, checkMilliseconds, checkTopics, failure, refuseUnknownOptions } from "./errors";
import { native } from "./native";
import {
  type Client,
  clientError,
  codeOf,
  CODES,
  connectedClient,
  failsQueuedRecords,
  type Produce,
  type Timed,
} from "./rdkafka-client";
import { type CountListeners, Routing } from "./routing";
import type { Scheme } from "./types";

export interface PartitionerOptions extends CountListeners {
  /** A scheme or a client. Default: "murmur2", as in Java. */
  scheme?: Scheme;
  /** Topics whose partition counts are fetched now. Any other topic's is fetched for its first keyed record. */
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

const OPTIONS = ["scheme", "topics", "pinned", "refreshMs", "timeoutMs", "onChange", "onRefreshError"];
const UNASSIGNED = -1;
/** librdkafka refuses a name this long, once the client has accepted every other argument. */
const NO_SUCH_TOPIC = "x".repeat(513);
/** How often a call that waits for held records looks at them again. */
const HELD_POLL_MS = 10;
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
  const rule = ruleId(scheme);
  // Refuses what JSON would coerce.
  for (const count of Object.values(pinned)) native.partition(rule, null, count);

  const [client, settings] = connectedClient(producer);
  const method = client._oldProduce ? "_oldProduce" : "produce";
  const produce = (client._oldProduce ?? client.produce).bind(client);
  const forCore = {
    settings,
    builds: false,
    pinned,
    refresh_ms: refreshMs,
    timeout_ms: timeoutMs,
    flushes_before_asking: failsQueuedRecords(client),
  };
  const router = new native.Router(rule, JSON.stringify(forCore));
  const routing = new Routing(rule, router, client, produce, options);
  try {
    for (const topic of topics) await routing.request(topic);
    if (adapted.has(client)) throw badArgument("this producer already has a kpart partitioner");
  } catch (error) {
    routing.stop();
    throw error;
  }

  adapted.add(client);
  client[method] = placing(client, produce, routing);
  includeHeldRecords(client, routing);
  const get = (topic: string) => {
    const count = routing.count(topic);
    if (count !== null) return count;
    const remedy = "list it in `topics`, pin its count, or await addTopic()";
    throw failure("unknown_topic", `no partition count for topic ${JSON.stringify(topic)}: ${remedy}`);
  };
  return { get, addTopic: (topic) => routing.request(topic) };
}

function placing(client: Client, produce: Produce, routing: Routing): Produce {
  const place: Produce = (topic, given, value, key, timestamp, opaque, headers) => {
    // The client refuses it in its own words.
    if (!topic || typeof topic !== "string") return produce(topic, given, value, key);
    const sent = wireKey(key);
    const asked = Number(given ?? client.defaultPartition);
    const chosen = asked < 0 ? UNASSIGNED : asked;
    let partition = routing.route(topic, sent, chosen);
    if (partition === null) {
      checkArguments(produce, value, timestamp, headers);
      // The caller may change these before the record is sent.
      const [ownValue, ownKey, ownHeaders] = [value, sent, headers].map(copyOf) as [Buffer, Buffer, unknown];
      const stamp = timestamp || Date.now();
      partition = routing.admit([topic, chosen, ownValue, ownKey, stamp, opaque, ownHeaders], sent, chosen);
      if (partition === null) return true;
    }
    try {
      return produce(topic, partition, value, sent, timestamp, opaque, headers);
    } catch (error) {
      if (!routing.refused(topic, sent, chosen, error)) throw error;
      return place(topic, given, value, key, timestamp, opaque, headers);
    }
  };
  return place;
}

/** Throws what the client would throw for these arguments, and sends nothing. */
function checkArguments(
  produce: Produce,
  value: Buffer | null | undefined,
  timestamp: number | null | undefined,
  headers: unknown,
): void {
  try {
    produce(NO_SUCH_TOPIC, UNASSIGNED, value, null, timestamp, undefined, headers);
  } catch (error) {
    if (codeOf(error) !== CODES.badArgument) throw error;
  }
}

function copyOf(value: unknown): unknown {
  if (ArrayBuffer.isView(value)) return Buffer.copyBytesFrom(value as Uint8Array);
  if (Array.isArray(value)) return value.map(copyOf);
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copyOf(field)]));
}

/** Makes flushes, transactions and disconnecting treat held records as the client's own. */
function includeHeldRecords(client: Client, routing: Routing): void {
  const afterHeld = (original: Timed, defaultMs: number, objection?: () => Error | undefined): Timed => {
    return (timeout, done) => {
      if (!routing.holdsRecords && !objection?.()) return original.call(client, timeout, done);
      const callback = typeof timeout === "function" ? (timeout as typeof done) : done;
      const ms = typeof timeout === "number" ? timeout : defaultMs;
      const deadline = ms < 0 ? Infinity : performance.now() + ms;
      const finish = async () => {
        while (routing.holdsRecords && performance.now() < deadline) await sleep(HELD_POLL_MS);
        const stuck = clientError(CODES.timedOut, "records still wait for a partition count", {
          isRetriable: true,
        });
        const error = objection?.() ?? (routing.holdsRecords ? stuck : undefined);
        if (error) throw error;
        original.call(client, ms < 0 ? ms : Math.max(1, Math.ceil(deadline - performance.now())), callback);
      };
      finish().catch((error: Error) => callback?.(error));
      return client;
    };
  };
  const loss = () =>
    routing.loss && clientError(codeOf(routing.loss), routing.loss.message, { isTxnRequiresAbort: true });
  const abort = client.abortTransaction;
  client.flush = afterHeld(client.flush, 500);
  client.commitTransaction = afterHeld(client.commitTransaction, 5000, loss);
  client.abortTransaction = (timeout, done) => {
    routing.purge(CODES.purged, "the transaction was aborted");
    routing.loss = undefined;
    return abort.call(client, timeout, done);
  };
  client.on("ready", () => routing.start());
  client.on("disconnected", () => {
    routing.purge(CODES.destroyed, "the producer was disconnected");
    routing.stop();
  });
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

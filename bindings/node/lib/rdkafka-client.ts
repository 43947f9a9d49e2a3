/** What kpart uses of node-rdkafka's producer, which Confluent's client shares. */
import type { EventEmitter } from "node:events";
import { promisify } from "node:util";
import { badArgument } from "./errors";

/** @internal */
export type Produce = (
  topic: string,
  partition: unknown,
  value: Buffer | null | undefined,
  key: unknown,
  timestamp?: number | null,
  opaque?: unknown,
  headers?: unknown,
) => unknown;

/** @internal The timeout may be left out. */
export type Timed = (timeout: unknown, done?: (error?: Error | null) => void) => unknown;

type Metadata = { topics: { name: string; partitions: unknown[] }[] };
type Asking = (options: object, done: (error: Error | null, metadata: Metadata) => void) => void;

/** @internal */
export interface Client extends EventEmitter {
  produce: Produce;
  /** A HighLevelProducer calls this after its serializers, so only here is the key what gets sent. */
  _oldProduce?: Produce;
  flush: Timed;
  commitTransaction: Timed;
  abortTransaction: Timed;
  connect: Asking;
  getMetadata: Asking;
  disconnect(): void;
  isConnected(): boolean;
  defaultPartition: number;
  globalConfig?: object;
  topicConfig?: object;
}

/** @internal */
export type Answer = { partitions: number } | { code: number; text: string };

/** @internal librdkafka's error codes. */
export const CODES = { timedOut: -185, badArgument: -186, failed: -196, destroyed: -197, purged: -152 };

/** @internal The producer, and those of its settings that are not callbacks. */
export function connectedClient(producer: object): [Client, Record<string, string>] {
  // Confluent's promise API wraps a producer like node-rdkafka's, and makes it in connect().
  const wrapper = producer as { _getInternalClient?: () => Client | null } | null;
  const client = wrapper?._getInternalClient ? wrapper._getInternalClient() : (producer as Client | null);
  if (typeof client?.produce !== "function" || !client.isConnected()) {
    throw badArgument("expected a connected producer of node-rdkafka or @confluentinc/kafka-javascript");
  }
  const settings = Object.fromEntries(
    Object.entries({ ...client.globalConfig, ...client.topicConfig })
      .filter(([, value]) => ["string", "number", "boolean"].includes(typeof value))
      .map(([name, value]) => [name, String(value)]),
  );
  // That wrapper sets this by itself for a `kafkaJS` block, so it is not the user's choice.
  if (client !== producer && settings.partitioner === "murmur2_random") delete settings.partitioner;
  return [client, settings];
}

/** @internal Another producer of the same library, which is not yet connected. */
export function sibling(client: Client, settings: object): Client {
  // A subclass may take other arguments.
  let prototype: object = client;
  while (!Object.hasOwn(prototype, "_disconnect")) prototype = Object.getPrototypeOf(prototype) as object;
  return new (prototype.constructor as new (settings: object) => Client)(settings);
}

/** @internal Whether a lagging broker's answer makes the producer fail queued records, as before librdkafka 2.10. */
export function failsQueuedRecords(client: Client): boolean {
  try {
    // A producer does not show its version, but 2.10 also added this setting.
    sibling(client, { "metadata.recovery.strategy": "none" });
    return false;
  } catch {
    return true;
  }
}

/** @internal Connecting asks for metadata too. */
export async function ask(
  client: Client,
  how: "connect" | "getMetadata",
  topic: string,
  timeout: number,
): Promise<Answer> {
  try {
    const { topics } = await promisify(client[how]).call(client, { topic, timeout, allTopics: false });
    // These clients drop the topic's error code, and show such a topic with no partitions.
    return { partitions: topics.find((entry) => entry.name === topic)?.partitions.length ?? 0 };
  } catch (error) {
    return { code: codeOf(error), text: (error as Error).message };
  }
}

/** @internal */
export function codeOf(error: unknown): number {
  const { code } = Object(error) as { code?: unknown };
  return typeof code === "number" ? code : CODES.failed;
}

/** @internal An error with the fields of the client's own. */
export function clientError(code: number, message: string, fields: object = {}): Error {
  return Object.assign(new Error(message), { code, errno: code, origin: "kafka", ...fields });
}

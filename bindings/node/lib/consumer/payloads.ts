// Hands fetched records to the scheduler, and keeps those that it takes.
import type { KafkaMessage } from "kafkajs";
import { badArgument, describe } from "../errors";
import type { Decoded } from "./fetching";
import type { ConsumerOptions } from "./option-table";
import { eventText, type Scheduler } from "./scheduler";
import type { Fetched } from "./types";

/** @internal The bytes of its key, value and headers. */
export function sizeOf({ key, value, headers }: KafkaMessage): number {
  let size = (key?.length ?? 0) + (value?.length ?? 0);
  for (const name in headers) {
    const parts = headers[name];
    if (!Array.isArray(parts)) size += name.length + (parts?.length ?? 0);
    else for (const part of parts) size += name.length + (part?.length ?? 0);
  }
  return size;
}

/** @internal */
export class Payloads {
  readonly #kept = new Map<number, Fetched>();
  /** The handler's last errors, for the dead-letter function. */
  readonly errors = new Map<number, unknown>();

  constructor(
    private readonly scheduler: Scheduler,
    private readonly options: ConsumerOptions,
    private readonly fail: (error: unknown) => void,
  ) {}

  accept(client: number, fetched: Fetched): void {
    const { topic, partition } = fetched;
    const message: Decoded = fetched.message;
    let orderingKey;
    try {
      orderingKey = this.orderingKey(fetched);
    } catch (error) {
      return this.fail(error);
    }
    const id = this.scheduler.push(
      client,
      topic,
      partition,
      Number(message.offset),
      message.key,
      orderingKey ?? null,
      message.value,
      sizeOf(message),
      Number(message.timestamp ?? -1),
      message.batchContext?.partitionLeaderEpoch ?? -1,
      this.#orderOf(client, fetched),
    );
    if (id === null) return;
    detach(message);
    this.#kept.set(id, fetched);
  }

  get(id: number): Fetched {
    return this.#kept.get(id)!;
  }

  release(id: number): void {
    this.#kept.delete(id);
    this.errors.delete(id);
  }

  /** It is undefined where records are ordered by their own keys. */
  orderingKey(fetched: Fetched): Buffer | null | undefined {
    const { keyHeader, keyFunction } = this.options;
    if (!keyHeader && !keyFunction) return undefined;
    const key = keyFunction ? keyFunction(fetched) : (lastHeader(fetched, keyHeader!) ?? null);
    if (key === null || Buffer.isBuffer(key)) return key;
    if (typeof key === "string") return Buffer.from(key);
    throw badArgument(`keyFunction must give a Buffer, a string or null, not ${typeof key}`);
  }

  #orderOf(client: number, fetched: Fetched): unknown {
    const { order } = this.options;
    if (!order) return -1;
    const { topic, partition, message } = fetched;
    if (order.header) return lastHeader(fetched, order.header);
    if (order.by === "timestamp") return Number(message.timestamp);
    try {
      return order.number!(fetched);
    } catch (error) {
      const record = { topic, partition, offset: Number(message.offset) };
      this.scheduler.handle(client, eventText({ kind: "order_unreadable", record, cause: describe(error) }));
      return -1;
    }
  }
}

function lastHeader({ message: { headers = {} } }: Fetched, name: string): Buffer | string | undefined {
  const parts = Object.hasOwn(headers, name) ? headers[name] : undefined;
  return Array.isArray(parts) ? parts.at(-1) : parts;
}

/** kafkajs's buffers are views of a whole fetch response, which one stuck record would keep in memory. */
function detach(message: KafkaMessage): void {
  const copy = <T>(part: T): T => (Buffer.isBuffer(part) ? (Buffer.from(part) as T) : part);
  message.key = copy(message.key);
  message.value = copy(message.value);
  for (const [name, value] of Object.entries(message.headers ?? {})) {
    message.headers![name] = Array.isArray(value) ? value.map(copy) : copy(value);
  }
}

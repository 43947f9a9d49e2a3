// Keeps the payloads, and runs the user's functions on them.
import { inspect } from "node:util";
import type { KafkaMessage } from "kafkajs";
import { badArgument } from "../errors";
import type { Decoded } from "./fetching";
import { eventText, type Job, JOB_KINDS, type Scheduler } from "./scheduler";
import type { BySequence, ConsumerOptions, Fetched, Handler } from "./types";

/** Handlers that never wait would otherwise keep the event loop from heartbeats and fetches. */
const LONGEST_RUN_MS = 10;

/** @internal */
export function describe(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${error.message}` : inspect(error);
}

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
export class Workers {
  readonly #payloads = new Map<number, Fetched>();
  /** The errors of the handler_failed notices that are on their way. */
  readonly told: unknown[] = [];
  /** The handler's last errors, for the dead-letter function. */
  readonly #errors = new Map<number, unknown>();
  #yieldAt = 0;
  #yielding = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly handler: Handler,
    private readonly options: ConsumerOptions,
    private readonly fail: (error: unknown) => void,
  ) {}

  accept(client: number, fetched: Fetched): void {
    const { topic, partition } = fetched;
    const message: Decoded = fetched.message;
    const id = this.scheduler.push(
      client,
      topic,
      partition,
      Number(message.offset),
      message.key,
      message.value,
      sizeOf(message),
      Number(message.timestamp ?? -1),
      message.batchContext?.partitionLeaderEpoch ?? -1,
      this.#orderOf(client, fetched),
    );
    if (id === null) return;
    detach(message);
    this.#payloads.set(id, fetched);
  }

  release(id: number): void {
    this.#payloads.delete(id);
    this.#errors.delete(id);
  }

  /** Starts the jobs that are ready. The event loop calls this. */
  dispatch(): void {
    if (this.#yielding) return;
    this.#yieldAt = performance.now() + LONGEST_RUN_MS;
    this.#startJobs();
  }

  #orderOf(client: number, fetched: Fetched): unknown {
    const { order } = this.options;
    if (!order) return -1;
    const { topic, partition, message } = fetched;
    if (order.header) {
      const parts = message.headers?.[order.header];
      return Array.isArray(parts) ? parts.at(-1) : parts;
    }
    if (order.by === "timestamp") return Number(message.timestamp);
    try {
      return order.number!(fetched);
    } catch (error) {
      const record = { topic, partition, offset: Number(message.offset) };
      this.scheduler.handle(client, eventText({ kind: "order_unreadable", record, cause: describe(error) }));
      return -1;
    }
  }

  #startJobs(): void {
    while (performance.now() < this.#yieldAt) {
      const job = this.scheduler.take();
      if (!job) return;
      void this.#run(job);
    }
    if (this.#yielding) return;
    this.#yielding = true;
    setImmediate(() => {
      this.#yielding = false;
      this.dispatch();
    });
  }

  async #run(job: Job): Promise<void> {
    const { id } = job;
    const kind = JOB_KINDS[job.kind];
    let finished;
    try {
      const next = await this.#call(job);
      finished = kind === "lookup" ? this.scheduler.answer(id, next) : this.scheduler.finish(id);
    } catch (error) {
      if (kind === "lookup") this.fail(error);
      else if (kind !== "deadLetter") this.#errors.set(id, error);
      const [release, told] = this.scheduler.fail(id, describe(error));
      if (told) this.told.push(error);
      finished = release;
    }
    if (finished) this.release(id);
    this.#startJobs();
  }

  // Being async, this turns a throw into a rejection, so `#run` never recurses.
  async #call({ id, kind, attempt, late }: Job): Promise<number> {
    const { cluster, topic, partition, message } = this.#payloads.get(id)!;
    const delivery = { cluster, topic, partition, message, attempt, late };
    const order = this.options.order as BySequence;
    switch (JOB_KINDS[kind]) {
      case "lookup": {
        const next = (await order.lookup!(topic, message.key!)) ?? null;
        if (next === null || (Number.isSafeInteger(next) && next >= 0)) return next ?? -1;
        throw badArgument(`lookup must give a whole number or null, not the ${typeof next} ${String(next)}`);
      }
      case "deadLetter":
        await this.options.deadLetter!(delivery, this.#errors.get(id));
        break;
      case "divert":
        await (order.late as Handler)(delivery);
        break;
      case "handle":
        await this.handler(delivery);
    }
    return -1;
  }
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

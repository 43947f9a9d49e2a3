// Keeps the payloads, and runs the user's functions on them.
import { inspect } from "node:util";
import type { KafkaMessage, Logger } from "kafkajs";
import { badArgument } from "../errors";
import { type Job, type Scheduler, type Source, UNKNOWN } from "./scheduler";
import type { BySequence, ConsumerOptions, Delivery, Fetched, Handler } from "./types";

/** Handlers that never wait would otherwise keep the event loop from heartbeats and fetches. */
const LONGEST_RUN_MS = 10;

/** @internal */
export class Workers {
  readonly #payloads = new Map<number, Fetched>();
  readonly #lastErrors = new Map<number, unknown>();
  /** Lookups wait in as many lines as there are workers. */
  readonly #lookups: Promise<unknown>[] = [];
  #yieldAt = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly topics: readonly string[],
    private readonly handler: Handler,
    private readonly options: ConsumerOptions,
    private readonly logger: Logger,
    private readonly wake: () => void,
  ) {}

  accept(reread: boolean, source: Source, message: KafkaMessage, epoch: number): void {
    const { cluster, partition } = source;
    const fetched = { cluster, topic: this.topics[source.topic], partition, message };
    const parts = [message.key, message.value, ...Object.values(message.headers ?? {}).flat()];
    const size = parts.reduce((sum, part) => sum + (part?.length ?? 0), 0);
    const record = {
      source,
      offset: Number(message.offset),
      size,
      timestamp: Number(message.timestamp),
      epoch,
    };
    const id = this.scheduler.push(reread, record, message.key, this.#orderOf(fetched));
    if (id === null) return;
    detach(message);
    this.#payloads.set(id, fetched);
  }

  release(id: number): void {
    this.#payloads.delete(id);
    this.#lastErrors.delete(id);
  }

  /** Starts the jobs that are ready. The event loop calls this. */
  dispatch(): void {
    this.#yieldAt = performance.now() + LONGEST_RUN_MS;
    this.#startJobs();
  }

  /** Asks the user's sink for a key's next sequence number. */
  lookUp(id: number, topic: string, key: Buffer): Promise<void> {
    const line = id % Number(this.scheduler.option("workers"));
    const answered = (this.#lookups[line] ?? Promise.resolve()).then(async () => {
      const next = await (this.options.order as BySequence).lookup!(topic, key);
      if (next !== null && next !== undefined && !(Number.isSafeInteger(next) && next >= 0)) {
        throw badArgument(`lookup must give a whole number or null, not the ${typeof next} ${String(next)}`);
      }
      this.scheduler.expect(id, next ?? UNKNOWN);
      this.wake();
    });
    return (this.#lookups[line] = answered);
  }

  #orderOf(fetched: Fetched): unknown {
    const { order } = this.options;
    if (!order) return UNKNOWN;
    if (order.header) return [fetched.message.headers?.[order.header]].flat().at(-1);
    if (order.by === "timestamp") return Number(fetched.message.timestamp);
    try {
      return order.number!(fetched);
    } catch (error) {
      this.#log("order.number failed, so the record is late", fetched, error);
      return UNKNOWN;
    }
  }

  #startJobs(): void {
    while (performance.now() < this.#yieldAt) {
      const job = this.scheduler.take();
      if (!job) return;
      void this.#run(job);
    }
    this.wake();
  }

  async #run(job: Job): Promise<void> {
    const { id, kind, attempt, late } = job;
    const fetched = this.#payloads.get(id)!;
    let done = true;
    try {
      await this.#call(job, { ...fetched, attempt, late });
    } catch (error) {
      done = false;
      if (kind !== "DeadLetter" && this.options.deadLetter) this.#lastErrors.set(id, error);
      if (Number.isInteger(Math.log2(attempt))) this.#log(`attempt ${attempt} failed`, fetched, error);
    }
    if (this.scheduler.complete(id, done)) this.release(id);
    this.#startJobs();
    this.wake();
  }

  // Being async, this turns a throw into a rejection, so `#run` never recurses.
  async #call({ id, kind }: Job, delivery: Delivery): Promise<void> {
    if (kind === "DeadLetter") await this.options.deadLetter!(delivery, this.#lastErrors.get(id));
    else await (kind === "Divert" ? (this.options.order!.late as Handler) : this.handler)(delivery);
  }

  #log(what: string, { topic, partition, message }: Fetched, error: unknown): void {
    this.logger.error(what, { topic, partition, offset: message.offset, error: inspect(error) });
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

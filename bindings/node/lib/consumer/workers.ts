// Runs the user's functions.
import { badArgument, describe } from "../errors";
import type { ConsumerOptions } from "./option-table";
import { allOf, DeadLetter, Later, RetryAfter } from "./outcomes";
import type { Payloads } from "./payloads";
import { type Job, JOB_KINDS, type Place, type Scheduler } from "./scheduler";
import type { BatchHandler, BySequence, Call, Delivery, Handler } from "./types";

/** Handlers that never wait would otherwise keep the event loop from heartbeats and fetches. */
const LONGEST_RUN_MS = 10;

/** A signal is slow to make, and most handlers ask for none. */
class RunningCall implements Call {
  #controller: AbortController | undefined;

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  abort(reason: DOMException): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }
}

interface Running {
  ids: number[];
  deliveries: Delivery[];
  call: RunningCall;
}

/** @internal */
export class Workers {
  /** The errors of the handler_failed notices that are on their way. */
  readonly told: unknown[] = [];
  readonly #running = new Map<number, Running>();
  #yieldAt = 0;
  #yielding = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly payloads: Payloads,
    private readonly handler: Handler | BatchHandler,
    private readonly options: ConsumerOptions,
    private readonly fail: (error: unknown) => void,
  ) {}

  /** Starts the jobs that are ready. The event loop calls this. */
  dispatch(): void {
    if (this.#yielding) return;
    this.#yieldAt = performance.now() + LONGEST_RUN_MS;
    this.#startJobs();
  }

  timeOut(job: number): void {
    const reason = new DOMException("the call took longer than handlerTimeoutMs", "TimeoutError");
    this.#running.get(job)?.call.abort(reason);
  }

  cancel({ topic, partition }: Place): void {
    for (const { deliveries, call } of this.#running.values()) {
      if (!deliveries.some((each) => each.topic === topic && each.partition === partition)) continue;
      call.abort(new DOMException(`${topic}[${partition}] is no longer this consumer's`, "AbortError"));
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

  #gather(job: Job): Running {
    const listed = job.isBatch ? this.scheduler.batch(job.id) : [job.id, job.attempt, Number(job.late)];
    const running: Running = { ids: [], deliveries: [], call: new RunningCall() };
    for (let at = 0; at < listed.length; at += 3) {
      const { cluster, topic, partition, message } = this.payloads.get(listed[at]);
      const [attempt, late] = [listed[at + 1], listed[at + 2] === 1];
      running.ids.push(listed[at]);
      running.deliveries.push({ cluster, topic, partition, message, attempt, late });
    }
    return running;
  }

  async #run(job: Job): Promise<void> {
    const { id } = job;
    const running = this.#gather(job);
    this.#running.set(id, running);
    let finished;
    try {
      const result = await this.#call(job, running);
      if (result instanceof Later) await this.#detach(id, result);
      // `deliveries.map(async ...)` gives an array, and nothing else would wait for its promises.
      else if (Array.isArray(result)) await allOf(result);
      finished =
        JOB_KINDS[job.kind] === "lookup"
          ? this.scheduler.answer(id, result as number)
          : this.scheduler.finish(id);
    } catch (error) {
      finished = this.#failed(job, error);
    }
    this.#running.delete(id);
    if (finished) for (const each of running.ids) this.payloads.release(each);
    this.#startJobs();
  }

  async #detach(id: number, later: Later): Promise<void> {
    this.scheduler.detach(id);
    this.#startJobs();
    await later.ended;
  }

  #failed({ id, kind }: Job, error: unknown): boolean {
    if (JOB_KINDS[kind] === "lookup") this.fail(error);
    else if (JOB_KINDS[kind] !== "deadLetter") this.payloads.errors.set(id, error);
    const retryMs = error instanceof RetryAfter ? Math.ceil(error.ms) : null;
    const [release, told] = this.scheduler.fail(id, describe(error), retryMs, error instanceof DeadLetter);
    if (told) this.told.push(error);
    return release;
  }

  // Being async, this turns a throw into a rejection, so `#run` never recurses.
  async #call({ id, kind }: Job, { deliveries, call }: Running): Promise<unknown> {
    const [delivery] = deliveries;
    const order = this.options.order as BySequence;
    switch (JOB_KINDS[kind]) {
      case "lookup": {
        const key = this.payloads.orderingKey(delivery);
        const next =
          (await order.lookup!(
            delivery.topic,
            key === undefined ? delivery.message.key! : (key ?? Buffer.alloc(0)),
          )) ?? null;
        if (next === null || (Number.isSafeInteger(next) && next >= 0)) return next ?? -1;
        throw badArgument(`lookup must give a whole number or null, not the ${typeof next} ${String(next)}`);
      }
      case "deadLetter":
        return await this.options.deadLetter!(delivery, this.payloads.errors.get(id), call);
      case "divert":
        return await (order.late as Handler)(delivery, call);
      case "handle":
        return await (this.options.batch
          ? (this.handler as BatchHandler)(deliveries, call)
          : (this.handler as Handler)(delivery, call));
    }
  }
}

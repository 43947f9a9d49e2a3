/** Takes the steps that core's router asks for: it asks for counts, and sends held records. */
import { inspect } from "node:util";
import { failure } from "./errors";
import { native, type Router } from "./native";
import { type Answer, ask, type Client, clientError, codeOf, type Produce, sibling } from "./rdkafka-client";

export interface CountListeners {
  /** Called when a topic's partition count changes. From then on most keys go elsewhere. */
  onChange?: (topic: string, before: number, after: number) => unknown;
  /** Called when a refresh fails. The last count stands. */
  onRefreshError?: (topic: string, error: Error) => unknown;
}

type Key = string | Buffer | null;
type Problem = { code: number; text: string };
type Admission = { kind: "send"; partition: number } | { kind: "hold" } | ({ kind: "refuse" } & Problem);
type Step =
  | { kind: "wait"; ms: number }
  | { kind: "ask"; topic: string; lookup: boolean; timeout_ms: number }
  | { kind: "send"; ticket: number; partition: number }
  | ({ kind: "fail"; tickets: number[] } & Problem)
  | { kind: "count"; ticket: number }
  | ({ kind: "no_count"; ticket: number } & Problem)
  | { kind: "resized"; topic: string; before: number; after: number; text: string }
  | ({ kind: "refresh_failed"; topic: string } & Problem);

/** @internal */
export class Routing {
  /** The last failure of a held record, which must keep a transaction from committing. */
  loss: Error | undefined;
  readonly #held = new Map<number, Parameters<Produce>>();
  readonly #requests = new Map<number, { resolve: () => void; reject: (error: Error) => void }>();
  /**
   * Counts that the router allows this class to place keys by, without a call. A call costs three times what
   * the hash does.
   */
  readonly #leases = new Map<string, number>();
  readonly #placesNull: boolean;
  readonly #setup: { lookup: object; flush_ms: number | null };
  /** The client's own, which does not wait for held records. */
  readonly #flush: Client["flush"];
  #tickets = 0;
  #lookup: Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isWaking = false;
  #isRunning = false;
  #isStopped = false;

  constructor(
    private readonly rule: number,
    private readonly router: Router,
    private readonly client: Client,
    private readonly produce: Produce,
    private readonly listeners: CountListeners,
  ) {
    this.#placesNull = native.partition(rule, null, 1) !== null;
    this.#setup = this.#call("setup");
    this.#flush = client.flush.bind(client);
  }

  get holdsRecords(): boolean {
    return this.#held.size > 0;
  }

  count(topic: string): number | null {
    return this.#call("count", { topic });
  }

  /** Resolves once the topic has a count. */
  request(topic: string): Promise<void> {
    if (this.#isStopped) return Promise.reject(failure("no_metadata", "the producer is disconnected"));
    const ticket = this.#tickets++;
    this.#call("request", { topic, ticket });
    this.#wake();
    return new Promise((resolve, reject) => this.#requests.set(ticket, { resolve, reject }));
  }

  /** The partition to send a record with. After null, call `admit`. */
  route(topic: string, key: Key, chosen: number): number | null {
    const isLeftAlone = chosen >= 0 || (key === null && !this.#placesNull);
    if (isLeftAlone) return this.holdsRecords ? this.router.route(topic, key, chosen) : chosen;
    const count = this.#leases.get(topic);
    const placed = count === undefined ? null : native.partition(this.rule, key, count);
    if (placed !== null) return placed;
    const routed = this.router.route(topic, key, chosen);
    if (routed !== null && count === undefined) this.#lease(topic);
    return routed;
  }

  /** Whether a record that the client refused is to be routed again. */
  refused(topic: string, key: Key, chosen: number, error: unknown): boolean {
    this.#leases.delete(topic);
    return this.router.refused(topic, key, chosen, codeOf(error));
  }

  /** The partition for a record that the router did not place at once, or null if it is now held. */
  admit(record: Parameters<Produce>, key: Key, chosen: number): number | null {
    const [topic, , value] = record;
    this.#leases.delete(topic);
    const [ticket, size] = [this.#tickets++, Buffer.byteLength(key ?? "") + (value?.length ?? 0)];
    const admission = JSON.parse(this.router.admit(topic, key, chosen, ticket, size)) as Admission;
    if (admission.kind === "refuse") throw clientError(admission.code, admission.text);
    if (admission.kind === "hold") this.#held.set(ticket, record);
    this.#wake();
    return admission.kind === "send" ? admission.partition : null;
  }

  /** Fails every held record. */
  purge(code: number, text: string): void {
    this.#call("purge");
    if (this.holdsRecords) this.#fail([...this.#held.keys()], clientError(code, text));
  }

  start(): void {
    this.#isStopped = false;
    this.#wake();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    for (const { reject } of this.#requests.values())
      reject(failure("no_metadata", "the producer is disconnected"));
    this.#requests.clear();
    if (!this.#isRunning) this.#closeLookup();
  }

  #call<Result>(call: string, fields: object = {}): Result {
    return JSON.parse(this.router.call(JSON.stringify({ call, ...fields }))) as Result;
  }

  #lease(topic: string): void {
    const lease = this.#call<{ count: number; ms: number } | null>("lease", { topic });
    if (lease === null) return;
    this.#leases.set(topic, lease.count);
    setTimeout(() => this.#leases.delete(topic), lease.ms).unref();
  }

  #wake(): void {
    // Not a timer, which a steady run of sends would put off for ever.
    if (this.#isWaking) return;
    this.#isWaking = true;
    setImmediate(() => {
      this.#isWaking = false;
      void this.#run();
    });
  }

  #sleep(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), ms);
    if (!this.holdsRecords && this.#requests.size === 0) this.#timer.unref();
  }

  // One request at a time: each holds one of libuv's four threads, for its whole timeout in an outage.
  async #run(): Promise<void> {
    if (this.#isRunning) return;
    this.#isRunning = true;
    while (!this.#isStopped) {
      const step = this.#call<Step>("next");
      if (step.kind === "wait") {
        this.#sleep(step.ms);
        break;
      }
      if (step.kind === "ask") {
        this.#call("answer", await this.#ask(step.topic, step.lookup, step.timeout_ms));
        this.#leases.delete(step.topic);
      } else {
        this.#take(step);
      }
    }
    this.#isRunning = false;
    if (this.#isStopped) this.#closeLookup();
  }

  #take(step: Exclude<Step, { kind: "wait" | "ask" }>): void {
    switch (step.kind) {
      case "send":
        return this.#send(step.ticket, step.partition);
      case "fail":
        return this.#fail(step.tickets, clientError(step.code, step.text));
      case "count":
      case "no_count": {
        const request = this.#requests.get(step.ticket);
        this.#requests.delete(step.ticket);
        return step.kind === "count" ? request?.resolve() : request?.reject(countFailure(step));
      }
      case "resized":
        return void announce(step.text, () => this.listeners.onChange?.(step.topic, step.before, step.after));
      case "refresh_failed":
        return void announce(step.text, () =>
          this.listeners.onRefreshError?.(step.topic, countFailure(step)),
        );
    }
  }

  #send(ticket: number, partition: number): void {
    const [topic, , ...rest] = this.#held.get(ticket)!;
    try {
      this.produce(topic, partition, ...rest);
    } catch (error) {
      if (!this.#call<boolean>("handed", { code: codeOf(error) })) this.#fail([ticket], error as Error);
      return;
    }
    this.#call("handed", { code: 0 });
    this.#held.delete(ticket);
  }

  #fail(tickets: number[], error: Error): void {
    this.loss = error;
    warn(`held records were not sent (${tickets.length}): ${error.message}`);
    for (const ticket of tickets) {
      const [topic, , value, key, timestamp, opaque] = this.#held.get(ticket)!;
      this.#held.delete(ticket);
      const report = { topic, partition: -1, offset: -1, key, size: value?.length ?? 0, timestamp, opaque };
      // A listener that throws must not end the steps.
      process.nextTick(() => this.client.emit("delivery-report", error, report));
    }
  }

  async #ask(topic: string, lookup: boolean, timeout: number): Promise<Answer> {
    if (!lookup) {
      const ms = this.#setup.flush_ms;
      // It throws if the producer is disconnected, which the request then reports.
      if (ms !== null) await new Promise((done) => this.#flush(ms, done)).catch(() => undefined);
      return ask(this.client, "getMetadata", topic, timeout);
    }
    if (this.#lookup?.isConnected()) return ask(this.#lookup, "getMetadata", topic, timeout);
    try {
      this.#lookup = sibling(this.client, this.#setup.lookup);
    } catch (error) {
      return { code: codeOf(error), text: (error as Error).message };
    }
    return ask(this.#lookup, "connect", topic, timeout);
  }

  #closeLookup(): void {
    if (this.#lookup?.isConnected()) this.#lookup.disconnect();
    this.#lookup = undefined;
  }
}

/** A broker's own codes are above zero, and it gives one only about the topic. */
function countFailure({ code, text }: Problem): Error {
  return failure(code > 0 ? "unknown_topic" : "no_metadata", text);
}

function warn(text: string): void {
  process.emitWarning(text, "KpartWarning");
}

async function announce(text: string, tellListener: () => unknown): Promise<void> {
  warn(text);
  try {
    await tellListener();
  } catch (error) {
    warn(`a listener failed: ${inspect(error)}`);
  }
}

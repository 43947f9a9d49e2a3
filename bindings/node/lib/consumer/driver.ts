// Runs a loop for each of the scheduler's clients, passes notices on, and ends the run.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { Kafka, logLevel } from "kafkajs";
import { describe, failure } from "../errors";
import { Connection, within } from "./connection";
import { Membership } from "./membership";
import type { ConsumerOptions } from "./option-table";
import { pairsOf, type Settings } from "./options";
import { Payloads } from "./payloads";
import { ask } from "./questions";
import { Reader } from "./reader";
import { APP, type Event, eventText, type RawNotice, type Request, ROLES, type Scheduler } from "./scheduler";
import type { BatchHandler, Handler } from "./types";
import { Workers } from "./workers";

/** @internal */
export class Driver {
  readonly #payloads: Payloads;
  readonly #workers: Workers;
  readonly #connections = new Set<Connection>();
  /** What the user's functions threw. */
  readonly #causes: unknown[] = [];
  #ran = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly clusters: Settings[],
    private readonly topics: string[],
    handler: Handler | BatchHandler,
    private readonly options: ConsumerOptions,
  ) {
    const fail = (error: unknown) => this.#fail(error);
    this.#payloads = new Payloads(scheduler, options, fail);
    this.#workers = new Workers(scheduler, this.#payloads, handler, options, fail);
  }

  async run(): Promise<void> {
    if (this.#ran) throw failure("invalid_argument", "an OrderedConsumer runs once: make another");
    this.#ran = true;
    const clients = this.scheduler
      .clients()
      .map((client) =>
        this.#runClient(client).catch((error) =>
          this.#report(client, { kind: "client_failed", cause: describe(error) }),
        ),
      );
    const { error, close_ms } = await this.#runApp();
    await within(close_ms, Promise.all(clients)).catch(() =>
      this.#connections.forEach((each) => void each.close()),
    );
    if (error?.code === "callback_failed") throw this.#causes[0];
    if (error) throw failure(error.code, error.text);
  }

  /** Passes on what the user asks for. */
  command(event: Event): void {
    this.#report(APP, event);
  }

  #report(client: number, event: Event): void {
    this.scheduler.handle(client, eventText(event));
  }

  #fail(error: unknown): void {
    this.#causes.push(error);
    this.#report(APP, { kind: "callback_failed", cause: describe(error) });
  }

  *#requests(client: number): Generator<Request> {
    for (let text; (text = this.scheduler.nextRequest(client));) {
      const request = JSON.parse(text) as Request;
      if (request.kind === "release") request.records.forEach((id) => this.#payloads.release(id));
      else if (request.kind === "cancel") this.#workers.cancel(request);
      else if (request.kind === "time_out") this.#workers.timeOut(request.job);
      else yield request;
    }
    this.#workers.dispatch();
  }

  async #runApp(): Promise<Extract<Request, { kind: "stopped" }>> {
    const logger = new Kafka(this.clusters[0]).logger().namespace("kpart");
    const notify = async ({ routine, key, ...fields }: RawNotice) => {
      const error = fields.code === "handler_failed" ? this.#workers.told.shift() : undefined;
      logger[routine ? "info" : "warn"](fields.text, error === undefined ? {} : { error: inspect(error) });
      await this.options.onNotice?.({ ...fields, key: key && Buffer.from(key) });
    };
    for (;;) {
      for (const request of this.#requests(APP)) {
        if (request.kind === "stopped") return request;
        if (request.kind === "notify") notify(request.notice).catch((error) => this.#fail(error));
        if (request.kind === "call_hook") await this.#callHook(request);
      }
      await sleep(this.scheduler.nextPoll(APP)[1]);
    }
  }

  async #callHook({ id, hook, partitions }: Extract<Request, { kind: "call_hook" }>): Promise<void> {
    const { onAssign, onRevoke } = this.options;
    const named = partitions.map(({ topic, partition }) => ({ topic, partition }));
    try {
      await (hook === "assigned" ? onAssign?.(named) : onRevoke?.(named, hook === "lost"));
    } catch (error) {
      this.#fail(error);
    }
    this.#report(APP, { kind: "answered", id });
  }

  async #runClient(client: number): Promise<void> {
    const [role, cluster] = [ROLES[client % ROLES.length], Math.floor(client / ROLES.length)];
    const report = (event: Event) => this.#report(client, event);
    // The other clients log the same connection errors.
    const settings = { ...this.clusters[cluster], ...(role === "probe" && { logLevel: logLevel.NOTHING }) };
    const connection = new Connection(settings, this.topics);
    this.#connections.add(connection);
    let tuning: Record<string, string> = {};
    let reader: Reader | undefined, membership: Membership | undefined;
    for (;;) {
      for (const request of this.#requests(client)) {
        switch (request.kind) {
          case "connect":
            tuning = Object.fromEntries([...pairsOf(settings), ...request.settings]);
            if (role === "group" || role === "probe") break;
            reader?.stop();
            reader = new Reader(connection, tuning, report, ({ topic, partition }, message) =>
              this.#payloads.accept(client, { cluster, topic, partition, message }),
            );
            break;
          case "subscribe":
            membership = new Membership(connection, this.topics, tuning, report);
            break;
          case "let_go":
            membership?.letGo();
            break;
          case "read":
            reader?.read(request.stop, request.start);
            break;
          case "fetch_commits":
          case "commit":
          case "describe":
          case "list_offsets":
            void ask(connection, request, membership?.member).then(report);
            break;
          case "close":
            await membership?.leave();
            return connection.close();
        }
      }
      const [room, waitMs] = this.scheduler.nextPoll(client);
      if (reader && room > 0) await reader.poll(room, waitMs).then(() => nextTurn());
      else await sleep(waitMs);
    }
  }
}

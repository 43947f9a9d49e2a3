// Reports to the scheduler what the clusters do, and performs its actions. docs/scheduler.md is the contract.
import { setTimeout as sleep } from "node:timers/promises";
import { failure } from "../errors";
import { native } from "../native";
import { Committer, NO_MEMBER } from "./commits";
import { causeOf, Connection, isFatal } from "./connection";
import { Membership, type Owner } from "./membership";
import type { Settings } from "./options";
import { Reader } from "./reader";
import { type Action, type Scheduler, type Source, UNKNOWN } from "./scheduler";
import type { ConsumerOptions, Handler } from "./types";
import { Workers } from "./workers";

/** How long a stop waits for the last requests, which in an outage would take their whole timeout. */
const CLOSE_MS = 5000;

/** @internal */
export class Driver implements Owner {
  readonly #connections: Connection[];
  readonly #readers: Reader[];
  readonly #committers: Committer[];
  /** The re-reader's own connection, so that its fetches do not queue behind the main reader's. */
  readonly #rereading: Connection;
  readonly #rereader: Reader;
  readonly #membership: Membership;
  readonly #workers: Workers;
  readonly #unreachable = new Set<number>();
  readonly #failures: unknown[] = [];
  readonly #onRevoked: (() => void)[] = [];
  #onStopped = () => {};
  #state: "new" | "running" | "stopped" = "new";
  #woken = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    clusters: Settings[],
    private readonly topics: readonly string[],
    handler: Handler,
    private readonly options: ConsumerOptions,
  ) {
    for (const topic of topics) scheduler.topic(topic);
    this.#connections = clusters.map(
      (settings, cluster) => new Connection(settings, topics, (up) => this.#setReachable(cluster, up)),
    );
    const [home] = this.#connections;
    this.#rereading = new Connection(clusters[0], topics);
    this.#readers = this.#connections.map((connection) => this.#createReader(connection, false));
    this.#rereader = this.#createReader(this.#rereading, true);
    const report: Scheduler["committed"] = (id, result) => {
      scheduler.committed(id, result);
      this.#wake();
    };
    this.#committers = this.#connections.map((to) => new Committer(to, report, (error) => this.fail(error)));
    this.#membership = new Membership(home, this);
    this.#workers = new Workers(scheduler, topics, handler, options, home.logger, () => this.#wake());
  }

  async run(): Promise<void> {
    if (this.#state !== "new") throw failure("invalid_argument", "a consumer runs once: make a new one");
    this.#state = "running";
    const stopped = new Promise<void>((resolve) => (this.#onStopped = resolve));
    this.#turn();
    const left = this.#state === "running" ? this.#membership.run() : undefined;
    await stopped;

    this.#membership.leave();
    const disconnect = () => Promise.all([...this.#connections, this.#rereading].map((one) => one.close()));
    const closed = Promise.all([left, ...this.#committers.map((one) => one.settled())]).then(disconnect);
    const patience = new AbortController();
    await Promise.race([closed, sleep(CLOSE_MS, undefined, patience).then(() => void disconnect())]);
    patience.abort();
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  stop(): void {
    this.scheduler.shutdown();
    this.#wake();
  }

  fail(error: unknown): void {
    if (this.#state === "running" && this.#failures.length === 0) this.#failures.push(error);
    this.stop();
  }

  async prepare(sources: Source[]): Promise<() => void> {
    await this.#checkPartitionCounts();
    if (sources.length === 0) return () => {};
    const stored = await this.#connections[0].stored(sources);
    const logEnds = await Promise.all(
      this.#connections.map((connection, cluster) => {
        if (!stored.some(({ metadata }) => metadata)) return Promise.resolve([]);
        const ends = connection.edges(sources, false);
        return cluster === 0 ? ends : ends.catch(() => []);
      }),
    );
    return () => {
      stored.forEach(({ offset, metadata }, index) => {
        const ends = logEnds.map((cluster) => cluster[index] ?? UNKNOWN);
        this.scheduler.assign(sources[index], offset, metadata, ends);
      });
      this.#wake();
    };
  }

  revoke(sources: Source[]): Promise<void> {
    for (const source of sources) this.scheduler.revoke(source);
    this.#wake();
    return new Promise((resolve) => this.#onRevoked.push(resolve));
  }

  lose(sources: Source[]): void {
    for (const source of sources) this.scheduler.lose(source);
    this.#wake();
  }

  #createReader(connection: Connection, reread: boolean): Reader {
    return new Reader(connection, this.scheduler, reread, {
      record: (source, message, epoch) => this.#workers.accept(reread, source, message, epoch),
      wake: () => this.#wake(),
      skipped: (source, offset, to) => {
        const name = `${this.topics[source.topic]}[${source.partition}]`;
        const text = `${name}: offsets ${offset} to ${to - 1} were deleted before they were read`;
        this.#notify({ code: "offset_reset", text, source, offset, key: null });
      },
      fail: (error) => this.fail(error),
    });
  }

  #wake(): void {
    if (this.#woken || this.#state !== "running") return;
    this.#woken = true;
    setImmediate(() => this.#turn());
  }

  #turn(): void {
    this.#woken = false;
    clearTimeout(this.#timer);
    if (this.#state !== "running") return;
    try {
      const readers = [this.#rereader, ...this.#readers];
      // Actions go first, so that no reader hands over a record from before its seek.
      this.#serve();
      const delivered = readers.map((reader) => reader.deliver()).includes(true);
      this.#serve();
      if (this.#state !== "running") return;
      for (const reader of readers) reader.fetch();
      this.#workers.dispatch();
      if (delivered) this.#wake();
      else
        this.#timer = setTimeout(
          () => this.#turn(),
          Math.max(0, this.scheduler.deadline() - this.scheduler.now()),
        );
    } catch (error) {
      // After a panic the scheduler cannot be trusted with a last commit.
      this.#failures.push(error);
      this.#finish();
    }
  }

  #serve(): void {
    const commits: Action[][] = this.#committers.map(() => []);
    for (let action; (action = this.scheduler.nextAction());) {
      if (action.kind === "Commit") commits[action.source.cluster].push(action);
      else this.#perform(action);
    }
    commits.forEach((batch, cluster) => {
      if (batch.length === 0) return;
      this.#committers[cluster].send(batch, cluster === 0 ? this.#membership.member : NO_MEMBER);
    });
    if (this.#onRevoked.length > 0 && this.scheduler.revoking() === 0) {
      for (const resolve of this.#onRevoked.splice(0)) resolve();
    }
  }

  #perform(action: Action): void {
    const { kind, source, offset, id } = action;
    const reader = this.#readers[source.cluster];
    switch (kind) {
      case "Assign":
      case "Seek":
        return reader.seek(source, offset, id);
      case "Unassign":
        return reader.remove(source);
      case "Pause":
      case "Resume":
        return reader.setPaused(source, kind === "Pause");
      case "Reread":
        return this.#rereader.seek(source, offset, id);
      case "StopReread":
        return this.#rereader.remove(source);
      case "Release":
        return this.#workers.release(id);
      case "QueryBounds":
        return void this.#queryBounds(source);
      case "Lookup":
        return this.#watch(this.#workers.lookUp(id, this.topics[source.topic], action.key!));
      case "Notice":
        return this.#notify(action);
      case "Fatal":
        return this.fail(failure(action.code, action.text));
      case "Stopped":
        return this.#finish();
    }
  }

  #finish(): void {
    this.#state = "stopped";
    this.#onStopped();
  }

  #watch(work: Promise<unknown>): void {
    work.catch((error) => this.fail(error));
  }

  #notify({ code, text, source, offset, key }: Omit<Action, "kind" | "id">): void {
    const level = ["parked", "unparked", "cluster_up"].includes(code) ? "info" : "warn";
    this.#connections[0].logger[level](text, { code });
    const { cluster, partition } = source;
    const place =
      partition < 0 ? { topic: null, partition: null } : { topic: this.topics[source.topic], partition };
    const notice = { code, text, cluster, ...place, offset: offset < 0 ? null : offset, key };
    this.#watch(Promise.resolve().then(() => this.options.onNotice?.(notice)));
  }

  async #queryBounds(source: Source): Promise<void> {
    const connection = this.#connections[source.cluster];
    try {
      const [start] = await connection.edges([source], true);
      const [end] = await connection.edges([source], false);
      this.scheduler.bounds(source, start, end);
    } catch (error) {
      if (isFatal(causeOf(error))) this.fail(error);
      else this.scheduler.clusterDown(source.cluster);
    }
    this.#wake();
  }

  #setReachable(cluster: number, reachable: boolean): void {
    if (!reachable) {
      this.#unreachable.add(cluster);
      this.scheduler.clusterDown(cluster);
    } else if (this.#unreachable.delete(cluster)) {
      this.scheduler.bounds({ cluster, topic: 0, partition: UNKNOWN }, UNKNOWN, UNKNOWN);
      // It may have been down when the counts were last compared.
      this.#watch(this.#checkPartitionCounts());
    }
    this.#wake();
  }

  async #checkPartitionCounts(): Promise<void> {
    if (this.#connections.length === 1) return;
    const counts = await Promise.all(
      this.#connections.map((connection) =>
        connection.refresh().then(
          () => connection.partitionCounts(),
          (error) => {
            if (isFatal(causeOf(error))) throw error;
            return [];
          },
        ),
      ),
    );
    this.topics.forEach((topic, index) => {
      const ofTopic = counts.map((cluster) => cluster[index] ?? UNKNOWN);
      native.checkPartitionCounts(topic, ofTopic);
    });
  }
}

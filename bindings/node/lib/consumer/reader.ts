// Fetches given partitions of one cluster, and hands their records over as the scheduler has room.
import { setTimeout as sleep } from "node:timers/promises";
import type { KafkaMessage } from "kafkajs";
import { type Cause, causeOf, type Connection, isFatal, RETRY_MS } from "./connection";
import { type PartitionAnswer, pastEmptyBatch, readable } from "./fetching";
import { placeOf, type Scheduler, type Source, UNKNOWN } from "./scheduler";

/** A partition being read. A seek replaces the object, so the answer to an older fetch goes nowhere. */
interface Cursor extends Source {
  epoch: number;
  /** Where the next fetch begins. */
  offset: number;
  paused: boolean;
  /** The records of the last fetch that are still to be handed over, the first one last. */
  waiting: KafkaMessage[] | null;
  atEnd: boolean;
  /** When the last fetch began. */
  fetchedAt: number;
  /** Something is under way for it: a fetch, a search for its offset, or the wait after a failure. */
  busy: boolean;
}

/** @internal */
export interface ReaderEvents {
  record(source: Source, message: KafkaMessage, epoch: number): void;
  /** There may be more to hand over or to fetch. */
  wake(): void;
  /** Records were deleted before they were read. */
  skipped(source: Source, from: number, to: number): void;
  fail(error: unknown): void;
}

const SHORT_WAIT_MS = 10;

/** @internal With `reread`, it reads parked keys' records. */
export class Reader {
  readonly #cursors = new Map<string, Cursor>();
  readonly #busyBrokers = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly scheduler: Scheduler,
    private readonly reread: boolean,
    private readonly events: ReaderEvents,
  ) {}

  /** Reads a source from `offset` on, or from the group's stored offset if that is unknown. */
  seek(source: Source, offset: number, epoch: number): void {
    const paused = this.#cursors.get(placeOf(source))?.paused ?? false;
    const cursor = {
      ...source,
      epoch,
      offset,
      paused,
      waiting: null,
      atEnd: false,
      fetchedAt: 0,
      busy: false,
    };
    this.#cursors.set(placeOf(source), cursor);
  }

  remove(source: Source): void {
    this.#cursors.delete(placeOf(source));
  }

  setPaused(source: Source, paused: boolean): void {
    const cursor = this.#cursors.get(placeOf(source));
    if (cursor) cursor.paused = paused;
  }

  /** Hands over what fits, and says whether there was anything. */
  deliver(): boolean {
    const { scheduler, reread } = this;
    const active = [...this.#cursors.values()].filter(({ paused }) => !paused);
    const filled = active.filter(({ waiting }) => waiting);
    const room = () => scheduler.room(reread, filled[0].cluster);
    const share = filled.length && Math.ceil(room() / filled.length);
    let delivered = false;
    for (const cursor of filled) {
      const waiting = cursor.waiting!;
      for (let left = share; left > 0 && waiting.length > 0 && room() > 0; left--) {
        this.events.record(cursor, waiting.pop()!, cursor.epoch);
        delivered = true;
        // It goes to the back of the line, so that little room is still shared fairly.
        if (left === share && this.#cursors.delete(placeOf(cursor)))
          this.#cursors.set(placeOf(cursor), cursor);
      }
      if (waiting.length === 0) {
        cursor.waiting = null;
        scheduler.position(reread, cursor, cursor.offset, cursor.atEnd, cursor.epoch);
      }
    }
    if (!reread && active.length > 0 && active.every(({ waiting }) => !waiting)) {
      const began = active.reduce((first, { fetchedAt }) => Math.min(first, fetchedAt), Infinity);
      scheduler.drained(active[0].cluster, began);
    }
    return delivered;
  }

  /** Starts a fetch from each broker that has none under way, for the partitions that have run dry. */
  fetch(): void {
    const dry = [...this.#cursors.values()].filter(
      ({ paused, waiting, busy }) => !paused && !waiting && !busy,
    );
    const unplaced = dry.filter(({ offset }) => offset === UNKNOWN);
    if (unplaced.length > 0) void this.#attend(unplaced, () => this.#place(unplaced));
    for (const [leader, cursors] of this.#byLeader(dry.filter(({ busy }) => !busy))) {
      if (this.#busyBrokers.has(leader)) continue;
      this.#busyBrokers.add(leader);
      void this.#attend(cursors, () => this.#fetchFrom(leader, cursors), leader);
    }
  }

  /** Partitions without a known leader come under "". */
  #byLeader(cursors: Cursor[]): Map<string, Cursor[]> {
    const leaders = cursors.length > 0 ? this.connection.leaders() : [];
    const groups = new Map<string, Cursor[]>();
    for (const cursor of cursors) {
      const leader = leaders[cursor.topic]?.get(cursor.partition) ?? "";
      if (!groups.get(leader)?.push(cursor)) groups.set(leader, [cursor]);
    }
    return groups;
  }

  async #attend(cursors: Cursor[], work: () => Promise<void>, leader?: string): Promise<void> {
    for (const cursor of cursors) cursor.busy = true;
    try {
      await work();
    } catch (error) {
      const cause = causeOf(error);
      if (isFatal(cause)) this.events.fail(cause);
      else if (cursors.some((cursor) => this.#isCurrent(cursor))) {
        this.connection.logger.warn(`a fetch failed, and will be tried again: ${cause.message}`);
      }
      await sleep(2 * RETRY_MS, undefined, { ref: false });
    }
    for (const cursor of cursors) cursor.busy = false;
    if (leader !== undefined) this.#busyBrokers.delete(leader);
    this.events.wake();
  }

  async #place(cursors: Cursor[]): Promise<void> {
    const stored = await this.connection.stored(cursors);
    const defaults = await this.connection.edges(cursors, this.connection.settings.fromBeginning ?? false);
    cursors.forEach((cursor, index) => {
      cursor.offset = stored[index].offset === UNKNOWN ? defaults[index] : stored[index].offset;
      // Reporting the position lets it be committed before any record comes.
      cursor.waiting = [];
    });
  }

  async #fetchFrom(nodeId: string, cursors: Cursor[]): Promise<void> {
    const { connection } = this;
    if (nodeId === "") {
      await connection.refresh();
      if (this.#byLeader(cursors).has("")) await sleep(RETRY_MS, undefined, { ref: false });
      return;
    }
    const began = this.scheduler.now();
    try {
      await connection.request(async () => {
        const broker = await connection.cluster.findBroker({ nodeId });
        const { responses } = (await broker.fetch(this.#requestFor(cursors))) as {
          responses: { topicName: string; partitions: PartitionAnswer[] }[];
        };
        const asked = new Map(cursors.map((cursor) => [placeOf(cursor), cursor]));
        const answers = responses.flatMap(({ topicName, partitions }) => {
          const topic = connection.topics.indexOf(topicName);
          return partitions.map((answer) => [asked.get(`${topic}/${answer.partition}`)!, answer] as const);
        });
        for (const [cursor, answer] of answers) this.#accept(cursor, answer, began);
        for (const [cursor, answer] of answers) {
          if (cursor.atEnd || answer.messages.length > 0) continue;
          const next = await pastEmptyBatch(broker, this.#requestFor([cursor]));
          if (next !== undefined && next > cursor.offset) [cursor.offset, cursor.waiting] = [next, []];
        }
      });
    } catch (error) {
      if ((error as Cause).name !== "KafkaJSOffsetOutOfRange") throw error;
      const { topic, partition } = error as Cause;
      const lost = cursors.find((c) => connection.topics[c.topic] === topic && c.partition === partition);
      await this.#reset(lost!);
    }
  }

  #requestFor(cursors: Cursor[]) {
    const { maxWaitTimeInMs, minBytes, maxBytes, maxBytesPerPartition, readUncommitted } =
      this.connection.settings;
    // A partition that is about to run dry must not wait long for a fetch of idle ones.
    const hurry =
      this.reread || [...this.#cursors.values()].some(({ waiting, paused }) => waiting && !paused);
    return {
      topics: this.connection.byTopic(cursors, ({ offset }) => ({
        fetchOffset: String(offset),
        maxBytes: maxBytesPerPartition,
      })),
      maxWaitTime: hurry ? Math.min(maxWaitTimeInMs, SHORT_WAIT_MS) : maxWaitTimeInMs,
      minBytes,
      maxBytes,
      isolationLevel: readUncommitted ? 0 : 1,
    };
  }

  #accept(cursor: Cursor, answer: PartitionAnswer, began: number): void {
    const { messages, next } = readable(answer, cursor.offset);
    const end = this.connection.settings.readUncommitted ? answer.highWatermark : answer.lastStableOffset;
    Object.assign(cursor, { offset: next, waiting: messages.reverse(), atEnd: next >= Number(end) });
    cursor.fetchedAt = began;
  }

  async #reset(cursor: Cursor): Promise<void> {
    const [[start], [end]] = [
      await this.connection.edges([cursor], true),
      await this.connection.edges([cursor], false),
    ];
    if (!this.#isCurrent(cursor)) return;
    if (!this.reread && cursor.offset < start) {
      this.events.skipped(cursor, cursor.offset, start);
      cursor.offset = start;
    } else if (!this.reread && cursor.offset > end) {
      cursor.offset = this.connection.settings.fromBeginning ? start : end;
    } else {
      // For a parked key, the scheduler decides whether anything was lost.
      this.scheduler.bounds(cursor, start, end);
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  #isCurrent(cursor: Cursor): boolean {
    return this.#cursors.get(placeOf(cursor)) === cursor;
  }
}

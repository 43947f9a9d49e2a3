// Fetches the partitions that the scheduler names, a little ahead of what it has room for.
import { byTopic, type Connection, errorOf, errorWithCode, lenient } from "./connection";
import { type Decoded, type PartitionAnswer, pastEmptyBatch, readable } from "./fetching";
import { sizeOf } from "./payloads";
import { type ClientError, type Event, nameOf, type PartitionOffset, type Place } from "./scheduler";

const LEADER_NOT_AVAILABLE = 5;

/** What one fetch brought of one partition: records in reverse, and then an event. */
interface Batch {
  cursor: PartitionOffset;
  messages: Decoded[];
  count: number;
  bytes: number;
  last: Event;
}

/** @internal */
export class Reader {
  /** Where each partition is fetched next. One that has failed is not here, until it is started again. */
  readonly #cursors = new Map<string, PartitionOffset>();
  readonly #busyLeaders = new Set<number | undefined>();
  #batches: Batch[] = [];
  #onBatch = () => {};

  constructor(
    private readonly connection: Connection,
    private readonly tuning: Record<string, string>,
    private readonly report: (event: Event) => void,
    private readonly accept: (place: Place, message: Decoded) => void,
  ) {}

  read(stop: Place[], start: PartitionOffset[]): void {
    const stopped = new Set(stop.map(nameOf));
    this.#batches = this.#batches.filter(({ cursor }) => !stopped.has(nameOf(cursor)));
    for (const name of stopped) this.#cursors.delete(name);
    for (const cursor of start) this.#cursors.set(nameOf(cursor), cursor);
  }

  stop(): void {
    this.#cursors.clear();
  }

  /** Delivers up to `room` records. With none to deliver, it waits for some first. */
  async poll(room: number, waitMs: number): Promise<void> {
    this.#fetch();
    if (this.#batches.length === 0) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, waitMs);
        this.#onBatch = () => resolve(clearTimeout(timer));
      });
    }
    for (let batch; room > 0 && (batch = this.#batches[0]);) {
      for (; room > 0 && batch.messages.length > 0; room--) this.accept(batch.cursor, batch.messages.pop()!);
      if (batch.messages.length === 0) this.report(this.#batches.shift()!.last);
    }
    // With nothing left, the scheduler's next request comes first, or it would wait for this fetch.
    if (this.#batches.length > 0) this.#fetch();
  }

  /** Starts a fetch from each leader that has none under way, unless enough is waiting. */
  #fetch(): void {
    const waiting = (field: "count" | "bytes") => this.#batches.reduce((sum, batch) => sum + batch[field], 0);
    if (waiting("count") >= Number(this.tuning["queued.min.messages"])) return;
    if (waiting("bytes") >= Number(this.tuning["queued.max.messages.kbytes"]) * 1024) return;
    for (const [leader, cursors] of this.connection.byLeader(this.#cursors.values())) {
      if (this.#busyLeaders.has(leader)) continue;
      this.#busyLeaders.add(leader);
      void this.#fetchFrom(leader, cursors)
        .catch((error) => cursors.forEach((cursor) => this.#fail(cursor, errorOf(error))))
        .finally(() => {
          this.#busyLeaders.delete(leader);
          this.#onBatch();
        });
    }
  }

  async #fetchFrom(leader: number | undefined, cursors: PartitionOffset[]): Promise<void> {
    const { connection } = this;
    if (leader === undefined) {
      await connection.refresh();
      const leaderless = connection.byLeader(cursors).get(undefined) ?? [];
      return leaderless.forEach((cursor) => this.#fail(cursor, errorWithCode(LEADER_NOT_AVAILABLE)!));
    }
    await connection.toLeader(leader, async (broker) => {
      const { responses } = (await lenient(broker).fetch(this.#requestFor(cursors))) as {
        responses: { topicName: string; partitions: PartitionAnswer[] }[];
      };
      const asked = new Map(cursors.map((cursor) => [nameOf(cursor), cursor]));
      const answers = responses.flatMap(({ topicName: topic, partitions }) =>
        partitions.map(
          (answer) => [asked.get(nameOf({ topic, partition: answer.partition }))!, answer] as const,
        ),
      );
      const empty = answers.filter(([cursor, answer]) => !this.#receive(cursor, answer));
      // A full response leaves partitions out too, and those come with the next.
      if (answers.some(([, { messages }]) => messages.length > 0)) return;
      for (const [cursor] of empty) {
        const next = await pastEmptyBatch(broker, this.#requestFor([cursor]));
        if (next !== undefined && next > cursor.offset) this.#advance(cursor, [], next, false);
      }
    });
  }

  #requestFor(cursors: PartitionOffset[]) {
    const { tuning } = this;
    const { minBytes, maxBytes, readUncommitted } = this.connection.settings;
    const perPartition = Number(tuning["max.partition.fetch.bytes"]);
    return {
      topics: byTopic(cursors, ({ offset }) => ({ fetchOffset: String(offset), maxBytes: perPartition })),
      maxWaitTime: Number(tuning["fetch.wait.max.ms"]),
      minBytes,
      // kafkajs unpacks a whole response at once, into objects several times its size.
      maxBytes: maxBytes ?? perPartition * 16,
      isolationLevel: readUncommitted ? 0 : 1,
    };
  }

  /** Returns whether the answer had any records or events. */
  #receive(cursor: PartitionOffset, answer: PartitionAnswer): boolean {
    const error = errorWithCode(answer.errorCode);
    if (error) {
      this.#fail(cursor, error);
      return true;
    }
    const { messages, next } = readable(answer, cursor.offset);
    const end = this.connection.settings.readUncommitted ? answer.highWatermark : answer.lastStableOffset;
    const hasNews = next > cursor.offset || next >= Number(end);
    if (hasNews) this.#advance(cursor, messages, next, next >= Number(end));
    return hasNews;
  }

  #advance(cursor: PartitionOffset, messages: Decoded[], offset: number, atEnd: boolean): void {
    const { topic, partition } = cursor;
    cursor.offset = offset;
    this.#queue(cursor, messages, { kind: "reached", topic, partition, offset, at_end: atEnd });
  }

  #fail(cursor: PartitionOffset, error: ClientError): void {
    this.connection.forget();
    if (this.#queue(cursor, [], { kind: "error", error, partition: cursor }))
      this.#cursors.delete(nameOf(cursor));
  }

  /** What comes for a partition that has been stopped since is dropped. */
  #queue(cursor: PartitionOffset, messages: Decoded[], last: Event): boolean {
    if (this.#cursors.get(nameOf(cursor)) !== cursor) return false;
    const bytes = messages.reduce((sum, message) => sum + sizeOf(message), 0);
    this.#batches.push({
      cursor,
      messages: messages.reverse(),
      count: Math.max(messages.length, 1),
      bytes,
      last,
    });
    return true;
  }
}

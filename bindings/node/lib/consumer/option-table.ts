// Each option of the consumer, with its type for both the compiler and the check at run time.
import type { BySequence, ByTimestamp, Call, Delivery, Fetched, Move, Notice, TopicPartition } from "./types";

/** What `typeof` may say of a value. `of` only carries the type. */
type Kind<Value> = readonly string[] & { of?: Value };

const kind = <Value>(name: string): Kind<Value> => [name];
const NUMBER = kind<number>("number");

export const OPTIONS = {
  workers: NUMBER,
  /** The handler gets a list of up to this many records. */
  batch: NUMBER,
  maxBuffered: NUMBER,
  maxBufferedBytes: NUMBER,
  hotKeys: kind<"auto" | "park" | "pause">("string"),
  maxPerKey: NUMBER,
  retryBackoffMs: NUMBER,
  retryBackoffMaxMs: NUMBER,
  /** Gets a record, and its last error, after `deadLetterAfter` failures or a `DeadLetter`. The key then goes on. */
  deadLetter: kind<(delivery: Delivery, error: unknown, call: Call) => unknown>("function"),
  deadLetterAfter: NUMBER,
  poisonWaitMs: NUMBER,
  handlerTimeoutMs: NUMBER,
  commitIntervalMs: NUMBER,
  drainTimeoutMs: NUMBER,
  stuckAfterMs: NUMBER,
  metadataBytes: NUMBER,
  orderBy: kind<"key" | "partition">("string"),
  keyHeader: kind<string>("string"),
  /** Gives the key to order a record by, or null for no order. It needs `keyName`. */
  keyFunction: kind<(record: Fetched) => Buffer | string | null>("function"),
  keyName: kind<string>("string"),
  acrossTopics: kind<boolean>("boolean"),
  order: kind<ByTimestamp | BySequence>("object"),
  clusterDown: kind<"wait" | "continue">("string"),
  /** Keeps each key's order while the producers change their scheme. */
  move: kind<Move>("object"),
  moveGraceMs: NUMBER,
  onGrowth: kind<"keep_order" | "ignore">("string"),
  growthWaitMs: NUMBER,
  /** It is awaited before the partitions' first handler. */
  onAssign: kind<(partitions: TopicPartition[]) => unknown>("function"),
  /** It is awaited before their next owner starts, unless they are `lost` already. */
  onRevoke: kind<(partitions: TopicPartition[], lost: boolean) => unknown>("function"),
  onNotice: kind<(notice: Notice) => unknown>("function"),
};

/** docs/ordering.md has the defaults. */
export type ConsumerOptions = { -readonly [Name in keyof typeof OPTIONS]?: (typeof OPTIONS)[Name]["of"] };

// The types of src/scheduler.rs and of its protocol. docs/scheduler.md gives the meaning of each.

/** @internal A client's number is its cluster times the number of these, plus its role's place. */
export const ROLES = ["app", "group", "reader", "rereader", "probe"] as const;
/** @internal */
export const APP = 0;
/** @internal */
export const JOB_KINDS = ["handle", "deadLetter", "divert", "lookup"] as const;

/** @internal */
export type Pairs = [name: string, value: string][];

/** @internal */
export interface ClientError {
  code: number;
  text: string;
}

/** @internal */
export interface Place {
  topic: string;
  partition: number;
}

/** @internal */
export interface PartitionOffset extends Place {
  offset: number;
  metadata: string;
  error?: ClientError;
}

/** @internal */
export type Event =
  | { kind: "assigned" | "revoked" | "lost"; partitions: Place[] }
  | { kind: "answered"; id: number; partitions?: PartitionOffset[]; error?: ClientError }
  | { kind: "described"; id: number; leaders?: number[]; error?: ClientError }
  | ({ kind: "reached"; offset: number; at_end: boolean } & Place)
  | { kind: "error"; error: ClientError; partition?: Place }
  | { kind: "order_unreadable"; record: Place & { offset: number }; cause: string }
  | { kind: "client_failed" | "callback_failed"; cause: string }
  | { kind: "pause" | "resume"; partitions?: Place[] }
  | { kind: "stop" };

interface Question {
  id: number;
  partitions: PartitionOffset[];
  timeout_ms: number;
}

/** @internal */
export type Request =
  | { kind: "connect"; settings: Pairs }
  | { kind: "subscribe" | "let_go" | "close" }
  | ({ kind: "cancel" } & Place)
  | { kind: "time_out"; job: number }
  | { kind: "call_hook"; id: number; hook: "assigned" | "revoked" | "lost"; partitions: Place[] }
  | ({ kind: "fetch_commits" | "commit" } & Question)
  | ({ kind: "list_offsets"; edge: "start" | "end"; committed_only: boolean } & Question)
  | { kind: "describe"; id: number; topic: string; timeout_ms: number }
  | { kind: "read"; stop: Place[]; start: PartitionOffset[] }
  | { kind: "release"; records: number[] }
  | { kind: "notify"; notice: RawNotice }
  | { kind: "stopped"; error: { code: string; text: string } | null; close_ms: number };

/** @internal */
export interface RawNotice {
  code: string;
  text: string;
  routine: boolean;
  cluster: number;
  topic: string | null;
  partition: number | null;
  offset: number | null;
  key: number[] | null;
}

/** @internal */
export interface Job {
  id: number;
  kind: number;
  attempt: number;
  late: boolean;
  isBatch: boolean;
}

/** @internal */
export interface Metric {
  name: string;
  help: string;
  kind: "gauge" | "counter" | "histogram";
  labels: string[];
  samples: { labels: string[]; value: number; count: number; buckets: [bound: number, count: number][] }[];
}

/** @internal Events, requests and statistics are JSON. */
export interface Scheduler {
  clients(): number[];
  nextRequest(client: number): string | null;
  nextPoll(client: number): [room: number, waitMs: number];
  handle(client: number, event: string): void;
  push(
    client: number,
    topic: string,
    partition: number,
    offset: number,
    key: Buffer | null,
    orderingKey: Buffer | null,
    value: Buffer | null,
    size: number,
    timestamp: number,
    leaderEpoch: number,
    order: unknown,
  ): number | null;
  take(): Job | null;
  /** Three numbers for each record: its id, its attempt, and 1 if it is late. */
  batch(id: number): number[];
  detach(id: number): void;
  finish(id: number): boolean;
  fail(
    id: number,
    cause: string,
    retryMs: number | null,
    deadLetter: boolean,
  ): [release: boolean, told: boolean];
  answer(id: number, next: number): boolean;
  stats(): string;
  health(): string;
  metrics(): string;
}

/** @internal */
export function nameOf({ topic, partition }: Place): string {
  return `${topic}/${partition}`;
}

/** @internal Half of a surrogate pair, as in a string that was cut short, is not text to core. */
export function eventText(event: Event): string {
  return JSON.stringify(event, (_, value: unknown) =>
    typeof value === "string" ? Buffer.from(value).toString() : value,
  );
}

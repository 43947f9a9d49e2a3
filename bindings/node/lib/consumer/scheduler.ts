// The types of src/scheduler.rs. docs/scheduler.md gives the meaning of each call.

/** @internal */
export interface Source {
  cluster: number;
  /** An index into the consumer's topics. */
  topic: number;
  partition: number;
}

/** @internal */
export interface Job {
  id: number;
  kind: "Handle" | "DeadLetter" | "Divert";
  attempt: number;
  late: boolean;
}

/** @internal */
export interface Action {
  kind:
    | "Assign"
    | "Unassign"
    | "Seek"
    | "Pause"
    | "Resume"
    | "Commit"
    | "Release"
    | "Reread"
    | "StopReread"
    | "QueryBounds"
    | "Lookup"
    | "Notice"
    | "Fatal"
    | "Stopped";
  source: Source;
  offset: number;
  id: number;
  code: string;
  text: string;
  key: Buffer | null;
}

/** @internal */
export type CommitResult = "Stored" | "Failed" | "MetadataTooLarge";

/** @internal With `reread`, a call is about the reader of parked keys' records. */
export interface Scheduler {
  now(): number;
  option(name: string): string;
  topic(name: string): number;
  assign(source: Source, committed: number, metadata: string, logEnds: number[]): void;
  revoke(source: Source): void;
  revoking(): number;
  lose(source: Source): void;
  room(reread: boolean, cluster: number): number;
  push(
    reread: boolean,
    record: { source: Source; offset: number; size: number; timestamp: number; epoch: number },
    key: Buffer | null,
    order: unknown,
  ): number | null;
  position(reread: boolean, source: Source, offset: number, atEnd: boolean, epoch: number): void;
  drained(cluster: number, pollBegan: number): void;
  take(): Job | null;
  complete(id: number, done: boolean): boolean;
  nextAction(): Action | null;
  deadline(): number;
  committed(id: number, result: CommitResult): void;
  bounds(source: Source, logStart: number, logEnd: number): void;
  clusterDown(cluster: number): void;
  expect(id: number, next: number): void;
  shutdown(): void;
  stats(): string;
}

/** @internal An offset or a count that is not known. */
export const UNKNOWN = -1;

/** @internal Names a partition within its cluster. */
export function placeOf({ topic, partition }: Source): string {
  return `${topic}/${partition}`;
}

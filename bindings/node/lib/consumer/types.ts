import type { ConsumerConfig, KafkaConfig, KafkaMessage } from "kafkajs";

/** What kafkajs takes in `new Kafka()`, `kafka.consumer()` and `subscribe()`, in one object. */
export interface ClusterConfig extends KafkaConfig, Omit<ConsumerConfig, "retry" | "rackId"> {
  /** Where to start without a committed offset. Default: false, the end. */
  fromBeginning?: boolean;
}

export interface Fetched {
  /** The cluster's place in the list of configurations. */
  cluster: number;
  topic: string;
  partition: number;
  message: KafkaMessage;
}

export interface Delivery extends Fetched {
  /** Counts from 1. */
  attempt: number;
  /** The record came too late to be put in order. */
  late: boolean;
}

/** The record is finished when this returns or its promise resolves. If it throws, it is tried again. */
export type Handler = (delivery: Delivery, call: Call) => unknown;

/** It gets up to `batch` records, each key's in order. If it throws, they are split to find the one at fault. */
export type BatchHandler = (deliveries: Delivery[], call: Call) => unknown;

export interface Call {
  /** It aborts after `handlerTimeoutMs`, and when the partition is no longer this consumer's. */
  readonly signal: AbortSignal;
}

export interface Notice {
  code: string;
  text: string;
  cluster: number;
  topic: string | null;
  partition: number | null;
  offset: number | null;
  key: Buffer | null;
}

/** Makes a key's records in its new partition wait for those in its old one. See docs/moves.md. */
export interface Move {
  /** The old scheme or client, and the old partition count, such as "crc32:6". */
  from: string;
  /** The new scheme or client, such as "murmur2". The new count is the topic's own. */
  to: string;
  /** The topics that move, unless all of the consumer's do. */
  topics?: string[];
}

interface Ordering {
  /** The last header of this name holds the timestamp or the sequence number. */
  header?: string;
  headerFormat?: "decimal" | "int32" | "int64";
  /** A function gets late records in place of the handler. */
  late?: "flag" | "fail" | Handler;
}

/** Best effort. Without `header`, it goes by the record's own timestamp. */
export interface ByTimestamp extends Ordering {
  by: "timestamp";
  maxDisorderMs?: number;
  maxFutureMs?: number;
}

/** Exact. It needs `header` or `number`. */
export interface BySequence extends Ordering {
  by: "sequence";
  /** Reads a record's number. Without a whole number, or if it throws, the record is late. */
  number?: (record: Fetched) => number | bigint | null | undefined;
  /** The number that your sink needs next for a key, or null if it has none. */
  lookup?: (topic: string, key: Buffer) => Promise<number | null | undefined> | number | null | undefined;
  firstSequence?: number;
  gapTimeoutMs?: number;
  unknownKeys?: "wait" | "adopt";
  maxIdleKeys?: number;
  duplicates?: "drop" | "late";
}

export interface TopicPartition {
  topic: string;
  partition: number;
}

export interface Health {
  /** docs/operating.md has the states. */
  state: string;
  /** False if the consumer has ended or hangs. */
  healthy: boolean;
  problems: string[];
}

export interface KeyStats {
  topic: string;
  partition: number;
  /** The key as text, with U+FFFD for what is not UTF-8. */
  key: string | null;
  keyHex: string | null;
  buffered: number;
  parked: boolean;
  offset: number;
  attempts: number;
  ageMs: number;
}

export interface Stats {
  buffered: number;
  bufferedBytes: number;
  running: number;
  futures: number;
  retrying: number;
  keys: number;
  parkedKeys: number;
  stuck: number;
  received: number;
  done: number;
  failed: number;
  deadLettered: number;
  skipped: number;
  reread: number;
  deleted: number;
  commits: number;
  commitFailures: number;
  clustersDown: number[];
  partitions: {
    cluster: number;
    topic: string;
    partition: number;
    position: number;
    committed: number;
    buffered: number;
    lag: number;
    paused: boolean;
    available: boolean;
  }[];
  hotKeys: KeyStats[];
  stuckKeys: KeyStats[];
  order: {
    held: number;
    late: number;
    duplicates: number;
    gaps: number;
    future: number;
    unreadable: number;
    outOfOrder: number;
    disorderMs: { p50: number; p99: number; p999: number; max: number };
  } | null;
  moves: {
    topic: string;
    from: string;
    to: string;
    automatic: boolean;
    state: "not_begun" | "moving" | "done";
    partitionsLeft: number[];
    offsetsLeft: number;
    waiting: number;
  }[];
}

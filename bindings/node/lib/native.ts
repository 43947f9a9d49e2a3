import { existsSync } from "node:fs";
import { join } from "node:path";
import { failure } from "./errors";
import type { Pairs, Scheduler } from "./consumer/scheduler";
import type { Client, Key } from "./types";

type Bytes = NonNullable<Key>;
type Place = (key: Key, partitions: number) => number | null;
type Format = [keyType: unknown, schemaId: unknown];

/** @internal Core's rules for a producer without a partitioner hook. Options, calls and results are JSON. */
export interface Router {
  route(topic: string, key: Key, partition: number): number | null;
  admit(topic: string, key: Key, partition: number, ticket: number, size: number): string;
  refused(topic: string, key: Key, partition: number, code: number): boolean;
  call(call: string): string;
}

/** @internal The addon built from src/. A `rule` is the id of a scheme or a client. */
export interface Native {
  murmur2Partition: Place;
  crc32Partition: Place;
  fnv1aPartition: Place;
  partition: (rule: number, key: Key, partitions: number) => number | null;
  dividend: (rule: number, key: Key) => number | null;
  partitionValue: (rule: number, value: unknown, partitions: number, ...format: Format) => number | null;
  partitionArray: (rule: number, keys: unknown[], partitions: number, ...format: Format) => Int32Array;
  partitionIntegers: (rule: number, values: unknown, partitions: number, ...format: Format) => Int32Array;
  partitionColumn: (
    rule: number,
    bytes: unknown,
    offsets: unknown,
    validity: unknown,
    n: number,
    ...format: Format
  ) => Int32Array;
  Partitioner: new (rule: number) => {
    partition(key: Key, partitions: number, available: readonly number[]): number;
  };
  murmur2: (key: Bytes) => number;
  crc32: (key: Bytes) => number;
  fnv1a: (key: Bytes) => number;
  textKey: (value: string) => Buffer;
  shortKey: (value: number | bigint) => Buffer;
  intKey: (value: number | bigint) => Buffer;
  longKey: (value: number | bigint) => Buffer;
  uuidKey: (value: string) => Buffer;
  schemaRegistryKey: (schemaId: number, payload: Bytes) => Buffer;
  ruleId: (name: unknown) => number;
  clientName: (name: string) => string;
  Router: new (rule: number, options: string) => Router;
  Scheduler: new (options: Pairs, topics: string[], configs: Pairs[]) => Scheduler;
  schemes: () => string[];
  clients: () => (Client & { rule: number })[];
}

const ABIS: Partial<Record<NodeJS.Platform, string>> = { linux: "-gnu", win32: "-msvc" };

/** A build from source has its addon beside it. A published package depends on one for each platform. */
function load(): Native {
  const platform = `${process.platform}-${process.arch}`;
  const built = join(__dirname, `kpart.${platform}.node`);
  const prebuilt = `kpart-${platform}${ABIS[process.platform] ?? ""}`;
  try {
    /* eslint-disable @typescript-eslint/no-require-imports -- an addon cannot be imported */
    if (existsSync(built)) return require(built) as Native;
    const [wanted, found] = ["../../..", prebuilt].map(
      (name) => (require(`${name}/package.json`) as { version: string }).version,
    );
    if (found !== wanted) throw new Error(`kpart is at ${wanted}, but ${prebuilt} is at ${found}`);
    return require(prebuilt) as Native;
    /* eslint-enable @typescript-eslint/no-require-imports */
  } catch (cause) {
    const reason = (cause as Error).message.split("\n")[0];
    const remedy = `Install the same version of ${prebuilt}, or install kpart from git to build it here`;
    throw failure("addon_missing", `kpart's addon did not load: ${reason}. ${remedy}.`, { cause });
  }
}

/** @internal */
export const native = load();

import { failure } from "./errors";
import type { Client } from "./catalog";
import type { Pairs, Scheduler } from "./consumer/scheduler";
import type { Key } from "./index";

type Bytes = NonNullable<Key>;
type Place = (key: Key, partitions: number) => number | null;

/** @internal The addon built from src/. A `rule` is the id of a scheme or a client. */
export interface Native {
  murmur2Partition: Place;
  crc32Partition: Place;
  fnv1aPartition: Place;
  partition: (rule: number, key: Key, partitions: number) => number | null;
  dividend: (rule: number, key: Key) => number | null;
  partitionArray: (rule: number, keys: readonly Key[], partitions: number) => Int32Array;
  partitionColumn: (
    rule: number,
    bytes: unknown,
    offsets: unknown,
    validity: unknown,
    n: number,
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
  Scheduler: new (options: Pairs, topics: string[], configs: Pairs[]) => Scheduler;
  schemes: () => string[];
  clients: () => (Client & { rule: number })[];
}

function load(): Native {
  const platform = `${process.platform}-${process.arch}`;
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- an addon cannot be imported
    return require(`./kpart.${platform}.node`) as Native;
  } catch (cause) {
    const remedy = "a tarball works only on the platform that packed it, so install from git or pack it here";
    throw failure("addon_missing", `kpart's addon for ${platform} did not load: ${remedy}`, { cause });
  }
}

/** @internal */
export const native = load();

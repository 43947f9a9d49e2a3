/** Same key, same partition, in every language. */
import { isSharedArrayBuffer } from "node:util/types";
import { ruleId, type Scheme } from "./catalog";
import { badArgument } from "./errors";
import { native } from "./native";

export { client, clients, schemes, type Client, type Scheme } from "./catalog";
export type { KpartError } from "./errors";

/** Bytes, or text that stands for its UTF-8. null and undefined are the null key, which is not the empty key. */
export type Key = string | Uint8Array | null | undefined;

/** Keys in Arrow's layout: key `i` is `bytes` from `offsets[i]` up to `offsets[i + 1]`. */
export interface KeyColumn {
  bytes: Uint8Array;
  offsets: Int32Array | BigInt64Array;
  /** Arrow's bitmap: key `i` is null where bit `i` is clear. */
  validity?: Uint8Array | null;
}

/** What `partitionMany` gives for a key that does not decide its partition. */
export const UNKEYED = -1;

/** Java's partition for a key, or null for a null key. */
export const murmur2Partition: (key: Key, partitions: number) => number | null = native.murmur2Partition;
/** The partition under librdkafka's default hash, or null for a null key. An empty key is hashed. */
export const crc32Partition: (key: Key, partitions: number) => number | null = native.crc32Partition;
/** sarama's partition for a key, or null for a null key. */
export const fnv1aPartition: (key: Key, partitions: number) => number | null = native.fnv1aPartition;

/** The partition for a key, or null where the key does not decide it. */
export function partition(key: Key, partitions: number, scheme: Scheme = "murmur2"): number | null {
  return native.partition(ruleId(scheme), key, partitions);
}

/** The partitions of many keys, with `UNKEYED` where a key does not decide. A column is not copied. */
export function partitionMany(
  keys: readonly Key[] | KeyColumn,
  partitions: number,
  scheme: Scheme = "murmur2",
): Int32Array {
  if (Array.isArray(keys)) return native.partitionArray(ruleId(scheme), keys, partitions);
  const { bytes, offsets, validity } = Object(keys) as Partial<KeyColumn>;
  if (!offsets) throw badArgument("keys must be an array of keys, or { bytes, offsets }");
  // Another thread could change shared offsets after they have been checked.
  const stable = isSharedArrayBuffer(offsets.buffer) ? offsets.slice() : offsets;
  return native.partitionColumn(ruleId(scheme), bytes, stable, validity, partitions);
}

/** Places keyed records by a scheme, and deals unkeyed ones round-robin. */
export class Partitioner {
  readonly #inner;

  constructor(scheme: Scheme = "murmur2") {
    this.#inner = new native.Partitioner(ruleId(scheme));
  }

  /** Only unkeyed records keep to `available`: a key stays on its partition even in an outage. */
  partition(key: Key, partitions: number, available: readonly number[] = []): number {
    if (!Array.isArray(available) || available.length > 1_000_000) {
      throw badArgument("available must be an array of at most 1,000,000 partitions");
    }
    return this.#inner.partition(key, partitions, available as readonly number[]);
  }
}

/** Kafka's MurmurHash2, unsigned. */
export const murmur2: (key: string | Uint8Array) => number = native.murmur2;
/** zlib's CRC-32, unsigned. */
export const crc32: (key: string | Uint8Array) => number = native.crc32;
/** 32-bit FNV-1a, unsigned. */
export const fnv1a: (key: string | Uint8Array) => number = native.fnv1a;

/** As Java's StringSerializer: UTF-8. */
export const textKey: (value: string) => Buffer = native.textKey;
/** As Java's ShortSerializer: two bytes, big-endian. */
export const shortKey: (value: number | bigint) => Buffer = native.shortKey;
/** As Java's IntegerSerializer: four bytes, big-endian. */
export const intKey: (value: number | bigint) => Buffer = native.intKey;
/** As Java's LongSerializer: eight bytes, big-endian. Beyond 2^53-1 it takes only a BigInt. */
export const longKey: (value: number | bigint) => Buffer = native.longKey;
/** As Java's UUIDSerializer: 36 lower-case characters. */
export const uuidKey: (value: string) => Buffer = native.uuidKey;
/** As Schema Registry frames an encoded key: a zero, the schema's id, then the payload. */
export const schemaRegistryKey: (schemaId: number, payload: string | Uint8Array) => Buffer =
  native.schemaRegistryKey;

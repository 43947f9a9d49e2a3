/** Same key, same partition, in every language. */
import { isSharedArrayBuffer } from "node:util/types";
import { ruleId } from "./catalog";
import { badArgument, refuseUnknownOptions } from "./errors";
import { native } from "./native";
import type { Key, KeyColumn, KeyFormat, Scheme } from "./types";

export { client, clients, schemes } from "./catalog";
export type { KpartError } from "./errors";
export type { Client, Key, KeyColumn, KeyFormat, Scheme } from "./types";

/** What `partitionMany` gives for a key that does not decide its partition. */
export const UNKEYED = -1;

/** Java's partition for a key, or null for a null key. */
export const murmur2Partition: (key: Key, partitions: number) => number | null = native.murmur2Partition;
/** The partition under librdkafka's default hash, or null for a null key. An empty key is hashed. */
export const crc32Partition: (key: Key, partitions: number) => number | null = native.crc32Partition;
/** sarama's partition for a key, or null for a null key. */
export const fnv1aPartition: (key: Key, partitions: number) => number | null = native.fnv1aPartition;

/** The partition for a key, or null where the key does not decide it. */
export function partition(key: Key, partitions: number, scheme?: Scheme): number | null;
/** The same for a value that the producer encodes as `format` says. */
export function partition(
  value: Key | number | bigint,
  partitions: number,
  scheme: Scheme | undefined,
  format: KeyFormat,
): number | null;
export function partition(
  key: Key | number | bigint,
  partitions: number,
  scheme: Scheme = "murmur2",
  format?: KeyFormat,
): number | null {
  if (format === undefined) return native.partition(ruleId(scheme), key as Key, partitions);
  return native.partitionValue(ruleId(scheme), key, partitions, ...formatArguments(format));
}

/** The partitions of many keys, with `UNKEYED` where a key does not decide. A column is not copied. */
export function partitionMany(
  keys: readonly Key[] | KeyColumn,
  partitions: number,
  scheme?: Scheme,
): Int32Array;
/** The same for values that the producer encodes as `format` says. */
export function partitionMany(
  values: Values,
  partitions: number,
  scheme: Scheme | undefined,
  format: KeyFormat,
): Int32Array;
export function partitionMany(
  keys: Values,
  partitions: number,
  scheme: Scheme = "murmur2",
  format: KeyFormat = {},
): Int32Array {
  const [rule, how] = [ruleId(scheme), formatArguments(format)];
  if (Array.isArray(keys)) return native.partitionArray(rule, keys, partitions, ...how);
  if (ArrayBuffer.isView(keys) && format.keyType)
    return native.partitionIntegers(rule, keys, partitions, ...how);
  const { bytes, offsets, validity } = Object(keys) as Partial<KeyColumn>;
  if (!offsets)
    throw badArgument("keys must be an array of keys, { bytes, offsets }, or numbers with a keyType");
  // Another thread could change shared offsets after they have been checked.
  const stable = isSharedArrayBuffer(offsets.buffer) ? offsets.slice() : offsets;
  return native.partitionColumn(rule, bytes, stable, validity, partitions, ...how);
}

type Values = readonly (Key | number | bigint)[] | KeyColumn | Int32Array | BigInt64Array;

function formatArguments(format: KeyFormat): [keyType: unknown, schemaId: unknown] {
  refuseUnknownOptions(format, ["keyType", "schemaId"]);
  return [format.keyType, format.schemaId];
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

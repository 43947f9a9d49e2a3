/** Bytes, or text that stands for its UTF-8. null and undefined are the null key, which is not the empty key. */
export type Key = string | Uint8Array | null | undefined;

/** Keys in Arrow's layout: key `i` is `bytes` from `offsets[i]` up to `offsets[i + 1]`. */
export interface KeyColumn {
  bytes: Uint8Array;
  offsets: Int32Array | BigInt64Array;
  /** Arrow's bitmap: key `i` is null where bit `i` is clear. */
  validity?: Uint8Array | null;
}

/** How the producer turns a value into a key, as `kpart partition --key-type --schema-id` says it. */
export interface KeyFormat {
  /** "int16", "int32" and "int64" are Java's Short, Integer and Long. They and "text" also take numbers. */
  keyType?: "text" | "hex" | "base64" | "int16" | "int32" | "int64" | "uuid";
  /** Puts Schema Registry's framing, with this id, before the bytes. */
  schemaId?: number;
}

/** A library, tool or librdkafka mode, as configured by default. */
export interface Client {
  readonly name: string;
  readonly kind: "library" | "tool" | "mode";
  /** The release that was checked. */
  readonly version: string | null;
  /** Whether its code was run, or only read. */
  readonly evidence: "ran" | "read";
  /** null if it ignores the key. */
  readonly scheme: string | null;
  /** Whether a null key is hashed, as if it were empty. */
  readonly hashesNull: boolean;
  readonly hashesEmpty: boolean;
  /** How to make it agree with Java, or null if it does. */
  readonly fix: string | null;
  readonly traps: readonly string[];
}

/** A scheme's name, else a client's or a librdkafka mode's; or a client from `client()` or `clients`. */
export type Scheme = string | Client;

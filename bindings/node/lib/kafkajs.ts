/** The adapter and the ordered consumer for kafkajs. */
import { type ICustomPartitioner, Partitioners } from "kafkajs";
import { ruleId } from "./catalog";
import { native } from "./native";
import type { Scheme } from "./types";

export { OrderedConsumer } from "./consumer";
export type { ConsumerOptions } from "./consumer/option-table";
export { DeadLetter, finishWhen, type Later, RetryAfter } from "./consumer/outcomes";
export type * from "./consumer/types";

/** `kafka.producer({ createPartitioner: createPartitioner("crc32"), idempotent: true })` */
export function createPartitioner(scheme: Scheme = "murmur2"): ICustomPartitioner {
  const rule = ruleId(scheme);
  return () => {
    const spread = Partitioners.DefaultPartitioner();
    return (record) => {
      const { message, partitionMetadata } = record;
      return (
        message.partition ??
        native.partition(rule, wireKey(message.key), partitionMetadata.length) ??
        spread({ ...record, message: { value: null } })
      );
    };
  };
}

/** kafkajs sends `String(key)` for anything but a Buffer, a plain Uint8Array included. */
function wireKey(key: Buffer | string | null | undefined): Buffer | string | null {
  if (key === null || key === undefined) return null;
  return Buffer.isBuffer(key) ? key : String(key);
}

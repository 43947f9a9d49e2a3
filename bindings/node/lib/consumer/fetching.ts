// Makes sense of one partition's part of a fetch response.
import type { Broker, KafkaMessage } from "kafkajs";
import { reading } from "./connection";

/** @internal A message as kafkajs decodes it. Kafka's formats before 0.11 have no batches. */
export type Decoded = KafkaMessage & {
  isControlRecord?: boolean;
  batchContext?: {
    firstOffset: string;
    lastOffsetDelta: number;
    producerId: string;
    inTransaction: boolean;
    partitionLeaderEpoch: number;
  };
};

/** @internal */
export interface PartitionAnswer {
  partition: number;
  errorCode: number;
  highWatermark: string;
  lastStableOffset: string;
  abortedTransactions?: { producerId: string; firstOffset: string }[];
  messages: Decoded[];
}

/** @internal */
export type FetchRequest = Parameters<Broker["fetch"]>[0];

/**
 * @internal The records from `offset` on, less markers and aborted records, and the offset to fetch next.
 *
 * kafkajs's own filter takes any record whose key is four zero bytes for an abort marker.
 */
export function readable(answer: PartitionAnswer, offset: number): { messages: Decoded[]; next: number } {
  const upcoming = (answer.abortedTransactions ?? []).toSorted(
    (a, b) => Number(b.firstOffset) - Number(a.firstOffset),
  );
  const aborting = new Set<string>();
  const messages = answer.messages.filter((message) => {
    const { batchContext: batch } = message;
    while (upcoming.length > 0 && Number(upcoming.at(-1)!.firstOffset) <= Number(message.offset)) {
      aborting.add(upcoming.pop()!.producerId);
    }
    if (message.isControlRecord) {
      // A marker's key is a version and a type, of which 0 is an abort.
      if (message.key?.readInt16BE(2) === 0) aborting.delete(batch!.producerId);
      return false;
    }
    return Number(message.offset) >= offset && !(batch?.inTransaction && aborting.has(batch.producerId));
  });
  const last = answer.messages.at(-1);
  if (!last) return { messages, next: offset };
  // Compaction may have removed the batch's last records.
  const { firstOffset = last.offset, lastOffsetDelta = 0 } = last.batchContext ?? {};
  return { messages, next: Math.max(offset, Number(firstOffset) + lastOffsetDelta + 1) };
}

const BATCH_HEADER = { bytes: 61, length: 8, magic: 16, lastOffsetDelta: 23, records: 57 };

/**
 * @internal Fetches one batch of one partition. If it holds no records, gives the offset after it.
 *
 * Compaction leaves such batches. kafkajs drops them as it decodes, and a reader would ask for one for ever.
 */
export async function pastEmptyBatch(broker: Broker, request: FetchRequest): Promise<number | undefined> {
  let header: Buffer = Buffer.alloc(0);
  const watched = reading(broker, (usual) => ({
    decode(raw) {
      header = raw.subarray(-BATCH_HEADER.bytes);
      return usual.decode(raw);
    },
  }));
  // With room for one byte, a broker sends the first batch alone, and that ends the response.
  const { responses } = (await watched.fetch({ ...request, maxBytes: 1, maxWaitTime: 0 })) as {
    responses: { partitions: PartitionAnswer[] }[];
  };
  const isEmptyBatch =
    responses[0]?.partitions[0]?.messages.length === 0 &&
    header.length === BATCH_HEADER.bytes &&
    header.readInt32BE(BATCH_HEADER.length) === BATCH_HEADER.bytes - 12 &&
    header[BATCH_HEADER.magic] === 2 &&
    header.readInt32BE(BATCH_HEADER.records) === 0;
  if (!isEmptyBatch) return undefined;
  return Number(header.readBigInt64BE(0)) + header.readInt32BE(BATCH_HEADER.lastOffsetDelta) + 1;
}

/** The adapter for @platformatic/kafka. */
import { ruleId } from "./catalog";
import { failure } from "./errors";
import { native } from "./native";
import type { Scheme } from "./types";

export type Partitioner = (
  message: { topic: string },
  key: Buffer | undefined,
  context?: { metadata?: { topics: Map<string, { partitionsCount: number }> } },
) => number;

/** `new Producer({ ..., partitioner: createPartitioner("murmur2"), idempotent: true })` */
export function createPartitioner(scheme: Scheme = "murmur2"): Partitioner {
  const rule = ruleId(scheme);
  const turns = new Map<string, number>();

  // The client asks before it has fetched the count, and takes the answer modulo the count afterwards.
  return (...given) => {
    const [{ topic }, key, context] = given;
    if ((given as unknown[]).length < 2) {
      const cause = "this release of @platformatic/kafka shows its partitioner no key";
      throw failure("unsupported_client", `${cause}: kpart needs 1.33 or later`);
    }
    if (native.partition(rule, key, 1) === null) {
      // A partitioner cannot hand a record back, so this repeats the client's own round robin.
      const turn = turns.get(topic) ?? 0;
      turns.set(topic, turn + 1);
      return turn;
    }
    const dividend = native.dividend(rule, key);
    if (dividend !== null) return dividend;

    const count = context?.metadata?.topics.get(topic)?.partitionsCount;
    if (count === undefined) {
      const remedy = `await producer.metadata({ topics: [${JSON.stringify(topic)}] }) first`;
      throw failure("no_metadata", `this scheme needs the partition count in advance: ${remedy}`);
    }
    return native.partition(rule, key, count)!;
  };
}

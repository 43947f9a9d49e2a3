// The requests that have answers: offsets, commits and topics.
import type { Broker } from "kafkajs";
import { byTopic, type Connection, errorOf, errorWithCode, lenient, within } from "./connection";
import type { Member } from "./membership";
import type { Event, PartitionOffset, Request } from "./scheduler";

/** @internal */
export type Question = Extract<Request, { timeout_ms: number }>;

interface Answer {
  errorCode?: number;
  responses: {
    topic: string;
    partitions: { partition: number; errorCode: number; offset?: string; metadata?: string | null }[];
  }[];
}

const EDGES = { start: -2, end: -1 };
/** Outside the home cluster, nobody is in the group. */
const NO_MEMBER: Member = { memberId: "", groupGenerationId: -1 };

/** @internal It never rejects: a failure is an answer too. */
export async function ask(connection: Connection, question: Question, member = NO_MEMBER): Promise<Event> {
  const { id, timeout_ms: timeout } = question;
  try {
    if (question.kind === "describe") {
      await within(timeout, connection.refresh());
      return { kind: "described", id, ...connection.topic(question.topic) };
    }
    const sent = send(connection, question, member) as Promise<Answer>;
    // A commit that was given up on could land after a later one.
    const answer = await (question.kind === "commit" ? sent : within(timeout, sent));
    const partitions = answer.responses.flatMap(({ topic, partitions }) =>
      partitions.map(({ partition, errorCode, offset = "-1", metadata }): PartitionOffset => {
        return {
          topic,
          partition,
          offset: Number(offset),
          metadata: metadata ?? "",
          error: errorWithCode(errorCode),
        };
      }),
    );
    if (answer.errorCode || partitions.some(({ error }) => error)) connection.forget();
    return {
      kind: "answered",
      id,
      partitions: answer.errorCode ? [] : partitions,
      error: errorWithCode(answer.errorCode),
    };
  } catch (error) {
    return { kind: question.kind === "describe" ? "described" : "answered", id, error: errorOf(error) };
  }
}

function send(connection: Connection, question: Exclude<Question, { kind: "describe" }>, member: Member) {
  const { groupId } = connection.settings;
  if (question.kind === "list_offsets") {
    const [{ topic, partition }] = question.partitions;
    const topics = byTopic(question.partitions, () => ({ timestamp: EDGES[question.edge] }));
    const request = { topics, isolationLevel: Number(question.committed_only) };
    return connection.toLeader(connection.topic(topic).leaders[partition], (broker) =>
      (lenient(broker) as Broker & { listOffsets(request: object): Promise<unknown> }).listOffsets(request),
    );
  }
  const topics = byTopic(question.partitions, ({ offset, metadata }) => ({
    offset: String(offset),
    metadata,
  }));
  return connection.toCoordinator<unknown>((coordinator) =>
    question.kind === "commit"
      ? lenient(coordinator).offsetCommit({ groupId, ...member, topics })
      : lenient(coordinator).offsetFetch({ groupId, topics }),
  );
}

// Membership of the home group, by Kafka's classic protocol with eager rebalancing, as in kafkajs's own consumer.
import { setTimeout as sleep } from "node:timers/promises";
import { AssignerProtocol, type Broker, type GroupMember } from "kafkajs";
import { assignersFor, topicsOf } from "./assigners";
import { type Connection, errorOf } from "./connection";
import type { Event, Place } from "./scheduler";

/** The requests that kafkajs's types leave out. */
interface Coordinator {
  joinGroup(request: object): Promise<{
    generationId: number;
    memberId: string;
    leaderId: string;
    groupProtocol: string;
    members: GroupMember[];
  }>;
  syncGroup(request: object): Promise<{ memberAssignment: Buffer }>;
  heartbeat(request: object): Promise<unknown>;
  leaveGroup(request: object): Promise<unknown>;
}

/** @internal Who a commit comes from. */
export interface Member {
  memberId: string;
  groupGenerationId: number;
}

const ILLEGAL_GENERATION = 22;
const UNKNOWN_MEMBER_ID = 25;
const REBALANCE_IN_PROGRESS = 27;
const REJOIN_MS = 500;

/** @internal */
export class Membership {
  /** Who this member is, or last was. */
  member: Member = { memberId: "", groupGenerationId: -1 };
  /** The partition counts that this member assigned by, if it is the group's leader. */
  #divided: string | undefined;
  /** Ends the present generation. */
  #generation = new AbortController();
  #leaving = false;
  readonly #left: Promise<void>;

  constructor(
    private readonly connection: Connection,
    private readonly topics: string[],
    private readonly tuning: Record<string, string>,
    private readonly report: (event: Event) => void,
  ) {
    this.#left = this.#run();
  }

  /** Lets the rebalance go on, once the scheduler has finished with the revoked partitions. */
  letGo(): void {
    this.#generation.abort();
  }

  leave(): Promise<void> {
    this.#leaving = true;
    this.#generation.abort();
    return this.#left;
  }

  async #run(): Promise<void> {
    const { groupId } = this.connection.settings;
    let memberId = "";
    while (!this.#leaving) {
      this.#generation = new AbortController();
      try {
        await this.#own(await this.#join(memberId, (given) => (memberId = given)));
      } catch (thrown) {
        const error = errorOf(thrown);
        if (error.code === UNKNOWN_MEMBER_ID) memberId = "";
        else if (error.code !== REBALANCE_IN_PROGRESS && error.code !== ILLEGAL_GENERATION) {
          this.report({ kind: "error", error });
          await this.#pause(REJOIN_MS);
        }
      }
    }
    // If this fails, the session times out instead.
    if (memberId)
      await this.#ask((coordinator) => coordinator.leaveGroup({ groupId, memberId })).catch(() => {});
  }

  async #join(formerId: string, onId: (memberId: string) => void): Promise<Place[]> {
    const { connection, topics } = this;
    const { groupId, sessionTimeout, rebalanceTimeout } = connection.settings;
    const assigners = assignersFor(connection, this.tuning["partition.assignment.strategy"]);
    const groupProtocols = assigners.map((assigner) => assigner.protocol({ topics }));
    const request = { groupId, sessionTimeout, rebalanceTimeout, groupProtocols, memberId: formerId };
    const joined = await this.#ask((coordinator) => coordinator.joinGroup(request));
    const { memberId, generationId, members } = joined;
    onId(memberId);

    const leads = joined.leaderId === memberId;
    connection.cluster.targetTopics = new Set([...topics, ...members.flatMap(topicsOf)]);
    this.#divided = leads ? await this.#partitionCounts() : undefined;
    const assigner = assigners.find(({ name }) => name === joined.groupProtocol)!;
    const groupAssignment = leads ? await assigner.assign({ members, topics }) : [];
    const { memberAssignment } = await this.#ask((coordinator) =>
      coordinator.syncGroup({ groupId, generationId, memberId, groupAssignment }),
    );
    this.member = { memberId, groupGenerationId: generationId };
    const assigned = AssignerProtocol.MemberAssignment.decode(memberAssignment)?.assignment ?? {};
    return Object.entries(assigned).flatMap(([topic, partitions]) => {
      if (topics.includes(topic)) return partitions.map((partition) => ({ topic, partition }));
      const text = `nobody reads ${topic}[${partitions.join()}]: give every member the same topics`;
      this.report({ kind: "error", error: { code: -1, text } });
      return [];
    });
  }

  async #partitionCounts(): Promise<string> {
    const { connection } = this;
    await connection.refresh();
    return [...connection.cluster.targetTopics].map((topic) => connection.topic(topic).leaders.length).join();
  }

  /** Sends heartbeats until the generation is over. They go on while handlers drain. */
  async #own(partitions: Place[]): Promise<void> {
    const { groupId, heartbeatInterval, sessionTimeout } = this.connection.settings;
    const generation = this.#generation;
    let [revoked, countedAt] = [false, performance.now()];
    const revoke = () => {
      if (!revoked && !generation.signal.aborted) this.report({ kind: "revoked", partitions });
      revoked = true;
    };
    const lose = () => {
      if (!generation.signal.aborted) this.report({ kind: "lost", partitions });
      // After a revoke the scheduler still calls `letGo`, which must not end a later generation.
      if (!revoked) generation.abort();
    };
    // Without an answer for this long, the partitions may have another owner.
    const expiry = setTimeout(lose, sessionTimeout).unref();
    this.report({ kind: "assigned", partitions });
    while (await this.#pause(heartbeatInterval)) {
      try {
        await this.#ask((coordinator) => coordinator.heartbeat({ groupId, ...this.member }));
        expiry.refresh();
        if (
          this.#divided !== undefined &&
          performance.now() - countedAt >= Number(this.tuning["topic.metadata.refresh.interval.ms"])
        ) {
          countedAt = performance.now();
          this.#partitionCounts().then(
            (counts) => counts === this.#divided || revoke(),
            () => {},
          );
        }
      } catch (thrown) {
        const error = errorOf(thrown);
        if (error.code === REBALANCE_IN_PROGRESS) {
          expiry.refresh();
          revoke();
        } else if (error.code === UNKNOWN_MEMBER_ID || error.code === ILLEGAL_GENERATION) lose();
        else this.report({ kind: "error", error });
      }
    }
    clearTimeout(expiry);
  }

  /** Says whether the generation still goes on. */
  #pause(milliseconds: number): Promise<boolean> {
    return sleep(milliseconds, true, { signal: this.#generation.signal }).catch(() => false);
  }

  #ask<T>(send: (coordinator: Coordinator) => Promise<T>): Promise<T> {
    return this.connection.toCoordinator((broker) => send(broker as Broker & Coordinator));
  }
}

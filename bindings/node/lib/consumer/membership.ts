// Membership of the home group, by Kafka's classic protocol with eager rebalancing, as in kafkajs's own consumer.
import { setTimeout as sleep } from "node:timers/promises";
import { AssignerProtocol, type Broker, type GroupMember } from "kafkajs";
import { type Cause, causeOf, type Connection, isFatal, type Member, RETRY_MS } from "./connection";
import type { Source } from "./scheduler";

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

/** @internal */
export interface Owner {
  /** Reads what is stored for the partitions, and returns the step that starts consuming them. */
  prepare(sources: Source[]): Promise<() => void>;
  /** Resolves once handlers have finished and their progress is committed. */
  revoke(sources: Source[]): Promise<void>;
  lose(sources: Source[]): void;
  fail(error: unknown): void;
}

const EXPELLED = ["UNKNOWN_MEMBER_ID", "ILLEGAL_GENERATION"];
const REBALANCING = "REBALANCE_IN_PROGRESS";

/** One generation of the group. */
interface Session {
  member: Member;
  sources: Source[];
  /** The partition counts that this member divided up, if it leads. */
  divided: string | null;
  state: "owning" | "revoking" | "over";
}

/** @internal */
export class Membership {
  #memberId = "";
  #session: Session | undefined;
  readonly #leaving = new AbortController();

  constructor(
    private readonly connection: Connection,
    private readonly owner: Owner,
  ) {}

  /** Who commits now, or undefined between generations. */
  get member(): Member | undefined {
    return this.#session?.state === "over" ? undefined : this.#session?.member;
  }

  /** Stays in the group until `leave`, and then tells the coordinator. */
  async run(): Promise<void> {
    while (!this.#leaving.signal.aborted) {
      try {
        await this.#own((this.#session = await this.#join()));
      } catch (error) {
        const cause = causeOf(error);
        if (cause.type === "UNKNOWN_MEMBER_ID") this.#memberId = "";
        else if (cause.type !== REBALANCING && cause.type !== "ILLEGAL_GENERATION")
          await this.#recover(cause);
      }
    }
    if (this.#memberId === "") return;
    const request = { groupId: this.connection.settings.groupId, memberId: this.#memberId };
    // If this fails, the session times out instead.
    await this.#ask((coordinator) => coordinator.leaveGroup(request)).catch(() => {});
  }

  leave(): void {
    if (this.#session) this.#session.state = "over";
    this.#leaving.abort();
  }

  async #join(): Promise<Session> {
    const { connection } = this;
    const { groupId, sessionTimeout, rebalanceTimeout } = connection.settings;
    const topics = [...connection.topics];
    const groupProtocols = connection.assigners.map((assigner) => assigner.protocol({ topics }));
    const request = { groupId, sessionTimeout, rebalanceTimeout, groupProtocols, memberId: this.#memberId };
    const joined = await this.#ask((coordinator) => coordinator.joinGroup(request));
    const { memberId, generationId, members } = joined;
    this.#memberId = memberId;

    await connection.refresh();
    const leads = joined.leaderId === memberId;
    const divided = leads ? connection.partitionCounts().join() : null;
    const assigner = connection.assigners.find(({ name }) => name === joined.groupProtocol)!;
    const groupAssignment = leads ? await assigner.assign({ members, topics }) : [];
    const { memberAssignment } = await this.#ask((coordinator) =>
      coordinator.syncGroup({ groupId, generationId, memberId, groupAssignment }),
    );
    const assigned = Object.entries(
      AssignerProtocol.MemberAssignment.decode(memberAssignment)?.assignment ?? {},
    );
    const sources = assigned.flatMap(([name, partitions]) => {
      const topic = topics.indexOf(name);
      if (topic >= 0) return partitions.map((partition) => ({ cluster: 0, topic, partition }));
      connection.logger.warn(`nobody reads ${name}[${partitions.join()}]: give every member the same topics`);
      return [];
    });
    const state = this.#leaving.signal.aborted ? "over" : "owning";
    return { member: { memberId, groupGenerationId: generationId }, sources, divided, state };
  }

  /** Sends heartbeats until the session is over. They go on while handlers drain. */
  async #own(session: Session): Promise<void> {
    const { groupId, heartbeatInterval, sessionTimeout } = this.connection.settings;
    // Without an answer for this long, the partitions may have another owner.
    const expiry = setTimeout(() => this.#lose(session), sessionTimeout).unref();
    const isOver = () => session.state === "over";
    void this.#start(session);
    let revoked: Promise<void> | undefined;
    while (!isOver()) {
      await Promise.race([this.#pause(heartbeatInterval), ...(revoked ? [revoked] : [])]);
      if (isOver()) break;
      try {
        await this.#ask((coordinator) => coordinator.heartbeat({ groupId, ...session.member }));
        expiry.refresh();
        const resized = session.divided && session.divided !== this.connection.partitionCounts().join();
        if (resized) revoked ??= this.#revoke(session);
      } catch (error) {
        const cause = causeOf(error);
        if (cause.type === REBALANCING) {
          expiry.refresh();
          revoked ??= this.#revoke(session);
        } else if (EXPELLED.includes(cause.type!)) this.#lose(session);
        else if (isFatal(cause)) this.owner.fail(cause);
      }
    }
    clearTimeout(expiry);
  }

  async #start(session: Session): Promise<void> {
    while (session.state === "owning") {
      try {
        const begin = await this.owner.prepare(session.sources);
        if (session.state === "owning") begin();
        return;
      } catch (error) {
        await this.#recover(causeOf(error));
      }
    }
  }

  async #revoke(session: Session): Promise<void> {
    if (session.state === "over") return;
    session.state = "revoking";
    await this.owner.revoke(session.sources);
    session.state = "over";
  }

  #lose(session: Session): void {
    if (session.state === "over") return;
    session.state = "over";
    this.owner.lose(session.sources);
  }

  async #recover(cause: Cause): Promise<void> {
    if (isFatal(cause)) this.owner.fail(cause);
    else this.connection.logger.warn(`cannot take part in the group yet: ${cause.message}`);
    await this.#pause(2 * RETRY_MS);
  }

  #pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.#leaving.signal }).catch(() => {});
  }

  #ask<T>(send: (coordinator: Coordinator) => Promise<T>): Promise<T> {
    return this.connection.toCoordinator((broker) => send(broker as Broker & Coordinator));
  }
}

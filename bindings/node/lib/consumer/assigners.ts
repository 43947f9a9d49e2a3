// Ways to divide partitions among a group, under the names that other clients know them by.
import { type Assigner, AssignerProtocol, type GroupMember } from "kafkajs";
import type { Connection } from "./connection";

const { MemberAssignment, MemberMetadata } = AssignerProtocol;
const NO_DATA = Buffer.alloc(0);

/** Which of a topic's `members` gets a partition, the `turn`th of all that are divided. */
type Choice = (turn: number, partition: number, partitions: number, members: number) => number;

const roundRobin: Choice = (turn, _partition, _partitions, members) => turn % members;
const range: Choice = (_turn, partition, partitions, members) =>
  Math.floor((partition * members) / partitions);

/** @internal */
export function topicsOf({ memberMetadata }: GroupMember): string[] {
  return MemberMetadata.decode(memberMetadata)?.topics ?? [];
}

/**
 * @internal A group uses an assigner that all its members offer. kafkajs calls round robin
 * RoundRobinAssigner. `only` limits the offer to one name.
 */
export function assignersFor(connection: Connection, only?: string): Assigner[] {
  const { partitionAssigners, groupId } = connection.settings;
  const { cluster, logger } = connection;
  if (partitionAssigners) return partitionAssigners.map((create) => create({ cluster, logger, groupId }));
  const all = Object.entries({ RoundRobinAssigner: roundRobin, roundrobin: roundRobin, range });
  return all
    .filter(([name]) => name === (only ?? name))
    .map(([name, choose]) => ({
      name,
      version: 0,
      protocol: ({ topics }) => ({
        name,
        metadata: MemberMetadata.encode({ version: 0, topics, userData: NO_DATA }),
      }),
      assign: ({ members }) => Promise.resolve(divide(connection, members, choose)),
    }));
}

function divide(connection: Connection, members: GroupMember[], choose: Choice) {
  const shares = members
    .map((member) => ({
      memberId: member.memberId,
      topics: topicsOf(member),
      got: new Map<string, number[]>(),
    }))
    .sort((a, b) => (a.memberId < b.memberId ? -1 : 1));
  let turn = 0;
  for (const topic of new Set(shares.flatMap(({ topics }) => topics))) {
    const readers = shares.filter(({ topics }) => topics.includes(topic));
    const count = connection.topic(topic).leaders.length;
    for (let partition = 0; partition < count; partition++) {
      const { got } = readers[choose(turn++, partition, count, readers.length)];
      if (!got.get(topic)?.push(partition)) got.set(topic, [partition]);
    }
  }
  return shares.map(({ memberId, got }) => ({
    memberId,
    memberAssignment: MemberAssignment.encode({
      version: 0,
      assignment: Object.fromEntries(got),
      userData: NO_DATA,
    }),
  }));
}

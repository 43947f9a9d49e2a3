import { native } from "./native";
import type { Client, Scheme } from "./types";

// Holds only names that core knows, so it stays small.
const ruleIds = new Map<Scheme, number>();

/** Every scheme's name, the most widely used first. */
export const schemes: readonly string[] = Object.freeze(native.schemes());

/** Every client that kpart knows. */
export const clients: readonly Client[] = Object.freeze(
  native.clients().map(({ rule, ...fields }) => {
    const entry = Object.freeze(fields);
    ruleIds.set(entry, rule);
    return entry;
  }),
);

/** A client by its name or its package's. Here `murmur2` and `fnv1a` are librdkafka's modes. */
export function client(name: string): Client {
  const listed = native.clientName(name);
  return clients.find((entry) => entry.name === listed)!;
}

/** @internal */
export function ruleId(scheme: Scheme): number {
  let id = ruleIds.get(scheme);
  if (id === undefined) {
    id = native.ruleId(scheme);
    ruleIds.set(scheme, id);
  }
  return id;
}

import { native } from "./native";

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

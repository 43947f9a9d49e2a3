import { createHash } from "node:crypto";

/** A seeded source of whole numbers below a limit. */
export function seeded(seed) {
  let draws = 0;
  return (limit) => createHash("md5").update(`${seed}/${draws++}`).digest().readUInt32BE() % limit;
}

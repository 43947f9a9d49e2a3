// What a handler throws or returns to say what becomes of its record.
import { badArgument } from "../errors";

const LONGEST_MS = 86_400_000;

/** Try the record again after so many milliseconds, up to a day. This never counts as a failure. */
export class RetryAfter extends Error {
  override name = "RetryAfter";

  constructor(readonly ms: number) {
    super(`retry after ${ms} ms`);
    if (typeof ms !== "number" || !(ms >= 0 && ms <= LONGEST_MS)) {
      throw badArgument(`RetryAfter takes from 0 to ${LONGEST_MS} milliseconds, not ${String(ms)}`);
    }
  }
}

/** Give the record to `deadLetter` at once. Without such a function, this is a failure like any other. */
export class DeadLetter extends Error {
  override name = "DeadLetter";
}

/** @internal It waits for all even after a rejection, since the record must not run again beside any of them. */
export async function allOf(work: readonly unknown[]): Promise<void> {
  const promises = work.map((each) => (each instanceof Later ? each.ended : Promise.resolve(each)));
  for (const result of await Promise.allSettled(promises))
    if (result.status === "rejected") throw result.reason;
}

/** What `finishWhen` gives. It is no promise, since an async handler would wait for that. */
export class Later {
  /** @internal */
  readonly ended: Promise<void>;

  /** @internal */
  constructor(promises: readonly PromiseLike<unknown>[]) {
    this.ended = allOf(promises);
    // It may reject before the handler has returned it, which would otherwise end the process.
    this.ended.catch(() => {});
  }
}

/** Return this from a handler to free its worker. The record is finished when the promises have resolved. */
export function finishWhen(promises: PromiseLike<unknown> | readonly PromiseLike<unknown>[]): Later {
  const all = [promises].flat();
  if (!all.every((each) => typeof each?.then === "function")) {
    throw badArgument("finishWhen takes a promise, or a list of them");
  }
  return new Later(all);
}

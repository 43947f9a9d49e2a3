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

/** What `finishWhen` gives. It is no promise, since an async handler would wait for that. */
export class Later {
  /** @internal It never rejects, and waits for all: the record must not run again beside any of them. */
  readonly ended: Promise<PromiseSettledResult<unknown>[]>;

  /** @internal */
  constructor(promises: readonly PromiseLike<unknown>[]) {
    this.ended = Promise.allSettled(promises);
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

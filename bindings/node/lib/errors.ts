import { inspect } from "node:util";

/** What kpart throws: an Error with a stable `code`. */
export interface KpartError extends Error {
  code: string;
}

/** @internal */
export function failure(code: string, message: string, options?: ErrorOptions): KpartError {
  return Object.assign(new Error(message, options), { code });
}

/** @internal */
export function badArgument(message: string): KpartError {
  return failure("invalid_argument", message);
}

/** @internal A misspelt option would otherwise leave its default in force, unseen. */
export function refuseUnknownOptions(options: object, known: readonly string[]): void {
  if (typeof options !== "object" || options === null) throw badArgument("options must be an object");
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw badArgument(`unknown option ${JSON.stringify(unknown)}; the options are ${known.join(", ")}`);
  }
}

/** @internal Node's timers fire at once when given more than 2^31-1 ms. */
export function checkMilliseconds(name: string, value: number): void {
  if (!Number.isInteger(value) || value < 1 || value >= 2 ** 31) {
    throw badArgument(`${name} must be a whole number of milliseconds from 1 to 2147483647`);
  }
}

/** @internal */
export function checkTopics(topics: unknown): void {
  if (!Array.isArray(topics) || !topics.every((topic) => typeof topic === "string" && topic !== "")) {
    throw badArgument("topics must be an array of topic names");
  }
}

/** @internal */
export function describe(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${error.message}` : inspect(error);
}

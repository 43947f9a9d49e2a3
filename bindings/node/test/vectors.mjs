// Reads tests/vectors/. The format is in its README.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export function rows(file) {
  const text = readFileSync(new URL(`../../../tests/vectors/${file}`, import.meta.url), "utf8");
  const lines = text.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
  const [header, ...data] = lines.map((line) => line.split("\t"));
  assert.equal(data.length, Number(text.match(/^# count: ([1-9]\d*)$/m)[1]), `rows of ${file}`);
  return data.map((cells) => Object.fromEntries(header.map((name, column) => [name, cells[column]])));
}

export function decodeKey(text) {
  if (text === "null") return null;
  const [hex, repeats = 1] = text.split("*");
  return Buffer.from(text === "empty" ? "" : hex.repeat(repeats), "hex");
}

/** Each cell that a client could run. `expected` is null for unkeyed. */
export function placements(file) {
  return rows(file).flatMap((row) => {
    const key = decodeKey(row.key);
    return Object.entries(row)
      .filter(([column, cell]) => /^\d+$/.test(column) && cell !== "?")
      .map(([column, cell]) => ({
        name: row.name,
        key,
        partitions: Number(column),
        expected: cell === "-" ? null : Number(cell),
      }));
  });
}

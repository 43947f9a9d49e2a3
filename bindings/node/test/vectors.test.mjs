import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { test } from "node:test";
import * as kpart from "../dist/index.js";
import { decodeKey, placements, rows } from "./vectors.mjs";

/** A key in every form that JavaScript can hold it in. */
function forms(key) {
  if (key === null) return [null, undefined];
  const inside = new Uint8Array(key.length + 2);
  inside.set(key, 1);
  return [key, inside.subarray(1, -1), ...(isUtf8(key) ? [key.toString()] : [])];
}

function checkPlacements(file, select) {
  const cases = placements(file);
  for (const { name, key, partitions, expected } of cases) {
    const label = `${name}, key ${key?.toString("hex", 0, 40)}, ${partitions} partitions`;
    const keys = forms(key);
    for (const form of keys) assert.equal(kpart.partition(form, partitions, select(name)), expected, label);
    const batch = kpart.partitionMany(keys, partitions, select(name));
    assert.deepEqual([...batch], Array(keys.length).fill(expected ?? kpart.UNKEYED), label);
  }
  return new Set(cases.map(({ name }) => name));
}

test("schemes", () => {
  assert.deepEqual(checkPlacements("schemes.tsv", String), new Set(kpart.schemes));
});

test("clients", () => {
  assert.ok(checkPlacements("clients.tsv", kpart.client).has("librdkafka"));
});

for (const scheme of ["murmur2", "crc32", "fnv1a"]) {
  test(`${scheme}Partition and the Partitioner`, () => {
    const cases = placements("schemes.tsv").filter(({ name }) => name === scheme);
    const partitioner = new kpart.Partitioner(scheme);
    assert.ok(cases.length > 100);
    for (const { key, partitions, expected } of cases) {
      for (const form of forms(key)) assert.equal(kpart[`${scheme}Partition`](form, partitions), expected);
      if (key !== null) assert.equal(partitioner.partition(key, partitions, [0]), expected);
    }
  });
}

test("hashes", () => {
  for (const { hash, key, value } of rows("hashes.tsv")) {
    for (const form of forms(decodeKey(key))) assert.equal(kpart[hash](form), parseInt(value, 16), key);
  }
});

test("encoders", () => {
  const encoders = {
    text: kpart.textKey,
    short: (input) => kpart.shortKey(Number(input)),
    int: (input) => kpart.intKey(Number(input)),
    long: (input) => kpart.longKey(BigInt(input)),
    uuid: kpart.uuidKey,
    "schema-registry": (input) => {
      const [id, payload] = input.split(":");
      return kpart.schemaRegistryKey(Number(id), Buffer.from(payload, "hex"));
    },
  };
  for (const { encoder, input, bytes } of rows("encoders.tsv")) {
    assert.deepEqual(encoders[encoder](input), decodeKey(bytes), `${encoder} ${input}`);
  }
});

test("refused", () => {
  const calls = {
    partitions: ["invalid_partition_count", (value) => kpart.murmur2Partition("a", value)],
    scheme: ["unknown_scheme", (value) => kpart.partition("a", 12, value)],
    key: ["invalid_key", (value) => kpart.murmur2Partition(value, 12)],
    short: ["invalid_key", kpart.shortKey],
    int: ["invalid_key", kpart.intKey],
    long: ["invalid_key", kpart.longKey],
    uuid: ["invalid_key", kpart.uuidKey],
  };
  for (const { argument, value, why } of rows("refused.tsv")) {
    const [code, call] = calls[argument];
    assert.throws(() => call(/^(true|-?[\d.]+)$/.test(value) ? JSON.parse(value) : value), { code }, why);
    if (/^-?\d+$/.test(value)) assert.throws(() => call(BigInt(value)), { code }, why);
  }
});

import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import kafkajsHash from "kafkajs/src/producer/partitioners/default/murmur2.js";
import * as kpart from "../dist/index.js";
import { seeded } from "./random.mjs";

test("a string is hashed as the bytes that Node sends, at every length round the stack buffer's", () => {
  for (const last of ["a", "é", "用", "😀", "\ud800", "\0"]) {
    for (let length = 0; length < 300; length++) {
      const key = "k".repeat(length) + last;
      assert.equal(kpart.murmur2(key), kafkajsHash(key) >>> 0, JSON.stringify(key));
    }
  }
});

test("arrays and columns agree with kafkajs on random keys, across chunks", () => {
  const random = seeded(1);
  const keys = Array.from({ length: 9000 }, () =>
    random(10) === 0 ? null : Buffer.alloc(random(60), String(random(2 ** 32))),
  );
  // These pass a chunk's bytes together. kafkajs takes minutes over a single key of that size.
  keys.fill(Buffer.alloc(600, "long"), 5000, 7000);
  const offsets = new Int32Array(new SharedArrayBuffer(4 * (keys.length + 1)));
  const validity = new Uint8Array(Math.ceil(keys.length / 8));
  keys.forEach((key, index) => {
    offsets[index + 1] = offsets[index] + (key?.length ?? 0);
    if (key) validity[index >> 3] |= 1 << (index & 7);
  });
  const bytes = Buffer.concat(keys.filter(Boolean));
  const expected = Int32Array.from(keys, (key) => (key ? (kafkajsHash(key) & 0x7fffffff) % 1000 : -1));
  const wide = BigInt64Array.from(offsets, BigInt);
  for (const batch of [keys, { bytes, offsets, validity }, { bytes, offsets: wide, validity }]) {
    assert.deepEqual(kpart.partitionMany(batch, 1000), expected);
  }
  assert.deepEqual(kpart.partitionMany([], 12), new Int32Array());
});

test("a bad batch is refused with its cause", () => {
  const bytes = Buffer.from("abc");
  for (const offsets of [Int32Array.of(0, 4), Int32Array.of(2, 1), Int32Array.of(-1, 1), [0, 1]]) {
    assert.throws(() => kpart.partitionMany({ bytes, offsets }, 12), { code: "invalid_batch" });
  }
  assert.throws(() => kpart.partitionMany(new Array(2 ** 32 - 1), 12), { code: "invalid_batch" });
  assert.throws(() => kpart.partitionMany("abc", 12), { code: "invalid_argument" });
  assert.throws(() => kpart.partitionMany(["a", 42], 12), { code: "invalid_key", message: /key 1.*intKey/ });
  const trapped = Object.defineProperty(["a"], 0, { get: () => assert.fail("from the getter") });
  assert.throws(() => kpart.partitionMany(trapped, 12), /from the getter/);
});

test("the Partitioner deals only unkeyed records among the available partitions", () => {
  const partitioner = new kpart.Partitioner();
  assert.deepEqual(
    [1, 2, 3, 4].map(() => partitioner.partition(null, 3)),
    [0, 1, 2, 0],
  );
  assert.deepEqual(
    [1, 2, 3].map(() => partitioner.partition(null, 12, [5, 7])),
    [5, 7, 5],
  );
  assert.equal(partitioner.partition("42", 12, [5, 7]), 4);
  assert.throws(() => partitioner.partition(null, 12, [12]), { code: "invalid_partition" });
  assert.throws(() => partitioner.partition(null, 12, [1.5]), { code: "invalid_argument" });
});

test("clients say what they do", () => {
  const { scheme, hashesNull, hashesEmpty, fix } = kpart.client("librdkafka");
  assert.deepEqual([scheme, hashesNull, hashesEmpty], ["crc32", false, false]);
  assert.match(fix, /murmur2_random/);
  assert.throws(() => kpart.client("kafkjs"), { code: "unknown_client", message: /kafkajs/ });
});

test("nothing is coerced", () => {
  for (const count of ["12", 12n, NaN, Infinity, null, undefined, [12], new Number(12)]) {
    assert.throws(() => kpart.murmur2Partition("a", count), { code: "invalid_partition_count" });
  }
  for (const key of [true, {}, ["a"], new String("a"), new Uint16Array(1), new ArrayBuffer(1), Symbol()]) {
    assert.throws(() => kpart.murmur2Partition(key, 12), { code: "invalid_key" });
  }
  assert.throws(() => kpart.longKey(2 ** 53), { code: "invalid_key" });
});

test("any arguments give a result or an error with a code", () => {
  const detached = new Uint8Array(8);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  const values = [undefined, null, 0, 12, -1, 1e300, 1n << 70n, "", "crc32", Symbol(), {}, [], [1], () => {}];
  values.push(detached, Buffer.of(1), new DataView(new ArrayBuffer(1)), new Array(2 ** 32 - 1));
  values.push({ bytes: detached, offsets: Int32Array.of(0, 8) }, Object.create(null));
  const partitioner = new kpart.Partitioner();
  const calls = Object.values(kpart).filter((call) => call instanceof Function && call !== kpart.Partitioner);
  calls.push((scheme) => new kpart.Partitioner(scheme), partitioner.partition.bind(partitioner));
  const random = seeded(2);
  let refusals = 0;
  for (let round = 0; round < 4000; round++) {
    try {
      calls[random(calls.length)](...[1, 2, 3].map(() => values[random(values.length)]));
    } catch (error) {
      assert.match(error.code ?? error.stack, /^(invalid|unknown)_[a-z_]+$/);
      refusals++;
    }
  }
  assert.ok(refusals > 1000 && refusals < 4000);
});

test("a worker thread loads the addon too", async () => {
  const path = createRequire(import.meta.url).resolve("../dist/index.js");
  const script = `const { parentPort, workerData } = require("node:worker_threads");
    parentPort.postMessage(require(workerData).murmur2Partition("42", 12));`;
  assert.deepEqual(await once(new Worker(script, { eval: true, workerData: path }), "message"), [4]);
});

test("a key format encodes one value or a column as Java's serializers do", () => {
  const [asInt, framed] = [{ keyType: "int32" }, { keyType: "hex", schemaId: 1 }];
  for (const id of [42, 42n, "42"]) assert.equal(kpart.partition(id, 12, "murmur2", asInt), 0);
  assert.equal(kpart.partition("54", 12, undefined, framed), 6);
  assert.equal(kpart.partition(42, 12, undefined, { keyType: "text" }), 4);
  const digits = { bytes: Buffer.from("42"), offsets: Int32Array.of(0, 2) };
  for (const column of [[42], Int32Array.of(42), BigInt64Array.of(42n), digits]) {
    assert.deepEqual([...kpart.partitionMany(column, 12, "murmur2", { keyType: "int16" })], [6]);
  }
  assert.deepEqual([...kpart.partitionMany([null], 12, "murmur2", asInt)], [kpart.UNKEYED]);
  for (const [id, format, code] of [
    [2 ** 31, asInt, "invalid_key"],
    [1.5, asInt, "invalid_key"],
    [42, { schemaId: 1 }, "invalid_key"],
    [42, { keyType: "int31" }, "invalid_argument"],
    [42, { key_type: "int32" }, "invalid_argument"],
  ]) {
    assert.throws(() => kpart.partition(id, 12, "murmur2", format), { code });
    assert.throws(() => kpart.partitionMany([id], 12, "murmur2", format), { code });
  }
  assert.throws(() => kpart.partitionMany(Float64Array.of(42), 12, "murmur2", asInt), {
    code: "invalid_batch",
  });
});

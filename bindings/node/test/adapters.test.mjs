// The adapters' edge cases. tests/live runs them against the real clients and a broker.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compatibilityPartitioner, defaultPartitioner } from "@platformatic/kafka";
import { Partitioners } from "kafkajs";
import { Producer as RefusedProducer } from "platformatic-refused";
import * as forKafkajs from "../dist/kafkajs.js";
import * as forPlatformatic from "../dist/platformatic.js";
import { placements } from "./vectors.mjs";

const twelve = Array.from({ length: 12 }, (_, id) => ({ partitionId: 11 - id, leader: id < 2 ? 0 : -1 }));
const record = (message) => ({ topic: "t", partitionMetadata: twelve, message });

test("kafkajs: any key lands where kafkajs puts its bytes, on leaderless partitions too", () => {
  const ours = forKafkajs.createPartitioner()();
  const theirs = Partitioners.DefaultPartitioner();
  for (const key of ["", "42", 42, "a\0b", "\ud800", Buffer.of(1, 2), Uint8Array.of(1, 2), { id: 1 }]) {
    assert.equal(ours(record({ key })), theirs(record({ key })));
  }
});

test("kafkajs: a chosen partition stands, and unkeyed records go round those with a leader", () => {
  const ours = forKafkajs.createPartitioner("librdkafka")();
  assert.equal(ours(record({ key: "42", partition: 0 })), 0);
  for (const key of [null, undefined, ""]) {
    assert.deepEqual(new Set([ours(record({ key })), ours(record({ key }))]), new Set([10, 11]));
  }
});

test("platformatic: the answer modulo any count is the scheme's partition, without metadata", () => {
  let checked = 0;
  for (const { name, key, partitions, expected } of placements("schemes.tsv")) {
    if (["sha1", "event-hubs-python"].includes(name) || expected === null) continue;
    assert.equal(forPlatformatic.createPartitioner(name)({ topic: "t" }, key) % partitions, expected);
    checked++;
  }
  assert.ok(checked > 1000);
});

test("platformatic: the client's two partitioners are two schemes", () => {
  const key = Buffer.from("a");
  const place = (scheme) => forPlatformatic.createPartitioner(scheme)({ topic: "t" }, key);
  assert.equal(place("murmur2"), compatibilityPartitioner(null, key));
  assert.equal(place("murmur2-unsigned"), defaultPartitioner(null, key));
  assert.notEqual(place("murmur2"), place("murmur2-unsigned"));
});

test("platformatic: unkeyed records go round each topic, and sha1 needs the count", () => {
  const place = forPlatformatic.createPartitioner("sha1");
  assert.deepEqual(
    [..."aaba"].map((topic) => place({ topic }, undefined)),
    [0, 1, 0, 2],
  );
  const { key, partitions, expected } = placements("schemes.tsv").find(
    (row) => row.name === "sha1" && row.expected > 1,
  );
  assert.throws(() => place({ topic: "t" }, key, {}), { code: "no_metadata" });
  const metadata = { topics: new Map([["t", { partitionsCount: partitions }]]) };
  assert.equal(place({ topic: "t" }, key, { metadata }), expected);
});

test("a bad scheme is refused before any send", () => {
  assert.throws(() => forKafkajs.createPartitioner("murmur4"), { code: "unknown_scheme" });
  assert.throws(() => forPlatformatic.createPartitioner("murmur4"), { code: "unknown_scheme" });
});

test("platformatic: a release that shows its partitioner no key is refused", async () => {
  const partitioner = forPlatformatic.createPartitioner();
  // It asks its partitioner before it connects.
  const producer = new RefusedProducer({
    clientId: "a",
    bootstrapBrokers: ["unused.invalid:1"],
    partitioner,
  });
  const messages = [{ topic: "t", key: Buffer.from("42"), value: Buffer.alloc(0) }];
  await assert.rejects(async () => producer.send({ messages }), { code: "unsupported_client" });
});

// The adapters' edge cases. tests/live runs them against the real clients and a broker.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { compatibilityPartitioner, defaultPartitioner } from "@platformatic/kafka";
import { Partitioners } from "kafkajs";
import * as forKafkajs from "../dist/kafkajs.js";
import * as forPlatformatic from "../dist/platformatic.js";
import { usePartitioner } from "../dist/rdkafka.js";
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
    if (name === "sha1" || expected === null) continue;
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

test("a bad scheme is refused before any send", async () => {
  assert.throws(() => forKafkajs.createPartitioner("murmur3"), { code: "unknown_scheme" });
  assert.throws(() => forPlatformatic.createPartitioner("murmur3"), { code: "unknown_scheme" });
  await assert.rejects(usePartitioner(new FakeProducer(), { scheme: "murmur3" }), { code: "unknown_scheme" });
});

class FakeProducer extends EventEmitter {
  counts = { orders: 12 };
  down = false;
  defaultPartition = -1;
  requests = 0;
  isConnected = () => true;
  produce(topic, partition, value, key) {
    return { partition, key };
  }
  getMetadata({ topic }, done) {
    this.requests++;
    const topics = [{ name: topic, partitions: new Array(this.counts[topic] ?? 0) }];
    setImmediate(done, this.down ? new Error("down") : null, { topics });
  }
}

test("rdkafka: keyed records are placed without a request, and others are left to the client", async () => {
  const producer = new FakeProducer();
  await usePartitioner(producer, { topics: ["orders"] });
  const send = (partition, key) => producer.produce("orders", partition, null, key);
  for (const unchosen of [null, undefined, -1]) assert.equal(send(unchosen, "42").partition, 4);
  assert.equal(send(0, "42").partition, 0);
  assert.equal(send(null, null).partition, -1);
  assert.deepEqual(send(null, 42), { partition: 4, key: "42" });
  assert.deepEqual(send(null, Buffer.alloc(0)), { partition: 9, key: "" });
  assert.deepEqual(send(null, "a\0b").key, Buffer.from("a\0b"));
  assert.equal(producer.requests, 1);
});

test("rdkafka: an unknown topic or no metadata is an error", async () => {
  const producer = new FakeProducer();
  await assert.rejects(usePartitioner(producer, { topics: ["missing"] }), { code: "unknown_topic" });
  producer.down = true;
  await assert.rejects(usePartitioner(producer, { topics: ["orders"] }), { code: "no_metadata" });
  producer.down = false;
  const counts = await usePartitioner(producer, {});
  assert.throws(() => producer.produce("orders", null, null, "42"), { code: "unknown_topic" });
  await counts.addTopic("orders");
  assert.equal(producer.produce("orders", null, null, "42").partition, 4);
});

test("rdkafka: a resize is noticed, the last count stands in an outage, and a pin holds", async (t) => {
  const keepAlive = setInterval(() => {}, 1000);
  t.after(() => clearInterval(keepAlive));
  const producer = new FakeProducer();
  const counts = await usePartitioner(producer, {
    topics: ["orders", "pinned"],
    pinned: { pinned: 3 },
    refreshMs: 1,
    onChange: (...change) => producer.emit("change", ...change),
    onRefreshError: (topic, error) => producer.emit("failed", error.code),
  });
  producer.counts = { orders: 24, pinned: 24 };
  assert.deepEqual(await once(producer, "change"), ["orders", 12, 24]);
  producer.down = true;
  assert.deepEqual(await once(producer, "failed"), ["no_metadata"]);
  assert.deepEqual([counts.get("orders"), counts.get("pinned")], [24, 3]);
  producer.emit("disconnected");
  Object.assign(producer, { down: false, counts: { orders: 48 } }).emit("ready");
  assert.deepEqual(await once(producer, "change"), ["orders", 24, 48]);
  producer.emit("disconnected");
});

test("rdkafka: bad calls are refused", async () => {
  const refused = (producer, options, code = "invalid_argument") =>
    assert.rejects(usePartitioner(producer, options), { code });
  const producer = new FakeProducer();
  await refused(null, {});
  await refused(producer, { topics: "orders" });
  await refused(producer, { shceme: "crc32" });
  await refused(producer, { refreshMs: 2 ** 31 });
  await refused(producer, { pinned: { orders: 1.9 } }, "invalid_partition_count");
  await usePartitioner(producer, {});
  await refused(producer, {});
});

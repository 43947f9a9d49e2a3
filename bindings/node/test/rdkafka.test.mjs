// The adapter on node-rdkafka and librdkafka's mock cluster. tests/live runs it against a real broker.
// The mock gives a topic 4 partitions, of which Java chooses 0 for the key "42", 1 for "" and 3 for "abc".
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { promisify } from "node:util";
import { usePartitioner } from "../dist/rdkafka.js";
import { requireClient } from "./clients.mjs";

const { HighLevelProducer, Producer } = requireClient("node-rdkafka");
const TIMED_OUT = -185;

async function connected(t, config = {}, topicConfig = {}, Kind = Producer) {
  const producer = new Kind(
    { "test.mock.num.brokers": 1, log_level: 0, dr_cb: true, ...config },
    topicConfig,
  );
  await promisify(producer.connect).call(producer, {});
  producer.setPollInterval(5);
  t.after(() => producer.isConnected() && promisify(producer.disconnect).call(producer, 100));
  return producer;
}

const call = (producer, method, ...rest) => promisify(producer[method]).call(producer, ...rest);

function reportsOf(producer) {
  const reports = [];
  producer.on("delivery-report", (error, report) => reports.push({ ...report, code: error?.code }));
  return reports;
}

async function deliver(producer, key, partition = null) {
  producer.produce("orders", partition, null, key);
  const [error, report] = await once(producer, "delivery-report");
  assert.ifError(error);
  return report;
}

/** As when no broker answers. */
function silenceMetadata(producer) {
  producer.getMetadata = (_, done) =>
    setTimeout(done, 5, Object.assign(new Error("down"), { code: TIMED_OUT }));
}

test("a key is hashed as it is sent, and a chosen partition stands", async (t) => {
  const producer = await connected(t);
  await usePartitioner(producer, { topics: ["orders"] });
  for (const unchosen of [null, undefined, -1])
    assert.equal((await deliver(producer, "abc", unchosen)).partition, 3);
  assert.equal((await deliver(producer, "abc", 0)).partition, 0);
  assert.equal((await deliver(producer, 42)).partition, 0);
  assert.equal((await deliver(producer, Buffer.alloc(0))).partition, 1);
  assert.deepEqual((await deliver(producer, "a\0b")).key, Buffer.from("a\0b"));
});

test("a client's rule for null keys, or for ignoring keys, is followed", async (t) => {
  for (const [scheme, key, expected] of [
    ["quixstreams", null, [1]],
    ["random", "42", [0, 1, 2, 3]],
  ]) {
    const producer = await connected(t, { "sticky.partitioning.linger.ms": 0 });
    await usePartitioner(producer, { scheme });
    const used = new Set();
    for (let sent = 0; sent < 12; sent++) used.add((await deliver(producer, key)).partition);
    assert.deepEqual([...used].sort(), expected);
  }
});

test("records for a topic that was not listed wait in order, and a flush waits for them", async (t) => {
  const producer = await connected(t, { dr_msg_cb: true });
  const [counts, reports] = [await usePartitioner(producer, {}), reportsOf(producer)];
  assert.throws(() => counts.get("orders"), { code: "unknown_topic" });
  assert.throws(() => producer.produce("orders", null, "not a Buffer", "abc"), /buffer/i);
  const reused = Buffer.alloc(1);
  for (reused[0] = 0; reused[0] < 6; reused[0]++)
    producer.produce("orders", reused[0] % 2 ? 3 : null, reused, "abc");
  await call(producer, "flush", 60_000);
  while (reports.length < 6) await once(producer, "delivery-report");
  assert.deepEqual(
    reports.map(({ partition, value }) => [partition, value[0]]),
    [0, 1, 2, 3, 4, 5].map((number) => [3, number]),
  );
  assert.equal(counts.get("orders"), 4);
});

test("held records time out, fill the queue and end with the producer as the client's own do", async (t) => {
  const producer = await connected(t, { "queue.buffering.max.messages": 1 }, { "message.timeout.ms": 500 });
  await usePartitioner(producer, {});
  silenceMetadata(producer);
  const reports = reportsOf(producer);
  producer.produce("orders", null, null, "42", null, "first");
  assert.throws(() => producer.produce("orders", null, null, "42"), { code: -184 });
  await assert.rejects(call(producer, "flush", 1), { code: TIMED_OUT });
  await once(producer, "delivery-report");
  producer.produce("orders", null, null, "42", null, "second");
  await call(producer, "disconnect", 1);
  await new Promise(setImmediate);
  assert.deepEqual(
    reports.map(({ opaque, code }) => [opaque, code]),
    [
      ["first", -192],
      ["second", -197],
    ],
  );
});

test("a transaction that lost a held record does not commit", async (t) => {
  const producer = await connected(t, { "transactional.id": "t" }, { "message.timeout.ms": 500 });
  await usePartitioner(producer, { topics: ["orders"] });
  await call(producer, "initTransactions", 60_000);
  await call(producer, "beginTransaction");
  silenceMetadata(producer);
  producer.produce("unlisted", null, null, "42");
  await assert.rejects(call(producer, "commitTransaction", 60_000), { isTxnRequiresAbort: true });
  await call(producer, "abortTransaction", 60_000);
  await call(producer, "beginTransaction");
  await call(producer, "commitTransaction", 60_000);
});

test("a HighLevelProducer's serialized key is what counts", async (t) => {
  const producer = await connected(t, {}, {}, HighLevelProducer);
  producer.setKeySerializer((key) => key.name);
  await usePartitioner(producer, {});
  const reports = reportsOf(producer);
  await call(producer, "produce", "orders", null, null, { name: "abc" }, null);
  assert.equal(reports[0].partition, 3);
});

test("a pin holds, and in an outage the last count stands and is announced", async (t) => {
  const producer = await connected(t);
  const onRefreshError = (topic, error) => producer.emit("failed", topic, error.code);
  const counts = await usePartitioner(producer, {
    topics: ["orders"],
    pinned: { pinned: 3 },
    refreshMs: 1,
    onRefreshError,
  });
  silenceMetadata(producer);
  const failed = once(producer, "failed");
  await new Promise((resolve) => setTimeout(resolve, 5));
  assert.equal((await deliver(producer, "abc")).partition, 3);
  assert.deepEqual(await failed, ["orders", "no_metadata"]);
  assert.deepEqual([counts.get("orders"), counts.get("pinned")], [4, 3]);
});

test("bad calls are refused", async (t) => {
  const refused = (producer, options, code = "invalid_argument") =>
    assert.rejects(usePartitioner(producer, options), { code });
  const producer = await connected(t);
  await refused(null, {});
  await refused(producer, { topics: "orders" });
  await refused(producer, { shceme: "crc32" });
  await refused(producer, { scheme: "murmur4" }, "unknown_scheme");
  await refused(producer, { refreshMs: 2 ** 31 });
  await refused(producer, { pinned: { orders: 1.9 } }, "invalid_partition_count");
  await refused(await connected(t, {}, { partitioner: "fnv1a" }), {});
  silenceMetadata(producer);
  await refused(producer, { topics: ["orders"], timeoutMs: 20 }, "no_metadata");
  await usePartitioner(producer, {});
  await refused(producer, {});
});

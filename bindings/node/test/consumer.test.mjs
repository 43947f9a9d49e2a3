// The ordered consumer's arguments. tests/live runs it against a broker.
import assert from "node:assert/strict";
import { test } from "node:test";
import { allOf } from "../dist/consumer/outcomes.js";
import { finishWhen, OrderedConsumer, RetryAfter } from "../dist/kafkajs.js";

const config = { brokers: () => assert.fail("no test here connects"), groupId: "group" };
const create = (options, settings) =>
  new OrderedConsumer({ ...config, ...settings }, ["t"], () => {}, options);

function refused(call, message) {
  assert.throws(call, (error) => typeof error.code === "string" && message.test(error.message));
}

test("a setting that would lose records is refused with the reason", () => {
  refused(() => create({}, { autoCommit: true }), /autoCommit=true is refused: .* a crash then loses them/);
  refused(() => create({}, { eachBatchAutoResolve: true }), /eachBatchAutoResolve/);
  assert.equal(create({}, { autoCommit: false }).stats().received, 0);
});

test("a bad configuration names the cause", () => {
  refused(() => create({}, { groupId: undefined }), /groupId is missing/);
  refused(() => create({}, { brokers: "localhost" }), /brokers/);
  refused(() => create({}, { "group.id": "group" }), /group\.id/);
  refused(() => new OrderedConsumer(config, "orders", () => {}), /topics/);
  refused(() => new OrderedConsumer(config, ["orders"]), /handler must be a function/);
  refused(() => new OrderedConsumer([], ["orders"], () => {}), /clusters/);
});

test("a bad option names the cause", () => {
  refused(() => create({ workers: 1.5 }), /workers must be a whole number/);
  refused(() => create({ workers: "4" }), /workers must be of type number/);
  refused(() => create({ move: "crc32:6" }), /move must be of type object/);
  refused(() => create({ move: { from: "crc32:6" } }), /move must be like/);
  refused(() => create({ move: { from: "crc32", to: "murmur2" } }), /such as crc32:6/);
  refused(() => create({ move: { from: "crc32:6", to: "murmur2", topics: ["other"] } }), /not among/);
  refused(() => create({ moveGraceMs: 1, growthWaitMs: 1, onGrowth: "fail" }), /keep_order/);
  refused(() => create({ threads: 4 }), /threads/);
  refused(() => create({ deadLetterAfter: 3 }), /needs a dead-letter function/);
  refused(() => create({ keyFunction: () => null }), /key_name go together/);
  refused(() => create({ keyHeader: "tenant", orderBy: "partition" }), /choose one ordering key/);
  refused(() => create({ batch: 0 }), /batch must be/);
  refused(() => create({}).pause([{ topic: "t" }]), /partitions must be/);
  refused(() => new RetryAfter(NaN), /milliseconds/);
  refused(() => finishWhen(() => {}), /takes a promise/);
  refused(() => create({ order: { by: "sequence" } }), /either header or number/);
  refused(() => create({ order: { by: "timestamp" }, hotKeys: "park" }), /no resequencing/);
});

test("a consumer that was stopped first returns at once, and runs only once", async () => {
  const consumer = create({ order: { by: "timestamp" } });
  consumer.stop();
  await consumer.run();
  assert.equal(consumer.stats().order.disorderMs.p99, 0);
  assert.deepEqual(consumer.health(), { state: "stopped", healthy: false, problems: [] });
  await assert.rejects(consumer.run(), /runs once/);
});

test("work that a handler returns fails only when all of it has ended", async () => {
  let ended = false;
  const slow = new Promise((resolve) => setTimeout(() => resolve((ended = true)), 20));
  await assert.rejects(allOf([1, finishWhen(Promise.reject(new Error("no"))), slow]), /no/);
  assert.ok(ended);
});

// One call for a 36-byte key, beside each client's own partitioner. Rows are as in bench/README.md.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { murmur2Partition, partition } from "kpart";
import { createPartitioner } from "kpart/kafkajs";
import { importClient, requireClient } from "../../bindings/node/test/clients.mjs";

const PARTITIONS = 12;
const KEYS = 2_000;
const ROUNDS = 300;

const kafkajsHash = requireClient("kafkajs/src/producer/partitioners/default/murmur2");
const kafkajsDefault = requireClient("kafkajs").Partitioners.DefaultPartitioner();
const { compatibilityPartitioner } = await importClient("@platformatic/kafka");
const versions = requireClient("../package.json").devDependencies;
const KAFKAJS = `kafkajs ${versions.kafkajs}`;
const PLATFORMATIC = `@platformatic/kafka ${versions["@platformatic/kafka"]}`;

function uuid(seed) {
  const hex = createHash("md5").update(String(seed)).digest("hex");
  return Buffer.from(hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
}

/** Each contender's best time in ns a key, after checking that they agree. */
function race(keys, contenders) {
  const expected = keys.map((key) => contenders.kafkajs(key));
  const best = {};
  const results = new Int32Array(keys.length);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, place] of Object.entries(contenders)) {
      const start = process.hrtime.bigint();
      for (let index = 0; index < keys.length; index++) results[index] = place(keys[index]);
      const elapsed = Number(process.hrtime.bigint() - start) / keys.length;
      best[name] = Math.min(best[name] ?? Infinity, elapsed);
      if (round === 0) assert.deepEqual([...results], expected, `${name} disagrees with kafkajs`);
    }
  }
  return best;
}

function row(work, ours, peer, theirs, target = "") {
  console.log([work, ours.toFixed(1), peer, theirs.toFixed(1), "ns/key", target].join("\t"));
}

const buffers = Array.from({ length: KEYS }, (_, seed) => uuid(seed));
const partitionMetadata = Array.from({ length: PARTITIONS }, (_, id) => ({ partitionId: id, leader: 0 }));
const record = (key) => ({ topic: "t", partitionMetadata, message: { key } });
const adapter = createPartitioner("murmur2")();

for (const [kind, keys] of [
  ["string", buffers.map(String)],
  ["Buffer", buffers],
]) {
  // @platformatic/kafka's partitioner takes only a Buffer, so a string pays for its serializer.
  const serialize = kind === "string" ? (key) => Buffer.from(key) : (key) => key;
  const best = race(keys, {
    kpart: (key) => murmur2Partition(key, PARTITIONS),
    byName: (key) => partition(key, PARTITIONS, "murmur2"),
    adapter: (key) => adapter(record(key)),
    kafkajs: (key) => (kafkajsHash(key) & 0x7fffffff) % PARTITIONS,
    kafkajsPartitioner: (key) => kafkajsDefault(record(key)),
    platformatic: (key) => compatibilityPartitioner(null, serialize(key)) % PARTITIONS,
  });
  row(`One call, 36-byte ${kind}`, best.kpart, KAFKAJS, best.kafkajs, "speedup>=20");
  row(`One call, 36-byte ${kind}`, best.kpart, PLATFORMATIC, best.platformatic, "speedup>=5");
  row(`One call by scheme name, 36-byte ${kind}`, best.byName, KAFKAJS, best.kafkajs);
  row(`kafkajs adapter, 36-byte ${kind}`, best.adapter, `${KAFKAJS}'s partitioner`, best.kafkajsPartitioner);
}

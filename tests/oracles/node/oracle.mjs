// The oracle for kafkajs, @platformatic/kafka, sinek and Azure Event Hubs.
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Producer, compatibilityPartitioner } from "@platformatic/kafka";
import kafkajs from "kafkajs";
import JSProducer from "sinek/lib/kafkajs/JSProducer.js";
import { PartitionAssigner } from "./node_modules/@azure/event-hubs/dist/esm/impl/partitionAssigner.js";

const packages = {
  kafkajs: "kafkajs",
  "platformatic-kafka": "@platformatic/kafka",
  "azure-event-hubs-js": "@azure/event-hubs",
  sinek: "sinek",
};

function withKafkajs(createPartitioner) {
  const partitioner = createPartitioner();
  // Stands in for an array of up to 2^31-1 partitions, none of which has a leader.
  return (key, length) =>
    partitioner({ topic: "topic", partitionMetadata: { length, filter: () => [] }, message: { key } });
}

function withPlatformatic(options) {
  // The producer connects on its first send, which never comes.
  const producer = new Producer({ clientId: "oracle", bootstrapBrokers: ["unused.invalid"], ...options });
  return (key, count) => {
    const messages = [{ topic: "topic", key: key ?? undefined }];
    const [choice] = producer.getSendTopicPartitions({ messages }).get("topic");
    // The one step that send() adds, once it has the topic's metadata.
    return choice % count;
  };
}

const assigner = new PartitionAssigner();
function withEventHubs(partitionKey, length) {
  // Stands in for an array of ids, each of which is its own index.
  assigner.setPartitionIds(new Proxy({}, { get: (_, name) => (name === "length" ? length : name) }));
  return assigner.assignPartition({ partitionKey });
}

const sinek = new JSProducer({ noptions: { "metadata.broker.list": "unused.invalid:1", "client.id": "oracle" } });
sinek.producer = { send: async () => ({}) };
async function withSinek(key, count) {
  sinek.defaultPartitionCount = count;
  return (await sinek.send("topic", null, null, key)).partition;
}

const textKeysOnly = (run) => (key, count) => (key && !isUtf8(key) ? "?" : run(key?.toString(), count));

// These runs let a BigInt grow with every block of the key, so 1 MiB takes minutes.
const shortKeysOnly = (run) => (key, count) => (key?.length > 4096 ? "?" : run(key, count));

const runs = {
  "kafkajs/default": shortKeysOnly(withKafkajs(kafkajs.Partitioners.DefaultPartitioner)),
  "kafkajs/legacy": withKafkajs(kafkajs.Partitioners.LegacyPartitioner),
  "platformatic-kafka/default": shortKeysOnly(withPlatformatic({})),
  "platformatic-kafka/compatibility": shortKeysOnly(withPlatformatic({ partitioner: compatibilityPartitioner })),
  "azure-event-hubs-js/default": textKeysOnly(withEventHubs),
  "sinek/default": textKeysOnly(withSinek),
  "sinek/partitioner": textKeysOnly((key, count) =>
    key === undefined ? withSinek(key, count) : sinek._getPartitionForKey(key, count),
  ),
};

const decode = (key) => (key === "null" ? null : Buffer.from(key, "hex"));

const verbs = {
  version(client) {
    const manifest = new URL(`node_modules/${packages[client]}/package.json`, import.meta.url);
    return JSON.parse(readFileSync(manifest, "utf8")).version;
  },
  place: (run, key, count) => runs[run](decode(key), Number(count)),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [verb, ...fields] = line.split("\t");
  process.stdout.write(`${await verbs[verb](...fields)}\n`);
}

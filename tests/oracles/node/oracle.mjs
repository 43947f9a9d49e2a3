// The oracle for kafkajs and @platformatic/kafka.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Producer, compatibilityPartitioner } from "@platformatic/kafka";
import kafkajs from "kafkajs";

const packages = { kafkajs: "kafkajs", "platformatic-kafka": "@platformatic/kafka" };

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

// These runs let a BigInt grow with every block of the key, so 1 MiB takes minutes.
const shortKeysOnly = (run) => (key, count) => (key?.length > 4096 ? "?" : run(key, count));

const runs = {
  "kafkajs/default": shortKeysOnly(withKafkajs(kafkajs.Partitioners.DefaultPartitioner)),
  "kafkajs/legacy": withKafkajs(kafkajs.Partitioners.LegacyPartitioner),
  "platformatic-kafka/default": shortKeysOnly(withPlatformatic({})),
  "platformatic-kafka/compatibility": shortKeysOnly(withPlatformatic({ partitioner: compatibilityPartitioner })),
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
  process.stdout.write(`${verbs[verb](...fields)}\n`);
}

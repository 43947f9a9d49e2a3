// The producer protocol of tests/live/README.md, for each Node client: produce.mjs CLIENT BROKERS TOPIC SCHEME
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import * as forKafkajs from "kpart/kafkajs";
import * as forPlatformatic from "kpart/platformatic";
import { usePartitioner } from "kpart/rdkafka";
import { importClient, requireClient } from "../../../bindings/node/test/clients.mjs";

const [client, brokers, topic, scheme] = process.argv.slice(2);
// `make test-node-current-clients` runs other releases and clients in node-rdkafka's place.
const { KPART_NODE_CLIENTS, KPART_NODE_CLIENT } = process.env;
const requireAddon = KPART_NODE_CLIENTS ? createRequire(`${KPART_NODE_CLIENTS}/`) : requireClient;
const adapted = scheme !== "default";
const REFRESH_MS = 300;
const librdkafkaConfig = { "bootstrap.servers": brokers, "topic.metadata.refresh.interval.ms": REFRESH_MS };

async function kafkajs(defaultPartitioner) {
  const { Kafka, Partitioners, logLevel } = requireClient("kafkajs");
  const kafka = new Kafka({ brokers: [brokers], logLevel: logLevel.NOTHING, connectionTimeout: 30_000 });
  const createPartitioner = adapted ? forKafkajs.createPartitioner(scheme) : Partitioners[defaultPartitioner];
  const producer = kafka.producer({ createPartitioner, metadataMaxAge: REFRESH_MS, retry: { retries: 10 } });
  await producer.connect();
  return { send: (messages) => producer.send({ topic, messages }), close: () => producer.disconnect() };
}

async function platformatic() {
  const { Producer } = await importClient("@platformatic/kafka");
  const producer = new Producer({
    clientId: "kpart-live",
    bootstrapBrokers: [brokers],
    metadataMaxAge: REFRESH_MS,
    connectTimeout: 30_000,
    timeout: 30_000,
    ...(adapted && { partitioner: forPlatformatic.createPartitioner(scheme) }),
  });
  const toMessage = ({ key, value }) => ({ topic, key: key ?? undefined, value });
  return {
    send: (records) => producer.send({ messages: records.map(toMessage) }),
    close: () => producer.close(),
  };
}

async function callbackApi(name) {
  const producer = new (requireAddon(name).Producer)({ ...librdkafkaConfig, dr_cb: true });
  await promisify(producer.connect).call(producer, { topic });
  producer.setPollInterval(10);
  producer.on("delivery-report", (error, { opaque }) => (error ? opaque.reject(error) : opaque.resolve()));
  if (adapted) await usePartitioner(producer, { scheme, topics: [topic], refreshMs: REFRESH_MS });
  const sendOne = ({ key, value }) =>
    new Promise((resolve, reject) => {
      // Without kpart, only a string makes sure of an empty key.
      const sent = !adapted && key?.length === 0 ? "" : key;
      producer.produce(topic, null, value, sent, null, { resolve, reject });
    });
  return {
    send: (records) => Promise.all(records.map(sendOne)),
    close: () => promisify(producer.disconnect).call(producer),
  };
}

async function confluentPromiseApi() {
  // It logs to standard output, which the protocol needs.
  console.info = console.error;
  const { Kafka } = requireAddon("@confluentinc/kafka-javascript").KafkaJS;
  const producer = new Kafka(librdkafkaConfig).producer();
  await producer.connect();
  if (adapted) await usePartitioner(producer, { scheme, topics: [topic], refreshMs: REFRESH_MS });
  return { send: (messages) => producer.send({ topic, messages }), close: () => producer.disconnect() };
}

const producer = await {
  kafkajs: () => kafkajs("DefaultPartitioner"),
  "kafkajs-legacy": () => kafkajs("LegacyPartitioner"),
  platformatic,
  "node-rdkafka": () => callbackApi("node-rdkafka"),
  confluent: () => callbackApi("@confluentinc/kafka-javascript"),
  "confluent-promises": confluentPromiseApi,
}[KPART_NODE_CLIENT ?? client]();

// kafkajs and @platformatic/kafka make one record batch of a send, and the broker takes at most 1 MB.
const RECORDS_PER_SEND = 64;
const records = [];
for await (const line of createInterface({ input: process.stdin })) {
  if (line === "flush") {
    while (records.length > 0) await producer.send(records.splice(0, RECORDS_PER_SEND));
    console.log("ok");
  } else {
    const [key, value] = line.split(" ");
    records.push({
      key: key === "null" ? null : Buffer.from(key === "empty" ? "" : key, "hex"),
      value: Buffer.from(value),
    });
  }
}
await producer.close();

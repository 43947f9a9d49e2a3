// The producer protocol of tests/live/README.md, for each Node client: produce.mjs CLIENT BROKERS TOPIC SCHEME
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import * as forKafkajs from "kpart/kafkajs";
import * as forPlatformatic from "kpart/platformatic";
import { usePartitioner } from "kpart/rdkafka";
import { requireClient } from "../../../bindings/node/test/clients.mjs";

const [client, brokers, topic, scheme] = process.argv.slice(2);
const { KPART_NODE_CLIENTS } = process.env;
const load = KPART_NODE_CLIENTS ? createRequire(`${KPART_NODE_CLIENTS}/`) : requireClient;
const adapted = scheme !== "default";
const REFRESH_MS = 300;
// The client keeps its five-minute refresh, so it is the adapter that must notice a resize.
const librdkafkaConfig = { "bootstrap.servers": brokers, "enable.idempotence": true };
const adapterOptions = {
  scheme,
  refreshMs: REFRESH_MS,
  onChange() {
    throw new Error("this callback fails");
  },
};

// kafkajs and @platformatic/kafka cannot retry a send that only some of its partitions have refused.
const oneByOne = (send) => async (records) => {
  for (const record of records) await send(record);
};

async function kafkajs(name, defaultPartitioner) {
  const { Kafka, Partitioners, logLevel } = load(name);
  const retry = { retries: 100, maxRetryTime: 1000 };
  const kafka = new Kafka({
    brokers: brokers.split(","),
    logLevel: logLevel.NOTHING,
    connectionTimeout: 30_000,
    retry,
  });
  const createPartitioner = adapted ? forKafkajs.createPartitioner(scheme) : Partitioners[defaultPartitioner];
  const producer = kafka.producer({ createPartitioner, metadataMaxAge: REFRESH_MS, idempotent: true, retry });
  await producer.connect();
  return {
    send: oneByOne((message) => producer.send({ topic, messages: [message] })),
    close: () => producer.disconnect(),
  };
}

async function platformatic(name) {
  const { Producer } = await import(load.resolve(name));
  const producer = new Producer({
    clientId: "kpart-live",
    bootstrapBrokers: brokers.split(","),
    idempotent: true,
    retries: 0,
    metadataMaxAge: REFRESH_MS,
    connectTimeout: 30_000,
    timeout: 30_000,
    ...(adapted && { partitioner: forPlatformatic.createPartitioner(scheme) }),
  });
  const toMessage = ({ key, value }) => ({ topic, key: key ?? undefined, value });
  // Its own retries keep asking a former leader, or a broker that is not there yet.
  async function send(record) {
    while (
      !(await producer.send({ messages: [toMessage(record)] }).catch((error) => console.error(error.message)))
    ) {
      producer.clearMetadata();
      await sleep(REFRESH_MS);
    }
  }
  return { send: oneByOne(send), close: () => producer.close() };
}

async function callbackApi(name, settings = {}) {
  const producer = new (load(name).Producer)({ ...librdkafkaConfig, dr_cb: true, ...settings });
  const connect = () => promisify(producer.connect).call(producer, { topic });
  while (!(await connect().catch(() => sleep(REFRESH_MS)))) console.error("connecting again");
  producer.setPollInterval(10);
  producer.on("delivery-report", (error, { opaque }) => (error ? opaque.reject(error) : opaque.resolve()));
  if (adapted) await usePartitioner(producer, adapterOptions);
  const sendOne = ({ key, value }) =>
    new Promise((resolve, reject) => {
      // Without kpart, only a string makes sure of an empty key.
      const sent = !adapted && key?.length === 0 ? "" : key;
      producer.produce(topic, null, value, sent, null, { resolve, reject });
    });
  return {
    begin: sendOne,
    send: (deliveries) => Promise.all(deliveries),
    close: () => promisify(producer.disconnect).call(producer),
  };
}

async function confluentPromiseApi() {
  // It logs to standard output, which the protocol needs.
  console.info = console.error;
  const { Kafka } = load("@confluentinc/kafka-javascript").KafkaJS;
  const producer = new Kafka(librdkafkaConfig).producer();
  await producer.connect();
  if (adapted) await usePartitioner(producer, { ...adapterOptions, topics: [topic] });
  return { send: (messages) => producer.send({ topic, messages }), close: () => producer.disconnect() };
}

const producer = await {
  kafkajs: () => kafkajs("kafkajs", "DefaultPartitioner"),
  "kafkajs-lowest": () => kafkajs("kafkajs-lowest", "DefaultPartitioner"),
  "kafkajs-legacy": () => kafkajs("kafkajs", "LegacyPartitioner"),
  platformatic: () => platformatic("@platformatic/kafka"),
  "platformatic-lowest": () => platformatic("platformatic-lowest"),
  "node-rdkafka": () => callbackApi("node-rdkafka"),
  // The client ignores this on a plain listener, and the adapter takes it for a login that it cannot share.
  "node-rdkafka-without-lookup": () => callbackApi("node-rdkafka", { "sasl.mechanism": "OAUTHBEARER" }),
  confluent: () => callbackApi("@confluentinc/kafka-javascript"),
  "confluent-lowest": () => callbackApi("confluent-lowest"),
  "confluent-promises": confluentPromiseApi,
}[client]();

const records = [];
for await (const line of createInterface({ input: process.stdin })) {
  if (line === "flush") {
    await producer.send(records.splice(0));
    console.log("ok");
  } else {
    const [key, value] = line.split(" ");
    const record = {
      key: key === "null" ? null : Buffer.from(key === "empty" ? "" : key, "hex"),
      value: Buffer.from(value),
    };
    records.push(producer.begin?.(record) ?? record);
  }
}
await producer.close();

// The Node wrapper of the checkout KPART_TREE, as bench/producers/run.py describes.
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { requireClient } from "../../bindings/node/test/clients.mjs";

const { usePartitioner } = requireClient(`${process.env.KPART_TREE}/bindings/node/dist/rdkafka.js`);
const [brokers, topic, scheme, records] = process.argv.slice(2);
const keys = Array.from({ length: Number(records) }, (_, number) => String(number).padStart(36, "0"));
const value = Buffer.alloc(100);

const producer = new (requireClient("node-rdkafka").Producer)({ "bootstrap.servers": brokers });
await promisify(producer.connect).call(producer, { topic });
await usePartitioner(producer, { scheme, topics: [topic] });
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
while (!(await lines.next()).done) {
  const start = performance.now();
  for (const key of keys) producer.produce(topic, null, value, key);
  await promisify(producer.flush).call(producer, 120_000);
  console.log((performance.now() - start) / 1000);
}
producer.disconnect();
